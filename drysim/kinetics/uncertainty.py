"""The uncertainty of a least-squares estimate whose errors are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr, stdtrit

from drysim.arrays import Array

Z95 = 1.959963984540054
Rows = NDArray[np.intp]

_PRIOR_INDEPENDENT = 0.75  # More would undercover correlated errors; less, overcover the others.
_CORRELATIONS_TRIED = 24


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


def widening(degrees_of_freedom: int) -> float:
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
    jacobian: Array, residuals: Array, samples: Sequence[Rows], freedom: int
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


def _mixture_variance(weights: Array, variances: Array, freedom: int) -> float:
    """The variance of the normal law whose 95 % interval is that of a mixture of Student's."""
    deviations = np.sqrt(variances / variances.max())
    half_width = brentq(lambda x: weights @ stdtr(freedom, x / deviations) - 0.975, 0, 13)
    return float(variances.max() * (half_width / Z95) ** 2)


def autocorrelated(
    jacobian: Array, residuals: Array, samples: Sequence[Rows], relative_to: Array | None = None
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
class ResidualChecks:
    """Small p values say that residuals come in runs of one sign, or are not normal."""

    lag1: float
    durbin_watson: float
    runs_p: float
    normality_p: float


def check_residuals(residuals: Array, samples: Sequence[Rows]) -> ResidualChecks:
    """Lag-1 autocorrelation, Durbin-Watson, the runs test and Shapiro-Wilk, within samples."""
    from scipy.stats import shapiro

    if len(residuals) < 4 or np.ptp(residuals) < 1e-12:
        return ResidualChecks(np.nan, np.nan, np.nan, np.nan)
    now = np.concatenate([rows[1:] for rows in samples])
    before = np.concatenate([rows[:-1] for rows in samples])
    total = residuals @ residuals
    positive = residuals[np.concatenate(samples)]
    positive = positive[positive != 0] > 0
    count, pairs = len(positive), 2.0 * positive.sum() * (~positive).sum()
    runs_p = np.nan
    if pairs > count:
        excess = np.count_nonzero(np.diff(positive)) - pairs / count
        runs_p = 2 * ndtr(-abs(excess) * count / np.sqrt(pairs * (pairs - count) / (count - 1)))
    return ResidualChecks(
        lag1=float(residuals[now] @ residuals[before] / total),
        durbin_watson=float(np.sum((residuals[now] - residuals[before]) ** 2) / total),
        runs_p=float(runs_p),
        normality_p=float(shapiro(residuals[:: -(-len(residuals) // 5000)]).pvalue),
    )
