"""Units of time, and each row's time from columns of numbers, clock times or dates."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array
from drysim.io.tables.column import Column

SECONDS = {"s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
TIME_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "min"),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "h"),
    **dict.fromkeys(("d", "day", "days"), "d"),
}
SECONDS_BY_WORD = {word: SECONDS[unit] for word, unit in TIME_UNITS.items()}
_DAY = SECONDS["d"]
_YEAR = 365 * _DAY


@dataclass(frozen=True)
class Timeline:
    """Each row's time in seconds, from an origin that may be a midnight or an epoch."""

    column: Column
    seconds: Array
    unit: str
    origin: str
    """'start' for elapsed time, 'midnight' for a clock with no date, or 'epoch'."""
    description: str

    def differs_from(self, other: "Timeline") -> bool:
        """By more than the rounding of one time in two units explains."""
        gap = np.nanmax(np.abs(other.seconds - self.seconds))
        return bool(gap > 0.05 * np.nanmax(self.seconds))


def counted_time(column: Column, seconds: Array, unit: str) -> Timeline:
    """From a column of numbers in `unit`, already as `seconds`. Very large ones are time stamps."""
    if np.nanmin(seconds) > _YEAR:
        return Timeline(column, seconds, "min", "epoch", f"a time stamp in {unit}")
    return Timeline(column, seconds, unit, "start", f"time in {unit}")


def clock_time(columns: Sequence[Column], days: Column | None = None) -> Timeline:
    """From columns of clock times, of dates or of both, and any column that numbers the `days`."""
    column = min(columns, key=lambda c: c.kind)  # A clock comes before a date.
    said = set(column.words)
    if column.kind not in ("clock", "date"):
        column.refuse(np.argmax(column.cells != ""), "is not a time.")
    seconds = np.zeros(len(column.cells))
    if column.kind == "clock":
        in_minutes = bool(said & {"mm", "min"}) and not said & {"hh", "h", "hr", "hour", "hours"}
        seconds = column.clock_seconds(two_parts_are_minutes=in_minutes)
        if in_minutes or said & {"elapsed", "duration"} or np.nanmax(seconds) > _DAY:
            return Timeline(column, seconds, "min", "start", "elapsed time")
    dates = next((c for c in columns if c.kind == "date"), None)
    if dates is None and days:
        seconds = seconds + _DAY * fill_down(days.numbers())
        return Timeline(column, seconds, "min", "epoch", f"clock time on each '{days.header}'")
    if dates is None:
        return Timeline(column, seconds, "min", "midnight", "clock time")
    # Read the wrong way round, the next day is a month away.
    readings = {}
    for order, stamps in dates.date_seconds().items():
        if dates is not column:
            stamps = fill_down(stamps)
            stamps -= stamps % _DAY
        readings[order] = stamps + seconds
    order = min(readings, key=lambda o: np.nanmax(readings[o]) - np.nanmin(readings[o]))
    return Timeline(column, readings[order], "min", "epoch", f"date ({order}) and time")


def fill_down(values: Array) -> Array:
    """Each missing value replaced by the one before it; the first ones, by the one after."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), np.argmax(known)))]
