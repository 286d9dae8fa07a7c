"""Scattered values onto a run's rectilinear cells, never reaching through a plate."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.spatial import KDTree

from drysim.arrays import Array
from drysim.cfd.results.datasets import SPACING, cells_dataset, tray_axes
from drysim.cfd.results.sampling import Cells, lattice
from drysim.chamber.geometry import Geometry
from drysim.chamber.grid import LEVELS, Lines, cell_centres
from drysim.chamber.mesh import Mesh
from drysim.chamber.shapes import Shape
from drysim.errors import InputError

SAME_PLACE = 1e-5
"""[m]. Files in single precision are no closer."""
_NEIGHBOURS = {2: 8, 3: 14}
_AT_ONCE = 50_000
_DAMPING = 1e-4
_MOST_PLANES = 250
_PLANE_GAP = 3.0
"""Layers are separate planes if they lie this many times as far apart as the points in them."""
_MOST_PLANE_CELLS = 4_000_000


@dataclass(frozen=True)
class Resampled:
    fields: xr.Dataset
    covered: Array
    """By cell: 1 if the source has points there, and 0 in a gap."""
    level: str
    planes: tuple[float, ...] = ()
    """The heights that the source holds, if it holds only planes."""


class Scatter:
    """Linear between the nearest points, and never past their range. `values` has a row each."""

    def __init__(self, points: Array, values: Array, plates: Sequence[Shape] = ()) -> None:
        self._points, self._values, self._plates = points, values, plates
        self._tree = KDTree(points, balanced_tree=False)
        self._count = min(_NEIGHBOURS[points.shape[1]], len(points))
        size = np.ptp(points, axis=0).prod() / len(points)
        self._usual_gap = 1.5 * size ** (1 / points.shape[1])

    def at(self, targets: Array, fill: bool) -> Array:
        """The values, and a last column that is 0 further from the points than they are from each
        other. There the nearest one counts, but beyond them all only if `fill` is set."""
        found = np.empty((len(targets), self._values.shape[1]))
        distance, nearest = self._tree.query(targets)
        found[:] = self._values[nearest]
        is_far = distance > self._usual_gap
        if is_far.any():
            anchors, which = np.unique(nearest[is_far], return_inverse=True)
            gaps = self._tree.query(self._points[anchors], [self._count // 2 + 1])[0][:, 0]
            is_far[is_far] = distance[is_far] > gaps[which]
        between = np.flatnonzero((distance > SAME_PLACE) & ~is_far)
        for start in range(0, len(between), _AT_ONCE):
            chosen = between[start : start + _AT_ONCE]
            found[chosen] = self._fitted(targets[chosen])
        if not fill:
            low, high = self._tree.mins - self._usual_gap, self._tree.maxes + self._usual_gap
            found[is_far & ((targets < low) | (targets > high)).any(axis=1)] = np.nan
        return np.column_stack([found, ~is_far])

    def _fitted(self, targets: Array) -> Array:
        distance, near = self._tree.query(targets, list(range(1, self._count + 1)))
        steps, values = self._points[near] - targets[:, None], self._values[near]
        is_seen = self._in_sight(targets, steps, distance[:, -1])
        weights = is_seen / distance**3
        weights /= weights.sum(axis=1, keepdims=True)
        centre = (weights[:, None] @ steps)[:, 0]
        offsets = steps - centre[:, None]
        moments = (offsets * weights[..., None]).transpose(0, 2, 1) @ offsets
        # Damped, for neighbours that all lie in one plane or line.
        moments += _DAMPING * distance[:, :1, None] ** 2 * np.eye(targets.shape[1])
        shares = weights * (1 - (offsets @ np.linalg.solve(moments, centre[..., None]))[..., 0])
        fitted = (shares[:, None] @ values)[:, 0]
        seen = np.where(is_seen[..., None], values, fitted[:, None] * np.nan)
        return np.clip(fitted, np.fmin.reduce(seen, axis=1), np.fmax.reduce(seen, axis=1))

    def _in_sight(self, targets: Array, steps: Array, reach: Array) -> NDArray[np.bool_]:
        is_seen = np.ones(steps.shape[:2], dtype=bool)
        for plate in self._plates:
            normal, others = plate.normal, plate.in_plane
            gap = plate.low[normal] - targets[:, normal]
            rows = np.flatnonzero(np.abs(gap) < reach)
            ahead, gap = steps[rows], gap[rows, None]
            is_past = ahead[..., normal] * np.sign(gap) > np.abs(gap) + SAME_PLACE
            share = gap / np.where(is_past, ahead[..., normal], 1)
            crossing = targets[rows][:, None, others] + ahead[..., others] * share[..., None]
            within = np.abs(crossing - plate.centre[others]) <= plate.extent[others] / 2
            is_seen[rows] &= ~(is_past & within.all(axis=2))
        return is_seen | ~is_seen.any(axis=1, keepdims=True)


def resample(
    positions: Array, values: Array, geometry: Geometry, level: str | None, fill: bool
) -> Resampled:
    """`values` has the columns temperature, speed and the velocity's three."""
    if planes := _planes(positions, geometry):
        return _from_planes(positions, values, geometry, planes, fill)
    mesh = Mesh(geometry, level) if level else _mesh_for(len(positions), geometry)
    centres, found = lattice(*mesh.centres)[mesh.air], np.full((*mesh.air.shape, 6), np.nan)
    if geometry.chamber.mesh.two_dimensional:
        positions = positions + np.array([0, 0, centres[0, 2]])
    scatter = Scatter(positions, values, [*geometry.plates, *geometry.partitions])
    found[mesh.air] = scatter.at(centres, fill)
    return _resampled(mesh.lines, found, Cells.of_mesh(mesh).barrier, mesh.level)


