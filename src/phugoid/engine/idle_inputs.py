"""Finds the parameters and tables that a sweep varies although no formula of its runs reads them.

Only the structure counts: an input that a formula reads is in use, whatever its effect comes to.
"""

from collections.abc import Collection, Iterable, Mapping

import casadi
import numpy as np

from phugoid.engine.codegen.machine import COMPILER_LOCK
from phugoid.engine.control_laws import ControlSetting, system_for
from phugoid.engine.options import Options
from phugoid.errors import InputError
from phugoid.math import Numbers, as_expression, by_name, is_symbolic
from phugoid.model import Equations, Model, Table


def refuse_idle_inputs(model: Model, samples: Mapping[str, Numbers], options: Options) -> None:
    """Raise if the samples differ in an input that cannot have any effect."""
    for name, message in find_idle_inputs(model, samples, options).items():
        values = np.asarray(samples[name])
        if (values != values[:1]).any():
            raise InputError(message)


def find_idle_inputs(model: Model, varied: Collection[str], options: Options) -> dict[str, str]:
    """Return those of the varied inputs that cannot have any effect, each with a message."""
    equations = model.equations()
    controls = by_name(options.get("controls"))
    given = [*by_name(options.get("initial")), *varied]
    replaced = frozenset(name for name in given if name in equations.variables)
    with COMPILER_LOCK:
        in_use = equations.cache.fetch(
            "inputs in use",
            (system_for(model, controls), replaced),
            lambda: _inputs_in_use(equations, controls.values(), replaced),
        )
        return {
            name: _message(equations, name)
            for name in varied
            if name not in in_use and (name in equations.parameters or name in equations.tables)
        }


def _inputs_in_use(
    equations: Equations, controls: Iterable[ControlSetting], replaced: Iterable[str]
) -> set[str]:
    """Return what a run reads, if the starting values of some states and modes are replaced."""
    starts = casadi.SX(equations.start_formulas)
    for name in replaced:
        starts[equations.variables[name].span] = 0
    formulas = [starts, equations.outputs.sx, *equations.rates.values()]
    for event in equations.events:
        formulas.append(event.guard.sx)
        formulas += [formula.sx for formula in event.reset.values()]
        if event.when is not None:
            formulas.append(event.when.sx)
    tables = set()
    for setting in controls:
        if isinstance(setting, Table):
            tables.add(setting.name)
        elif is_symbolic(setting):
            formulas.append(as_expression(setting).sx)
    return tables | _inputs_read_by(equations, casadi.vertcat(*formulas))


def _inputs_read_by(equations: Equations, formulas: casadi.SX) -> set[str]:
    """Return the tables, the parameters and the entries of parameters that formulas read."""
    names = set()
    symbols = _symbols_in(formulas)
    # The newest goes first, as its arguments may hold the symbols of earlier look-ups.
    for lookup in reversed(equations.lookups.lookups):
        if not symbols.isdisjoint(_symbols_in(lookup.coefficients)):
            names.add(lookup.table.name)
            symbols |= _symbols_in(casadi.vertcat(*(x.argument for x in lookup.locators)))
    parameters = equations.parameters
    for label, symbol in zip(parameters.labels, parameters.sx.nonzeros(), strict=True):
        if symbol.element_hash() in symbols:
            names |= {label, parameters[label].quantity.name}
    return names | {x.name for x in parameters.quantities if x.seeds and x.seeds.name in names}


def _symbols_in(formulas: casadi.SX) -> set[int]:
    return {symbol.element_hash() for symbol in casadi.symvar(formulas)}


def _message(equations: Equations, name: str) -> str:
    started = [
        repr(quantity.name)
        for quantity in equations.variables.quantities
        if quantity.formula is not None and name in _inputs_read_by(equations, quantity.formula.sx)
    ]
    if not started:
        return (
            f"{name!r} is varied, but it can have no effect: no formula of the model or of "
            "controls= uses it. Leave it out, or vary what was meant."
        )
    return (
        f"{name!r} is varied, but it can have no effect: it only sets the start of "
        f"{' and '.join(started)}, which initial= or the samples replace. Drop those starting "
        "values, or vary them in its place."
    )
