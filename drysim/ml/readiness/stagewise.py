"""A linear regression for each stage of the process, which finds the features that matter.

Every frame of a piece has the same answer, so there are only as many facts as pieces. The spread of
each feature's weights is therefore chosen by the evidence (MacKay's updates), with each piece
counted once in a stage. A feature that tells nothing gets none.

References
----------
.. [1] MacKay, D. J. C. (1992). Bayesian interpolation. Second hand, from scikit-learn's
   BayesianRidge.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from drysim.arrays import Array, Index
from drysim.ml.splits import Chosen

KNOTS = np.array([0, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.6, 2.5])
"""The stages, in the prior's ready times. Between two, the answers of both are blended."""
_SHARED = 0.7 ** np.abs(np.subtract.outer(*[np.arange(len(KNOTS))] * 2))
"""How much the evidence at one stage counts at another."""
_ROUNDS = 15
_FIRST_SPREAD = 0.01
_LEVEL_SPREAD = 0.1
_ASSUMED_NOISE = 0.1
_FURTHEST = 5.0
_FURTHEST_ANSWER = 3.0
"""In mean absolute deviations."""
_RIDGE = np.diag([1e-3, 1e-2, 1e-4])


@dataclass(frozen=True)
class Rows:
    """One for each query."""

    piece: Index
    numbers: NDArray[np.float32]
    """By row, feature and number, on one scale."""
    stage: Array
    log_time: Array
    """The log of the prior's ready time, less that at the usual settings."""

    def by_knot(self) -> Iterator[tuple[int, Index, Array, Array]]:
        """Each knot that has rows: those, their shares in it, and the terms of their usual look."""
        place = np.interp(self.stage, KNOTS, np.arange(len(KNOTS)))
        for knot in range(int(place.min()), int(np.ceil(place.max())) + 1):
            if len(rows := np.flatnonzero(np.abs(place - knot) < 1)):
                offset = np.minimum(self.stage[rows], KNOTS[-1]) - KNOTS[knot]
                terms = np.array([np.ones(len(rows)), self.log_time[rows], offset]).T
                yield knot, rows, 1 - np.abs(place[rows] - knot), terms

    def unusual(self, rows: Index, terms: Array, usual: Array) -> Array:
        return self.numbers[rows].reshape(len(rows), -1) - terms @ usual


class _Stage:
    """The regression at one knot. Its last weight is that of a constant."""

    def __init__(self, inputs: Array, weights: Array, answers: Array, censored: Chosen) -> None:
        self.inputs = np.column_stack([inputs, np.ones(len(inputs))])
        self.weights, self.limits, self.censored = weights, answers[censored], censored
        self.gram = (self.inputs.T * weights) @ self.inputs
        self.answers, self.unsure = answers.copy(), 0.0
        self.noise = (weights @ answers**2 + _ASSUMED_NOISE**2) / (weights.sum() + 1)

    def solve(self, variances: Array) -> tuple[Array, Array]:
        """The weights, and how far the data determine each, from 0 to 1."""
        variances = np.append(variances, _LEVEL_SPREAD**2)
        covariance = np.linalg.inv(self.gram / self.noise + np.diag(1 / variances))
        slopes = covariance @ ((self.weights * self.answers) @ self.inputs) / self.noise
        determined, fitted = 1 - covariance.diagonal() / variances, self.inputs @ slopes
        self._fill_in(fitted[self.censored])
        squares = self.weights @ (self.answers - fitted) ** 2 + self.unsure + _ASSUMED_NOISE**2
        self.noise = squares / (max(self.weights.sum() - determined.sum(), 0) + 1)
        return slopes, determined

    def _fill_in(self, fitted: Array) -> None:
        """A right-censored answer is imputed as its expected value beyond the limit."""
        z = (self.limits - fitted) / np.sqrt(self.noise)
        beyond = np.exp(-(z**2) / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)
        self.answers[self.censored] = fitted + np.sqrt(self.noise) * beyond
        self.unsure = self.noise * self.weights[self.censored] @ (1 - beyond * (beyond - z))


def _winsorised(answers: Array) -> Array:
    """Or one odd piece would lend weight to whatever sets its look apart."""
    middle = np.median(answers)
    reach = _FURTHEST_ANSWER * np.abs(answers - middle).mean()
    return answers.clip(middle - reach, middle + reach)


def fit_stagewise(rows: Rows, answers: Array, censored: Chosen) -> dict[str, Array]:
    """`censored` marks the answers that are right-censored: only lower limits."""
    features, each = rows.numbers.shape[1:]
    usual = np.zeros((len(KNOTS), 3, features * each))
    scales = np.zeros((len(KNOTS), features * each))
    stages, answers = {}, _winsorised(answers)
    for knot, own, shares, terms in rows.by_knot():
        weights = shares / np.maximum(np.bincount(rows.piece[own], shares), 1)[rows.piece[own]]
        weighted, numbers = terms.T * weights, rows.unusual(own, terms, usual[knot])
        usual[knot] = np.linalg.solve(weighted @ terms + _RIDGE, weighted @ numbers)
        unusual = numbers - terms @ usual[knot]
        spread = np.sqrt(weights @ unusual**2 / weights.sum())
        scales[knot] = (spread > 1e-3) / np.maximum(spread, 1e-3)
        inputs = (unusual * scales[knot]).clip(-_FURTHEST, _FURTHEST)
        stages[knot] = _Stage(inputs, weights, answers[own], censored[own])
    variances = np.full((len(KNOTS), features), _FIRST_SPREAD**2)
    slopes, determined = np.zeros((2, len(KNOTS), features * each + 1))
    for _ in range(_ROUNDS):
        for knot, stage in stages.items():
            slopes[knot], determined[knot] = stage.solve(variances[knot].repeat(each))
        squares, counts = (
            _SHARED @ values[:, :-1].reshape(len(KNOTS), features, each).sum(axis=2)
            for values in (slopes**2, determined)
        )
        variances = squares / np.maximum(counts, 1e-9) + 1e-9
    return {"usual": usual, "scales": scales, "slopes": slopes}


def apply_stagewise(learned: dict[str, Array], rows: Rows) -> Array:
    answers = np.zeros(len(rows.piece))
    for knot, own, shares, terms in rows.by_knot():
        inputs = rows.unusual(own, terms, learned["usual"][knot]) * learned["scales"][knot]
        slopes = learned["slopes"][knot]
        answers[own] += shares * (inputs.clip(-_FURTHEST, _FURTHEST) @ slopes[:-1] + slopes[-1])
    return answers
