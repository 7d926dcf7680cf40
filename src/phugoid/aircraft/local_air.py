"""`LocalAir`: the wind, the turbulence and the gusts where an aircraft is."""

import casadi
import numpy as np

from phugoid.aircraft.declarations import start_state_at, wind_in_site_axes
from phugoid.aircraft.model import DISTURBED, START_VELOCITY, Aircraft
from phugoid.math import Array, Expression, Value, as_expression, jacobian
from phugoid.world.earth import EarthPlace
from phugoid.world.wind import CALM, MovingAir, gust_rates

# Turns east, north and up into north, east and down, and back.
_SWAP = np.array([[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, -1.0]])


class LocalAir:
    """Declares the air around an aircraft, and the state ``velocity``, which starts relative to it.

    Parameters
    ----------
    model, place
        The aircraft, and where it is.
    first_velocity
        Over the ground, as the start gives it in the mean wind.

    Attributes
    ----------
    velocity
        The aircraft's, over the ground and in site axes.
    wind
        The whole velocity of the air, in site axes.
    rates
        Those of the air's own states, by name.
    """

    def __init__(self, model: Aircraft, place: EarthPlace, first_velocity: Value) -> None:
        self._model = model
        self._air: MovingAir | None = None
        self.rates: dict[str, Value] = {}
        if model.turbulence is None and not model.gusts:
            self.velocity = model.state("velocity", first_velocity, unit="m/s")
            self.wind = wind_in_site_axes(model, place)
            return

        self._air = air = MovingAir(
            model,
            [place.position[1], place.position[0], place.altitude],
            wind=model._wind or CALM,
            turbulence=model.turbulence or False,
            gusts=model.gusts,
            ground_elevation=model.ground_elevation,
            field=model._wind_field,
        )
        model._air_memory = tuple(air.memory)
        model.mode(DISTURBED)
        start_state_at(model, DISTURBED, 1.0)  # as a formula, it is no part of a trim's `initial`
        gust = model.output("gust_enu", model[DISTURBED] * air.disturbance, unit="m/s")

        self._site_to_enu = _SWAP @ place.ned_axes
        self.wind = (air.mean + gust) @ self._site_to_enu
        self.velocity = self._declare_velocity(first_velocity, gust @ self._site_to_enu)
        self._through_air = self._site_to_enu @ (self.velocity - self.wind)
        self.rates = air.rates(self._site_to_enu @ self.velocity, through_air=self._through_air)

    def _declare_velocity(self, first: Value, gust: Array) -> Expression:
        """Let an airspeed or a trim hold in the local air, whichever pattern a run chooses."""
        model = self._model
        if model.start.airspeed_m_s is None:  # the start's velocity is over the ground
            first = first - gust
        in_mean_air = model.mode(START_VELOCITY, first, unit="m/s")
        return model.state("velocity", in_mean_air + gust, unit="m/s")

    def wind_rate(self) -> Array:
        """Return the rate at which the wind changes along the flight, in site axes."""
        model = self._model
        along_the_path = jacobian(self.wind, model["position"]) @ self.velocity
        rate = along_the_path + jacobian(self.wind, model.time)
        wind = as_expression(self.wind).sx
        for name, state_rate in self.rates.items():
            change = casadi.jtimes(wind, model[name].sx, as_expression(state_rate).sx)
            rate = rate + Expression(change, (3,))
        return rate

    def declare_turning(self, body_to_site: Array) -> Array:
        """Return the air's rates of roll, pitch and yaw, which become the output ``gust_rates``."""
        if self._air is None:
            return np.zeros(3)
        model = self._model
        rates = gust_rates(
            self._air,
            self._site_to_enu @ body_to_site,
            span=model.vehicle.span_m,
            through_air=self._through_air,
        )
        return model.output("gust_rates", model[DISTURBED] * rates, unit="rad/s")
