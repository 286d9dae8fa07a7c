"""The one reader of users' tables (text, workbooks, DataFrames) as they are really saved and typed.

`read_sheets` finds each table and its columns. A `Column` knows from its header which of the
`QUANTITIES` it holds, and gives it in SI units; `read_timeline` turns columns into times.
"""

from drysim.io.tables.column import Column, fill_down
from drysim.io.tables.quantities import QUANTITIES, UNITS
from drysim.io.tables.sheet import Sheet, read_sheets
from drysim.io.tables.source import TableSource
from drysim.io.tables.spelling import words

__all__ = [
    "QUANTITIES",
    "UNITS",
    "Column",
    "Sheet",
    "TableSource",
    "fill_down",
    "read_sheets",
    "words",
]
