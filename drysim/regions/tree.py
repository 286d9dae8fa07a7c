"""Ward's tree of a set of values, and the ways to cut it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from drysim.arrays import Array, Index
from drysim.checks import check_integer, check_number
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
    """Ward's whole tree of a set of values, to cut at several counts. Make one with `grow`.

    Attributes
    ----------
    leaves : ndarray of shape (leaves, features)
        The distinct values [their own unit]. Equal values share one leaf.
    weights : ndarray
        How many values each leaf stands for [-].
    leaf_of : ndarray of int
        The leaf of each value given, or -1 where it was not finite [-].
    pairs : ndarray of int, shape (leaves - 1, 2)
        For each merge, from the lowest, one leaf of either cluster [-].
    heights : ndarray
        Of each merge, as in scipy: the square root of twice the rise in the sum of squares
        [the values' unit].
    exact : bool
        False if the lowest merges are approximate, which takes several features and either over
        300,000 values or over 2,000 along a smooth curve.

    See Also
    --------
    ward : The labels of one cut, and the method's source.

    Examples
    --------
    >>> tree = WardTree.grow([300, 301, 315, 330, 331])
    >>> tree.labels(2).tolist(), tree.labels(3).tolist()
    ([1, 1, 1, 2, 2], [1, 1, 2, 3, 3])
    """

    leaves: Array
    weights: Array
    leaf_of: Index
    pairs: Index
    heights: Array
    exact: bool

    @classmethod
    def grow(cls, values: ArrayLike) -> "WardTree":
        """Build the tree, in memory that grows only with the number of values.

        Parameters
        ----------
        values : array_like of shape (n,) or (n, features)
            Used as given, so scale the features first [any unit]. A row with a NaN is left out.

        Returns
        -------
        WardTree
            Every merge.
        """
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
        """The scatter that is left within the clusters.

        Parameters
        ----------
        count : int
            Of clusters. There are never more than leaves.

        Returns
        -------
        float
            The rms distance of the values from their cluster's mean [the values' unit].
        """
        below = self.heights[: len(self.leaves) - self._at_most(count)]
        return float(np.sqrt(np.sum(below**2) / 2 / self.weights.sum()))

    def count_for(
        self, n_regions: int | None = None, distance: float | None = None, negligible: float = 0
    ) -> int:
        """The number of clusters: as given, as a distance cuts the tree, or else chosen.

        Parameters
        ----------
        n_regions : int, optional
            The number of clusters. With neither it nor `distance`, it is that of clearly separate
            groups, or else the fewest that explain 90 % of the variance; at most 12.
        distance : float, optional
            The height at which to cut the tree, as in scipy [the values' unit]. Heights grow with
            the square root of the number of values.
        negligible : float, optional
            A chosen count stops once `spread` is this small [the values' unit].

        Returns
        -------
        int
            From 1 to the number of leaves.
        """
        if n_regions is not None and distance is not None:
            raise InputError("Give a count of regions or a distance, not both.")
        if n_regions is not None:
            return self._at_most(n_regions)
        if distance is not None:
            return 1 + int((self.heights > check_number("distance", distance, 0, above=True)).sum())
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
        """The cluster of each leaf.

        Parameters
        ----------
        count : int
            Of clusters. There are never more than leaves.

        Returns
        -------
        ndarray of int
            From 1, in the order of the clusters' means of the first feature [-].
        """
        size = len(self.leaves)
        joined = self.pairs[: size - self._at_most(count)].T
        graph = sparse.coo_array((np.ones(joined.shape[1]), tuple(joined)), (size, size))
        cluster = connected_components(graph, directed=False)[1]
        return ranked(cluster, self.leaves[:, 0], self.weights)

    def labels(self, count: int) -> Index:
        """The cluster of each value given.

        Parameters
        ----------
        count : int
            Of clusters. There are never more than leaves.

        Returns
        -------
        ndarray of int
            As `leaf_labels`, and 0 where a value was not finite [-].
        """
        return np.append(self.leaf_labels(count), 0)[self.leaf_of]

    def linkage(self, branches: int) -> tuple[Array, Index]:
        """The top of the tree, for `scipy.cluster.hierarchy.dendrogram`.

        Parameters
        ----------
        branches : int
            How many clusters to start from.

        Returns
        -------
        links : ndarray of shape (branches - 1, 4)
            A scipy linkage matrix, with heights in its third column [the values' unit].
        leaves : ndarray of int
            One leaf of each branch [-].
        """
        branches = self._at_most(branches)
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

    def _at_most(self, count: int) -> int:
        return min(check_integer("The count of regions", count, 1), len(self.leaves))


def ward(
    values: ArrayLike, n_regions: int | None = None, *, distance: float | None = None
) -> Index:
    """Cluster values by Ward's minimum-variance method.

    Each step joins the two clusters whose merger adds least to the sum of squares [1]_. The result
    is that of scipy's ``linkage(values, "ward")``, without its matrix of all distances.

    Parameters
    ----------
    values : array_like of shape (n,) or (n, features)
        Used as given, so scale the features first [any unit]. A row with a NaN is left out.
    n_regions : int, optional
        The number of clusters. With neither it nor `distance`, it is that of clearly separate
        groups, or else the fewest that explain 90 % of the variance; at most 12.
    distance : float, optional
        The height at which to cut the tree, as in scipy [the values' unit]. Heights grow with
        the square root of the number of values.

    Returns
    -------
    ndarray of int, shape (n,)
        Labels from 1 in the order of the first feature's mean, and 0 for a row with a NaN [-].

    References
    ----------
    .. [1] Ward, J. H., Jr. (1963). Hierarchical grouping to optimize an objective function.
       Journal of the American Statistical Association 58, 236-244. Second hand, from the
       reference lists of other clustering programs.

    Examples
    --------
    >>> ward([330, 300, float("nan"), 301, 315, 331], 3).tolist()
    [3, 1, 0, 1, 2, 3]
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
