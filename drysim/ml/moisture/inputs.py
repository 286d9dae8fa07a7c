"""What a moisture model reads: numbers for each frame, and for each moment that is asked about."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drysim.ml.experiment.dataset import Array, Experiment, Index
from drysim.ml.forecaster import Forecaster, Moments

PAPER_FEATURES = (
    *("red_mean", "green_mean", "blue_mean", "L_mean", "a_mean", "b_mean"),
    *("r_norm", "g_norm", "b_norm"),
    *("perimeter_px", "area_px", "circularity", "compactness"),
    *(f"glcm_{name}" for name in ("mean", "contrast", "asm", "correlation", "entropy", "idm")),
)
"""The paper counts 19 inputs and lists more. Without the colours' deviations, its list is these."""
_SIZES = ("perimeter_px", "area_px", "glcm_contrast", "glcm_asm")
_FIRST_LOOK = ("L_mean", "a_mean", "b_mean")
_AIR = ("local_temperature", "local_speed", "humidity")


@dataclass(frozen=True)
class Inputs:
    """Which variables are read, and how. With a `prior`, its curve is among the numbers."""

    features: tuple[str, ...]
    settings: tuple[str, ...]
    regions: tuple[float, ...]
    as_changes: bool
    """Features as changes since the first frame, with the clock; or else as in the paper."""
    time_scale: float

    @classmethod
    def chosen(cls, train: Experiment, *, photos: bool, region: bool, as_changes: bool) -> "Inputs":
        further = [n for n in train.settings if n not in ("temperature", "speed", "humidity")]
        settings = (*_AIR, "thickness", *further) if as_changes else ()
        regions = np.unique(train["region"][np.isfinite(train["region"])]) if region else []
        return cls(
            tuple(name for name in PAPER_FEATURES if photos and train.has(name)),
            tuple(name for name in settings if train.has(name)),
            tuple(map(float, regions)),
            as_changes,
            float(np.nanmax(train["weighing_time"])),
        )

    @property
    def names(self) -> list[str]:
        return [*self.features, *self.settings, *["region"] * bool(self.regions)]

    def of_pieces(self, experiment: Experiment) -> Array:
        settings = [experiment[name] for name in self.settings]
        regions = [experiment["region"] == region for region in self.regions]
        return np.array([*settings, *regions], dtype=float).reshape(-1, len(experiment)).T

    def of_frames(self, experiment: Experiment, prior: Forecaster | None) -> Array:
        """By piece, frame and number. Frame 0 stands for no photo, so the first photo is 1."""
        count = experiment.data.sizes["frame"] if self.features else 0
        time = np.column_stack([np.zeros(len(experiment)), experiment["frame_time"][:, :count]])
        looks = np.full((len(self.features), *time.shape), np.nan)
        for look, name in zip(looks, self.features, strict=True):
            values = experiment[name]
            look[:, 1:] = np.log(values + 1e-9) if self.as_changes and name in _SIZES else values
        columns: list[Any] = list(looks)
        if self.as_changes:
            first = looks[:, :, 1:2] if count else looks
            seen = np.arange(1 + count) > 0
            starts = [
                f for f, name in zip(first, self.features, strict=True) if name in _FIRST_LOOK
            ]
            columns = [*(looks - first), *(np.where(seen, start, np.nan) for start in starts), seen]
            columns += self._clock(experiment, time, prior)
        columns += list(self.of_pieces(experiment).T[:, :, None])
        table = np.stack([np.broadcast_to(column, time.shape) for column in columns], axis=-1)
        return np.where(np.isnan(time)[..., None], np.nan, table)

    def of_moments(
        self, experiment: Experiment, moments: Moments, prior: Forecaster | None
    ) -> Array:
        """By moment and number. With a prior, the first is its moisture ratio."""
        if not self.as_changes:
            return np.empty((len(moments), 0))
        padded = np.column_stack([np.zeros(len(experiment)), experiment["frame_time"]])
        seen_at = padded[moments.piece, self.latest(experiment, moments)]
        now, then = (
            self._clock_at(experiment, Moments(moments.piece, time, time), prior)
            for time in (moments.time, seen_at)
        )
        return np.column_stack([*now, *(a - b for a, b in zip(now, then, strict=True))])

    def latest(self, experiment: Experiment, moments: Moments) -> Index:
        """Each moment's last frame, as an index into `of_frames`."""
        if not self.features:
            return np.zeros(len(moments), dtype=np.intp)
        return experiment.latest_frame(moments.piece, np.minimum(moments.until, moments.time)) + 1

    def windows(self, experiment: Experiment, moments: Moments, length: int) -> Index:
        """By moment, its last frames as rows of `of_frames` flattened; the first one repeats."""
        latest = self.latest(experiment, moments)[:, None]
        frames = np.maximum(latest + np.arange(1 - length, 1), np.minimum(latest, 1))
        per_piece = 1 + (experiment.data.sizes["frame"] if self.features else 0)
        return (moments.piece[:, None] * per_piece + frames)[:, -1 if not self.features else 0 :]

    def _clock(self, experiment: Experiment, time: Array, prior: Forecaster | None) -> list[Array]:
        columns = []
        for values in self._clock_at(experiment, Moments.of(time), prior):
            columns.append(np.full(time.shape, np.nan))
            columns[-1][np.isfinite(time)] = values
        return columns

    def _clock_at(
        self, experiment: Experiment, moments: Moments, prior: Forecaster | None
    ) -> list[Array]:
        elapsed = np.sqrt(np.maximum(moments.time, 0) / self.time_scale)
        if prior is None:
            return [elapsed]
        ratio = prior.predict(experiment, moments).clip(1e-3, 1)
        return [ratio, np.log(ratio), elapsed]
