"""`OptimalityReport`: the fourteen checks, and what they add up to."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from phugoid.errors import unknown_name
from phugoid.optimal.checks import first_order, junctions, minimality, sufficiency
from phugoid.optimal.checks.evidence import Check, Contact, Evidence, Verdict
from phugoid.optimal.checks.feasibility import feasibility

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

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
_INFORMATIVE = ("9c",)


def examine(evidence: Evidence, solution: Any) -> OptimalityReport:
    findings = [
        feasibility(evidence),
        first_order.costates(evidence),
        first_order.stationarity(evidence),
        first_order.signs(evidence),
        *first_order.transversality(evidence),
        first_order.hamiltonian(evidence),
        minimality.minimum_principle(evidence),
        *minimality.curvature(evidence),
        *junctions.singular_arcs(evidence),
        junctions.state_constraints(evidence),
        sufficiency.jacobi(evidence),
    ]
    so_far = zip(_TITLES, findings, strict=False)
    extremal = all(x.verdict != Verdict.FAIL or number in _INFORMATIVE for number, x in so_far)
    findings.append(sufficiency.sufficiency(evidence, extremal))
    checks = [
        Check(key, *_TITLES[key], **x._asdict()) for key, x in zip(_TITLES, findings, strict=True)
    ]
    contacts = [contact for leg in evidence for contact in junctions.contacts_of(leg)]
    is_global = evidence.value is None and findings[-1].verdict == Verdict.PASS
    return OptimalityReport(solution, checks, contacts, evidence.limit, is_global)


class OptimalityReport(Mapping[str, Check]):
    """The checks by number: ``report[5]``, ``report["9a"]``.

    Attributes
    ----------
    passed
        Whether no check fails. The path is then an extremal, and is known to be the optimum only
        if ``is_global``.
    failed
        The numbers of the checks that fail.
    contacts
        Each `Contact` with a state constraint.
    """

    def __init__(
        self,
        solution: Any,
        checks: Sequence[Check],
        contacts: Sequence[Contact],
        limit: float,
        is_global: bool,
    ) -> None:
        self.solution, self.contacts, self.limit = solution, list(contacts), limit
        self._checks, self.is_global = {check.number: check for check in checks}, is_global
        failing = [check.number for check in checks if check.verdict == Verdict.FAIL]
        self.failed = [number for number in failing if number not in _INFORMATIVE]
        self.passed = not self.failed

    def __getitem__(self, number: str | int) -> Check:
        if str(number) not in self._checks:
            raise unknown_name("check", str(number), self._checks)
        return self._checks[str(number)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._checks)

    def __len__(self) -> int:
        return len(self._checks)

    @property
    def conclusion(self) -> str:
        if self.failed:
            names = ", ".join(f"{number} ({self[number].name})" for number in self.failed)
            return (
                "The path is not shown to be optimal: it fails "
                f"check{'s' * (len(self.failed) > 1)} {names}."
            )
        if self.is_global:
            return "The path is the global optimum: it is an extremal of a convex problem."
        unknown = [x.name for x in self.values() if x.verdict == Verdict.NOT_EVALUATED]
        rest = f" (not evaluated: {', '.join(unknown)})" * bool(unknown)
        return f"The path is an extremal: it meets the necessary conditions of optimality{rest}."

    def to_frame(self) -> pandas.DataFrame:
        import pandas

        return pandas.DataFrame(list(self.values())).set_index("number")

    def plot(self) -> Figure:
        """Draw the costates, the Hamiltonian and the switching functions."""
        from phugoid.optimal.results.figures import plot_evidence

        return plot_evidence(self.solution)

    def _repr_html_(self) -> str:
        from phugoid.optimal.results.figures import checks_html

        return checks_html(self)

    def __repr__(self) -> str:
        def shown(value: float | None, form: str) -> str:
            return f"{'' if value is None else format(value, form):>9}"

        lines = [f"{'':>3} {'Check':<24}{'Verdict':<15}{'Residual':>9}{'Worst':>9}{'at time':>9}"]
        lines += [
            f"{x.number:>3} {x.name:<24}{x.verdict:<15}{shown(x.residual, '.1e')}"
            f"{shown(x.worst, '.1e')}{shown(x.time, '.4g')}  {x.note}".rstrip()
            for x in self.values()
        ]
        return "\n".join([*lines, self.conclusion])
