"""How single pieces depart from a common trajectory: a nonlinear mixed-effects model.

A piece's departure is one Gaussian vector: the log of its own rate multiplier, and then an addition
to each coefficient of the trajectory. These are the random effects. Their mean is linear in what is
known at the start. Frames narrow them by Bayes' rule, with the curve linearised about the
multiplier found so far.

References
----------
.. [1] MacKay, D. J. C. (1992). Bayesian interpolation. Second hand, from scikit-learn's
   BayesianRidge.
"""

from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array, Index
from drysim.ml.colour.basis import SIZE, roughness
from drysim.ml.colour.prior import Trajectory

_ROUNDS = 15
_ASSUMED_PIECES = 5
"""The assumed spread counts for as much as this many pieces in training."""
_ASSUMED_SHARE = 0.2
"""Of the scatter about the trajectory, what is at first put down to the additions."""
_SHARED_ERRORS = 2.0
"""Neighbouring frames err alike, so that this many of them count as one."""
_FREE = 10.0
_STEPS = 5
_NUDGE = 1e-3
_LEAST_NOISE = 0.05
"""In units of colour."""
_MOST_LOG_RATE = 2.0
_FIRST_LOG_RATE_SD = 0.2
_FIRST_SLOPE_VARIANCE = 0.05


@dataclass(frozen=True)
class Frames:
    """By row: what is known of one piece."""

    predictors: Array
    origin: Array
    """When the change is counted from, in reduced time [s]."""
    time: Array
    """Likewise, by turn; NaN where there is no frame."""
    change: Array
    """By turn and channel."""


@dataclass(frozen=True)
class Population:
    slopes: Array
    """From the predictors to the mean departure."""
    spread: Array
    """The covariance of departures about that."""
    noise: Array
    """The covariance of a frame's channels about its piece's curve."""


def curves(trajectory: Trajectory, own: Array, time: Array, origin: Array) -> tuple[Array, Array]:
    """By row and turn, for rows with the departures `own`: the change, and the functions."""
    rate = np.exp(own[:, :1].clip(-_MOST_LOG_RATE, _MOST_LOG_RATE))
    functions, first = (trajectory.functions(each * rate) for each in (time, origin[:, None]))
    # The additions need not start at zero, since the first photo has its error too.
    change = (functions - first) @ trajectory.coefficients
    return change + functions @ own[:, 1:].reshape(len(own), SIZE, change.shape[-1]), functions


def _step(
    trajectory: Trajectory, population: Population, frames: Frames, own: Array
) -> tuple[Array, Array, Array, Array]:
    """One Gauss-Newton step: the departures, their covariances, and the linearised problem."""
    known, time = np.isfinite(frames.time)[..., None], np.nan_to_num(frames.time)
    change, functions = curves(trajectory, own, time, frames.origin)
    nudged = curves(trajectory, own + _NUDGE * np.eye(own.shape[1])[0], time, frames.origin)[0]
    rows, turns, channels = change.shape
    by_coefficient = functions[:, :, None, :, None] * np.eye(channels)[:, None]
    slopes = known[..., None] * np.concatenate(
        [
            ((nudged - change) / _NUDGE)[..., None],
            by_coefficient.reshape(rows, turns, channels, SIZE * channels),
        ],
        axis=-1,
    )
    target = known * (frames.change - change) + (slopes @ own[:, None, :, None])[..., 0]
    whiten = np.linalg.inv(np.linalg.cholesky(population.noise))
    design = (whiten @ slopes).reshape(rows, turns * channels, own.shape[1])
    precision, across = np.linalg.inv(population.spread), design.transpose(0, 2, 1)
    covariance = np.linalg.inv(precision + across @ design)
    pull = across @ (target @ whiten.T).reshape(rows, turns * channels, 1)
    pull += (frames.predictors @ population.slopes @ precision)[..., None]
    return (covariance @ pull)[..., 0], covariance, slopes, target


