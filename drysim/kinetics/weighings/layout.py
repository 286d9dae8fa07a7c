"""What each column of one sheet is, from its header and the user's options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.tables import Column, Sheet
from drysim.kinetics import columns as headers
from drysim.kinetics.columns import BASES, MASS_UNITS, PERCENT, QUANTITIES
from drysim.kinetics.timeline import Timeline, fill_down, read_timeline
from drysim.physics.rate_law import CONDITIONS

Given = float | str | None
_LABELS = ("product", "sample", "replicate")


@dataclass(frozen=True)
class ReadOptions:
    """What the headers leave unsaid. A quantity is a number, or the header of its column."""

    time: str | None = None
    time_unit: str | None = None
    values: str | Sequence[str] = ()
    basis: str | None = None
    product: str | None = None
    sample: str | None = None
    replicate: str | None = None
    sheets: str | Sequence[str] = ()
    encoding: str = "utf-8-sig"
    temperature_c: Given = None
    thickness_mm: Given = None
    speed_m_s: Given = None
    humidity_pct: Given = None
    tare_g: Given = None
    dry_mass_g: Given = None
    initial_moisture_wb: Given = None
    initial_moisture_db: Given = None
    equilibrium_moisture_db: Given = None

    def __post_init__(self) -> None:
        if self.basis is not None and self.basis not in BASES:
            raise InputError(f"There is no basis '{self.basis}'. {suggest(self.basis, BASES)}")
        if self.initial_moisture_wb is not None and self.initial_moisture_db is not None:
            raise InputError("Give the initial moisture on one basis, not on both.")

    def given(self, quantity: str) -> Given:
        value = getattr(self, QUANTITIES[quantity].option[2:].replace("-", "_"))
        try:
            return float(value.replace(",", ".") if isinstance(value, str) else value)
        except (TypeError, ValueError):
            return value


def as_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@dataclass(frozen=True)
class Series:
    """One column of masses [kg] or moisture, with the time and quantities that go with it."""

    column: Column
    values: Array
    timeline: Timeline
    quantities: dict[str, Array | float]

    @cached_property
    def filled_conditions(self) -> dict[str, Array]:
        """The columns of conditions, where a value written once stands for the rows below it."""
        return {
            name: fill_down(values)
            for name, values in self.quantities.items()
            if name in CONDITIONS and isinstance(values, np.ndarray)
        }


@dataclass
class Layout:
    sheet: Sheet
    options: ReadOptions
    roles: dict[Column, str] = field(init=False)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.roles = {column: headers.role(column) for column in self.sheet.columns}
        weighings = max((len(set(c.sample)) for c in self.holding("mass")), default=0)
        for column in self.holding("db") + self.holding("wb"):
            if len(set(column.sample)) < weighings / 3:  # One value for each sample.
                self.roles[column] = f"initial_{self.roles[column]}"
        named = {name: getattr(self.options, name) for name in ("time", *_LABELS)}
        named |= {name: self.options.given(name) for name in QUANTITIES}
        for name, header in named.items():
            if header is None:
                continue
            for column in self.holding(name):
                if name != "time" or column.kind != "date":
                    self.roles[column] = "overruled"
            if isinstance(header, str):
                self.roles[self.sheet.column(header)] = name

    def holding(self, role: str) -> list[Column]:
        return [column for column, held in self.roles.items() if held == role]

    def _value_columns(self) -> tuple[str, list[Column]]:
        chosen = [self.sheet.column(header) for header in as_list(self.options.values)]
        basis = self.options.basis
        if basis:
            unknown = [c for c in self.holding("") if c.kind == "number"]
            moisture = self.holding("moisture") if basis != "mass" else []
            if found := chosen or self.holding(basis) or moisture or unknown:
                return basis, found
            raise InputError(
                f"{self.sheet.source}: name the columns of {BASES[basis]} with --values. "
                f"{self.sheet.listing}"
            )
        order = ("db", "wb", "ratio", "mass")
        if any(self.options.given(name) is not None for name in ("tare", "dry_mass")):
            order = ("mass", "db", "wb", "ratio")
        elif any(map(self._has, ("dry_mass", "initial_wb", "initial_db"))):
            order = ("db", "wb", "mass", "ratio")
        candidates = {column: self.roles[column] for column in chosen or self.roles}
        basis, found = headers.value_columns(self.sheet, candidates, order)
        if chosen and len(found) < len(chosen):
            raise InputError(
                f"{self.sheet.source}: say what the --values columns hold with --basis."
            )
        return basis, found

    def _sources(self, name: str) -> list[Column]:
        """The columns that hold a quantity, or else the row above the header that does."""
        above = [column for column in self.sheet.settings if headers.role(column) == name]
        return self.holding(name) or above[:1]

    def _has(self, name: str) -> bool:
        return self.options.given(name) is not None or bool(self._sources(name))

    def _timelines(self, values: list[Column]) -> list[Timeline]:
        """For each column of values, the nearest time to its left; or else the first."""
        blocks: list[list[Column]] = []
        owner, after_values = {}, True
        for column, role in self.roles.items():
            if column in values:
                owner[column], after_values = max(len(blocks) - 1, 0), True
            elif role == "time":
                if after_values:
                    blocks.append([])
                blocks[-1].append(column)
                after_values = False
        if not blocks:
            raise InputError(
                f"{self.sheet.source}: no header says that it holds the time. {self.sheet.listing} "
                "Name the column with --time, and its unit with --time-unit."
            )
        if len(values) == 1:
            blocks, owner = [self.holding("time")], {values[0]: 0}
        timelines = {
            i: read_timeline(blocks[i], self.options.time_unit) for i in set(owner.values())
        }
        return [timelines[owner[column]] for column in values]

    def _quantity(self, name: str, values: list[Column], unit_of_mass: float | None) -> list:
        """One array or number for each column of values."""
        quantity, given = QUANTITIES[name], self.options.given(name)
        if isinstance(given, float):
            value = given * quantity.scale + quantity.offset
            if not (quantity.low <= value <= quantity.high and math.isfinite(value)):
                raise InputError(f"{quantity.option} {given:g} is outside {quantity.limits}.")
            return [value] * len(values)
        found = self._sources(name)
        if len(found) not in (1, len(values)):
            air = [c for c in found if {*c.words} & {"air", "oven", "dryer", "drying", "chamber"}]
            if len(air) != 1:
                listed = " and ".join(f"'{column.header}'" for column in found)
                raise InputError(
                    f"{self.sheet.source}: {listed} could each be the {name.replace('_', ' ')}. "
                    f"Name one with {quantity.option}."
                )
            found = air
        arrays: list[Array | float] = []
        for column in found:
            numbers = headers.in_si(name, column, given is not None, unit_of_mass)
            arrays.append(numbers if column in self.roles else float(numbers[0]))
            assumed = ""
            if name == "temperature" and not (given or column.unit(headers.TEMPERATURE_UNITS)):
                assumed = ", taken as °C"
            self.notes.append(f"'{column.header}' is {name.replace('_', ' ')}{assumed}")
        return arrays * (len(values) if len(arrays) == 1 else 1)

    def _quantities(self, basis: str, values: list[Column]) -> dict[str, list]:
        names = [name for name in QUANTITIES if self._has(name)]
        if self.options.initial_moisture_db is not None and "initial_wb" in names:
            names.remove("initial_wb")
        beside_gross = any(headers.is_gross(c) for c in self.sheet.columns if c not in values)
        is_net = "net" in values[0].words or (beside_gross and not headers.is_gross(values[0]))
        ignored = ("tare", "dry_mass") if basis != "mass" else ("tare",) if is_net else ()
        names = [name for name in names if name not in ignored]
        unitless = not all(column.unit(MASS_UNITS) for column in values)
        for name in ("tare", "dry_mass"):
            if name in names and unitless:
                units = [column.unit(MASS_UNITS) for column in self._sources(name)]
                if self.options.given(name) is not None or any(units):
                    raise InputError(
                        f"{self.sheet.source}: column '{values[0].header}' has no unit, and the "
                        f"{name.replace('_', ' ')} has one. Add it to the header, as in 'mass_g'."
                    )
        return {name: self._quantity(name, values, 1.0 if unitless else None) for name in names}

    def _values(self, column: Column, basis: str) -> Array:
        values = column.numbers()
        if np.isnan(values).all():
            raise InputError(f"{self.sheet.source}: column '{column.header}' is empty.")
        if basis == "mass":
            if (values <= 0).any():
                column.refuse(
                    np.argmax(values <= 0), "is not a mass above zero. Correct or clear it."
                )
            return values * (column.unit(MASS_UNITS) or 1)
        if basis == "wb":
            values = headers.fraction(column, values)
        else:
            values = values * (column.unit(PERCENT) or 1)
        highest = {"db": 50, "wb": 0.995, "ratio": 1.5}[basis]
        if (wrong := (values > highest) | (values < -0.1)).any():
            column.refuse(
                np.argmax(wrong),
                f"is out of range for the {BASES[basis]}. Correct it; or, if the column is in "
                "percent, add % to its header.",
            )
        return values

    def series(self) -> tuple[str, list[Series]]:
        """The basis of the sheet's values, and each column of them."""
        if not self.holding("time"):
            self._timelines([])
        basis, columns = self._value_columns()
        for column in columns:
            self.roles[column] = "values"
        timelines = self._timelines(columns)
        for timeline in {id(one): one for one in timelines}.values():
            counted = "" if timeline.origin == "start" else ", counted from each first weighing"
            self.notes.append(f"'{timeline.column.header}' is {timeline.description}{counted}")
        listed = ", ".join(f"'{column.header}'" for column in columns)
        self.notes.append(f"{listed} {'is' if len(columns) == 1 else 'are'} {BASES[basis]}")

        quantities = self._quantities(basis, columns)
        return basis, [
            Series(
                column,
                self._values(column, basis),
                timeline,
                {n: q[i] for n, q in quantities.items()},
            )
            for i, (column, timeline) in enumerate(zip(columns, timelines, strict=True))
        ]

    def describe(self, series: list[Series]) -> str:
        """What was understood, in a sentence."""
        named = [
            f"'{c.header}' names the {label}" for label in _LABELS for c in self.holding(label)
        ]
        used, times = (
            {"values", *_LABELS, *series[0].quantities},
            [s.timeline.column for s in series],
        )
        unused = [
            f"'{column.header}'"
            for column, role in self.roles.items()
            if role not in used and column not in times and column.header and column.kind != "date"
        ]
        rest = [f"not used: {', '.join(unused[:12])}"] if unused else []
        return f"{self.sheet.source}: {'; '.join(self.notes + named + rest)}."
