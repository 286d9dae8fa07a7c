"""Whether a column of masses is gross or net."""

import numpy as np

from drysim.io.tables.cells import SAMPLE_ROWS
from drysim.io.tables.column import Column
from drysim.io.tables.sheet import Sheet


def is_gross(column: Column) -> bool:
    """Whether a header says that it is the mass of a sample with its dish."""
    said = column.meaning.said
    return "gross" in said or ("tray" in said and bool(said & {"with", "plus", "and", "incl"}))


def _is_net_of(column: Column, other: Column) -> bool:
    """Whether another column of masses is always the same amount more, as with a dish."""
    if not column.meaning.quantity == other.meaning.quantity == "mass" or column is other:
        return False
    if all(any(map(str.isdigit, each.words)) for each in (column, other)):  # Numbered samples.
        return False
    gaps = (other.numbers - column.numbers)[:SAMPLE_ROWS]
    low, high = (
        np.nanpercentile([0, *gaps], [25, 80]) if len(gaps) > 4 else (gaps.min(), gaps.max())
    )
    return bool(0 < high - low + 1e-9 < 0.002 * low and not column.is_steady)


def plainest(columns: list[Column]) -> list[Column]:
    """Without a mean of the others, a gross mass beside a net one, or one with only a unit."""
    pair = columns if len(columns) < 4 else []
    # Under one name, the first unit's columns: the others hold the same numbers converted.
    units = {(c.meaning.said, c.group): c.meaning.units for c in reversed(columns)}
    for is_plain in (
        lambda column: column.meaning.units == units[column.meaning.said, column.group],
        lambda column: not any(_is_net_of(other, column) for other in pair),
        lambda column: column.meaning.by_word,
        lambda column: "mean" not in column.meaning.said,
        lambda column: column.meaning.extra & {"exp", "experimental", "observed"},
        lambda column: "net" in column.meaning.said,
        lambda column: not is_gross(column),
    ):
        columns = list(filter(is_plain, columns)) or columns
    return columns


def includes_tare(column: Column, sheet: Sheet, **fix: float) -> bool:
    """Whether a table's tare, if any, is to be taken off a column. `fix` says it is not."""
    said, tares = column.meaning.said, sheet.find("tare")
    if is_gross(column):
        if not tares:
            column.ask("includes its dish. Give the mass of that as tare_g, which may be 0.", **fix)
        return True
    others = sheet.holding("mass")
    if "net" in said or any(is_gross(c) or _is_net_of(column, c) for c in others[:3]):
        return False
    # Any word but for the plain ones may mean the food alone.
    is_food = column.meaning.extra - {"total", "current", "scale", "raw"}
    if tares and is_food and len(others) <= 1:
        how = "; or give --tare-g, with 0 or the tare's header" * bool(fix)
        column.ask(
            f"may or may not include {tares[0]}. Add 'net' or 'gross' to its header{how}.", **fix
        )
    return True
