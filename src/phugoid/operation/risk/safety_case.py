"""`SafetyCase`: a vehicle with its canopies, and the whole flight on which it may fail."""

from collections.abc import Callable, Mapping
from os import PathLike
from typing import Any

from phugoid.dispersion import Execution
from phugoid.engine import Executor
from phugoid.errors import NoAnswerError
from phugoid.operation.risk.assessment import OperationAssessment, assess_operation
from phugoid.operation.risk.limits import OperationLimits
from phugoid.operation.risk.setup import SafetyCaseSetup
from phugoid.recovery import Limits, SettingsLike, checked_questions
from phugoid.schema import Section, validated


class _LimitsAsked(Section):
    limits: OperationLimits | None = None


class SafetyCase(SafetyCaseSetup):
    """A failure anywhere on a flight, on any day. The fields are the keys of the scenario.

    Parameters
    ----------
    operation
        An `Operation`, or a dictionary of its keys.
    mass_kg, canopies, body_cds_m2, body_drag_factor, glide_ratio, steering, contact
        The vehicle, as for a `Descent`; the glide ratio is dimensionless.
    atmosphere, wind, turbulence, gusts, gravity_m_s2, time_limit_s
        As for a `Descent`. The operation's ``weather`` takes the place of ``wind``.
    origin_lat_lon_deg, ground_elevation_m, ground_slope, terrain
        As for a `Descent`; the slope is a ratio. By default the origin and the elevation are those
        of the route's home.
    height_agl_m, east_m, north_m, position_enu_m
        The start, only if the operation has neither a route nor a volume.
    airspeed_m_s, heading_deg, climb_deg, velocity_enu_m_s
        Likewise, its motion.

    Examples
    --------
    >>> from phugoid.operation import Operation, Route
    >>> route = Route(east_north_m=[[0, 0], [3000, 0]])
    >>> operation = Operation(route=route, speed_m_s=15, height_agl_m=80, failure_rate_per_h=1e-3)
    >>> case = SafetyCase(mass_kg=2, body_cds_m2=0.1, canopies=[], operation=operation)
    >>> school = {"east_north_m": [[1000, -50], [1300, -50], [1300, 50], [1000, 50]]}
    >>> assessment = case.assess(limits={"keep_out": [school]})
    >>> round(assessment["operation.limits.keep_out_1.per_h"], 5)  # a tenth of the failures
    0.0001
    """

    def assess(
        self,
        *,
        limits: Limits | Mapping[str, Any] | None = None,
        dispersion: SettingsLike | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[int, int], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> OperationAssessment:
        """Answer all that the scenario does, with the same numbers.

        Parameters
        ----------
        limits
            `OperationLimits`, or a dictionary of its keys.
        dispersion
            `DispersionSettings`, or a dictionary of its keys. Each sample is one failure. Places
            and days are drawn even without it.
        workers, executor, progress, checkpoint
            As for `phugoid.dispersion.disperse`.

        Returns
        -------
        OperationAssessment
            The keys of the scenario's result. Read its ``warnings``, or print it.

        Raises
        ------
        NoAnswerError
            If no weather record can be flown in; or if there is no landing point, and then its
            ``best`` is the assessment as far as it went.
        """
        keys = limits._given() if isinstance(limits, Limits) else limits
        checked_limits = validated(_LimitsAsked, {"limits": keys}).limits
        _, settings = checked_questions(None, dispersion)
        execution = Execution(workers, executor, progress, checkpoint)
        assessment = assess_operation(self, checked_limits, settings, execution)
        if assessment.no_answer:
            raise NoAnswerError(assessment.no_answer, best=assessment)
        return assessment
