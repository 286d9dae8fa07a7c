"""What needs no camera: an expected ready time, less the time that has passed."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.scaling import fit_scaling, scaled


class _ByCondition(Forecaster):
    def _conditions(self, train: Experiment, average: str) -> tuple[Any, Array, list[str]]:
        """The scaled settings, average ready time and name of each condition that has one."""
        ready = pd.Series(train["ready_time"]).groupby(train["condition"]).agg(average).dropna()
        if ready.empty:
            raise InputError(f"Too few pieces of {train.name} have a ready time. Add some.")
        settings = train.conditions.loc[ready.index].to_numpy(float)
        self.learned = {"inputs": list(train.settings), "scaling": fit_scaling(settings)}
        return scaled(settings, self.learned["scaling"]), ready.to_numpy(), ready.index.tolist()

    def _settings(self, experiment: Experiment) -> NDArray[np.float32]:
        return scaled(settings_of(experiment, self.inputs), self.learned["scaling"])


class Clock(_ByCondition):
    """The median ready time of the piece's condition or, for a new one, of the nearest."""

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        settings, ready, names = self._conditions(train, "median")
        self.learned |= {"settings": settings, "ready": ready, "conditions": names}

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        away = ((self._settings(experiment)[:, None] - self.learned["settings"]) ** 2).sum(axis=2)
        same = experiment["condition"][:, None] == np.array(self.learned["conditions"])
        nearest = away <= away.min(axis=1, keepdims=True) + 1e-4
        chosen = np.where((same & nearest).any(axis=1, keepdims=True), same, nearest)
        return (chosen @ self.learned["ready"] / chosen.sum(axis=1))[queries.piece] - queries.time


class Linear(_ByCondition):
    """The paper's baseline: each condition's mean ready time, regressed on its settings."""

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        settings, ready, _ = self._conditions(train, "mean")
        slopes = np.linalg.lstsq(settings, ready - ready.mean())[0]
        self.learned |= {"mean": ready.mean(), "slopes": slopes}

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        ready = self.learned["mean"] + self._settings(experiment) @ self.learned["slopes"]
        return ready[queries.piece] - queries.time
