"""The colours that an experiment holds, as changes since each piece's first."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from drysim.arrays import Array, Index
from drysim.ml.colour.basis import smoothed
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments

LAB = ("L_mean", "a_mean", "b_mean")


@dataclass(frozen=True, eq=False)
class Colours:
    """`channels` are L, a and b or, in a table that has only that, delta E since time zero.

    A change is a vector over the channels, and delta E is its length.
    """

    experiment: Experiment
    channels: tuple[str, ...]

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        only_distance = experiment.has("delta_e") and not all(map(experiment.has, LAB))
        return cls(experiment, ("delta_e",) if only_distance else LAB)

    @property
    def in_lab(self) -> bool:
        return len(self.channels) > 1

    @cached_property
    def time(self) -> Array:
        """By piece and frame, with one empty frame more; NaN where there is no colour."""
        known = np.isfinite(sum(self.experiment[name] for name in self.channels))
        time = np.where(known, self.experiment["frame_time"], np.nan)
        return np.column_stack([time, np.full(len(time), np.nan)])

    @cached_property
    def first(self) -> Index:
        return np.isfinite(self.time).argmax(axis=1)

    @cached_property
    def start(self) -> Array:
        """By piece, the time that its change is counted from; NaN with no colour."""
        time = self.time[np.arange(len(self.first)), self.first]
        return time if self.in_lab else np.zeros_like(time)

    @cached_property
    def last(self) -> Array:
        """By piece, the time of its last colour, or 0."""
        return np.fmax.reduce(self.time, axis=1, initial=0)

    @cached_property
    def later(self) -> Array:
        """`time`, without the colours that the changes are counted from."""
        return np.where(self.time > self.start[:, None], self.time, np.nan)

    def has_started(self, piece: Index, until: Array) -> Any:
        """Whether the first colour may be read."""
        return self.start[piece] <= until + 1e-6

    def origin(self, piece: Index, until: Array) -> Array:
        """`start`, which is taken as 0 while it may not be read."""
        return np.where(self.has_started(piece, until), self.start[piece], 0)

    def at_first(self, names: Any) -> Array:
        """By piece and name, features of its first frame."""
        rows = np.arange(len(self.first))
        if not self.experiment.data.sizes["frame"]:
            return np.full((len(rows), len(names)), np.nan)
        values = [self.experiment[name][rows, self.first] for name in names]
        return np.reshape(values, (len(names), len(rows))).T

    def change(self, piece: Index, frame: Index) -> Array:
        """Of these frames, with the channels on a last axis."""
        values = np.stack([self.experiment[name][piece, frame] for name in self.channels], axis=-1)
        return values - self.at_first(self.channels)[piece] if self.in_lab else values

    def recent(self, piece: Index, until: Array, most: int) -> tuple[Array, Array]:
        """By row and turn, the times and changes of up to `most` frames after the start, spread
        over those up to `until` and ending with the latest. The rest are NaN and zero."""
        latest = self.experiment.latest_frame(piece, until)[:, None]
        turns = np.arange(min(most, latest.max(initial=-1) + 1))
        frame = (turns * np.maximum(latest / (most - 1), 1)).round().astype(np.intp)
        rows, frame = piece[:, None], np.where(frame <= latest, frame, -1)
        time = self.later[rows, frame]
        return time, np.where(np.isfinite(time)[..., None], self.change(rows, frame), 0)

    def latest(self, piece: Index, until: Array) -> tuple[Array, Array]:
        """The time and the delta E of the last colour up to `until`; `origin` and 0 before any."""
        index = np.where(np.isfinite(self.later), np.arange(self.later.shape[1]), -1)
        index = np.maximum.accumulate(index, axis=1)
        frame = self.experiment.latest_frame(piece, until)
        frame = np.where(frame >= 0, index[piece, frame], -1)
        time, distance, seen = self.origin(piece, until), np.zeros(len(piece)), frame >= 0
        time[seen] = self.later[piece[seen], frame[seen]]
        distance[seen] = np.linalg.norm(self.change(piece[seen], frame[seen]), axis=-1)
        return time, distance

    def curve(self, piece: int, smooth: bool = False) -> tuple[Array, Array]:
        """One piece's times and delta E, from zero at its start."""
        (frames,) = np.nonzero(np.isfinite(self.later[piece]))
        time = np.r_[self.start[piece], self.later[piece, frames]]
        distance = np.r_[0, self._distances[piece, frames]]
        return time, smoothed(time, distance) if smooth else distance

    def on_grid(self, grid: Array, smooth: bool = False) -> Array:
        """Delta E by piece and time; NaN outside a piece's series."""
        curves = (self.curve(piece, smooth) for piece in range(len(self.first)))
        return np.array([np.interp(grid, *curve, left=np.nan, right=np.nan) for curve in curves])

    @cached_property
    def _distances(self) -> Array:
        pieces, frames = map(np.arange, self.experiment["frame_time"].shape)
        return np.linalg.norm(self.change(pieces[:, None], frames), axis=-1)

    def outputs(self, queries: Moments, change: Array, usual_first: Array) -> Array:
        """Delta E, L, a and b. A piece with no photo yet is taken to start at `usual_first`."""
        distance = np.linalg.norm(change, axis=-1, keepdims=True)
        if not self.in_lab:
            return change
        started = self.has_started(queries.piece, queries.until)[:, None]
        first = np.where(started, self.at_first(LAB)[queries.piece], usual_first)
        return np.hstack([distance, first + change])


def distinct_views(queries: Moments) -> tuple[Index, Array, Index]:
    """Each distinct piece and `until`, and which of them each query has."""
    pairs, view = np.unique(queries.piece + 1j * queries.until.clip(-1e300, 1e300), False, True)
    return pairs.real.astype(np.intp), pairs.imag, view
