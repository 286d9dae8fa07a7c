"""Finding the table in a sheet: its header, the titles above it and the totals below."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from drysim.errors import InputError
from drysim.io.tables.cells import WORKBOOK_SUFFIXES, check_file, text_cells, workbook_cells
from drysim.io.tables.column import (
    MISSING,
    SAMPLE_ROWS,
    Cells,
    Column,
    decimal_marks,
    is_value,
    split_unit,
    tidy,
    words,
)

_SUMMARY_WORDS = {"total", "totals", "subtotal", "sum", "mean", "average", "avg", "sd", "stdev"}
_UNIT_WORDS = {
    *("s", "sec", "seconds", "min", "mins", "minutes", "h", "hr", "hrs", "hours", "d", "days"),
    *("mg", "g", "kg", "grams", "c", "f", "k", "deg", "mm", "cm", "m", "hh", "ss", "ms"),
    *("%", "pct", "db", "wb", "rh", "oz", "lb", "lbs", "in", "ft", "km", "mph", "fpm", "px"),
    *("w", "kw", "wh", "kwh", "j", "kj", "mj", "pa", "kpa", "hpa", "rpm", "hz"),
}
Rows = list[list[str]]


@dataclass(frozen=True)
class Sheet:
    """One table. `name` is its sheet's name, or its file's; `source` is where it is, in words."""

    name: str
    source: str
    columns: tuple[Column, ...]
    settings: tuple[Column, ...] = ()
    """Rows above the header such as `Temperature (C), 50`, each as a column of one cell."""
    notes: tuple[str, ...] = ()

    def column(self, name: str) -> Column:
        """The column with this header. Letter case and punctuation count only to break a tie."""
        for found in (
            [column for column in self.columns if column.header == tidy(name)],
            [column for column in self.columns if column.words == words(name)],
        ):
            if len(found) == 1:
                return found[0]
        problem = "more than one column" if found else "no column"
        raise InputError(f"{self.source} has {problem} '{name}'. {self.listing}")

    @property
    def listing(self) -> str:
        headers = ", ".join(f"'{column.header:.60}'" for column in self.columns[:30])
        return f"Its columns are {headers}{', ...' if len(self.columns) > 30 else ''}."


def _is_measured(cell: str) -> bool:
    return is_value(split_unit(cell)[0]) or is_value(cell)


def _first_data_row(rows: Rows) -> int | None:
    """The first row, below a row of text, that fills the columns which are mostly values."""
    filled = [row for row in rows if sum(map(bool, row)) > 1]
    body = filled[len(filled) // 2 :]
    shares = np.mean([[_is_measured(cell) for cell in row] for row in body], axis=0) if body else []
    dense = [index for index, share in enumerate(shares) if share >= 0.6 * max(shares) > 0]
    header, all_text = None, False
    for index, row in enumerate(rows if dense else []):
        lead, count = row[dense[0]], sum(_is_measured(row[i]) for i in dense)
        if header is not None and _is_measured(lead) and count > len(dense) / 2:
            return header + 1
        filled_count = sum(row[i].casefold() not in MISSING for i in dense)
        # Headers may be numbers, as in `time, 50, 60`; but below a row of names, such a row is
        # data with its first cell mistyped, which must be refused and not skipped.
        may_be_numbers = not (all_text or _is_measured(lead) or lead.casefold() in MISSING)
        if filled_count >= len(dense) / 2 and (not count or may_be_numbers):
            header, all_text = index, not count and filled_count == len(dense)
        elif header == index - 1 and filled_count and not count and _is_units(row):
            header = index  # units for only a few of the columns
    return None


def _row_below_key(rows: Rows, key: str) -> int | None:
    """The first row below the header that holds `key`, and below its units if they have a row."""
    for index, row in enumerate(rows[:-1]):
        if any(words(cell)[:1] == (key,) and len(words(cell)) < 3 for cell in row) and (
            sum(map(bool, row)) > 1
        ):
            below = rows[index + 1]
            has_units = any(below) and not any(map(_is_measured, below)) and _is_units(below)
            return index + 1 + (has_units and below[0] in MISSING)
    return None


def _is_units(row: list[str]) -> bool:
    cells = [cell for cell in row if cell not in MISSING]
    return all(
        cell[0] + cell[-1] in ("()", "[]") or {*words(cell)} <= _UNIT_WORDS for cell in cells
    )


def _with_unit(name: str, unit: str) -> str:
    is_stated = unit in MISSING or f"({unit})" in name
    return name if is_stated else f"{name} {unit}".strip()


def _headers(above: Rows, used: list[int]) -> tuple[list[str], int]:
    """The headers, joined over a row of units and a row of groups, and how many rows they took."""
    headers, taken = above[-1], 1

    def has_row_above() -> bool:
        return len(above) > taken and sum(map(bool, above[-taken - 1])) > 1

    if has_row_above() and _is_units(headers):
        headers = list(map(_with_unit, above[-2], headers))
        taken = 2
    names = [headers[index] for index in used]
    if has_row_above() and (len(set(names)) < len(names) or not all(names)):
        group, joined = "", []
        for top, header in zip(above[-taken - 1], headers, strict=True):
            group = top or group
            joined.append(f"{group if header else top} {header}".strip())
        return joined, taken + 1
    return headers, taken


def _is_footer(row: list[str]) -> bool:
    filled = [cell for cell in row if cell]
    if not filled or (len(filled) == 1 and not _is_measured(filled[0])):
        return True
    return bool({*words(filled[0])} & _SUMMARY_WORDS) or filled[0].startswith("#")


def _lift_unit(column: Column) -> Column:
    """Move a unit that follows every number, as in `12.5 g`, into the header."""
    units = {split_unit(cell)[1] for cell in column.sample}
    unit = max(units, default="")
    if len(units - {""}) != 1 or not words(unit) or not {*words(unit)} <= _UNIT_WORDS:
        return column
    if "" in units and not {*words(unit)} <= {*column.words}:
        return column
    cells = np.array([tidy(cell).removesuffix(unit) for cell in column.cells], dtype=object)
    named = {*words(unit)} <= {*column.words}
    return replace(column, header=column.header + ("" if named else f" ({unit})"), cells=cells)


def _settings(rows: Rows, source: str, decimal: str) -> tuple[Column, ...]:
    found = []
    for number, row in enumerate(rows, 1):
        parts = [cell for cell in row if cell]
        if len(parts) == 1:
            parts = [part.strip() for part in re.split("[:=]", parts[0], maxsplit=1)]
        if len(parts) in (2, 3) and _is_measured(parts[1]):
            value, unit = split_unit(parts[1])
            header = " ".join([parts[0].strip("#:= "), unit, *parts[2:]]).strip()
            cells = np.array([value], dtype=object)
            found.append(Column(header, cells, np.array([number]), source, decimal))
    return tuple(found)


def _find_table(cells: Cells, name: str, source: str, usual_decimal: str, key: str) -> Sheet | None:
    top = [[tidy(cell) for cell in row] for row in cells[:SAMPLE_ROWS]]
    start = _row_below_key(top, key) or _first_data_row(top)
    if start is None:
        return None
    end, notes = len(cells), []
    while end > start and _is_footer(row := [tidy(cell) for cell in cells[end - 1]]):
        if any(row):
            notes.append(f"{source}: row {end} is not data, and is left out.")
        end -= 1
    filled = cells[start:end] != ""
    used = np.flatnonzero(filled.any(axis=0)).tolist()
    if not used:
        return None
    headers, header_rows = _headers(top[:start], used)
    # Comments, and the header again where files were pasted together.
    first = cells[start:end, used[0]]
    skipped = first == (cells[start - 1, used[0]] or None)
    for alone in np.flatnonzero(filled.sum(axis=1) == 1):
        skipped[alone] |= first[alone].lstrip().startswith("#")
    rows = start + np.flatnonzero(filled.any(axis=1) & ~skipped)
    marks = decimal_marks(split_unit(cell)[0] for row in top[start:end] for cell in row)
    decimal = marks or usual_decimal
    columns = [
        _lift_unit(Column(" ".join(headers[i].split()), cells[rows, i], rows + 1, source, decimal))
        for i in used
    ]
    last_named = max(index for index, header in enumerate(headers) if header)
    for index, column in zip(used, columns, strict=True):
        if index == last_named + 1 and column.kind == "number":
            column.refuse(
                np.argmax(column.cells != ""),
                "has no header. Give it one; or, if a decimal comma split a number, use a point.",
            )
    settings = _settings(top[: start - header_rows], source, decimal)
    return Sheet(name, source, tuple(columns), settings, tuple(notes[:5]))


def read_sheets(path: str | Path, encoding: str = "utf-8-sig", key: str = "") -> list[Sheet]:
    """Every table in a delimited text file or an Excel workbook. There is at least one.

    A header is the row above the numbers or, in a table that may have none, the row with `key`.
    """
    path = Path(path)
    check_file(path)
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        found = {
            name: _find_table(cells, name, f"{path}, sheet '{name}'", "", key)
            for name, cells in list(workbook_cells(path))
            if cells.size
        }
    else:
        cells, separator = text_cells(path, encoding)
        has_commas = separator == ";" and "," in "".join(cells[:SAMPLE_ROWS].ravel())
        found = {"": _find_table(cells, path.stem, str(path), "," if has_commas else "", key)}
    if sheets := [sheet for sheet in found.values() if sheet]:
        skipped = [f"{path}, sheet '{name}' holds no table." for name in found if not found[name]]
        return [replace(sheet, notes=(*sheet.notes, *skipped)) for sheet in sheets]
    raise InputError(
        f"{path} holds no table. It needs a row of headers, such as 'time_min, mass_g', with rows "
        "of numbers below."
    )
