"""The one table of units, and the one table of quantities that users' tables may hold."""

import re
from dataclasses import dataclass
from math import inf

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.physics.air import ZERO_CELSIUS


@dataclass(frozen=True)
class Unit:
    """`spellings` is a pattern over a header's words."""

    name: str
    size: float
    spellings: str = ""
    zero: float = 0.0

    def to_si(self, values: Array) -> Array:
        return values * self.size + self.zero


# Compound units come before their parts.
_UNITS = {
    "speed": (
        Unit("m/s", 1, "(?:m|met(?:er|re)s) (?:per )?s(?:ec(?:ond)?)?(?: 1)?|ms 1|mps"),
        Unit("cm/s", 1e-2, "cm s(?: 1)?"),
        Unit("mm/s", 1e-3, "mm s"), Unit("km/h", 1 / 3.6, "km hr?|kph|kmh"),
        Unit("m/min", 1 / 60, "m min"),
        Unit("ft/s", 0.3048, "f(?:ee)?t (?:per )?s(?:ec(?:ond)?)?|fps"),
        Unit("ft/min", 0.00508, "f(?:ee)?t (?:per )?min(?:ute)?|fpm"), Unit("mph", 0.44704),
    ),
    "share": (
        Unit("%", 0.01, "%|pct|percent(?:age)?|g 100 g"), Unit("g/kg", 1e-3, "g kg(?: 1)?"),
        Unit("fraction", 1, "fraction|decimal|kg kg(?: 1)?|g g(?: 1)?"),
    ),
    "energy": (
        Unit("kWh", 3.6e6, "k ?w ?h"), Unit("Wh", 3.6e3, "w ?h"), Unit("kJ", 1e3, "k ?j"),
        Unit("MJ", 1e6, "m ?j"),
    ),
    "power": (Unit("kW", 1e3, "k ?w"), Unit("W", 1, "w|watts?")),
    "time": (
        Unit("s", 1, "s|secs?|seconds?|seg|segundos"), Unit("min", 60, "mins?|minut(?:e[sn]?|os)"),
        Unit("h", 3600, "h|hrs?|hours?|horas?|heures|stunden"), Unit("d", 86400, "d|days?|dias"),
        Unit("ms", 1e-3, "ms|millis(?:econds)?"),
    ),
    "mass": (
        Unit("g", 1e-3, "g|gr|gms?|gram(?:me)?s?"), Unit("kg", 1), Unit("mg", 1e-6),
        Unit("oz", 0.028349523125), Unit("lb", 0.45359237, "lbs?"),
    ),
    "length": (
        Unit("m", 1), Unit("cm", 1e-2), Unit("mm", 1e-3), Unit("in", 0.0254, "in$|inch(?:es)?"),
        Unit("ft", 0.3048), Unit("um", 1e-6, "[u\u03bc]m"),
    ),
    "temperature": (
        Unit("c", 1, "(?:deg(?:rees?)? ?|o)?c|celsius", ZERO_CELSIUS),
        Unit("f", 1 / 1.8, "(?:deg(?:rees?)? ?)?f|fahrenheit", ZERO_CELSIUS - 32 / 1.8),
        Unit("k", 1, "k|kelvin"),
    ),
}  # fmt: skip
UNITS = {dimension: {unit.name: unit for unit in units} for dimension, units in _UNITS.items()}
UNSTATED = Unit("", 1)


def unit_named(name: str | None, dimension: str, option: str) -> Unit | None:
    """The unit that an option gives, if it gives one."""
    if name is None:
        return None
    spelt = re.sub(r"[^\w%]+", " ", str(name).lower()).strip()
    for unit in UNITS[dimension].values():
        if re.fullmatch(unit.spellings or unit.name, spelt):
            return unit
    raise InputError(f"{option}: there is no unit '{name}'. {suggest(spelt, UNITS[dimension])}")


@dataclass(frozen=True)
class Quantity:
    """A header holds it if it has a word from each of the groups in `needs`, where `<mass>` is any
    unit of mass. `allows` are further words that leave its meaning as it is. `low` and `high`
    are in SI units, and `unit` is the usual one."""

    needs: str
    dimension: str = ""
    unit: str = ""
    low: float = -inf
    high: float = inf
    allows: str = ""


_AIR = "air oven dryer drying chamber cabinet tunnel inlet hot set setpoint point tc dry bulb"
_WATER = "moisture water content basis product sample"
_PIECE = "sample product slice piece material"
_MASS = f"{_PIECE} net gross total with plus and incl tray"
_TIME = (
    "drying total cumulative since from start run test process clock local stamp unix epoch utc ts "
    "sampling sample weighing step hh mm ss day relative exposure oven dryer"
)
# The first that fits is taken.
QUANTITIES = {
    "ratio": Quantity("mr", "share", "fraction", -0.1, 1.5),
    "activity": Quantity("aw", "share", "fraction", 0, 1),
    "equilibrium_db": Quantity("equilibrium db", "share", "fraction", 0, 5, _WATER),
    "initial_db": Quantity("initial db", "share", "fraction", 1e-3, 50, _WATER),
    "initial_wb": Quantity("initial wb", "share", "fraction", 1e-3, 0.995, _WATER),
    "loss": Quantity("loss mass|moisture|water|<mass>|<share>", "mass", "g"),
    "db": Quantity("db", "share", "fraction", -0.1, 50, _WATER),
    "wb": Quantity("wb", "share", "fraction", -0.1, 0.995, _WATER),
    "initial_moisture": Quantity("initial moisture|water", "share", allows=_WATER),
    "dry_mass": Quantity(
        "dry mass|<mass>", "mass", "g", 1e-12, inf, f"bone oven matter final {_MASS}"
    ),
    "tare": Quantity("tare", "mass", "g", 0, inf, "mass tray"),
    "initial_mass": Quantity("initial mass|<mass>", "mass", "g", 1e-12, inf, f"fresh wet {_MASS}"),
    "mass": Quantity("mass|<mass>", "mass", "g", 0),
    "humidity": Quantity("rh|humidity", "share", "%", 0, 1.03, f"relative {_AIR}"),
    "moisture": Quantity("moisture", "share"),
    "energy": Quantity("energy|<energy>", "energy", "kWh", 0),
    "power": Quantity("power|<power>", "power", "W", 0),
    "speed": Quantity("speed|<speed>", "speed", "m/s", 0, 80, f"flow airflow fan {_AIR}"),
    "thickness": Quantity(
        "thickness", "length", "mm", 1e-5, 0.5, f"half initial slab full {_PIECE}"
    ),
    "temperature": Quantity("temperature|<temperature>", "temperature", "c", 223, 574, _AIR),
    "time": Quantity("time|date|elapsed|<time>", "time", "min", 0, inf, _TIME),
    "length": Quantity("length", "length", "mm"),
}
