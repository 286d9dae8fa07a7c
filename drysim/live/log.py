"""The JSON lines of a watch. They are also all that it remembers over a restart."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from drysim.errors import InputError
from drysim.io.cache import cache_folder
from drysim.io.output.scratch import can_write_in, check_writable, naming_a_full_disk
from drysim.io.toml import check_format_version
from drysim.live.pieces import short_digest

FORMAT_VERSION = 1
Line = dict[str, Any]
_MUST_MATCH = {
    "models": "other models",
    "conditions": "other conditions or pieces",
    "photos": "other settings for the photos",
    "options": "another target",
}
_OPENING = json.dumps({"format_version": FORMAT_VERSION, "event": "start"})[:-1].encode()
_EVERY_LINE = _OPENING.removesuffix(b'start"')
_LONGEST_START = 1_000_000


def as_json(line: Line) -> str:
    return json.dumps(line, allow_nan=False)


class Log:
    """Says nothing twice. Without a `path`, it remembers only while it lasts."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._file: BinaryIO | None = None
        self._forget()

    def _forget(self) -> None:
        self.resumed = False
        """Whether the file held the start of this watch."""
        self.photos: dict[str, str] = {}
        """The checksum of each photo that has its line, in the order of the lines."""
        self.newest = ""
        """Of those, the one that was taken last."""
        self.ready: dict[str, Line] = {}
        """The announcement of each piece that an update has called ready."""
        self._said: set[tuple[str, str]] = set()
        self._has_seen_a_piece = False

    @contextmanager
    def opened(self, start: Mapping[str, Any]) -> Iterator[None]:
        """Hold the file, and take up what it says if it is of a watch with this `start`."""
        if self.path is None:
            yield
            return
        check_writable(self.path, self.path.parent)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        name = short_digest(str(self.path.resolve()))
        locks = cache_folder() if can_write_in(cache_folder()) else tempfile.gettempdir()
        lock = FileLock(Path(locks, f"watch-{name}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another watch is writing {self.path}. Stop it first.") from None
        try:
            with naming_a_full_disk(self.path), self.path.open("a+b") as self._file:
                self._file.truncate(self._take_up(self._file, start))
                yield
        finally:
            self._file = None
            lock.release()

    def write(self, event: str, **content: Any) -> Iterator[Line]:
        """Yields the line once it is on the disk, or nothing if it has been said."""
        line = {"format_version": FORMAT_VERSION, "event": event, **content}
        if _key(line) in self._said:
            return
        if self._file:
            self._file.write(as_json(line).encode() + b"\n")
            self._file.flush()
            os.fsync(self._file.fileno())
        self._remember(line)
        yield line

    def announce(self) -> Iterator[Line]:
        """A line for each ready piece that has had none."""
        for content in list(self.ready.values()):
            yield from self.write("ready", **content)

    def _remember(self, line: Line) -> None:
        if line["event"] != "update":
            self._said.add(_key(line))
            return
        self.photos[line["photo"]] = line["checksum"]
        self.newest = self.newest if line["late"] else line["photo"]
        for piece in line["pieces"]:
            self._has_seen_a_piece |= piece["seen"]
            if piece["ready"] and piece["piece"] not in self.ready:
                where = {key: piece[key] for key in ("piece", "time_s", "x_px", "y_px")}
                self.ready[piece["piece"]] = where | {"photo": line["photo"]}

    def _take_up(self, file: BinaryIO, start: Mapping[str, Any]) -> int:
        """The count of bytes to keep: a last line that was cut goes, and is written again."""
        file.seek(0)
        head = file.readline(_LONGEST_START)
        if not head.endswith(b"\n") and _OPENING.startswith(head[: len(_OPENING)]):
            return 0
        try:
            first = json.loads(head)
            version, is_ours = first["format_version"], first["event"] == "start"
        except (ValueError, KeyError, TypeError):
            is_ours = False
        if not is_ours:
            raise InputError(
                f"{self.path} exists and is not from 'drysim watch', so it is left alone. Choose "
                "another name."
            )
        check_format_version(version, FORMAT_VERSION, self.path)
        self._remember(first)
        kept = len(head)
        for number, text in enumerate(file, 2):
            if not text.endswith(b"\n") and _EVERY_LINE.startswith(text[: len(_EVERY_LINE)]):
                break
            try:
                if text.strip() or not text.endswith(b"\n"):
                    self._remember(json.loads(text))
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{self.path}, line {number}, is damaged. Delete that line, or give another "
                    "--out to work everything out again."
                ) from None
            kept += len(text)
        stored = json.loads(as_json(dict(start)))
        if not (
            changed := [why for key, why in _MUST_MATCH.items() if first.get(key) != stored[key]]
        ):
            self.resumed = True
            return kept
        if self._has_seen_a_piece:
            raise InputError(
                f"{self.path} was written with {changed[0]}, so it is left alone. Give another "
                "--out, or go on with what its first line says."
            )
        self._forget()
        return 0


def _key(line: Line) -> tuple[str, str]:
    return line["event"], line.get("piece") or line.get("photo") or line.get("note", "")
