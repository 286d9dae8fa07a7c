"""When each photo was taken: from a table, a stated interval, file names or EXIF."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path, PureWindowsPath

import numpy as np

from drysim.errors import InputError
from drysim.io.tables import UNITS, Column, read_sheets
from drysim.io.tables.spelling import tidy
from drysim.io.tables.times import read_timeline
from drysim.vision.images import SUFFIXES, Header

_TIME_UNITS = UNITS["time"].values()
_AMOUNT = re.compile(
    rf"(\d+(?:[.,]\d+)?)[ _]?({'|'.join(unit.spellings for unit in _TIME_UNITS)}|m)(?![a-z])"
)
_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:(?: at |[-_ t])?(\d\d?)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:[._]?(\d{3}))?)?)?(?!\d)"
    r"(?:\s?([ap])m\b)?"
)
ELAPSED = "elapsed time in the file names"
"""The one clue that counts from the start of drying. The others count from the first photo."""
_HOW = "Give --interval-s, or --times with a table of file names and times."


@dataclass(frozen=True)
class Timing:
    """Seconds from the start for each photo that is to be measured, and where they came from."""

    seconds: dict[Path, float]
    source: str
    notes: tuple[str, ...] = ()


def by_interval(photos: Sequence[Path], interval_s: float) -> Timing:
    """In the order of their names. A damaged photo keeps its turn."""
    counters = [int(found[-1]) for photo in photos if (found := re.findall(r"\d+", photo.stem))]
    steps = Counter(b - a for a, b in pairwise(counters))
    notes: tuple[str, ...] = ()
    if len(counters) == len(photos) and len(steps) > 1:
        usual = steps.most_common(1)[0][0]
        after = next(i for i, (a, b) in enumerate(pairwise(counters)) if b - a != usual)
        notes = (
            f"The numbering jumps from {photos[after].name} to {photos[after + 1].name}, which "
            "count as one interval apart. If a photo is missing there, give --times.",
        )
    seconds = {photo: index * interval_s for index, photo in enumerate(photos)}
    return Timing(seconds, f"a stated interval of {interval_s:g} s", notes)


CLUES: dict[str, Callable[[Path, Header], float | None]] = {
    ELAPSED: lambda photo, _: _elapsed_in(photo),
    "EXIF": lambda _, header: header.taken_s,
    "dates in the file names": lambda photo, _: _date_in(photo),
    # Last, since an editor sets it to when it saved the file.
    "the EXIF time of last change": lambda _, header: header.changed_s,
}


def by_photos(headers: dict[Path, Header]) -> Timing:
    """From the first clue in the photos themselves that tells them all apart."""
    problems = []
    for source, read in CLUES.items():
        times = {photo: read(photo, header) for photo, header in headers.items()}
        known = {photo: time for photo, time in times.items() if time is not None}
        if len(known) < len(times):
            if len(known) > len(times) / 2:
                lacking = next(photo for photo in times if photo not in known)
                problems.append(f"Most have {source}, but {lacking.name} has not.")
        elif twins := _same_time(known):
            problems.append(f"By {source}, {twins} were taken at the same time.")
        else:
            start = 0 if source == ELAPSED else min(known.values())
            return Timing({photo: time - start for photo, time in known.items()}, source)
    if len(headers) == 1:
        return Timing(dict.fromkeys(headers, 0.0), "a single photo, taken as time 0")
    why = problems[0] if problems else "They have no EXIF time, and no name such as 020min.jpg."
    raise InputError(f"The photos in {next(iter(headers)).parent} cannot be timed. {why} {_HOW}")


def _same_time(times: dict[Path, float]) -> str:
    ordered = sorted(times, key=times.__getitem__)
    twins = (f"{a.name} and {b.name}" for a, b in pairwise(ordered) if times[a] == times[b])
    return next(twins, "")


def _elapsed_in(photo: Path) -> float | None:
    """`peel_020min` or `t1h30m`. A lone `m` could be metres, and two apart are ambiguous."""
    found = list(_AMOUNT.finditer(photo.stem.lower()))
    sizes = [
        next((u.size for u in _TIME_UNITS if re.fullmatch(u.spellings, m[2])), 60) for m in found
    ]
    if not found or [match[2] for match in found] == ["m"] or _date_in(photo) is not None:
        return None
    if any(b.start() - a.end() > 1 for a, b in pairwise(found)):
        return None
    if any(larger <= smaller for larger, smaller in pairwise(sizes)):
        return None
    return sum(float(m[1].replace(",", ".")) * size for m, size in zip(found, sizes, strict=True))


def _date_in(photo: Path) -> float | None:
    """Year first, as in `IMG_20250314_093000` or `2025-03-14 09.30`."""
    if not (match := _STAMP.search(photo.stem.lower())):
        return None
    year, month, day, hour, minute, second, milli = (int(n or 0) for n in match.groups()[:7])
    if match[8]:
        hour = hour % 12 + 12 * (match[8] == "p")
    try:
        return datetime(year, month, day, hour, minute, second, 1000 * milli, UTC).timestamp()
    except ValueError:
        return None


def by_table(photos: Sequence[Path], table: Path, encoding: str | None = None) -> Timing:
    """The photos that a table lists by name. One that is listed but absent is kept, to report."""
    by_name = {tidy(n).casefold(): p for p in photos for n in (p.stem, p.name)}

    def listed(cell: str) -> Path | None:
        return by_name.get(_file_name(cell).casefold())

    def worth(column: Column) -> tuple[bool, int]:
        hits = sum(listed(cell) is not None for cell in column.cells)
        return bool(hits and {*column.words} & {"file", "filename", "photo", "image"}), hits

    columns = [(s, column) for s in read_sheets(table, encoding) for column in s.columns]
    sheet, names = max(columns, key=lambda pair: worth(pair[1]))
    if not worth(names)[1]:
        raise sheet.error(
            f" names no photo of {photos[0].parent}. It needs a column of file "
            f"names, such as {photos[0].name}."
        )
    if listed(names.header) or not names.header:
        raise sheet.error(
            ": the first photo needs a time beside it, and headers such as 'file, time_min'."
        )
    if not (clocks := [column for column in sheet.holding("time") if column is not names]):
        raise sheet.error(": no column gives the time. Head it time_s, time_min or time_h.")
    timeline = read_timeline(clocks)
    column, times = timeline.column, timeline.seconds.copy()
    if timeline.origin != "start":
        times[~np.isnan(times)] = timeline.of(np.flatnonzero(~np.isnan(times)))
    seconds: dict[Path, float] = {}
    for row, (cell, time) in enumerate(zip(names.cells, times, strict=True)):
        name = _file_name(cell)
        photo = listed(cell) or photos[0].parent / name
        if not name:
            continue
        if not listed(cell) and photo.suffix.lower() not in SUFFIXES and np.isnan(time):
            continue  # A remark among the rows.
        if np.isnan(time):
            column.refuse(row, f"gives no time for {name}. Fill it in, or delete the row.")
        if seconds.setdefault(photo, float(time)) != time:
            names.refuse(row, "is listed twice, with different times. Keep one.")
    if twins := _same_time(seconds):
        raise InputError(f"{sheet.source}: {twins} have the same time. List one series of photos.")
    start = 0 if timeline.origin == "start" else min(seconds.values())
    notes = tuple(sheet.grid.notes)
    if unlisted := [photo for photo in photos if photo not in seconds]:
        notes += (
            f"Not in {table.name}, so left out: {len(unlisted)}, such as {unlisted[0].name}.",
        )
    source = f"column '{column.header}' of {table.name}"
    return Timing({photo: time - start for photo, time in seconds.items()}, source, notes)


def _file_name(cell: str) -> str:
    name = tidy(cell)
    return PureWindowsPath(name).name if re.search(r"[/\\:]", name) else name
