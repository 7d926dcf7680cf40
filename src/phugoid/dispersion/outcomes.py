"""What goes into a block of samples, and what comes out of it."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from phugoid.display import fields_repr
from phugoid.math import FloatArray
from phugoid.model import Model

Mask: TypeAlias = NDArray[np.bool_]
Samples: TypeAlias = Mapping[str, FloatArray]
"""Arrays by input name, each with the sample along its first axis."""


class Input(NamedTuple):
    """A number that may be uncertain: its nominal value and its valid range."""

    nominal: float
    low: float = -math.inf
    high: float = math.inf


def inputs_of(model: Model, *kinds: str) -> dict[str, Input]:
    """Return each scalar of a model's quantities of these kinds, such as ``"parameter"``."""
    return {
        label: Input(*map(float, numbers))
        for q in model.quantities.values()
        if q.kind in kinds
        for label, *numbers in zip(q.labels, q.value.flat, q.low.flat, q.high.flat, strict=True)
    }


@dataclass(frozen=True)
class Outcomes:
    """How a block of samples ended. Every array has one entry for each sample.

    Attributes
    ----------
    values
        Every scalar result by name; NaN where a sample has none, as for an event that never came.
    failed
        The integration failed, or the drawn inputs make no sense together.
    unfinished
        The time ran out before the end that was waited for, such as the landing.
    flags
        Samples that a reader must be told of, by what completes "In 12 of 1000 samples ...".
    explain
        Says why the sample at this position failed.
    mishaps
        The flags that a failure case may be meant to bring about. In that case they are no news.
    """

    values: Mapping[str, FloatArray]
    failed: Mask
    unfinished: Mask | None = None
    flags: Mapping[str, Mask] = field(default_factory=dict)
    explain: Callable[[int], str] = field(default=lambda sample: "", repr=False)
    mishaps: Collection[str] = ()

    @property
    def ended(self) -> Mask:
        return ~self.failed if self.unfinished is None else ~(self.failed | self.unfinished)

    __repr__ = fields_repr


@dataclass(frozen=True)
class Flyer:
    """Something made ready to fly many times. It is pickled to reach a cluster.

    Attributes
    ----------
    inputs
        Every number that may be uncertain, by name.
    fly
        Flies a block: arrays for at least one of ``inputs``, and perhaps the values of tables.
        Several threads call it at once, so it builds no model, and it calls `sweep` with
        ``workers=1, warn=False``.
    replay
        Flies a block of one sample with its history, and returns the `Run` or a tuple of runs.
    """

    inputs: Mapping[str, Input]
    fly: Callable[[Samples], Outcomes]
    replay: Callable[[Samples], Any]
