"""`RandomValues`: a parameter whose values follow from a seed, which is a parameter too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray

NO_SEED = -1
"""The value of a seed that leaves all its random values at zero."""
MOST_SEED = 2**53
"""A parameter holds whole numbers exactly up to this one."""

# Making a generator costs as much as a flight, so this many seeds in a row share one.
_SEEDS_PER_GENERATOR = 64


@dataclass(frozen=True)
class RandomValues:
    """What a seed sets; see `Model.random`.

    Attributes
    ----------
    name
        Of the parameter that takes the values.
    shape
        Of the uniform numbers that one seed gives.
    transform
        Turns those into the values. Both have a first axis for the seeds.
    """

    name: str
    shape: tuple[int, ...]
    transform: Callable[[FloatArray], FloatArray]

    def checked(self, seed_name: str, seeds: FloatArray) -> FloatArray:
        """Refuse seeds that are not whole numbers."""
        if (seeds % 1).any():
            raise InputError(
                f"{seed_name!r} must be a whole number. A dispersion draws it unasked, so give it "
                "no distribution."
            )
        return seeds

    def values(self, seeds: FloatArray) -> FloatArray:
        """Return the values for a vector of seeds. Each depends on its own seed alone."""
        generators, places = np.divmod(np.maximum(seeds, 0).astype(np.int64), _SEEDS_PER_GENERATOR)
        # The name keeps apart two random parameters that are given the same seed.
        name = int.from_bytes(self.name.encode())
        uniforms = np.empty((len(seeds), *self.shape))
        order = np.argsort(generators)
        numbers, firsts = np.unique(generators[order], return_index=True)
        for number, chosen in zip(numbers.tolist(), np.split(order, firsts[1:]), strict=True):
            generator = np.random.default_rng([number, name])
            drawn = generator.random((_SEEDS_PER_GENERATOR, *self.shape))
            uniforms[chosen] = drawn[places[chosen]]
        values = np.array(self.transform(uniforms), float)
        values[seeds == NO_SEED] = 0.0
        return values
