"""`Analysis`: everything that a stability study works out, as Python objects."""

import contextlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from phugoid import stability
from phugoid.errors import InputError, NoAnswerError
from phugoid.stability import Approximation, Matrices, Modes, StepQuality, TimeConstantForm
from phugoid.stability.linear.approximations import compared, from_quartic, short_period_matrices
from phugoid.stability.linear.modes import LATERAL
from phugoid.studies.stability.sources import Source, swept

# The two motions are analysed apart if that moves no root by more than this share.
_APART = 0.01
# A change of a root by less than this, in 1/s, would take days to show.
_STILL = 1e-6
_SIDEWAYS = ("aileron", "rudder", "Mxd", "Myd", "Zd")


@dataclass(frozen=True)
class Response:
    """A transfer function, with the figures of its step response or the reason why it has none."""

    input: str
    output: str
    form: TimeConstantForm
    step: StepQuality | str


@dataclass(frozen=True)
class Motion:
    """A system that is judged on its own: `Matrices`, or a polynomial."""

    system: Any
    responses: list[Response]

    @cached_property
    def curve(self) -> stability.Mikhailov:
        return stability.mikhailov(self.system)


class Analysis:
    def __init__(self, source: Source) -> None:
        self.source, self.scenario, self.matrices = source, source.scenario, source.matrices
        scenario, matrices = self.scenario, self.matrices
        self.modes: Modes = source.modes()
        self.motions: dict[str, Motion] = {}
        self.short_period: stability.ShortPeriod | None = None
        self.short_responses: list[Response] = []
        self.approximations: list[Approximation] = []
        self.qualities: stability.FlyingQualities | None = None
        if matrices is not None:
            self.verdict = stability.root_verdict(matrices)
            self._analyse(matrices)
        elif given := scenario.polynomial:
            self.verdict = stability.root_verdict(given.coefficients)
            self.motions["polynomial"] = Motion(given.coefficients, [])
            if given.motion and len(self.verdict.roots) == 4:
                quartic = np.array(given.coefficients)
                self.approximations = from_quartic(quartic, given.motion, self.modes)
        self.gain_map = self._gain_map()
        sweep = scenario.sweep
        self.swept = swept(source, sweep.key, sweep.numbers()) if sweep else []

    def _analyse(self, matrices: Matrices) -> None:
        scenario, source = self.scenario, self.source
        for name, part in _motions(matrices).items():
            self.motions[name] = Motion(part, self._responses(part))
        self.approximations = stability.approximations(matrices)
        if scenario.lateral and not scenario.feedback:
            yaw = stability.longitudinal_matrices(
                stability.isolated_yaw(scenario.lateral.coefficients())
            )
            quadratic = stability.characteristic_polynomial(short_period_matrices(yaw))
            self.approximations += compared("dutch_roll", "isolated yaw", quadratic, self.modes)
        if "elevator" in matrices.input_labels:
            with contextlib.suppress(NoAnswerError):  # the modes show that it diverges
                self.short_period = stability.short_period(matrices)
                self.short_responses = self._responses(self.short_period.matrices)
        if wanted := scenario.flying_qualities:
            self.qualities = stability.flying_qualities(
                matrices, airspeed=source.airspeed, gravity=source.gravity, **dict(wanted)
            )

    def _responses(self, system: Matrices) -> list[Response]:
        found = []
        for input in system.input_labels:
            for output in system.output_labels:
                form = stability.time_constant_form(system, input=input, output=output)
                if form.gain:
                    found.append(Response(input, output, form, self._step(form)))
        return found

    def _step(self, form: TimeConstantForm) -> StepQuality | str:
        try:
            return stability.step_quality(form.polynomials(), band=self.scenario.responses.band)
        except NoAnswerError as refusal:
            return str(refusal)

    def _gain_map(self) -> stability.Decomposition | None:
        wanted, polynomial = self.scenario.gain_map, self.scenario.polynomial
        if wanted is None:
            return None
        try:
            if polynomial:
                S = polynomial.coefficients
                return stability.d_decomposition(wanted.P, wanted.Q, S, window=wanted.ranges)
            input, outputs = wanted.input or "", wanted.outputs or []
            systems = [motion.system for motion in self.motions.values()]
            system = next((x for x in systems if input in x.input_labels), self.matrices)
            return stability.gain_map(system, input=input, outputs=outputs, window=wanted.ranges)
        except InputError as error:
            raise InputError(f"gain_map: {error}") from None

    @property
    def manoeuvre_limits(self) -> dict[str, float]:
        limit = self.scenario.responses.elevator_limit_deg
        if not (limit and self.short_period):
            return {}
        return self.short_period.manoeuvre_limits(math.radians(limit))


def _motions(matrices: Matrices) -> dict[str, Matrices]:
    """Hold the height, and part the longitudinal motion from the lateral if they do not mix."""
    whole = matrices.part([name for name in matrices.state_labels if name != "altitude"])
    signals = whole.state_labels, whole.input_labels, whole.output_labels
    parts = {}
    for name, sideways in (("longitudinal", False), ("lateral", True)):
        states, inputs, outputs = (
            [x for x in names if (x in LATERAL or x.startswith(_SIDEWAYS)) == sideways]
            for names in signals
        )
        if states:
            parts[name] = whole.part(states, inputs, outputs)
    roots, *each = (stability.root_verdict(x).roots for x in (whole, *parts.values()))
    moved = np.abs(roots[:, None] - np.concatenate(each)).min(axis=1)
    return parts if (moved <= _APART * np.abs(roots) + _STILL).all() else {"coupled": whole}
