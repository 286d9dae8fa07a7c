"""Interpolation between cell centres that never reaches through a plate or into a solid."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from drysim.arrays import Array
from drysim.chamber.grid import Lines, cell_centres
from drysim.chamber.mesh import OPEN, Mesh, along
from drysim.chamber.shapes import TOLERANCE


@dataclass(frozen=True)
class Cells:
    """A rectilinear grid. Bit `axis` of `barrier` marks a part on a cell's upper face."""

    lines: Lines
    air: NDArray[np.bool_]
    barrier: NDArray[np.uint8]

    @classmethod
    def of_mesh(cls, mesh: Mesh) -> "Cells":
        barrier = np.zeros(mesh.air.shape, np.uint8)
        for axis, labels in enumerate(mesh.labels):
            barrier[labels[along(axis, slice(1, None))] != OPEN] += 1 << axis
        return cls(mesh.lines, mesh.air, barrier)

    @classmethod
    def of_fields(cls, fields: xr.Dataset) -> "Cells":
        bounds = (fields[f"{axis}_bounds"].values for axis in "xyz")
        lines = tuple(np.append(pairs[:, 0], pairs[-1, 1]) for pairs in bounds)
        return cls(lines, ~np.isnan(fields["temperature"].values), fields["barrier"].values)

    def weights(self, points: ArrayLike) -> sparse.csr_array:
        """The matrix from flattened cell values to `points`. Rows outside the air are empty."""
        points = np.asarray(points, dtype=float).reshape(-1, 3)
        home = [_cell_of(line, points[:, axis]) for axis, line in enumerate(self.lines)]
        inside = self.air[tuple(home)]
        choices = []
        for axis, line in enumerate(self.lines):
            position, centres = points[:, axis], cell_centres(line)
            inside &= (position >= line[0] - TOLERANCE) & (position <= line[-1] + TOLERANCE)
            offset = position - centres[home[axis]]
            other = np.clip(home[axis] + np.where(offset > 0, 1, -1), 0, len(centres) - 1)
            lower = (*home[:axis], np.minimum(home[axis], other), *home[axis + 1 :])
            reachable = (other != home[axis]) & (self.barrier[lower] & (1 << axis) == 0)
            gap = centres[other] - centres[home[axis]]
            share = np.divide(offset, gap, out=np.zeros_like(offset), where=reachable)
            choices.append([(home[axis], 1 - share), (other, share)])

        columns = np.empty((len(points), 8), np.int32)
        shares = np.empty((len(points), 8))
        for corner, ((i, a), (j, b), (k, c)) in enumerate(product(*choices)):
            columns[:, corner] = np.ravel_multi_index((i, j, k), self.air.shape)
            shares[:, corner] = np.where(inside & self.air[i, j, k], a * b * c, 0)
        shares /= np.where(inside, shares.sum(axis=1), 1)[:, None]
        rows = np.arange(0, shares.size + 1, 8)
        matrix = sparse.csr_array(
            (shares.ravel(), columns.ravel(), rows), (len(points), self.air.size)
        )
        matrix.eliminate_zeros()
        return matrix


def _cell_of(line: Array, position: Array) -> NDArray[np.intp]:
    return np.clip(np.searchsorted(line, position, side="right") - 1, 0, len(line) - 2)


def interpolate(weights: sparse.csr_array, field: Array) -> Array:
    """A scalar or vector field at the points of `weights`; NaN where there is no air."""
    values = weights @ field.reshape(weights.shape[1], *field.shape[3:])
    values[np.diff(weights.indptr) == 0] = np.nan
    return values


def lattice(x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Array:
    """Every combination of the three, as points of shape (x, y, z, 3)."""
    return np.stack(np.meshgrid(x, y, z, indexing="ij"), axis=-1)
