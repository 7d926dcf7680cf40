"""`Flight`: an aircraft from its trim or start, and perhaps its recovery."""

from collections.abc import Callable
from os import PathLike

from phugoid.dispersion import Execution
from phugoid.engine import Executor
from phugoid.errors import InputError, NoAnswerError
from phugoid.operation.assessment import FlightAssessment, assess_flight, check_flight_limits
from phugoid.operation.nominal import NominalFlight
from phugoid.operation.setup import FlightSetup
from phugoid.recovery import Descent, LimitsLike, SettingsLike, checked_questions
from phugoid.schema import FaultyKeyError


class Flight(FlightSetup):
    """One flight of an aircraft. The fields are the keys of a ``flight`` scenario.

    A field that is an object, such as ``trim``, may also be a dictionary of that object's keys.

    Parameters
    ----------
    vehicle
        A `Vehicle`, such as ``small_uav()``.
    duration_s
        The flight ends then, unless it meets the ground or its glide ends first. With a
        ``recovery`` that is the hand-over, and the aircraft flies on until a canopy pulls.
    start
        A `phugoid.aircraft.Start`. It, or ``trim``, must give the altitude.
    trim
        A `Steady` condition to start in. The controls are held there unless given.
    motion
        ``"rigid_body"``, ``"point_mass"`` or ``"vertical_plane"``.
    steering, small_angles
        For a point mass; see `point_mass`.
    controls
        A dictionary like a scenario's ``[controls]``: for ``elevator_deg``, ``throttle`` and so on,
        a number, a step, a doublet or a table of time.
    engine_failure
        An `EngineFailure`.
    recovery
        A `Recovery`, whose clock starts at the hand-over.
    earth, atmosphere, wind, ground_elevation_m
        As for `rigid_body`. A recovery has the same air, wind and ground.
    turbulence, gusts
        As for `rigid_body`. Each sample of a dispersion has a pattern of its own, and a recovery
        goes on in it. A gust's time counts from the start of the flight. A gust may follow a
        canopy's line stretch or a later event.
    method
        ``"auto"``, ``"dop853"``, ``"dopri5"`` or ``"rosenbrock"``.
    tolerance
        Relative and absolute, of the integration.

    Examples
    --------
    >>> from phugoid.aircraft import Steady, small_uav
    >>> from phugoid.operation import EngineFailure, Recovery
    >>> from phugoid.recovery import AtTime, Canopy, Inflation
    >>> main = Canopy(name="main", cds_m2=8, diameter_m=3.4, trigger=AtTime(time_s=0),
    ...               inflation=Inflation(fill_constant=8))
    >>> flight = Flight(
    ...     vehicle=small_uav(),
    ...     trim=Steady(airspeed_m_s=22, altitude_m=300),
    ...     duration_s=60,
    ...     engine_failure=EngineFailure(time_s=1, glide_s=1),
    ...     recovery=Recovery(canopies=[main]),
    ... )
    >>> round(flight.assess()["recovery.touchdown.sink_rate_m_s"], 1)  # √(2 m g / ρ A)
    4.9
    """

    def hand_over(self) -> Descent:
        """Fly the aircraft to the hand-over, and return the recovery from there as a `Descent`.

        A `Descent` has no aircraft. Until a canopy pulls it glides straight on, with the
        ``glide_ratio`` of the aircraft's steady glide at that airspeed, if there is one. `assess`
        flies the aircraft itself, with its turns and its engine: take the landing from there.

        Returns
        -------
        Descent
            With the aircraft's place, velocity and mass, and its air, wind and ground. East and
            north count from where the flight began. It can be flown, swept or designed as any.
            It goes on through the gusts from where the aircraft was. It has the same turbulence,
            but starts afresh in the pattern.

        Raises
        ------
        NoAnswerError
            If there is no trim, or the flight cannot be followed to the hand-over.
        """
        return NominalFlight(self).hand_over()

    def assess(
        self,
        *,
        limits: LimitsLike | None = None,
        dispersion: SettingsLike | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[int, int], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> FlightAssessment:
        """Answer all that a ``flight`` scenario does, with the same numbers.

        After a hand-over, that includes all of `Descent.assess`.

        Parameters
        ----------
        limits
            On the landing of a recovery: `Limits`, or a dictionary of its keys. Without a recovery,
            only ``accepted_risk``, at which a dispersion's extremes are given.
        dispersion
            `DispersionSettings`, or a dictionary of its keys. Each sample is trimmed, flown and
            handed over on its own. The paths of the recovery begin with ``recovery.``.
        workers, executor, progress, checkpoint
            As for `phugoid.dispersion.disperse`.

        Returns
        -------
        FlightAssessment
            The keys of the scenario's result. Read its ``warnings``, or print it.

        Raises
        ------
        NoAnswerError
            If there is no trim; or if the flight cannot be followed or does not land, and then its
            ``best`` is the assessment as far as it went.
        """
        checked_limits, settings = checked_questions(limits, dispersion)
        try:
            check_flight_limits(self, checked_limits)
        except FaultyKeyError as error:
            raise InputError(f"{error.key}: {error}") from None
        execution = Execution(workers, executor, progress, checkpoint)
        assessment = assess_flight(self, checked_limits, settings, execution)
        if assessment.no_answer:
            raise NoAnswerError(assessment.no_answer, best=assessment)
        return assessment
