"""The uncertainty of a least-squares estimate whose errors are not independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtr, stdtrit

from drysim.arrays import Array, Index

Z95 = 1.959963984540054

ASSUMED_SPREAD = 0.08
"""Between runs, as the standard deviation of the logarithm of the rate constant."""
_SPREAD_WEIGHT = 4  # Degrees of freedom of that assumption: it allows 5 to 23 %.
_PRIOR_INDEPENDENT = 0.75  # More would undercover correlated errors; less, overcover the others.
_CORRELATIONS_TRIED = 24


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


def spanning(value: float, other: Estimate) -> Estimate:
    """`value`, from a model that may misfit, with an interval that holds `other`'s as well.

    A misfit is the same for every run, so it is a bias, and the gap to `other` measures it.
    """
    gap = value - other.value
    return Estimate(value, other.low + min(gap, 0), other.high + max(gap, 0))


def log_interval(value: float, relative_variance: float) -> Estimate:
    """A positive value with a 95 % interval that is even in its logarithm."""
    factor = math.exp(min(Z95 * math.sqrt(relative_variance), 50))
    return Estimate(value, value / factor, value * factor)


@dataclass(frozen=True)
class Uncertainty:
    """`Z95` standard deviations under `covariance` make a 95 % interval; likewise for `scatter`.

    Both are widened for having been estimated. `scatter` is the variance of one new weighing about
    its own sample's curve, and that curve's parameters have `replicates` times the covariance.
    """

    covariance: Array
    scatter: float
    method: str
    replicates: int = 0


def widening(degrees_of_freedom: float) -> float:
    """The factor on a variance that turns a normal 95 % interval into Student's."""
    return float(stdtrit(degrees_of_freedom, 0.975) / Z95) ** 2


def _orthonormal(jacobian: Array) -> tuple[Array, Array]:
    """An orthonormal basis of the columns, and the map from its coordinates to the parameters."""
    norms = np.linalg.norm(jacobian, axis=0)
    basis, singular, rotation = np.linalg.svd(jacobian / norms, full_matrices=False)
    return basis, rotation.T / singular / norms[:, None]


def independent(jacobian: Array, residuals: Array) -> Uncertainty:
    """The textbook result, for errors that are independent."""
    to_parameters = _orthonormal(jacobian)[1]
    freedom = len(residuals) - jacobian.shape[1]
    scatter = float(residuals @ residuals) / freedom * widening(freedom)
    return Uncertainty(scatter * to_parameters @ to_parameters.T, scatter, "independent errors")


def by_replicate(
    jacobian: Array, residuals: Array, samples: Sequence[Index], freedom: int
) -> Uncertainty | None:
    """A jackknife over whole samples, or None if some parameter rests on one sample alone."""
    basis, to_parameters = _orthonormal(jacobian)
    shifts, unexplained = [], 0.0
    for rows in samples:
        remaining = np.eye(basis.shape[1]) - basis[rows].T @ basis[rows]
        if np.linalg.eigvalsh(remaining)[0] < 1e-3:
            return None
        shifts.append(to_parameters @ np.linalg.solve(remaining, basis[rows].T @ residuals[rows]))
        own_curve = basis[rows] @ np.linalg.lstsq(basis[rows], residuals[rows])[0]
        unexplained += np.sum((residuals[rows] - own_curve) ** 2)
    count = len(samples)
    covariance = (count - 1) / count * np.transpose(shifts) @ shifts * widening(freedom)
    within = max(len(residuals) - count * basis.shape[1], 1)
    scatter = unexplained / within * widening(within)
    return Uncertainty(covariance, scatter, f"jackknife over {count} samples", count)


