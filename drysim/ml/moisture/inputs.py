"""What a moisture model reads: numbers for each frame, and for each query."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from drysim.arrays import Array, Index
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Forecaster, Moments, latest_readable
from drysim.ml.rate_effects import LAWS, further_settings

PAPER_FEATURES = (
    *("red_mean", "green_mean", "blue_mean", "L_mean", "a_mean", "b_mean"),
    *("r_norm", "g_norm", "b_norm"),
    *("perimeter_px", "area_px", "circularity", "compactness"),
    *(f"glcm_{name}" for name in ("mean", "contrast", "asm", "correlation", "entropy", "idm")),
)
"""The paper counts 19 inputs and lists more. Without standard deviations, its list is these."""
FOLLOWED = (
    *("area_px", "L_mean", "a_mean", "b_mean"),
    *(f"glcm_{name}" for name in ("contrast", "correlation", "entropy", "idm")),
)
"""The features whose change the default follows. The others are close to functions of these."""
_IN_LOGS = ("area_px", "glcm_contrast")
_LEAST_CHANGE = 0.02
"""Of a feature's usual change: below this, the shape of its path is mostly noise."""


@dataclass(frozen=True)
class Inputs:
    """Which variables are read, and how. With a `prior`, its curve is among the numbers."""

    features: tuple[str, ...]
    settings: tuple[str, ...]
    regions: tuple[float, ...]
    spans: tuple[float, ...] | None
    """Each feature's usual change over a batch. With none, features are read as in the paper: as
    they are, and with no time."""
    time_scale: float

    @classmethod
    def of_paper(cls, train: Experiment, region: bool) -> "Inputs":
        features = tuple(name for name in PAPER_FEATURES if train.has(name))
        return cls(features, (), _regions(train) if region else (), None, 1.0)

    @classmethod
    def of_default(cls, train: Experiment, photos: bool, region: bool, prior: bool) -> "Inputs":
        """With a `prior`, a batch's settings come only through it. A network that sees them
        learns each training batch's chance differences as their effect."""
        features = tuple(name for name in FOLLOWED if photos and train.has(name))
        wanted = ("local_speed",) if prior else (*LAWS, *further_settings(train))
        settings = tuple(name for name in wanted if train.has(name))
        spans = tuple(_usual_change(train, name) for name in features)
        longest = float(np.nanmax(train["weighing_time"]))
        return cls(features, settings, _regions(train) if region else (), spans, longest)

    @property
    def names(self) -> list[str]:
        return [*self.features, *self.settings, *["region"] * bool(self.regions)]

    def windows(
        self, experiment: Experiment, queries: Moments, length: int, prior: Forecaster | None
    ) -> tuple[Array, Index]:
        """A row of numbers for each frame that is read, and by query the rows of its last frames.

        The first frame repeats to fill a window. With no photo yet, the features are NaN.
        """
        latest = self.latest(experiment, queries)[:, None]
        back = np.arange(1 - length if self.features else 0, 1)
        frames = np.maximum(latest + back, np.minimum(latest, 0))
        stride = experiment.data.sizes["frame"] + 1
        keys, rows = np.unique(queries.piece[:, None] * stride + frames + 1, return_inverse=True)
        table = self._of_frames(experiment, keys // stride, keys % stride - 1, prior)
        return table, rows.reshape(frames.shape)

    def of_queries(
        self, experiment: Experiment, queries: Moments, prior: Forecaster | None
    ) -> Array:
        """By query and number: how far along it is, and that less the last frame's. With a
        prior, the first number is its moisture ratio."""
        if self.spans is None:
            return np.empty((len(queries), 0))
        seen_at = _at(experiment["frame_time"], queries.piece, self.latest(experiment, queries))
        now, then = (
            self._progress(experiment, queries.piece, time, prior)
            for time in (queries.time, seen_at)
        )
        return np.column_stack([*now, *(a - b for a, b in zip(now, then, strict=True))])

    def latest(self, experiment: Experiment, queries: Moments) -> Index:
        """By query, the last frame that is read, or -1."""
        if not self.features:
            return np.full(len(queries), -1)
        return latest_readable(experiment, queries)

    def _of_frames(
        self, experiment: Experiment, piece: Index, frame: Index, prior: Forecaster | None
    ) -> Array:
        columns = [experiment[name][piece] for name in self.settings]
        columns += [experiment["region"][piece] == region for region in self.regions]
        if self.spans is None:
            looks = [_at(experiment[name], piece, frame) for name in self.features]
            return np.column_stack(looks + columns)
        time, looks = experiment["frame_time"], []
        for name, span in zip(self.features, self.spans, strict=True):
            levels = _levels(experiment, name)
            looks += _course(time, (levels - levels[:, :1]) / span, piece, frame)
        progress = self._progress(experiment, piece, _at(time, piece, frame), prior)
        return np.column_stack([*looks, frame >= 0, *progress, *columns])

    def _progress(
        self, experiment: Experiment, piece: Index, time: Array, prior: Forecaster | None
    ) -> list[Array]:
        time = np.nan_to_num(time).clip(0)
        elapsed = np.sqrt(time / self.time_scale)
        if prior is None:
            return [elapsed]
        ratio = prior.predict(experiment, Moments(piece, time, time)).clip(1e-3, 1)
        return [ratio, np.log(ratio), elapsed]


def _at(values: Array, piece: Index, frame: Index) -> Array:
    """NaN at frame -1."""
    found = np.full(len(piece), np.nan)
    found[frame >= 0] = values[piece[frame >= 0], frame[frame >= 0]]
    return found


def _regions(train: Experiment) -> tuple[float, ...]:
    return tuple(np.unique(train["region"][np.isfinite(train["region"])]).tolist())


def _levels(experiment: Experiment, name: str) -> Array:
    return np.log(experiment[name].clip(1e-9)) if name in _IN_LOGS else experiment[name]


def _usual_change(train: Experiment, name: str) -> float:
    levels = pd.DataFrame(_levels(train, name))
    change = levels.ffill(axis=1).iloc[:, -1] - levels[0]
    return float(np.copysign(change.abs().median(), change.median())) or 1.0


def _course(time: Array, change: Array, piece: Index, frame: Index) -> list[Array]:
    """A feature's change, how large it has been on average, and the shape of its path so far.

    Pieces differ in how much they shrink or brown, so the size of a change is a weak sign of
    drying. How soon its path levels off does not depend on that.
    """
    elapsed, weights = time - time[:, :1], np.diff(time, axis=1, prepend=time[:, :1])
    means = []
    for factor in (1, elapsed, elapsed**2):
        weights = weights * factor
        total, weight = (
            _at(np.nancumsum(v, axis=1), piece, frame) for v in (weights * change, weights)
        )
        means.append(total / (weight + 1e-30))
    now, size = _at(change, piece, frame), np.maximum(means[0], 0) + _LEAST_CHANGE
    return [now, np.log(size), *((later - means[0]) / size for later in (*means[1:], now))]
