"""The one clock: each row's time, from columns of numbers, clock times or dates."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.io.tables.cells import Cells
from drysim.io.tables.column import Column, Mask, fill_down
from drysim.io.tables.quantities import UNITS, Unit
from drysim.io.tables.spelling import CLOCK, DATE, tidy
from drysim.physics.units import HOUR

SECONDS = {name: float(unit.size) for name, unit in UNITS["time"].items() if name != "ms"}
DAY = SECONDS["d"]
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_YEAR = 365 * DAY
_SPREADSHEET_DAYS_TO_1970 = 25569


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's time in seconds from its `origin`: the `start`, the `midnight` of a
    clock with no date, or the `epoch`. Results are shown in `unit`."""

    column: Column
    seconds: Array
    origin: str
    description: str
    unit: str = "min"

    def of(self, rows: Index, values: Array | None = None) -> Array:
        """The times of one sample's or probe's `rows`, in the order of the file, counting on past
        noon and midnight. Rows with no time and glitches are NaN. A drying sample's `values` tell
        a row that is merely out of order."""
        seconds = self.seconds[rows]
        bad = np.isnan(seconds)
        own = None if values is None else values[~bad]
        bad[~bad] = self._glitches(seconds[~bad], own)
        self.column.leave_out(rows[bad], "gives no time, or one that is out of line")
        seconds[bad] = np.nan
        if self.origin != "start" and (~bad).sum() > 1:
            seconds[~bad] = self._counted_on(rows[~bad], None if values is None else values[~bad])
        return seconds

    def _glitches(self, seconds: Array, values: Array | None) -> Mask:
        """Rows whose time, unlike their value, does not lie between that of their neighbours."""
        bad = np.zeros(len(seconds), dtype=bool)
        if len(seconds) < 5:
            return bad
        if self.origin != "start" and values is not None:
            bad[[0, -1]] = _odd_ends(seconds, values, self.origin == "midnight")
        if np.ptp(seconds) < _YEAR and (seconds[1:] >= seconds[:-1]).all():
            return bad
        steps = np.diff(seconds)
        steps[steps < 0] += DAY * (self.origin == "midnight")
        usual, across = np.median(steps[:100_000]), steps[:-1] + steps[1:]
        if self.origin == "midnight":
            bad[1:-1] = (usual <= across - DAY) & (across - DAY <= min(3 * usual, 6 * HOUR))
        else:
            bad[1:-1] = (steps[:-1] * steps[1:] < 0) & (usual * (across - usual / 2) > 0)
        if values is not None:
            falls = np.diff(values)
            bad[1:-1] &= (falls[:-1] * falls[1:] >= 0) | (abs(falls[1:]) < 0.02 * np.ptp(values))
        if self.origin == "epoch":  # A logger's clock that was reset.
            bad |= np.abs(seconds - np.median(seconds)) > _YEAR
        # Rows in no order at all are simply sorted.
        return bad & (bad.mean() <= 0.25)

    def _counted_on(self, rows: Index, values: Array | None) -> Array:
        seconds, given = self.seconds[rows], self.column.given_unit
        steps = np.diff(seconds)
        way = -1 if (steps < 0).sum() > max(2 * (steps > 0).sum(), 1) else 1  # newest first
        if not (is_back := way * steps < 0).any():
            return seconds
        hours = (seconds if self.origin == "midnight" else seconds % DAY) / HOUR
        halves = [cell[-1] in "mM." for cell in self.column.sample]
        may_be_12 = any(halves) or (hours.min() >= 1 and hours.max() < 13)
        may_be_12 &= not all(halves) and given != "24h"
        if self.origin == "epoch" and not may_be_12:
            return seconds
        steps = way * steps % (DAY / 2) if may_be_12 else way * steps + DAY * is_back
        counted = seconds[0] + way * np.append(0, steps.cumsum())
        counted -= min(counted.min() // DAY, 0) * DAY
        # Past noon, the next reading is about as soon as usual; past midnight, it may be morning.
        usual = np.median(steps[:100_000])
        longest = 1.5 * usual if steps.sum() > DAY / 2 else max(3 * usual, 4 * HOUR)
        doubtful = steps > longest if may_be_12 else is_back & (steps > 21 * HOUR)
        is_sure = not doubtful.any() or given in ("12h", "24h")
        if self.origin == "epoch" and doubtful.any():
            past_noon = pd.Series(np.append(0, is_back)).groupby(seconds // DAY)
            if (past_noon.sum() == 1).all():
                counted, is_sure = seconds + DAY / 2 * past_noon.cumsum().to_numpy(), True
        if values is not None:
            as_is, turned = (_disorder(times, values) for times in (seconds, counted))
            if as_is < min(0.15, turned / 2):
                return seconds
            is_sure &= turned < 0.25
        if not is_sure and (self.origin == "midnight" or is_back.mean() < 0.25):
            self.column.refuse(
                rows[np.argmax(doubtful if doubtful.any() else is_back) + 1],
                "may be later that day, the next day, out of order or of another sample. Add the "
                "date, AM and PM, or a sample column; or give the clock's --unit, 12h or 24h.",
                units={} if may_be_12 else {self.column.name: "24h"},
            )
        return counted if is_sure else seconds

    def moment(self, start: str | float, first: float) -> float:
        """The time that the option --start gives, near the `first` reading."""
        text = tidy(str(start))
        if self.origin == "start":
            if not re.fullmatch(r"\d+([.,]\d+)?", text):
                raise InputError(f"--start '{start}' should be a number in {self.unit}.")
            return float(text.replace(",", ".")) * SECONDS[self.unit]
        return clock_moment(text, first, self.origin == "epoch")


def _odd_ends(seconds: Array, values: Array, wraps: bool) -> tuple[bool, bool]:
    """Whether the first and the last time, which have one neighbour each, are glitches.

    A sample dries fastest at first, so a long first step must show. A long last one may be a night
    in the oven, unless it ends at the midnight that a clock shows when it is reset.
    """
    first, last = (
        np.diff(part) % (DAY if wraps else np.inf) for part in (seconds[:5], seconds[-5:])
    )
    falls = np.abs(np.diff(values[:5]))
    is_noon = 0 < first[0] - DAY / 2 < 3 * first[1:].max()  # On a 12-hour clock.
    is_early = not is_noon and first[0] > 5 * first[1:].max() > 0 and falls[0] < 2 * falls[1:].max()
    is_reset = last[-1] > 5 * last[:-1].max() > 0 and (seconds[-1] + 1) % DAY <= 1
    return is_early, is_reset


def clock_moment(text: str, near: float, has_dates: bool) -> float:
    """A clock time or a date from an option, as the nearest to `near` that it can be."""
    if CLOCK.fullmatch(text):
        return near + (_clock_seconds(text) - near + DAY / 2) % DAY - DAY / 2
    readings = _date_readings(np.array([text], object), text) if DATE.match(text) else {}
    if not has_dates or not (found := [s[0] for s in readings.values() if not np.isnan(s[0])]):
        raise InputError(
            f"--start '{text}' should be a time such as 09:30 or, for files with dates, "
            "'2025-03-14 09:30'."
        )
    return min(found, key=lambda seconds: abs(seconds - near))


def _disorder(times: Array, values: Array) -> float:
    """How far values are from falling with time, from 0."""
    step = len(times) // 10_000 + 1
    ranks = [np.argsort(np.argsort(each[::step], kind="stable")) for each in (times, -values)]
    return float(np.abs(ranks[0] - ranks[1]).mean() / len(ranks[0]))


def read_timeline(columns: Sequence[Column], unit: Unit | None = None, **fix: str) -> Timeline:
    """From all columns that may give the time: elapsed time if there is one, or else the clock.
    `unit` is for a column that states none, and `fix` the option that gives it."""
    columns = [c for c in columns if not c.doubts] or columns
    columns = [c if c.counts_days else _as_clock(c) for c in columns]
    if any(column.kind == "clock" for column in columns):
        columns = [_as_days(column) if column.counts_days else column for column in columns]
    columns = [c for c in columns if c.kind != "text" or not c.counts_days] or columns
    clocks = [c for c in columns if c.kind in ("clock", "date") or _is_serial_date(c)]
    numbers = [column for column in columns if column not in clocks]
    days = next((c for c in numbers if c.counts_days and len(columns) > 1), None)
    numbers = [column for column in numbers if column is not days]
    with_unit = [column for column in numbers if column.unit("time")]
    with_unit = [c for c in with_unit if "step" not in c.meaning.said] or with_unit
    if clocks and not (with_unit or any(column.role for column in numbers)):
        return _from_clocks(clocks, days)
    with_unit = _hours_with_minutes(with_unit)
    first, *others = (
        _from_numbers(column, unit if len(with_unit) < 2 else None, fix)
        for column in with_unit or numbers[:1]
    )
    for other in others:
        if np.nanmax(np.abs(other.seconds - first.seconds)) > 0.05 * np.nanmax(first.seconds):
            problem = f"and {other.column} give different times. Name the time with --time."
            first.column.ask(problem, time=first.column.name)
    if days and (np.diff(first.seconds)[np.diff(fill_down(days.numbers)) > 0] < 0).any():
        first.column.ask("starts again on each day. Add a column of the whole time elapsed.")
    return first


def _as_days(column: Column) -> Column:
    """`Day 2` and `Tue` as counts of days, and dates with no year as dates."""
    is_dotted = any(cell.endswith(".") for cell in column.sample)
    if column.kind == "date" or (not is_dotted and _is_serial_date(column)):
        return column
    codes, cells = column.distinct()
    if all(cell[:3].lower() in (*_WEEKDAYS, "") for cell in cells):
        day = np.array([_WEEKDAYS.index(c[:3].lower()) if c else np.nan for c in cells])[codes]
        days = np.append(0, np.cumsum(np.diff(fill_down(day)) % 7))
        return replace(column, cells=days.astype(str).astype(object))
    counted = [re.sub(r"(?i)^d(?:ay)? ?|(?<=\d)(?:st|nd|rd|th)? ?day$", "", cell) for cell in cells]
    if not all(cell.isdigit() for cell in counted if cell):
        marks = [re.search(r"\d([-/.])\d|$", cell)[1] or " " for cell in cells]  # type: ignore[index]
        counted = [c and f"{c.rstrip('.')}{m}2023" for c, m in zip(cells, marks, strict=True)]
        if not any(map(DATE.match, counted)):
            column.ask("is not read as days. Write them as 1, 2, 3, or as dates with a year.")
        column.grid.notes.append(f"{column.grid.source}: {column} is taken as in no leap year.")
    return replace(column, cells=np.array(counted, object)[codes])


def _hours_with_minutes(columns: list[Column]) -> list[Column]:
    """Whole hours beside the minutes past them, as one column."""
    if [column.unit("time") for column in columns] == [UNITS["time"]["h"], UNITS["time"]["min"]]:
        hours, minutes = fill_down(columns[0].numbers), columns[1].numbers
        if not (hours % 1).any() and np.nanmax(minutes) < 60 <= 60 * np.ptp(hours):
            cells = (hours + minutes / 60).astype(str).astype(object)
            return [replace(columns[0], cells=cells)]
    return columns


def _is_serial_date(column: Column) -> bool:
    """Whether it holds dates as a spreadsheet counts them, in days since 1900."""
    if column.kind != "number" or column.unit("time"):
        return False
    low, high = np.nanmin(column.numbers), np.nanmax(column.numbers)
    return bool(low > 3e4 and high < min(7e4, low + 100))


def _as_clock(column: Column) -> Column:
    """Numbers are a clock if their unit is given as hh.mm, hhmm, 12h or 24h. If they look like one,
    as 9.30 and 10.00 or as 12 and 1 do, the user is asked."""
    if column.kind != "number" or column.unit("time") not in (None, UNITS["time"]["h"]):
        return column
    numbers, form = column.numbers, column.given_unit
    hours, minutes = np.divmod(np.round(numbers * (100 if np.nanmax(numbers) <= 24 else 1)), 100)
    if form in ("hh.mm", "hhmm", "12h", "24h"):
        total = np.round(60 * numbers) if form[0] != "h" else 60 * hours + minutes
        cells = [f"{each // 60:.0f}:{each % 60:02.0f}" if each >= 0 else "" for each in total]
        return replace(column, header=column.name, cells=np.array(cells, object))
    if not form and len(numbers) > 3 and np.nanmax(hours) <= 24 and hours[0] >= 5:
        uneven = [np.nanstd(np.diff(hours + minutes / parts)) for parts in (60, 100)]
        if np.nanmax(minutes) < 60 and np.mean(minutes > 0) > 0.2 and uneven[0] < uneven[1]:
            form = "hh.mm" if np.nanmax(numbers) <= 24 else "hhmm"
        elif (
            np.nanmax(numbers) <= 24
            and np.mean(np.diff(numbers) > 0) > 0.5
            and np.nanmin(numbers) < numbers[0] - 3
        ):
            form = "12h" if np.nanmax(numbers) < 13 else "24h"
        if form:
            problem = (
                f"looks like the time of day. Give its --unit: {form} if it is, or else h or min."
            )
            column.ask(problem, units={column.name: form})
    return column


def _from_numbers(column: Column, given: Unit | None, fix: dict[str, str]) -> Timeline:
    if doubts := column.doubts:
        problem = f"may not be the time since the start, as it says '{doubts[0]}'."
        column.ask(f"{problem} If it is, name it with --time, or rename it.", time=column.name)
    own = column.unit("time")
    if own and given and own != given:
        column.ask(f"is headed as {own.name}, not {given.name}. Leave out --time-unit.")
    if not (own or given) and 1e9 < np.nanmin(column.numbers) < 4e9:
        own = UNITS["time"]["s"]  # since 1970
    seconds, name = column.si("time", own or given, **fix), (own or given or Unit("", 1)).name
    if np.nanmin(seconds, initial=np.inf) > _YEAR:
        return Timeline(column, seconds, "epoch", f"a time stamp in {name}")
    description = f"time in {name}"
    if "step" in column.meaning.said and not column.role:
        is_start = seconds == 0
        runs = pd.Series(seconds).groupby(is_start.cumsum())
        is_plain = is_start[0] and not is_start[1:2].any() and not np.isnan(seconds).any()
        if not is_plain or runs.diff().min() > 0:
            problem = (
                "may count from the row above. If it counts from the start, name it with --time."
            )
            column.ask(problem, time=column.name)
        seconds, description = runs.cumsum().to_numpy(), f"{name} since the row above"
    return Timeline(column, seconds, "start", description, name if name in SECONDS else "s")


def _clock_seconds(cell: str, in_minutes: bool = False) -> float:
    """Of a cell such as 9:05, 09:05:30 or 1:30 PM. What is no clock time is infinite."""
    if not (match := CLOCK.fullmatch(cell)):
        return np.inf if cell else np.nan
    hours, minutes, seconds, half = match.groups()
    hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
    total = HOUR * hour + 60 * int(minutes or 0)
    if seconds:
        return total + float(seconds.replace(",", "."))
    return total / 60 if in_minutes else total


def _from_clocks(columns: list[Column], days: Column | None) -> Timeline:
    # A column that never changes, such as the time of the start, comes last.
    columns = sorted(columns, key=lambda c: (len(set(c.sample)) < 2, bool(c.meaning.extra)))
    dates = next((c for c in columns if c.kind != "clock"), None)
    column = next((c for c in columns if c.kind == "clock"), columns[0])
    seconds = np.zeros(len(column.cells))
    if column.kind == "clock":
        said = {*column.words, *re.findall("[a-z]+", column.given_unit)}
        in_minutes = bool(said & {"mm", "min"}) and not said & {"hh", "h", "hr", "hour", "hours"}
        in_minutes &= "ss" in said or _clock_seconds(column.sample[0]) < 5 * HOUR
        codes, cells = column.distinct()
        seconds = np.array([_clock_seconds(cell, in_minutes) for cell in cells])[codes]
        column.leave_out(np.isinf(seconds), "is not a clock time such as 09:30")
        seconds[np.isinf(seconds)] = np.nan
        past_a_day = seconds > DAY
        is_elapsed = past_a_day.any() and not past_a_day[0] and past_a_day[-1]
        is_elapsed |= bool(said & {"drying", "h"} and seconds[0] < 2 * HOUR)
        if in_minutes or is_elapsed or said & {"elapsed", "duration"}:
            return Timeline(column, seconds, "start", "elapsed time")
        column.leave_out(past_a_day, "is not a time of day")
        seconds[past_a_day] = np.nan
    if dates is None and days:
        seconds += DAY * fill_down(days.numbers)
        return Timeline(column, seconds, "epoch", f"clock time on each {days}")
    if dates is None:
        return Timeline(column, seconds, "midnight", "clock time")
    order, stamps = _dates(dates)
    if dates is not column:
        stamps = fill_down(stamps) // DAY * DAY
    return Timeline(column, stamps + seconds, "epoch", f"date ({order}) and time")


def _dates(column: Column) -> tuple[str, Array]:
    """The order of day and month, and seconds since 1970."""
    if column.kind == "number":
        return "a spreadsheet's count", ((column.numbers - _SPREADSHEET_DAYS_TO_1970) * DAY).round()
    codes, cells = column.distinct()
    text = np.array(cells, dtype=object)
    readings = _date_readings(text, next(filter(DATE.match, column.sample)))
    # Read the wrong way round, a date is none, or the next day is a month away.
    order = min(
        readings,
        key=lambda o: (np.isnan(readings[o]).sum(), np.ptp(np.nan_to_num(fill_down(readings[o])))),
    )
    unread = np.isnan(readings[order]) & (text != "")
    column.leave_out(unread[codes], "is not a date such as 2025-03-14 09:30")
    return order, readings[order][codes]


def _date_readings(text: Cells, example: str) -> dict[str, Array]:
    """Dates like `example` in seconds since 1970, for each order of day and month."""
    if not (parts := re.match(r"(\d{4}|\d\d?)([-/.])\d\d?\2(\d+)", example)):
        with warnings.catch_warnings(action="ignore"):
            return {
                "month by name": _parsed(text, [guess_datetime_format(example) or "mixed", "mixed"])
            }
    year = "%Y" if len(parts[3]) == 4 else "%y"
    orders = {"day first": ("%d", "%m", year), "month first": ("%m", "%d", year)}
    if len(parts[1]) == 4:
        orders = {"year first": ("%Y", "%m", "%d")}
    # Spreadsheets leave out seconds that are zero, and midnight altogether.
    clocks = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z")
    endings = [*(joint + clock for joint in (" ", ", ", "T") for clock in clocks), ""]
    return {
        order: _parsed(
            text,
            ["ISO8601"] * (order == "year first") + [parts[2].join(date) + end for end in endings],
        )
        for order, date in orders.items()
    }


def _parsed(text: Cells, patterns: list[str]) -> Array:
    def parse(dates: Cells, pattern: str) -> Array:
        parsed = pd.to_datetime(dates, format=pattern, utc=True, errors="coerce", cache=False)
        return (parsed.tz_localize(None).to_numpy() - np.datetime64(0, "s")) / np.timedelta64(
            1, "s"
        )

    seconds, left = np.full(len(text), np.nan), np.flatnonzero(text != "")
    for pattern in patterns:
        # A pattern that fits none of a sample is not worth trying on a million.
        if len(left) and not np.isnan(parse(text[left[:: len(left) // 50 + 1]], pattern)).all():
            seconds[left] = parse(text[left], pattern)
            left = left[np.isnan(seconds[left])]
    return seconds
