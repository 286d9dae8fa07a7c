"""Tables of points: the ASCII exports of Fluent, CFD-Post and ParaView, or a paper's table."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.cfd.importers.points import Names, Points, pick_values
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, read_sheets
from drysim.io.tables.cells import WORKBOOK_SUFFIXES, check_file
from drysim.io.tables.column import tidy
from drysim.measurements.headers import LENGTH_UNITS, coordinate

_PLANE = re.compile(r"([xyz]) ?= ?([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?) ?([a-z]*)", re.I)
_POWER = re.compile(
    r"(?<=\d) ?\u00d7 ?10\^?(?=[-\u2212\u207b]?[\d\u00b9\u00b2\u00b3\u2070-\u2079])"
)


def read_point_tables(file: Path, named: Names, encoding: str) -> list[Points]:
    """One for each sheet."""
    return [_sheet_points(sheet, named) for sheet in _sheets(file, encoding)]


def _sheets(file: Path, encoding: str) -> list[Sheet]:
    """Numbers copied from a paper, with their powers of ten written out, are respelt first."""
    check_file(file)
    with file.open("rb") as opened:
        is_typeset = "\u00d7".encode() in opened.read(10_000)
    if not is_typeset or file.suffix.lower() in WORKBOOK_SUFFIXES:
        return read_sheets(file, encoding)
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch, file.name)
        copy.write_text(_POWER.sub("e", file.read_text("utf-8-sig", "replace")), "utf-8")
        try:
            (sheet,) = read_sheets(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(file))) from None
    columns = tuple(replace(column, source=str(file)) for column in sheet.columns)
    return [replace(sheet, source=str(file), columns=columns)]


def _data_rows(sheet: Sheet) -> Sheet:
    """CFD-Post follows `[Data]` with other sections; a series in time counts by its last."""
    first, keep = sheet.columns[0].cells, np.ones(len(sheet.columns[0].cells), dtype=bool)
    for row in np.flatnonzero(first.astype("U1") == "["):
        keep[row:], keep[row] = first[row].strip() == "[Data]", False
    for column in sheet.columns:
        if column.words[:1] == ("time",) and column.kind == "number" and keep.all():
            keep = (times := column.numbers()) == np.nanmax(times)
    if keep.all():
        return sheet
    kept = (replace(c, cells=c.cells[keep], rows=c.rows[keep]) for c in sheet.columns)
    return replace(sheet, columns=tuple(kept))


def _planes(column: Column) -> tuple[str, Array, str | None] | None:
    """Cells such as `Y = 0.8`, each of which holds for the rows below it."""
    if not column.sample or not (first := _PLANE.fullmatch(column.sample[0])):
        return None
    values = np.full(len(column.cells), np.nan)
    for row in np.flatnonzero(column.cells != ""):
        found = _PLANE.fullmatch(tidy(column.cells[row]))
        if not found or (found[1] + found[3]).lower() != (first[1] + first[3]).lower():
            column.refuse(row, f"does not name a plane as '{first[0]}' does.")
        values[row] = float(found[2].replace(",", "."))
    if (unit := first[3].lower()) and unit not in LENGTH_UNITS:
        column.refuse(np.argmax(column.cells != ""), "has no known unit of length.")
    return first[1].lower(), pd.Series(values).ffill().bfill().to_numpy(), unit or None


def _sheet_points(sheet: Sheet, named: Names) -> Points:
    sheet = _data_rows(sheet)
    axes: dict[str, tuple[Array, str | None]] = {}
    others: dict[str, Column] = {}
    for column in sheet.columns:
        if found := _planes(column):
            axes.setdefault(found[0], found[1:])
        elif axis := coordinate(column.header):
            if axis[0] not in axes:  # Fluent repeats a coordinate that is also chosen as a value
                axes[axis[0]] = column.numbers(), axis[1]
                if (missing := np.isnan(axes[axis[0]][0])).any():
                    column.refuse(missing.argmax(), "is no position. Fill it in, or clear the row.")
        elif column.kind == "number":
            others.setdefault(column.header, column)
    if found := _planes(Column("", np.array([sheet.name], object), np.zeros(1, int), sheet.source)):
        axes.setdefault(found[0], (np.resize(found[1], len(sheet.columns[0].cells)), found[2]))
    if missing_axes := [axis for axis in "xy" if axis not in axes]:
        raise InputError(
            f"{sheet.source} has no column for {missing_axes[0]}, such as '{missing_axes[0]}_m' or "
            f"'{missing_axes[0]}-coordinate'. {sheet.listing}"
        )
    # A coordinate with no unit has that of the others, which is checked against the chamber.
    unit = next((unit for _, unit in axes.values() if unit), None)
    positions = np.column_stack(
        [
            values * (LENGTH_UNITS[own] / LENGTH_UNITS[unit] if own and unit else 1)
            for values, own in (axes[axis] for axis in sorted(axes))
        ]
    )
    points = pick_values(
        sheet.source, positions, dict.fromkeys(others, 1), lambda n: others[n].numbers(), named
    )
    return replace(points, units=points.units | {"length": unit}, notes=points.notes + sheet.notes)
