"""The learned moisture models: the paper's, the default that corrects a prior, and trees."""

import math
from dataclasses import asdict
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.ml.experiment.dataset import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.moisture.inputs import Inputs
from drysim.ml.moisture.network import Architecture, MoistureNetwork
from drysim.ml.moisture.prior import KineticPrior, PriorOptions
from drysim.ml.moisture.samples import later_rows, weighed
from drysim.ml.networks import Samples, Tensors, apply_network, fit_network, restored
from drysim.ml.scaling import fit_scaling, scaled

_FURTHEST_PACE = math.log(4)
"""The correction can make a piece dry at most four times faster, or slower, than its prior."""
_HUBER = 0.02
_FORECASTS = 2
"""For each weighing in training, the later ones that are forecast from the same frames."""
_FORECAST_WEIGHT = 0.25


class PaperOptions(Architecture):
    region: bool = True


class Switches(Table):
    prior: Literal["page", "newton", "none"] = "page"
    photos: bool = True
    cfd: bool = True
    region: bool = False
    """The prior already has the air at each position, of which a region is a summary."""


class DefaultOptions(Switches, Architecture):
    pass


class _Learned(Forecaster):
    averaged = True

    @cached_property
    def _inputs(self) -> Inputs:
        return Inputs(**self.learned["reads"])

    def _seen(self, experiment: Experiment) -> Experiment:
        return experiment

    def _choose(self, inputs: Inputs) -> None:
        self.learned = {"reads": asdict(inputs), "inputs": inputs.names}

    def _tables(self, experiment: Experiment, moments: Moments) -> tuple[Array, Any]:
        return self._inputs.windows(experiment, moments, self.options.window, self.prior)


class _WithPrior(_Learned):
    """It reads the clock, the air and how each piece has changed."""

    @property
    def counts_from_first_photo(self) -> bool:
        return bool(self._inputs.features)

    def make_prior(self) -> Forecaster | None:
        if self.options.prior == "none":
            return None
        air: Any = "batch" if self.options.cfd else "set"
        return KineticPrior(PriorOptions(curve=self.options.prior, air=air))

    def _seen(self, experiment: Experiment) -> Experiment:
        return experiment if self.options.cfd else experiment.without_run()

    def _inputs_for(self, train: Experiment) -> Inputs:
        return Inputs.of_default(train, self.options.photos, self.options.region, bool(self.prior))


