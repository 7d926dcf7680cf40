"""`Choice`: one of many records, such as the hours of a year of weather."""

import numpy as np

from phugoid.errors import InputError
from phugoid.math import FloatArray, Numbers

MAX_RECORDS = 1_000_000
# Records are grouped on a grid of their features, which has too few steps in more dimensions.
_MOST_FEATURES = 4


class Choice:
    """The index of one of N records, from 0 to N − 1.

    Parameters
    ----------
    probabilities
        Of each record, or any numbers in proportion to those. Zeros are allowed.
    features
        A row of one to four numbers for each record, such as its east and north wind. Records with
        like features should give like flights: rare-event sampling goes by them to find the few
        that matter. Plain sampling does not use them.

    Examples
    --------
    >>> Choice([1, 0, 3]).ppf([0.2, 0.3])
    array([0., 2.])
    """

    def __init__(self, probabilities: Numbers, features: Numbers | None = None) -> None:
        weights = np.array(probabilities, float)
        if weights.ndim != 1 or not 1 <= len(weights) <= MAX_RECORDS:
            raise InputError(f"A Choice needs a list of 1 to {MAX_RECORDS} probabilities.")
        if not ((weights >= 0).all() and 0 < weights.sum() < np.inf):
            raise InputError("The probabilities of a Choice must be 0 or more, and not all 0.")
        self.probabilities: FloatArray = weights / weights.sum()
        self.features = None if features is None else _checked(features, weights)
        sums = np.cumsum(np.append(0.0, weights))
        self._edges = sums / sums[-1]

    def cdf(self, value: Numbers) -> FloatArray:
        """Return the probability of an index up to a value.

        Parameters
        ----------
        value
            A number or an array.

        Returns
        -------
        ndarray
            In the same shape.
        """
        counted = (np.floor(np.asarray(value)) + 1).clip(0, len(self.probabilities))
        return np.asarray(self._edges[counted.astype(np.intp)])

    def ppf(self, probability: Numbers) -> FloatArray:
        """Return the least index at which `cdf` reaches a probability.

        Parameters
        ----------
        probability
            Above 0, and up to 1: a number or an array.

        Returns
        -------
        ndarray
            The indices as floats, in the same shape.
        """
        return np.asarray(self._edges[1:].searchsorted(np.asarray(probability)), float)

    def __repr__(self) -> str:
        return f"Choice({len(self.probabilities)} records)"


def _checked(features: Numbers, weights: FloatArray) -> FloatArray:
    table = np.array(features, float)
    if table.ndim != 2 or len(table) != len(weights) or not 1 <= table.shape[1] <= _MOST_FEATURES:
        raise InputError(
            f"The features of a Choice need a row of 1 to {_MOST_FEATURES} numbers for each of its "
            f"{len(weights)} records, not the shape {table.shape}."
        )
    if not np.isfinite(table[weights > 0]).all():
        raise InputError("The features of a Choice must be finite where the probability is not 0.")
    return table
