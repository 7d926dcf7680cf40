"""`Operation`: where and when a vehicle flies, how often it fails, and what it does then."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.operation.harm import Harm
from phugoid.operation.route import Route, SpeedKind
from phugoid.operation.sora import Sora
from phugoid.operation.volume import Volume
from phugoid.recovery import SLOWEST_GLIDE, START_FORMS, DescentSetup, Start
from phugoid.schema import FaultyKeyError, Positive, Section
from phugoid.world.population import Population
from phugoid.world.wind import CALM, WeatherRecords

_Speed = Annotated[float, Field(ge=0, le=1e3)]
_Hour = Annotated[float, Field(ge=0, le=24)]
_Error = Annotated[float, Field(ge=0, le=1e4)]

_OF_A_ROUTE = ("height_agl_m", "climb_rate_m_s", "geoid_height_m")
_OF_A_FLIGHT = (
    *_OF_A_ROUTE, "speed_m_s", "speed_is", "duration_s", "failure_rate_per_h", "track_sd_m",
    "height_sd_m", "fly_on_s", "turn_deg", "glide", "sora",
)  # fmt: skip


class GlidePath(Section):
    """A steady glide on the heading of the failure, until a canopy pulls or to the ground.

    Parameters
    ----------
    glide_ratio
        The ratio of the distance through the air to the height lost.
    airspeed_m_s
        Along the path.
    """

    glide_ratio: float = Field(ge=1, le=100)
    airspeed_m_s: _Speed

    @model_validator(mode="after")
    def _can_fly(self) -> Self:
        least = SLOWEST_GLIDE * math.hypot(1, 1 / self.glide_ratio)
        if self.airspeed_m_s < least:
            raise FaultyKeyError("airspeed_m_s", f"no wing glides below {least:.2g} m/s. Raise it.")
        return self


class FlyingHours(Section):
    """The keys of a `FlyingWeather` beside its records."""

    months: list[Annotated[int, Field(ge=1, le=12)]] | None = Field(None, min_length=1)
    hours_utc: list[_Hour] | None = Field(None, min_length=2, max_length=2)
    wind_limit_m_s: Positive | None = None
    wind_limit_height_m: Positive = 10.0
    shear_exponent: float | None = Field(None, ge=0, le=1)


class FlyingWeather(FlyingHours):
    """Many days of weather, and those on which the operator would fly.

    Parameters
    ----------
    records
        The `WeatherRecords`, as `phugoid.files.weather.read_records` returns them.
    months
        Those in which it flies, from 1 to 12; by default all.
    hours_utc
        The first and the last hour of the day in which it flies.
    wind_limit_m_s, wind_limit_height_m
        It does not fly in a stronger mean wind at that height, by default 10 m.
    shear_exponent
        Dimensionless. Above the records' highest level the wind grows with this power of the
        height, as 0.14 over open land. Without it the wind is held, up to twice that level.
    """

    records: WeatherRecords

    @model_validator(mode="before")
    @classmethod
    def _records_alone(cls, given: Any) -> Any:
        return {"records": given} if isinstance(given, WeatherRecords) else given


class AtTheFailure(Harm):
    """The keys of an `Operation` that a failure case may set, and a dispersion may draw."""

    speed_m_s: _Speed | None = None
    track_sd_m: _Error = 0.0
    height_sd_m: _Error = 0.0
    fly_on_s: Annotated[float, Field(ge=0, le=1e5)] = 0.0
    turn_deg: Annotated[float, Field(ge=-360, le=360)] = 0.0
    glide: GlidePath | Literal[False] | None = None


class Operation(AtTheFailure):
    """Where and when a vehicle flies, and how it fails: the ``[operation]`` table of a scenario.

    Without a ``route`` or a ``volume``, it is a planned descent from the vehicle's own start.

    Parameters
    ----------
    route
        A `Route`. A failure is as likely in any second of it as in any other.
    volume
        In its place, a `Volume`. A failure is as likely anywhere over it, on any heading.
    speed_m_s, speed_is
        Wherever the route commands none; and whether that is through the ``"air"`` or over the
        ``"ground"``. By default a fixed wing holds its airspeed: one that glides, or that its plan
        or ``sora`` calls so.
    height_agl_m
        Of a route that has no altitudes. It follows any terrain.
    climb_rate_m_s
        A leg takes at least as long as its change of altitude at this rate.
    duration_s
        Of a flight in a volume, or of a route that never ends.
    geoid_height_m
        Of sea level above the ellipsoid, for a route whose altitudes count from that.
    track_sd_m, height_sd_m
        Standard deviations of the vehicle's place at the failure: across the track, and in height.
    failure_rate_per_h
        Of all failures that end the flight. Failure cases are shares of it.
    fly_on_s, turn_deg
        After a failure the vehicle turns its track clockwise by so much, and keeps its speed until
        the flight is terminated. The canopies' clock starts then.
    glide
        A `GlidePath` that it then follows. In a failure case, False takes it away.
    size_m
        The vehicle's largest dimension. Half of it must stay clear of every boundary.
    restitution, friction, obstacle_factor, exposed_share, shelter
        Dimensionless; see `Harm`.
    person_height_m, person_radius_m, small_size_m, least_angle_deg, slide_gravity_m_s2
        The constants of the critical area; see `Harm`.
    lethal_slide_energy_J, half_lethal_energy_J, threshold_energy_J
        Likewise, those of a slide and of the lethality.
    population
        A `Population`, or what `phugoid.files.population.read_population` returns.
    weather
        A `FlyingWeather`, or just its records, in place of the one wind of a descent.
    sora
        A `Sora`, for the rules of thumb beside the simulated figures.
    """

    route: Route | None = None
    volume: Volume | None = None
    speed_is: SpeedKind | None = None
    height_agl_m: Positive | None = None
    climb_rate_m_s: Positive | None = None
    duration_s: Positive | None = None
    geoid_height_m: float | None = Field(None, ge=-120, le=120)
    failure_rate_per_h: Positive | None = None
    population: Population | None = None
    weather: FlyingWeather | None = None
    sora: Sora | None = None

    @property
    def _roams(self) -> bool:
        return self.route is not None or self.volume is not None

    @model_validator(mode="after")
    def _keys_go_together(self) -> Self:
        if self.route and self.volume:
            raise InputError("route and volume both say where it flies. Keep one.")
        if self.volume:
            self._refuse(_OF_A_ROUTE, "belongs to a route, not to a volume. Remove it.")
            self._require("speed_m_s", "a volume needs the vehicle's speed; 0 is a hover.")
        if self._roams:
            self._require("failure_rate_per_h", "give how often the flight fails, as 1e-3.")
        else:
            self._refuse(_OF_A_FLIGHT, "needs a route or a volume. Add one, or remove this key.")
        if self.population or self.sora:
            self._require("size_m", "give the vehicle's largest dimension.")
        if not self.population:
            of_harm = [key for key in Harm.model_fields if key != "size_m"]
            self._refuse(of_harm, "is for the harm to people. Add a population, or remove it.")
        return self

    def _require(self, key: str, remedy: str) -> None:
        if getattr(self, key) is None:
            raise FaultyKeyError(key, f"this key is needed: {remedy}")

    def _refuse(self, keys: Any, why: str) -> None:
        for key in keys:
            if getattr(self, key) != type(self).model_fields[key].default:
                raise FaultyKeyError(key, why)


class StartOfAnOperation(Start):
    """A start that a route or a volume takes the place of."""

    operation: Operation

    @property
    def _roams(self) -> bool:
        return self.operation._roams

    @property
    def _has_wings(self) -> bool:
        """Whether anything says that the vehicle is a fixed wing."""
        operation = self.operation
        return bool(
            (operation.route and operation.route.fixed_wing)
            or (operation.sora and operation.sora.kind == "fixed_wing")
            or operation.glide
            or getattr(self, "glide_ratio", None)
        )

    @model_validator(mode="after")
    def _said_once(self) -> Self:
        """Refuse the keys of a descent that the operation would override."""
        for vector, keys in START_FORMS.items() if self._roams else ():
            for key in (vector, *keys):
                if getattr(self, key) is not None:
                    raise FaultyKeyError(
                        key, "a failure starts anywhere on the operation's flight. Remove this key."
                    )
        if self.operation.weather and getattr(self, "wind", CALM) != CALM:
            raise FaultyKeyError("wind", "operation.weather gives the wind too. Keep one.")
        if self.operation.glide and getattr(self, "glide_ratio", None):
            raise FaultyKeyError("glide_ratio", "operation.glide gives the glide too. Keep one.")
        return self


class SafetyCaseSetup(StartOfAnOperation, DescentSetup):
    """A vehicle with its canopies, the ground, the weather, and its operation."""
