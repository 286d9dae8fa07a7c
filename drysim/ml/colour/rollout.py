"""The colour paper's baseline: an LSTM that steps from five values to the next, and so on."""

from functools import cached_property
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
from drysim.ml.forecaster import Context, Forecaster, Moments, NetworkOptions
from drysim.ml.networks import Samples, Tensors, apply_network, fit_network, restored
from drysim.ml.scaling import fit_scaling, scaled

_MOST_STEPS = 100


class RollOutOptions(NetworkOptions):
    window: Annotated[int, Field(ge=1, le=100)] = 5
    width: Annotated[int, Field(ge=1, le=1024)] = 32
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 15
    epoch_samples: Annotated[int, Field(ge=1)] | None = 2048
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.01
    weight_decay: Annotated[float, Field(ge=0, le=100)] = 0.3


class _Stepper(nn.Module):
    """The next change, from a window of values and the settings."""

    def __init__(self, settings: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(1 + settings, width, batch_first=True)
        self.change = nn.Linear(width, 1)

    def forward(self, window: Tensor, settings: Tensor) -> Tensor:
        beside = settings[:, None].expand(-1, window.shape[1], -1)
        return self.change(self.lstm(torch.cat([window[..., None], beside], -1))[0][:, -1])[:, 0]


class RollOut(Forecaster):
    """On even steps. It starts from zeros or from the latest frames, and stays level once it has
    taken as many steps as the longest series in training."""

    Options = RollOutOptions
    averaged = True

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        assert held_out is not None
        colours = Colours.of(train)
        steps = int(min(np.isfinite(colours.later).sum(axis=1).max(), _MOST_STEPS))
        grid = np.linspace(0, colours.last.max(), steps + 1)
        windows = [self._windows(each, grid) for each in (train, held_out)]
        values = windows[0][0]
        self.learned = {
            "channels": colours.channels,
            "inputs": list(train.settings),
            "grid": grid,
            "level": [values.mean(), values.std() + 1e-6],
            "stride": np.sqrt(np.mean(np.diff(values[:, -2:]) ** 2)) + 1e-6,
            "scaling": fit_scaling(settings_of(train, train.settings)),
        }
        seen, unseen = (
            Samples(
                len(values),
                {
                    "window": values[:, :-1],
                    "settings": scaled(settings, self.learned["scaling"]),
                    "truth": (values[:, -1] - values[:, -2]) / self.learned["stride"],
                },
            )
            for values, settings in windows
        )
        self.learned["weights"] = fit_network(
            self._build, self._loss, seen, unseen, self.options, context
        )

    def _windows(self, experiment: Experiment, grid: Array) -> tuple[Array, Array]:
        """Each run of a window and the value after it, with its piece's settings."""
        curves, length = Colours.of(experiment).on_grid(grid, smooth=True), self.options.window
        runs = sliding_window_view(np.pad(curves, ((0, 0), (length - 1, 0))), length + 1, axis=1)
        piece, turn = np.nonzero(np.isfinite(runs[..., -1]))
        return np.nan_to_num(runs[piece, turn]), settings_of(experiment, experiment.settings)[piece]

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        colours, grid = Colours(experiment, tuple(self.learned["channels"])), self.learned["grid"]
        piece, until, view = distinct_views(moments)
        seen_at, length = colours.latest(piece, until)[0], self.options.window
        before = seen_at[:, None] - grid[1] * np.arange(length)[::-1]
        window = colours.latest(piece.repeat(length), before.ravel())[1].reshape(before.shape)
        settings = scaled(settings_of(experiment, self.inputs), self.learned["scaling"])[piece]
        samples = Samples(len(piece), {"window": window, "settings": settings})
        curves = apply_network(self._network, self._rolled_out, samples)
        along = ((moments.time - seen_at[view]) / grid[1]).clip(0, len(grid) - 1)
        step = np.minimum(along.astype(int), len(grid) - 2)
        ahead = curves[view, step] + (along - step) * np.diff(curves)[view, step]
        past = colours.latest(moments.piece, np.minimum(moments.time, moments.until))[1]
        return np.where(moments.time < seen_at[view], past, ahead)

    def _change(self, network: nn.Module, window: Tensor, settings: Tensor) -> Tensor:
        mean, deviation = self.learned["level"]
        return network((window - mean) / deviation, settings)

    def _loss(self, network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
        change = self._change(network, tensors["window"][rows], tensors["settings"][rows])
        return functional.mse_loss(change, tensors["truth"][rows])

    def _rolled_out(self, network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
        values, length = tensors["window"][rows], self.options.window
        for _ in self.learned["grid"][1:]:
            change = self._change(network, values[:, -length:], tensors["settings"][rows])
            following = values[:, -1] + change * self.learned["stride"]
            values = torch.cat([values, following.clamp(min=0)[:, None]], dim=1)
        return values[:, length - 1 :]

    def _build(self) -> nn.Module:
        return _Stepper(len(self.inputs), self.options.width)

    @cached_property
    def _network(self) -> nn.Module:
        return restored(self._build, self.learned["weights"])
