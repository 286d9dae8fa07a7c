"""Tables as CSV, Excel and LaTeX files, in which a user's text stays text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from drysim.io.tables.writing import inert
from drysim.report.kit.result_table import ResultTable

_LATEX = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # After \\ these would be read as its options.
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"\textdegree{}",
        "²": r"\textsuperscript{2}",
    }
)


def write_csv(path: Path, table: ResultTable) -> None:
    # With the byte-order mark, Excel reads the file as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(table.keys)
        writer.writerows(map(inert, record.values()) for record in table.records)


def write_workbook(path: Path, tables: Iterable[ResultTable]) -> None:
    workbook = Workbook(write_only=True)
    for table in tables:
        sheet = workbook.create_sheet(table.name)
        sheet.freeze_panes = "A2"
        for index, key in enumerate(table.keys, 1):
            texts = [key, *(r[key] for r in table.records if isinstance(r[key], str))]
            width = min(max(11, *map(len, texts)) + 2, 60)
            sheet.column_dimensions[get_column_letter(index)].width = width
        header = [_cell(sheet, key) for key in table.keys]
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)
        for record in table.records:
            sheet.append([_cell(sheet, value) for value in record.values()])
    workbook.save(path)


def _cell(sheet: Any, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
    cell.data_type = "s"  # Text that starts with = would otherwise be stored as a formula.
    return cell


def _latex_row(cells: Iterable[str]) -> str:
    def one(text: str) -> str:
        if number := re.fullmatch(r"(-?\d+\.?\d*)(?:e([-+]\d+))?", text):
            return f"${number[1]}" + (rf" \times 10^{{{int(number[2])}}}$" if number[2] else "$")
        return re.sub(r"[\x00-\x1f]", " ", text).translate(_LATEX)

    return " & ".join(map(one, cells)) + r" \\"


def write_latex(path: Path, table: ResultTable) -> None:
    """A `tabular` to \\input; it needs the booktabs package."""
    align = "".join(
        "l" if any(isinstance(record[key], str) for record in table.records) else "r"
        for key in table.shown_keys
    )
    lines = [
        f"% {table.title}. Needs \\usepackage{{booktabs}}.",
        rf"\begin{{tabular}}{{{align}}}",
        r"\toprule",
        _latex_row(table.header),
        r"\midrule",
        *map(_latex_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
