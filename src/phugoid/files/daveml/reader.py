"""From a DAVE-ML file to a `DaveFunction` that has passed the file's own tests."""

import graphlib
import math
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from phugoid.errors import InputError
from phugoid.files.daveml.checks import run_shot
from phugoid.files.daveml.function import DaveAxis, DaveFunction, DaveVariable
from phugoid.files.daveml.mathml import read_formula
from phugoid.files.text import MEGABYTE, FileName, read_text
from phugoid.files.xml_tree import XmlElement, parse_xml
from phugoid.math import FloatArray
from phugoid.model import Outside

MAX_BYTES = 32 * MEGABYTE
MAX_VARIABLES = 5000
MAX_AXES = 8
MAX_SHOTS = 2000

# An uncertainty is a band around the nominal value, and leaves that as it is.
_REMARKS = ("description", "provenance", "provenanceRef", "uncertainty")
_INPUT_FLAGS = ("isInput", "isControl", "isDisturbance")
_TABLE_TAGS = ("griddedTableDef", "griddedTableRef", "griddedTable")
# The rules below and above an axis, by its attribute "extrapolate".
_OUTSIDE_RULES: dict[str, tuple[Outside, Outside]] = {
    "neither": ("hold", "hold"),
    "min": ("extrapolate", "hold"),
    "max": ("hold", "extrapolate"),
    "both": ("extrapolate", "extrapolate"),
}


def read_daveml(file: FileName) -> DaveFunction:
    """Read a DAVE-ML file, and run the checks that it carries.

    Parameters
    ----------
    file
        At most 32 MB, of formulas in MathML and gridded tables with linear interpolation.

    Returns
    -------
    DaveFunction
        From inputs to outputs, in the file's own units. It is named after the file.

    Raises
    ------
    InputError
        If the file is malformed or cyclic, uses what is not supported, or fails a check.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("lift.dml").write_text('''<DAVEfunc>
    ...   <variableDef varID="a" name="angleOfAttack" units="deg"/>
    ...   <variableDef varID="cl" name="totalCoefficientOfLift" units="nd">
    ...     <calculation><math><apply><times/><cn>0.1</cn><ci>a</ci></apply></math></calculation>
    ...   </variableDef>
    ... </DAVEfunc>''')
    >>> lift = read_daveml("lift.dml")
    >>> float(lift({"angleOfAttack": 5.0})["totalCoefficientOfLift"])
    0.5
    """
    text = read_text(file, limit=MAX_BYTES)
    try:
        root = parse_xml(text)
        if root.tag != "DAVEfunc":
            raise root.error(f"the root is <{root.tag[:60]}>, so this is not a DAVE-ML file.")
        function = DaveFunction(Path(file).stem, _variables(root))
        for shot in _shots(root):
            function.checks += run_shot(function, shot)
    except InputError as error:
        raise InputError(f"{file}, {error}") from None
    return function


def _shots(root: XmlElement) -> list[XmlElement]:
    shots = []
    for data in root.all("checkData"):
        data.allow_only("staticShot", *_REMARKS)
        shots += data.all("staticShot")
    if len(shots) > MAX_SHOTS:
        raise shots[MAX_SHOTS].error(f"a file may have {MAX_SHOTS} checks. Keep fewer.")
    return shots


def _by_attribute(elements: list[XmlElement], key: str) -> dict[str, XmlElement]:
    """Index elements by an attribute, and refuse a value that comes twice."""
    found = {}
    for element in elements:
        value = element.attribute(key)
        if value in found:
            raise element.error(f"the {key} {value!r:.60} is defined twice.")
        found[value] = element
    return found


def _referred(reference: XmlElement, key: str, known: Mapping[str, XmlElement]) -> XmlElement:
    value = reference.attribute(key)
    if value not in known:
        raise reference.error(f"the {key} {value!r:.60} is not defined.")
    return known[value]


def _variables(root: XmlElement) -> dict[str, DaveVariable]:
    """Return the variables by varID, each after those that it uses."""
    root.allow_only(
        "fileHeader", "variableDef", "breakpointDef", "griddedTableDef", "function", "checkData"
    )
    definitions = _by_attribute(root.all("variableDef"), "varID")
    if not 0 < len(definitions) <= MAX_VARIABLES:
        raise root.error(f"a file needs from 1 to {MAX_VARIABLES} <variableDef> elements.")
    variables = {key: _variable(element) for key, element in definitions.items()}
    public = [definitions[key] for key, x in variables.items() if x.is_input or x.is_output]
    _by_attribute(public, "name")  # only to refuse a name that comes twice
    tables = _TableDefinitions(root)
    for function in root.all("function"):
        target = function.one("dependentVarRef", "dependentVarPts")
        variable = variables[_referred(target, "varID", definitions).attribute("varID")]
        if variable.is_computed:
            raise target.error(f"{variable.key!r:.60} is computed twice.")
        variable.axes, variable.grid = tables.of(function)
        variable.uses = {axis.key for axis in variable.axes}
    return {key: variables[key] for key in _order_of_computing(variables, definitions)}


