"""Reading users' tables (CSV, TSV, Excel) as they are really saved and typed.

`read_sheets` finds each table's header and columns. A `Column` then reads its cells as numbers,
labels or times, and names the cell that it cannot read.
"""

from drysim.io.tables.column import Column, words
from drysim.io.tables.sheet import Sheet, read_sheets

__all__ = ["Column", "Sheet", "read_sheets", "words"]
