"""The tables of an experiment, with their columns found by header and put in SI units."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, read_sheets
from drysim.io.tables.cells import WORKBOOK_SUFFIXES
from drysim.io.tables.headers import read_header
from drysim.io.tables.spelling import MISSING, tidy

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
_MOST_COMPARED = 5000


def name_key(name: str) -> str:
    """Names match whatever their letter case, and `007` matches `7` as a spreadsheet saves it."""
    parts = [part.rstrip(".") for part in tidy(name).casefold().split("/")]
    return "/".join(part.lstrip("0") or "0" if part.isdigit() else part for part in parts)


def hint(name: str, known: Iterable[str]) -> str:
    spelled = {name_key(each): each for each in islice(known, _MOST_COMPARED)}
    nearest = get_close_matches(name_key(name), spelled, n=1)
    return f"Did you mean '{spelled[nearest[0]]}'?" if nearest else "Correct the name, or add it."


def entries(folder: Path, suffixes: Collection[str] | None = None) -> dict[str, Path]:
    """What lies in `folder`, by the key of its name without a file's suffix."""
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.startswith((".", "~$")) or (suffixes and path.suffix.lower() not in suffixes):
            continue
        first = found.setdefault(name_key(path.name if path.is_dir() else path.stem), path)
        if first != path:
            raise InputError(f"{folder} holds both {first.name} and {path.name}. Keep one.")
    return found


class Records:
    """One table, which remembers the columns that were read."""

    def __init__(self, path: Path, encoding: str | None, key: str = "batch") -> None:
        """With no `key`, it is a log of numbers, from which a few bad rows may be left out."""
        sheets = read_sheets(path, encoding, key, is_log=not key)
        if len(sheets) > 1:
            raise InputError(f"{path} has {len(sheets)} tables. Keep one in each file.")
        self.sheet: Sheet = sheets[0]
        self.source, self._read = self.sheet.source, set[Column]()

    def __len__(self) -> int:
        return len(self.sheet.columns[0].cells)

    def where(self, index: int | np.integer) -> str:
        return f"{self.source}, row {self.sheet.columns[0].rows[index]}"

    @property
    def notes(self) -> list[str]:
        unread = [f"'{c.header}'" for c in self.sheet.columns if c not in self._read and c.header]
        ignored = [f"{self.source}: not used: {', '.join(unread[:12])}."] if unread else []
        return [*self.sheet.notes(list(self._read)), *ignored]

    def all(self, test: Callable[[Column], object]) -> list[Column]:
        found = [c for c in self.sheet.columns if c not in self._read and c.words and test(c)]
        self._read.update(found)
        return [column for column in found if column.kind != "empty"]

    def find(self, test: Callable[[Column], object]) -> Column | None:
        found = self.all(test)
        if len(found) > 1:
            raise InputError(
                f"{self.source}: '{found[0].header}' and '{found[1].header}' give the same "
                "thing. Keep one."
            )
        return found[0] if found else None

    def named(self, *names: str) -> Column | None:
        """The column whose header is one of `names`, give or take a unit or a word like `no.`."""
        wanted = [read_header(name).said for name in names]
        return self.find(lambda c: " ".join(c.words) in names or c.meaning.said - {"id"} in wanted)

    def needed(self, *names: str) -> Column:
        if column := self.named(*names):
            return column
        raise self.sheet.error(f" has no column '{names[0]}'.")

    def labels(self, column: Column | None, fill_down: bool = False) -> list[str]:
        if column is None:
            return [""] * len(self)
        labels = pd.Series(column.labels).astype(object).fillna("")
        if not fill_down:
            labels[[tidy(cell).casefold() in MISSING for cell in column.cells]] = ""
        elif not labels[0]:
            column.refuse(0, "is empty. Give a name.")
        return labels.tolist()

    def unknown(self) -> Array:
        return np.full(len(self), np.nan)

    def numbers(self, *names: str) -> Array:
        column = self.named(*names)
        return column.numbers if column else self.unknown()

    def counts(self, *names: str) -> Array:
        """Whole numbers from 1."""
        if not (column := self.named(*names)):
            return self.unknown()
        values = column.numbers
        if (wrong := (values < 1) | (values % 1 > 0)).any():
            column.refuse(np.argmax(wrong), "is not a whole number from 1 up.")
        return values

    def quantity(self, name: str) -> Array:
        """One of the quantities that a table of weighings may hold, as a column or a constant."""
        found = replace(self.sheet, columns=tuple({*self.sheet.columns} - self._read)).find(name)
        if not (column := self.find(found.__contains__) or next(iter(found), None)):
            return self.unknown()
        self._read.add(column)
        return np.resize(column.si(name), len(self))

    def measure(self, dimension: str, *names: str) -> Array:
        """A `length`, `mass` or `time` under one of `names`."""
        return column.si(dimension) if (column := self.named(*names)) else self.unknown()

    def look_up(self, names: list[str], known: list[str], what: str, home: str) -> list[int]:
        """The index in `known`, the names in `home`, of each of `names`."""
        rows = {name_key(name): row for row, name in enumerate(known)}
        keys = {name: name_key(name) for name in dict.fromkeys(names)}
        if strangers := [name for name, key in keys.items() if key not in rows]:
            more = f" Nor are {len(strangers) - 1} more." if len(strangers) > 1 else ""
            raise InputError(
                f"{self.where(names.index(strangers[0]))}: {what} '{strangers[0]}' is not in "
                f"{home}.{more} {hint(strangers[0], known)}"
            )
        return [rows[keys[name]] for name in names]

    def check_distinct(self, names: list[str], what: str) -> None:
        if (again := pd.Series(map(name_key, names)).duplicated()).any():
            row = again.argmax()
            raise InputError(f"{self.where(row)}: {what} '{names[row]}' comes twice. Keep one row.")
