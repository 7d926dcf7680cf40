"""What makes a canopy more than a drag area: its riser, its ejection, its swing or its glide."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from phugoid.errors import InputError
from phugoid.math import Value
from phugoid.model import MOST_SEED
from phugoid.schema import FaultyKeyError, NonNegative, Positive, Section, Vector3

LEAST_TRIM_ANGLE_DEG = 5.0
"""Below this, the cubic of the normal force is too steep for the angles that a canopy reaches."""
MOST_TRIM_ANGLE_DEG = 45.0
BRAKE_KEYS = ("brake_lift_gain", "brake_drag_gain", "brake_lag_s")

_Lag = Annotated[float, Field(ge=0.01, le=100)]
_Gain = Annotated[float, Field(ge=-0.9, le=10)]


class Riser(Section):
    """The elastic line from the vehicle to a canopy, which is then a body of its own.

    Parameters
    ----------
    length_m
        From the attachment to the canopy: the riser and the suspension lines.
    stiffness_N_m
        Of all that length. Lines side by side add their stiffness, and members in series its
        inverse.
    strength_N, breaking_strain
        In its place: the load at which it breaks, and the fraction by which it has stretched then.
    damping_ratio
        Dimensionless, of the packed canopy's bounce on it; usually 0.05 to 0.2.

    Examples
    --------
    >>> round(Riser(length_m=9, strength_N=18e3, breaking_strain=0.2).stiffness)
    10000
    """

    length_m: Annotated[float, Field(ge=0.05, le=1000)]
    stiffness_N_m: Annotated[float, Field(gt=0, le=1e8)] | None = None
    strength_N: Annotated[float, Field(gt=0, le=1e8)] | None = None
    breaking_strain: Annotated[float, Field(ge=0.005, le=3)] | None = None
    damping_ratio: Annotated[float, Field(ge=0, le=2)] = 0.1

    @model_validator(mode="after")
    def _one_stiffness(self) -> Self:
        given = [x is not None for x in (self.stiffness_N_m, self.strength_N, self.breaking_strain)]
        if given not in ([True, False, False], [False, True, True]):
            raise InputError(
                "give either stiffness_N_m, or strength_N with breaking_strain (about 0.25 for "
                "nylon, and 0.04 for aramid)."
            )
        return self

    @property
    def stiffness(self) -> Value:
        """In N/m, in whichever way it was given."""
        if self.stiffness_N_m is not None:
            return self.stiffness_N_m
        assert self.strength_N is not None
        assert self.breaking_strain is not None
        return self.strength_N / (self.breaking_strain * self.length_m)


class Ejection(Section):
    """How the packed canopy is thrown at its release. The vehicle takes the recoil.

    Parameters
    ----------
    speed_m_s
        Of the pack from the vehicle. Prefer a measured one.
    energy_J
        In its place: what the spring or charge gives to the two.
    direction
        ``"up"``, the default, or ``"aft"``: against the vehicle's motion through the air.
    direction_enu
        In its place: east, north and up, of any length.
    stroke_m
        Over which the pack is pushed. With it, results give the mean force of the recoil.
    """

    speed_m_s: Annotated[float, Field(gt=0, le=300)] | None = None
    energy_J: Positive | None = None
    direction: Literal["up", "aft"] | None = None
    direction_enu: Vector3 | None = None
    stroke_m: Positive | None = None

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        if (self.speed_m_s is None) == (self.energy_J is None):
            raise InputError("give either speed_m_s or energy_J.")
        if self.direction and self.direction_enu:
            raise InputError("direction and direction_enu both say where it points. Keep one.")
        if self.direction_enu and not any(self.direction_enu):
            raise FaultyKeyError("direction_enu", "points nowhere. Straight up is [0, 0, 1].")
        return self


class Swing(Section):
    """The force across a full canopy's axis, by which it swings, cones or glides.

    Parameters
    ----------
    trim_angle_deg
        The angle of attack at which that force vanishes: 0 for a stable canopy such as a cruciform
        one, or from 5 to 45. A flat circular one has 20 to 25.
    normal_slope
        Its slope there, per radian and over the axial force. The default is a guess.
    lag_m
        The length of air by which it lags. This is a fit and no prediction: 0 gives a glide, and
        from one to four diameters the widest swing.
    seed
        Each sample of a dispersion throws its pack a little askew, and with a trim angle it glides
        or swings in a direction of its own. A seed does that for a single flight.
    """

    trim_angle_deg: Annotated[float, Field(ge=0, le=MOST_TRIM_ANGLE_DEG)] = 0.0
    normal_slope: Annotated[float, Field(ge=0, le=5)] = 0.5
    lag_m: Annotated[float, Field(ge=0, le=1000)] = 0.0
    seed: Annotated[int, Field(ge=0, le=MOST_SEED)] | None = None

    @field_validator("trim_angle_deg")
    @classmethod
    def _zero_or_clear_of_it(cls, angle: float) -> float:
        if 0 < angle < LEAST_TRIM_ANGLE_DEG:
            raise InputError(
                f"the model does not hold between 0 and {LEAST_TRIM_ANGLE_DEG:g}°. Give 0 for a "
                "stable canopy."
            )
        return angle

    @classmethod
    def bounds(cls, key: str) -> tuple[float, float]:
        """Return the range within which a number may vary; see `Section.bounds`.

        Parameters
        ----------
        key
            One of the section's keys.

        Returns
        -------
        tuple of float
            The least and the greatest value. A trim angle of zero cannot vary.
        """
        if key == "trim_angle_deg":
            return LEAST_TRIM_ANGLE_DEG, MOST_TRIM_ANGLE_DEG
        return super().bounds(key)


class Glide(Section):
    """The lift of a gliding canopy, which starts on the vehicle's heading. It does not stall.

    Parameters
    ----------
    glide_ratio
        The ratio of its lift area to its drag area, ``cds_m2``.
    turn_rate_deg_s
        Of its fastest turn. It is needed to turn or to steer.
    turn_lag_s
        The time constant with which the turn follows its command.
    turn
        A constant command once it is full, as a fraction of that rate: from −1, to the left, to 1.
    flare_height_m
        The height over the ground at which the brakes are pulled. By default they never are.
    brake_lift_gain, brake_drag_gain, brake_lag_s
        For a flare: the fractions by which full brakes add to the lift and drag areas, and their
        time constant.
    """

    glide_ratio: Annotated[float, Field(ge=0, le=15)]
    turn_rate_deg_s: Annotated[float, Field(gt=0, le=180)] | None = None
    turn_lag_s: _Lag = 1.0
    turn: Annotated[float, Field(ge=-1, le=1)] = 0.0
    flare_height_m: NonNegative | None = None
    brake_lift_gain: _Gain | None = None
    brake_drag_gain: _Gain | None = None
    brake_lag_s: _Lag | None = None

    @model_validator(mode="after")
    def _controls_are_complete(self) -> Self:
        for key in ("turn", "turn_lag_s"):
            is_given = getattr(self, key) != type(self).model_fields[key].default
            if is_given and self.turn_rate_deg_s is None:
                raise FaultyKeyError(key, "needs turn_rate_deg_s, that of the fastest turn.")
        for key in BRAKE_KEYS:
            if self.flare_height_m is not None and getattr(self, key) is None:
                raise FaultyKeyError("flare_height_m", f"needs {', '.join(BRAKE_KEYS)}. Add {key}.")
            if self.flare_height_m is None and getattr(self, key) is not None:
                raise FaultyKeyError(key, "acts only in a flare. Add flare_height_m, or remove it.")
        return self
