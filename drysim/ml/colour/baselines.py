"""The plain baselines: mean curves."""

from typing import Literal

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.io.toml import Table
from drysim.ml.colour.observations import Colours
from drysim.ml.colour.similarity import nearest
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Forecaster, Moments

_POINTS = 200


class MeanOptions(Table):
    unseen: Literal["all", "nearest"] = "all"
    """The conditions whose mean curve stands for one that was not in training."""
    shifted: bool = False
    """Whether the curve is moved up or down to pass through the piece's latest frame."""


class MeanCurve(Forecaster):
    """The mean delta E of the piece's condition. Past the end of its curves, it stays level."""

    Options = MeanOptions

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        colours, conditions = Colours.of(train), train.conditions
        grid = np.linspace(0, colours.last.max(), _POINTS)
        curves = pd.DataFrame(colours.on_grid(grid)).groupby(train["condition"])
        self.learned = {
            "channels": colours.channels,
            "inputs": list(train.settings) * (self.options.unseen == "nearest"),
            "grid": grid,
            "names": list(conditions.index),
            "settings": conditions.to_numpy(float),
            "sums": curves.sum().loc[conditions.index].to_numpy(),
            "counts": curves.count().loc[conditions.index].to_numpy(),
        }

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        colours = Colours(experiment, tuple(self.learned["channels"]))
        seen_at, seen = colours.latest(queries.piece, queries.until)
        names, first, which = np.unique(experiment["condition"], True, True)
        settings, predicted = settings_of(experiment, self.inputs), np.empty(len(queries))
        for index, name in enumerate(names):
            rows, curve = which[queries.piece] == index, self._curve(name, settings[first[index]])
            predicted[rows] = np.interp(queries.time[rows], *curve)
            if self.options.shifted:
                predicted[rows] += seen[rows] - np.interp(seen_at[rows], *curve)
        return predicted

    def _curve(self, name: str, settings: Array) -> tuple[Array, Array]:
        chosen = np.array(self.learned["names"]) == name
        if not chosen.any():
            chosen = nearest(self.learned["settings"], settings) if settings.size else ~chosen
        total, count = (self.learned[key][chosen].sum(axis=0) for key in ("sums", "counts"))
        if not count.any():  # Its series are all shorter than a step of the grid.
            return np.zeros(1), np.zeros(1)
        return self.learned["grid"][count > 0], total[count > 0] / count[count > 0]
