"""A user's table, and the options that say where its data are."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, TypeAlias

import pandas as pd

from drysim.checks import check_integer, check_type
from drysim.errors import InputError

ColumnName = str | int
"""A header, a number from 1, or a spreadsheet's letter."""


@dataclass(frozen=True, eq=False)
class TableSource:
    """A table with its layout, to give in place of a file of weighings, isotherms or readings.

    A column is named by its header, by its number from 1, or by its letter in a spreadsheet.

    Parameters
    ----------
    source : str, path or pandas.DataFrame
        Delimited text, a workbook (.xlsx, .xls, .ods), or a table in memory.
    sheets : str or sequence of str, optional
        The sheets to read. By default, all that are visible.
    cell_range : str, optional
        The cells to read, with their header: ``"B3:F40"``, ``"B:F"`` or ``"3:40"``.
    header_row : int, optional
        The row of the header, from 1; or 0 if there is none. By default it is found.
    time_across : bool, optional
        Whether the times run along the top row, with a row for each sample.
    headers : mapping, optional
        A header for a column, in place of its own: ``{"B": "tray 1 (C)"}``.
    units : mapping, optional
        A unit for a column, in place of any that it states: ``{"mass": "g"}``.
    ignore : str, int or sequence of them, optional
        Columns to leave out.
    encoding : str, optional
        Of a text file that is not in UTF-8, UTF-16 or Windows-1252.

    Examples
    --------
    >>> log = TableSource("logger.dat", header_row=0, headers={1: "time_s", 2: "tray 1 (C)"})
    """

    source: "str | os.PathLike[str] | pd.DataFrame"
    _: KW_ONLY
    sheets: str | Sequence[str] = ()
    cell_range: str | None = None
    header_row: int | None = None
    time_across: bool = False
    headers: Mapping[ColumnName, str] = field(default_factory=dict)
    units: Mapping[ColumnName, str] = field(default_factory=dict)
    ignore: ColumnName | Sequence[ColumnName] = ()
    encoding: str | None = None

    def __post_init__(self) -> None:
        check_type("A table", self.source, str | os.PathLike | pd.DataFrame)
        check_type("headers", self.headers, Mapping)
        check_type("units", self.units, Mapping)
        if self.header_row is not None:
            check_integer("--header-row", self.header_row)


Source: TypeAlias = str | os.PathLike[str] | pd.DataFrame | TableSource
Sources: TypeAlias = Source | Iterable[Source]


def as_list(given: Any) -> list[Any]:
    """One thing, several or None, as a list."""
    is_one = isinstance(given, str | pd.DataFrame) or not isinstance(given, Iterable)
    return [] if given is None else [given] if is_one else list(given)


def with_layout(source: Source, **options: Any) -> TableSource:
    """`source`, with those of the `options` that are set."""
    table = source if isinstance(source, TableSource) else TableSource(source)
    given = {key: value for key, value in options.items() if value is not None}
    if isinstance(given.get("units"), Mapping):
        given["units"] = {**table.units, **given["units"]}
    return replace(table, **given)


def paths_of(sources: Iterable[Source]) -> list[Any]:
    return [t.source for t in map(with_layout, sources) if not isinstance(t.source, pd.DataFrame)]


def position_of(letters: str) -> int:
    return sum(26**power * (ord(one) - 64) for power, one in enumerate(letters.upper()[::-1])) - 1


def cell_slices(cell_range: str | None) -> tuple[slice, slice]:
    """The rows and columns of a range, in which any part may be left open."""
    corner = r"([A-Z]{0,3})([1-9]\d*)?"
    if not (
        found := re.fullmatch(f"{corner}:{corner}", str(cell_range or ":").upper().replace("$", ""))
    ):
        raise InputError(f"--range '{cell_range}' should be such as B3:F40, B:F or 3:40.")
    left, top, right, bottom = found.groups()
    rows = slice(int(top or 1) - 1, int(bottom) if bottom else None)
    return rows, slice(position_of(left or "A"), position_of(right) + 1 if right else None)
