"""Tables of readings, long or wide, as one series for each quantity and place."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.chamber.geometry import Geometry
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, fill_down, read_sheets, words
from drysim.io.tables.masses import includes_tare
from drysim.io.tables.quantities import Unit, unit_named
from drysim.io.tables.refusals import advised
from drysim.io.tables.source import Sources, as_list, with_layout
from drysim.io.tables.times import DAY, clock_moment, read_timeline
from drysim.measurements import quantities as q
from drysim.measurements.places import Layout, Place, place_in, places_of

Files: TypeAlias = Sources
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
    encoding: str | None = None,
) -> Measurements:
    """A table with names and places but no readings says where the other tables' probes are."""
    if not (tables := as_list(files)):
        raise InputError("Name at least one file of measurements.")

    def read(temperature_unit: str | None, units: dict | None = None) -> Measurements:
        first = with_layout(tables[0], units=units)
        sheets = [
            s for table in (first, *tables[1:]) for s in read_sheets(table, encoding, is_log=True)
        ]
        return _read(
            sheets, geometry, unit_named(temperature_unit, "temperature", "--temperature-unit")
        )

    return advised(read, temperature_unit=temperature_unit)


def _read(sheets: list[Sheet], geometry: Geometry | None, unit: Unit | None) -> Measurements:
    known = {words(name): place for name, place in places_of(geometry).items()}
    logs, notes = [], list[str]()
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
        raise sheets[0].error(
            " has no readings whose quantity, unit and place are plain. Head a column as in "
            "'tray 3 (C)', add columns x_mm, y_mm and z_mm, or add a table of the probes' places. "
            f"Places with a name: {names}.",
            temperature_unit=unit.name if unit else "c",
        )
    return Measurements(_joined(series), list(dict.fromkeys(notes)))


def _sheet_series(
    sheet: Sheet,
    layout: Layout,
    others: list[Column],
    known: Known,
    unit: Unit | None,
    notes: list[str],
) -> Iterator[Series]:
    clocks, tare = sheet.holding("time"), next(iter(sheet.find("tare")), None)
    timeline = read_timeline(clocks) if clocks else None
    is_lettered = any(column.words[-1:] in (("a",), ("b",), ("e",)) for column in others)
    groups = list(layout.groups())
    for column in (c for c in others if c not in clocks and c is not tare):
        headed = place_in(column.header, known)
        if not (quantity := q.quantity_of(column, bool(unit and headed))):
            if column.kind == "number" and column.words:
                notes.append(f"{sheet.source}: '{column.header}' is no known reading; left out.")
            elif column.kind == "text" and headed:
                column.numbers  # noqa: B018 (it refuses the first cell that is no number)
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
                values = q.in_si(column, quantity, unit, is_lettered)
            rows = rows[~np.isnan(values[rows])]
            own = values[rows]
            if quantity == q.MASS and len(rows):
                own = own - _tare(tare, rows) if tare and includes_tare(column, sheet) else own
                lifted = own < 0.01 * np.median(own)
                column.leave_out(rows[lifted], "is next to nothing, as when the pan is lifted")
                rows, own = rows[~lifted], own[~lifted]
            time = timeline.of(rows) if timeline and len(rows) else None
            if time is not None:
                own, time = own[~np.isnan(time)], time[~np.isnan(time)]
            if not len(own):
                continue
            in_product = any(each.in_product for each in (place, given, named, headed))
            is_product = quantity == q.AIR_TEMPERATURE and in_product
            yield Series(
                name or (str(given) if given else column.header),
                q.PRODUCT_TEMPERATURE if is_product else quantity,
                place,
                own,
                time,
                timeline.origin if timeline else "start",
                sheet.source,
            )
    notes += sheet.notes([tare] if tare else [])


def _tare(column: Column, rows: np.ndarray) -> Array:
    """Often written only once: for each tray, or else for all."""
    values = column.si("tare")
    if len(values) == 1:
        return values
    return fill_down(values)[rows] if np.isnan(values[rows]).all() else fill_down(values[rows])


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
        zero = clock_moment(start, min(time[0] for time in times.values()), bool(dated))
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