def likely_departures(trajectory: Trajectory, population: Population, frames: Frames) -> Array:
    """Two for each row, on a first axis: its rate a standard deviation below and above the mode.

    The mean of their curves rounds off a sharp turn whose time is still in doubt.
    """
    own = frames.predictors @ population.slopes
    for _ in range(_STEPS):
        own, covariance = _step(trajectory, population, frames, own)[:2]
    aside = covariance[:, 0] / np.sqrt(covariance[:, :1, 0])
    return np.array([own - aside, own + aside])


def fit_population(trajectory: Trajectory, frames: Frames, kinds: Index) -> Population:
    """By expectation-maximisation. Predictors of one of the `kinds` share their relevance."""
    rows, _, channels = frames.change.shape
    count, least = np.isfinite(frames.time).sum(), _LEAST_NOISE**2 * np.eye(channels)
    own = np.zeros((rows, 1 + SIZE * channels))
    expected = curves(trajectory, own, frames.time, frames.origin)[0]
    misfit = np.nan_to_num(frames.change - expected).reshape(-1, channels)
    scatter = misfit.T @ misfit / count + least
    smooth = np.linalg.inv(np.eye(SIZE) + 0.1 * roughness(1) + 0.001 * roughness(2))
    assumed = np.zeros((own.shape[1],) * 2)
    assumed[0, 0] = _FIRST_LOG_RATE_SD**2
    assumed[1:, 1:] = _ASSUMED_SHARE * np.kron(smooth / np.trace(smooth), scatter)
    population = Population(np.zeros((len(kinds), own.shape[1])), assumed, scatter / 4)
    regression = _Regression(frames.predictors, kinds, own.shape[1])
    for _ in range(_ROUNDS):
        own, covariance, slopes, target = _step(trajectory, population, frames, own)
        found, spent = regression.refined(own, population.spread)
        left = own - frames.predictors @ found
        spread = left.T @ left + covariance.sum(axis=0) + spent + _ASSUMED_PIECES * assumed
        misfit = (target - (slopes @ own[:, None, :, None])[..., 0]).reshape(-1, channels)
        doubt = (slopes.reshape(rows, -1, own.shape[1]) @ covariance).reshape(slopes.shape)
        noise = misfit.T @ misfit + np.tensordot(doubt, slopes, ([0, 1, 3], [0, 1, 3]))
        population = Population(found, spread / (rows + _ASSUMED_PIECES), noise / count + least)
    return Population(population.slopes, population.spread, population.noise * _SHARED_ERRORS)


class _Regression:
    """Ridge regression whose penalties are learned, by MacKay's updates of the evidence.

    A slope's variance is the product of one for its predictor and one for its direction, so that a
    predictor which tells nothing fades out. The first predictor is the constant, and is left free.
    """

    def __init__(self, predictors: Array, kinds: Index, directions: int) -> None:
        self._predictors, self._alike = predictors, kinds[:, None] == kinds
        self._by_predictor = np.full(len(kinds), _FIRST_SLOPE_VARIANCE)
        self._by_direction = np.ones(directions)

    def refined(self, own: Array, spread: Array) -> tuple[Array, Array]:
        """The slopes, and the scatter that fitting them took out of the residuals."""
        variances, axes = np.linalg.eigh(spread)
        colouring = np.sqrt(variances)[:, None] * axes.T
        allowed, predictors = np.outer(self._by_direction, self._by_predictor), self._predictors
        allowed[:, 0] = _FREE
        doubt = np.linalg.inv(predictors.T @ predictors + np.eye(len(allowed.T)) / allowed[:, None])
        slopes = np.einsum("dpq,qd->dp", doubt, predictors.T @ own @ np.linalg.inv(colouring))
        used = 1 - np.einsum("dpp->dp", doubt) / allowed
        size = self._alike @ (slopes**2 / self._by_direction[:, None]).sum(axis=0)
        self._by_predictor = (size + 1e-4) / (self._alike @ used.sum(axis=0) + 0.1)
        size = (slopes**2 / self._by_predictor)[:, 1:].sum(axis=1)
        self._by_direction = (size + 1) / (used[:, 1:].sum(axis=1) + 1)
        return slopes.T @ colouring, colouring.T * used.sum(axis=1) @ colouring
