"""What a column of readings holds, and its values in SI units."""

import re

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables import Column
from drysim.kinetics import columns as lab
from drysim.measurements import headers

AIR_TEMPERATURE, SPEED, HUMIDITY = "air temperature", "air speed", "humidity"
PRODUCT_TEMPERATURE, MASS = "product temperature", "mass"
RATIO, DRY_BASIS, WET_BASIS = "moisture ratio", "moisture, dry basis", "moisture, wet basis"
POWER, HEATER_POWER, ENERGY, HEATER_ENERGY = "power", "heater power", "energy", "heater energy"
OF_THE_PRODUCT = (PRODUCT_TEMPERATURE, MASS, RATIO, DRY_BASIS, WET_BASIS)
METERS = (POWER, HEATER_POWER, ENERGY, HEATER_ENERGY)

PRODUCT_WORDS = {"product", "core", "surface", "piece", "slice", "food", "sample"}
_TEMPERATURE_WORDS = {"temp", "temperature"}
_SPEED_WORDS = {"speed", "velocity", "airspeed"}
_OF_SOMETHING_ELSE = {
    *("sd", "std", "stdev", "error", "uncertainty", "min", "max", "setpoint", "set", "sp", "dew"),
    *("dewpoint", "wet", "loss", "lost", "rate", "predicted", "simulated", "cfd", "room"),
    *("ambient", "outside", "wall"),
}
_WATTS = {"w": 1.0, "watt": 1.0, "watts": 1.0, "kw": 1e3}
_JOULES = {"wh": 3.6e3, "kwh": 3.6e6, "kj": 1e3, "mj": 1e6}
DESCRIBING_WORDS = {
    *_TEMPERATURE_WORDS, *_SPEED_WORDS, *PRODUCT_WORDS, *lab.TEMPERATURE_UNITS, *lab.MASS_UNITS,
    *lab.PERCENT, "air", "t", "v", "u", "deg", "degrees", "m", "s", "ms", "mps", "cm", "km", "h",
    "ft", "min", "fpm", "rh", "relative", "humidity", "mass", "weight", "net", "gross", "probe",
    "sensor", "mean", "avg", "average", "measured", "reading", "value", "in", "at",
}  # fmt: skip
"""Words of a header that say what was measured, and not where."""


def _last_unit(column: Column, units: dict[str, float]) -> float | None:
    found = re.search(r"((?:(?<![a-z])[km][ _])?[a-z]+)\W*$", column.header.casefold())
    return units.get(re.sub("[ _]", "", found[1])) if found and len(column.words) > 1 else None


def quantity_of(column: Column, bare_is_temperature: bool) -> str:
    """'' if the header does not make it plain."""
    said = set(column.words) - ({"min"} if headers.speed_unit(column.header) == "ft/min" else set())
    # Numbers with words after them count too, so that they are refused and not passed over.
    has_numbers = column.kind == "text" and all(re.match(r"-?\d", c) for c in column.sample[:5])
    if not (said and (column.kind == "number" or has_numbers)):
        return ""
    role = lab.role(column)
    if role in ("ratio", "db", "wb"):
        return {"ratio": RATIO, "db": DRY_BASIS, "wb": WET_BASIS}[role]
    if said & _OF_SOMETHING_ELSE or role in ("dry_mass", "thickness", "moisture"):
        return ""
    heater = bool(said & {"heater", "heating"})
    if _last_unit(column, _JOULES) or "energy" in said:
        return HEATER_ENERGY if heater else ENERGY
    if _last_unit(column, _WATTS) or "power" in said:
        return HEATER_POWER if heater else POWER
    if said & {"rh", "humidity"}:
        return "" if said & {"absolute", "specific", "ratio", "kg"} else HUMIDITY
    if said & _SPEED_WORDS or headers.speed_unit(column.header):
        return "" if said & {"fan", "rpm", "hz", "x", "y", "z"} else SPEED
    if _last_unit(column, lab.MASS_UNITS) or said & {"mass", "weight"}:
        return "" if said & {"initial", "final", "water"} else MASS
    is_warmth = said & _TEMPERATURE_WORDS or headers.temperature_unit(column.header)
    return AIR_TEMPERATURE if is_warmth or bare_is_temperature else ""


def _needs_unit(column: Column, example: str, other_way: str = "") -> InputError:
    return InputError(
        f"{column.source}: column '{column.header}' has no known unit. Add one, as in "
        f"'{column.header} ({example})'{other_way}."
    )


def masses(column: Column) -> Array:
    if not (scale := column.unit(lab.MASS_UNITS)):
        raise _needs_unit(column, "g")
    return headers.checked(column, column.numbers() * scale, 0, np.inf, "a mass")


def in_si(column: Column, quantity: str, temperature_unit: str | None) -> Array:
    values = column.numbers()
    if quantity == AIR_TEMPERATURE:
        if not (unit := headers.temperature_unit(column.header) or temperature_unit):
            raise _needs_unit(column, "C", ", or give --temperature-unit")
        kelvin = headers.in_kelvin(values, unit)
        return headers.checked(column, kelvin, *headers.AIR_TEMPERATURES, "a dryer's temperature")
    if quantity == SPEED:
        if not (unit := headers.speed_unit(column.header)):
            raise _needs_unit(column, "m/s")
        return headers.checked(column, values * headers.SPEED_UNITS[unit], 0, 80, "an air speed")
    if quantity == MASS:
        return masses(column)
    if quantity in METERS:
        units, example = (_WATTS, "W") if quantity in (POWER, HEATER_POWER) else (_JOULES, "kWh")
        if not (scale := _last_unit(column, units)):
            raise _needs_unit(column, example)
        return headers.checked(column, values * scale, 0, np.inf, "a meter's reading")
    if quantity in (HUMIDITY, WET_BASIS):
        return headers.checked(column, lab.fraction(column, values), 0, 1.03, f"a {quantity}")
    values = values * (column.unit(lab.PERCENT) or 1)
    return headers.checked(column, values, -0.05, 1.5 if quantity == RATIO else 50, f"a {quantity}")
