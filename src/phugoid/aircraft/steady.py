"""Steady flight: level, climbing, gliding, turning or sideslipping."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.start import Climb
from phugoid.aircraft.steady_solver import Conditions, SteadySolver
from phugoid.errors import InputError
from phugoid.math import ByName, Numbers, array, by_name
from phugoid.schema import Positive, Section
from phugoid.solve import Trims

_EXCLUSIVE_KEYS = (("airspeed_m_s", "mach"), ("climb_deg", "throttle"))


class Steady(Section):
    """A condition of steady flight. Speed, climb and turn are relative to the air.

    Parameters
    ----------
    airspeed_m_s, mach
        One of the two: the true airspeed, or its ratio to the speed of sound.
    altitude_m
        By default that of the model's start.
    heading_deg
        Where the nose points, clockwise from north.
    climb_deg, throttle
        Give one, and the other is found. The throttle runs from 0 to 1, and 0 is a glide. With
        neither, a vehicle with an engine flies level.
    turn_rate_deg_s, bank_deg
        Give one for a turn without sideslip, to the right if positive; give both for a sideslip.
    flap_deg
        For a vehicle that has a flap; by default it is up.

    Examples
    --------
    >>> gliding_turn = Steady(airspeed_m_s="36 km/h", throttle=0, bank_deg=30)
    >>> round(gliding_turn.airspeed_m_s, 6)
    10.0
    """

    airspeed_m_s: Positive | None = None
    mach: Positive | None = None
    altitude_m: float | None = None
    heading_deg: float = 0.0
    climb_deg: Climb | None = None
    throttle: Annotated[float, Field(ge=0, le=1)] | None = None
    turn_rate_deg_s: float | None = None
    bank_deg: Annotated[float, Field(gt=-90, lt=90)] | None = None
    flap_deg: float | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.airspeed_m_s is not None and self.mach is not None:
            raise InputError("give airspeed_m_s or mach, not both.")
        if self.climb_deg is not None and self.throttle is not None:
            raise InputError("give climb_deg or throttle, not both: the trim finds the other.")
        return self


def trim_flights(model: Aircraft, condition: Steady, samples: ByName[Numbers]) -> Trims:
    """Trim at many conditions at once; see `trim_flight`. Read ``failed`` of the result.

    Each condition is trimmed as it would be alone.

    Parameters
    ----------
    model
        From `rigid_body` or `point_mass`.
    condition
        What all conditions share.
    samples
        Arrays with an entry for each condition, by a key of `Steady` (``"airspeed_m_s"``) or by a
        parameter's name (``"vehicle.mass_kg"``) or symbol. They replace what ``condition`` gives.

    Returns
    -------
    Trims
        ``trims["alpha"]`` gives any quantity, with an entry for each condition. One without a trim
        raises no error: it keeps its best point, and is flagged in ``trims.failed``.

    Examples
    --------
    The load factor in a level turn is 1 / cos(bank):

    >>> from phugoid.aircraft import Earth, Steady, point_mass, small_uav
    >>> model = point_mass(small_uav(), earth=Earth(shape="flat"))
    >>> trims = trim_flights(model, Steady(airspeed_m_s=25), {"bank_deg": [0, 45, 60]})
    >>> trims["load_factor"].round(3)
    array([1.   , 1.414, 2.   ])
    """
    if not isinstance(model, Aircraft):
        raise InputError("Build the model with rigid_body or point_mass, or use solve.trim.")
    arrays = {name: array(values) for name, values in by_name(samples).items()}
    given: Conditions = {key: value for key, value in condition if value is not None}
    given |= {name.removeprefix("trim."): values for name, values in arrays.items()}
    for one, other in _EXCLUSIVE_KEYS:
        if one in given and other in given:
            raise InputError(f"A trim takes {one} or {other}, not both.")
    by_mach = "mach" in given
    if "airspeed_m_s" not in given and not by_mach:
        raise InputError("trim.airspeed_m_s is needed, or trim.mach. Add one.")
    count = _count_conditions({name: values.shape for name, values in arrays.items()})
    solver = model.equations().cache.fetch(
        "steady flight", by_mach, lambda: SteadySolver(model, by_mach=by_mach)
    )
    return solver.solve(given, count)


def _count_conditions(shapes: Mapping[str, tuple[int, ...]]) -> int:
    """Return the common length of the samples, which is one if there are none."""
    if not shapes:
        return 1
    lengths = {shape[0] if shape else 0 for shape in shapes.values()}
    # A parameter may be a vector, but a key of Steady is always one number.
    is_grid = any(
        len(shape) > 1 and name.removeprefix("trim.") in Steady.model_fields
        for name, shape in shapes.items()
    )
    if is_grid or len(lengths) > 1 or 0 in lengths:
        raise InputError(
            f"Give arrays of one length, with an entry for each condition; got shapes {shapes}. "
            "For a grid, flatten the arrays of numpy.meshgrid."
        )
    return lengths.pop()
