"""A file's cells as text, before anything is known of its layout."""

import csv
import datetime as dt
import re
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from drysim.errors import InputError
from drysim.io.tables.column import SAMPLE_ROWS, Cells

MAX_BYTES = 400_000_000
MAX_CELLS = 40_000_000
MAX_WORKBOOK_CELLS = 5_000_000
MAX_COLUMNS = 2000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path} is a folder." if path.is_dir() else f"{path} does not exist.")
    if path.suffix.lower() in _OTHER_WORKBOOKS:
        raise InputError(f"{path}: {path.suffix} files are not read. Save it as .xlsx or .csv.")
    if path.stat().st_size > MAX_BYTES:
        raise _too_large(path, f"{MAX_BYTES // 10**6} MB")


def _too_large(path: Path, limit: str) -> InputError:
    return InputError(f"{path} is over the limit of {limit}. Split it, or keep fewer rows.")


def _separator(lines: list[str]) -> str:
    """The first mark that parts most lines. A comma comes last, since it may be decimal."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?', lines[0].strip(), re.I)):
        return declared[1]
    unquoted = [re.sub(r'"[^"]*"', "q", line).strip(" \r\n") for line in lines if line.strip()]
    for mark in "\t;|,":
        if sum(mark in line for line in unquoted) >= len(unquoted) / 2:
            return mark
    return " "


def text_cells(path: Path, encoding: str) -> tuple[Cells, str]:
    """The cells of a delimited file, one row for each of its records, and its separator."""
    try:
        with path.open(encoding=encoding, newline="") as file:
            lines = list(islice(file, SAMPLE_ROWS))
        if any("\0" in line for line in lines):
            raise UnicodeError
        separator = _separator([line for line in lines if not line.startswith("#")])
        records = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        width = max(map(len, records), default=0)
        if not width:
            return np.empty((0, 0), dtype=object), separator
        if width > MAX_COLUMNS:
            raise _too_large(path, f"{MAX_COLUMNS} columns")
        table = pd.read_csv(
            path,
            sep=separator,
            names=range(width),
            dtype=object,
            encoding=encoding,
            compression=None,
            # Left to itself, pandas misreads an indented line after a lone carriage return.
            lineterminator="\r" if all(line[-1] != "\n" for line in lines) else None,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            nrows=MAX_CELLS // width + 1,
        )
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig').upper()} text. Save it as CSV UTF-8 or "
            "as .xlsx, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise InputError(f"There is no encoding '{encoding}'. Try cp1252 or utf-16.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).rpartition("C error: ")[2].strip()
        raise InputError(f"{path} is not a regular table: {cause}. Correct that line.") from None
    if table.size > MAX_CELLS:
        raise _too_large(path, f"{MAX_CELLS // 10**6} million cells")
    return table.to_numpy(), separator


def _as_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(value, int | float) and not isinstance(value, bool):
        if "%" in re.sub(r'"[^"]*"|\\.', "", cell.number_format):
            return f"{100 * value:.12g} %"
        # A true number must not be taken for thousands among cells typed with decimal commas.
        return re.sub(r"^(-?\d{1,3}\.\d{3})$", r"\g<1>0", repr(value))
    return str(value)


def workbook_cells(path: Path) -> Iterator[tuple[str, Cells]]:
    """The name and cells of each visible sheet. A formula gives its last saved result."""
    from openpyxl import load_workbook

    budget = MAX_WORKBOOK_CELLS
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise _too_large(path, f"{MAX_BYTES // 10**6} MB unpacked")
            for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state != "visible":
                    continue
                sheet.reset_dimensions()  # Some programs store a wrong size.
                rows = []
                for row in sheet.iter_rows():
                    rows.append([_as_text(cell) for cell in row[:MAX_COLUMNS]])
                    if (budget := budget - len(row)) < 0:
                        raise _too_large(path, f"{MAX_WORKBOOK_CELLS // 10**6} million cells")
                yield sheet.title, pd.DataFrame(rows, dtype=object).fillna("").to_numpy()
    except InputError:
        raise
    except (zipfile.BadZipFile, ParseError, KeyError, ValueError, TypeError, EOFError):
        raise InputError(
            f"{path} is not a readable .xlsx workbook. Open it and save it again, with no password."
        ) from None
