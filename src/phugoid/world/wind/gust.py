"""`Gust`: one discrete gust, in the shape 1 − cos."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from phugoid.errors import InputError
from phugoid.math import Array, Value, array, cos, pi, where
from phugoid.schema import Section
from phugoid.world.triggers import Trigger

MOST_GUSTS = 12


class Gust(Section):
    """A gust that builds up as (1 − cos(π s / length)) / 2 along the path s through the air.

    Parameters
    ----------
    velocity_enu_m_s
        What it adds to the wind at its peak: east, north and up.
    length_m
        The path through the air from its start to its peak. A canopy covers it at its sink rate,
        however fast it drifts.
    hold
        Whether it stays at its peak. Otherwise it dies away over the same length again.
    start_m
        The path through the air, from the start of the flight, at which it begins. Below zero, the
        flight starts inside it.
    trigger
        In its place, one of a canopy's triggers, such as ``AtAltitude(height_agl_m=20)``.

    Examples
    --------
    >>> gust = Gust(velocity_enu_m_s=[4, 0, -2], length_m=15, start_m=20)
    >>> gust.at(15.0)
    array([ 4.,  0., -2.])
    """

    velocity_enu_m_s: list[Annotated[float, Field(ge=-100, le=100)]] = Field(
        min_length=3, max_length=3
    )
    length_m: Annotated[float, Field(ge=0.01, le=1e6)]
    hold: bool = False
    start_m: Annotated[float, Field(ge=-1e9)] | None = None
    trigger: Trigger | None = None

    @model_validator(mode="after")
    def _one_start(self) -> Self:
        if (self.start_m is None) == (self.trigger is None):
            raise InputError("give either start_m, of path through the air, or a trigger.")
        return self

    def _is_met_within(self, path: Value) -> Value:
        """Return 1 if some of the gust lies on a flight's path so far, and else 0."""
        assert self.start_m is not None
        is_met = array(path) > self.start_m
        if not self.hold:
            is_met = is_met & (array(self.start_m) + 2 * self.length_m > 0)
        return where(is_met, 1.0, 0.0)

    def at(self, path: Value) -> Array:
        """Return what the gust adds to the wind.

        Parameters
        ----------
        path
            Through the air since the gust began, in m: a number or an expression.

        Returns
        -------
        ndarray or Expression
            East, north and up, in m/s.
        """
        end = self.length_m if self.hold else 2 * self.length_m
        shape = (1 - cos(pi * path / self.length_m)) / 2
        share = where(path > 0, where(path < end, shape, float(self.hold)), 0.0)
        return array(share * array(self.velocity_enu_m_s))
