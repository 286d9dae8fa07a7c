"""The tables in a file: their columns, their titles, and the constants written around them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from drysim.errors import InputError
from drysim.io.tables.cells import SAMPLE_ROWS, Grid, read_grids
from drysim.io.tables.column import Column
from drysim.io.tables.headers import read_header
from drysim.io.tables.refusals import TableError
from drysim.io.tables.sections import Section, find_sections, is_unit, tidy_rows, transposed
from drysim.io.tables.source import (
    ColumnName,
    Source,
    TableSource,
    as_list,
    with_layout,
)
from drysim.io.tables.spelling import (
    MISSING,
    decimal_marks,
    is_measured,
    kind_of,
    letter,
    split_unit,
    tidy,
    word_set,
    words,
)

VALUES = ("db", "wb", "ratio", "mass", "loss")
_CONSTANTS = ("tare", "dry_mass", "initial_mass", "initial_db", "initial_wb", "equilibrium_db")
# With one of these, a temperature or a humidity is not that of the drying air.
_ELSEWHERE = word_set(
    "surface internal product core center centre sample material slice ambient room outlet "
    "exhaust outside wet camera wall min max final ratio"
)
_SETTING = re.compile(
    r"(?:^|(?<=[,;] )|(?<=  ))([^\W\d][^:=,;]*?)(?: ?[:=] ?| )"
    r"(-?\d[\d.,]*\d|\d)(?![\d:/-]) ?([^\d,;:=]*?)(?=$|[,;]|  )"
)
Loose = dict[tuple[int, int], str]
"""Cells outside the table, by their row and column in the grid."""


@dataclass(frozen=True, eq=False)
class Sheet:
    """One table. A `title` tells it from others on its sheet, of which it is number `block`."""

    grid: Grid
    columns: tuple[Column, ...]
    loose: Loose = field(default_factory=dict)
    settings: Mapping[Column, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    """Constants such as `Tare = 12.5 g`, each as a column of one cell, with the cells it fills."""
    title: str = ""
    block: int = 0

    @property
    def name(self) -> str:
        return self.grid.name

    @property
    def source(self) -> str:
        return self.grid.source

    def error(self, problem: str, **fix: Any) -> TableError:
        return self.grid.error(f"{self.source}{problem}", **fix)

    def column(self, name: ColumnName) -> Column:
        if len(found := _named(self.columns, name, self.grid)) > 1:
            raise self.error(f" has more than one column '{name}'. Name one by its letter.")
        return found[0]

    def holding(self, *quantities: str) -> list[Column]:
        return [column for column in self.columns if column.quantity in quantities]

    def find(self, quantity: str, option: str = "") -> list[Column]:
        """The columns that plainly hold a quantity, or else the settings that do. If a column only
        may hold it, the user is asked, and told of the `option` that names it."""
        found = [c for c in [*self.columns, *self.settings] if c.quantity == quantity]
        found = [c for c in found if c.role] or found
        if quantity in ("temperature", "humidity", "speed", "thickness"):
            found = [c for c in found if not _ELSEWHERE.intersection(c.doubts)]
            found = [c for c in found if c.meaning.by_word or not c.doubts]
        if quantity in _CONSTANTS:
            found = [
                c
                for c in found
                if not c.doubts or (c.is_steady and (c.meaning.units or "mass" in c.meaning.said))
            ]
        plain = [column for column in found if not column.doubts]
        unclear = [c for c in found if c in self.columns or quantity in _CONSTANTS]
        if unclear and not plain:
            how = (
                f"name it with --{option.replace('_', '-')}; if not, give --ignore"
                if option
                else "take that word out; if not, rename it"
            )
            fix = {option: unclear[0].name} if unclear[0] in self.columns else {}
            unclear[0].ask(
                f"says '{unclear[0].doubts[0]}', so may not be the {quantity.replace('_', ' ')}. "
                f"If it is, {how}.", **fix if option else {},
            )  # fmt: skip
        return [column for column in plain if column in self.columns] or plain

    def notes(self, used: Sequence[Column] = ()) -> list[str]:
        """What was left out: rows, and text with a number in it that is no `used` setting."""
        taken = {cell for column in used for cell in self.settings.get(column, ())}
        rows: dict[int, list[str]] = {}
        for (row, index), cell in self.loose.items():
            if (row, index) not in taken and cell not in self.title:
                rows.setdefault(row, []).append(cell)
        below = self.grid.rows >= self.columns[0].rows[0]
        texts = {row: " ".join(cells) for row, cells in sorted(rows.items())}
        listed = [
            f"row {self.grid.rows[r]} ({t!r:.60})"
            for r, t in texts.items()
            if below[r] or re.search(r"\d", t)
        ]
        more = f" and {len(listed) - 12} more" * (len(listed) > 12)
        unused = [f"{self.source}: not used: {', '.join(listed[:12])}{more}."] * bool(listed)
        return list(dict.fromkeys(self.grid.notes + unused))


def _named(columns: Sequence[Column], name: ColumnName, grid: Grid) -> list[Column]:
    """Those with this header, number or letter, or else whose header begins so."""
    text = tidy(str(name))
    said = words(text) if isinstance(name, str) else None
    for is_it in (
        lambda column: said and column.header == text,
        lambda column: said and column.words == said,
        lambda column: text.upper() in (str(column.position + 1), letter(column.position)),
        lambda column: said and len(text) > 2 and column.words[: len(said)] == said,
    ):
        if found := list(filter(is_it, columns)):
            return found
    raise grid.error(f"{grid.source} has no column '{name}'.")


def _settings(loose: Loose, grid: Grid) -> dict[Column, tuple[tuple[int, int], ...]]:
    """Numbers with a label in their own cell, or to their left, or else alone below one."""
    found, left = {}, (-1, 0)
    for (row, index), cell in sorted(loose.items()):
        pairs, cells = _SETTING.findall(cell.lstrip("#% ")), [(row, index)]
        number, unit = split_unit(cell)
        label = (
            left if left[0] == row else (row - 1, index) if (row + 1, index) not in loose else None
        )
        if kind_of(number) != "number":
            left = left if pairs or is_unit(cell) else (row, index)
        elif label and not is_measured(loose.get(label, "0")):
            if not unit and is_unit(loose.get((row, index + 1), "")):
                unit, cells = loose[row, index + 1], [*cells, (row, index + 1)]
            pairs, cells = [(loose[label].strip("#:= "), number, unit)], [*cells, label]
        for name, number, unit in pairs:
            header = f"{name} ({unit.strip('() ')})" if unit.strip() else name
            place = grid.rows[[row]], int(grid.positions[index]), replace(grid, is_log=False)
            found[Column(header, np.array([number], object), *place)] = tuple(cells) * (
                len(pairs) == 1
            )
    return found


def _headers(grid: Grid, head: list[int]) -> list[str]:
    """Each column's name, joined with the units or further names below it."""
    names, *lower = tidy_rows(grid.cells[head]) or [[""] * len(grid.positions)]
    for row in lower:
        for index, cell in enumerate(row):
            if cell and index and not names[index] and not is_unit(cell):
                names[index] = names[index - 1]  # as under merged cells
        for index, cell in enumerate(row):
            if cell not in MISSING and not {*words(cell)} <= {*words(names[index])}:
                names[index] += f" ({cell.strip('()[]')})" if is_unit(cell) else f" {cell}"
    return [" ".join(name.split()) for name in names]


