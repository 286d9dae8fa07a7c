"""Writing a table that a spreadsheet will open."""

from pathlib import Path

import pandas as pd

from drysim.files import atomic_file, check_file_name


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With an apostrophe before any name that a spreadsheet would run as a formula."""
    names = table.select_dtypes(exclude=["number", "bool"]).astype(str)
    return table.assign(**names.replace(r"^(?=\s*[-=+@])", "'", regex=True))


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_file_name(path, ".csv")
    with atomic_file(path) as draft:
        as_text(table).to_csv(draft, index=False, float_format="%.8g", errors="replace")