def between_runs(
    jacobian: Array, residuals: Array, samples: Sequence[Index], by_rate: Array
) -> tuple[Uncertainty, Array]:
    """What a random rate constant for each run does to a fit, and the residuals without it.

    `by_rate` is the model's derivative by the logarithm of the rate constant. The variance between
    runs has a scaled inverse chi-square prior, which the runs outweigh as their number grows.
    """
    basis, to_parameters = _orthonormal(jacobian)
    shifts = np.transpose([by_rate[rows] @ basis[rows] for rows in samples])
    sizes = np.maximum([by_rate[rows] @ by_rate[rows] for rows in samples], 1e-100)
    offsets = np.array([by_rate[rows] @ residuals[rows] for rows in samples]) / sizes
    # The fit absorbs part of each run's offset. What it leaves counts as degrees of freedom.
    seen = float(np.sum((np.eye(len(samples)) - shifts.T @ shifts / sizes[:, None]) ** 2))
    freedom = _SPREAD_WEIGHT + seen
    variance = (_SPREAD_WEIGHT * ASSUMED_SPREAD**2 + offsets @ offsets) / freedom
    within = residuals.copy()
    for rows, offset in zip(samples, offsets, strict=True):
        within[rows] -= offset * by_rate[rows]
    influence = to_parameters @ shifts
    how = "assumed" if seen < 0.5 else "partly assumed"
    method = f"{100 * math.sqrt(variance):.0f} % spread between runs, {how}"
    return Uncertainty(variance * widening(freedom) * influence @ influence.T, 0.0, method), within


def are_replicated(conditions: Array) -> bool:
    """Whether each run, a row of conditions in units of their least change, has a replicate."""
    alike = (np.abs(conditions[:, None] - conditions) < 0.4).all(axis=2)
    return bool(alike.sum(axis=1).min() > 1)


def _mixture_variance(weights: Array, variances: Array, freedom: int) -> float:
    """The variance of the normal law whose 95 % interval is that of a mixture of Student's."""
    scales = np.sqrt(variances / variances.max())
    half_width = brentq(lambda x: weights @ stdtr(freedom, x / scales) - 0.975, 0, 13)
    return float(variances.max() * (half_width / Z95) ** 2)


def autocorrelated(
    jacobian: Array, residuals: Array, samples: Sequence[Index], relative_to: Array | None = None
) -> Uncertainty:
    """For errors that follow an AR(1) process along each sample's weighings.

    A few dozen residuals say little about the correlation, and understate it. So no single value
    is plugged in: the interval averages over correlations, weighted by their restricted likelihood.
    `relative_to` is the fitted curve when the data were divided by their first weighing, whose
    error they then all share.
    """
    basis, to_parameters = _orthonormal(jacobian)
    size = basis.shape[1]
    # A ratio that is 1 by definition is no measurement.
    measured = np.abs(residuals) + np.abs(basis).sum(axis=1) > 1e-12
    runs = [run for rows in samples if len(run := rows[measured[rows]])]
    count = sum(map(len, runs))
    if count <= size or not residuals.any():
        return independent(jacobian, residuals)

    # Prior: independence, or else uniform in arcsin(phi), up to a memory as long as the run.
    edges = 1 - np.geomspace(1, 0.5 / max(map(len, runs)), _CORRELATIONS_TRIED + 1)
    phi = np.append(0.0, (edges[1:] + edges[:-1]) / 2)
    slab = np.diff(np.arcsin(edges))
    prior = np.append(_PRIOR_INDEPENDENT, (1 - _PRIOR_INDEPENDENT) * slab / slab.sum())

    columns = np.column_stack([basis, residuals / np.linalg.norm(residuals)])
    each = phi[:, None, None]
    whitened = np.tile(1e-12 * np.eye(size + 1), (len(phi), 1, 1))  # Exact data are singular.
    for run in runs:
        now, before, first = columns[run[1:]], columns[run[:-1]], columns[run[0]]
        cross = now.T @ before
        steps = now.T @ now - each * (cross + cross.T) + each**2 * (before.T @ before)
        whitened += steps / (1 - each**2) + np.outer(first, first)
    log_information = np.linalg.slogdet(whitened[:, :size, :size])[1]
    log_unexplained = np.linalg.slogdet(whitened)[1] - log_information
    freedom = count - size
    log_determinant = (count - len(runs)) * np.log1p(-(phi**2))
    likelihood = -0.5 * (log_determinant + log_information + freedom * log_unexplained)
    weights = prior * np.exp(likelihood - likelihood.max())
    weights /= weights.sum()
    variances = np.exp(log_unexplained) * (residuals @ residuals) / freedom

    spreads = np.zeros((len(phi), size, size))
    for rows in samples:
        influence = basis[rows]
        if relative_to is not None:
            influence[0] -= relative_to[rows] @ influence
        spectrum = np.fft.rfft(influence, 2 * len(rows), axis=0)
        by_lag = np.fft.irfft(spectrum[:, :, None] * spectrum[:, None].conj(), axis=0)[: len(rows)]
        one_way = np.tensordot(phi[:, None] ** np.arange(len(rows)), by_lag, 1)
        spreads += one_way + one_way.mT - by_lag[0]
    sizes = np.trace(spreads, axis1=1, axis2=2)
    shape = np.tensordot(weights / sizes, spreads, 1)
    covariance = _mixture_variance(weights, variances * sizes, freedom) * shape
    return Uncertainty(
        to_parameters @ covariance @ to_parameters.T,
        _mixture_variance(weights, variances, freedom),
        "AR(1) errors",
    )


