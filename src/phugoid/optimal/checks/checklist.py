"""The fourteen checks, in their order."""

from collections.abc import Iterable

from phugoid.optimal.checks import first_order, junctions, minimality, sufficiency
from phugoid.optimal.checks.evidence import Check, Evidence, Finding, Verdict
from phugoid.optimal.checks.feasibility import feasibility

# The name of each check, and the handbook's equations for it.
_TITLES = {
    "1": ("Feasibility", "3.2.9"),
    "2": ("Costate equations", "(3.26), (3.98), (3.127)"),
    "3": ("Stationarity", "(3.38), (3.105)"),
    "4": ("Signs of multipliers", "(3.100), (3.101)"),
    "5": ("Transversality, states", "(3.33), (3.34), (3.157)"),
    "6": ("Transversality, times", "(3.31), (3.32), (3.158)"),
    "7": ("Design parameters", "(3.35), (3.136)"),
    "8": ("Hamiltonian", "(3.37), (3.106), (3.107)"),
    "9a": ("Minimum principle", "(3.27), (3.102), (3.138)"),
    "9b": ("Legendre–Clebsch", "(3.41), (3.113)"),
    "9c": ("Hilbert regularity", "(3.42), (3.116)"),
    "10": ("Singular arcs", "(3.70), (3.71)"),
    "11": ("Entering a singular arc", "(3.72), (3.73)"),
    "12": ("State constraints", "(3.84), (3.85)"),
    "13": ("Jacobi", "(3.145)"),
    "14": ("Sufficiency", "(3.43)"),
}
# An optimum may fail these.
_INFORMATIVE = ("9c",)


def run_checks(evidence: Evidence) -> list[Check]:
    found: dict[str, Finding] = {}
    found["1"] = feasibility(evidence)
    found["2"] = first_order.costates(evidence)
    found["3"] = first_order.stationarity(evidence)
    found["4"] = first_order.signs(evidence)
    found["5"], found["6"], found["7"] = first_order.transversality(evidence)
    found["8"] = first_order.hamiltonian(evidence)
    found["9a"] = minimality.minimum_principle(evidence)
    found["9b"], found["9c"] = minimality.curvature(evidence)
    found["10"], found["11"] = junctions.singular_arcs(evidence)
    found["12"] = junctions.state_constraints(evidence)
    found["13"] = sufficiency.jacobi(evidence)
    checks = [_check(number, finding) for number, finding in found.items()]
    last = sufficiency.sufficiency(evidence, extremal=not failed_numbers(checks))
    return [*checks, _check("14", last)]


def failed_numbers(checks: Iterable[Check]) -> list[str]:
    """Return the numbers of the checks that fail, and count against optimality."""
    return [x.number for x in checks if x.verdict == Verdict.FAIL and x.number not in _INFORMATIVE]


def _check(number: str, finding: Finding) -> Check:
    name, source = _TITLES[number]
    return Check(number, name, source, **finding._asdict())
