"""The descent as a `Model`: a point mass in an east-north-up frame.

With v the velocity over the ground, va that through the air, A the sum of the drag areas, L the
lift area of a glide along the span, and M the apparent mass:

    (m + M) dv/dt = m g − (ρ |va| A / 2 + dM/dt) va + ρ |va| L × va / 2
"""

from collections.abc import Collection, Iterable

from phugoid.math import Value, array, cross, norm, where
from phugoid.model import Model
from phugoid.recovery.drag_factor import declare_factor
from phugoid.recovery.glide import declare_glide
from phugoid.recovery.motion import declare_motion, origin_elevation, position_rate
from phugoid.recovery.parameters import with_parameters
from phugoid.recovery.sequence import AirMotion, Rig, event_times, is_zero
from phugoid.recovery.setup import DescentSetup
from phugoid.world.atmosphere import STANDARD_GRAVITY


def descent_model(descent: DescentSetup, varied: Iterable[str]) -> Model:
    """See `Descent.model`."""
    model = Model("descent")
    given = with_parameters(descent, model, varied)
    motion, air = declare_motion(model, descent, given)
    elevation = origin_elevation(model, given)
    rigs = {canopy.name: Rig(model, canopy, motion, elevation) for canopy in given.canopies}
    acceleration, felt_acceleration = _accelerations(model, given, motion, rigs.values())
    for rig in rigs.values():
        rig.add_events(rigs)
        rig.add_tear(rig.load(acceleration))
    model.event("touchdown", motion.height, direction="falling", then="stop")

    rates: dict[str, Value] = {"position": position_rate(model, given), "velocity": acceleration}
    if motion.path is not None:
        rates["path"] = motion.airspeed
    for rig in rigs.values():
        rates |= rig.rates
    rates |= air.rates(motion.velocity, event_times=event_times(rigs.values()))
    model.phase("flight", rates)

    model.output("height", motion.height, unit="m")
    model.output("airspeed", motion.airspeed, unit="m/s")
    model.output("load_factor", felt_acceleration * (1 / STANDARD_GRAVITY))
    for rig in rigs.values():
        _add_loads(model, rig, acceleration)
    descent._extend(model)
    return model


def _accelerations(
    model: Model, given: DescentSetup, motion: AirMotion, rigs: Collection[Rig]
) -> tuple[Value, Value]:
    """Return the acceleration, and the size of the part of it that is felt."""
    body_area = given.body_cds_m2 * declare_factor(
        model,
        "body_drag_factor",
        given.body_drag_factor,
        altitude=motion.altitude,
        mach=motion.mach,
    )
    lift_area = None
    if given.glide_ratio is not None:
        body_area, lift_area = declare_glide(model, given, motion, rigs, body_area)
    area = body_area + sum(rig.drag_area for rig in rigs)
    # The deceleration by drag over the square of the airspeed.
    model.output("drag_constant", motion.density * area * (0.5 / given.mass_kg), unit="1/m")
    apparent_mass = sum(rig.apparent_mass for rig in rigs)
    gravity = array([0.0, 0.0, -given.gravity_m_s2])
    if lift_area is None and is_zero(apparent_mass):
        drag_per_speed = motion.density * motion.airspeed * area * (0.5 / given.mass_kg)
        return gravity - drag_per_speed * motion.air_velocity, drag_per_speed * motion.airspeed

    flow = 0.5 * motion.density * motion.airspeed
    resistance = flow * area + sum(rig.mass_rate for rig in rigs)
    force = given.mass_kg * gravity - resistance * motion.air_velocity
    if lift_area is not None:
        force = force + flow * cross(lift_area, motion.air_velocity)
    acceleration = force * (1 / (given.mass_kg + apparent_mass))
    return acceleration, norm(acceleration - gravity)


def _add_loads(model: Model, rig: Rig, acceleration: Value) -> None:
    canopy = rig.canopy
    load = rig.load(acceleration)
    model.output(f"{canopy.name}.open_fraction", rig.drag_area / canopy.cds_m2)
    model.output(f"{canopy.name}.load", load, unit="N")
    if rig.stage is not None:
        for number, name in enumerate(canopy.load_names(), start=1):
            model.output(f"{name}.load", where(rig.stage == number, load, 0.0), unit="N")
