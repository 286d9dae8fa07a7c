"""Least squares with no starting values.

Linear parameters are solved exactly at every step (variable projection). The others are tried on a
grid, and MINPACK's Levenberg-Marquardt descends from the grid's best local minima.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dgels
from scipy.optimize import leastsq, minimize

from drysim.arrays import Array
from drysim.kinetics.model import Model

# A negative rate is no drying, but the optimum of a sum of exponentials often has one.
_GROWTH_RATES = (-6, -2, -0.7, -0.2, -0.02)
_RATES = (*_GROWTH_RATES, 0.03, 0.13, 0.3, 0.5, 0.75, 1.0, 1.35, 2.1, 4, 8, 20, 80, 600)
_EXPONENTS = (0.3, 0.5, 0.75, 1.0, 1.25, 1.6, 2.2, 3.5)
_SHAPES = (-3, -1, -0.3, 0.01, 0.1, 0.3, 0.6, 1.1, 2, 4, 10, 50)
_ONE_EXPONENTIAL = Model(lambda t, a, k: a * np.exp(-k * t))
_MAX_GRID = 7000
_SEARCH_POINTS = 120
_WALL = 1e50  # The residual where a model is undefined: Levenberg-Marquardt steps back from it.
_MAX_CANCELLATION = 1e7
_HOPELESS = 30  # A start whose sum of squares is this many times the best start's is not tried.


def block_means(values: Array, blocks: int) -> Array:
    """Means of consecutive runs of values, at most `blocks` of them, along the last axis."""
    count = values.shape[-1]
    if count <= blocks:
        return values
    edges = np.arange(blocks + 1) * count // blocks
    return np.add.reduceat(values, edges[:-1], axis=-1) / np.diff(edges)


def drying_time(time: Array, values: Array) -> float:
    """About when sorted values have made 63 % of their change: the unit of time for a search."""
    time, values = block_means(time, _SEARCH_POINTS), block_means(values, _SEARCH_POINTS)
    change = np.abs(values - values[0])
    progress = np.maximum.accumulate(change)
    return float(f"{max(np.interp(0.63 * progress[-1], progress, time), 1e-3 * time[-1]):.3g}")


def descend(
    residuals: Callable[[Array], Array], start: Array, tolerance: float, steps: int
) -> tuple[Array, float]:
    """The nearest least-squares optimum and its sum of squares."""

    def walled(values: Array) -> Array:
        found = residuals(values)
        return found if found.dot(found) < _WALL else np.full(found.shape, _WALL)

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        limit = steps * (len(start) + 1)
        values = leastsq(walled, start, ftol=tolerance, xtol=1e-12, maxfev=limit, factor=1.0)[0]
        final = walled(values)
        return values, float(final @ final)


class _Projection:
    """A model and data as a function of the nonlinear parameters alone."""

    def __init__(self, model: Model, time: Array, values: Array) -> None:
        self.model, self.time, self.values = model, time, values
        self.nonlinear = [i for i in range(len(model.parameters)) if i not in model.linear]
        self.largest_term = _MAX_CANCELLATION * np.abs(values).max()
        # One call gives the model with all linear parameters 0, and with each in turn 1.
        self.arguments: list[Any] = [None] * len(model.parameters)
        for index, unit in zip(model.linear, np.eye(len(model.linear) + 1)[1:], strict=True):
            self.arguments[index] = unit[:, None]

    def _evaluate(self, nonlinear: Sequence[Any] | Array) -> Array:
        for index, value in zip(self.nonlinear, nonlinear, strict=True):
            self.arguments[index] = value
        return self.model.function(self.time, *self.arguments)

    def solve(self, nonlinear: Array) -> tuple[Array, Array]:
        """The best linear parameters, and the residuals with them."""
        curves = self._evaluate(nonlinear)
        if not self.model.linear:
            return np.empty(0), self.values - curves
        offset = curves[0]
        basis, target = curves[1:] - offset, self.values - offset
        _, solution, singular = dgels(basis.T, target)
        linear = solution[: len(basis)]
        if singular or not abs(linear[0]) * abs(basis[0, 0] + basis[0, 1]) < self.largest_term:
            return linear, np.full(target.shape, np.nan)
        return linear, target - linear.dot(basis)

    def residuals(self, nonlinear: Array) -> Array:
        return self.solve(nonlinear)[1]

    def sums_of_squares(self, grid: Array) -> Array:
        curves = self._evaluate(grid.T[..., None, None])
        residuals = self.values - curves[:, 0]
        if self.model.linear:
            basis = curves[:, 1:] - curves[:, :1]
            basis /= np.sqrt(np.einsum("gpn,gpn->gp", basis, basis))[..., None]
            normal = basis @ basis.mT + 1e-13 * np.eye(basis.shape[1])
            linear = np.linalg.solve(normal, basis @ residuals[..., None])
            residuals = residuals - (linear.mT @ basis)[:, 0]
        return np.fmin(np.einsum("gn,gn->g", residuals, residuals), np.inf)  # NaN to infinity


def _axis(model: Model, index: int) -> Sequence[float]:
    name, power = model.parameters[index], model.time_powers[index]
    if name in model.starts:
        return model.starts[name]
    if name in model.time_powers:
        return _EXPONENTS
    if isinstance(power, str) or power > 0:
        return _RATES
    return [1 / rate for rate in _RATES] if power < 0 else _SHAPES


@lru_cache(maxsize=256)
def _grid(model: Model) -> tuple[Array, NDArray[np.bool_]]:
    """Values of the nonlinear parameters to try, and where each lies in the full lattice."""
    free = [i for i in range(len(model.parameters)) if i not in model.linear]
    axes = [_axis(model, index) for index in free]
    while math.prod(map(len, axes)) > _MAX_GRID:
        longest = max(range(len(axes)), key=lambda i: len(axes[i]))
        axes[longest] = axes[longest][1::2]
    lattice = np.meshgrid(*axes, indexing="ij")
    by_name = {model.parameters[index]: axis for index, axis in zip(free, lattice, strict=True)}
    kept = np.ones(lattice[0].shape, dtype=bool)
    for first, second in pairwise(model.interchangeable):
        kept &= by_name[first] < by_name[second]
    return np.stack([axis[kept] for axis in lattice], axis=1, dtype=float), kept


def _slide_along_edge(problem: _Projection, best: Array) -> Array:
    """Finish a descent that stopped where the model ceases to be defined."""
    if len(best) < 2 or np.isfinite(problem.sums_of_squares(best * _nudges(len(best)))).all():
        return best

    def total(values: Array) -> float:
        return np.fmin(np.sum(problem.residuals(values) ** 2), _WALL)

    return minimize(total, best, method="Nelder-Mead", options={"xatol": 1e-5, "maxfev": 300}).x


@cache
def _nudges(size: int) -> Array:
    return 1 + 1e-3 * np.concatenate([np.eye(size), -np.eye(size)])


def _main_rate(problem: _Projection) -> float:
    single = _Projection(_ONE_EXPONENTIAL, problem.time, problem.values)
    return float(np.clip(descend(single.residuals, np.ones(1), 1e-4, 10)[0][0], 0.1, 10))


def _starts(problem: _Projection) -> Array:
    """The best grid points that no neighbour along an axis beats."""
    grid, kept = _grid(problem.model)
    if terms := problem.model.interchangeable:
        # A small term shows on the grid only where the main term's rate is nearly exact.
        is_rate = [problem.model.parameters[index] in terms for index in problem.nonlinear]
        grid = grid * np.where(is_rate, _main_rate(problem), 1)
    sums = np.full(kept.shape, np.inf)
    sums[kept] = problem.sums_of_squares(grid)
    lowest = np.isfinite(sums)
    for axis in range(sums.ndim):
        along, flags = sums.swapaxes(0, axis), lowest.swapaxes(0, axis)
        flags[1:] &= along[1:] < along[:-1]
        flags[:-1] &= along[:-1] <= along[1:]
    several_optima = problem.model.linear or problem.model.starts or sums.ndim > 2
    tried = 3 * sums.ndim if several_optima else 1
    order = np.argsort(sums[lowest])[:tried]
    best = sums[lowest][order]
    return grid[lowest[kept]][order[best <= _HOPELESS * best[:1]]]


def best_parameters(model: Model, time: Array, values: Array) -> Array | None:
    """The least-squares parameters for sorted data, or None if the model is nowhere finite."""
    problem = _Projection(model, time, values)
    best = np.empty(0)
    with np.errstate(all="ignore"):
        if problem.nonlinear:
            rough = problem
            if len(time) > _SEARCH_POINTS:
                rough = _Projection(model, *block_means(np.stack([time, values]), _SEARCH_POINTS))
            starts = _starts(rough)
            if not len(starts):
                return None
            best = starts[0]
            if len(starts) > 1:
                optima = [descend(rough.residuals, start, 1e-4, 15) for start in starts]
                best = min(optima, key=lambda optimum: optimum[1])[0]
            best = descend(problem.residuals, best, 1e-13, 25)[0]
            if model.starts:
                best = _slide_along_edge(problem, best)
        linear, residuals = problem.solve(best)
    parameters = np.empty(len(model.parameters))
    parameters[problem.nonlinear], parameters[list(model.linear)] = best, linear
    return parameters if np.isfinite(residuals).all() else None
