"""One column of a user's table: what it holds, and its cells as numbers or labels."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.arrays import Array, Index
from drysim.io.tables.cells import SAMPLE_ROWS, Cells, Grid
from drysim.io.tables.headers import Header, read_header
from drysim.io.tables.quantities import QUANTITIES, UNITS, UNSTATED, Unit
from drysim.io.tables.spelling import MISSING, decimal_marks, kind_of, letter, tidy, words

Mask = NDArray[np.bool_]
MOST_LEFT_OUT = 0.2
"""The share of a log's rows that may be bad."""
_LISTED = 10


@dataclass(frozen=True, eq=False)
class Column:
    """A header and its cells as text. `rows` and `position` are their place in the file, and
    `group` is a heading that spans it. Options may give its `role` and its unit."""

    header: str
    cells: Cells
    rows: NDArray[np.int64]
    position: int
    grid: Grid
    group: str = ""
    role: str = ""
    given_unit: str = ""
    _left_out: set[int] = field(default_factory=set, init=False)

    def __str__(self) -> str:
        return f"'{self.header:.60}'" if self.header else f"column {letter(self.position)}"

    @property
    def name(self) -> str:
        """What an option may call it."""
        return self.header or letter(self.position)

    @cached_property
    def words(self) -> tuple[str, ...]:
        return words(self.header)

    @cached_property
    def meaning(self) -> Header:
        return read_header(f"{self.header} ({self.given_unit})" if self.given_unit else self.header)

    @cached_property
    def is_filled(self) -> Mask:
        return self.cells.astype(bool)

    @cached_property
    def sample(self) -> list[str]:
        """Some cells that hold something, from the first to the last."""
        filled = np.flatnonzero(self.is_filled)
        tidied = map(tidy, self.cells[filled[:: len(filled) // SAMPLE_ROWS + 1]])
        return [cell for cell in tidied if cell.casefold() not in MISSING]

    @cached_property
    def kind(self) -> str:
        """What most cells hold: 'number', 'clock', 'date' or 'text'; or else 'empty'."""
        kinds = list(map(kind_of, self.sample))
        return max(("number", "clock", "date", "text"), key=kinds.count) if kinds else "empty"

    @cached_property
    def is_steady(self) -> bool:
        """Whether it has few values, as a constant of each sample has."""
        return len(set(self.sample)) <= max(min(len(self.cells), SAMPLE_ROWS / 2) / 2, 1)

    @cached_property
    def quantity(self) -> str:
        """A key of `QUANTITIES`; 'product', 'sample' or 'replicate'; 'derived'; or ''."""
        named, said = self.meaning.quantity, self.meaning.said
        if self.role or self.kind == "empty":
            return self.role
        if self.kind in ("clock", "date") and named not in ("product", "sample"):
            return "time"
        if self.counts_days:
            return "time"
        if self.kind == "text" and named in QUANTITIES:
            # Numbers with words beside them count, so that they are refused and not passed over.
            has_digits = sum(bool(re.search(r"\d", cell)) for cell in self.sample)
            return named if self.meaning.by_word and has_digits > len(self.sample) / 2 else ""
        if re.fullmatch(r"T\d", self.header) and np.nanmax(self.numbers) < 10:
            return ""  # A treatment's number, and no thermometer's.
        if named == "mass" and self.is_steady and not any(word[0].isdigit() for word in said):
            if "tray" in said and said <= {"tray", "mass", "of", "the", "m", "w"}:
                return "tare"
            return "initial_mass" if said & {"fresh", "wet"} else named
        return named

    @property
    def counts_days(self) -> bool:
        """Whether its header is just `Day` or `Date`, whatever its cells."""
        said = self.meaning.said - {"drying", "id"}
        return said == {"date"} or (not said and "day" in self.words)

    @property
    def doubts(self) -> list[str]:
        """The words of its header that could change its meaning, unless an option settles that."""
        if self.role or self.kind in ("clock", "date") or self.quantity not in QUANTITIES:
            return []
        known = read_header(self.group).said | set(QUANTITIES[self.quantity].allows.split())
        return sorted(self.meaning.extra - known)

    def unit(self, dimension: str) -> Unit | None:
        """The one that an option gives it, or else its header."""
        given = read_header(f"({self.given_unit})").units.get(dimension)
        found = given or (
            [] if self.given_unit and dimension == "mass" else self.meaning.units.get(dimension)
        )
        if found and len(names := {unit.name for unit in found}) > 1:
            self.ask(f"names {' and '.join(sorted(names))}. Give one with --unit.")
        return found[0] if found else None

    def ask(self, problem: str, **fix: Any) -> NoReturn:
        raise self.grid.error(f"{self.grid.source}: {self} {problem}", **fix)

    def refuse(self, index: int | np.integer, problem: str, **fix: Any) -> NoReturn:
        where = f"row {self.rows[index]}, column '{self.name}'"
        raise self.grid.error(
            f"{self.grid.source}, {where}: {self.cells[index]!r:.60} {problem}", **fix
        )

    def list_rows(self, mask: Mask, why: str) -> None:
        """Note that some rows are left out."""
        if len(rows := self.rows[mask]):
            more = f" and {len(rows) - _LISTED:,} more" * (len(rows) > _LISTED)
            listed = f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_LISTED]))}{more}"
            listed += f", column {letter(self.position)}"
            self.grid.notes.append(f"{self.grid.source}, {listed}: {self} {why}; left out.")

    def leave_out(
        self, rows: Mask | Index, why: str, advice: str = "Correct or clear it.", **fix: Any
    ) -> None:
        """List a few bad rows of a log. Many are refused, as is any in another kind of table."""
        if not (
            new := {*(np.flatnonzero(rows) if rows.dtype == bool else rows).tolist()}
            - self._left_out
        ):
            return
        self._left_out.update(new)
        bad = np.zeros(len(self.cells), dtype=bool)
        bad[list(new)] = True
        count, filled = len(self._left_out), np.count_nonzero(self.is_filled | bad)
        if not self.grid.is_log or count > MOST_LEFT_OUT * filled:
            many = f" {count:,} of its {filled:,} rows are bad." * (count > 1)
            self.refuse(bad.argmax(), f"{why}.{many} {advice}", **fix)
        self.list_rows(bad, why)

    def distinct(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each row's position in a list of the distinct tidy cells, where missing ones are ''."""
        codes, cells = pd.factorize(self.cells)
        return codes, [
            "" if len(c) < 5 and c.casefold() in MISSING else c for c in map(tidy, cells)
        ]

    @cached_property
    def numbers(self) -> Array:
        """The cells as numbers, NaN where one is missing or left out."""
        mark = decimal_marks(self.sample) or self._decimal_by_trend() or self.grid.decimal
        try:
            cells = (
                self.cells if self.is_filled.all() else np.where(self.is_filled, self.cells, "nan")
            )
            if mark == ",":  # A point then marks thousands, which only the slow way reads.
                cells = np.array(
                    "\n".join(cells).replace(".", "x").replace(",", ".").split("\n"), object
                )
            values = cells.astype(float)
        except ValueError:
            codes, texts = self.distinct()
            values = np.array([_number(cell, mark) for cell in texts])[codes]
            if not mark and (
                unsure := [c for c in texts if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", c)]
            ):
                self.refuse(
                    np.argmax(codes == texts.index(unsure[0])),
                    "has a decimal comma or a thousands comma. Write it without the comma.",
                )
        self.leave_out(np.isinf(values), "is not a number")
        values[np.isinf(values)] = np.nan
        return values

    @property
    def is_blank(self) -> Mask:
        """The cells that hold no number, but for those that were left out."""
        blank = np.isnan(self.numbers)
        blank[list(self._left_out)] = False
        return blank

    def _decimal_by_trend(self) -> str:
        """Beside 927, 1.114 has a mark of thousands if the column then turns less often."""
        cells = [cell for cell in self.sample if kind_of(cell) == "number"]
        if len(marks := set("".join(cells)) & set(".,")) != 1:
            return ""
        steps = {m: np.diff([_number(cell, m) for cell in cells]) for m in ".,"}
        turns = {m: np.count_nonzero(np.diff(np.sign(s[s != 0]))) for m, s in steps.items()}
        return "" if turns["."] == turns[","] or not marks else min(turns, key=turns.__getitem__)

    def si(self, name: str, default: Unit | None = None, /, **fix: Any) -> Array:
        """As the quantity `name` in SI units. `default` stands in if no unit is stated."""
        quantity, values = QUANTITIES[name], self.numbers
        unit, highest = self.unit(quantity.dimension), np.nanmax(values, initial=0)
        if quantity.dimension == "share":
            unit = self.share_unit(quantity.high) or default or UNSTATED
        # Brackets that hold no known unit may hold an unknown one.
        elif not unit and re.search(r"[(\[][^)\]]*/", self.header):
            default = None
        # Drying air that never passes 90 is in neither Fahrenheit nor kelvin.
        if name == "temperature" and not (unit or default or fix) and highest <= 90:
            self.grid.notes.append(f"{self.grid.source}: {self} is taken as °C.")
            unit = UNITS[name]["c"]
        if not (unit := unit or default):
            flag = "--" + next(iter(fix), "unit").replace("_", "-")
            problem = f"has no unit. Add one, as in '{self.name} ({quantity.unit})'"
            self.ask(f"{problem}, or give {flag}.", **fix or {"units": {self.name: quantity.unit}})
        values = unit.to_si(values) * (
            2 if name == "thickness" and "half" in self.meaning.said else 1
        )
        wrong = (values < quantity.low) | (values > quantity.high)
        percent = quantity.dimension == "share" and unit is UNSTATED
        self.leave_out(
            wrong,
            f"is out of range for {name.replace('_', ' ')}",
            "If it is in percent, say so with --unit." if percent else "Check its unit.",
            **{"units": {self.name: "%"}} if percent else {},
        )
        return np.where(wrong, np.nan, values)

    def share_unit(self, limit: float) -> Unit | None:
        """Percent or fraction, for a share that cannot pass `limit` as a fraction."""
        percent, unit = UNITS["share"]["%"], self.unit("share")
        highest = np.nanmax(self.numbers, initial=0) or -np.nanmin(self.numbers, initial=0)
        if not unit:
            above_one = np.mean(self.numbers[~np.isnan(self.numbers)] > 1) if highest > 1 else 0
            return percent if limit < 1.1 and above_one > MOST_LEFT_OUT else None
        # A workbook stores a cell that shows 85 % as 0.85.
        if unit is not percent or self.given_unit or not 0 < highest <= min(limit, 10):
            return unit
        if self.grid.is_workbook and highest <= 1.5:
            self.grid.notes.append(f"{self.grid.source}: {self} is taken as formatted in percent.")
            return UNSTATED
        if self.grid.is_workbook or highest <= 1:
            self.ask(
                f"is in percent, but never passes {highest:g}. Say with --unit whether that is a "
                "fraction or %.",
                units={self.name: "fraction"},
            )
        return unit

    @cached_property
    def labels(self) -> pd.Categorical:
        """The cells as names, whatever their letter case. An empty cell repeats the one above."""
        codes, cells = pd.factorize(self.cells)
        first_spelling: dict[str, str] = {}
        names = []
        for cell in map(tidy, cells):
            name = re.sub(r"^(\d+)[.,]0$", r"\1", " ".join(cell.split()))
            names.append(first_spelling.setdefault(name.casefold().rstrip("."), name) or None)
        merged, distinct = pd.factorize(np.array(names, dtype=object))
        return pd.Series(pd.Categorical.from_codes(merged[codes], distinct)).ffill().array


_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[ '{other}]\d{{3}})+(?:[.,]\d+)?")
    for mark, other in ((".", ","), (",", "."), ("", ""), (".,", ""))
}


def _number(cell: str, mark: str) -> float:
    """With `mark` as the decimal mark. What is no number is infinite."""
    if _GROUPED[mark].fullmatch(cell):
        cell = re.sub({".": "[ ',]", ",": "[ '.]"}.get(mark, "[ ']"), "", cell)
    try:
        return float(cell.replace(",", ".") or "nan")
    except ValueError:
        return np.inf


def fill_down(values: Array) -> Array:
    """Each missing value replaced by the one before it; the first ones, by the one after."""
    known = ~np.isnan(values)
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), np.argmax(known)))]
