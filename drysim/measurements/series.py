"""Tables of readings, long or wide, as one series for each quantity and place."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.chamber.geometry import Geometry
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, read_sheets, words
from drysim.kinetics.columns import TEMPERATURE_UNITS, TIME_UNITS, role
from drysim.measurements import quantities as q
from drysim.measurements.headers import chosen_unit
from drysim.measurements.places import Layout, Place, place_in, places_of

if TYPE_CHECKING:
    from drysim.kinetics.timeline import Timeline

DAY = 86_400.0
Files = str | PathLike[str] | Iterable[str | PathLike[str]]
Known = dict[tuple[str, ...], Place]


@dataclass(frozen=True, eq=False)
class Series:
    """Values in SI units. `time` [s] counts from `origin`: the `start`, a `midnight` or the
    `epoch`. Spot readings have none."""

    name: str
    quantity: str
    place: Place
    values: Array
    time: Array | None = None
    origin: str = "start"
    source: str = ""


@dataclass(frozen=True)
class Measurements:
    series: list[Series]
    notes: list[str]


def read_measurements(
    files: Files,
    geometry: Geometry | None,
    *,
    temperature_unit: str | None = None,
    encoding: str = "utf-8-sig",
) -> Measurements:
    """A table with names and places but no readings says where the other tables' probes are."""
    paths = [files] if isinstance(files, str | PathLike) else list(files)
    if not paths:
        raise InputError("Name at least one file of measurements.")
    unit = TEMPERATURE_UNITS.get(
        chosen_unit(temperature_unit, TEMPERATURE_UNITS, "--temperature-unit") or ""
    )
    sheets = [s for path in paths for s in read_sheets(Path(path).expanduser(), encoding)]
    known = {words(name): place for name, place in places_of(geometry).items()}
    logs, notes = [], [note for sheet in sheets for note in sheet.notes]
    for sheet in sheets:
        layout = Layout(sheet, geometry)
        others = [column for column in sheet.columns if column not in layout.columns.values()]
        if "name" in layout.columns and not any(q.quantity_of(c, bool(unit)) for c in others):
            known |= {words(name): place for name, place, _ in layout.groups() if place}
            if all(column.kind != "number" for column in others):
                continue
        logs.append((sheet, layout, others))
    series = [each for log in logs for each in _sheet_series(*log, known, unit, notes)]
    if not series:
        names = ", ".join(f"'{' '.join(name)}'" for name in list(known)[:12])
        raise InputError(
            f"{sheets[0].source} has no readings whose quantity, unit and place are plain. "
            f"{sheets[0].listing} Head a column as in 'tray 3 (C)', add columns x_mm, y_mm and "
            f"z_mm, or add a table of the probes' places. Places with a name: {names}."
        )
    return Measurements(_joined(series), list(dict.fromkeys(notes)))


def _sheet_series(
    sheet: Sheet,
    layout: Layout,
    others: list[Column],
    known: Known,
    unit: str | None,
    notes: list[str],
) -> Iterator[Series]:
    clocks = [c for c in others if role(c) == "time" and not q.quantity_of(c, False)]
    timeline = _timeline(clocks) if clocks else None
    tare = next((c for c in others if {"tare", "empty"} & {*c.words} and c.kind == "number"), None)
    tare = tare or next((setting for setting in sheet.settings if "tare" in setting.words), None)
    groups = list(layout.groups())
    for column in (c for c in others if c not in clocks and c is not tare):
        headed = place_in(column.header, known)
        if not (quantity := q.quantity_of(column, bool(unit and headed))):
            if column.kind == "number" and column.words:
                notes.append(f"{sheet.source}: '{column.header}' is no known reading; left out.")
            elif column.kind == "text" and headed:
                column.numbers()  # refuses the first cell that is no number
            continue
        values = None
        for name, given, rows in groups:
            named = place_in(name, known)
            place = given or named or headed or place_in(sheet.name, known)
            if place.zone is None and place.tray is not None and not place.point:
                place = replace(place, zone=headed.zone)
            if not place and quantity not in q.METERS:
                notes.append(
                    f"{sheet.source}: '{name or column.header}' has no known place; left out."
                )
                continue
            if values is None:
                values = q.in_si(column, quantity, unit)
            rows = rows[~np.isnan(values[rows])]
            if not len(rows):
                continue
            own = values[rows]
            if quantity == q.MASS and tare and "net" not in column.words:
                own = own - _tare(tare, rows)
            in_product = any(each.in_product for each in (place, given, named, headed))
            is_product = quantity == q.AIR_TEMPERATURE and in_product
            yield Series(
                name or (str(given) if given else column.header),
                q.PRODUCT_TEMPERATURE if is_product else quantity,
                place,
                own,
                _times(timeline, rows) if timeline else None,
                timeline.origin if timeline else "start",
                sheet.source,
            )


