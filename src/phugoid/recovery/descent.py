"""`Descent`: a vehicle, its start and its weather, ready to fly, scatter and assess."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from phugoid.dispersion import (
    ACCEPTED_RISK,
    RELATIVE_PRECISION,
    Dispersion,
    Distribution,
    Execution,
    Failure,
    Inside,
    Limit,
    Outside,
    Requirement,
    Sampling,
    WindError,
    plan_dispersion,
)
from phugoid.engine import Executor
from phugoid.errors import NoAnswerError, PhugoidWarning
from phugoid.math import ByName, Name, Numbers, by_name
from phugoid.model import Model
from phugoid.recovery.assessment import (
    Assessment,
    LimitsLike,
    SettingsLike,
    assess_recovery,
    checked_questions,
    requirements,
)
from phugoid.recovery.equations import descent_model
from phugoid.recovery.flights import TIGHT, Flights
from phugoid.recovery.landings import Landing, Landings
from phugoid.recovery.recoverable import DescentAlone
from phugoid.recovery.setup import DescentSetup
from phugoid.world.wind import WindKind

if TYPE_CHECKING:
    from phugoid.recovery.track.measured import Track


class Descent(DescentSetup):
    """A descent under any number of canopies. The fields are the keys of a recovery scenario.

    `fly` gives one landing, `sweep` many, `disperse` their statistics, and `assess` all that a
    scenario answers. `changed` makes a checked copy. A number may also be text with a unit, as in
    ``"45 kt"``. The vehicle is a point mass. A snatch, a swing or a glide is part of a `Canopy`.

    Parameters
    ----------
    mass_kg
        All that descends, with the canopies.
    canopies
        A list of `Canopy`; empty for a ballistic fall.
    body_cds_m2
        The vehicle's own drag coefficient times area, which acts whenever it does not glide.
    body_drag_factor
        A `DragFactor`, if that area varies with the Mach number or the altitude.
    glide_ratio
        Lift over drag of the airframe. With it, the vehicle glides on its heading, trimmed to the
        airspeed of the start, until the first canopy's lines are stretched.
    height_agl_m, east_m, north_m
        The start: its height over the ground right below, and its place, by default the origin.
    position_enu_m
        In their place: east and north of the origin, and altitude above mean sea level.
    airspeed_m_s, heading_deg, climb_deg
        The motion through the air at the start, by default level and to the north.
    velocity_enu_m_s
        In their place: east, north and up, over the ground. Zero holds station in any wind.
    wind
        A `ConstantWind`, `LogWind`, `PowerWind` or `TableWind` of `phugoid.world.wind`. By default
        the air is calm.
    turbulence, gusts
        A `Turbulence` of `phugoid.world.wind`, or True for the usual one; and a list of `Gust`. By
        default there is turbulence if the wind has a ``gust_m_s``. Only the samples of a dispersion
        meet it, unless it has a seed.
    steering
        A `FieldSteering`, by which a gliding canopy makes for a field.
    atmosphere
        One of `phugoid.world.atmosphere`; by default the standard.
    ground_elevation_m, ground_slope
        At the origin, above mean sea level; and the rise per metre to the east and to the north.
    terrain
        In their place, a grid of elevations, as `phugoid.files.terrain.read_terrain` returns it.
    origin_lat_lon_deg
        On WGS84. With it, results also give latitude and longitude.
    contact
        A `SpringContact` or `CrushContact`, for the load on meeting the ground.
    gravity_m_s2
        By default the standard.
    time_limit_s
        A flight that lasts longer has no landing point.

    Examples
    --------
    >>> from phugoid.recovery import AtTime, Canopy, Inflation
    >>> from phugoid.world.wind import ConstantWind
    >>> main = Canopy(name="main", cds_m2=19, diameter_m=5.6, trigger=AtTime(time_s=0.5),
    ...               inflation=Inflation(fill_constant=8))
    >>> descent = Descent(mass_kg=25, height_agl_m=150, airspeed_m_s=24, canopies=[main],
    ...                   wind=ConstantWind(speed_m_s=5, from_deg=290))
    >>> round(descent.fly()["touchdown.sink_rate_m_s"], 2)  # √(2 m g / ρ A)
    4.59
    >>> assessment = descent.assess(
    ...     limits={"sink_rate_m_s": 6, "accepted_risk": 0.01},
    ...     dispersion={
    ...         "inputs": {"canopies.main.cds_m2": {"distribution": "normal", "sd": 1.2}},
    ...         "failures": [{"kind": "streamer", "probability": 0.05}],
    ...     },
    ... )
    >>> assessment["limits.sink_rate_m_s.passed"]  # in the nominal flight
    True
    >>> assessment["dispersion.limits.sink_rate_m_s.verdict"]  # with the streamers
    'fail'
    """

    def fly(self) -> Landing:
        """Fly to touchdown.

        Returns
        -------
        Landing
            ``touchdown``, ``events``, ``height_lost_m``, ``peak_riser_load``, ``peak_load_N``,
            ``peak_load_factor_g0`` and any ``contact``; the history as ``landing.run``, and
            that on a spring as ``landing.bounces``.

        Raises
        ------
        NoAnswerError
            If the vehicle does not land. Its ``best`` is the `Landing` as far as it went.
        """
        return Flights(self).one().checked()

    def sweep(
        self, samples: ByName[Numbers], *, tolerance: float = TIGHT, workers: int | None = None
    ) -> Landings:
        """Fly once for each entry of some arrays.

        Parameters
        ----------
        samples
            Values by dotted path, such as ``"canopies.main.cds_m2"`` or ``"wind.speed_m_s[0]"``,
            each in the unit that its key names.
        tolerance
            Relative, of the integration. `LOOSE` is many times faster, and good for statistics.
        workers
            Threads; by default one for each processor.

        Returns
        -------
        Landings
            The keys of a `Landing`, each with an array.
        """
        flights = Flights(self, varied=by_name(samples), tolerance=tolerance)
        return flights(samples, workers=workers).warned()

    def disperse(
        self,
        inputs: ByName[Distribution],
        *,
        samples: int = 10_000,
        seed: int = 0,
        sampling: Sampling = "auto",
        correlations: Mapping[tuple[Name, Name], float] | None = None,
        wind_error: WindError | Mapping[str, Any] | WindKind | Literal[False] | None = None,
        failures: Sequence[Failure | Mapping[str, Any]] = (),
        limits: LimitsLike | Mapping[str, Requirement] | None = None,
        precision: float | None = None,
        relative_precision: float = RELATIVE_PRECISION,
        confidence: float = 0.95,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[int, int], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Dispersion:
        """Fly many times with uncertain inputs, as `phugoid.dispersion.disperse` flies a model.

        Parameters
        ----------
        inputs
            A distribution for each uncertain number, by its dotted path: one of
            `phugoid.dispersion`, such as ``Normal(sd=1.2)``, or one of `scipy.stats`.
        samples, seed, sampling, correlations
            As for `phugoid.dispersion.disperse`.
        wind_error
            Added to the wind: a `WindError`, its keys, or a kind such as ``"forecast"``. By
            default a wind that was read from a file has the error of its kind. False gives none.
        failures
            Each a `CanopyFailure`, or a `Failure` that sets fields by dotted path.
        limits
            `Limits`, or its keys. Or by any names, each a `Limit`, `Inside` or `Outside`.
        precision
            Stop once no limit's interval of probability reaches further than this from its
            estimate.
        relative_precision
            The standard error at which rare-event sampling stops, as a share of the probability.
        confidence
            Of every interval, as a probability.
        workers, executor, progress, checkpoint
            As for `phugoid.dispersion.disperse`.

        Returns
        -------
        Dispersion
            Its results have the dotted paths of a `Landing`, and its cloud is of landing points.

        Raises
        ------
        NoAnswerError
            If the nominal flight does not land.
        """
        table = {
            "inputs": inputs,
            "samples": samples,
            "seed": seed,
            "sampling": sampling,
            "correlations": correlations or [],
            "wind_error": wind_error,
            "failures": list(failures),
            "precision": precision,
            "relative_precision": relative_precision,
            "confidence": confidence,
        }
        own: dict[str, Requirement] = {}
        if isinstance(limits, Mapping):
            own = {name: x for name, x in limits.items() if isinstance(x, Limit | Inside | Outside)}
            limits = {key: x for key, x in limits.items() if key not in own}
        checked_limits, settings = checked_questions(limits, table)
        assert settings is not None
        nominal = DescentAlone(self)
        nominal.landing.checked()
        planned = plan_dispersion(nominal, settings, requirements(nominal, checked_limits) | own)
        risk = checked_limits.accepted_risk if checked_limits else ACCEPTED_RISK
        result = planned.run(Execution(workers, executor, progress, checkpoint), accepted_risk=risk)
        for text in result.warnings:
            warnings.warn(text, PhugoidWarning, stacklevel=2)
        return result

    def assess(
        self,
        *,
        limits: LimitsLike | None = None,
        dispersion: SettingsLike | None = None,
        track: "Track | None" = None,
        workers: int | None = None,
        executor: Executor | None = None,
        progress: Callable[[int, int], object] | None = None,
        checkpoint: str | PathLike[str] | None = None,
    ) -> Assessment:
        """Answer all that a ``recovery`` scenario does, with the same numbers.

        That is the nominal flight, the loads to design for, the verdict on each limit, the
        dispersion with its landing regions, and the load on each reserve in its worst failure case.

        Parameters
        ----------
        limits
            `Limits`, or a dictionary of its keys.
        dispersion
            `DispersionSettings`, or a dictionary of its keys.
        track
            A measured `Track` to lay over the prediction. The result has it under ``track``.
        workers, executor, progress, checkpoint
            As for `phugoid.dispersion.disperse`.

        Returns
        -------
        Assessment
            The keys of the scenario's result. Read its ``warnings``, or print it.

        Raises
        ------
        NoAnswerError
            If there is no landing point. Its ``best`` is the `Assessment` as far as it went.
        """
        questions = checked_questions(limits, dispersion)
        execution = Execution(workers, executor, progress, checkpoint)
        assessment = assess_recovery(DescentAlone(self), *questions, execution, track)
        if assessment.no_answer:
            raise NoAnswerError(assessment.no_answer, best=assessment)
        return assessment

    def model(self, varied: Iterable[str] = ()) -> Model:
        """Return the `Model`, whose parameters are named by the dotted paths of the fields.

        Parameters
        ----------
        varied
            A lag, extraction time, slope or apparent mass of zero, and an exponent of 2, are built
            in to save work. They are parameters only if their paths are listed here.

        Returns
        -------
        Model
            Its states are ``position`` and ``velocity``: east, north and up, in m and m/s. Its
            outputs are ``height``, ``airspeed``, ``wind_speed``, ``load_factor``, ``NAME.load`` in
            N, ``NAME.open_fraction``, and ``drag_constant``, which is ρ A / 2 m in 1/m. It stops
            at the event ``touchdown``.
        """
        return descent_model(self, varied)
