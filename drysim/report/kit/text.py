"""Tables of text, for the terminal and the report alike."""

from collections.abc import Iterable
from string import Formatter
from typing import Any

Table = tuple[list[str], list[list[str]]]
Rows = list[dict[str, Any]]
_TIME_UNITS = (("d", 86400, 4), ("h", 3600, 12), ("min", 60, 15))


def shown(value: float | None, form: str) -> str:
    """A dash for what is not known."""
    return "-" if value is None or value != value else format(value, form)


def tabulate(rows: Iterable[dict[str, Any]], columns: dict[str, str]) -> Table:
    """`columns` maps each heading to a format of a row's keys, such as `"{speed:.2f}"`. A cell
    that needs a value of None is a dash."""

    def cell(form: str, row: dict[str, Any]) -> str:
        needed = (row[key] for _, key, _, _ in Formatter().parse(form) if key)
        return "-" if None in needed else form.format_map(row)

    return list(columns), [[cell(form, row) for form in columns.values()] for row in rows]


def time_unit(longest_s: float) -> tuple[str, float]:
    """A unit in which times up to this read well, and its seconds."""
    fitting = ((name, size) for name, size, least in _TIME_UNITS if longest_s > size * least)
    return next(fitting, ("s", 1))
