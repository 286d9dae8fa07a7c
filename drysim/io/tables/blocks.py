"""Which columns belong together: tables side by side, side tables, and headings over several."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from drysim.io.tables.column import MOST_LEFT_OUT, Column
from drysim.io.tables.headers import read_header

_VALUES = ("db", "wb", "ratio", "mass", "loss")


def _gaps(columns: list[Column]) -> list[int]:
    return [i for i in range(1, len(columns)) if columns[i].position > columns[i - 1].position + 1]


def side_by_side(columns: list[Column]) -> list[list[Column]]:
    """Tables that each have their own time. Without gaps, they share what is given once."""
    times = [i for i, c in enumerate(columns) if c.quantity == "time" and not c.doubts]
    starts, gaps, cuts = [i for i in times if i - 1 not in times], _gaps(columns), []
    for before, start in pairwise(starts):
        back = 0  # Columns to the left of each time go with it, if they are alike.
        while back < min(starts[0], start - before - 1):
            one, other = columns[starts[0] - back - 1], columns[start - back - 1]
            if one.header != other.header and (one.quantity or None) != other.quantity:
                break
            back += 1
        cuts.append(max((gap for gap in gaps if before < gap <= start), default=start - back))
    blocks = [columns[a:b] for a, b in pairwise([0, *cuts, len(columns)])]
    held = [{c.quantity for c in block if c.kind == "number"} - {"time"} for block in blocks]
    if {*cuts} <= {*gaps} and all(held):
        return blocks
    if not set.intersection(*held):
        return [columns]
    alone = [c for c in columns if c.quantity and sum(c.quantity in own for own in held) < 2]
    alone = [c for c in alone if sum(other.quantity == c.quantity for other in columns) == 1]
    return [block + [column for column in alone if column not in block] for block in blocks]


def side_table(columns: list[Column]) -> list[Column]:
    """Short columns past a gap, which are not rows of the table."""

    def is_short(column: Column) -> bool:
        is_curve = column.quantity in _VALUES and len(column.sample) > 2
        return not (is_curve or column.is_filled[len(column.cells) // 2 :].any())

    parts = (columns[a:b] for a, b in pairwise([0, *_gaps(columns), len(columns)]))
    side = [column for part in parts if all(map(is_short, part)) for column in part]
    return side if len(side) < len(columns) else []


def with_groups(block: list[Column], groups: dict[int, str]) -> Iterator[Column]:
    """A heading joins the headers below it where they say too little without it."""
    headers, group = [column.header for column in block], ""
    for column in block:
        group = groups.get(column.position, group if column.header else "")
        is_bare = not (column.meaning.quantity or column.meaning.units)
        needs_it = not column.header or headers.count(column.header) > 1
        joins = needs_it or (is_bare and read_header(group).quantity)
        header = f"{group} {column.header}".strip() if joins else column.header
        yield replace(column, header=header, group=group) if group else column


def without_overflow(columns: list[Column]) -> list[Column]:
    """Numbers just past the last header may be the halves of numbers that a decimal comma split."""
    last = max((column.position for column in columns if column.header or column.role), default=-2)
    extra = next((c for c in columns if c.position == last + 1 and c.kind == "number"), None)
    if not extra or not extra.grid.header_rows:
        return columns
    if extra.is_filled.mean() > MOST_LEFT_OUT or not extra.grid.is_log:
        advice = "Give it one, or --ignore it; or, if a decimal comma split a number, use a point."
        extra.refuse(extra.is_filled.argmax(), f"has no header. {advice}")
    extra.list_rows(extra.is_filled, "has no header")
    kept = ~extra.is_filled
    return [replace(c, cells=c.cells[kept], rows=c.rows[kept]) for c in columns if c is not extra]
