"""Questions about the shape of a formula, answered by walking its graph."""

from collections.abc import Callable

import casadi
from casadi import SX

from phugoid.engine.codegen.graph import Graph, straight_line

# The degree of a value in some symbols.
_CONSTANT = 0
_AFFINE = 1
_CURVED = 2  # anything else

_SUMS = (casadi.OP_ADD, casadi.OP_SUB, casadi.OP_NEG, casadi.OP_TWICE)
# These have no flat tails, so what is made of them shows from afar.
_GENTLE = (
    *_SUMS, casadi.OP_INPUT, casadi.OP_MUL, casadi.OP_DIV, casadi.OP_INV, casadi.OP_SQ,
    casadi.OP_SQRT, casadi.OP_HYPOT, casadi.OP_SIN, casadi.OP_COS, casadi.OP_IF_ELSE_ZERO,
)  # fmt: skip
# Sums are taken apart no further than this, since shared terms would multiply.
_MOST_TERMS = 32

# Operations with a jump or a kink, written with a switch that is 1 from zero upwards.
_SWITCHING: dict[int, Callable[..., SX]] = {
    casadi.OP_LT: lambda switch, x, y: 1 - switch(x - y),
    casadi.OP_LE: lambda switch, x, y: switch(y - x),
    casadi.OP_SIGN: lambda switch, x: switch(x) - switch(-x),
    casadi.OP_FABS: lambda switch, x: (2 * switch(x) - 1) * x,
    casadi.OP_FMAX: lambda switch, x, y: casadi.if_else(switch(x - y), x, y),
    casadi.OP_FMIN: lambda switch, x, y: casadi.if_else(switch(x - y), y, x),
}


def affine(formulas: SX, moving: SX) -> list[bool]:
    """Say for each formula whether it is a straight-line function of the ``moving`` symbols."""
    graph, _ = _graph(formulas, moving)
    degree = _degrees(graph, moving.numel())
    return [degree[graph.results[index]] <= _AFFINE for index in range(formulas.numel())]


def can_hide_pulse(formulas: SX, moving: SX) -> bool:
    """Say whether formulas may hold a feature of which they give no sign until it comes."""
    graph, _ = _graph(formulas, moving)
    degree = _degrees(graph, moving.numel())
    # Plain exponentials only grow or decay, but a quotient of them can be a pulse.
    exponential: set[int] = set()  # the values that are made from one
    for value, (operation, inputs, _, _) in graph.makers.items():
        if degree[value] == _CONSTANT:
            continue
        is_plain_exponential = operation == casadi.OP_EXP and degree[inputs[0]] <= _AFFINE
        is_quotient = operation in (casadi.OP_DIV, casadi.OP_INV) and inputs[-1] in exponential
        if is_quotient or not (is_plain_exponential or operation in _GENTLE):
            return True
        if is_plain_exponential or not exponential.isdisjoint(inputs):
            exponential.add(value)
    return False


def used_only_through(values: SX, symbols: SX, formulas: SX) -> bool:
    """Say whether every path from ``symbols`` to the formulas leads through one of ``values``."""
    graph, _ = _graph(casadi.vertcat(values, formulas), symbols)
    gates = {graph.results[index] for index in range(values.numel())}
    reached: set[int] = set()  # from the symbols, without passing a gate
    for value, (operation, inputs, _, detail) in graph.makers.items():
        is_symbol = operation == casadi.OP_INPUT and detail < symbols.numel()
        if value not in gates and (is_symbol or not reached.isdisjoint(inputs)):
            reached.add(value)
    return reached.isdisjoint(graph.results.values())


def replace_time_switches(rates: SX, time: SX, states: SX, switch: Callable[[SX], SX]) -> SX:
    """Replace jumps and kinks that depend on time but on no state, as ``where(t < 1, a, b)``.

    ``switch(x)`` must return something that is 1 where ``x >= 0``, else 0. Those of states
    stay as they are: motion can slide along those, and would then switch without end.
    """
    if not casadi.depends_on(rates, time):
        return rates
    graph, symbols = _graph(rates, casadi.vertcat(time, states))
    on_time_alone = _dependents(graph, range(1)) - _dependents(graph, range(1, 1 + states.numel()))
    switches = {value for value in on_time_alone if graph.makers[value].operation in _SWITCHING}
    if not switches:
        return rates
    built: dict[int, SX] = {}
    for value, (operation, inputs, _, detail) in graph.makers.items():
        operands = [built[operand] for operand in inputs]
        if value in switches:
            built[value] = _SWITCHING[operation](switch, *operands)
        elif operation == casadi.OP_INPUT:
            built[value] = symbols[detail]
        elif not operands:  # a constant
            built[value] = SX(detail)
        elif len(operands) == 1:
            built[value] = SX.unary(operation, *operands)
        else:
            built[value] = SX.binary(operation, *operands)
    return casadi.vertcat(*(built[graph.results[index]] for index in range(rates.numel())))


def velocities(rates: SX, states: SX) -> dict[int, int]:
    """Map each state whose rate is simply another state to the position of that one."""
    places = {state.element_hash(): place for place, state in enumerate(states.nonzeros())}
    hashes = (rate.element_hash() for rate in rates.nonzeros())
    return {place: places[rate] for place, rate in enumerate(hashes) if rate in places}


def term_sizes(formulas: SX) -> SX:
    """Add up the magnitudes of the terms of each sum: its rounding follows them, not the sum."""
    sizes = SX.zeros(formulas.numel())
    for index, formula in enumerate(formulas.nonzeros()):
        terms = [formula]
        for count, term in enumerate(terms):  # the list grows as sums are taken apart
            if term.op() in _SUMS and count < _MOST_TERMS:
                terms.extend(term.dep(k) for k in range(term.n_dep()))
            else:
                sizes[index] += casadi.fabs(term)
    return sizes


def _graph(formulas: SX, first_symbols: SX) -> tuple[Graph, SX]:
    """Return the graph of formulas, and its inputs: ``first_symbols``, then all others."""
    known = {symbol.element_hash() for symbol in first_symbols.nonzeros()}
    others = [symbol for symbol in casadi.symvar(formulas) if symbol.element_hash() not in known]
    symbols = casadi.vertcat(first_symbols, *others)
    return Graph(straight_line("formulas", symbols, formulas)), symbols


def _dependents(graph: Graph, symbols: range) -> set[int]:
    """Return the values that depend on the graph's inputs at these positions."""
    found: set[int] = set()
    for value, (operation, inputs, _, detail) in graph.makers.items():
        if (operation == casadi.OP_INPUT and detail in symbols) or not found.isdisjoint(inputs):
            found.add(value)
    return found


def _degrees(graph: Graph, count: int) -> dict[int, int]:
    """Return the degree of each value in the graph's first ``count`` inputs."""
    degree: dict[int, int] = {}
    for value, (operation, inputs, _, detail) in graph.makers.items():
        degrees = [degree[operand] for operand in inputs]
        if operation == casadi.OP_INPUT:
            degree[value] = _AFFINE if detail < count else _CONSTANT
        elif operation in _SUMS:
            degree[value] = max(degrees)
        elif operation == casadi.OP_MUL:
            degree[value] = min(sum(degrees), _CURVED)
        elif operation == casadi.OP_DIV and degrees[1] == _CONSTANT:
            degree[value] = degrees[0]
        elif operation == casadi.OP_IF_ELSE_ZERO and degrees[0] == _CONSTANT:
            degree[value] = degrees[1]
        else:
            degree[value] = _CURVED if any(degrees) else _CONSTANT
    return degree
