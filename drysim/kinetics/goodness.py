"""Goodness of fit: information criteria, and checks on the residuals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from drysim.arrays import Array, Index


def aicc(sse: float, points: int, parameters: int) -> float:
    """Akaike's criterion for small samples, counting the error variance. NaN where undefined."""
    size = parameters + 1
    if points <= size + 1:
        return math.nan
    return deviance(sse, points) + 2 * size * points / (points - size - 1)


def deviance(sse: float, points: int) -> float:
    # Below rounding error all fits are exact, and the simplest should win.
    return points * math.log(max(sse / points, 1e-18))


def rank_key(aicc: float, reduced_chi_square: float) -> tuple[bool, float]:
    return (True, reduced_chi_square) if math.isnan(aicc) else (False, aicc)


@dataclass(frozen=True)
class ResidualChecks:
    """Small p values say that residuals come in runs of one sign, or are not normal."""

    lag1: float
    durbin_watson: float
    runs_p: float
    normality_p: float


def check_residuals(residuals: Array, samples: Sequence[Index]) -> ResidualChecks:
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
