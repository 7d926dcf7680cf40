"""Runs the tests that a DAVE-ML file carries, its "static shots"."""

from collections.abc import Mapping
from typing import NamedTuple

from phugoid.errors import InputError
from phugoid.files.daveml.function import CheckedOutput, DaveFunction, DaveVariable
from phugoid.files.xml_tree import XmlElement
from phugoid.math import Value

# For a checked output that states no tolerance: relative, or absolute below one.
_USUAL_TOLERANCE = 1e-6


class _CheckSignal(NamedTuple):
    variable: DaveVariable
    value: float
    tolerance: float


def run_shot(function: DaveFunction, shot: XmlElement) -> list[CheckedOutput]:
    """Return the outputs of one test, and refuse the file if any is off."""
    name = shot.attributes.get("name", "")
    inputs = {x.variable.name: x.value for x in _signals(shot, "checkInputs", function)}
    try:
        values = function.evaluate(inputs)
    except InputError as error:
        raise shot.error(str(error)) from None
    checks = [
        CheckedOutput(name, x.variable.name, x.value, x.tolerance, float(values[x.variable.key]))
        for x in _signals(shot, "checkOutputs", function)
    ]
    for check in checks:
        passes = abs(check.found - check.expected) <= check.tolerance  # NaN does not
        if not passes:
            key = _first_difference(values, _signals(shot, "internalValues", function))
            hint = f" The first internal value that differs is {key!r}." if key else ""
            raise shot.error(
                f"the file fails its own check {name!r:.80}: {check.name} is {check.found:.10g}, "
                f"not {check.expected:.10g} ± {check.tolerance:g}.{hint} If the model was "
                "changed on purpose, update or remove its <checkData>."
            )
    return checks


def _first_difference(values: Mapping[str, Value], signals: list[_CheckSignal]) -> str | None:
    """Return the varID of the first value, in the order of computing, that is not as expected."""
    expected = {signal.variable.key: signal for signal in signals}
    for key, value in values.items():
        if key in expected and abs(float(value) - expected[key].value) > expected[key].tolerance:
            return key
    return None


def _signals(shot: XmlElement, tag: str, function: DaveFunction) -> list[_CheckSignal]:
    # An internal variable may share its name with an input or an output, which is then meant.
    public_last = sorted(function.variables.values(), key=lambda x: x.is_input or x.is_output)
    by_name = {variable.name: variable for variable in public_last}
    signals = []
    for group in shot.all(tag):
        for signal in group.all("signal"):
            label = signal.one("signalName", "varID", "signalID")
            known = by_name if label.tag == "signalName" else function.variables
            if label.text not in known:
                raise label.error(f"the check names {label.text!r:.60}, which is not defined.")
            value = signal.one("signalValue").number()
            if signal.all("tol"):
                tolerance = signal.one("tol").number()
            else:
                tolerance = _USUAL_TOLERANCE * max(abs(value), 1.0)
            signals.append(_CheckSignal(known[label.text], value, tolerance))
    return signals
