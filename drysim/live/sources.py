"""Where a watch's frames come from. Each source is a stream of what the watch must do next."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from drysim.errors import DrysimError, InputError
from drysim.io.output import scratch_folder
from drysim.live.camera import shoot
from drysim.live.log import Log
from drysim.progress import Step
from drysim.vision import Frame, Frames, Skipped
from drysim.vision.growing_folder import GrowingFolder
from drysim.vision.images import is_photo, list_photos

_POLL_S = 0.1


@dataclass(frozen=True)
class Arrival:
    """The next frame in time order, or None for one that cannot be decoded."""

    frame: Frame | None
    behind: bool = False
    """Whether a later frame has had its line already."""


Item = Arrival | Skipped | Step | str
"""A `Step` says that there is nothing to do now, or how much. Text is a note."""
Rewind = Callable[[int], int]
"""Told how many frames still stand, it says from which one they are to be given."""
Items = Generator[Item, None, None]
Source = Callable[[Log, Rewind], Items]


def from_stream(frames: Iterable[Frame | Skipped]) -> Source:
    """A video, or any frames in time order."""

    def items(log: Log, rewind: Rewind) -> Items:
        if isinstance(frames, Frames):
            yield _times_note(frames.time_source)
        latest, names = -float("inf"), set[str]()
        for frame in frames:
            if isinstance(frame, Skipped):
                yield frame
            elif not frame.time_s > latest:
                yield Skipped(frame.name, "it is not later than the frame before it")
            elif frame.name in names:
                raise InputError(f"Two frames are named '{frame.name}'. Give each its own name.")
            else:
                latest = frame.time_s
                names.add(frame.name)
                yield Arrival(frame)

    return items


def from_folder(folder: GrowingFolder, once: bool, idle_s: float | None) -> Source:
    def items(log: Log, rewind: Rewind) -> Items:
        _check_first_photo(folder.folder, log)
        waiting = "for the first photo"
        try:
            list_photos(folder.folder)
        except InputError as error:
            if once:
                raise
            waiting = str(error)
        while True:
            unchanged = folder.look(settled=once)
            last = once or (idle_s is not None and time.monotonic() - folder.changed_at > idle_s)
            if last:
                unchanged = min(unchanged, folder.look(settled=True))
            yield from _caught_up(folder, rewind(unchanged), log, last)
            if last:
                return
            yield Step("Waiting", "for the next photo" if len(folder) else waiting)
            time.sleep(_POLL_S)

    return items


def from_camera(camera: str, keep: Path | None, interval_s: float, once: bool) -> Source:
    def items(log: Log, rewind: Rewind) -> Items:
        with nullcontext(keep) if keep else scratch_folder() as home:
            folder = GrowingFolder(Path(home))
            if not log.resumed and keep and keep.exists() and any(map(is_photo, keep.iterdir())):
                raise InputError(
                    f"{keep} holds photos of another watch. Move them away, or name a new folder "
                    "with --keep."
                )
            _check_first_photo(folder.folder, log)
            yield from _caught_up(folder, rewind(folder.look(settled=True)), log, True)
            yield Step("Waiting", "for the camera")
            with closing(shoot(camera, folder.folder, interval_s)) as shots:
                for missed in shots:
                    if missed:
                        yield missed
                    yield from _caught_up(folder, rewind(folder.look(settled=True)), log, True)
                    if once and not missed:
                        return
                    yield Step("Waiting", "for the camera")
        raise DrysimError(f"{camera} stopped answering. Check it, then run this again.")

    return items


def _caught_up(folder: GrowingFolder, start: int, log: Log, settled: bool) -> Iterator[Item]:
    turns = range(start, len(folder))
    if turns:
        yield _times_note(folder.time_source)
    known = next((turn for turn in reversed(turns) if folder.name(turn) in log.photos), -1)
    for turn in turns:
        if len(turns) > 1:
            yield Step("Catching up", folder.name(turn), turn, len(folder))
        yield Arrival(folder.frame(turn), behind=turn < known)
    yield from folder.news(settled)


def _check_first_photo(folder: Path, log: Log) -> None:
    if (first := next(iter(log.photos), None)) and not (folder / first).exists():
        raise InputError(
            f"{log.path} began with {first}, which is not in {folder}. Put it back, since changes "
            "count from it; for another batch, give another --out."
        )


def _times_note(source: str) -> str:
    return f"Times are from {source}."
