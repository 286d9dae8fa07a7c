"""The columns of masses or moisture in one table, each with the quantities that go with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.io.tables import QUANTITIES, UNITS, Column, Sheet, fill_down
from drysim.io.tables.headers import read_header
from drysim.io.tables.masses import includes_tare, is_gross, plainest
from drysim.io.tables.quantities import UNSTATED, unit_named
from drysim.io.tables.spelling import word_set
from drysim.io.tables.times import Timeline, read_timeline
from drysim.physics.rate_law import CONDITIONS

BASES = {"mass": "mass", "loss": "weight loss", "db": "dry basis", "wb": "wet basis"}
BASES |= {"ratio": "moisture ratio"}
GIVEN = {
    **{"temperature": "temperature_c", "thickness": "thickness_mm", "speed": "speed_m_s"},
    **{"humidity": "humidity_pct", "tare": "tare_g", "dry_mass": "dry_mass_g"},
    **{"initial_mass": "initial_mass_g", "equilibrium_db": "equilibrium_moisture_db"},
    **{"initial_wb": "initial_moisture_wb", "initial_db": "initial_moisture_db"},
}
"""The option that gives each condition or constant, in the quantity's usual unit."""
_MASSES = ("tare", "dry_mass", "initial_mass")
_SOLIDS = ("dry_mass", "initial_wb", "initial_db")
_SAY_WHAT = word_set("mass moisture content ratio mr db wb dry wet basis loss")
# With one of these, a column is not the sample's mass or moisture as it dries.
_OTHER_VALUES = {"final", "step", "normalized", "normalised", "max", "equilibrium"}


@dataclass(frozen=True)
class Series:
    """One column of masses [kg] or moisture, with the time and quantities that go with it. A weight
    loss is in kg, or else a share of the initial mass."""

    column: Column
    basis: str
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


def own_name(column: Column) -> str:
    """What a header says besides its quantity and unit: `Mass A1 (g)` gives `A1`."""
    names = []
    for part in re.findall(r"[^\s_()\[\],]+", column.header):
        header = read_header(f"({part})")
        is_unit = header.units.keys() <= {"mass", "share"} and part != "G"
        if not (header.said <= _SAY_WHAT and is_unit) or re.match(r"\d", part):
            names.append(part)
    return " ".join(names)


def _value_columns(sheet: Sheet, options: Mapping[str, Any]) -> tuple[str, list[Column]]:
    basis, chosen = options["basis"], sheet.holding("values")
    weighings = max((len(set(c.sample)) for c in sheet.holding("mass")), default=0)

    def may_hold_them(column: Column) -> bool:
        others = _OTHER_VALUES | (
            {"water", "moisture", "ratio", "half"} if column.quantity == "mass" else set()
        )
        # A moisture with one value for each sample is its initial one.
        is_initial = column.quantity in ("db", "wb") and len(set(column.sample)) < weighings / 3
        return column.kind == "number" and not (
            column.role or is_initial or column.meaning.said & others
        )

    held = {c: c.meaning.quantity for c in chosen} or {
        c: c.quantity for c in filter(may_hold_them, sheet.columns)
    }
    given = {name for name in GIVEN if options[GIVEN[name]] is not None}
    order = ["db", "wb", "ratio", "mass", "loss"]
    if given & {*_MASSES}:
        order = ["mass", "loss", "db", "wb", "ratio"]
    elif given & {*_SOLIDS} or sheet.holding(*_SOLIDS):
        order = ["db", "wb", "mass", "ratio", "loss"]
    # A header that names its quantity comes before one that has only a unit.
    order.sort(key=lambda name: not any(c.meaning.by_word for c in held if held[c] == name))
    unknown = [column for column in held if not (held[column] or column.is_steady)]
    for name in [basis] if basis else order:
        found = [column for column in held if held[column] == name]
        # Among columns that are not understood, a unit alone is too little to go by.
        is_sure = basis or not unknown or any(column.meaning.by_word for column in found)
        if is_sure and len(found) >= max(len(chosen), 1):
            return name, chosen or plainest(found)
    unknown = chosen or [column for column in held if held[column] == "moisture"] or unknown
    if basis and unknown:
        return basis, unknown
    rest = unknown or [c for c in sheet.columns if c.kind == "number" and c.quantity != "time"][-1:]
    raise sheet.error(
        ": no header says that it holds mass (mass_g), weight loss, moisture on a dry or wet basis "
        "(moisture_db, moisture_wb) or the moisture ratio (MR). Say what the numbers are with "
        f"--basis {'|'.join(BASES)}, and which columns hold them with --values.",
        values=[column.name for column in rest],
        basis=basis or next(map(_likely_basis, rest), None),
    )


