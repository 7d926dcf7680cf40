"""From a DAVE-ML file to a `DaveFunction` that has passed the file's own tests."""

import graphlib
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from phugoid.errors import InputError
from phugoid.files.daveml.function import Check, DaveFunction, TableAxis, Variable
from phugoid.files.daveml.mathml import read_formula
from phugoid.files.elements import Element, parse_xml
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.math import FloatArray
from phugoid.model import Outside

MAX_BYTES = 32 * MEGABYTE
MAX_VARIABLES = 5000
MAX_AXES = 8
MAX_SHOTS = 2000

# For a checked output that states no tolerance: relative, or absolute below one.
_USUAL_TOLERANCE = 1e-6
# An uncertainty is a band around the nominal value, and leaves that as it is.
_REMARKS = ("description", "provenance", "provenanceRef", "uncertainty")
_MARKS = ("isInput", "isOutput", "isStdAIAA", "isControl", "isDisturbance")
_ENDS: dict[str, tuple[Outside, Outside]] = {
    "neither": ("hold", "hold"),
    "min": ("extrapolate", "hold"),
    "max": ("hold", "extrapolate"),
    "both": ("extrapolate", "extrapolate"),
}


def read_daveml(file: FileName) -> DaveFunction:
    """Read a DAVE-ML file, and run the checks that it carries.

    Raises
    ------
    InputError
        If the file is malformed or cyclic, uses what is not supported, or fails a check.
    """
    text = read_text(file, limit=MAX_BYTES)
    try:
        root = parse_xml(text)
        if root.tag != "DAVEfunc":
            raise root.error(f"the root is <{root.tag[:60]}>, so this is not a DAVE-ML file.")
        function = DaveFunction(Path(file).stem, _variables(root))
        shots = [shot for data in root.all("checkData") for shot in _shots(data)]
        if len(shots) > MAX_SHOTS:
            raise shots[MAX_SHOTS].error(f"a file may have {MAX_SHOTS} checks. Keep fewer.")
        function.checks = [check for shot in shots for check in _checked(function, shot)]
    except InputError as error:
        raise InputError(f"{file}, {error}") from None
    return function


