"""`Airflow`: the air as a vehicle meets it."""

from dataclasses import dataclass

from phugoid.aircraft.declarations import control_setting
from phugoid.aircraft.model import Aircraft
from phugoid.aircraft.terms import SURFACES
from phugoid.display import described
from phugoid.math import Name, Value, name_of
from phugoid.paths import PathAccess

RESTING_AIRSPEED = 1e-30
"""A vehicle at rest meets this much air, so that its angles and their derivatives are finite."""

_CONTROLS = (*SURFACES, "throttle")
_OF_A_RIGID_BODY = ("elevator", "aileron", "rudder", "p", "q", "r")


@dataclass(frozen=True)
class Airflow(PathAccess):
    """What the loads may depend on: expressions, in SI units and radians.

    The function in a `Vehicle`'s ``loads`` is called with one.

    Attributes
    ----------
    model
        For ``model.time``, and to declare parameters and tables.
    altitude
        Above sea level, in m.
    airspeed, mach
        The true airspeed, in m/s, and its ratio to the speed of sound.
    density
        Of the air, in kg/m³.
    alpha, beta
        The angles of attack and of sideslip, in rad.
    p, q, r
        Body rates relative to the Earth, less those of any turbulence and gusts. With ``beta`` and
        ``alpha_rate``, zero for a point mass.
    alpha_rate
        In rad/s. Forces may depend on it in a straight line, and moments in any way.

    Examples
    --------
    >>> from phugoid.aircraft import Vehicle, point_mass
    >>> def wing(flow: Airflow):
    ...     return {"CL": 5 * flow.alpha + flow.control("flap"), "CD": 0.03}
    >>> model = point_mass(Vehicle(mass_kg=10, area_m2=0.8, loads=wing))
    >>> list(model.equations().controls)
    ['alpha', 'flap', 'bank']
    """

    model: Aircraft
    altitude: Value
    airspeed: Value
    mach: Value
    density: Value
    alpha: Value
    beta: Value = 0.0
    p: Value = 0.0
    q: Value = 0.0
    r: Value = 0.0
    alpha_rate: Value = 0.0

    @property
    def dynamic_pressure(self) -> Value:
        """Half the density times the square of the airspeed, in Pa."""
        return 0.5 * self.density * self.airspeed**2

    def control(self, name: Name) -> Value:
        """Return where a control stands, after its stops and its actuator.

        Parameters
        ----------
        name
            ``"throttle"``, ``"elevator"`` or any other surface. It is declared on first use.

        Returns
        -------
        Expression or float
            From 0 to 1 for the throttle, else in rad. On a point mass, the surfaces that would turn
            the body stay at zero.
        """
        name = name_of(name)
        return 0.0 if self._lacks(name) else control_setting(self.model, name)

    def variable(self, name: Name) -> Value:
        """Return an attribute or the setting of a control, by name.

        Parameters
        ----------
        name
            Such as ``"mach"`` or ``"flap"``.

        Returns
        -------
        Expression or float
            In SI units or rad.
        """
        name = name_of(name)
        if name in _CONTROLS:
            return self.control(name)
        value: Value = getattr(self, name)
        return value

    def valid_within(self, name: Name, low: float, high: float) -> None:
        """Note the range of a variable that the data covers, so that leaving it is reported.

        Parameters
        ----------
        name
            As for `variable`, or an output of the model.
        low, high
            In SI units or rad. They narrow any range that is already known.
        """
        name = name_of(name)
        if self._lacks(name):
            return
        output = f"{name}_setting" if name in _CONTROLS else name
        self.model._narrow_range(output, low, high)

    def _lacks(self, name: str) -> bool:
        return name in _OF_A_RIGID_BODY and self.model.form != "rigid_body"

    def __repr__(self) -> str:
        variables = [name for name in vars(self) if name != "model"]
        return described(self, vehicle=self.model.name, variables=variables)


def add_air_data_outputs(flow: Airflow) -> None:
    flow.model.report(
        {
            "airspeed": (flow.airspeed, "m/s"),
            "alpha": (flow.alpha, "rad"),
            "beta": (flow.beta, "rad"),
            "mach": (flow.mach, ""),
            "density": (flow.density, "kg/m^3"),
            "dynamic_pressure": (flow.dynamic_pressure, "Pa"),
        }
    )
