"""The experiment so far. Each frame is measured and embedded once, into arrays that grow."""

from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.arrays import Index
from drysim.errors import InputError
from drysim.live.pieces import Pieces
from drysim.ml.experiment import FEATURES, Experiment
from drysim.ml.experiment.dataset import MAX_CELLS
from drysim.ml.experiment.series import frames_of
from drysim.ml.pictures import MAX_BYTES, Pictures
from drysim.vision import Frame, Measured, Measurer, Skipped
from drysim.vision.observers import Cropper

_VARIABLES = {"frame_time": "s", **FEATURES}
_SIGHTING = ("x_px", "y_px", "area_px", "doubtful")
_KEPT_STATES = 8
"""Of the latest frames, then of every second, of every fourth and so on."""


@dataclass
class _State:
    """All that the next frame's numbers depend on."""

    measurer: Measurer
    croppers: dict[Pictures, Cropper]
    frames: Index
    """How many each piece has."""
    first: dict[int, dict[str, float]] = field(default_factory=dict)
    """The first sighting of each of the tracker's numbers."""
    found: pd.DataFrame = field(default_factory=pd.DataFrame)
    places: dict[int, tuple[float, float]] = field(default_factory=dict)
    """Where each piece was last seen."""
    in_view: frozenset[int] = frozenset()

    def fork(self) -> "_State":
        own = self.measurer.fork(), deepcopy(self.croppers), self.frames.copy(), dict(self.first)
        return _State(*own, self.found, dict(self.places), self.in_view)


