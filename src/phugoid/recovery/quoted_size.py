"""A canopy's size: a drag area, or a drag coefficient and a diameter as makers quote them.

A quoted canopy holds ``cds_m2`` and ``diameter_m`` too, so nothing else has to tell the two forms
apart. Values that contradict each other are refused.
"""

import math
from typing import Annotated, Any, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from phugoid.errors import InputError
from phugoid.schema import FaultyKeyError, Positive, Section

QUOTED_DIAMETERS = ("projected_diameter_m", "nominal_diameter_m")
QUOTED_KEYS = ("drag_coefficient", *QUOTED_DIAMETERS)
SIZE_KEYS = ("cds_m2", "diameter_m", *QUOTED_KEYS)
LEAST_PROJECTED_FRACTION = 0.66
"""The open diameter of a round canopy is from this much of its nominal one to nearly all of it."""
# On the area of their cloth, round canopies reach about 1. Far more is a figure for the projected.
_MOST_NOMINAL_COEFFICIENT = 1.3
_WHICH_DIAMETER = (
    "projected_diameter_m (across the open canopy) or nominal_diameter_m (of a disc with as much "
    "cloth), whichever the maker's coefficient refers to. The nominal one is up to 1.5 times the "
    "other, so mixing them up can double the drag area."
)


class SizedCanopy(Section):
    """The name and size of a `Canopy`, which describes the keys."""

    name: str
    cds_m2: Positive = 0.0  # until it is worked out
    diameter_m: Positive | None = None
    drag_coefficient: Annotated[float, Field(gt=0, le=5)] | None = None
    projected_diameter_m: Positive | None = None
    nominal_diameter_m: Positive | None = None

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        diameters = [key for key in QUOTED_DIAMETERS if getattr(self, key) is not None]
        if self.drag_coefficient is None:
            if diameters:
                remedy = "Add that in place of cds_m2, or give the nominal diameter as diameter_m."
                raise FaultyKeyError(diameters[0], f"goes with drag_coefficient. {remedy}")
            if not self.cds_m2:
                remedy = "Add it, or the maker's drag_coefficient with its diameter."
                raise FaultyKeyError("cds_m2", f"this key is needed. {remedy}")
            return self
        if not diameters:
            raise FaultyKeyError("drag_coefficient", f"needs {_WHICH_DIAMETER}")
        if len(diameters) > 1:
            remedy = "Beside a projected diameter, the nominal one is diameter_m."
            raise FaultyKeyError(
                "drag_coefficient", f"takes only one of {_WHICH_DIAMETER} {remedy}"
            )
        if self.nominal_diameter_m and self.drag_coefficient > _MOST_NOMINAL_COEFFICIENT:
            raise FaultyKeyError(
                "drag_coefficient",
                f"{self.drag_coefficient:.3g} is too high for a nominal diameter, on which round "
                "canopies have 0.5 to 1. Ask the maker for projected_diameter_m, or give cds_m2.",
            )
        self._complete(self.drag_coefficient, diameters[0])
        return self

    def _complete(self, coefficient: float, diameter_key: str) -> None:
        """Work out ``cds_m2`` and ``diameter_m``, or check those that are given."""
        quoted = getattr(self, diameter_key)
        area = coefficient * _disc_area(quoted)
        if self.cds_m2 and not math.isclose(self.cds_m2, area):
            raise InputError(
                f"drag_coefficient and {diameter_key} give a drag area of {area:.4g} m², but "
                f"cds_m2 is {self.cds_m2:.4g}. Give or change the size in one way only."
            )
        diameter = self.diameter_m or self._default_diameter()
        if self.nominal_diameter_m and diameter != quoted:
            raise FaultyKeyError("diameter_m", "is not nominal_diameter_m. Give only the latter.")
        if diameter < quoted:
            raise FaultyKeyError(
                "diameter_m", "is the nominal diameter, so it cannot be below the projected one."
            )
        # Set in this way, they do not count as given.
        self.__dict__.update(cds_m2=self.cds_m2 or area, diameter_m=diameter)

    @property
    def quoted_diameter_key(self) -> str | None:
        """The key of the diameter that goes with ``drag_coefficient``; None without one."""
        return next((key for key in QUOTED_DIAMETERS if getattr(self, key) is not None), None)

    @property
    def is_diameter_assumed(self) -> bool:
        """Whether ``diameter_m`` is only the most that the projected diameter allows."""
        return self.projected_diameter_m is not None and "diameter_m" in self._keys_that_follow()

    def _default_diameter(self) -> float:
        if self.projected_diameter_m is not None:
            return self.projected_diameter_m / LEAST_PROJECTED_FRACTION
        assert self.nominal_diameter_m is not None
        return self.nominal_diameter_m

    def _keys_that_follow(self) -> list[str]:
        """Return the keys whose values follow from the maker's figures."""
        if self.drag_coefficient is None:
            return []
        assert self.diameter_m is not None
        if math.isclose(self.diameter_m, self._default_diameter()):
            return ["cds_m2", "diameter_m"]
        return ["cds_m2"]

    @model_serializer(mode="wrap", when_used="json")
    def _as_quoted(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return self._stored(dump(self))

    def _stored(self, dumped: dict[str, Any]) -> dict[str, Any]:
        """Store only the maker's figures, so that they can be changed in a stored result."""
        following = self._keys_that_follow()
        return {key: value for key, value in dumped.items() if key not in following}

    def changed(self, **values: Any) -> Self:
        """Return a copy with some values replaced, checked as a new one is.

        Parameters
        ----------
        **values
            The new values by key. If the size is as a maker quotes it, those figures follow a new
            ``cds_m2`` with any ``diameter_m``, and the other way round.

        Returns
        -------
        Canopy
            The original stays as it is.
        """
        given = self._given()
        key = self.quoted_diameter_key
        if key and "cds_m2" in values and values.keys().isdisjoint(QUOTED_KEYS):
            unquoted: dict[str, Any] = dict.fromkeys(QUOTED_KEYS) | {"diameter_m": self.diameter_m}
            resized = type(self)(**given | unquoted | values)
            return self._quoted_like(resized, key) if resized.diameter_m else resized
        for following in self._keys_that_follow():
            given.pop(following, None)
        return type(self)(**given | values)

    def _quoted_like(self, resized: Self, key: str) -> Self:
        """Return a canopy that has only a drag area and a diameter, in this one's terms."""
        assert resized.diameter_m is not None
        quoted = resized.diameter_m * (getattr(self, key) / self.diameter_m)
        coefficient = resized.cds_m2 / _disc_area(quoted)
        return resized.changed(**{"drag_coefficient": coefficient, key: quoted})


def _disc_area(diameter: float) -> float:
    return math.pi * diameter**2 / 4
