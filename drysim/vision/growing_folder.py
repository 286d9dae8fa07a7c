"""A folder that photos are still being written to, timed and ordered as `open_frames` would."""

import os
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from drysim.errors import InputError
from drysim.vision import times as timing
from drysim.vision.frames import MAX_PHOTOS, Frame, Skipped, Thinning, check_timing, odd_size
from drysim.vision.images import (
    Header,
    UnreadableImage,
    is_photo,
    natural_order,
    read_header,
    read_image,
)

SETTLE_S = 0.2
"""A file is read once it has stayed the same for this long."""
PATIENCE_S = 10.0
"""A photo that cannot be used is reported once it has stayed so for this long."""
_RECENT = 8
"""So many of the latest photos are still checked for a change."""
_BLANK_END = bytes(64)


@dataclass(eq=False)
class _File:
    """One state of a file. A change makes another."""

    path: Path
    stamp: tuple[int, int]
    since: float
    order: Any
    header: Header | None = None
    clues: tuple[float | None, ...] = ()


class GrowingFolder:
    """Call `look` now and then. It lists the folder, and opens only what is new.

    The times are as in `open_frames`; a file named as one of `own_tables` serves as `times`. A
    photo that has been taken in keeps its place if it is deleted.
    """

    def __init__(
        self,
        folder: Path,
        *,
        interval_s: float | None = None,
        times: Path | None = None,
        every_s: float | None = None,
        own_tables: Collection[str] = (),
    ) -> None:
        check_timing(interval_s, times, every_s)
        if times and not times.is_file():
            raise InputError(f"{times} does not exist. Start it with a row such as 'file,time_s'.")
        self.folder, self._interval_s, self._every_s = folder, interval_s, every_s
        self._table, self._own_tables = times, own_tables
        self.time_source = ""
        self.changed_at = time.monotonic()
        self._listed: set[str] = set()
        self._settling: dict[Path, _File] = {}
        self._photos: dict[Path, _File] = {}
        self._table_state: _File | None = None
        self._table_fault: InputError | None = None
        self._by_name: list[_File] = []
        self._series: list[tuple[_File, float]] = []
        self._thinning = Thinning(every_s)
        self._clue: tuple[int, float] | None = None
        """Which of `CLUES` times the photos, and its value at time 0."""
        self._latest_s = 0.0
        self._faults: dict[_File, str] = {}
        """Why each photo that is not in the series, or cannot be decoded, is of no use."""
        self._undecoded: set[_File] = set()
        self._told: set[_File] = set()
        self._notes: list[str] = []

    def __len__(self) -> int:
        return len(self._series)

    def name(self, index: int) -> str:
        return self._series[index][0].path.name

    def frame(self, index: int) -> Frame | None:
        """None if it cannot be decoded; `news` tells, if it stays so."""
        file, time_s = self._series[index]
        try:
            return Frame(file.path.name, time_s, read_image(file.path))
        except UnreadableImage as error:
            self._faults[file] = error.reason
            self._undecoded.add(file)
            return None

    def look(self, settled: bool = False) -> int:
        """Take in what has come, and count the frames at the head of the series that are as they
        were. With `settled`, no writer is waited for."""
        now, before, count = time.monotonic(), self._series, len(self)
        gone = self._notice_changes(now)
        ripe = [file for file in self._settling.values() if settled or _is_ripe(file, now)]
        for file in ripe:
            self._take_in(self._settling.pop(file.path))
        if len(self._photos) > MAX_PHOTOS:
            raise InputError(f"{self.folder} is over the limit of {MAX_PHOTOS:,} photos.")
        if gone or (ripe and not self._extend(ripe)):
            self._arrange(len(ripe))
        if self._table_fault and (settled or now - self.changed_at > PATIENCE_S):
            raise self._table_fault
        if before is self._series or before == self._series[:count]:
            return count
        pairs = enumerate(zip(before, self._series, strict=False))
        return next((index for index, (old, new) in pairs if old != new), len(self._series))

    def news(self, settled: bool = False) -> list[Skipped | str]:
        """The photos given up on, and any notes, since the last call."""
        since = time.monotonic() - (0 if settled else PATIENCE_S)
        lost = [f for f in self._faults if f not in self._told and f.since <= since]
        lost = [file for file in lost if file.path not in self._settling]
        self._told.update(lost)
        notes, self._notes = self._notes, []
        return [*notes, *(Skipped(file.path.name, self._faults[file]) for file in lost)]

    def _notice_changes(self, now: float) -> bool:
        """Set new and changed files to settle. True if one that was of no use has gone."""
        try:
            listed = set(os.listdir(self.folder))  # noqa: PTH208 (a Path for each is ten times slower)
        except OSError:  # A share that has dropped out may come back.
            return False
        new, self._listed = [self.folder / name for name in listed - self._listed], listed
        if not self._table:
            self._table = next((p for p in new if p.name.lower() in self._own_tables), None)
        recent = [file for file, _ in self._series[-_RECENT:]]
        doubted = [file.path for file in (*self._faults, *recent)]
        table, gone = [self._table] if self._table else [], False
        for path in {*filter(is_photo, new), *doubted, *self._settling, *table}:
            taken = self._table_state if path == self._table else self._photos.get(path)
            try:
                status = path.stat()
            except OSError:
                gone |= self._settling.pop(path, None) is not None
                if taken in self._faults:
                    del self._faults[self._photos.pop(path)]
                    gone = True
                continue
            stamp, known = (status.st_size, status.st_mtime_ns), self._settling.get(path, taken)
            if not known or known.stamp != stamp:
                self._settling[path] = _File(path, stamp, now, natural_order(path))
                self.changed_at = now
        return gone

    def _take_in(self, file: _File) -> None:
        if file.path == self._table:
            self._table_state = file
            return
        if earlier := self._photos.get(file.path):
            self._faults.pop(earlier, None)
        self._photos[file.path] = file
        try:
            file.header = read_header(file.path)
        except UnreadableImage as error:
            self._faults[file] = error.reason
        else:
            file.clues = tuple(read(file.path, file.header) for read in timing.CLUES.values())

    def _extend(self, ripe: list[_File]) -> bool:
        """The usual case, at a cost that does not grow: one photo, which comes after all others."""
        if len(ripe) > 1 or self._table or self._settling or self._faults or not self._series:
            return False
        file, last = ripe[0], self._by_name[-1]
        if not (file.header and last.header and file.header.shape == last.header.shape):
            return False
        if self._interval_s:
            time_s = len(self._by_name) * self._interval_s
        elif self._clue and (stamp := file.clues[self._clue[0]]) is not None:
            time_s = stamp - self._clue[1]
        else:
            return False
        if file.order <= last.order or time_s <= self._latest_s:
            return False
        self._by_name.append(file)
        self._latest_s = time_s
        self._note_jumps(self._by_name[-_RECENT:])
        if self._thinning.wants(time_s):
            self._series.append((file, time_s))
        return True

    def _arrange(self, fresh: int) -> None:
        self._by_name = files = sorted(self._photos.values(), key=attrgetter("order"))
        faults = {f: why for f, why in self._faults.items() if not f.header or f in self._undecoded}
        seconds: dict[_File, float] | None = None
        if self._table and files:
            try:
                seconds, self._table_fault = self._by_table(files, self._table), None
            except InputError as error:  # Its last row may be half written, or yet to come.
                self._table_fault = error
                return
            faults |= {f: f"it is not in {self._table.name}" for f in files if f not in seconds}
        elif self._interval_s:
            seconds = self._by_interval(files, self._interval_s, fresh)
        shapes = {f: f.header.shape for f in (files if seconds is None else seconds) if f.header}
        if len(sizes := Counter(shapes.values())) > 1:
            usual = sizes.most_common(1)[0][0]
            for file in [file for file, shape in shapes.items() if shape != usual]:
                faults[file] = odd_size(shapes.pop(file), usual)
        if seconds is None:
            seconds = self._by_clues(list(shapes), faults)
        series = sorted((pair for pair in seconds.items() if pair[0] in shapes), key=itemgetter(1))
        self._latest_s, self._thinning = series[-1][1] if series else 0, Thinning(self._every_s)
        series = [pair for pair in series if self._thinning.wants(pair[1])]
        self._series, self._faults = series, faults

    def _by_table(self, files: list[_File], table: Path) -> dict[_File, float]:
        timed = timing.by_table([file.path for file in files], table)
        self.time_source = timed.source
        return {file: timed.seconds[file.path] for file in files if file.path in timed.seconds}

    def _by_interval(self, files: list[_File], interval_s: float, fresh: int) -> dict[_File, float]:
        # A photo that is still being written has its turn already.
        waiting = [file for path, file in self._settling.items() if path not in self._photos]
        turns = sorted(files + waiting, key=attrgetter("order")) if waiting else files
        self._note_jumps(turns[-fresh - _RECENT :])
        return {file: turn * interval_s for turn, file in enumerate(turns)}

    def _note_jumps(self, files: list[_File]) -> None:
        if self._interval_s:
            timed = timing.by_interval([file.path for file in files], self._interval_s)
            self.time_source = timed.source
            self._notes += timed.notes

    def _by_clues(self, files: list[_File], faults: dict[_File, str]) -> dict[_File, float]:
        """By the clue that tells most photos apart. A stray is left out, and ends nothing."""
        best: dict[Any, _File] = {}
        source, number = "", 0
        for index, name in enumerate(timing.CLUES):
            first_at = {file.clues[index]: file for file in reversed(files)}
            first_at.pop(None, None)
            if len(first_at) > len(best):
                best, source, number = first_at, name, index
            if len(best) == len(files):
                break
        if files and len(best) < min(2, max(len(files) - 1, 1)):
            # One photo is at time 0. For more, this says why they cannot be timed.
            timed = timing.by_photos({file.path: file.header for file in files if file.header})
            self.time_source, self._clue = timed.source, None
            return {file: timed.seconds[file.path] for file in files}
        start = 0 if source == timing.ELAPSED else min(best, default=0)
        self.time_source, self._clue = source, (number, start)
        seconds = {file: stamp - start for stamp, file in reversed(best.items())}
        for file in files if len(seconds) < len(files) else ():
            if file not in seconds:
                twin = best.get(file.clues[number])
                same = twin and f"it has the same time as {twin.path.name}"
                faults[file] = same or f"the others are timed by {source}, which it lacks"
        return seconds


def _is_ripe(file: _File, now: float) -> bool:
    if now - file.since < SETTLE_S:
        return False
    # Copying to a share first makes the file its full size, and a BMP or TIFF then decodes.
    with suppress(OSError), file.path.open("rb") as content:
        content.seek(-len(_BLANK_END), os.SEEK_END)
        if content.read() == _BLANK_END and file.path.suffix.lower() not in (".jpg", ".jpeg"):
            return now - file.since > PATIENCE_S
    return True
