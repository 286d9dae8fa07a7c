"""The colour paper's baseline: an LSTM that steps from five values to the next, and so on.

References
----------
.. [1] "Multi-Modal Zero-Shot Prediction of Color Trajectories in Food Drying".
"""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.arrays import Array
from drysim.ml.colour.observations import Colours, distinct_views
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Moments
from drysim.ml.networks import Batch, Dataset, NetworkForecaster, NetworkOptions
from drysim.ml.scaling import fit_scaling, scaled

_MOST_STEPS = 100
_TRAINING = {"epochs": 15, "epoch_samples": 2048, "learning_rate": 0.01, "weight_decay": 0.3}


class RollOutOptions(NetworkOptions):
    window: Annotated[int, Field(ge=1, le=100)] = 5
    width: Annotated[int, Field(ge=1, le=1024)] = 32


class _Stepper(nn.Module):
    """The next change, from a window of values and the settings."""

    def __init__(self, settings: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1 + settings, width, batch_first=True)
        self.change = nn.Linear(width, 1)

    def forward(self, window: Tensor, settings: Tensor) -> Tensor:
        beside = settings[:, None].expand(-1, window.shape[1], -1)
        return self.change(self.lstm(torch.cat([window[..., None], beside], -1))[0][:, -1])[:, 0]


class RollOut(NetworkForecaster):
    """On even steps. It starts from zeros or from the latest frames, and stays level once it has
    taken as many steps as the longest series in training."""

    Options = RollOutOptions
    defaults = _TRAINING

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        colours = Colours.of(train)
        steps = int(min(np.isfinite(colours.later).sum(axis=1).max(), _MOST_STEPS))
        grid = np.linspace(0, colours.last.max(), steps + 1)
        windows = [self._windows(each, grid, train.settings) for each in (train, validation)]
        values = windows[0][0]
        self.learned = {
            "channels": colours.channels,
            "inputs": list(train.settings),
            "grid": grid,
            "level": [values.mean(), values.std() + 1e-6],
            "stride": np.sqrt(np.mean(np.diff(values[:, -2:]) ** 2)) + 1e-6,
            "scaling": fit_scaling(settings_of(train, train.settings)),
        }
        self._train(self._labelled(*windows[0]), self._labelled(*windows[1]), context)

    def _labelled(self, values: Array, settings: Array) -> Dataset:
        rows = {"window": values[:, :-1], "settings": scaled(settings, self.learned["scaling"])}
        return Dataset(rows | {"truth": (values[:, -1] - values[:, -2]) / self.learned["stride"]})

    def _windows(
        self, experiment: Experiment, grid: Array, names: Sequence[str]
    ) -> tuple[Array, Array]:
        """Each run of a window and the value after it, with its piece's settings."""
        curves, length = Colours.of(experiment).on_grid(grid, smooth=True), self.options.window
        runs = sliding_window_view(np.pad(curves, ((0, 0), (length - 1, 0))), length + 1, axis=1)
        piece, turn = np.nonzero(np.isfinite(runs[..., -1]))
        return np.nan_to_num(runs[piece, turn]), settings_of(experiment, names)[piece]

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        colours, grid = Colours(experiment, tuple(self.learned["channels"])), self.learned["grid"]
        piece, until, view = distinct_views(queries)
        seen_at, length = colours.latest(piece, until)[0], self.options.window
        before = seen_at[:, None] - grid[1] * np.arange(length)[::-1]
        window = colours.latest(piece.repeat(length), before.ravel())[1].reshape(before.shape)
        settings = scaled(settings_of(experiment, self.inputs), self.learned["scaling"])[piece]
        samples = Dataset({"window": window, "settings": settings})
        curves = self._apply(self._rolled_out, samples)
        along = ((queries.time - seen_at[view]) / grid[1]).clip(0, len(grid) - 1)
        step = np.minimum(along.astype(int), len(grid) - 2)
        ahead = curves[view, step] + (along - step) * np.diff(curves)[view, step]
        past = colours.latest(queries.piece, np.minimum(queries.time, queries.until))[1]
        return np.where(queries.time < seen_at[view], past, ahead)

    def _change(self, network: nn.Module, window: Tensor, settings: Tensor) -> Tensor:
        mean, sd = self.learned["level"]
        return network((window - mean) / sd, settings)

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        change = self._change(network, batch["window"], batch["settings"])
        return functional.mse_loss(change, batch["truth"])

    def _rolled_out(self, network: nn.Module, batch: Batch) -> Tensor:
        values, length = batch["window"], self.options.window
        for _ in self.learned["grid"][1:]:
            change = self._change(network, values[:, -length:], batch["settings"])
            following = values[:, -1] + change * self.learned["stride"]
            values = torch.cat([values, following.clamp(min=0)[:, None]], dim=1)
        return values[:, length - 1 :]

    def _build(self) -> nn.Module:
        return _Stepper(len(self.inputs), self.options.width)
