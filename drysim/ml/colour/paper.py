"""The colour paper's model: an encoder that gives the coefficients of nine functions of time.

References
----------
.. [1] "Multi-Modal Zero-Shot Prediction of Color Trajectories in Food Drying".
"""

from functools import cached_property, partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from drysim.arrays import Array, Index
from drysim.ml.colour.basis import SIZE, basis, roughness
from drysim.ml.colour.observations import Colours, distinct_views
from drysim.ml.colour.similarity import similar
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.networks import (
    Batch,
    Dataset,
    NetworkOptions,
    apply_network,
    fit_network,
    restored,
    zeroed,
)
from drysim.ml.pictures import RESNET, Pictures
from drysim.ml.scaling import fit_scaling, scaled

_POINTS = 73
_TRAINING = {"epochs": 200, "patience": 40, "batch_size": 64, "learning_rate": 0.02}


class PaperOptions(NetworkOptions):
    photo: bool = True
    """Whether the first photo is fused with the settings."""
    similar: bool = True
    """Whether only conditions like the one asked about are trained on."""
    area: bool = False
    """Whether the piece's area is given too: its crop is scaled to fit, and so hides its size."""
    encoder: str = RESNET
    width: Annotated[int, Field(ge=1, le=4096)] = 128
    photo_gain: Annotated[float, Field(gt=0, le=100)] = 0.01
    """The standard deviation of each of the photo's numbers, where that of a setting is 1."""


class Encoder(nn.Module):
    """It starts at zero, which is the mean curve."""

    def __init__(self, settings: int, photo: int, width: int) -> None:
        super().__init__()
        self.settings = nn.Sequential(nn.Linear(settings, width), nn.ReLU())
        self.fused = nn.Sequential(nn.Linear(width + photo, width), nn.ReLU())
        self.coefficients = zeroed(nn.Linear(width, SIZE))

    def forward(self, settings: Tensor, photo: Tensor) -> Tensor:
        return self.coefficients(self.fused(torch.cat([self.settings(settings), photo], dim=1)))