def _lift_unit(column: Column) -> Column:
    """Move a unit that follows every number, as in `12.5 g`, into the header."""
    if column.meaning.quantity in ("product", "sample", "replicate"):
        return column
    units = {
        split_unit(cell)[1]
        for cell in column.sample
        if is_measured(cell) and kind_of(cell) == "text"
    }
    if len(units) != 1 or not is_unit(unit := units.pop()):
        return column
    is_named = {*words(unit)} <= {*column.words}
    if column.kind != "text" and not is_named:
        return column
    cells = np.array([tidy(cell).removesuffix(unit).strip() for cell in column.cells], dtype=object)
    return replace(column, header=column.header + f" ({unit})" * (not is_named), cells=cells)


def _with_options(
    columns: list[Column], table: TableSource, roles: Mapping[str, Any], grid: Grid
) -> list[Column]:
    changes: dict[Column, dict[str, Any]] = {column: {} for column in columns}
    named = [(name, "header", str(text)) for name, text in table.headers.items()]
    named += [(name, "given_unit", str(unit)) for name, unit in table.units.items()]
    for name, key, value in named:
        if key == "given_unit" and not is_unit(value):
            raise InputError(
                f"--unit: there is no unit '{value}'. Try such as g, min, C or '% db'."
            )
        for column in _named(columns, name, grid):
            changes[column][key] = value
    ignored = [c for name in as_list(table.ignore) for c in _named(columns, name, grid)]
    changed = {
        c: replace(c, **changes[c]) if changes[c] else c for c in columns if c not in ignored
    }
    for role, names in roles.items():
        for name in as_list(names):
            for one in _named([*columns, *changed.values()], name, grid):
                for old in (c for c in changed if c.position == one.position):
                    changed[old] = replace(changed[old], role=role)
    return list(changed.values())


