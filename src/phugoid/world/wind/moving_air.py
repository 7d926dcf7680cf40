"""`MovingAir`: the mean wind, the turbulence and the gusts that one vehicle of a model meets."""

from collections.abc import Mapping, Sequence

import numpy as np

from phugoid.errors import ModelError
from phugoid.math import Array, Symbol, Value, ValueLike, array, jacobian, maximum, norm
from phugoid.model import Model
from phugoid.world.triggers import LEVEL_FLIGHT, After, Sensed, declare_falling, trigger_guard
from phugoid.world.wind.base import BaseWind, WindField
from phugoid.world.wind.gust import Gust
from phugoid.world.wind.laws import ConstantWind
from phugoid.world.wind.turbulence import (
    REFERENCE_HEIGHT,
    EddyScales,
    Turbulence,
    gusty_part,
    mean_under_gust,
    turbulence_in,
    wind_for_a_gust,
)
from phugoid.world.wind.waves import UNIFORMS_PER_WAVE, unit_field

CALM = ConstantWind(speed_m_s=0.0, from_deg=0.0)

PLACE = "turbulence.place"
"""The state that says where in the pattern the vehicle is, in scale lengths."""
VERTICAL_PLACE = "turbulence.vertical_place"
"""The same for a second reading of the pattern, which gives the vertical gust in level flight."""
SETTING_WIND = "turbulence.setting_wind"
"""Over level ground, the mode that holds the wind at 20 ft which sets the turbulence, in m/s."""

AIR_PATH = "gusts.path"
"""The state that counts the path through the air, in m."""

GUSTS_MET = "gusts.met"
"""The output that says, for each discrete gust, whether the vehicle has come into it."""

# No flight covers this path, in m. A gust that waits for its trigger starts there.
_NEVER = 1e15


