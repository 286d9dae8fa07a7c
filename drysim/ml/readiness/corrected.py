"""The default: from how a piece has looked, how much later or sooner than its prior it is ready."""

import math
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.ml.experiment.dataset import Array, Experiment, Index
from drysim.ml.forecaster import Context, Forecaster, Moments, NetworkOptions
from drysim.ml.pictures import RESNET, Pictures
from drysim.ml.readiness.history import carried_forward, histories
from drysim.ml.readiness.labels import cut_at_random, last_seen, window
from drysim.ml.readiness.prior import PriorOptions, ReadyPrior
from drysim.ml.scaling import fit_scaling, scaled
from drysim.ml.training import Samples, Tensors, fit_network

FEATURES = (
    *("area_px", "circularity", "L_mean", "a_mean", "b_mean", "L_std", "a_std", "b_std"),
    *("glcm_contrast", "glcm_correlation", "glcm_entropy", "glcm_idm"),
)
_SIZES = ("area_px", "L_std", "a_std", "b_std", "glcm_contrast")
_FURTHEST = math.log(8)
_KNOTS = np.array([0, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2.5])
"""In the prior's ready times."""
_CUTS = 6


class DefaultOptions(PriorOptions, NetworkOptions):
    encoder: str = RESNET
    components: Annotated[int, Field(ge=0, le=64)] = 4
    units: Annotated[int, Field(ge=1, le=1024)] = 32
    sparsity: Annotated[float, Field(ge=0)] = 0.05
    bend: float = 0.1
    usual: bool = True
    linear: bool = True
    epochs: Annotated[int, Field(ge=1, le=100_000)] = 12
    batch_size: Annotated[int, Field(ge=1)] = 256
    epoch_samples: Annotated[int, Field(ge=1)] | None = 6400
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-2


class _Network(nn.Module):
    def __init__(self, features: int, numbers: int, clock: int, units: int) -> None:
        super().__init__()
        self.looks = nn.Parameter(
            torch.randn(features, numbers, units) * 0.3 / max(features * numbers, 1) ** 0.5
        )
        self.direct = nn.Parameter(torch.zeros(features, numbers, 3))
        self.clock = nn.Linear(clock, units)
        self.output = nn.Linear(units, 1)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, looks, clock, stage):
        hidden = functional.silu(looks @ self.looks.flatten(0, 1) + self.clock(clock))
        return self.output(hidden)[:, 0] + 0.2 * ((looks @ self.direct.flatten(0, 1)) * stage).sum(
            1
        )

    def size(self):
        return (
            (self.looks.square().sum((1, 2)) + 1e-8).sqrt().sum() * 0.3
            + 0.2 * (self.direct.square().sum((1, 2)) + 1e-8).sqrt().sum()
            + 0.3 * self.output.weight.square().sum()
        )