def _blocks(columns: list[Column]) -> list[list[Column]]:
    """Tables side by side, each with its own time. Without gaps, they share what is given once."""
    times = [i for i, c in enumerate(columns) if c.quantity == "time" and not c.doubts]
    starts = [i for i in times if i - 1 not in times]
    gaps = [i for i in range(1, len(columns)) if columns[i].position > columns[i - 1].position + 1]
    cuts = []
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
    if cuts and {*cuts} <= {*gaps} and all(held):
        return blocks
    if not set.intersection(*held):
        return [columns]
    alone = [
        c
        for c in columns
        if c.quantity and sum(any(o.quantity == c.quantity for o in b) for b in blocks) == 1
    ]
    return [block + [column for column in alone if column not in block] for block in blocks]


def _side_table(columns: list[Column]) -> list[Column]:
    """Short columns past a gap, which are not rows of the table."""
    side: list[Column] = []
    gaps = [i for i in range(1, len(columns)) if columns[i].position > columns[i - 1].position + 1]
    for a, b in pairwise([0, *gaps, len(columns)]):
        part = columns[a:b]
        is_short = not any((c.cells[len(c.cells) // 2 :] != "").any() for c in part)
        if is_short and not any(
            c.role or (c.quantity in VALUES and len(c.sample) > 2) for c in part
        ):
            side += part
    return side if len(side) < len(columns) else []


def _with_groups(block: list[Column], groups: dict[int, str]) -> Iterator[Column]:
    """A heading joins the headers below it where they say too little without it."""
    headers, group = [column.header for column in block], ""
    for column in block:
        group = groups.get(column.position, group if column.header else "")
        is_bare = (
            not (column.meaning.quantity or column.meaning.units) and read_header(group).quantity
        )
        if group and (is_bare or not column.header or headers.count(column.header) > 1):
            yield replace(column, header=f"{group} {column.header}".strip(), group=group)
        else:
            yield replace(column, group=group) if group else column


def _section_sheets(
    grid: Grid, section: Section, table: TableSource, roles: Mapping[str, Any]
) -> Iterator[Sheet]:
    body, headers = section.body, _headers(grid, section.head)
    rows = slice(body[0], body[-1] + 1) if np.ptp(body) < len(body) else body
    cells, numbers = grid.cells[rows], grid.rows[rows]
    top = tidy_rows(cells[:SAMPLE_ROWS])
    grid.decimal = decimal_marks(split_unit(cell)[0] for row in top for cell in row) or grid.decimal
    columns = [
        Column(h, cells[:, i], numbers, int(grid.positions[i]), grid) for i, h in enumerate(headers)
    ]
    columns = [_lift_unit(column) for column in columns if column.sample or column.header]
    side = _side_table(columns) if grid.is_log and not table.cell_range else []
    near = [*section.above, *section.aside]
    loose = {(r, i): tidy(c) for r in near for i, c in enumerate(grid.cells[r]) if c.strip()}
    for column in side:
        index = column.position - int(grid.positions[0])
        filled = [*section.head, *body[column.cells != ""]]
        loose |= {(int(r), index): c for r in filled if (c := tidy(grid.cells[r, index]))}
    columns = _with_options(columns, table, roles, grid)
    columns = [
        c for c in columns if c.sample and (c.role or c.position not in [s.position for s in side])
    ]
    settings, blocks = (
        _settings(loose, grid),
        _blocks(columns) if grid.is_log and columns else [columns],
    )
    in_settings = {cell for cells in settings.values() for cell in cells if len(cells) > 1}
    constants = {
        cell for c, cells in settings.items() for cell in cells if c.quantity in _CONSTANTS
    }

    def owner(cell: tuple[int, int]) -> int:
        return max(sum(block[0].position <= grid.positions[cell[1]] for block in blocks) - 1, 0)

    # A row that has something for several blocks is parted among them. Any other is for all.
    parted = [r for r in near if len({owner(cell) for cell in loose if cell[0] == r}) > 1]
    heading = section.head[0] - 1 if section.head else -1
    for number, block in enumerate(filter(None, blocks)):
        own = {at: cell for at, cell in loose.items() if at[0] not in parted or owner(at) == number}
        groups = {
            int(grid.positions[at[1]]): c
            for at, c in own.items()
            if at[0] == heading and at not in in_settings | constants
        }
        if list(groups) == [block[0].position] or (len(groups) == 1 < len(blocks)):
            groups = {}
        titled = [
            *section.titles,
            *(r for r in parted if r in section.above and not (groups and r == heading)),
        ]
        title = " ".join(c for at, c in own.items() if at[0] in titled and at not in constants)
        block = _without_overflow(list(_with_groups(block, groups)), bool(section.head))
        mine = {
            column: cells for column, cells in settings.items() if all(at in own for at in cells)
        }
        yield Sheet(grid, tuple(block), own, mine, title, number + 1 if len(blocks) > 1 else 0)


def _without_overflow(columns: list[Column], has_head: bool) -> list[Column]:
    """Numbers just past the last header may be the halves of numbers that a decimal comma split."""
    last = max((column.position for column in columns if column.header or column.role), default=-2)
    extra = next(
        (c for c in columns if has_head and c.position == last + 1 and c.kind == "number"), None
    )
    if not extra:
        return columns
    is_split = extra.cells != ""
    if is_split.mean() > 0.2 or not extra.grid.is_log:
        advice = "Give it one, or --ignore it; or, if a decimal comma split a number, use a point."
        extra.refuse(is_split.argmax(), f"has no header. {advice}")
    extra.list_rows(is_split, "has no header")
    return [
        replace(c, cells=c.cells[~is_split], rows=c.rows[~is_split])
        for c in columns
        if c is not extra
    ]


def read_sheets(
    source: Source,
    encoding: str | None = None,
    key: str = "",
    *,
    is_log: bool = False,
    roles: Mapping[str, Any] | None = None,
) -> list[Sheet]:
    """Every table in a source. There is at least one.

    In a log, a few bad rows are left out, and tables may lie side by side or be stacked. `key` is
    the first word of a header, and `roles` name the columns that hold a quantity.
    """
    table = with_layout(source, encoding=encoding)
    sheets: list[Sheet] = []
    errors = []
    for grid in read_grids(table):
        grid.is_log, header_row, found = is_log, table.header_row, list[Sheet]()
        if table.time_across and grid.cells.size:
            grid, header_row = transposed(grid, header_row), None
        for section in find_sections(grid, key, header_row) if grid.cells.size else ():
            try:
                found += _section_sheets(grid, section, table, roles or {})
            except TableError as error:  # Another sheet may have the columns that were named.
                if "has no column" not in str(error).partition("\n")[0]:
                    raise
                errors.append(error)
        if not found and (grid.cells.size or not grid.is_workbook):
            advice = "It needs a row of headers, such as 'time_min, mass_g', with numbers below."
            errors.append(grid.error(f"{grid.source} holds no table. {advice}"))
        sheets += (
            [replace(one, block=i) for i, one in enumerate(found, 1)] if len(found) > 1 else found
        )
    if not sheets:
        raise errors[0] if errors else InputError(f"{table.source} holds no table.")
    sheets[0].grid.notes += [re.split(r"\. |\.\n", str(e))[0] + "; left out." for e in errors]
    return sheets
