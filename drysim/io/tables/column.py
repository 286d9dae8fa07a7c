"""One column of a user's table: its header's words, and its cells as numbers, labels or times."""

import re
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from drysim.arrays import Array
from drysim.errors import InputError

Cells = NDArray[np.object_]
UnitT = TypeVar("UnitT")

SAMPLE_ROWS = 300
MISSING = frozenset(
    ("", "-", "--", "\u2013", "\u2014", ".", "?", "na", "n/a", "n.a.", "nan", "nd", "n.d.", "null",
     "none", "#n/a")
)  # fmt: skip
_NUMBER = r"[-+]?(?:\d[\d.,' ]*|[.,]\d+)(?:[eE][-+]?\d+)?"
_WITH_UNIT = re.compile(rf"({_NUMBER}?)\s*((?:[^\W\d]|[%°])(?:[^\W\d]|[%°/ ])*)")
_CLOCK = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?", re.I)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?([-/.])\d\d?\1\d\d|\d\d?[- ][a-z]{3,9}\.?[- ]\d\d"
    r"|[a-z]{3,9}\.? \d\d?,? \d{4}",
    re.I,
)
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"^-?(?:0|\d{{4,}})?[{mark}]\d"  # 0,123 and 1234,567
        rf"|[{mark}](?:\d\d?|\d{{4,}})(?!\d)"  # 1,23 and 1,2345
        rf"|[{other} ]\d{{3}}[{mark}]"  # 1.234,567
    )
    for mark, other in (".,", ",.")
}


def tidy(cell: str) -> str:
    """A cell without padding, and with wide and typographic characters in their plain forms."""
    return unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()


