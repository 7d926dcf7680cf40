"""`DescentSetup`: all that describes a descent. `Descent` adds what can be done with one."""

from phugoid.recovery.vehicle import RecoverySystem, Start
from phugoid.world.atmosphere import Atmosphere, StandardAtmosphere
from phugoid.world.wind import CALM, Wind, WindSum


class DescentSetup(Start, RecoverySystem):
    """A vehicle with its canopies, its start, the ground and the weather."""

    atmosphere: Atmosphere = StandardAtmosphere()
    wind: Wind | WindSum = CALM

    @property
    def main_name(self) -> str:
        """The name of the main canopy; empty for a ballistic fall."""
        return self.canopy().name if self.canopies else ""
