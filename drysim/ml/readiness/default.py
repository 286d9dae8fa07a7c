"""The default: from how a piece has looked, how much later or sooner than its prior it is ready."""

import math
from functools import partial
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from drysim.arrays import Array, Index
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments, latest_readable
from drysim.ml.networks import Batch, Dataset, NetworkForecaster, NetworkOptions, zeroed
from drysim.ml.pictures import RESNET, Pictures
from drysim.ml.readiness.history import course_sd, courses, described
from drysim.ml.readiness.prior import PriorOptions, ReadyPrior
from drysim.ml.readiness.samples import window
from drysim.ml.readiness.stagewise import KNOTS, Rows, apply_stagewise, fit_stagewise
from drysim.ml.scaling import fit_scaling, scaled

FEATURES = (
    *("area_px", "circularity", "L_mean", "a_mean", "b_mean", "L_std", "a_std", "b_std"),
    *("glcm_contrast", "glcm_correlation", "glcm_entropy", "glcm_idm"),
)
_SIZES = ("area_px", "L_std", "a_std", "b_std", "glcm_contrast")
_FURTHEST = math.log(8)
"""The correction can put a ready time at most eight times later, or sooner, than its prior."""
_BEND = 0.05
"""Of the smooth L1 loss, in the prior's ready times."""
_CUTS = 6
"""Of each series in training, where the start is unknown. One may fall after the ready moment."""
_MOST_SAMPLES = 20_000
_MOST_PICTURES = 2_000
"""For finding the embeddings' main components."""
_TRAINING = {"epochs": 12, "batch_size": 256, "epoch_samples": 6400, "learning_rate": 1e-2}


class DefaultOptions(PriorOptions, NetworkOptions):
    encoder: str = RESNET
    components: Annotated[int, Field(ge=0, le=64)] = 8
    """Of the encoder's embeddings. With 0, only the measured features are read."""
    units: Annotated[int, Field(ge=1, le=1024)] = 32
    sparsity: Annotated[float, Field(ge=0, le=100)] = 0.1
    """How hard the network is pressed to do without each feature."""


class _Network(nn.Module):
    """What the regressions miss because it is not linear. It starts at zero."""

    def __init__(self, features: int, each: int, units: int) -> None:
        super().__init__()
        spread = 0.3 / math.sqrt(features * each)
        self.looks = nn.Parameter(spread * torch.randn(features, each, units))
        self.clock = nn.Linear(4, units)
        self.output = zeroed(nn.Linear(units, 1))

    def forward(self, looks: Tensor, clock: Tensor) -> Tensor:
        hidden = looks.flatten(1) @ self.looks.flatten(0, 1) + self.clock(clock)
        return self.output(functional.silu(hidden))[:, 0]

    def size(self) -> Tensor:
        """A penalty that drops whole features."""
        return self.looks.flatten(1).norm(dim=1).sum() + self.output.weight.square().sum()


def _correction(network: nn.Module, batch: Batch) -> Tensor:
    return batch["linear"] + network(batch["looks"], batch["clock"])