class MovingAir:
    """Declares the air around a vehicle in a model: mean wind, turbulence and discrete gusts.

    Turbulence and gusts are frozen in the air, so they need states that follow the vehicle's path
    through it. Use `velocity` in the equations of motion, and add `rates` to the phase.

    Parameters
    ----------
    model
        It gains parameters named ``wind.KEY``, ``turbulence.KEY`` and ``gusts[0].KEY``. A run
        chooses the pattern by ``turbulence.seed``, and a dispersion draws that unasked.
    position
        The vehicle's: east and north of the origin, and altitude above mean sea level, in m.
    wind
        The mean wind; by default calm.
    turbulence
        A `Turbulence`. By default there is some if the wind has a ``gust_m_s``; False gives none.
    gusts
        Any number of `Gust`.
    ground_elevation
        At the origin, in m: a number or a parameter.
    height
        Above the ground right below, in m, if that is not level.
    flies_level
        Whether the vehicle has wings. Its vertical gust then has the vertical scale length along a
        level path too, which doubles the cost. What falls through the air has no need of that.
    fall
        How far the vehicle is to descend, in m, which sets the default number of waves.
    field
        What ``wind.declare(model)`` returned, if that has been called already.

    Attributes
    ----------
    velocity
        Of the air at the vehicle: east, north and up, in m/s.
    mean, disturbance
        Its two parts: the mean wind, and the sum of turbulence and gusts.
    field
        The mean wind, for other places.
    turbulence, scales, waves
        The `Turbulence` that is flown, its scales where the vehicle is, and the pattern; or None.
    place, vertical_place
        With turbulence, where the pattern is read: for the horizontal gust, and for the vertical
        gust of level flight. The second is None if the scales suit only a fall.
    gust_slope
        The change of the discrete gusts along the path: east, north and up, in m/s per m.
    memory
        The names of the states and modes that say how far the vehicle has come through the air.

    Examples
    --------
    A speck sinks through 100 m of air that drifts at 5 m/s:

    >>> from phugoid import Model, sweep
    >>> from phugoid.world.wind import ConstantWind
    >>> model = Model("speck")
    >>> position = model.state("position", [0.0, 0.0, 100.0])
    >>> wind = ConstantWind(speed_m_s=5, from_deg=270)
    >>> air = MovingAir(model, position, wind=wind, turbulence=True, flies_level=False)
    >>> velocity = air.velocity + [0.0, 0.0, -5.0]
    >>> _ = model.phase("fall", {position: velocity, **air.rates(velocity)})
    >>> model.event("ground", position[2], direction="falling", then="stop")
    >>> runs = sweep(model, {"turbulence.seed": range(500)}, until=100.0, rtol=1e-4, atol=1e-4)
    >>> round(runs.final["position"][:, 0].mean(), -1).item()
    100.0
    """

    def __init__(
        self,
        model: Model,
        position: ValueLike,
        *,
        wind: BaseWind = CALM,
        turbulence: Turbulence | bool | None = None,
        gusts: Sequence[Gust] = (),
        ground_elevation: Value = 0.0,
        height: Value | None = None,
        flies_level: bool = True,
        fall: float = 0.0,
        field: WindField | None = None,
    ) -> None:
        self._model = model
        self._altitude = array(position)[2]
        self._ground_elevation = ground_elevation
        self._height = self._altitude - ground_elevation if height is None else height
        self._is_level = height is None
        self.field = field or wind.declare(model)
        self.mean = self.field.velocity(
            position, model.time, ground_elevation=ground_elevation, height=self._height
        )
        self.memory: list[str] = []
        self.scales: EddyScales | None = None
        self.waves: Array | None = None
        self.vertical_place: Array | None = None
        self.gust_slope: Array = np.zeros(3)
        self.turbulence = turbulence_in(wind, turbulence)
        parts = []
        if self.turbulence:
            parts.append(self._declare_turbulence(self.turbulence, wind, flies_level, fall))
        self._gusts = [self._declared_gust(gust, number) for number, gust in enumerate(gusts)]
        if gusts:
            path = model.state(AIR_PATH, unit="m")
            self.memory.append(AIR_PATH)
            discrete = [gust.at(path - gust.start_m) for gust in self._gusts]
            self.gust_slope = jacobian(sum(discrete), path)
            parts += discrete
            model.output(GUSTS_MET, array([gust._is_met_within(path) for gust in self._gusts]))
        self.disturbance = array(sum(parts, np.zeros(3)))
        self.velocity = array(self.mean + self.disturbance) if parts else self.mean

    def _declare_turbulence(
        self, given: Turbulence, wind: BaseWind, flies_level: bool, fall: float
    ) -> Array:
        model = self._model
        is_constant = given.sd_m_s is not None
        fixed = ["highest_wavenumber", *(["lowest_height_m"] if is_constant else [])]
        declared = given.declared(model, "turbulence", fixed=fixed)
        setting_wind = None
        if not is_constant:
            setting_wind = self._setting_wind(declared, wind)
            if self._is_level:  # otherwise it changes with the ground below
                setting_wind = model.mode(SETTING_WIND, setting_wind, unit="m/s")
        self.scales = declared._scales(model, self._height, self._altitude, setting_wind)
        model.output("turbulence.scales", array(list(self.scales)))
        shape = given._modes_for(fall), UNIFORMS_PER_WAVE
        self.waves = model.random("turbulence", shape, given.waves, seed=given.seed)

        self.place = model.state(PLACE, np.zeros(3))
        east, north, up = unit_field(self.waves, self.place)
        self.memory.append(PLACE)
        if is_constant:
            self.vertical_place = self.place
        elif flies_level:
            self.vertical_place = model.state(VERTICAL_PLACE, np.zeros(3))
            up = unit_field(self.waves, self.vertical_place)[2]
            self.memory.append(VERTICAL_PLACE)
        horizontal = self.scales.sd_horizontal_m_s
        return array([horizontal * east, horizontal * north, self.scales.sd_vertical_m_s * up])

    def _setting_wind(self, turbulence: Turbulence, wind: BaseWind) -> Value:
        """Return the wind at 20 ft that sets the strength: of this sample, or of the peak gust."""
        if turbulence.wind_20ft_m_s is not None:
            return turbulence.wind_20ft_m_s
        model = self._model
        ground = self._ground_elevation
        below = ground if self._is_level else self._altitude - self._height
        mean = norm(self.field(below + REFERENCE_HEIGHT, ground, REFERENCE_HEIGHT))
        forecast = gusty_part(wind)
        if forecast is None:
            return mean
        # The gust's excess is over the mean wind that was given with it, before any scatter.
        elevation = model.quantities[ground.name].value if isinstance(ground, Symbol) else ground
        given_mean = mean_under_gust(forecast, float(elevation))
        valid = forecast.bounds("gust_m_s")
        gust = model.parameter("wind.gust_m_s", forecast.gust_m_s or 0.0, bounds=valid)
        excess = gust - model.mode("turbulence.mean_under_gust", given_mean, unit="m/s")
        return maximum(mean, wind_for_a_gust(model["wind.speed_factor"] * excess))

    def _declared_gust(self, gust: Gust, number: int) -> Gust:
        """Return the gust with parameters, and with a mode as its start if a trigger sets that."""
        model = self._model
        path = f"gusts[{number}]"
        declared = gust.declared(model, path, vectors=["velocity_enu_m_s"])
        if gust.trigger is None:
            return declared
        self.memory.append(f"{path}.began")
        parts = {
            "trigger": gust.trigger.declared(model, f"{path}.trigger"),
            "start_m": model.mode(f"{path}.began", _NEVER, unit="m"),
        }
        return declared.model_copy(update=parts)

    def rates(
        self,
        velocity: ValueLike,
        *,
        through_air: ValueLike | None = None,
        event_times: Mapping[str, Value] | None = None,
    ) -> dict[str, Value]:
        """Return the rates of the air's own states, and declare the gusts' events. Call it once.

        Parameters
        ----------
        velocity
            The vehicle's over the ground: east, north and up, in m/s.
        through_air
            The velocity at which the pattern is crossed, if that is not the vehicle's through the
            air; as for a canopy on a riser.
        event_times
            For gusts whose trigger is `After` an event: by name, a mode that holds its time, and is
            infinite until then.

        Returns
        -------
        dict
            Formulas by state name, for every phase of the model.
        """
        velocity = array(velocity)
        crossing = velocity - self.velocity if through_air is None else array(through_air)
        rates: dict[str, Value] = {}
        if self.scales:
            per_horizontal = 1 / self.scales.length_horizontal_m
            per_vertical = 1 / self.scales.length_vertical_m
            rates[PLACE] = crossing * array([per_horizontal, per_horizontal, per_vertical])
            if VERTICAL_PLACE in self.memory:
                rates[VERTICAL_PLACE] = crossing * per_vertical
        if self._gusts:
            rates[AIR_PATH] = norm(crossing)
            self._add_gust_events(velocity[2], event_times or {})
        return rates

    def _add_gust_events(self, climb_rate: Value, event_times: Mapping[str, Value]) -> None:
        model = self._model
        triggers = [gust.trigger for gust in self._gusts]
        falling = declare_falling(model, triggers, climb_rate - LEVEL_FLIGHT, "gusts.")
        if falling is not None:
            self.memory.append("gusts.falling")
        sensed = Sensed(
            time=model.time,
            altitude=self._altitude,
            height=self._height,
            climb_rate=climb_rate,
            origin_elevation=self._ground_elevation,
            falling=falling,
            event_times=event_times,
        )
        for number, trigger in enumerate(triggers):
            if isinstance(trigger, After) and trigger.event not in event_times:
                raise ModelError(
                    f"gusts[{number}] waits for {trigger.event!r:.60}, whose time is not known. "
                    "Let that event keep its time in a mode, and give rates() that mode in "
                    "event_times."
                )
            if trigger is not None:
                began = model[f"gusts[{number}].began"]
                guard, condition = trigger_guard(trigger, sensed)
                model.event(
                    f"gusts[{number}]",
                    guard,
                    direction="rising",
                    when=(began >= _NEVER) & condition,
                    reset={began: model[AIR_PATH]},
                    at_start=True,
                )