def _likely_basis(column: Column) -> str:
    """Only to suggest a command."""
    values = column.numbers[~np.isnan(column.numbers)]
    if values[0] == 0 or abs(values[0] - 1) < 0.005:
        return "ratio" if values[0] else "loss"
    if column.meaning.quantity != "moisture":
        return "mass"
    return "wb" if values.max() < 1 or 20 < values.max() < 100 else "db"


class Reading:
    """The `series` of a sheet, and a sentence that says how it was understood."""

    def __init__(self, sheet: Sheet, options: Mapping[str, Any]) -> None:
        self.sheet, self.options = sheet, options
        self.used: dict[Column, str] = {}
        timeline = self._timeline()
        self.basis, self.columns = _value_columns(sheet, options)
        self.used |= dict.fromkeys(self.columns, BASES[self.basis])
        self._unitless = self.basis == "mass" and not all(c.unit("mass") for c in self.columns)
        names = [n for n in GIVEN if n not in _MASSES or self.basis in ("mass", "loss")]
        if options["initial_moisture_db"] is not None:
            names.remove("initial_wb")
        quantities = {name: found for name in names if (found := self._quantity(name))}
        self.series = []
        for index, column in enumerate(self.columns):
            own = {name: found[index] for name, found in quantities.items()}
            self.series.append(
                Series(column, self.basis, self._values(column), timeline, self._net(column, own))
            )

    def _timeline(self) -> Timeline:
        sheet, times = self.sheet, self.sheet.holding("time")
        if named := [column for column in times if column.role]:
            times = named + [c for c in times if c.kind == "date" and named[0].kind == "clock"]
        numbers = [column for column in sheet.columns if column.kind == "number"]
        if not times or (times[2:] and all(column.header[:1].isdigit() for column in times)):
            rising = [c.name for c in numbers if np.mean(np.diff(c.numbers, prepend=0) > 0) > 0.6]
            is_across = times or len(numbers) > len(sheet.columns[0].cells)
            raise sheet.error(
                ": no header says that it holds the time. Name the column with --time, and its "
                "unit with --time-unit; or give --time-across if the times run along the top.",
                **{"time_across": True} if is_across else {"time": next(iter(rising), None)},
            )
        unit = unit_named(self.options["time_unit"], "time", "--time-unit")
        timeline = read_timeline(times, unit, time_unit="min")
        is_counted = timeline.origin in ("midnight", "epoch") and self.options["start"] is None
        self.used |= {
            c: ""
            for c in times
            if c.kind == "date" or c.counts_days or c.position == timeline.column.position
        }
        self.used[timeline.column] = (
            timeline.description + ", counted from each first weighing" * is_counted
        )
        return timeline

    def _values(self, column: Column) -> Array:
        if self.basis == "loss":
            if not (unit := column.unit("mass") or (column.unit("share") and column.share_unit(1))):
                likely = "%" if np.nanmax(np.abs(column.numbers)) > 1 else "fraction"
                problem = "has no unit. Give it with --unit: g, % or fraction."
                column.ask(problem, units={column.name: likely})
            is_stated = column.role or self.options["basis"] or column.unit("mass")
            if not is_stated and column.meaning.said & {"water", "moisture"}:
                problem = "may be a share of the water. If it is of the mass, give --basis loss."
                column.ask(problem, basis="loss")
            return np.abs(unit.to_si(column.numbers))
        if self.basis == "mass":  # A mass below zero is a lifted pan, which its curve shows.
            return (column.unit("mass") or UNSTATED).to_si(column.numbers)
        return column.si(self.basis)

    def _sources(self, name: str) -> list[Column]:
        option = GIVEN[name]
        found = [c for c in self.sheet.find(name, option) if c not in self.used]
        if name in ("initial_db", "initial_wb") and not found:
            found = [c for c in self.sheet.holding(name[-2:]) if c not in self.used and c.is_steady]
            found = [column for column in found if not column.meaning.said & _OTHER_VALUES]
            is_known = any(
                self.options[GIVEN[n]] is not None or self.sheet.find(n) for n in _SOLIDS
            )
            if self.basis in ("mass", "loss") and not is_known:
                for column in self.sheet.find("initial_moisture"):
                    fix = (
                        column.name if column in self.sheet.columns else column.si("initial_wb")[0]
                    )
                    problem = "has no basis. Give --initial-moisture-wb or --initial-moisture-db."
                    column.ask(problem, initial_moisture_wb=str(fix))
        found = [c for c in found if not c.meaning.said & {"set", "setpoint"}] or found
        if len(found) in (0, 1, len(self.columns)):
            return found
        air = [c for c in found if c.meaning.said & {"air", "oven", "dryer", "drying", "chamber"}]
        if len(air) != 1:
            problem = f"and {found[1]} could each be the {name.replace('_', ' ')}."
            advice = f"Name one, or give its value, with --{option.replace('_', '-')}."
            found[0].ask(f"{problem} {advice}", **{option: (air or found)[0].name})
        return air

    def _quantity(self, name: str) -> list[Array | float]:
        """One array or number for each column of values, or none."""
        quantity, given = QUANTITIES[name], self.options[GIVEN[name]]
        usual = UNITS[quantity.dimension][quantity.unit]
        found = [] if isinstance(given, float) else self._sources(name)
        has_unit = (isinstance(given, float) and given) or any(c.unit("mass") for c in found)
        if name in _MASSES[:2] and self._unitless and has_unit:
            problem = f"has no unit, and the {name.replace('_', ' ')} has one. Give it with --unit."
            self.columns[0].ask(problem, units={column.name: "g" for column in self.columns})
        if isinstance(given, float):
            return [given * usual.size + usual.zero] * len(self.columns)
        values: list[Array | float] = []
        header_row = self.sheet.grid.rows[max(self.sheet.grid.header_rows, default=0)]
        for column in found:
            default = usual if column.role and quantity.dimension != "share" else None
            self.used[column] = "half the " * ("half" in column.words) + name.replace("_", " ")
            if name in _MASSES and self._unitless:
                default = UNSTATED
            elif name in _MASSES and column.rows[0] > header_row:  # In a row under the headers.
                above = (c.unit("mass") for c in self.columns if c.position == column.position)
                default = next(above, default)
            numbers = column.si(name, default)
            values.append(numbers if column in self.sheet.columns else float(numbers[0]))
        return values * (len(self.columns) if len(values) == 1 else 1)

    def _net(self, column: Column, quantities: dict[str, Any]) -> dict[str, Any]:
        """With a tare only if the column includes it, and the other masses without it."""
        for name in _MASSES[1:]:
            if gross := [c for c in self.used if c.quantity == name and is_gross(c)]:
                if "tare" not in quantities:
                    gross[0].ask("includes its dish. Give the mass of that with --tare-g.")
                quantities[name] = quantities[name] - quantities["tare"]
        is_given = self.options["tare_g"] is not None
        if self.basis == "mass" and (is_given or includes_tare(column, self.sheet, tare_g=0.0)):
            return quantities
        self.used = {c: held for c, held in self.used.items() if held != "tare"}
        return {name: value for name, value in quantities.items() if name != "tare"}

    def describe(self) -> list[str]:
        groups: dict[str, list[str]] = {}
        for column, held in self.used.items():
            groups.setdefault(held, []).append(str(column))
        said = [
            f"{', '.join(c[:12])} {'are' if c[1:] else 'is'} {held}"
            for held, c in groups.items()
            if held
        ]
        if unused := [str(column) for column in self.sheet.columns if column not in self.used]:
            said.append(f"not used: {', '.join(unused[:12])}")
        return [f"{self.sheet.source}: {'; '.join(said)}.", *self.sheet.notes(list(self.used))]