def _timeline(clocks: list[Column]) -> "Timeline":
    from drysim.kinetics.timeline import read_timeline  # slow to import

    if all(column.kind == "number" and not column.unit(TIME_UNITS) for column in clocks):
        raise InputError(
            f"{clocks[0].source}: column '{clocks[0].header}' has no unit. Add one, as in "
            "'time_min', or format it as dates or clock times."
        )
    return read_timeline(clocks, None)


def _tare(column: Column, rows: np.ndarray) -> Array:
    values = q.masses(column)
    if len(values) == 1:
        return values
    # Often written only once: for each tray, or else for all.
    own = pd.Series(values[rows]).ffill().bfill()
    return own.fillna(pd.Series(pd.Series(values).ffill().bfill().to_numpy()[rows])).to_numpy()


def _times(timeline: "Timeline", rows: np.ndarray) -> Array:
    seconds = timeline.seconds[rows]
    if (missing := np.isnan(seconds)).any():
        timeline.column.refuse(rows[missing.argmax()], "is missing its time. Add it, or clear it.")
    if timeline.origin != "midnight" or len(seconds) < 2:
        return seconds
    # A clock that steps back has passed midnight, unless the newest row comes first.
    steps = np.diff(seconds)
    way = -1 if (steps < 0).sum() > max((steps > 0).sum(), 1) else 1
    if (turns := way * steps < 0).any() and np.abs(steps[turns]).min() < 3 * 3600:
        timeline.column.refuse(
            rows[1 + np.where(turns, np.abs(steps), np.inf).argmin()],
            "is out of order. Sort the rows or, if it is a new day, add a date column.",
        )
    days = np.append(0, way * turns.cumsum())
    return seconds + DAY * (days - days.min())


def _joined(series: list[Series]) -> list[Series]:
    """One probe's readings from several files as one, in the order of time."""
    alike: dict[tuple, list[Series]] = {}
    for each in series:
        key = (each.name.casefold(), each.quantity, each.place, each.origin, each.time is None)
        alike.setdefault(key, []).append(each)
    joined = []
    for group in alike.values():
        first, values = group[0], np.concatenate([each.values for each in group])
        if first.time is None:
            joined.append(replace(first, values=values))
            continue
        time = np.concatenate([np.asarray(each.time) for each in group])
        order = np.argsort(time, kind="stable")
        joined.append(replace(first, values=values[order], time=time[order]))
    return joined


def from_start(series: list[Series], start: str | None) -> tuple[list[Series], str]:
    """With clock times as time since `start`, and a sentence if that had to be inferred."""
    clocked = [each for each in series if each.time is not None and each.origin != "start"]
    if not clocked:
        return series, ""
    dated = [np.asarray(each.time)[0] for each in clocked if each.origin == "epoch"]
    midnight = min(dated, default=0) // DAY * DAY
    times = {s: np.asarray(s.time) + midnight * (s.origin == "midnight") for s in clocked}
    if start:
        column = Column("--start", np.array([start], dtype=object), np.ones(1, int), "The option")
        if column.kind == "clock":
            zero = midnight + column.clock_seconds()[0]
        elif column.kind == "date" and dated:
            zero = min(
                (s[0] for s in column.date_seconds().values()), key=lambda s: abs(s - midnight)
            )
        else:
            raise InputError(
                f"--start '{start}' should be a time such as 09:30 or, for files with dates, "
                "'2025-03-14 09:30'."
            )
        said = ""
    else:
        weighed = [s for s in clocked if s.quantity in q.OF_THE_PRODUCT[1:]]
        zero = min(times[each][0] for each in weighed or clocked)
        moment = pd.Timestamp(zero, unit="s").strftime("%Y-%m-%d %H:%M" if dated else "%H:%M")
        said = (
            f"The batch is taken to start at the first {'weighing' if weighed else 'reading'}, "
            f"{moment}. If it did not, give --start."
        )
    shifted = [
        replace(s, time=times[s] - zero, origin="start") if s in times else s for s in series
    ]
    return shifted, said
