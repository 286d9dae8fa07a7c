"""A Latin hypercube that can grow, and keep its points."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from drysim.arrays import Array

_TRIES = 100


def latin_hypercube(sizes: Sequence[int], dimensions: int, seed: int) -> Array:
    """`sizes[-1]` points in the unit cube, grown through each of `sizes` in turn.

    New points go into slices that are still empty along each axis. So each of n slices holds one
    point at the first size, and again whenever the size is a multiple of the one before. Of
    several tries, the one whose nearest points lie farthest apart is kept.
    """
    rng, points = np.random.default_rng(seed), np.empty((0, dimensions))
    for size in sizes:
        empty = [np.setdiff1d(np.arange(size), (axis * size).astype(int)) for axis in points.T]
        tries = []
        for _ in range(_TRIES):
            slices = np.array([rng.permutation(free)[: size - len(points)] for free in empty]).T
            # Off the slices' ends, so that rounding a value leaves it in its slice.
            tries.append(np.vstack([points, (slices + rng.uniform(0.1, 0.9, slices.shape)) / size]))
        points = max(tries, key=_room)
    return points


def _room(points: Array) -> float:
    nearest = KDTree(points).query(points, k=2)[0][:, 1]
    return -float(np.sum(nearest**-4))
