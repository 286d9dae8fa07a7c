"""Positions, temperatures and speeds in users' tables, and the units that their headers state."""

import re

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.tables import Column, words
from drysim.kinetics.columns import TEMPERATURE_UNITS
from drysim.physics.air import ZERO_CELSIUS

LENGTH_UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "in": 0.0254, "ft": 0.3048}
SPEED_UNITS = {"m/s": 1.0, "cm/s": 1e-2, "mm/s": 1e-3, "km/h": 1 / 3.6, "ft/s": 0.3048}
SPEED_UNITS |= {"ft/min": 0.3048 / 60, "mph": 0.44704}
AIR_TEMPERATURES = (223.0, 625.0)
"""All that a dryer's air can be [K]."""

_LENGTH_WORDS = {unit: unit for unit in LENGTH_UNITS} | {"inch": "in", "inches": "in"}
_SPEED_WORDS = {unit.replace("/", " "): unit for unit in SPEED_UNITS}
_SPEED_WORDS |= {"ms": "m/s", "mps": "m/s", "fpm": "ft/min"}
_PLACE_WORDS = {"coordinate", "coord", "position", "pos", "location"}


def chosen_unit(given: str | None, units: dict, option: str) -> str | None:
    """An option's unit as `units` spells it."""
    unit = given.lower().strip("° ") if given else None
    if unit is not None and unit not in units:
        raise InputError(f"{option}: there is no unit '{given}'. {suggest(unit, units)}")
    return unit


def coordinate(header: str) -> tuple[str, str | None] | None:
    """The axis and the unit, if stated, of headers such as `x_mm`, `X [m]` and `x-coordinate`."""
    said = [word for word in dict.fromkeys(words(header)) if word not in _PLACE_WORDS]
    unit = _LENGTH_WORDS.get(said[-1]) if len(said) > 1 else None
    said = said[:-1] if unit else said
    if len(said) == 2 and said[0] == "points" and said[1] in ("0", "1", "2"):  # ParaView's
        return "xyz"[int(said[1])], unit
    # With a unit of length, the words before the axis are only the heading of a group.
    if said and said[-1] in ("x", "y", "z") and (unit or len(said) == 1):
        return said[-1], unit
    return None


def temperature_unit(header: str) -> str | None:
    """After a degree sign, in brackets or at the end: the C of `Probe C (K)` is only a name."""
    marked = re.search(r"(?:[°º]|\bdeg(?:rees?)?)[ _.]?([cfk])(?![a-z])", header, re.I)
    said = words(header.replace("℃", " C").replace("℉", " F"))
    bracketed = [word.lower() for word in re.findall(r"[(\[]\s*(\w+)\s*[)\]]", header)]
    found = [*([marked[1].lower()] if marked else []), *bracketed[::-1], *said[1:][-1:]]
    return next((TEMPERATURE_UNITS[word] for word in found if word in TEMPERATURE_UNITS), None)


def speed_unit(header: str) -> str | None:
    phrase = f" {' '.join(words(header))} "
    return next((unit for spelt, unit in _SPEED_WORDS.items() if f" {spelt} " in phrase), None)


def in_kelvin(values: Array, unit: str) -> Array:
    celsius = (values - 32) / 1.8 if unit == "f" else values
    return values if unit == "k" else celsius + ZERO_CELSIUS


def checked(column: Column, values: Array, low: float, high: float, what: str) -> Array:
    """Loggers write numbers such as -999 for a broken probe, which must not pass as readings."""
    if (wrong := (values < low) | (values > high)).any():
        column.refuse(wrong.argmax(), f"cannot be {what}. Check the unit, or clear the cell.")
    return values
