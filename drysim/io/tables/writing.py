"""Writing a table that a spreadsheet will open."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"^(?=\s*[-=+@])")


def inert(cell: Any) -> Any:
    """With an apostrophe before text that a spreadsheet would run as a formula."""
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """With every cell `inert`."""
    names = table.select_dtypes(exclude=["number", "bool"]).astype(str)
    return table.assign(**names.replace(_FORMULA.pattern, "'", regex=True))


def write_table(table: pd.DataFrame, draft: Path) -> None:
    as_text(table).to_csv(draft, index=False, float_format="%.8g", errors="replace")
