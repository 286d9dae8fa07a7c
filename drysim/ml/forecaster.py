"""What every way of predicting has in common: queries, samples, and the forecaster itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from drysim.arrays import Array, Index
from drysim.checks import check_numbers
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.ml.experiment import Experiment
from drysim.ml.pictures import Pictures
from drysim.progress import Progress, silent


@dataclass(frozen=True)
class Moments:
    """Queries to a model, one a row: a piece, a time, and how much of its past may be read.

    Parameters
    ----------
    piece : array of int
        The index of each query's piece in the experiment [-].
    time : array of float
        The time that is asked about, from the start of drying [s].
    until : array of float
        No frame later than this is read [s]. Before `time`, it makes the query a forecast.

    Examples
    --------
    >>> len(Moments(piece=[0, 0], time=[600, 1200], until=[600, 600]))
    2
    """

    piece: Index
    time: Array
    until: Array

    @classmethod
    def of(cls, time: Array, until: ArrayLike | None = None) -> "Moments":
        """Queries from a table of times with a row for each piece.

        Parameters
        ----------
        time : ndarray
            By piece and turn [s]. NaN is left out.
        until : array_like, optional
            Broadcast against `time` [s]. By default each query may read all up to its own time.

        Returns
        -------
        Moments
            Piece by piece.
        """
        if (time := check_numbers("time", time, missing=True)).ndim != 2:
            raise InputError("time must be a table, with a row for each piece.")
        known = np.isfinite(time)
        limit = np.broadcast_to(time if until is None else until, time.shape)
        return cls(np.nonzero(known)[0], time[known], limit[known].astype(float))

    def __len__(self) -> int:
        return len(self.piece)

    def __getitem__(self, rows: Any) -> "Moments":
        return Moments(self.piece[rows], self.time[rows], self.until[rows])


def latest_readable(experiment: Experiment, queries: Moments) -> Index:
    """By query, the last frame that is after neither its `until` nor its `time`, or -1."""
    return experiment.latest_frame(queries.piece, np.minimum(queries.until, queries.time))


@dataclass(frozen=True)
class Samples:
    """Queries with their true values, to train or to score on."""

    queries: Moments
    truth: Array
    """By query, or by query and output."""
    seen: Experiment | None = None
    """The same pieces as these queries see them, if not as they are."""

    @classmethod
    def joined(cls, *parts: "Samples") -> "Samples":
        columns = ((p.queries.piece, p.queries.time, p.queries.until, p.truth) for p in parts)
        piece, time, until, truth = map(np.concatenate, zip(*columns, strict=True))
        return cls(Moments(piece, time, until), truth)

    def suited_to(self, forecaster: "Forecaster") -> "Samples":
        """Those that it can answer."""
        kept = forecaster.forecasts | (self.queries.until >= self.queries.time)
        return Samples(self.queries[kept], self.truth[kept], self.seen)


@dataclass(frozen=True)
class Context:
    """The circumstances of one fit."""

    seed: int = 0
    device: str = "auto"
    progress: Progress = silent
    checkpoint: Path | None = None
    """A folder of this fit's own, in which an interrupted training is kept."""
    aim: pd.DataFrame | None = None
    """The settings of the conditions that will be asked about, where those are known."""


class Forecaster(ABC):
    """One way to predict a task's outputs.

    All that `fit` finds goes in `learned`: arrays and JSON values, in dictionaries and lists. That
    and the options are what a saved model holds.
    """

    Options: ClassVar[type[Table]] = Table
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Of the `Options` that it shares with others, where its own differ."""
    averaged: ClassVar[bool] = False
    """Whether `fit` needs validation pieces. The model is then the mean of the folds' fits, and
    otherwise one fit to all."""
    corrects: ClassVar[bool] = False
    """Whether it corrects its `prior`, to which it falls back unless it does better."""
    evidence: ClassVar[float] = 1.0
    """The standard errors, between batches, by which a correction must gain to be used."""
    forecasts: ClassVar[bool] = True
    """Whether it can be asked about a time later than the frames that it may read."""
    storable: ClassVar[bool] = True

    def __init__(self, options: Any) -> None:
        self.options = options
        self.learned: dict[str, Any] = {}
        self.prior: Forecaster | None = self.make_prior()
        """Already fitted when `fit` is called."""

    def make_prior(self) -> "Forecaster | None":
        return None

    @property
    def pictures(self) -> Pictures | None:
        """What it needs of the photos besides their features. The experiment then holds that."""
        return None

    @property
    def inputs(self) -> list[str]:
        """The experiment's numeric variables that the fitted forecaster reads. They must be there
        at prediction, and are flagged outside their range in training."""
        return list(self.learned.get("inputs", []))

    @property
    def counts_from_first_photo(self) -> bool:
        """Whether it takes the first photo for the start, so that a later one is flagged."""
        return False

    @abstractmethod
    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        """`validation` is for early stopping. Unless it is `averaged`, that is `train`."""

    @abstractmethod
    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        """By query, or by query and output. It reads no frame after a query's `until`, and the
        experiment has no weighings or ready times."""
