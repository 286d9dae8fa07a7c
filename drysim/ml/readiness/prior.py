"""The kinetic prior: an accelerated failure time model of the ready time, with right-censoring.

If the air only scales the rate, as it does a thin-layer curve's, then the log of the time to any
one moisture is linear in the same terms. So ready times alone fit it, and it needs no weighings.
"""

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_ndtr

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.rate_effects import effect_prior, rate_inputs, rate_term
from drysim.ml.readiness.samples import Start, last_seen, since_first_frame
from drysim.ml.splits import Chosen

_LOG_SCATTER = (math.log(0.2), 0.7)
_ROUNDING = 0.1
"""Of the corner of an absolute error, in scatters, for the solver's sake."""
_UNRECORDED = {"auto": (-4.0, 2.0), "never": (-1e3, 1.0), "unknown": (30.0, 0.1)}
"""The log of the odds that a piece's ready time was not recorded."""
_WORTH_OF_A_BATCH = 4
"""Its pieces share its faults, so together they count as at most this many."""


class PriorOptions(Start):
    blank: Literal["auto", "never", "unknown"] = "auto"
    """What an empty ready time means: `never` is not ready by the last photo or weighing, and
    `unknown` is not recorded. `auto` takes the likelier for each piece."""


class ReadyPrior(Forecaster):
    """A median regression, so that a few odd pieces do not move it. Effects that the batches do not
    vary stay near assumed values."""

    Options = PriorOptions

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        names = rate_inputs(train)
        self.learned = {
            "inputs": names,
            "reference": [float(np.nanmean(train[name])) for name in names],
            "spread": [float(np.nanstd(train[name])) for name in names],
        }
        blank = np.isnan(train["ready_time"])
        time = np.where(blank, last_seen(train), train["ready_time"])
        if not ((used := time > 0) & ~blank).any():
            raise InputError(f"Too few batches of {train.name} have a ready time. Add some.")
        _, batch, sizes = np.unique(train["batch"], return_inverse=True, return_counts=True)
        weights = np.minimum(_WORTH_OF_A_BATCH / sizes[batch], 1)[used]
        terms, blank, log_time = self._terms(train)[used], blank[used], np.log(time[used])
        priors = [(log_time[~blank].mean(), 10.0), _LOG_SCATTER, _UNRECORDED[self.options.blank]]
        assumed, sd = np.transpose([*priors, *map(effect_prior, names)])

        def misfit(values: Array, normal: bool) -> float:
            middle, log_scatter, odds = values[:3]
            z = (log_time - middle + terms @ values[3:]) / np.exp(log_scatter)
            timed, later = (
                (z**2 / 2, log_ndtr(-z)) if normal else (np.hypot(z, _ROUNDING), _log_later(z))
            )
            each = np.where(blank, -np.logaddexp(odds, later), timed + log_scatter)
            each += np.logaddexp(0, odds)
            return weights @ each + (((values - assumed) / sd) ** 2).sum() / 2

        # The odds come from a normal scatter. A peaked one would mistake the half of the pieces
        # that got ready in time for all, and the rest for unrecorded.
        fit = partial(minimize, misfit, method="L-BFGS-B", jac="3-point")
        found = fit(assumed, args=(True,)).x
        free: list[Any] = [(None, None)] * len(found)
        free[2] = found[2], found[2]
        found = fit(found, args=(False,), bounds=free).x
        self.learned |= dict(zip(("log_time", "log_scatter", "odds"), found[:3], strict=True))
        self.learned["effects"] = found[3:]

    def outcomes(self, experiment: Experiment) -> tuple[Array, Chosen]:
        """By piece: its ready time, or NaN if that was not recorded; and whether the time is
        right-censored, being only that at which it was last seen, not yet ready."""
        ready, seen = experiment["ready_time"], last_seen(experiment)
        z = np.log(np.maximum(seen, 1e-9) / self.ready_time(experiment))
        chance = _log_later(z / math.exp(self.learned["log_scatter"]))
        censored = np.isnan(ready) & (seen > 0) & (chance > self.learned["odds"])
        return np.where(censored, seen, ready), censored

    def ready_time(self, experiment: Experiment) -> Array:
        """By piece: the median, from the start of drying [s]."""
        return np.exp(self.learned["log_time"] - self._terms(experiment) @ self.learned["effects"])

    @property
    def share(self) -> float:
        """Of the ready time, what is left at time zero. A series that begins at any moment before
        ready has, in the median, half the way to go."""
        return 1.0 if self.options.start == "known" else 0.5

    def elapsed(self, experiment: Experiment, queries: Moments) -> Array:
        """Since drying began or, if that is unknown, since the piece's first frame."""
        known = self.options.start == "known"
        return queries.time if known else since_first_frame(experiment, queries)

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        whole = self.share * self.ready_time(experiment)[queries.piece]
        return whole - self.elapsed(experiment, queries)

    def _terms(self, experiment: Experiment) -> Array:
        """By piece and setting: the change in the log of the rate for one unit of its effect."""
        terms = np.zeros((len(experiment), len(self.inputs)))
        for column, name in enumerate(self.inputs):
            reference, sd = (self.learned[key][column] for key in ("reference", "spread"))
            terms[:, column] = rate_term(name, experiment[name], reference, sd)
        return terms


def _log_later(z: Array) -> Array:
    """The log of the chance that a Laplace variable is above `z`."""
    return np.where(z > 0, -z - math.log(2), np.log1p(-np.exp(-np.abs(z)) / 2))
