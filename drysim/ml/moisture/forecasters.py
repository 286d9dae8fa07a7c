"""The learned moisture models: the paper's, the default that corrects a prior, and trees."""

import math
from abc import abstractmethod
from dataclasses import asdict
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.moisture.inputs import Inputs
from drysim.ml.moisture.network import Architecture, MoistureNetwork
from drysim.ml.moisture.prior import KineticPrior, PriorOptions
from drysim.ml.moisture.samples import later_rows, weighed
from drysim.ml.networks import Batch, Dataset, NetworkForecaster
from drysim.ml.scaling import fit_scaling, scaled

_MOST_LOG_RATE = math.log(4)
"""The correction can make a piece dry at most four times faster, or slower, than its prior."""
_HUBER = 0.02
_FORECASTS = 2
"""For each weighing in training, the later ones that are forecast from the same frames."""
_FORECAST_WEIGHT = 0.25
_TRAINING = {"epochs": 12, "epoch_samples": 6400}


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

    @abstractmethod
    def _inputs_for(self, train: Experiment) -> Inputs: ...

    @abstractmethod
    def _learn(self, train: Experiment, validation: Experiment, context: Context) -> None: ...

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        inputs = self._inputs_for(train := self._seen(train))
        self.learned = {"reads": asdict(inputs), "inputs": inputs.names}
        self._learn(train, self._seen(validation), context)

    def _tables(self, experiment: Experiment, queries: Moments) -> tuple[Array, Index]:
        return self._inputs.windows(experiment, queries, self.options.window, self.prior)


class _WithPrior(_Learned):
    """It reads the time, the air and how each piece has changed."""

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


class PaperNetwork(_Learned, NetworkForecaster):
    """The moisture ratio straight from the look of the latest frames, and the region."""

    Options = PaperOptions
    defaults = _TRAINING
    forecasts = False

    def _inputs_for(self, train: Experiment) -> Inputs:
        inputs = Inputs.of_paper(train, self.options.region)
        if not inputs.features:
            raise InputError(f"The paper's models need photos or features; {train.name} has none.")
        return inputs

    def _learn(self, train: Experiment, validation: Experiment, context: Context) -> None:
        seen, unseen = (self._labelled(each, context.seed) for each in (train, validation))
        self._train(seen, unseen, context)

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        experiment = self._seen(experiment)
        frames, windows = self._tables(experiment, queries)
        asked = self._inputs.of_queries(experiment, queries, self.prior)[:, None]
        samples = self._dataset(frames, windows, asked)
        ratio = self._apply(self._ratio, samples)[:, 0]
        if self.prior and self._inputs.features:  # With no photo there is nothing to go by.
            ratio = np.where(self._inputs.latest(experiment, queries) < 0, asked[:, 0, 0], ratio)
        return np.where(queries.time > 0, ratio, 1.0)

    def _labelled(self, experiment: Experiment, seed: int) -> Dataset:
        samples = weighed(experiment)
        queries, now = samples.queries, np.arange(len(samples.queries))[:, None]
        rows = np.hstack([now, later_rows(queries, _FORECASTS * self.forecasts, seed)])
        until = np.broadcast_to(queries.until[now], rows.shape)
        pairs = Moments(queries.piece[rows].ravel(), queries.time[rows].ravel(), until.ravel())
        asked = self._inputs.of_queries(experiment, pairs, self.prior)
        frames, windows = self._tables(experiment, queries)
        if "scaling" not in self.learned:
            self.learned["scaling"] = [fit_scaling(frames), fit_scaling(asked)]
        asked = asked.reshape(*rows.shape, asked.shape[1])
        return self._dataset(frames, windows, asked, truth=samples.truth[rows])

    def _dataset(self, frames: Array, windows: Index, asked: Array, **more: Array) -> Dataset:
        of_frames, of_queries = self.learned["scaling"]
        rows: dict[str, Array] = {"windows": windows, "asked": scaled(asked, of_queries), **more}
        rows |= {"prior": asked[..., 0]} if self.prior else {}
        return Dataset(rows, {"frames": scaled(frames, of_frames)})

    def _build(self) -> nn.Module:
        inputs, asked = (scaling.shape[1] for scaling in self.learned["scaling"])
        return MoistureNetwork(inputs, asked, self.options)

    def _ratio(self, network: nn.Module, batch: Batch) -> Tensor:
        output = network(batch["frames"][batch["windows"]], batch["asked"])
        if self.prior is None:
            return output + 0.3
        # A power of Page's curve is the same curve at another rate.
        return batch["prior"] ** torch.exp(_MOST_LOG_RATE * torch.tanh(output))

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        return functional.mse_loss(self._ratio(network, batch), batch["truth"])


class CorrectedPrior(_WithPrior, PaperNetwork):
    """The same network, learning how much faster or slower than its prior a piece dries."""

    Options = DefaultOptions  # type: ignore[assignment]
    corrects = True
    forecasts = True

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        ratio, truth = self._ratio(network, batch), batch["truth"]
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

    def _learn(self, train: Experiment, validation: Experiment, context: Context) -> None:
        from sklearn.ensemble import HistGradientBoostingRegressor

        seen, unseen = weighed(train), weighed(validation)
        columns = self._columns(train, seen.queries)
        self._varied = fit_scaling(columns)[1] > 0
        self._trees = HistGradientBoostingRegressor(
            learning_rate=self.options.learning_rate,
            max_iter=self.options.trees,
            max_leaf_nodes=self.options.leaves,
            min_samples_leaf=min(20, max(len(columns) // 10, 1)),
            early_stopping=True,
            random_state=context.seed,
        )
        others = self._columns(validation, unseen.queries)[:, self._varied]
        self._trees.fit(columns[:, self._varied], seen.truth, X_val=others, y_val=unseen.truth)

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        return self._trees.predict(self._columns(self._seen(experiment), queries)[:, self._varied])

    def _columns(self, experiment: Experiment, queries: Moments) -> Array:
        frames, windows = self._tables(experiment, queries)
        asked = self._inputs.of_queries(experiment, queries, self.prior)
        return np.hstack([frames[windows[:, -1]], frames[windows].mean(axis=1), asked])
