"""What can be dispersed: its inputs, a block of samples, and how that block ended."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from phugoid.display import fields_repr
from phugoid.engine import Run
from phugoid.errors import InputError, NoAnswerError
from phugoid.math import FloatArray
from phugoid.model import Model

Mask: TypeAlias = NDArray[np.bool_]
Samples: TypeAlias = Mapping[str, FloatArray]
"""Arrays by input name, each with the sample along its first axis."""
History: TypeAlias = Run | tuple[Run, ...]
"""One sample's run; or several that follow each other, as a flight and its descent do."""


class Input(NamedTuple):
    """A number that may be uncertain: its nominal value and its valid range.

    Parameters
    ----------
    nominal
        The value without scatter, in the input's own unit.
    low, high
        No value is drawn beyond these, in the same unit.
    """

    nominal: float
    low: float = -math.inf
    high: float = math.inf


class Seed(Input):
    """The seed of `Model.random`. Each sample of a dispersion gets its own, unasked."""


def inputs_of(model: Model, *kinds: str) -> dict[str, Input]:
    """Return each scalar of a model's quantities of these kinds, such as ``"parameter"``.

    Parameters
    ----------
    model
        Its declared values and bounds become the nominal values and valid ranges.
    *kinds
        Any of ``"parameter"``, ``"state"``, ``"mode"`` and ``"control"``.

    Returns
    -------
    dict
        An `Input` by name, or by entry as in ``v[2]``.

    Examples
    --------
    >>> from phugoid import Model
    >>> model = Model()
    >>> _ = model.parameter("mass", 25.0, bounds=(0, None))
    >>> inputs_of(model, "parameter")
    {'mass': Input(nominal=25.0, low=0.0, high=inf)}
    """
    inputs = {}
    drawn = {x.seeds.name for x in model.quantities.values() if x.seeds}
    for quantity in model.quantities.values():
        if quantity.kind in kinds and quantity.name not in drawn:
            kind = Seed if quantity.seeds else Input
            numbers = quantity.value.flat, quantity.low.flat, quantity.high.flat
            for label, nominal, low, high in zip(quantity.labels, *numbers, strict=True):
                inputs[label] = kind(float(nominal), float(low), float(high))
    return inputs


@dataclass(frozen=True)
class Flag:
    """Something that happened in a sample, and that a reader must be told of.

    Parameters
    ----------
    code
        What identifies it, such as ``"main.never_fired"``. Flags are compared by this alone.
    text
        What completes "In 12 of 1000 samples ...".
    """

    code: str
    text: str = field(compare=False)

    def __str__(self) -> str:
        return self.text


def _no_reason(sample: int) -> str:
    return ""


@dataclass(frozen=True)
class Outcomes:
    """How a block of samples ended. Every array has one entry for each sample.

    Parameters
    ----------
    values
        Every scalar result by name; NaN where a sample has none, as for an event that never came.
    failed
        The integration failed, or the drawn inputs make no sense together.
    unfinished
        The time ran out before the end that was waited for, such as the landing.
    flags
        The samples that have each `Flag`. Plain text serves as a flag that is its own code.
    explain
        Says why the sample at this position failed.
    mishaps
        The flags that a failure case may be meant to bring about. In that case they are no news.
    """

    values: Mapping[str, FloatArray]
    failed: Mask
    unfinished: Mask | None = None
    flags: Mapping[Any, Mask] = field(default_factory=dict)
    explain: Callable[[int], str] = field(default=_no_reason, repr=False)
    mishaps: Collection[Flag | str] = ()

    @property
    def ended(self) -> Mask:
        """Whether each sample has a result: it neither failed nor ran out of time."""
        if self.unfinished is None:
            return ~self.failed
        return ~(self.failed | self.unfinished)

    __repr__ = fields_repr


@runtime_checkable
class Subject(Protocol):
    """Anything that `disperse` can take in place of a model. `Flyer` makes one of functions.

    It is pickled to reach a cluster. Several threads call it at once, so it builds no model then,
    and it calls `sweep` with ``workers=1, warn=False``.
    """

    @property
    def inputs(self) -> Mapping[str, Input]:
        """Every number that may be uncertain, by name."""

    def fly(self, samples: Samples, /) -> Outcomes:
        """Work out a block of samples.

        Parameters
        ----------
        samples
            Arrays for at least one of `inputs`. The others keep their nominal values.

        Returns
        -------
        Outcomes
            The results of each sample.
        """

    def replay(self, samples: Samples, /) -> History:
        """Work out a block of one sample with its history.

        Parameters
        ----------
        samples
            As for `fly`, with one entry in each array.

        Returns
        -------
        Run or tuple of Run
            The history.
        """


def _no_history(samples: Samples) -> History:
    raise InputError("This subject keeps no history. Give its Flyer a replay function.")


@dataclass(frozen=True)
class Flyer:
    """A `Subject` made of two functions.

    Parameters
    ----------
    inputs
        Every number that may be uncertain, by name.
    fly
        Takes arrays for at least one of ``inputs``, and returns their `Outcomes`. An input
        that is neither drawn nor set by a failure case is left out, and has its nominal value.
    replay
        Takes a block of one sample, and returns its `Run` or a tuple of runs. Without it,
        samples cannot be replayed.

    Examples
    --------
    >>> import numpy as np
    >>> from phugoid.dispersion import Input, Outcomes, Uniform, disperse
    >>> def drift(samples):
    ...     distance = 30.0 * samples["wind"]
    ...     return Outcomes({"drift": distance}, failed=np.isnan(distance))
    >>> subject = Flyer({"wind": Input(5.0)}, drift)
    >>> round(disperse(subject, {"wind": Uniform(4, 6)}).statistics["drift"].mean)
    150
    """

    inputs: Mapping[str, Input]
    fly: Callable[[Samples], Outcomes]
    replay: Callable[[Samples], History] = _no_history


def completing(fly: Callable[[], Outcomes], complete: Callable[[Outcomes], Outcomes]) -> Outcomes:
    """Complete another subject's outcomes; also those of a refusal, which a search goes on with."""
    try:
        outcomes = fly()
    except NoAnswerError as error:
        if isinstance(error.best, Outcomes):
            error.best = complete(error.best)
        raise
    return complete(outcomes)


def block_size(samples: Samples) -> int:
    """Return the number of samples in a block; 1 for an empty one, which is the nominal case."""
    return max(map(len, samples.values()), default=1)
