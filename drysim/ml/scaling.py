"""Putting inputs on one scale, from the training data alone."""

import numpy as np
from numpy.typing import NDArray

from drysim.arrays import Array

_FURTHEST = 8.0


def fit_scaling(values: Array) -> Array:
    """The mean and the inverse standard deviation of each column of a table, without NaN.

    A column that is constant or absent is scaled to nothing: no effect of it can have been learned.
    """
    rows = np.ma.masked_invalid(values.astype(float))
    mean, sd = rows.mean(axis=0).filled(0), rows.std(axis=0).filled(0)
    varies = sd > 1e-7 * np.abs(mean) + 1e-12
    return np.array([mean, varies / np.where(varies, sd, 1)])


def scaled(values: Array, scaling: Array) -> NDArray[np.float32]:
    """In standard deviations from the mean, and bounded. What is missing is taken as the mean."""
    standard = np.nan_to_num((values - scaling[0]) * scaling[1])
    return standard.clip(-_FURTHEST, _FURTHEST).astype(np.float32)
