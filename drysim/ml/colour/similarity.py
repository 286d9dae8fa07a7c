"""Which conditions in training are like one that will be asked about."""

import numpy as np

from drysim.arrays import Array
from drysim.ml.scaling import fit_scaling

_NEAREST = 2


def nearest(known: Array, aim: Array) -> Array:
    """A mask of the conditions nearest to `aim` in standardised settings, ties included."""
    away = np.linalg.norm(np.nan_to_num((known - aim) * fit_scaling(known)[1]), axis=-1)
    return away <= np.sort(away)[:_NEAREST][-1] + 1e-6


def similar(known: Array, aim: Array) -> Array:
    """A mask of the conditions that share a setting with `aim` or, if none does, of the nearest.

    `known` is by condition and setting. A setting that is the same in all does not count.
    """
    varies = fit_scaling(known)[1] > 0
    sharing = (np.isclose(known, aim, rtol=1e-5, atol=1e-9) & varies).any(axis=1)
    return sharing if sharing.any() else nearest(known, aim)