class CorrectedPrior(Forecaster):
    Options = DefaultOptions
    averaged = True
    corrects = True
    prior: ReadyPrior

    def make_prior(self) -> Forecaster:
        return ReadyPrior(PriorOptions(start=self.options.start, blank=self.options.blank))

    @property
    def pictures(self) -> Pictures | None:
        return Pictures(self.options.encoder) if self.options.components else None

    def met(self, experiment: Experiment, seed: int) -> Experiment:
        return self.prior.met(experiment, seed)

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        assert held_out is not None
        names = [name for name in FEATURES if train.has(name)]
        self.learned = {"features": names, "inputs": []}
        if self.pictures:
            seen = train[self.pictures.variable][
                train["frame_time"] <= np.nan_to_num(train["ready_time"] * 1.2, nan=np.inf)[:, None]
            ]
            seen = seen - seen.mean(axis=0)
            self.learned["components"] = np.linalg.eigh(seen.T @ seen)[1][
                :, -self.options.components :
            ].copy()
        samples = [self._samples(each, context.seed) for each in (train, held_out)]
        shape = self.learned["shape"]
        penalty = self.options.sparsity / len(train) ** 0.5

        def loss(network: nn.Module, tensors: Tensors, rows: Tensor) -> Tensor:
            output = network(*(tensors[name][rows] for name in ("looks", "clock", "stage")))
            miss = (
                self.prior.share * torch.exp(_FURTHEST * torch.tanh(output / _FURTHEST))
                - tensors["ready"][rows]
            )
            miss = miss.clamp(*tensors["counted"][rows].T)
            error = functional.smooth_l1_loss(miss, torch.zeros_like(miss), beta=self.options.bend)
            return error + penalty * network.size() if network.training else error

        self._build = lambda: _Network(*shape, self.options.units)
        self.learned["weights"] = fit_network(self._build, loss, *samples, self.options, context)

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        last = experiment.latest_frame(moments.piece, np.minimum(moments.until, moments.time))
        usual, seen = self.prior.ready_time(experiment), last >= 0
        output, w = np.zeros(len(moments)), self.learned["weights"]
        if seen.any():
            a = self._arrays(experiment, usual, moments.piece[seen], 0 * last[seen], last[seen])
            hidden = (
                a["looks"] @ w["looks"].reshape(-1, self.options.units)
                + a["clock"] @ w["clock.weight"].T
                + w["clock.bias"]
            )
            output[seen] = (
                (hidden * (1 + np.tanh(hidden / 2)) / 2) @ w["output.weight"][0]
                + w["output.bias"]
                + 0.2 * ((a["looks"] @ w["direct"].reshape(-1, 3)) * a["stage"]).sum(1)
            )
        ready = (
            self.prior.share
            * usual[moments.piece]
            * np.exp(_FURTHEST * np.tanh(output / _FURTHEST))
        )
        return ready - self.prior.elapsed(experiment, moments)

    def _looks(self, experiment: Experiment) -> Array:
        columns = [
            np.log(experiment[n] + 1e-3) if n in _SIZES else experiment[n]
            for n in self.learned["features"]
        ]
        looks = carried_forward(np.stack(columns, axis=-1), experiment["frame_time"])
        if self.pictures:
            looks = np.concatenate(
                [looks, experiment[self.pictures.variable] @ self.learned["components"]], axis=-1
            )
        return looks

    def _samples(self, experiment: Experiment, seed: int) -> Samples:
        time, ready = experiment["frame_time"], experiment["ready_time"]
        late = np.isnan(ready)
        end = np.where(late, last_seen(experiment), ready)
        piece, last = np.nonzero(np.isfinite(time))
        first = 0 * last
        if self.options.start == "unknown":
            before = np.maximum((time <= end[:, None]).sum(axis=1), 1)
            piece, last = np.tile(piece, _CUTS), np.tile(last, _CUTS)
            first = np.random.default_rng(seed).integers(before[piece])
            piece, first, last = (each[first <= last] for each in (piece, first, last))
        past = time[piece, last] - end[piece]
        far = past > window(end[piece])
        kept = ~far | (np.random.default_rng(seed).random(len(far)) < 0.25)
        piece, first, last, far = (each[kept] for each in (piece, first, last, far))
        usual = self.prior.ready_time(experiment)
        start = time[piece, first] if self.options.start == "unknown" else 0
        target = np.where(far, time[piece, last] - window(end[piece]), end[piece]) - start
        counted = np.column_stack([np.where(far, 0, -np.inf), np.where(late[piece], 0, np.inf)])
        arrays = self._arrays(experiment, usual, piece, first, last)
        return Samples(len(piece), arrays | {"ready": target / usual[piece], "counted": counted})

    def _arrays(
        self, experiment: Experiment, usual: Array, piece: Index, first: Index, last: Index
    ) -> dict[str, Any]:
        time, learned = experiment["frame_time"], self.learned
        numbers = histories(self._looks(experiment), time, piece, first, last)
        looks = numbers.reshape(len(piece), -1)
        start = time[piece, first] if self.options.start == "unknown" else 0
        along = np.clip((time[piece, last] - start) / usual[piece], 0, _KNOTS[-1])
        hats = np.stack([np.interp(along, _KNOTS, row) for row in np.eye(len(_KNOTS))], axis=1)
        pace = np.log(usual[piece]) - self.prior.learned["log_time"] * 0
        clock = np.column_stack([along, np.sqrt(along), pace])
        if "clock" not in learned:
            learned["clock"] = fit_scaling(clock)
            learned["shape"] = [*numbers.shape[1:], clock.shape[1]]
        clock = scaled(clock, learned["clock"])
        terms = (
            np.hstack([hats, hats * clock[:, -1:]])
            if self.options.usual
            else np.ones((len(piece), 1))
        )
        if "usual" not in learned:
            learned["looks"] = fit_scaling(looks)
            plain = scaled(looks, learned["looks"])
            learned["usual"] = np.linalg.solve(
                terms.T @ terms + np.eye(terms.shape[1]), terms.T @ plain
            )
            squares = (plain - terms @ learned["usual"]) ** 2
            learned["spread"] = (
                np.sqrt((hats.T @ squares + 20 * squares.mean(0)) / (hats.sum(0)[:, None] + 20))
                + 1e-6
            )
            if not self.options.usual:
                learned["spread"] = 1 + 0 * learned["spread"]
        looks = (
            (scaled(looks, learned["looks"]) - terms @ learned["usual"])
            / (hats @ learned["spread"])
        ).clip(-6, 6)
        a = np.minimum(along, 1.5)
        stage = np.column_stack([1 + 0 * a, a - 0.6, np.abs(a - 0.6) - 0.35]) * self.options.linear
        return {"looks": looks, "clock": clock, "stage": stage}