class PaperNetwork(_Learned):
    """The moisture ratio straight from the look of the latest frames, and the region."""

    Options = PaperOptions
    forecasts = False

    def _inputs_for(self, train: Experiment) -> Inputs:
        inputs = Inputs.of_paper(train, self.options.region)
        if not inputs.features:
            raise InputError(f"The paper's models need photos or features; {train.name} has none.")
        return inputs

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        assert held_out is not None
        train, held_out = self._seen(train), self._seen(held_out)
        self._choose(self._inputs_for(train))
        seen, unseen = (self._answered(each, context.seed) for each in (train, held_out))
        self.learned["weights"] = fit_network(
            self._build, self._loss, seen, unseen, self.options, context
        )

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        experiment = self._seen(experiment)
        frames, windows = self._tables(experiment, moments)
        asked = self._inputs.of_moments(experiment, moments, self.prior)[:, None]
        samples = Samples(len(moments), self._arrays(frames, windows, asked))
        ratio = apply_network(self._network, self._ratio, samples)[:, 0]
        if self.prior and self._inputs.features:  # With no photo there is nothing to go by.
            ratio = np.where(self._inputs.latest(experiment, moments) < 0, asked[:, 0, 0], ratio)
        return np.where(moments.time > 0, ratio, 1.0)

    def _answered(self, experiment: Experiment, seed: int) -> Samples:
        questions = weighed(experiment)
        moments, now = questions.moments, np.arange(len(questions.moments))[:, None]
        rows = np.hstack([now, later_rows(moments, _FORECASTS * self.forecasts, seed)])
        until = np.broadcast_to(moments.until[now], rows.shape)
        pairs = Moments(moments.piece[rows].ravel(), moments.time[rows].ravel(), until.ravel())
        asked = self._inputs.of_moments(experiment, pairs, self.prior)
        frames, windows = self._tables(experiment, moments)
        if "scaling" not in self.learned:
            self.learned["scaling"] = [fit_scaling(frames), fit_scaling(asked)]
        arrays = self._arrays(frames, windows, asked.reshape(*rows.shape, asked.shape[1]))
        return Samples(len(moments), arrays | {"truth": questions.truth[rows]})

    def _arrays(self, frames: Array, windows: Any, asked: Array) -> dict[str, Any]:
        of_frames, of_moments = self.learned["scaling"]
        arrays = {"frames": scaled(frames, of_frames), "asked": scaled(asked, of_moments)}
        return arrays | {"windows": windows} | ({"prior": asked[..., 0]} if self.prior else {})

    def _build(self) -> nn.Module:
        inputs, asked = (scaling.shape[1] for scaling in self.learned["scaling"])
        return MoistureNetwork(inputs, asked, self.options)

    @cached_property
    def _network(self) -> nn.Module:
        return restored(self._build, self.learned["weights"])

    def _ratio(self, network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
        output = network(tensors["frames"][tensors["windows"][rows]], tensors["asked"][rows])
        if self.prior is None:
            return output + 0.3
        # A power of Page's curve is the same curve at another rate.
        return tensors["prior"][rows] ** torch.exp(_FURTHEST_PACE * torch.tanh(output))

    def _loss(self, network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
        return functional.mse_loss(self._ratio(network, tensors, rows), tensors["truth"][rows])


class CorrectedPrior(_WithPrior, PaperNetwork):
    """The same network, learning how much faster or slower than its prior a piece dries."""

    Options = DefaultOptions  # type: ignore[assignment]
    corrects = True
    forecasts = True

    def _loss(self, network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
        ratio, truth = self._ratio(network, tensors, rows), tensors["truth"][rows]
        losses = functional.smooth_l1_loss(ratio, truth, reduction="none", beta=_HUBER)
        return losses[:, 0].mean() + _FORECAST_WEIGHT * losses[:, 1:].mean()


class BoostingOptions(Switches):
    window: Annotated[int, Field(ge=1, le=200)] = Architecture().window
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.1
    trees: Annotated[int, Field(ge=1, le=10_000)] = 300
    leaves: Annotated[int, Field(ge=2, le=1000)] = 31


class Boosting(_WithPrior):
    """Gradient-boosted trees on the default's inputs: the latest frame and the window's mean."""

    Options = BoostingOptions
    forecasts = False
    storable = False

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        assert held_out is not None
        train, held_out = self._seen(train), self._seen(held_out)
        self._choose(self._inputs_for(train))
        seen, unseen = weighed(train), weighed(held_out)
        columns = self._columns(train, seen.moments)
        self._varied = fit_scaling(columns)[1] > 0
        self._trees = HistGradientBoostingRegressor(
            learning_rate=self.options.learning_rate,
            max_iter=self.options.trees,
            max_leaf_nodes=self.options.leaves,
            min_samples_leaf=min(20, max(len(columns) // 10, 1)),
            early_stopping=True,
            random_state=context.seed,
        )
        others = self._columns(held_out, unseen.moments)[:, self._varied]
        self._trees.fit(columns[:, self._varied], seen.truth, X_val=others, y_val=unseen.truth)

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        return self._trees.predict(self._columns(self._seen(experiment), moments)[:, self._varied])

    def _columns(self, experiment: Experiment, moments: Moments) -> Array:
        frames, windows = self._tables(experiment, moments)
        asked = self._inputs.of_moments(experiment, moments, self.prior)
        return np.hstack([frames[windows[:, -1]], frames[windows].mean(axis=1), asked])
