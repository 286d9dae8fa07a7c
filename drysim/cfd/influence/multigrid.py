"""Solving one convection-diffusion matrix for many right-hand sides at once.

A sparse factorisation takes minutes on a fine mesh. Here every pass over the matrix serves all
columns: Gauss-Seidel sweeps and a coarse correction, inside BiCGStab.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from drysim.arrays import Array
from drysim.errors import SolverError
from drysim.io.compiled import compiled

_COARSE_CELLS = 5_000
_TOLERANCE = 1e-6
_MAX_ITERATIONS = 400


@compiled(fastmath=True)
def _sweep_both_ways(
    starts: NDArray, columns: NDArray, values: Array, right: Array, x: Array
) -> None:
    size, width = x.shape
    total = np.empty(width)
    for turn in range(2 * size):
        row, diagonal = turn if turn < size else 2 * size - 1 - turn, 1.0
        for k in range(width):
            total[k] = right[row, k]
        for entry in range(starts[row], starts[row + 1]):
            column, value = columns[entry], values[entry]
            if column == row:
                diagonal = value
            else:
                for k in range(width):
                    total[k] -= value * x[column, k]
        for k in range(width):
            x[row, k] = total[k] / diagonal


class BlockSolver:
    def __init__(self, matrix: sparse.csr_array, cells: NDArray[np.intp]) -> None:
        """`cells` holds the three grid indices of each row."""
        self._matrix = matrix
        edge = max(
            2, round((len(cells) / _COARSE_CELLS) ** (1 / np.count_nonzero(np.ptp(cells, axis=0))))
        )
        block = np.unique(cells // edge, axis=0, return_inverse=True)[1].ravel()
        # A block that a plate cuts in two becomes two coarse cells.
        links = matrix.tocoo()
        within = block[links.row] == block[links.col]
        graph = sparse.coo_array(
            (links.data[within], (links.row[within], links.col[within])), matrix.shape
        )
        self._group = connected_components(graph, directed=False)[1]
        self._gather = sparse.csr_array((np.ones(len(cells)), (self._group, np.arange(len(cells)))))
        self._gathered_matrix = self._gather @ matrix
        self._coarse = splu(
            (self._gathered_matrix @ self._gather.T).tocsc(), permc_spec="MMD_AT_PLUS_A"
        )

    def _precondition(self, right: Array) -> Array:
        matrix, x = self._matrix, np.zeros_like(right)
        _sweep_both_ways(matrix.indptr, matrix.indices, matrix.data, right, x)
        coarse = self._coarse.solve(self._gather @ right - self._gathered_matrix @ x)
        x += np.ascontiguousarray(coarse)[self._group]
        _sweep_both_ways(matrix.indptr, matrix.indices, matrix.data, right, x)
        return x

    def solve(self, right: Array) -> Array:
        x, residual = np.zeros_like(right), right.copy()
        direction, enough = right.copy(), _TOLERANCE**2 * _dot(right, right)
        # The sources are too narrow to serve as BiCGStab's fixed vector.
        shadow = np.random.default_rng(0).uniform(size=len(right))
        along = shadow @ residual
        for _ in range(_MAX_ITERATIONS):
            is_open = _dot(residual, residual) > enough
            if not is_open.any():
                return x
            step = self._precondition(direction)
            image = self._matrix @ step
            alpha = _ratio(along, shadow @ image) * is_open
            x += alpha * step
            residual -= alpha * image
            step = self._precondition(residual)
            second = self._matrix @ step
            omega = _ratio(_dot(second, residual), _dot(second, second)) * is_open
            x += omega * step
            residual -= omega * second
            before, along = along, shadow @ residual
            direction -= omega * image
            direction *= _ratio(along * alpha, before * omega)
            direction += residual
        raise SolverError("The influence coefficients did not converge. Try another mesh level.")


def _dot(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second)


def _ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom != 0)
