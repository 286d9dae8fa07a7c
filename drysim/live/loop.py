"""A running watch: each frame is measured, the models are asked, and the lines are written."""

import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from drysim.errors import InputError
from drysim.live.forecasts import Forecasts, Outlooks, by_piece, is_ready, plain
from drysim.live.log import Line, Log
from drysim.live.series import GrowingSeries
from drysim.live.sources import Arrival, Source
from drysim.ml.experiment import Experiment
from drysim.progress import Progress
from drysim.vision import Frame, Skipped

_FRAMES_FOR_INTERVAL = 6
_CHECKED_ROWS = np.s_[::7]


@dataclass(eq=False, repr=False)
class Watch:
    """A running watch, from `watch`. Iterate it, once, for each new line as a dictionary.

    Use it in a ``with`` block if you may leave the loop early.

    Attributes
    ----------
    models : dict of str to Model
        By task.
    outlook : dict of str to pandas.DataFrame
        By task, what `Model.outlook` says from all the photos so far.
    pieces : list of dict
        The same by piece, as in the line of an update.
    """

    _source: Source
    _series: GrowingSeries
    _forecasts: Forecasts
    _log: Log
    _start: Mapping[str, Any]
    _until_ready: bool
    _progress: Progress
    outlook: Outlooks = field(default_factory=dict, init=False)
    pieces: list[Line] = field(default_factory=list, init=False)

    def __post_init__(self) -> None:
        self.models = self._forecasts.models
        self._owed: list[Line] = []
        self._stale, self._stopped, self._confirmed = True, False, False
        self._lines = self._run()

    @property
    def photos(self) -> int:
        """How many photos have had their line, before a restart too."""
        return len(self._log.photos)

    @property
    def experiment(self) -> Experiment:
        """The pieces and their frames so far, as `Model.predict` takes them."""
        live = self._series.experiment()
        return replace(live, data=live.data.copy(deep=True))

    @property
    def all_ready(self) -> bool:
        """Whether every piece is ready. What came later and has gone, such as a glove, is none."""
        awaited = [
            piece["ready"]
            for index, piece in enumerate(self.pieces)
            if piece["seen"] or self._series.belongs(index)
        ]
        return bool(awaited) and all(awaited)

    def stop(self) -> None:
        """End after the frame in hand. Another thread, or a signal's handler, may call it."""
        self._stopped = True

    def close(self) -> None:
        """Let go of the file and the camera, after leaving the loop early."""
        self._lines.close()

    def __iter__(self) -> Iterator[Line]:
        return self._lines

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self) -> Generator[Line, None, None]:
        log = self._log
        with log.opened(self._start), closing(self._source(log, self._rewind)) as items:
            for item in items:
                if isinstance(item, Arrival):
                    yield from self._take(item)
                elif isinstance(item, Skipped):
                    yield from self._say("skipped", photo=item.name, reason=item.reason)
                elif isinstance(item, str):
                    yield from self._say("note", note=item)
                else:
                    if item.total is None:
                        yield from self._update()
                    self._progress(item)
                if self._stopped or (self._until_ready and not self._stale and self.all_ready):
                    return
            yield from self._update()
        if not self._series.frames.any():
            raise InputError(
                "No piece was found in any frame. Look at the photos with 'drysim vision measure "
                "--report', and give its options here too."
                if self._series.taken
                else "No photo came that could be used."
            )

    def _say(self, event: str, **content: Any) -> Iterator[Line]:
        """The start is written with the first news, so a watch that is refused leaves no line."""
        yield from self._log.write("start", **self._start)
        for note in self._forecasts.notes:
            yield from self._log.write("note", note=note)
        yield from self._log.write(event, **content)

    def _rewind(self, unchanged: int) -> int:
        self._stale |= unchanged < self._series.taken
        self._series.rewind(unchanged)
        return self._series.taken

    def _take(self, arrival: Arrival) -> Iterator[Line]:
        frame, series, log = arrival.frame, self._series, self._log
        checksum = self._checked(frame) if frame else ""
        if self._confirmed:
            yield from log.announce()  # A kill may have come between an update and these.
        skipped, self._stale = series.add(frame), True
        notes, series.notes = series.notes, []
        if skipped:
            yield from self._say("skipped", photo=skipped.name, reason=skipped.reason)
        elif frame:
            if not series.frames.any() and not notes:
                notes.append("No piece is in view yet.")
            if series.frames.max(initial=0) == _FRAMES_FOR_INTERVAL:
                times = series.experiment()["frame_time"]
                notes += self._forecasts.interval_notes(float(np.nanmedian(np.diff(times))))
            if log.photos.get(frame.name) != checksum:
                time_s = float(frame.time_s)
                late = arrival.behind or frame.name in log.photos
                about = {"photo": frame.name, "checksum": checksum, "photo_time_s": time_s}
                self._owed.append(about | {"late": late})
        for note in notes:
            yield from self._say("note", note=note)
        # A late photo's line waits for the later ones, so that the last line is always current.
        if not arrival.behind and (self._owed or (frame and frame.name == log.newest)):
            yield from self._update()

    def _checked(self, frame: Frame) -> str:
        checksum = f"{zlib.crc32(np.ascontiguousarray(frame.image[_CHECKED_ROWS]).data):08x}"
        first, stored = next(iter(self._log.photos.items()), (frame.name, checksum))
        if not self._confirmed and frame.name == first:
            if checksum != stored:
                raise InputError(
                    f"{self._log.path} began with another picture than this {first}, so it is "
                    "left alone. For another batch, give another --out."
                )
            self._confirmed = True
        return checksum

    def _update(self) -> Iterator[Line]:
        """Bring the outlook up to date, and write the lines that waited for it."""
        if self._stale:
            experiment = self._series.experiment()
            outlook = self._forecasts.outlooks(experiment)
            pieces = [self._piece(experiment, *each) for each in enumerate(by_piece(outlook))]
            self.outlook, self.pieces = outlook, pieces
            self._stale = False
        while self._owed:
            yield from self._say("update", **self._owed.pop(0), pieces=self.pieces)
            yield from self._log.announce()

    def _piece(self, experiment: Experiment, index: int, said: Mapping[str, Any]) -> Line:
        name, frames = str(experiment["name"][index]), self._series.frames[index]
        x_px, y_px = (plain(round(float(value), 1)) for value in self._series.place(index))
        ready = is_ready(said)
        return {
            "piece": name,
            "seen": index in self._series.in_view,
            "time_s": float(experiment["frame_time"][index, frames - 1]) if frames else None,
            "x_px": x_px,
            "y_px": y_px,
            "ready": name in self._log.ready or (ready and bool(frames)),
            **said,
        }