def _resampled(
    lines: Lines, values: Array, barrier: NDArray[np.uint8], level: str, *planes: float
) -> Resampled:
    fields = cells_dataset(lines, values[..., 0], values[..., 1], values[..., 2:5], barrier)
    return Resampled(fields, values[..., 5], level, planes)


def _mesh_for(count: int, geometry: Geometry) -> Mesh:
    """The mesh of just that size, which a file from drysim has, or else one as fine as the file."""
    meshes: list[Mesh] = []
    for level in LEVELS:
        try:
            meshes.append(Mesh(geometry, level))
        except InputError:
            if level == LEVELS[-1] and not meshes:
                raise
        cells = meshes[-1].cell_count if meshes else 0
        if cells == count or (cells > count and level != LEVELS[0]):
            break
    return meshes[-1]


def _planes(positions: Array, geometry: Geometry) -> list[NDArray[np.intp]]:
    """The points of each horizontal plane, from the lowest; none if they fill a volume."""
    order = np.argsort(positions[:, 1], kind="stable")
    heights = positions[order, 1]
    starts = np.flatnonzero(np.diff(heights) > 10 * SAME_PLACE) + 1
    if len(starts) >= _MOST_PLANES or geometry.chamber.mesh.two_dimensional:
        return []
    planes = np.split(order, starts)
    if max(np.ptp(positions[plane, 1]) for plane in planes) > 100 * SAME_PLACE:
        return []
    if len(planes) > max(3, len(geometry.trays)):
        largest = positions[max(planes, key=len)]
        spacing = np.sqrt(np.ptp(largest, axis=0)[[0, 2]].prod() / len(largest))
        if np.median(np.diff(heights)[starts - 1]) < _PLANE_GAP * spacing or not spacing:
            return []
    return planes


def _from_planes(
    positions: Array, values: Array, geometry: Geometry, planes: list[NDArray[np.intp]], fill: bool
) -> Resampled:
    """Each plane is a thin layer of cells, and the layer between two holds their mean. Sampling is
    then exact on the planes, linear between them and level beyond."""
    heights = [float(np.median(positions[plane, 1])) for plane in planes]
    x_lines, z_lines = _plane_lines(geometry, 2 * len(planes) + 1)
    x, z = cell_centres(x_lines), cell_centres(z_lines)
    targets = lattice(x, [0], z).reshape(-1, 3)[:, [0, 2]]
    maps = [
        Scatter(positions[plane][:, [0, 2]], values[plane])
        .at(targets, fill)
        .reshape(len(x), len(z), -1)
        for plane in planes
    ]
    layers = [maps[0], maps[0]]
    for below, above in pairwise(maps):
        layers += [(below + above) / 2, above]
    found = np.stack([*layers, maps[-1]], axis=1)
    thin = np.add.outer(heights, [-SAME_PLACE, SAME_PLACE]).ravel()
    floor, ceiling = geometry.bounds.low[1], geometry.bounds.high[1]
    y_lines = np.r_[min(floor, thin[0] - SAME_PLACE), thin, max(ceiling, thin[-1] + SAME_PLACE)]
    barrier = np.zeros(found.shape[:3], np.uint8)
    return _resampled((x_lines, y_lines, z_lines), found, barrier, "planes", *heights)


def _plane_lines(geometry: Geometry, layers: int) -> list[Array]:
    """Along x and z, with a cell's centre at each tray sample unless that takes too many cells."""
    bounds = geometry.bounds
    cells = layers * bounds.extent[[0, 2]].prod() / SPACING**2
    stride, found = np.ceil(np.sqrt(cells / _MOST_PLANE_CELLS)), []
    for axis, samples in zip((0, 2), tray_axes(geometry), strict=True):
        step = stride * (np.ptp(samples) / (len(samples) - 1) if len(samples) > 1 else SPACING)
        first, low, high = samples[0] - step / 2, bounds.low[axis], bounds.high[axis]
        inner = first + step * np.arange((low - first) // step, (high - first) // step + 1)
        found.append(
            np.r_[low, inner[(inner > low + SAME_PLACE) & (inner < high - SAME_PLACE)], high]
        )
    return found
