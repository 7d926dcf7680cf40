"""`SampleWeights`: for samples that stand for more flights, or fewer, than their draw says."""

from dataclasses import replace

import numpy as np

from phugoid.dispersion.probability import Count
from phugoid.dispersion.subject import Mask
from phugoid.math import FloatArray


class SampleWeights:
    """The weights within one case. A sample that has none weighs as the mean does.

    Parameters
    ----------
    kept
        Those of the kept samples, on any scale.
    mean, greatest
        Of all samples, on that scale.
    """

    def __init__(self, kept: FloatArray, mean: float, greatest: float) -> None:
        self.mean = mean
        self._kept = relative_weights(kept, mean)
        self._greatest = greatest / mean

    def applied_to(self, count: Count, is_counted: Mask) -> Count:
        """Weigh the samples of a count. The mask says which of the kept ones are among them."""
        weights = self._kept[is_counted]
        # Uneven weights are worth fewer samples (Kish). One more may have had the greatest.
        with_unseen = np.append(weights, self._greatest)
        loss = with_unseen @ with_unseen / with_unseen.sum()
        weight = weights.mean() if len(weights) else self._greatest
        if 0 < len(weights) < count.count:  # the kept ones stand in for the rest
            variance = max(weights.var(), self._kept.var())
            loss += variance / weight * (count.count / len(weights) - 1)
        return replace(count, weight=float(weight), worth=count.worth / max(float(loss), 1.0))


def relative_weights(weights: FloatArray, mean: float) -> FloatArray:
    """Return weights as multiples of their mean, and 1 for a sample without one."""
    return np.nan_to_num(weights / mean, nan=1.0)
