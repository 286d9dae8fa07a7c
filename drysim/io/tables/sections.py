"""Which rows of a grid are headers, data or neither, in each table that is stacked in it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from drysim.arrays import Index
from drysim.io.tables.cells import SAMPLE_ROWS, Cells, Grid
from drysim.io.tables.headers import read_header
from drysim.io.tables.quantities import QUANTITIES
from drysim.io.tables.spelling import MISSING, is_measured, kind_of, tidy, words

Rows = list[list[str]]
_SUMMARY_WORDS = {"total", "totals", "subtotal", "sum", "mean", "average", "avg", "sd", "stdev"}
_IN_UNITS = {
    "db",
    "wb",
    "rh",
    "hh",
    "hhmm",
    "ss",
    "rpm",
    "hz",
    "px",
    "dry",
    "12",
    "24",
    "pa",
    "kpa",
    "hpa",
}


@dataclass(frozen=True)
class Section:
    """Rows of a grid: the `head` with any units below it, the `body`, those `above` the head and
    those `aside` among and below the data. `titles` tell it from other sections."""

    head: list[int]
    body: Index
    above: list[int]
    aside: list[int]
    titles: Sequence[int] = ()


def tidy_rows(cells: Cells) -> Rows:
    return [[tidy(cell) for cell in row] for row in cells]


def is_unit(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]|%", cell)) and read_header(f"({cell})").said <= _IN_UNITS


def _dense_columns(rows: Rows) -> list[int]:
    """Those that are mostly values."""
    filled = [row for row in rows if sum(map(bool, row)) > 1]
    body = [row for row in filled[len(filled) // 2 :] if any(map(is_measured, row))]
    shares = np.mean([[is_measured(cell) for cell in row] for row in body], axis=0) if body else []
    return [index for index, share in enumerate(shares) if share >= 0.6 * max(shares) > 0]


def _is_units(row: list[str]) -> bool:
    return all(is_unit(cell) or cell[0] in "([" for cell in row if cell not in MISSING)


def _names_time(row: list[str]) -> bool:
    """Whether a row is plainly a header."""
    is_text = sum(map(bool, row)) > 1 and not any(map(is_measured, row))
    return is_text and any(read_header(cell).quantity == "time" for cell in row)


def _spans_down(rows: Rows, index: int) -> bool:
    """Whether the time's header is merged with the cells below it, beside further headers."""
    if not (_names_time(rows[index]) and rows[index + 1 : index + 2] and any(rows[index + 1])):
        return False
    pairs = zip(rows[index], rows[index + 1], strict=True)
    under_time = [below for name, below in pairs if read_header(name).quantity == "time"]
    return "" in rows[index] and not any(under_time)


def _names_row(rows: Rows, dense: list[int], key: str) -> int | None:
    """The row with `key`; or else, just above the numbers, the fullest that names the most."""
    for index, row in enumerate(rows if key else []):
        if sum(map(bool, row)) > 1 and any(
            words(c)[:1] == (key,) and not words(c)[2:] for c in row
        ):
            return index

    def is_data(index: int) -> bool:
        measured = [is_measured(rows[index][i]) for i in dense]
        return any(measured[:1]) and sum(measured) > len(dense) / 2

    def worth(index: int) -> tuple[float, ...]:
        row, headers = rows[index], list(map(read_header, rows[index]))
        is_full = np.mean([row[i].casefold() not in MISSING for i in dense]) > 0.6
        has_numbers = any(kind_of(cell) != "text" or re.search(r"[:=] ?\d", cell) for cell in row)
        named = sum(header.by_word and header.quantity in QUANTITIES for header in headers)
        return _spans_down(rows, index), bool(is_full), not has_numbers, named, index

    # A few numbers under labels of their own may come before the table.
    headers = [i for i, row in enumerate(rows[:50]) if _names_time(row) and row not in rows[:i]]
    starts = (i for i in range(len(rows)) if is_data(i) and not {i + 1, i + 2} & {*headers})
    candidates: list[int] = []
    for index in reversed(range(next(starts, 0))):
        if not any(rows[index]) and any(worth(i)[0] for i in candidates):
            break
        if sum(map(bool, rows[index])) > 1 and not _is_units(rows[index]):
            candidates.append(index)
    return max(candidates[:6], key=worth, default=None)


def _head(rows: Rows, names: int, dense: list[int]) -> list[int]:
    """The row of names, and those below it with units or with further names."""
    end = names + 1
    for row in rows[end:]:
        is_text = not any(map(is_measured, row)) and sum(row[i] not in MISSING for i in dense) > 1
        # Numbers are names only beside an empty cell of time, where they part a merged cell.
        is_parting = _spans_down([rows[names], row], 0) and any(not rows[names][i] for i in dense)
        if not (any(row) and (_is_units(row) or is_text or is_parting)):
            break
        end += 1
    return list(range(names, end))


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
    is_named = header.by_word or "tray" in header.said
    is_constant = is_text and len(first) > 3 and is_named and header.quantity in QUANTITIES
    is_sparse = not all(is_measured(row[i]) for i in dense) or row.count("") >= len(row) / 2
    return (is_constant or is_summary) and is_sparse


