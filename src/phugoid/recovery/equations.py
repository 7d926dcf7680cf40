"""The descent as a `Model`: a point mass in an east-north-up frame.

With v the velocity over the ground, va that through the air, A the sum of the drag areas, L the
lift area of a glide along the span, and M the apparent mass:

    (m + M) dv/dt = m g − (ρ |va| A / 2 + dM/dt) va + ρ |va| L × va / 2 + Σ T e

A canopy on a riser adds only its pull T e: see ``tether``. A gliding one adds its lift: ``wing``.
"""

from collections.abc import Collection, Iterable

from phugoid.math import Value, array, cross, maximum, norm, sqrt, where
from phugoid.model import Model
from phugoid.recovery.air_motion import AirMotion, is_zero
from phugoid.recovery.drag_factor import declare_factor
from phugoid.recovery.glide import declare_glide
from phugoid.recovery.homing import declare_homing
from phugoid.recovery.motion import declare_motion, origin_elevation, position_rate
from phugoid.recovery.parameters import with_parameters
from phugoid.recovery.sequence import Rig, declare_rigs, event_times, vehicle_mass
from phugoid.recovery.setup import DescentSetup
from phugoid.recovery.veering import add_veer
from phugoid.world.atmosphere import STANDARD_GRAVITY
from phugoid.world.triggers import NOT_YET

# Keeps a ratio finite where there is no area or no turbulence.
_FLOOR = 1e-30


def descent_model(descent: DescentSetup, varied: Iterable[str], *, is_flat: bool = False) -> Model:
    """See `Descent.model`. With ``is_flat``, the Earth is flat even if the origin has a place."""
    model = Model("descent")
    given = with_parameters(descent, model, varied)
    motion, air = declare_motion(model, descent, given)
    rigs = declare_rigs(model, given.canopies, motion, origin_elevation(model, given))
    acceleration, felt_acceleration = _accelerations(model, given, motion, rigs.values())
    over_the_map = motion.velocity if is_flat else position_rate(model, given)
    rates: dict[str, Value] = {"position": over_the_map, "velocity": acceleration}
    for rig in rigs.values():
        if rig.wing:
            turn = (
                declare_homing(model, descent, given, rig)
                if given.steering
                else rig.wing.glide.turn
            )
            rates |= rig.wing.rates(rig.is_flying, turn)
        rig.add_events(rigs)
        rig.add_tear(rig.load(acceleration))
        rates |= rig.rates
    for rig in rigs.values():
        add_veer(model, rig, rigs.values())
    model.event("touchdown", motion.height, direction="falling", then="stop")

    if motion.path is not None:
        rates["path"] = motion.airspeed
    # One reading of the air's pattern, at the main canopy, serves all bodies.
    lead = rigs[descent.main_name].tether if rigs else None
    never = {event: NOT_YET for canopy in descent.canopies for event in canopy.events()}
    rates |= air.rates(
        motion.velocity,
        through_air=lead.air_velocity if lead else None,
        event_times=never | event_times(rigs.values()),
    )
    model.phase("flight", rates)

    model.output("height", motion.height, unit="m")
    model.output("airspeed", motion.airspeed, unit="m/s")
    model.output("load_factor", felt_acceleration * (1 / STANDARD_GRAVITY))
    if air.memory:
        model.output("disturbance", air.disturbance, unit="m/s")
    if air.scales:
        _add_crossing_speed(model, given, air.scales.sd_vertical_m_s)
    for rig in rigs.values():
        rig.add_loads(acceleration)
    descent._extend(model)
    return model


def _add_crossing_speed(model: Model, given: DescentSetup, sd: Value) -> None:
    """Declare the steady airspeed over the strongest vertical gusts: at the start, or now."""
    strongest = maximum(model.mode("turbulence.sd_at_start", sd, unit="m/s"), sd)
    strongest = where(model["turbulence.seed"] >= 0, strongest, 0.0)
    ratio = sqrt(given.gravity_m_s2 / (model["drag_constant"] * strongest**2 + _FLOOR))
    model.output("turbulence.crossing_speed", ratio)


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
    _add_steady_descent(model, given, motion, rigs, body_area)
    fixed = [rig for rig in rigs if rig.tether is None]
    area = body_area + sum(rig.drag_area for rig in fixed)
    apparent_mass = sum(rig.apparent_mass for rig in fixed)
    further_forces: list[Value] = [rig.tether.pull for rig in rigs if rig.tether]
    further_forces += [rig.wing.added_force(rig.drag_area) for rig in rigs if rig.wing]
    gravity = array([0.0, 0.0, -given.gravity_m_s2])
    if lift_area is None and is_zero(apparent_mass) and not further_forces:
        drag_per_speed = motion.density * motion.airspeed * area * (0.5 / given.mass_kg)
        return gravity - drag_per_speed * motion.air_velocity, drag_per_speed * motion.airspeed

    mass = vehicle_mass(motion, rigs)
    if len(fixed) < len(rigs):
        model.output("vehicle_mass", mass, unit="kg")
    flow = 0.5 * motion.density * motion.airspeed
    resistance = flow * area + sum(rig.mass_rate for rig in fixed)
    force = sum(further_forces, mass * gravity - resistance * motion.air_velocity)
    if lift_area is not None:
        force = force + flow * cross(lift_area, motion.air_velocity)
    acceleration = force * (1 / (mass + apparent_mass))
    return acceleration, norm(acceleration - gravity)


def _add_steady_descent(
    model: Model, given: DescentSetup, motion: AirMotion, rigs: Collection[Rig], body_area: Value
) -> None:
    """Declare the outputs from which the speeds of a steady descent follow."""
    area = body_area + sum(rig.drag_area for rig in rigs if rig.wing is None)
    for rig in rigs:
        if rig.wing:  # there is one at most
            drag_area, lift_area = rig.wing.areas(rig.drag_area)
            drag_area = area + drag_area
            area = norm([drag_area, lift_area])
            model.output("sink_share", drag_area / sqrt(area**2 + _FLOOR))
    # The deceleration by the air over the square of the airspeed.
    model.output("drag_constant", motion.density * area * (0.5 / given.mass_kg), unit="1/m")
