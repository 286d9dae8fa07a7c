"""Ward's tree of a set of values, and the ways to cut it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.regions.merging import merge_line, merge_points

MAX_POINTS = 10_000_000
MAX_AUTOMATIC_REGIONS = 12
EXPLAINED_SHARE = 0.9
_CLEAR_GAP = 4.0
_LARGEST_UNBINNED = 300_000
_BINS = 512


@dataclass(frozen=True)
class WardTree:
    """Equal values share one leaf. Merges are sorted from the lowest to the highest."""

    leaves: Array
    weights: Array
    leaf_of: Index
    """For each value given, or -1 where it was not finite."""
    pairs: Index
    heights: Array
    """As scipy's: the square root of twice the rise in the sum of squares."""
    exact: bool

    @classmethod
    def grow(cls, values: ArrayLike) -> "WardTree":
        points = _checked(values)
        finite = np.asarray(np.isfinite(points).all(axis=1))
        if not finite.any():
            raise InputError("There are no finite values to cluster.")
        points = points[finite]
        binned = points.shape[1] > 1 and len(points) > _LARGEST_UNBINNED
        step = float(np.ptp(points, axis=0).max()) / _BINS or 1.0
        leaf = _distinct_rows(np.round(points / step) if binned else points)
        weights = np.bincount(leaf).astype(float)
        leaves = np.stack([np.bincount(leaf, column) / weights for column in points.T], axis=1)
        if points.shape[1] == 1:
            (pairs, costs), exact = merge_line(leaves[:, 0], weights), True
        else:
            (pairs, costs), exact = merge_points(leaves, weights)
        order = np.argsort(costs, kind="stable")
        leaf_of = np.full(len(finite), -1)
        leaf_of[finite] = leaf
        return cls(
            leaves, weights, leaf_of, pairs[order], np.sqrt(2 * costs[order]), exact and not binned
        )

    def spread(self, count: int) -> float:
        """The rms distance of the values from their cluster's mean, with `count` clusters."""
        below = self.heights[: max(len(self.leaves) - count, 0)]
        return float(np.sqrt(np.sum(below**2) / 2 / self.weights.sum()))

    def count_for(
        self, n_regions: int | None, distance: float | None, negligible: float = 0
    ) -> int:
        """The number of clusters: as given, as `distance` cuts the tree, or else chosen."""
        if n_regions is not None and distance is not None:
            raise InputError("Give a count of regions or a distance, not both.")
        if n_regions is not None:
            if n_regions < 1 or n_regions != int(n_regions):
                raise InputError(f"The count of regions must be 1 or more, not {n_regions}.")
            return min(int(n_regions), len(self.leaves))
        if distance is not None:
            if not distance > 0:
                raise InputError(f"The distance must be above 0, not {distance}.")
            return 1 + int((self.heights > distance).sum())
        # Only ratios and spreads are used, which do not change with the number of points.
        counts = range(1, min(MAX_AUTOMATIC_REGIONS, len(self.leaves)) + 1)
        top = np.append(self.heights[::-1][: counts[-1]], 0.0)
        repeated = self.weights.sum() >= 2 * len(self.leaves)
        separate = [
            k
            for k in counts[1:]
            if top[k - 2] >= _CLEAR_GAP * top[k - 1] and (repeated or 2 * k <= len(self.leaves))
        ]
        enough = np.sqrt(1 - EXPLAINED_SHARE) * self.spread(1)
        count = max([*separate, next((k for k in counts if self.spread(k) <= enough), counts[-1])])
        return next((k for k in range(1, count) if self.spread(k) <= negligible), count)

    def leaf_labels(self, count: int) -> Index:
        """Numbered from 1 by the cluster's mean of the first feature."""
        size = len(self.leaves)
        joined = self.pairs[: size - count].T
        graph = sparse.coo_array((np.ones(joined.shape[1]), tuple(joined)), (size, size))
        cluster = connected_components(graph, directed=False)[1]
        return ranked(cluster, self.leaves[:, 0], self.weights)

    def labels(self, count: int) -> Index:
        """For each value given; 0 where it was not finite."""
        return np.append(self.leaf_labels(count), 0)[self.leaf_of]

    def linkage(self, branches: int) -> tuple[Array, Index]:
        """The top of the tree as a scipy linkage matrix, and one leaf of each of its branches."""
        branches = min(branches, len(self.leaves))
        branch = self.leaf_labels(branches) - 1
        node, size, rows = list(range(branches)), [1] * branches, []
        first = len(self.leaves) - branches
        for (a, b), height in zip(branch[self.pairs[first:]], self.heights[first:], strict=True):
            left, right = sorted((a, b))
            joined = (node[left], node[right])
            size.append(size[joined[0]] + size[joined[1]])
            rows.append([*joined, height, size[-1]])
            node = [len(size) - 1 if old in joined else old for old in node]
        return np.array(rows, dtype=float).reshape(-1, 4), np.unique(branch, return_index=True)[1]


def ward(
    values: ArrayLike, n_regions: int | None = None, *, distance: float | None = None
) -> Index:
    """Cluster values of shape (n,) or (n, features) by Ward's method, and return n labels.

    Labels count from 1 in the order of the first feature's mean, so put temperature first; a row
    with a NaN gets 0. Features are used as given: scale them first. `distance` cuts the tree at
    scipy's height, which grows with the square root of n. With neither it nor `n_regions`, the
    count is that of clearly separate groups, or else the fewest that explain 90 % of the variance.
    """
    tree = WardTree.grow(values)
    return tree.labels(tree.count_for(n_regions, distance))


def ranked(groups: Index, values: Array, weights: Array | None = None) -> Index:
    """Renumber `groups`, which count from 0, from 1 in the order of their mean value."""
    weights = np.ones(len(values)) if weights is None else weights
    means = np.bincount(groups, values * weights) / np.bincount(groups, weights)
    return 1 + np.argsort(np.argsort(means, kind="stable"))[groups]


def _checked(values: ArrayLike) -> Array:
    try:
        points = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("The values to cluster must be numbers.") from None
    if points.ndim not in (1, 2) or not points.size:
        raise InputError(f"Give values of shape (n,) or (n, features), not {points.shape}.")
    if len(points) > MAX_POINTS:
        raise InputError(f"{len(points):,} points are past the limit of {MAX_POINTS:,}. Thin them.")
    return points.reshape(len(points), -1)


def _distinct_rows(points: Array) -> Index:
    """Each row's rank among the distinct rows."""
    order = np.lexsort(points.T[::-1])
    is_new = np.append(False, np.diff(points[order], axis=0).any(axis=1))
    ranks = np.empty(len(points), np.intp)
    ranks[order] = is_new.cumsum()
    return ranks
