"""What every way of predicting has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from drysim.arrays import Array, Index
from drysim.io.toml import Table
from drysim.ml.experiment.dataset import Experiment
from drysim.progress import Progress, silent

if TYPE_CHECKING:
    from drysim.ml.pictures import Pictures


@dataclass(frozen=True)
class Moments:
    """Questions, one a row: a `piece` by its index, at `time` [s], knowing its frames up to
    `until` [s]."""

    piece: Index
    time: Array
    until: Array

    @classmethod
    def of(cls, time: Array, until: ArrayLike | None = None) -> "Moments":
        """From times by piece and turn, leaving out NaN. By default each knows all up to itself."""
        known = np.isfinite(time)
        limit = np.broadcast_to(time if until is None else until, time.shape)
        return cls(np.nonzero(known)[0], time[known], limit[known].astype(float))

    @classmethod
    def joined(cls, *parts: "Moments") -> "Moments":
        return cls(
            *map(np.concatenate, zip(*((p.piece, p.time, p.until) for p in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.piece)

    def __getitem__(self, rows: Any) -> "Moments":
        return Moments(self.piece[rows], self.time[rows], self.until[rows])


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


class NetworkOptions(Table):
    """The settings of the training loop."""

    epochs: Annotated[int, Field(ge=1, le=100_000)] = 20
    patience: Annotated[int, Field(ge=1)] = 6
    """Training stops after this many epochs with no gain on the held-out batches."""
    batch_size: Annotated[int, Field(ge=1)] = 128
    epoch_samples: Annotated[int, Field(ge=1)] | None = None
    """The samples that count as an epoch. By default, all once."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 3e-3
    weight_decay: Annotated[float, Field(ge=0, le=100)] = 0.01


class Forecaster(ABC):
    """One way to predict a task's outputs.

    All that `fit` finds goes in `learned`: arrays and JSON values, in dictionaries and lists. That
    and the options are what a saved model holds.
    """

    Options: ClassVar[type[Table]] = Table
    averaged: ClassVar[bool] = False
    """Whether `fit` needs held-out pieces. The model is then the mean of the inner folds' fits,
    and otherwise one fit to all."""
    corrects: ClassVar[bool] = False
    """Whether it corrects its `prior`, to which it falls back unless it does better."""
    evidence: ClassVar[float] = 1.0
    """The standard errors, between batches, by which a correction must gain to be trusted."""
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
    def pictures(self) -> "Pictures | None":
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

    def met(self, experiment: Experiment, seed: int) -> Experiment:
        """The same pieces as it will meet them in use. Its intervals are set on those."""
        return experiment

    @abstractmethod
    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        """`held_out` is for early stopping only, and is given if the forecaster is `averaged`."""

    @abstractmethod
    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        """By moment, or by moment and output. It reads no frame after a moment's `until`, and the
        experiment has no weighings or ready times."""