def _gaps(
    grid: Grid, start: int, dense: list[int], names: list[str]
) -> Iterator[dict[int, list[str]]]:
    """Each stretch of rows that are no data. Only rows that look odd are looked into."""
    cells, end = grid.cells, len(grid.cells)
    while end > start and _is_aside(tidy_rows(cells[end - 1 : end])[0], [], dense, grid.is_log):
        end -= 1
    lead = cells[start:end, dense[0] if dense else 0].astype("U1")
    is_odd = (lead != "-") & ((lead < "0") | (lead > "9"))
    if grid.is_log and dense:
        is_odd |= ~cells[start:end, dense[-1]].astype(bool)
    gap: dict[int, list[str]] = {}
    for index in [*(start + np.flatnonzero(is_odd)).tolist(), *range(end, len(cells))]:
        row, below, first = tidy_rows(cells[[index, min(index + 1, end - 1), start]])
        below = [cell or top * is_measured(top) for cell, top in zip(below, first, strict=True)]
        if index >= end or row == names or _is_aside(row, below, dense, grid.is_log):
            if gap and index - 1 not in gap:
                yield gap
                gap = {}
            gap[index] = row
    yield from filter(None, [gap])


def _sections(grid: Grid, key: str, header_row: int | None) -> Iterator[Section]:
    first, has_head, cells = 0, header_row != 0, grid.cells
    head: list[int] = []
    while first < len(cells):
        top = tidy_rows(cells[first : first + SAMPLE_ROWS + (header_row or 0)])
        dense, start = _dense_columns(top), first
        given = np.searchsorted(grid.rows, header_row) if header_row and not first else None
        at = _names_row(top, dense, key) if has_head and given is None else given
        if at is not None and at < len(top):
            head = [first + index for index in _head(top, int(at), [] if key else dense)]
            start, grid.header_rows = head[-1] + 1, grid.header_rows or tuple(head)
        elif not dense or at is not None:
            return
        headers = tidy_rows(cells[head])
        names = headers[0] if head else []
        time = next((i for i in dense if names and read_header(names[i]).quantity == "time"), None)
        above = [i for i in range(first, start) if any(top[i - first]) and i not in head]
        aside: list[int] = []
        is_data, end = np.arange(len(cells)) >= start, len(cells)
        for gap in _gaps(grid, start, dense, names):
            is_data[list(gap)], after = False, max(gap) + 1
            text = [index for index, row in gap.items() if any(row) and row not in headers]
            if start in gap:
                above, start = above + text, after
                continue
            # What follows an empty row heads the next section.
            cut = max(
                (i for i in gap if not any(gap[i]) and i < max(text, default=0)), default=min(gap)
            )
            has_head = any(row == names or _names_time(row) for row in gap.values()) or any(
                all(gap[i][d] and not is_measured(gap[i][d]) for d in dense)
                for i in text
                if i > cut and dense[1:]
            )
            times = cells[[start, min(gap) - 1, after % len(cells)], time or 0]
            is_new = has_head and any(gap[i] not in top[: start - first] for i in text)
            if (
                grid.is_log
                and after < end
                and (is_new or (text and time is not None and times[0] == times[2] != times[1]))
            ):
                aside, end = aside + [index for index in text if index < cut], cut
                break
            aside += text
        yield Section(head, np.flatnonzero(is_data[:end]), above, aside)
        first = end


def find_sections(grid: Grid, key: str = "", header_row: int | None = None) -> list[Section]:
    """A header is the row above the numbers or, in a table that may have none, the row with `key`.

    A new section starts at another header, and at a title after which the time starts again.
    """
    sections = [section for section in _sections(grid, key, header_row) if len(section.body)]
    if len(sections) < 2:
        return sections
    # The first has as many rows of titles as the second. Those above them are for all.
    shared = sections[0].above[: max(len(sections[0].above) - len(sections[1].above), 0)]
    titles = ([index for index in section.above if index not in shared] for section in sections)
    return [
        replace(s, above=shared + own, titles=own) for s, own in zip(sections, titles, strict=True)
    ]


def transposed(grid: Grid, header_row: int | None) -> tuple[Grid, int]:
    """With the row of times as the first column, and the row that then holds the header.

    Titles go, as does the t of `t20`. Further columns of labels come above the header.
    """
    is_wide = (grid.cells != "").sum(axis=1) > 3
    first = int(np.argmax(grid.rows >= header_row if header_row else is_wide))
    if titles := [cell for cell in grid.cells[:first].ravel() if cell]:
        grid.notes.append(f"{grid.source}: not used: {', '.join(map(repr, titles[:12]))}.")
    cells = grid.cells[first:].T.copy()
    cells[1:, 0] = [re.sub(r"^[^\W\d]+[ _=]*(?=\d)", "", tidy(cell)) for cell in cells[1:, 0]]
    if read_header(cells[0, 0]).quantity != "time":
        cells[0, 0] = "time"
    labels = max(int(np.argmax([is_measured(cell) for cell in cells[:, 0]])), 1)
    cells[:labels] = np.roll(cells[:labels], -1, axis=0)
    rows, positions, source = (
        1 + np.arange(len(cells)),
        np.arange(cells.shape[1]),
        f"{grid.source} (turned)",
    )
    return replace(grid, source=source, cells=cells, rows=rows, positions=positions), labels
