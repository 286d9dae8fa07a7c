"""Which rows of a grid are headers, data or neither, in each table that is stacked in it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from drysim.arrays import Index
from drysim.io.tables.cells import SAMPLE_ROWS, Cells, Grid
from drysim.io.tables.headers import read_header
from drysim.io.tables.quantities import QUANTITIES
from drysim.io.tables.spelling import MISSING, is_measured, kind_of, split_unit, tidy, words

Rows = list[list[str]]
_SUMMARY_WORDS = {"total", "totals", "subtotal", "sum", "mean", "average", "avg", "sd", "stdev"}


@dataclass(frozen=True)
class Section:
    """Rows of a grid: the `head` with any units below it, the `body`, those `above` the head and
    those `aside` among and below the data. `titles` tell it from other sections."""

    head: list[int]
    body: Index
    above: list[int]
    aside: list[int]
    titles: list[int]


def tidy_rows(cells: Cells) -> Rows:
    return [[tidy(cell) for cell in row] for row in cells]


def is_unit(cell: str) -> bool:
    header = read_header(f"({cell})")
    return bool(header.units or words(cell)) and header.said <= {
        "db",
        "wb",
        "rh",
        "hh",
        "ss",
        "rpm",
        "px",
        "dry",
        "12",
        "24",
    }


def _dense_columns(rows: Rows) -> list[int]:
    """Those that are mostly values."""
    filled = [row for row in rows if sum(map(bool, row)) > 1]
    body = [row for row in filled[len(filled) // 2 :] if any(map(is_measured, row))]
    shares = np.mean([[is_measured(cell) for cell in row] for row in body], axis=0) if body else []
    return [index for index, share in enumerate(shares) if share >= 0.6 * max(shares) > 0]


def _first_data_row(rows: Rows, dense: list[int]) -> tuple[int | None, int]:
    """The last row of headers, if any, and the first row below it that fills the dense columns."""
    header, all_text, bare = None, False, None
    for index, row in enumerate(rows):
        lead, count = row[dense[0]], sum(is_measured(row[i]) for i in dense)
        if is_measured(lead) and count > len(dense) / 2:
            if header is not None:
                return header, index
            bare = index if bare is None else bare
            if index > bare + 3:
                break
            continue
        filled = sum(row[i].casefold() not in MISSING for i in dense)
        follows = header is not None and header == index - 1
        # Headers may be numbers, as in `time, 50, 60`; but below a row of names, such a row is
        # data with its first cell mistyped, unless it parts one name among several columns.
        may_be_numbers = not (all_text or is_measured(lead)) and (
            lead.casefold() not in MISSING or follows
        )
        if filled >= len(dense) / 2 and (not count or may_be_numbers):
            is_note = all_text and filled < 2 <= len(dense) and not is_unit("".join(row))
            if not (
                is_note
                and read_header(" ".join(rows[header or 0])).quantity
                and header == index - 1
            ):
                header, all_text, bare = index, not count and filled == len(dense), None
        elif follows and filled and not count and all(is_unit(c) for c in row if c not in MISSING):
            header = index  # units for only a few of the columns
    if (
        header is None
        and bare
        and not rows[bare - 1][dense[0]]
        and sum(map(bool, rows[bare - 1])) > 1
    ):
        header = bare - 1  # numbers, with nothing in the corner
    return (header, header + 1) if header is not None else (None, bare or 0)


def _head(rows: Rows, last: int) -> list[int]:
    """Of the rows of text that end at `last`, the one that names most, and those below it."""

    def worth(index: int) -> tuple[int, int]:
        cells = [cell for cell in rows[index] if cell not in MISSING]
        if all(is_unit(cell) or cell[0] + cell[-1] in ("()", "[]") for cell in cells):
            return -1, index
        return sum(read_header(cell).by_word for cell in cells), index

    first = last
    while first > max(last - 3, 0) and sum(map(bool, above := rows[first - 1])) > 1:
        if any(
            kind_of(split_unit(cell)[0]) != "text" or re.search("[:=] ?\\d", cell) for cell in above
        ):
            break
        first -= 1
    return list(range(max(range(first, last + 1), key=worth), last + 1))


def _find_head(rows: Rows, dense: list[int], key: str, given: int | None) -> tuple[list[int], int]:
    """The rows of the header, and the first row that may be data. `given` is -1 for no header."""
    if given is None and key:
        is_named = (
            any(words(c)[:1] == (key,) and len(words(c)) < 3 for c in row)
            and sum(map(bool, row)) > 1
            for row in rows
        )
        given = next((index for index, named in enumerate(is_named) if named), None)
    if given is None or given < 0:
        last, start = _first_data_row(rows, dense) if dense else (None, len(rows))
        if given is None and last is not None:
            return _head(rows, last), last + 1
        return [], start
    end = given + 1
    while end < len(rows) and any(below := rows[end]) and not any(map(is_measured, below)):
        if not (all(is_unit(cell) for cell in below if cell not in MISSING) if key else dense):
            break
        end += 1
    return list(range(given, end)), end


def _is_aside(row: list[str], below: list[str], dense: list[int], is_log: bool) -> bool:
    """Whether a row is a comment, a note, a total or a constant. `below` is [] past the data."""
    at, first = next(((i, cell) for i, cell in enumerate(row) if cell), (0, ""))
    is_alone, is_text = sum(map(bool, row)) == 1, not is_measured(first)
    is_summary = is_text and bool({*words(first)} & _SUMMARY_WORDS)
    if not first or (is_alone and first.startswith(("#", "```"))):
        return True
    if not below and (is_summary or first[0] == "#" or (is_alone and is_text)):
        return True
    if not (is_log and dense) or first.casefold() in MISSING:
        return False
    header = read_header(first)
    if is_alone:  # A sample's name may have a row to itself, and a time may lack its value.
        is_title = kind_of(first) == "text" and (is_text or "time" not in header.units)
        return is_title and (at in dense or not below or bool(below[at]))
    if not any(is_measured(row[i]) for i in dense):
        return any(row[i].casefold() not in MISSING for i in dense)
    is_constant = is_text and len(first) > 3 and header.by_word and header.quantity in QUANTITIES
    is_sparse = not is_measured(row[dense[0]]) or row.count("") >= len(row) / 2
    return (is_constant or is_summary) and is_sparse


def _other_rows(grid: Grid, start: int, dense: list[int], names: list[str]) -> list[int]:
    """Those from `start` that are no data. Only rows that do not begin as data are looked into."""
    cells, end = grid.cells, len(grid.cells)
    while end > start and _is_aside(tidy_rows(cells[end - 1 : end])[0], [], dense, grid.is_log):
        end -= 1
    lead = cells[start:end, dense[0] if dense else 0].astype("U1")
    is_odd = (
        (lead < "0") | (lead > "9")
        if grid.is_log
        else (lead != "-") & ((lead < "0") | (lead > "9"))
    )
    if grid.is_log and len(dense) > 1:
        is_odd |= cells[start:end, dense[-1]] == ""
    found = []
    for index in start + np.flatnonzero(is_odd):
        row, *below = tidy_rows(cells[index : index + 2])
        if row == names or _is_aside(row, below[0] if below else row, dense, grid.is_log):
            found.append(int(index))
    return [*found, *range(end, len(cells))]


def find_sections(grid: Grid, key: str = "", header_row: int | None = None) -> Iterator[Section]:
    """A header is the row above the numbers or, in a table that may have none, the row with `key`.

    A new section starts at another header, and at a title after which the time starts again.
    """
    given = (
        None
        if header_row is None
        else int(np.searchsorted(grid.rows, header_row))
        if header_row
        else -1
    )
    top = tidy_rows(grid.cells[: SAMPLE_ROWS + max(given or 0, 0)])
    dense = _dense_columns(top)
    head, start = _find_head(top, dense, key, given)
    if start >= len(top):
        return
    grid.header_rows = grid.header_rows or tuple(head)
    names = top[head[0]] if head else []
    time = next((i for i in dense if names and read_header(names[i]).quantity == "time"), None)
    above = [index for index in range(head[0] if head else start) if any(top[index])]
    others = _other_rows(grid, start, dense, names)
    is_data = np.ones(len(grid.cells), dtype=bool)
    is_data[others] = False
    section, end = Section(head, np.empty(0, int), above, [], []), len(grid.cells)

    def ended(at: int) -> Section:
        return replace(section, body=start + np.flatnonzero(is_data[start:at]))

    for gap in np.split(others, np.flatnonzero(np.diff(others) > 1) + 1) if others else []:
        rows = dict(zip(gap.tolist(), tidy_rows(grid.cells[gap]), strict=True))
        text = [i for i, row in rows.items() if any(row) and row not in [top[h] for h in head]]
        blank = max(
            (i for i, row in rows.items() if not any(row) and i < max(text, default=0)), default=0
        )
        titles, after = [i for i in text if i > blank], gap[-1] + 1
        is_new = bool(text) and grid.is_log and after < end
        if is_new and gap[0] == start:  # A title below the header names the first section.
            section = replace(section, titles=titles)
        elif (
            is_new
            and sum(map(bool, last := rows[text[-1]])) > 1
            and names not in rows.values()
            and (
                not any(map(is_measured, last))
                and (blank or any(read_header(c).quantity == "time" for c in last))
            )
        ):
            yield replace(
                ended(gap[0]),
                aside=section.aside + text[: -len(titles)],
                titles=section.titles or above[-1:] * (len(titles) > 1),
            )
            rest = replace(grid, cells=grid.cells[titles[0] :], rows=grid.rows[titles[0] :])
            for one in find_sections(rest):
                moved = [
                    [titles[0] + i for i in part]
                    for part in (one.head, one.above, one.aside, one.titles or one.above)
                ]
                yield Section(moved[0], one.body + titles[0], *moved[1:])
            return
        elif is_new:
            times = grid.cells[[start, gap[0] - 1, after], time or 0]
            is_retitled = (
                names in rows.values()
                and any(rows[i] not in top[:start] for i in text)
                and is_data[after]
            )
            if is_retitled or (time is not None and times[0] == times[2] != times[1]):
                own = section.titles or above[max(len(above) - len(titles), 0) :]
                section = replace(section, aside=section.aside + text[: -len(titles)], titles=own)
                yield ended(gap[0])
                shared = [index for index in section.above if index not in own]
                section, start = Section(head, section.body, shared + titles, [], titles), after
                continue
        section = replace(section, aside=section.aside + text)
    yield ended(end)


def transposed(grid: Grid, header_row: int | None) -> Grid:
    """With the row of times as the first column. Titles above it, and prefixes as in `t20`, go."""
    first = (
        np.searchsorted(grid.rows, header_row)
        if header_row
        else np.argmax((grid.cells != "").sum(axis=1) > 3)
    )
    if titles := [cell for cell in grid.cells[:first].ravel() if cell]:
        grid.notes.append(f"{grid.source}: not used: {', '.join(map(repr, titles[:12]))}.")
    cells = grid.cells[first:].T.copy()
    cells[1:, 0] = [re.sub(r"^[^\W\d]+[ _=]*(?=\d)", "", cell) for cell in cells[1:, 0]]
    rows, positions = grid.positions + 1, np.arange(cells.shape[1])
    return replace(
        grid, source=f"{grid.source} (turned)", cells=cells, rows=rows, positions=positions
    )