def _keyed(elements: list[Element], key: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in elements:
        if found.setdefault(element[key], element) is not element:
            raise element.error(f"the {key} {element[key]!r:.60} is defined twice.")
    return found


def _referred(reference: Element, key: str, known: Mapping[str, Element]) -> Element:
    if reference[key] not in known:
        raise reference.error(f"the {key} {reference[key]!r:.60} is not defined.")
    return known[reference[key]]


def _variables(root: Element) -> dict[str, Variable]:
    root.only(
        "fileHeader", "variableDef", "breakpointDef", "griddedTableDef", "function", "checkData"
    )
    definitions = _keyed(root.all("variableDef"), "varID")
    if not 0 < len(definitions) <= MAX_VARIABLES:
        raise root.error(f"a file needs from 1 to {MAX_VARIABLES} <variableDef> elements.")
    variables = {key: _variable(element) for key, element in definitions.items()}
    public = [definitions[k] for k, x in variables.items() if x.is_input or x.is_output]
    _keyed(public, "name")
    tables = _Tables(root)
    for function in root.all("function"):
        target = function.one("dependentVarRef", "dependentVarPts")
        variable = variables[_referred(target, "varID", definitions)["varID"]]
        if variable.is_computed:
            raise target.error(f"{variable.key!r:.60} is computed twice.")
        variable.axes, variable.grid = tables.of(function)
        variable.uses = {axis.key for axis in variable.axes}
    for key, variable in variables.items():
        for unknown in variable.uses - variables.keys():
            raise definitions[key].error(f"{key!r:.60} uses {unknown!r:.60}, which is not defined.")
    graph = {key: sorted(variable.uses) for key, variable in variables.items()}
    try:
        return {key: variables[key] for key in graphlib.TopologicalSorter(graph).static_order()}
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise definitions[cycle[0]].error(
            f"the variables form a cycle: {' uses '.join(cycle):.300}."
        ) from None


def _variable(element: Element) -> Variable:
    element.only("calculation", *_MARKS, *_REMARKS)
    variable = Variable(
        element["varID"],
        element["name"],
        element.attributes.get("units", "").strip(),
        element.number("initialValue") if "initialValue" in element.attributes else None,
        *_limits(element, "minValue", "maxValue"),
        is_input=bool(element.all("isInput", "isControl", "isDisturbance")),
        is_output=bool(element.all("isOutput")),
    )
    if element.all("calculation"):
        variable.formula = read_formula(element.one("calculation").one("math"), variable.uses)
    return variable


def _limits(element: Element, least: str, most: str) -> tuple[float, float]:
    low, high = element.number(least, -math.inf), element.number(most, math.inf)
    if low > high:
        raise element.error(f"{least} is above {most}.")
    return low, high


class _Tables:
    """The breakpoints and tables of a file, each read once however often it is used."""

    def __init__(self, root: Element) -> None:
        self._breakpoints = _keyed(root.all("breakpointDef"), "bpID")
        bodies = [body for each in root.all("function") for body in each.all("functionDefn")]
        tables = [table for body in (root, *bodies) for table in body.all("griddedTableDef")]
        self._tables = _keyed([table for table in tables if "gtID" in table.attributes], "gtID")
        self._numbers: dict[Element, FloatArray] = {}

    def of(self, function: Element) -> tuple[list[TableAxis], FloatArray]:
        """Return the axes and the values of a function's table."""
        if references := function.all("independentVarPts"):
            function.only("independentVarPts", "dependentVarPts", *_REMARKS)
            lists, data = references, function.one("dependentVarPts")
        else:
            function.only("independentVarRef", "dependentVarRef", "functionDefn", *_REMARKS)
            references, table = function.all("independentVarRef"), self._table(function)
            table.only("breakpointRefs", "dataTable", "confidenceBound", *_REMARKS)
            named = table.one("breakpointRefs").all("bpRef")
            lists = [_referred(each, "bpID", self._breakpoints).one("bpVals") for each in named]
            data = table.one("dataTable")
        if len(references) != len(lists) or not 0 < len(lists) <= MAX_AXES:
            raise function.error(
                f"the function has {len(references)} independent variables and its table has "
                f"{len(lists)} axes. They must agree, and be from 1 to {MAX_AXES}."
            )
        axes = list(map(self._axis, references, lists))
        shape, values = [len(axis.points) for axis in axes], self._read(data)
        if len(values) != math.prod(shape):
            raise data.error(
                f"the table has {len(values)} numbers, but its axes of "
                f"{' by '.join(map(str, shape))} points need {math.prod(shape)}."
            )
        return axes, values.reshape(shape)

    def _table(self, function: Element) -> Element:
        forms = ("griddedTableDef", "griddedTableRef", "griddedTable")
        body = function.one("functionDefn")
        body.only(*forms)
        table = body.one(*forms)
        return _referred(table, "gtID", self._tables) if table.tag == forms[1] else table

    def _read(self, element: Element) -> FloatArray:
        if element not in self._numbers:
            self._numbers[element] = element.numbers()
        return self._numbers[element]

    def _axis(self, reference: Element, listed: Element) -> TableAxis:
        points = self._read(listed)
        if len(points) < 2 or np.diff(points).min() <= 0:
            raise listed.error("breakpoints must be two or more numbers, in rising order.")
        given = {"interpolate": "linear", "extrapolate": "neither"} | reference.attributes
        for key, choices in (("interpolate", ["linear"]), ("extrapolate", list(_ENDS))):
            if given[key] not in choices:
                raise reference.error(
                    f"{key}={given[key]!r:.40} is not supported. Use {' or '.join(choices)}."
                )
        limits = _limits(reference, "min", "max")
        return TableAxis(reference["varID"], points, *limits, _ENDS[given["extrapolate"]])


def _shots(data: Element) -> list[Element]:
    data.only("staticShot", *_REMARKS)
    return data.all("staticShot")


def _signals(
    shot: Element, tag: str, variables: Mapping[str, Variable]
) -> list[tuple[Variable, float, float]]:
    """Return each signal's variable, value and tolerance."""
    ranked = sorted(variables.values(), key=lambda each: each.is_input or each.is_output)
    by_name, found = {each.name: each for each in ranked}, []
    for signal in (each for part in shot.all(tag) for each in part.all("signal")):
        label = signal.one("signalName", "varID", "signalID")
        known = by_name if label.tag == "signalName" else variables
        if label.text not in known:
            raise label.error(f"the check names {label.text!r:.60}, which is not defined.")
        value = signal.one("signalValue").number()
        usual = _USUAL_TOLERANCE * max(abs(value), 1.0)
        found.append(
            (known[label.text], value, signal.one("tol").number() if signal.all("tol") else usual)
        )
    return found


def _checked(function: DaveFunction, shot: Element) -> list[Check]:
    name, variables = shot.attributes.get("name", ""), function.variables
    inputs = {each.name: value for each, value, _ in _signals(shot, "checkInputs", variables)}
    try:
        values = function.evaluate(inputs)
    except InputError as error:
        raise shot.error(str(error)) from None
    checks = [
        Check(name, each.name, expected, tolerance, float(values[each.key]))
        for each, expected, tolerance in _signals(shot, "checkOutputs", variables)
    ]
    for check in checks:
        if not abs(check.found - check.expected) <= check.tolerance:
            inner = {x.key: rest for x, *rest in _signals(shot, "internalValues", variables)}
            off = (k for k in values if k in inner and abs(values[k] - inner[k][0]) > inner[k][1])
            hint = (
                f" The first internal value that differs is {key!r}."
                if (key := next(off, ""))
                else ""
            )
            raise shot.error(
                f"the file fails its own check {name!r:.80}: {check.name} is {check.found:.10g}, "
                f"not {check.expected:.10g} ± {check.tolerance:g}.{hint} If the model was "
                "changed on purpose, update or remove its <checkData>."
            )
    return checks
