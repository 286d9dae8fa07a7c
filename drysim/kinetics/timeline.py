"""Which columns of a table of weighings give the time, and where each curve starts."""

from collections.abc import Sequence

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.tables import Column
from drysim.io.tables.times import (
    SECONDS,
    TIME_UNITS,
    Timeline,
    clock_time,
    counted_time,
    fill_down,
)
from drysim.kinetics.uncertainty import Rows


def read_timeline(columns: Sequence[Column], unit: str | None) -> Timeline:
    """From all columns that give the time: elapsed time if there is one, or else the clock."""
    numbers = [column for column in columns if column.kind == "number"]
    clocks = [column for column in columns if column.kind != "number"]
    days = next((c for c in numbers if c.words == ("day",) and len(columns) > 1), None)
    numbers = [column for column in numbers if column is not days]
    with_unit = [column for column in numbers if {*column.words} & TIME_UNITS.keys()]
    if with_unit or not clocks:
        first, *others = (
            _from_numbers(column, unit if len(with_unit) < 2 else None)
            for column in with_unit or numbers[:1]
        )
        for other in others:
            if first.differs_from(other):
                raise InputError(
                    f"{first.column.source}: '{first.column.header}' and '{other.column.header}' "
                    "give different times. Name the time of drying with --time."
                )
        if days and (np.diff(first.seconds)[np.diff(fill_down(days.numbers())) > 0] < 0).any():
            raise InputError(
                f"{days.source}: '{first.column.header}' starts again on each day. Add a column of "
                "the whole time elapsed, and name it with --time."
            )
        return first
    return clock_time(clocks, days)


def _from_numbers(column: Column, unit: str | None) -> Timeline:
    if unit is not None and unit.lower() not in TIME_UNITS:
        raise InputError(f"There is no time unit '{unit}'. {suggest(unit, SECONDS)}")
    own = column.unit(TIME_UNITS)
    unit = TIME_UNITS[unit.lower()] if unit else own
    if unit is None or own not in (None, unit):
        problem = f"is headed as {own}, not {unit}" if own else "has no unit"
        raise InputError(
            f"{column.source}: the time column '{column.header}' {problem}. Give --time-unit "
            "s|min|h|d to match it, or write the unit in the header, as in 'time_min'."
        )
    seconds = column.numbers() * SECONDS[unit]
    if (seconds < 0).any():
        column.refuse(np.argmax(seconds < 0), "is negative. Count time from the start of drying.")
    return counted_time(column, seconds, unit)


def elapsed(timeline: Timeline, rows: Rows, values: Array) -> Array:
    """Seconds from the start of one curve, for its `rows` in the order of the file."""
    seconds = timeline.seconds[rows]
    if timeline.origin == "start":
        return seconds
    if timeline.origin == "midnight" and (steps_back := np.diff(seconds) < 0).any():
        # A clock that steps back is a new day, or rows out of order. Only one makes a drying curve.
        next_days = seconds + SECONDS["d"] * np.append(0, np.cumsum(steps_back))
        ranks = np.argsort(np.argsort(-values, kind="stable"))
        disorder = [
            np.abs(np.argsort(np.argsort(times, kind="stable")) - ranks).mean() / len(ranks)
            for times in (seconds, next_days)
        ]
        if min(disorder) > 0.15 or max(disorder) < 2 * min(disorder):
            timeline.column.refuse(
                rows[np.argmax(steps_back) + 1],
                "is earlier than the row above. If it is a new day, add a date column; if it is "
                "another sample, add a sample column.",
            )
        seconds = next_days if disorder[1] < disorder[0] else seconds
    return seconds - seconds.min()