class GrowingSeries:
    """Frames are added in time order. For one that comes late, `rewind` and add them again."""

    def __init__(
        self, pieces: Pieces, measurer: Measurer, pictures: Iterable[Pictures], name: str
    ) -> None:
        self._pieces, self._name = pieces, name
        self.taken = 0
        """The frames so far, with those that were of no use."""
        self.notes: list[str] = []
        count = len(pieces.known) * pieces.listed
        self._numbers = np.full((count, 0, len(_VARIABLES)), np.nan)
        self._pictures: dict[Pictures, NDArray[Any]] = {}
        for kind in set(pictures):
            blank, frames = kind.blank(), int(kind.first_only)
            self._pictures[kind] = np.zeros((count, frames, *blank.shape), blank.dtype)
        croppers = {kind: Cropper(kind.size, kind.common_scale) for kind in self._pictures}
        self._state = _State(measurer, croppers, np.zeros(count, np.intp))
        self._earlier: dict[int, _State] = {}
        self._base: Experiment | None = None

    @property
    def frames(self) -> Index:
        """How many each piece has."""
        return self._state.frames

    @property
    def in_view(self) -> frozenset[int]:
        """The pieces that the last frame showed well enough to use."""
        return self._state.in_view

    def place(self, piece: int) -> tuple[float, float]:
        return self._state.places.get(piece, (np.nan, np.nan))

    def belongs(self, piece: int) -> bool:
        """Whether it is listed, or was there from the start."""
        first = self._state.first
        return self._pieces.listed or first[piece + 1]["time_s"] == first[1]["time_s"]

    def add(self, frame: Frame | None) -> Skipped | None:
        """`None` stands for a frame that could not be read."""
        self._earlier = {
            turn: state
            for turn, state in self._earlier.items()
            if not turn or self.taken - turn < _KEPT_STATES * (turn & -turn)
        }
        self._earlier[self.taken] = self._state.fork()
        self.taken += 1
        measured = self._state.measurer(frame) if frame else None
        if not isinstance(measured, Measured):
            return measured
        self._state.in_view = frozenset()
        if measured.features:
            self._keep(measured)
        return None

    def rewind(self, taken: int) -> None:
        """Forget all but the first `taken` frames, or a few fewer."""
        if taken >= self.taken:
            return
        self.taken = max(turn for turn in self._earlier if turn <= taken)
        self._state = self._earlier[self.taken]
        self._earlier = {turn: state for turn, state in self._earlier.items() if turn < self.taken}
        for piece in range(len(self._numbers)):
            kept = self.frames[piece] if piece < len(self.frames) else 0
            self._numbers[piece, kept:] = np.nan
            for values in self._pictures.values():
                values[piece, kept:] = 0

    def experiment(self) -> Experiment:
        """Its arrays are views, which later frames change."""
        count, length = len(self.frames), self.frames.max(initial=0)
        if self._base is None or len(self._base) != count:
            base = self._pieces.experiment(count)
            self._base = replace(base, data=base.data.drop_dims("frame"))
        variables = {
            name: (("piece", "frame"), self._numbers[:count, :length, column], {"units": unit})
            for column, (name, unit) in enumerate(_VARIABLES.items())
        }
        experiment = self._base.assign(variables)
        for kind, values in self._pictures.items():
            frames = 0 if kind.first_only else slice(length)
            experiment = kind.added(experiment, values[:count, frames])
        return experiment

    def blank(self) -> Experiment:
        """At least one piece, before any frame."""
        known = self._pieces.known
        for kind, values in self._pictures.items():
            leading = (len(known),) if kind.first_only else (len(known), 0)
            known = kind.added(known, np.zeros(leading + values.shape[2:], values.dtype))
        return known

    def _keep(self, measured: Measured) -> None:
        state, features = self._state, measured.features
        sightings = {
            number: {"piece": number, "time_s": measured.frame.time_s, "number": number}
            | {name: float(row[name]) for name in _SIGHTING}
            for number, row in features.items()
        }
        if new := sightings.keys() - state.first.keys():
            state.first |= {number: sightings[number] for number in sorted(new)}
            first = pd.DataFrame(state.first.values()).set_index("piece")
            state.found, notes = self._pieces.found(first, self._name)
            self.notes += notes
            if not self._pieces.listed:
                state.frames = np.pad(state.frames, (0, len(new)))
        if state.found.empty:
            return
        # Of all earlier rows, only each piece's first decides which are kept, and at what time.
        table = pd.DataFrame([*state.first.values(), *sightings.values()])
        rows = frames_of(state.found, table, self._name).loc[len(state.first) :]
        pieces, numbers = rows["piece"].to_numpy(), rows["number"].tolist()
        turns = state.frames[pieces]
        self._make_room(len(state.frames), turns.max(initial=0) + 1)
        for piece, turn, number, time in zip(pieces, turns, numbers, rows["time"], strict=True):
            row = features[number]
            self._numbers[piece, turn] = [time, *(row[name] for name in FEATURES)]
            state.places[int(piece)] = row["x_px"], row["y_px"]
        for kind, values in self._pictures.items():
            wanted = np.flatnonzero((turns == 0) | (not kind.first_only))
            if masks := {numbers[index]: measured.masks[numbers[index]] for index in wanted}:
                crops = state.croppers[kind](replace(measured, masks=masks))
                values[pieces[wanted], turns[wanted]] = kind.of_crops(np.array([*crops.values()]))
        state.frames[pieces] += 1
        state.in_view = frozenset(pieces.tolist())

    def _make_room(self, count: int, length: int) -> None:
        if count <= self._numbers.shape[0] and length <= self._numbers.shape[1]:
            return
        count, room = max(count, len(self._numbers)), self._numbers.shape[1]
        each = sum(
            values.itemsize * int(np.prod(values.shape[2:]))
            for kind, values in self._pictures.items()
            if not kind.first_only
        )
        most = min(MAX_CELLS, MAX_BYTES // max(each, 1)) // count
        if max(length, self.frames.max(initial=0)) > most:
            raise InputError(
                f"{count:,} pieces may have {most:,} frames at most. Thin them with --every-s."
            )
        room = max(room, min(max(2 * length, 64), most)) if length > room else room
        self._numbers = _enlarged(self._numbers, count, room, np.nan)
        for kind, values in self._pictures.items():
            self._pictures[kind] = _enlarged(values, count, 1 if kind.first_only else room, 0)


def _enlarged(values: NDArray[Any], count: int, length: int, blank: float) -> NDArray[Any]:
    larger = np.full((count, length, *values.shape[2:]), blank, values.dtype)
    larger[: values.shape[0], : values.shape[1]] = values
    return larger