class BasisEncoder(Forecaster):
    """Time is a share of the longest series in training, never of the piece's own.

    Each unseen condition of the aim gets a network from the conditions like it. With no aim, and
    for the conditions that are in training, there is one network from all.
    """

    Options = PaperOptions
    defaults = _TRAINING
    averaged = True

    @property
    def pictures(self) -> Pictures | None:
        return Pictures(self.options.encoder, first_only=True) if self.options.photo else None

    @property
    def counts_from_first_photo(self) -> bool:
        return True

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        area = ["area_px"] * (self.options.area and train.has("area_px"))
        self.learned = {
            "channels": Colours.of(train).channels,
            "settings": list(train.settings),
            "inputs": [*train.settings, *area],
            "aims": [],
            "networks": [],
        }
        known = train.conditions
        self.learned["spread"] = fit_scaling(known.to_numpy(float))[1]
        choices: dict[tuple[str, ...], int] = {}
        for aim, names in self._aims(train, validation, context):
            if names not in choices:
                choices[names] = len(choices)
                seen, unseen = (_of_conditions(each, names) for each in (train, validation))
                found = self._fitted(seen, unseen, context, str(choices[names]))
                self.learned["networks"].append(found)
            self.learned["aims"].append({"settings": aim, "network": choices[names]})

    def _aims(
        self, train: Experiment, validation: Experiment, context: Context
    ) -> list[tuple[Array, tuple[str, ...]]]:
        """The settings of each condition to be asked about, and the conditions to train on."""
        known = train.conditions.combine_first(validation.conditions)[list(train.settings)]
        every, settings = np.ones(len(known), dtype=bool), known.to_numpy(float)
        if context.aim is None or not self.options.similar:
            return [(np.zeros(known.shape[1]), tuple(known.index))]
        aims = context.aim.reindex(columns=known.columns)
        return [
            (aim, tuple(known.index[every if name in known.index else similar(settings, aim)]))
            for name, aim in zip(aims.index, aims.to_numpy(float), strict=True)
        ]

    def _fitted(
        self, train: Experiment, validation: Experiment, context: Context, name: str
    ) -> dict[str, Any]:
        duration = Colours.of(train).last.max()
        grid = np.linspace(0, 1, _POINTS)
        functions, inputs, curves = basis(grid), [], []
        for each in (train, validation):
            inputs.append(self._inputs(each, np.arange(len(each)), np.full(len(each), np.inf)))
            curves.append(Colours.of(each).on_grid(grid * duration, smooth=True))
        known = np.isfinite(curves[0])
        normal = functions.T * known.sum(axis=0) @ functions + 1e-6 * roughness(1)
        mean = np.linalg.lstsq(normal, functions.T @ np.nansum(curves[0], axis=0))[0]
        sd = np.sqrt(np.sum((curves[0] - functions @ mean)[known] ** 2) / known.sum()) + 1e-6
        found = {"duration": duration, "mean": mean, "deviation": sd}
        found["scaling"] = [fit_scaling(values) for values in inputs[0]]
        samples = []
        for values, curve in zip(inputs, curves, strict=True):
            known = np.isfinite(curve)
            rows = self._arrays(found, values)
            rows["truth"] = np.nan_to_num(curve - functions @ mean) / sd
            rows["weight"] = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
            samples.append(Dataset(rows, {"functions": functions}))
        found["weights"] = fit_network(
            lambda: self._build(found), _loss, samples[0], samples[1], self.options, context, name
        )
        return found

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        piece, until, view = distinct_views(queries)
        inputs = self._inputs(experiment, piece, until)
        aims, settings = self.learned["aims"], settings_of(experiment, self.learned["settings"])
        away = [(settings[piece] - aim["settings"]) * self.learned["spread"] for aim in aims]
        closest = np.linalg.norm(np.nan_to_num(away), axis=-1).argmin(axis=0)
        chosen = np.array([aim["network"] for aim in aims])[closest][view]
        predicted = np.empty(len(queries))
        for index in np.unique(chosen):
            found, rows = self.learned["networks"][index], chosen == index
            samples = Dataset(self._arrays(found, inputs))
            own = apply_network(self._networks[index], _coefficients, samples)
            coefficients = (found["mean"] + found["deviation"] * own)[view[rows]]
            predicted[rows] = (basis(queries.time[rows] / found["duration"]) * coefficients).sum(1)
        return predicted

    def _inputs(self, experiment: Experiment, piece: Index, until: Array) -> list[Array]:
        """The table and the photo's embedding; what comes from no photo yet is NaN."""
        colours, names = Colours(experiment, tuple(self.learned["channels"])), self.inputs
        settings = settings_of(experiment, self.learned["settings"])
        area = colours.at_first(names[settings.shape[1] :])
        photo = experiment[self.pictures.variable] if self.pictures else area[:, :0]
        shown = (experiment.latest_frame(piece, until) >= 0)[:, None]
        area, photo = (np.where(shown, each[piece], np.nan) for each in (area, photo))
        # The ones keep a layer from having no input, where no setting is known.
        return [np.column_stack([np.ones(len(piece)), settings[piece], area]), photo]

    def _arrays(self, found: dict[str, Any], inputs: list[Array]) -> dict[str, Any]:
        settings, photo = map(scaled, inputs, found["scaling"])
        return {"settings": settings, "photo": photo * self.options.photo_gain}

    def _build(self, found: dict[str, Any]) -> nn.Module:
        settings, photo = (scaling.shape[1] for scaling in found["scaling"])
        return Encoder(settings, photo, self.options.width)

    @cached_property
    def _networks(self) -> list[nn.Module]:
        networks = self.learned["networks"]
        return [restored(partial(self._build, found), found["weights"]) for found in networks]


def _of_conditions(experiment: Experiment, names: tuple[str, ...]) -> Experiment:
    """All of it, if cross-validation left it with none of these."""
    chosen = np.isin(experiment["condition"], names)
    return experiment.take(chosen) if chosen.any() else experiment


def _coefficients(network: nn.Module, batch: Batch) -> Tensor:
    return network(batch["settings"], batch["photo"])


def _loss(network: nn.Module, batch: Batch) -> Tensor:
    errors = _coefficients(network, batch) @ batch["functions"].T - batch["truth"]
    return (errors.square() * batch["weight"]).sum() / len(errors)