def _order_of_computing(
    variables: Mapping[str, DaveVariable], definitions: Mapping[str, XmlElement]
) -> list[str]:
    graph = {key: sorted(variable.uses) for key, variable in variables.items()}
    for key, uses in graph.items():
        for used in uses:
            if used not in variables:
                problem = f"{key!r:.60} uses {used!r:.60}, which is not defined."
                raise definitions[key].error(problem)
    try:
        return list(graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        cycle = error.args[1][::-1]
        raise definitions[cycle[0]].error(
            f"the variables form a cycle: {' uses '.join(cycle):.300}."
        ) from None


def _variable(element: XmlElement) -> DaveVariable:
    element.allow_only("calculation", "isOutput", "isStdAIAA", *_INPUT_FLAGS, *_REMARKS)
    low, high = _limits(element, "minValue", "maxValue")
    variable = DaveVariable(
        key=element.attribute("varID"),
        name=element.attribute("name"),
        unit=element.attributes.get("units", "").strip(),
        default=element.number_attribute("initialValue"),
        low=low,
        high=high,
        is_input=bool(element.all(*_INPUT_FLAGS)),
        is_output=bool(element.all("isOutput")),
    )
    if element.all("calculation"):
        variable.formula = read_formula(element.one("calculation").one("math"), variable.uses)
    return variable


def _limits(element: XmlElement, low_key: str, high_key: str) -> tuple[float, float]:
    low = element.number_attribute(low_key)
    high = element.number_attribute(high_key)
    if low is None:
        low = -math.inf
    if high is None:
        high = math.inf
    if low > high:
        raise element.error(f"{low_key} is above {high_key}.")
    return low, high


def _chosen(element: XmlElement, key: str, default: str, choices: Collection[str]) -> str:
    choice = element.attributes.get(key, default)
    if choice not in choices:
        raise element.error(f"{key}={choice!r:.40} is not supported. Use {' or '.join(choices)}.")
    return choice


class _TableDefinitions:
    """The breakpoints and tables of a file, each read once however often it is used."""

    def __init__(self, root: XmlElement) -> None:
        self._breakpoints = _by_attribute(root.all("breakpointDef"), "bpID")
        tables = root.all("griddedTableDef")
        for function in root.all("function"):
            for body in function.all("functionDefn"):
                tables += body.all("griddedTableDef")
        self._tables = _by_attribute([x for x in tables if "gtID" in x.attributes], "gtID")
        self._numbers: dict[XmlElement, FloatArray] = {}

    def of(self, function: XmlElement) -> tuple[list[DaveAxis], FloatArray]:
        """Return the axes and the values of a function's table."""
        if function.all("independentVarPts"):  # the short form, with its numbers in place
            function.allow_only("independentVarPts", "dependentVarPts", *_REMARKS)
            arguments = function.all("independentVarPts")
            breakpoints = arguments
            data = function.one("dependentVarPts")
        else:
            function.allow_only("independentVarRef", "dependentVarRef", "functionDefn", *_REMARKS)
            arguments = function.all("independentVarRef")
            table = self._table(function)
            breakpoints = [
                _referred(reference, "bpID", self._breakpoints).one("bpVals")
                for reference in table.one("breakpointRefs").all("bpRef")
            ]
            data = table.one("dataTable")
        if len(arguments) != len(breakpoints) or not 0 < len(breakpoints) <= MAX_AXES:
            raise function.error(
                f"the function has {len(arguments)} independent variables and its table has "
                f"{len(breakpoints)} axes. They must agree, and be from 1 to {MAX_AXES}."
            )
        axes = list(map(self._axis, arguments, breakpoints))
        shape = [len(axis.points) for axis in axes]
        values = self._read(data)
        if len(values) != math.prod(shape):
            raise data.error(
                f"the table has {len(values)} numbers, but its axes of "
                f"{' by '.join(map(str, shape))} points need {math.prod(shape)}."
            )
        return axes, values.reshape(shape)

    def _table(self, function: XmlElement) -> XmlElement:
        body = function.one("functionDefn")
        body.allow_only(*_TABLE_TAGS)
        table = body.one(*_TABLE_TAGS)
        if table.tag == "griddedTableRef":
            table = _referred(table, "gtID", self._tables)
        table.allow_only("breakpointRefs", "dataTable", "confidenceBound", *_REMARKS)
        return table

    def _read(self, element: XmlElement) -> FloatArray:
        if element not in self._numbers:
            self._numbers[element] = element.numbers()
        return self._numbers[element]

    def _axis(self, argument: XmlElement, breakpoints: XmlElement) -> DaveAxis:
        points = self._read(breakpoints)
        if len(points) < 2 or np.diff(points).min() <= 0:
            raise breakpoints.error("breakpoints must be two or more numbers, in rising order.")
        _chosen(argument, "interpolate", "linear", ["linear"])
        outside = _OUTSIDE_RULES[_chosen(argument, "extrapolate", "neither", _OUTSIDE_RULES)]
        low, high = _limits(argument, "min", "max")
        return DaveAxis(argument.attribute("varID"), points, low, high, outside)