class CorrectedPrior(NetworkForecaster):
    """It predicts the ready moment itself, and is trained past it, so that it knows when it is
    over. With a known start the correction is the log of a factor; else it is a share of the
    prior's ready time, since the moment may lie before the first frame."""

    Options = DefaultOptions
    defaults = _TRAINING
    corrects = True
    evidence = 2.0  # A piece has one ready time, so a chance pattern is easier to find.
    prior: ReadyPrior

    def make_prior(self) -> Forecaster:
        return ReadyPrior(PriorOptions(start=self.options.start, blank=self.options.blank))

    @property
    def pictures(self) -> Pictures | None:
        """It trains on the features alone if that is all there is, and then never needs more."""
        if not self.learned.get("embedded", self.options.components):
            return None
        return Pictures(self.options.encoder, optional=not self.learned, common_scale=True)

    @property
    def counts_from_first_photo(self) -> bool:
        return self.options.start == "known" and "weights" in self.learned

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        random, pictures = np.random.default_rng(context.seed), self.pictures
        self.learned = {
            "inputs": [name for name in FEATURES if train.has(name)],
            "embedded": bool(pictures and pictures.variable in train.data),
        }
        seen, unseen = (self._stretches(each, random) for each in (train, validation))
        if not (self.inputs and len(seen[0])):
            return
        if pictures := self.pictures:
            self.learned["components"] = _main_components(
                train[pictures.variable], seen[0], seen[2], self.options.components
            )
        fitted = self._labelled(train, *seen)
        self._penalty = self.options.sparsity / math.sqrt(len(np.unique(seen[0])))
        self._train(fitted, self._labelled(validation, *unseen) if unseen.size else fitted, context)

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        miss = self._ready(_correction(network, batch), torch) - batch["ready"]
        miss = miss.clamp(*batch["counted"].T)
        error = functional.smooth_l1_loss(miss, 0 * miss, beta=_BEND)
        return error + self._penalty * network.size() if network.training else error

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        last = latest_readable(experiment, queries)
        usual, correction = self.prior.ready_time(experiment), np.zeros(len(queries))
        seen = np.flatnonzero((last >= 0) & ("weights" in self.learned))
        for start in range(0, len(seen), _MOST_SAMPLES):
            own = seen[start : start + _MOST_SAMPLES]
            rows = self._rows(experiment, usual, queries.piece[own], 0 * own, last[own])
            samples = Dataset(self._arrays(rows))
            correction[own] = self._apply(_correction, samples)
        ready = usual[queries.piece] * self._ready(correction, np)
        return ready - self.prior.elapsed(experiment, queries)

    def _ready(self, correction: Any, library: Any) -> Any:
        """From the start of the count of time, in the prior's ready times."""
        correction = correction.clip(-_FURTHEST, _FURTHEST)
        known = self.options.start == "known"
        return library.exp(correction) if known else self.prior.share + correction

    def _stretches(self, experiment: Experiment, random: np.random.Generator) -> Index:
        """The piece, first frame and last frame of each stretch of a series to learn from."""
        time, (end, _) = experiment["frame_time"], self.prior.outcomes(experiment)
        piece, last = np.nonzero(np.isfinite(time + end[:, None]))
        stretches = np.array([piece, 0 * piece, last])
        if self.options.start == "unknown":
            before = np.maximum((time < end[:, None]).sum(axis=1), 1)[piece]
            reach = np.r_[np.tile(before, _CUTS - 1), np.isfinite(time).sum(axis=1)[piece]]
            stretches = np.tile(stretches, _CUTS)
            stretches[1] = random.integers(reach)
            stretches = stretches[:, stretches[1] <= stretches[2]]
        return random.permutation(stretches, axis=1)[:, :_MOST_SAMPLES]

    def _labelled(self, experiment: Experiment, piece: Index, first: Index, last: Index) -> Dataset:
        time, usual = experiment["frame_time"], self.prior.ready_time(experiment)
        end, censored = self.prior.outcomes(experiment)
        end, censored = end[piece], censored[piece]
        rows = self._rows(experiment, usual, piece, first, last)
        start = self._start(experiment, piece, first)
        ready = (end - start) / usual[piece]
        if "stagewise" not in self.learned:
            known = self.options.start == "known"
            least = math.exp(-_FURTHEST)
            answers = np.log(ready.clip(least)) if known else ready - self.prior.share
            self.learned["stagewise"] = fit_stagewise(rows, answers, censored)
        # Long after the moment, it is enough to know that it is well past.
        well_past = (time[piece, last] - window(end) - start) / usual[piece]
        counted = [np.where(well_past > ready, 0, -np.inf), np.where(censored, 0, np.inf)]
        answers = {"ready": np.maximum(ready, well_past), "counted": np.transpose(counted)}
        return Dataset(self._arrays(rows) | answers)

    def _start(self, experiment: Experiment, piece: Index, first: Index) -> Array | float:
        return 0.0 if self.options.start == "known" else experiment["frame_time"][piece, first]

    def _rows(
        self, experiment: Experiment, usual: Array, piece: Index, first: Index, last: Index
    ) -> Rows:
        """The first call, which is for the training pieces, sets the scales."""
        learned = self.learned
        course = courses(experiment, partial(self._looks, experiment), piece, first, last)
        if "least_swing" not in learned:
            learned["least_swing"] = 0.1 * fit_scaling(course_sd(course))[0] + 1e-9
        numbers = described(course, learned["least_swing"])
        flat = numbers.reshape(len(piece), -1)
        if "scaling" not in learned:
            learned |= {"scaling": fit_scaling(flat), "shape": numbers.shape[1:]}
            learned["usual_time"] = float(np.median(usual[piece]))
        elapsed = experiment["frame_time"][piece, last] - self._start(experiment, piece, first)
        return Rows(
            piece,
            scaled(flat, learned["scaling"]).reshape(numbers.shape),
            (elapsed / usual[piece]).clip(0, KNOTS[-1]),
            np.log(usual[piece] / learned["usual_time"]),
        )

    def _looks(self, experiment: Experiment, piece: Index, frame: Index) -> Array:
        looks = np.array([experiment[name][piece, frame] for name in self.inputs])
        sizes = [name in _SIZES for name in self.inputs]
        looks[sizes] = np.log(np.abs(looks[sizes]) + 1e-3)
        if pictures := self.pictures:
            embedded = experiment[pictures.variable][piece, frame] @ self.learned["components"]
            return np.hstack([looks.T, embedded])
        return looks.T

    def _arrays(self, rows: Rows) -> dict[str, Any]:
        linear = apply_stagewise(self.learned["stagewise"], rows)
        clock = [2 * rows.stage - 1.5, 3 * np.sqrt(rows.stage) - 2.5, 3 * rows.log_time, 4 * linear]
        return {"looks": rows.numbers, "clock": np.transpose(clock), "linear": linear}

    def _build(self) -> nn.Module:
        features, each = self.learned["shape"]
        return _Network(features, each, self.options.units)


def _main_components(embeddings: Array, piece: Index, frame: Index, count: int) -> Array:
    """By embedding's number and component."""
    drawn = embeddings[piece[:_MOST_PICTURES], frame[:_MOST_PICTURES]]
    drawn = drawn - drawn.mean(axis=0)
    return np.linalg.eigh(drawn.T @ drawn)[1][:, -count:].copy()
