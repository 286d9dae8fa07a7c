"""What a sweep varies: lists and ranges of values, alone or tied, and named choices."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from typing import Any

import numpy as np

from drysim.errors import InputError

Key = tuple[str, ...]
"""The way to a value in a chamber file, such as `("fans", "*", "pressure_pa")`."""

MAX_STEPS = 1000
_DEFAULT_STEPS = 3
_RANGE_KEYS = {"from", "to", "steps"}
_WHOLE_NUMBERS = {"count", "along_x", "along_z", "max_iterations"}
_RESOLUTION = 500
"""A range's values are rounded, but no more coarsely than to this many of them."""


@dataclass(frozen=True)
class Range:
    """The ends are numbers, or spans."""

    start: Any
    end: Any
    steps: int
    whole: bool

    def at(self, share: float) -> Any:
        if share in (0, 1):
            return self.end if share else self.start
        start, end = np.array([self.start, self.end], dtype=float)
        value = start + share * (end - start)
        if self.whole:
            return value.round().astype(int).tolist()
        digits = math.ceil(math.log10(_RESOLUTION / np.abs(end - start).max()))
        return value.round(digits).tolist()


@dataclass(frozen=True)
class Setting:
    """One dimension of a sweep. A position along it is a share of its ranges, or else the number
    of one of its `levels`."""

    name: str
    levels: int
    members: dict[Key, Range | list[Any]] = field(default_factory=dict)
    choices: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def is_range(self) -> bool:
        return any(isinstance(values, Range) for values in self.members.values())

    def grid(self) -> list[float]:
        last = self.levels - 1 if self.is_range else 1
        return [level / last for level in range(self.levels)]

    def position(self, share: float) -> float:
        """For a share from 0 to 1, so that every level, and every whole number, is as likely."""
        first = next(iter(self.members.values()), None)
        if not isinstance(first, Range):
            return int(share * self.levels)
        if first.whole:
            gaps = abs(first.end - first.start)
            return int(share * (gaps + 1)) / gaps
        return share

    def values(self, position: float) -> dict[Key, Any]:
        return {
            key: values.at(position) if isinstance(values, Range) else values[int(position)]
            for key, values in self.members.items()
        }

    def choice(self, position: float) -> str:
        return list(self.choices)[int(position)]

    def shown(self, position: float) -> dict[str, Any]:
        """By column of the table of designs."""
        if self.choices:
            return {self.name: self.choice(position)}
        return {dotted(key): value for key, value in self.values(position).items()}


def dotted(key: Key) -> str:
    """Also the name of a netCDF coordinate, which can hold no space or slash."""
    return "".join(c if c.isprintable() and c not in " /" else "_" for c in ".".join(key))


def as_text(value: Any) -> str:
    """A setting's value."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if type(value) in (int, float):
        return f"{value:g}"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)


def plain(content: Any) -> Any:
    """As if read from a file: numpy's values, tuples, ranges and paths become plain ones."""

    def listed(value: Any) -> Any:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, PathLike):
            return fspath(value)
        if isinstance(value, range):
            return list(value[: MAX_STEPS + 1])
        if hasattr(value, "tolist"):
            return value.tolist()
        raise InputError(f"{value!r:.60} is no value for a chamber file.")

    return json.loads(json.dumps(content, default=listed))


def nested(changes: Mapping[str, Any]) -> dict[str, Any]:
    """With each `"a.b" = 1` as `a.b = 1`."""
    tables: dict[str, Any] = {}
    for key, value in _leaves(changes):
        table = tables
        for name in key[:-1]:
            if not isinstance(table := table.setdefault(name, {}), dict):
                raise InputError(f"{dotted(key)}: {name} is both a value and a table. Keep one.")
        table[key[-1]] = value
    return tables


def read_settings(
    vary: dict[str, Any], tied: dict[str, dict[str, Any]], choices: dict[str, dict[str, Any]]
) -> list[Setting]:
    settings = [_choice(name, options) for name, options in choices.items()]
    settings += [_together(dotted(key), "vary", [(key, given)]) for key, given in _leaves(vary)]
    settings += [_together(n, f"tied.{n}", list(_leaves(table))) for n, table in tied.items()]
    if not settings:
        raise InputError(
            'there is nothing to vary. Add a table [vary] with a line such as "fans.*.pressure_pa" '
            "= [8, 12, 16]."
        )
    names = [column.lower() for setting in settings for column in setting.shown(0)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{twice[0]} is varied twice. Keep one.")
    return settings


def _leaves(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        key = (*above, name) if above else tuple(part.strip() for part in name.split("."))
        if isinstance(value, dict) and value and not _RANGE_KEYS & {k.lower() for k in value}:
            yield from _leaves(value, key)
        else:
            yield key, value


def _choice(name: str, options: dict[str, Any]) -> Setting:
    if not name.replace("-", "_").replace(" ", "_").isidentifier():
        raise InputError(f"choices.{name}: name it with letters, digits, spaces, - and _ only.")
    if not options or not all(isinstance(changes, dict) for changes in options.values()):
        raise InputError(
            f"choices.{name} needs a table of changes for each choice, such as none = {{}} and "
            "wide = { slots.left.x_mm = [-350, -250] }."
        )
    choices = {label: nested(changes) for label, changes in options.items()}
    return Setting(dotted((name,)), len(options), choices=choices)


def _together(name: str, table: str, given: list[tuple[Key, Any]]) -> Setting:
    members = {key: _values(key, values, f"{table}: {dotted(key)}") for key, values in given}
    shapes = {
        (True, values.steps) if isinstance(values, Range) else (False, len(values))
        for values in members.values()
    }
    if len(shapes) != 1:
        raise InputError(
            f"{table}: settings that move together need lists of one length, or else ranges with "
            "the same steps."
        )
    return Setting(name, shapes.pop()[1], members)


def _values(key: Key, given: Any, where: str) -> Range | list[Any]:
    if isinstance(given, list) and 0 < len(given) <= MAX_STEPS:
        return given
    if not isinstance(given, dict) or not given:
        raise InputError(
            f"{where} needs a list of 1 to {MAX_STEPS} values, such as [8, 12], or a range, such "
            f"as {{ from = 8, to = 16 }}, not {given!r:.60}. One value for every design goes "
            "under [fixed]."
        )
    given = {name.lower(): value for name, value in given.items()}
    if not {"from", "to"} <= set(given) <= _RANGE_KEYS:
        raise InputError(
            f"{where}: a range has from, to and perhaps steps, not {', '.join(given)}."
        )
    start, end, steps = given["from"], given["to"], given.get("steps", _DEFAULT_STEPS)
    whole = key[-1].lower() in _WHOLE_NUMBERS
    try:
        ends = np.array([start, end])
        usable = ends.dtype.kind in "if" and np.isfinite(ends).all() and (ends[0] != ends[1]).any()
    except ValueError:
        usable = False
    if not usable or (whole and (ends.ndim > 1 or (ends % 1).any())):
        kind = "whole numbers" if whole else "numbers, or spans"
        raise InputError(f"{where}: from and to must be two different {kind}.")
    if type(steps) is not int or not 2 <= steps <= MAX_STEPS:
        raise InputError(
            f"{where}: steps counts the values, from 2 to {MAX_STEPS}; it cannot be {steps!r:.20}."
        )
    return Range(start, end, steps, whole)
