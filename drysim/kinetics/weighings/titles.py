"""Titles that tell apart sheets, or files, whose own names only count them."""

import re
from collections.abc import Sequence

from drysim.io.tables import Sheet, words
from drysim.io.tables.spelling import DATE, word_set
from drysim.kinetics.weighings.series import BASES, GIVEN

_COUNTING = re.compile(r"[^\W\d]{2,}[\s_#-]*\d+|\d+")
_READ = {*GIVEN, *BASES, "initial_moisture"}
_ABOUT_THE_RECORD = word_set("date time operator by serial file note notes remarks comment")


def _title_rows(sheet: Sheet) -> list[str]:
    """The text above the table, but for constants, dates and who kept the record."""
    constants = (cells for column, cells in sheet.settings.items() if column.quantity in _READ)
    taken, rows = {row for cells in constants for row, _ in cells}, dict[int, list[str]]()
    for (row, _), cell in sorted(sheet.loose.items()):
        if row not in taken and sheet.grid.rows[row] < sheet.columns[0].rows[0]:
            rows.setdefault(row, []).append(cell)
    texts = map(" ".join, rows.values())
    return [t for t in texts if not (DATE.search(t) or _ABOUT_THE_RECORD & {*words(t)})]


def name_by_titles(sheets: Sequence[Sheet]) -> None:
    """Rename `Sheet1` and `Sheet2` after the rows of their titles that differ, if any do."""
    counted = {s: _title_rows(s) for s in sheets if not s.block and _COUNTING.fullmatch(s.name)}
    titles = {
        sheet: " ".join(row for row in rows if not all(row in other for other in counted.values()))
        for sheet, rows in counted.items()
    }
    seen: list[str] = []
    for sheet, title in titles.items():
        seen.append(title)  # Sheets with the same title are replicates.
        number = f" #{seen.count(title)}" * ([*titles.values()].count(title) > 1)
        sheet.grid.name = title + number if title else sheet.name
