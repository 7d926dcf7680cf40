"""Joins DAVE-ML files into a `Vehicle`, by the standard names of their variables."""

import graphlib
import math
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from phugoid.aircraft import Airflow, Vehicle
from phugoid.errors import InputError, unknown_name
from phugoid.files.daveml.function import DaveFunction, Variable
from phugoid.files.daveml.reading import read_daveml
from phugoid.files.text import FileName
from phugoid.math import Value, is_symbolic
from phugoid.model import Model

_FOOT, _POUND_FORCE = 0.3048, 4.4482216152605
_SLUG, _DEGREE = _POUND_FORCE / _FOOT, math.pi / 180
# For each kind of quantity, the size of each unit in SI units.
_UNITS = {
    "number": {"nd": 1.0, "": 1.0, "frac": 1.0, "pct": 0.01},
    "angle": {"rad": 1.0, "deg": _DEGREE},
    "rate": {"rad_s": 1.0, "deg_s": _DEGREE},
    "length": {"m": 1.0, "ft": _FOOT, "in": _FOOT / 12},
    "area": {"m2": 1.0, "ft2": _FOOT**2},
    "speed": {"m_s": 1.0, "ft_s": _FOOT, "nmi_h": 1852 / 3600, "kt": 1852 / 3600},
    "mass": {"kg": 1.0, "slug": _SLUG, "lbm": 0.45359237},
    "inertia": {"kgm2": 1.0, "slugft2": _SLUG * _FOOT**2},
    "force": {"N": 1.0, "lbf": _POUND_FORCE, "lb": _POUND_FORCE},
    "moment": {"Nm": 1.0, "ftlbf": _POUND_FORCE * _FOOT},
    "pressure": {"Pa": 1.0, "N_m2": 1.0, "lbf_ft2": _POUND_FORCE / _FOOT**2},
}
_TURNS = ("Roll", "Pitch", "Yaw")
_FROM_THE_FLIGHT = {
    "trueAirspeed": ("airspeed", "speed"),
    "angleOfAttack": ("alpha", "angle"),
    "angleOfAttackRate": ("alpha_rate", "rate"),
    "angleOfSideslip": ("beta", "angle"),
    "mach": ("mach", "number"),
    "dynamicPressure": ("dynamic_pressure", "pressure"),
    "altitudeMSL": ("altitude", "length"),
    "altitudeMsl": ("altitude", "length"),
    "powerLeverAngle": ("throttle", "number"),
    **{f"bodyAngularRate_{turn}": (x, "rate") for turn, x in zip(_TURNS, "pqr", strict=True)},
    **{f"{x}Deflection": (x, "angle") for x in ("elevator", "aileron", "rudder", "flap")},
}
_COEFFICIENTS = {
    "CL": "totalCoefficientOfLift",
    "CD": "totalCoefficientOfDrag",
    **{f"C{axis}": f"aeroBodyForceCoefficient_{axis}" for axis in "XYZ"},
    **{f"C{x}": f"aeroBodyMomentCoefficient_{turn}" for x, turn in zip("lmn", _TURNS, strict=True)},
}
_VECTORS = {
    "thrust": ([f"thrustBodyForce_{axis}" for axis in "XYZ"], "force"),
    "thrust_moment": ([f"thrustBodyMoment_{turn}" for turn in _TURNS], "moment"),
}
_SIZES = {
    "mass_kg": ("totalMass", "mass"),
    "area_m2": ("referenceWingArea", "area"),
    "span_m": ("referenceWingSpan", "length"),
    "chord_m": ("referenceWingChord", "length"),
}
_MOMENTS = [f"bodyMomentOfInertia_{turn}" for turn in _TURNS]
_PRODUCTS = [f"bodyProductOfInertia_{pair}" for pair in ("XY", "YZ", "ZX")]
_CENTRE = [f"bodyPositionOfCmWrtMrc_{axis}" for axis in "XYZ"]
_STANDARD = {
    *_COEFFICIENTS.values(), *_MOMENTS, *_PRODUCTS, *_CENTRE,
    *(name for name, _ in _SIZES.values()), *(x for names, _ in _VECTORS.values() for x in names),
}  # fmt: skip


