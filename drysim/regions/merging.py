"""Ward's merges of weighted points, in memory that grows only with their number.

Merging two clusters never brings them nearer to a third, so any two that are each other's nearest
may be joined at once, and the tree is the one that joining the closest pair each time would give.
"""

import numpy as np
from scipy.spatial import KDTree

from drysim.arrays import Array, Index

Merges = tuple[Index, Array]
"""For each merge a point of either cluster, and the rise in the sum of squares."""

_FIRST_CANDIDATES = 4
_CHUNK = 500_000
_STALLED_SHARE = 0.01
_ALWAYS_EXACT = 2_000


def merge_line(values: Array, weights: Array) -> Merges:
    """For sorted values. On a line only neighbours ever join, so one pass with a stack does it."""
    waiting = list(zip(range(len(values)), values.tolist(), weights.tolist(), strict=True))[::-1]
    stack: list[tuple[tuple[int, float, float], float]] = []  # a cluster, and its cost to the left
    pairs, costs = [], []
    while waiting or len(stack) > 1:
        cost = np.inf
        if waiting and stack:
            (_, a, weight_a), (_, b, weight_b) = stack[-1][0], waiting[-1]
            cost = weight_a * weight_b / (weight_a + weight_b) * (a - b) ** 2
        if len(stack) < 2 or cost < stack[-1][1]:
            stack.append((waiting.pop(), cost))
            continue
        (second, b, weight_b), cost = stack.pop()
        first, a, weight_a = stack.pop()[0]
        weight = weight_a + weight_b
        waiting.append((first, a + (b - a) * weight_b / weight, weight))
        pairs.append((first, second))
        costs.append(cost)
    return np.array(pairs, dtype=np.intp).reshape(-1, 2), np.array(costs)


def merge_points(points: Array, weights: Array) -> tuple[Merges, bool]:
    """For several features. Also says whether every merge was exact."""
    centres, sizes, names = points.copy(), weights.copy(), np.arange(len(points))
    nearest, cost = np.zeros(len(points), np.intp), np.zeros(len(points))
    formed_at, stale = np.zeros(len(points)), np.ones(len(points), dtype=bool)
    pairs, costs, exact = [np.empty((0, 2), np.intp)], [np.empty(0)], True
    while len(centres) > 1:
        nearest[stale], cost[stale] = _nearest(centres, sizes, np.flatnonzero(stale))
        first = _mergers(nearest, cost)
        second = nearest[first]
        exact &= bool(np.all(cost[first] <= cost[second] * (1 + 1e-9)))
        # Rounding must not put a cluster's merge before the merges that formed it.
        formed_at[first] = np.maximum(cost[first], np.maximum(formed_at[first], formed_at[second]))
        pairs.append(np.stack([names[first], names[second]], axis=1))
        costs.append(formed_at[first])

        sizes[first] += sizes[second]
        share = sizes[second] / sizes[first]
        centres[first] += (centres[second] - centres[first]) * share[:, None]
        merged, kept = np.zeros(len(centres), dtype=bool), np.ones(len(centres), dtype=bool)
        merged[first], merged[second], kept[second] = True, True, False
        stale, nearest = (merged | merged[nearest])[kept], (kept.cumsum() - 1)[nearest[kept]]
        centres, sizes, names = centres[kept], sizes[kept], names[kept]
        cost, formed_at = cost[kept], formed_at[kept]
    return (np.concatenate(pairs), np.concatenate(costs)), exact


def _nearest(centres: Array, sizes: Array, asked: Index) -> tuple[Index, Array]:
    """The cheapest partner of each asked cluster, and the cost."""
    nearest, cost = np.zeros(len(asked), np.intp), np.full(len(asked), np.inf)
    # The cost depends on size as well as distance, so clusters of like size are searched together.
    size_class = np.log2(sizes).astype(int) // 2
    for members in sorted(
        (np.flatnonzero(size_class == c) for c in np.unique(size_class)), key=len
    )[::-1]:
        tree, smallest = KDTree(centres[members], balanced_tree=False), sizes[members].min()
        open_rows, count = np.arange(len(asked)), _FIRST_CANDIDATES
        while len(open_rows):
            count, still_open = min(count, len(members)), []
            for rows in np.array_split(open_rows, 1 + len(open_rows) * count // _CHUNK):
                own, size = asked[rows], sizes[asked[rows]]
                distance, found = tree.query(centres[own], k=range(1, count + 1))
                found = members[found]
                costs = distance**2 / (1 / size[:, None] + 1 / sizes[found])
                costs[found == own[:, None]] = np.inf
                best = (np.arange(len(rows)), costs.argmin(axis=1))
                better = costs[best] < cost[rows]
                nearest[rows[better]], cost[rows[better]] = found[best][better], costs[best][better]
                unseen_at_least = distance[:, -1] ** 2 / (1 / size + 1 / smallest)
                still_open.append(rows[(unseen_at_least < cost[rows]) & (count < len(members))])
            open_rows, count = np.concatenate(still_open), count * 4
    return nearest, cost


def _mergers(nearest: Index, cost: Array) -> Index:
    """The clusters that join their nearest in this round; none takes part twice."""
    own = np.arange(len(nearest))
    mutual = np.flatnonzero((nearest[nearest] == own) & (own < nearest))
    if len(mutual) > _STALLED_SHARE * len(own):
        return mutual
    # Ties, or points strung along a smooth curve, leave few mutual pairs. In a large set one
    # round per pair would take hours, so the pairs that are most nearly mutual join as well.
    excess = cost / np.maximum(cost[nearest], 1e-300)
    limit = np.quantile(excess, 0.2) if len(own) > _ALWAYS_EXACT else 1 + 1e-9
    candidates = np.flatnonzero(excess <= max(limit, excess.min()))
    taken: set[int] = set()
    chosen = []
    for cluster in candidates[np.argsort(excess[candidates], kind="stable")].tolist():
        if taken.isdisjoint(pair := (cluster, int(nearest[cluster]))):
            taken.update(pair)
            chosen.append(cluster)
    return np.array(chosen)
