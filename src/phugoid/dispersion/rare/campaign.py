"""Decides which limits, results and cases need rare-event sampling, and has them answered."""

import contextlib
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

from phugoid.dispersion.estimates import Estimates
from phugoid.dispersion.plan import Plan
from phugoid.dispersion.probability import AcceptedRisk, Count, binomial, check_risk, risk_of
from phugoid.dispersion.rare.findings import RareFindings
from phugoid.dispersion.rare.plain import plain_breaks
from phugoid.dispersion.rare.space import PointSpace
from phugoid.dispersion.rare.weighing import TailAnswer, TailQuestion, Weigher
from phugoid.dispersion.requirements import GradedRequirement, Limit
from phugoid.dispersion.sampling import RELATIVE_PRECISION, USUAL_SAMPLES
from phugoid.errors import InputError, unknown_name

# A search gives up at this probability.
_DEEPEST = 1e-14
# A case is negligible if it adds at most this share to the total.
_NEGLIGIBLE = 0.01
# A tail is searched until a case adds this share of the least risk,
_BEYOND_THE_RISK = 0.1
# and from this probability within the case on. Above it, the plain samples do.
_TOP_OF_A_TAIL = 0.02

Answerer: TypeAlias = Callable[[Weigher, list[TailQuestion]], Generator[TailAnswer, None, None]]


@dataclass(frozen=True)
class RareAims:
    """What is to be shown: each limit at its accepted risk, and results at the risks ``bounds``."""

    accepted_risk: AcceptedRisk
    bounds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    precision: float = RELATIVE_PRECISION

    def check(self, plan: Plan) -> None:
        """Refuse, before any sample is flown, what makes no sense or would go unused."""
        asked = plan.draws.asked
        if not 0 < self.precision < 1:
            raise InputError(
                f"relative_precision must lie between 0 and 1, not {self.precision!r}."
            )
        if self.precision != RELATIVE_PRECISION and asked not in ("auto", "rare"):
            raise InputError('relative_precision is for sampling = "rare". Set that, or drop it.')
        if asked == "rare" and not (plan.limits or self.bounds):
            raise InputError('sampling = "rare" finds how often a limit breaks. Give a limit.')
        for name, limit in plan.limits.items():
            if asked == "rare" and not isinstance(limit, GradedRequirement):
                raise InputError(f'sampling = "rare" needs a margin method on the limit {name!r}.')
        risks = [risk_of(self.accepted_risk, name) for name in plan.limits]
        for result, own in self.bounds.items():
            plan.row(result)
            risks += own
        for risk in risks:
            check_risk(risk)


def check_risk_names(accepted_risk: AcceptedRisk, plan: Plan) -> None:
    """Refuse a risk for a limit that there is not."""
    for name in accepted_risk if isinstance(accepted_risk, Mapping) else ():
        if name != "default" and name not in plan.limits:
            raise unknown_name("limit in accepted_risk", name, ["default", *plan.limits])