@dataclass(frozen=True)
class Linearised:
    """A fit near its optimum. With late starts, its last parameter is the mean of their logs."""

    shape: Array
    """The Jacobian of the other parameters, less all that a change of the starts can undo."""
    residuals: Array
    samples: Sequence[Index]
    relative_to: Array | None = None
    """As for `autocorrelated`."""
    late: tuple[Array, Array] | None = None
    """The derivative by the log of the starts, and its fall for a unit of each other parameter."""
    start_bias: float = 0.0

    @property
    def jacobian(self) -> Array:
        if not self.late:
            return self.shape
        return np.column_stack([self.shape + np.outer(*self.late), self.late[0]])

    def undetermined(self, sizes: Array) -> list[int]:
        """Parameters whose textbook 95 % interval reaches further to each side than their size."""
        jacobian, sizes = self.jacobian, np.append(sizes, [1.0] * bool(self.late))
        if not np.all(np.abs(jacobian) < 1e100):
            return list(range(len(sizes)))
        noise = math.sqrt(self.residuals @ self.residuals / (len(jacobian) - len(sizes)))
        norms = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-100)
        _, singular, rotation = np.linalg.svd(jacobian / norms, full_matrices=False)
        inflation = np.linalg.norm(rotation.T / np.maximum(singular, 1e-14), axis=1)
        # The floor on the noise exposes a redundant parameter in exact data too.
        errors = max(noise, 1e-6) * inflation / (norms * sizes)
        return np.flatnonzero(Z95 * errors > 1).tolist()

    @property
    def singular(self) -> bool:
        norms = np.abs(self.jacobian).max(axis=0)
        if not np.all((norms > 1e-9) & (norms < 1e100)):
            return True
        return bool(np.linalg.cond(self.jacobian / norms) > 1e8)

    def within_runs(self) -> Uncertainty:
        return self._with_bias(
            autocorrelated(self.jacobian, self.residuals, self.samples, self.relative_to)
        )

    def _with_bias(self, found: Uncertainty) -> Uncertainty:
        """The start's interval widened by its possible bias, and the others as they follow it."""
        if not self.start_bias:
            return found
        follow = np.append(-np.linalg.lstsq(self.jacobian[:, :-1], self.jacobian[:, -1])[0], 1)
        variance = found.covariance[-1, -1]
        added = (math.sqrt(variance) + self.start_bias / Z95) ** 2 - variance
        return replace(found, covariance=found.covariance + added * np.outer(follow, follow))

    def jackknife(self, freedom: int) -> Uncertainty | None:
        found = by_replicate(self.shape, self.residuals, self.samples, freedom) if freedom else None
        if not (found and self.late):
            return found
        by_start, slopes = self.late
        with_start = np.vstack([np.eye(len(slopes)), -slopes])
        covariance = with_start @ found.covariance @ with_start.T
        covariance[-1, -1] += found.scatter / (by_start @ by_start)
        return self._with_bias(replace(found, covariance=covariance))

    def with_spread(self, by_rate: Array) -> Uncertainty:
        """Of the other parameters alone: the spread between runs, and the errors within them."""
        between, residuals = between_runs(self.shape, self.residuals, self.samples, by_rate)
        within, size = replace(self, residuals=residuals).within_runs(), self.shape.shape[1]
        covariance = between.covariance + within.covariance[:size, :size]
        return Uncertainty(covariance, within.scatter, between.method)