def daveml_vehicle(
    files: FileName | Sequence[FileName],
    *,
    inputs: Mapping[str, float] | None = None,
    changes: Mapping[str, Any] | None = None,
) -> Vehicle:
    """Read the aerodynamics, propulsion and inertia of a vehicle from DAVE-ML files.

    Parameters
    ----------
    inputs
        By name and in the files' own units, values for the inputs that the flight does not supply,
        such as the position of the centre of mass.
    changes
        Attributes of `Vehicle` to add, or to use in place of the files' own.

    Returns
    -------
    Vehicle
        Its ``loads`` is a `DaveLoads`.
    """
    listed = [files] if isinstance(files, str | PathLike) else files
    loads = DaveLoads([read_daveml(file) for file in listed], inputs or {})
    given: dict[str, Any] = {**loads.constants(), **(changes or {}), "loads": loads}
    if "mass_kg" not in given:
        raise InputError("No DAVE-ML file gives totalMass. Add one that does, or give mass_kg.")
    return Vehicle(**given)


class DaveLoads:
    """DAVE-ML functions, joined by name, as the ``loads`` of a vehicle.

    Attributes
    ----------
    functions
        Each after those whose outputs it reads.
    defaults
        The marked inputs that nothing supplies, and that so keep their initial values.
    unused
        The names of the marked outputs that nothing reads.
    """

    def __init__(self, functions: Sequence[DaveFunction], inputs: Mapping[str, float]) -> None:
        self._given, self._sources = dict(inputs), dict[str, DaveFunction]()
        if len({function.name for function in functions}) < len(functions):
            raise InputError("Two DAVE-ML files have the same name. Rename or remove one.")
        for function in functions:
            for name, variable in function.outputs.items():
                source = self._sources.setdefault(name, function)
                if source is not function and not _same_constant(variable, source.outputs[name]):
                    raise InputError(f"{source.name} and {function.name} both give {name!r}.")
        self.functions, self.defaults = self._ordered(functions), dict[str, Variable]()
        read = {name: x for function in functions for name, x in function.inputs.items()}
        settable = [x for x in read if x not in _FROM_THE_FLIGHT and not self._is_passed(read[x])]
        for name in inputs.keys() - set(settable):
            raise unknown_name("DAVE-ML input that can be set", name, settable)
        for name in settable:
            if name not in inputs and read[name].default is None:
                raise InputError(
                    f"The DAVE-ML input {name!r} has no value: it is not a standard name, and no "
                    "other file gives it. Give it in daveml_inputs, or rename it."
                )
            if name not in inputs and read[name].is_input:
                self.defaults[name] = read[name]
        self.unused = [name for function in functions for name in self._unused(function)]

    def _unused(self, function: DaveFunction) -> list[str]:
        """Return the marked outputs that nothing reads. Refuse those that must be."""
        wanted = {x for other in self.functions if other is not function for x in other.inputs}
        unused = [name for name in function.outputs if name not in _STANDARD | wanted]
        if len(unused) == len(function.outputs):
            raise InputError(
                f"{function.name} has no output with a standard name, such as "
                "aeroBodyForceCoefficient_X, thrustBodyForce_X or totalMass. Rename them."
            )
        lacking = {_loosely(name): name for name in _STANDARD - self._sources.keys()}
        for name in unused:
            if meant := lacking.get(_loosely(name)):
                raise InputError(
                    f"{function.name} gives {name!r}, which is not read. Give {meant}."
                )
        return [name for name in unused if function.outputs[name].is_output]

    def _is_passed(self, variable: Variable) -> bool:
        """Say whether an input is the output of another file."""
        source = self._sources.get(variable.name)
        open_to_it = variable.is_input or variable.default is None
        return open_to_it and source is not None and source.outputs[variable.name] is not variable

    def _ordered(self, functions: Sequence[DaveFunction]) -> list[DaveFunction]:
        graph = {
            each: [self._sources[name] for name, x in each.inputs.items() if self._is_passed(x)]
            for each in functions
        }
        try:
            return list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            cycle = " feeds ".join(each.name for each in error.args[1])
            raise InputError(f"The DAVE-ML files form a cycle: {cycle}.") from None

    def _outputs(self, model: Model, flow: Airflow | None) -> dict[str, Value]:
        """Return all outputs in their own units. Without a flow, its variables are unknowns."""
        outputs: dict[str, Value] = {}
        for function in self.functions:
            inputs: dict[str, Value] = {}
            for name, variable in function.inputs.items():
                if self._is_passed(variable):
                    source = self._sources[name].outputs[name]
                    inputs[name] = outputs[name] * _ratio(source, variable)
                elif name in _FROM_THE_FLIGHT:
                    ours, kind = _FROM_THE_FLIGHT[name]
                    value = model.time if flow is None else flow.variable(ours)
                    inputs[name] = value * (1 / _size(variable, kind))
                elif name in self._given:
                    inputs[name] = self._given[name]
            values = function.evaluate(inputs, model=model)
            outputs |= {name: values[each.key] for name, each in function.outputs.items()}
            if flow is not None:
                self._note_ranges(function, values, flow)
        return outputs

    def _note_ranges(
        self, function: DaveFunction, values: Mapping[str, Value], flow: Airflow
    ) -> None:
        axes = (axis for each in function.variables.values() for axis in each.axes)
        for axis in (each for each in axes if is_symbolic(values[each.key])):
            variable = function.variables[axis.key]
            low, high = axis.covered
            direct = not variable.is_computed and not self._is_passed(variable)
            name, kind = _FROM_THE_FLIGHT[variable.name] if direct else ("", "")
            if direct and name != "alpha_rate":
                low, high = max(low, variable.low), min(high, variable.high)  # which clamp it
                flow.valid_within(name, low * _size(variable, kind), high * _size(variable, kind))
            elif not direct:
                name = f"{function.name}.{variable.name}"
                flow.model.report({name: (values[axis.key], variable.unit)})
                flow.valid_within(name, low, high)

    def _in_si(self, outputs: Mapping[str, Value], name: str, kind: str) -> Value:
        if name not in outputs:
            return 0.0
        return outputs[name] * _size(self._sources[name].outputs[name], kind)

    def constants(self) -> dict[str, Any]:
        """Return the attributes of a `Vehicle` that the files give."""
        outputs = self._outputs(Model(), None)

        def constant(name: str, kind: str) -> float:
            if is_symbolic(value := self._in_si(outputs, name, kind)):
                raise InputError(f"{name!r} changes in flight, but here it must be constant.")
            return float(value)

        found: dict[str, Any] = {k: constant(*x) for k, x in _SIZES.items() if x[0] in outputs}
        if any(name in outputs for name in _MOMENTS):
            xx, yy, zz, xy, yz, zx = (constant(name, "inertia") for name in _MOMENTS + _PRODUCTS)
            whole = [[xx, -xy, -zx], [-xy, yy, -yz], [-zx, -yz, zz]]
            found["inertia_kg_m2"] = whole if xy or yz else [xx, yy, zz, zx]
        if any(name in outputs for name in _CENTRE):
            found["centre_of_mass_m"] = [constant(name, "length") for name in _CENTRE]
        return found

    def __call__(self, flow: Airflow) -> dict[str, Value]:
        outputs = self._outputs(flow.model, flow)
        loads = {key: self._in_si(outputs, x, "number") for key, x in _COEFFICIENTS.items()}
        loads = {key: value for key, value in loads.items() if is_symbolic(value) or value}
        if {"CX", "CZ"} <= loads.keys():  # lift and drag are then the same force over again
            loads = {key: value for key, value in loads.items() if key not in ("CL", "CD")}
        elif {"CL", "CZ"} <= loads.keys() or {"CD", "CX"} <= loads.keys():
            raise InputError(
                "The DAVE-ML files give the force partly as lift and drag and partly in body axes. "
                "Give both aeroBodyForceCoefficient_X and _Z, or neither."
            )
        for key, (names, kind) in _VECTORS.items():
            if any(name in outputs for name in names):
                loads[key] = [self._in_si(outputs, name, kind) for name in names]
        return loads


def _loosely(name: str) -> str:
    """Return a name without what tells a force from its coefficient, and without letter case."""
    return name.lower().replace("coefficient", "").replace("_", "")


def _same_constant(first: Variable, second: Variable) -> bool:
    fixed = not (first.is_computed or second.is_computed)
    return fixed and (first.default, first.unit) == (second.default, second.unit)


def _size(variable: Variable, kind: str) -> float:
    if variable.unit not in _UNITS[kind]:
        raise InputError(
            f"The DAVE-ML variable {variable.name!r} is in {variable.unit!r:.40}, which is not a "
            f"known unit of {kind}. Use {' or '.join(filter(None, _UNITS[kind]))}."
        )
    return _UNITS[kind][variable.unit]


def _ratio(source: Variable, target: Variable) -> float:
    """Return the factor from the unit of one file's output to that of another's input."""
    if source.unit == target.unit:
        return 1.0
    kind = next((kind for kind, units in _UNITS.items() if source.unit in units), "number")
    return _size(source, kind) / _size(target, kind)
