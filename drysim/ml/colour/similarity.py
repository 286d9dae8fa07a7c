"""Which conditions in training are like one that will be asked about."""

from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.ml.scaling import fit_scaling

_NEAREST = 2


def distances(known: Array, aim: Array) -> Array:
    """From `aim` to each of the `known` conditions, in deviations of each of their settings."""
    return np.linalg.norm(np.nan_to_num((known - aim) * fit_scaling(known)[1]), axis=-1)


def nearest(known: Array, aim: Array, count: int = _NEAREST) -> Any:
    """A mask of the `count` nearest conditions, and of any that are as near."""
    away = distances(known, aim)
    return away <= np.sort(away)[:count][-1] + 1e-6


def similar(known: Array, aim: Array) -> Any:
    """A mask of the conditions that share a setting with `aim` or, if none does, of the nearest.

    `known` is by condition and setting. A setting that is the same in all does not count.
    """
    varies = fit_scaling(known)[1] > 0
    sharing = (np.isclose(known, aim, rtol=1e-5, atol=1e-9) & varies).any(axis=1)
    return sharing if sharing.any() else nearest(known, aim)