class Campaign:
    """The rare-event sampling that follows the plain samples of one dispersion."""

    def __init__(self, estimates: Estimates, aims: RareAims) -> None:
        self._estimates = estimates
        self._aims = aims
        self._plan = estimates.plan
        self._is_forced = self._plan.draws.asked == "rare"

    def run(self, answerer: Answerer) -> RareFindings:
        """Ask and answer all questions."""
        limits = self._limits_to_search()
        bounds = {k: min(x) for k, x in self._aims.bounds.items() if x and self._needs_tail(k, x)}
        findings = RareFindings()
        if not (limits or bounds):
            return findings
        space = PointSpace(self._plan)
        means = {case: self._estimates.mean_weight(case) for case in self._estimates.cases}
        weigher = Weigher(space, self._aims.precision, self._plan.draws.most_rare_flights, means)
        questions = [x for name, risk in bounds.items() for x in self._of_a_tail(name, risk)]
        questions += [x for name in limits for x in self._of_a_limit(name, space)]
        findings = _with_answers(findings, questions, answerer(weigher, questions))
        again = [x for x in questions if x.top is None and self._needs_a_bound(x, findings)]
        again = [self._for_near_misses(question, findings) for question in again]
        return _with_answers(findings, again, answerer(weigher, again))

    def _is_beyond_reach(self, risk: float) -> bool:
        """Say whether plain samples could not show a risk even if none broke the limit.

        A short run is meant to be short. So a risk that the usual number shows never counts.
        """
        estimates = self._estimates
        least = estimates.probability(estimates.none_seen()).high
        usual = binomial(0, USUAL_SAMPLES, estimates.confidence).high
        return self._plan.draws.asked == "auto" and risk < min(least, usual)

    def _limits_to_search(self) -> list[str]:
        risks = {name: risk_of(self._aims.accepted_risk, name) for name in self._plan.limits}
        if self._is_forced:
            return list(risks)
        if not any(map(self._is_beyond_reach, risks.values())):
            return []
        return [
            name
            for name, broken in self._estimates.limits().items()
            if broken.verdict(risks[name]) == "undecided"
            and isinstance(self._plan.limits[name], GradedRequirement)
        ]

    def _needs_tail(self, result: str, risks: Sequence[float]) -> bool:
        if self._plan.row(result) in self._plan.angle_rows:  # which have no upper tail
            return False
        return self._is_forced or self._is_beyond_reach(min(risks))

    def _upper_end(self, count: Count) -> float:
        return count.probability * count.within_case(self._estimates.confidence).high

    def _of_a_limit(self, name: str, space: PointSpace) -> list[TailQuestion]:
        counts = self._estimates.breaks(name)
        total = self._estimates.probability(counts)
        questions = []
        for count in counts:
            is_precise = count.count * self._aims.precision**2 >= 1 - count.fraction
            if not (is_precise or self._upper_end(count) <= _NEGLIGIBLE * total.low):
                known, _ = plain_breaks(self._estimates, space.scores, name, count.case)
                limit = self._plan.limits[name]
                questions.append(
                    TailQuestion(name, count.case, limit, _DEEPEST, None, known, not total.count)
                )
        return questions

    def _of_a_tail(self, result: str, risk: float) -> list[TailQuestion]:
        questions = []
        for count in self._estimates.none_seen():
            if self._upper_end(count) > _BEYOND_THE_RISK * risk:
                depth = max(_BEYOND_THE_RISK * risk / count.probability, _DEEPEST)
                limit = Limit(result, most=0.0)  # whose margin is the value with its sign changed
                questions.append(TailQuestion(result, count.case, limit, depth, _TOP_OF_A_TAIL))
        return questions

    def _needs_a_bound(self, question: TailQuestion, findings: RareFindings) -> bool:
        """Say whether a case gave up on a limit that another case has since been seen to break."""
        answer = findings.limits[question.name][question.case]
        gave_up = not (answer.weighted or answer.doubt)
        can_break = findings.can_break(question.name, self._estimates)
        return question.needs_a_break and gave_up and can_break

    def _for_near_misses(self, question: TailQuestion, findings: RareFindings) -> TailQuestion:
        """Ask again, only as deep as it takes to show that the case is negligible."""
        total = findings.probability(question.name, self._estimates).estimate
        least = min(total, risk_of(self._aims.accepted_risk, question.name))
        depth = _NEGLIGIBLE * least / self._estimates.probabilities[question.case]
        return replace(question, depth=max(depth, _DEEPEST), needs_a_break=False)


def _with_answers(
    findings: RareFindings,
    questions: list[TailQuestion],
    answers: Generator[TailAnswer, None, None],
) -> RareFindings:
    limits = {name: dict(cases) for name, cases in findings.limits.items()}
    tails = {name: dict(cases) for name, cases in findings.tails.items()}
    flights = findings.flights
    with contextlib.closing(answers):
        for question, answer in zip(questions, answers, strict=True):
            flights += answer.flights
            by_case = (limits if question.top is None else tails).setdefault(question.name, {})
            earlier = by_case[question.case].flights if question.case in by_case else 0
            by_case[question.case] = replace(answer, flights=answer.flights + earlier)
    return RareFindings(limits, tails, flights)