def words(text: str) -> tuple[str, ...]:
    """A header's words in lower case: `DryMass (g)` gives dry, mass, g, and `d.b.` gives db."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", tidy(text.replace("º", "°"))).casefold()
    text = re.sub(r"\b([dwr])\.\s?([bh])\b", r"\1\2", text)
    return tuple(re.findall(r"[^\W\d_]+|\d+(?:[.,]\d+)?|%", text))


def is_value(cell: str) -> bool:
    """Whether a tidy cell is a number, a clock time or a date."""
    return bool(re.fullmatch(_NUMBER, cell) or _CLOCK.fullmatch(cell) or _DATE.match(cell))


def split_unit(cell: str) -> tuple[str, str]:
    """`12.5 g` as its number and its unit. Any other tidy cell comes back with no unit."""
    match = _WITH_UNIT.fullmatch(cell)
    return (match[1].strip(), match[2]) if match else (cell, "")


def decimal_marks(cells: Iterable[str]) -> str:
    """The marks that some number among `cells` shows to be decimal, as 1,234 cannot."""
    numbers = [cell for cell in cells if re.fullmatch(_NUMBER, cell) and not _DATE.match(cell)]
    return "".join(m for m, sure in _SURELY_DECIMAL.items() if any(map(sure.search, numbers)))


def _date_patterns(example: str) -> dict[str, list[str]]:
    """The formats in which dates like `example` may be written, by order of day and month."""
    if not (parts := re.match(r"(\d{4}|\d\d?)([-/.])\d\d?\2(\d+)", example)):
        with warnings.catch_warnings(action="ignore"):
            return {"month by name": [guess_datetime_format(example) or "mixed", "mixed"]}
    year = "%Y" if len(parts[3]) == 4 else "%y"
    orders = {"day first": ("%d", "%m", year), "month first": ("%m", "%d", year)}
    if len(parts[1]) == 4:
        orders = {"year first": ("%Y", "%m", "%d")}
    # Spreadsheets leave out seconds that are zero, and midnight altogether.
    clocks = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%z")
    endings = [*(joint + clock for joint in (" ", ", ", "T") for clock in clocks), ""]
    return {
        order: ["ISO8601"] * (order == "year first")
        + [parts[2].join(date) + end for end in endings]
        for order, date in orders.items()
    }


def _read_dates(text: Cells, patterns: list[str]) -> Array:
    """Seconds since 1970, leaving NaN from the first date that fits none of the patterns."""

    def parse(dates: Cells, pattern: str) -> Array:
        parsed = pd.to_datetime(dates, format=pattern, utc=True, errors="coerce", cache=False)
        return (parsed - pd.Timestamp(0, tz="UTC")).total_seconds().to_numpy(dtype=float)

    seconds, unused = np.full(len(text), np.nan), list(patterns)
    while len(left := np.flatnonzero(np.isnan(seconds) & (text != ""))):
        pattern = next((p for p in unused if not np.isnan(parse(text[left[:1]], p)[0])), None)
        if pattern is None:
            break
        unused.remove(pattern)
        seconds[left] = parse(text[left], pattern)
    return seconds


@dataclass(frozen=True, eq=False)
class Column:
    """A header and its cells as text. `rows` are their row numbers in `source`."""

    header: str
    cells: Cells
    rows: NDArray[np.int64]
    source: str
    decimal: str = ""
    """The decimal mark that the table as a whole shows, if it shows one."""

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words(self.header)

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that hold something."""
        tidied = map(tidy, self.cells[self.cells != ""][:SAMPLE_ROWS])
        return [cell for cell in tidied if cell.casefold() not in MISSING]

    @cached_property
    def kind(self) -> str:
        """What most cells hold: 'number', 'clock', 'date' or 'text'; or else 'empty'."""
        kinds = [
            "date" if _DATE.match(cell)
            else "clock" if _CLOCK.fullmatch(cell)
            else "number" if is_value(cell)
            else "text"
            for cell in self.sample
        ]  # fmt: skip
        return max(("number", "clock", "date", "text"), key=kinds.count) if kinds else "empty"

    def unit(self, units: Mapping[str, UnitT]) -> UnitT | None:
        """The entry of `units` that a word of the header names."""
        found = {units[word]: word for word in self.words if word in units}
        if len(found) > 1:
            named = " and ".join(found.values())
            raise InputError(f"{self.source}: column '{self.header}' names {named}. Keep one unit.")
        return next(iter(found), None)

    def refuse(self, index: int | np.integer, problem: str) -> NoReturn:
        raise InputError(
            f"{self.source}, row {self.rows[index]}, column '{self.header}': "
            f"{self.cells[index]!r:.60} {problem}"
        )

    def _distinct(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's position in a list of the distinct tidy cells, where missing ones are ''."""
        codes, cells = pd.factorize(self.cells)
        return codes, ["" if cell.casefold() in MISSING else cell for cell in map(tidy, cells)]

    def numbers(self) -> Array:
        """The cells as numbers, NaN where one is missing."""
        values = None
        if self.decimal != ",":
            try:
                values = np.where(self.cells == "", "nan", self.cells).astype(float)
            except ValueError:
                values = None
        if values is None:
            values = self._typed_numbers()
        if np.isinf(values).any():
            self.refuse(np.argmax(np.isinf(values)), "is not a finite number. Correct or clear it.")
        return values

    def _typed_numbers(self) -> Array:
        codes, cells = self._distinct()
        marks = decimal_marks(cells[:SAMPLE_ROWS]) or self.decimal
        grouping = {".": ",", ",": "."}.get(marks, "")
        grouped = re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[ '{grouping}]\d{{3}})+(?:[.,]\d+)?")
        ungroup = str.maketrans("", "", f" '{grouping}")
        values = np.empty(len(cells))
        for code, cell in enumerate(cells):
            if grouped.fullmatch(cell):
                cell = cell.translate(ungroup)
            elif not marks and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell):
                self.refuse(
                    np.argmax(codes == code),
                    "has a decimal comma or a thousands comma. Write it without the comma.",
                )
            try:
                values[code] = float(cell.replace(",", ".") or "nan")
            except ValueError:
                self.refuse(np.argmax(codes == code), "is not a number. Correct or clear it.")
        return values[codes]

    def labels(self) -> pd.Categorical:
        """The cells as names. An empty cell repeats the one above; letter case does not count."""
        codes, cells = pd.factorize(self.cells)
        first_spelling: dict[str, str] = {}
        names = []
        for cell in map(tidy, cells):
            name = re.sub(r"^(\d+)[.,]0$", r"\1", " ".join(cell.split()))
            names.append(first_spelling.setdefault(name.casefold().rstrip("."), name) or None)
        merged, distinct = pd.factorize(np.array(names, dtype=object))
        return pd.Series(pd.Categorical.from_codes(merged[codes], distinct)).ffill().array

    def clock_seconds(self, two_parts_are_minutes: bool = False) -> Array:
        """Cells such as 9:05, 09:05:30 or 1:30 PM, in seconds. 9:05 is hours and minutes."""
        codes, cells = self._distinct()
        values = np.full(len(cells), np.nan)
        for code, cell in enumerate(cells):
            if match := _CLOCK.fullmatch(cell):
                hours, minutes, seconds, half = match.groups()
                hour = int(hours) % 12 + 12 * (half in "pP") if half else int(hours)
                values[code] = 3600 * hour + 60 * int(minutes)
                if seconds:
                    values[code] += float(seconds.replace(",", "."))
                elif two_parts_are_minutes:
                    values[code] /= 60
            elif cell:
                self.refuse(np.argmax(codes == code), "is not a clock time such as 09:30.")
        return values[codes]

    def date_seconds(self) -> dict[str, Array]:
        """Dates in seconds since 1970, under each order of day and month that fits them all."""
        codes, cells = self._distinct()
        text, readings, unread = np.array(cells, dtype=object), {}, []
        for order, patterns in _date_patterns(self.sample[0]).items():
            seconds = _read_dates(text, patterns)
            if (wrong := np.isnan(seconds) & (text != "")).any():
                unread.append(wrong.argmax())
            else:
                readings[order] = seconds[codes]
        if not readings:
            self.refuse(np.argmax(codes == max(unread)), "is not a date such as 2025-03-14 09:30.")
        return readings
