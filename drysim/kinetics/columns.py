"""Which column of a table holds what, and in which unit, from plain English headers."""

import re
from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, words
from drysim.io.tables.times import TIME_UNITS
from drysim.physics.air import ZERO_CELSIUS

MASS_UNITS = {
    **dict.fromkeys(("g", "gr", "gm", "gram", "grams"), 1e-3),
    **{"mg": 1e-6, "kg": 1.0, "oz": 0.028349523125, "lb": 0.45359237, "lbs": 0.45359237},
}
PERCENT = dict.fromkeys(("%", "pct", "percent"), 0.01)
TEMPERATURE_UNITS = {
    **dict.fromkeys(("c", "celsius", "degc", "oc"), "c"),
    **dict.fromkeys(("f", "fahrenheit", "degf"), "f"),
    **dict.fromkeys(("k", "kelvin"), "k"),
}
LENGTH_UNITS = {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "in": 0.0254, "inch": 0.0254}
_SPEED_UNITS = {"m s": 1.0, "ms": 1.0, "mps": 1.0, "cm s": 0.01, "km h": 1 / 3.6, "fpm": 0.00508}
_NOT_AIR = {
    *("surface", "internal", "product", "core", "center", "centre", "sample", "material", "slice"),
    *("ambient", "room", "outlet", "exhaust", "outside", "wet", "dew", "camera", "wall"),
}
_SPREADS = {"sd", "std", "stdev", "se", "sem", "error", "cv", "variance", "deviation"}
_DERIVED = {"rate", "ln", "log", "loss", "lost", "removed", "change", "delta", "evaporated"}
_MODELLED = {"predicted", "pred", "fit", "fitted", "model", "calculated", "simulated"}
_MASS_WORDS = {"mass", "weight", "wt", "weighing", "balance"}
_HOLDERS = {"tray", "dish", "pan", "container", "crucible", "basket"}
_REPLICATE_WORDS = {"replicate", "rep", "repetition", "replication", "repeat"}
_PRODUCT_WORDS = {
    *("material", "product", "variety", "cultivar", "species", "food", "fruit", "crop"),
    *("treatment", "pretreatment", "method", "dryer"),
}
_SAMPLE_WORDS = {
    *("sample", "specimen", "run", "trial", "test", "experiment", "batch", "lot", "curve"),
    *("condition", "series", "group", "tray", "piece", "slice", "id", "name", "label"),
}
_FILLER = {"id", "no", "nr", "number", "name", "code", "type", "label"}
BASES = {"db": "dry basis", "wb": "wet basis", "mass": "mass", "ratio": "moisture ratio"}
_BASIS_WORDS = {
    *("moisture", "content", "mc", "ratio", "mr", "db", "wb", "dry", "wet", "basis", "water"),
    *_MASS_WORDS,
    *MASS_UNITS,
    *PERCENT,
}


def moisture_basis(column: Column) -> str:
    """'db', 'wb' or '' for a column of moisture content."""
    phrase = f" {' '.join(column.words)} "
    if re.search(r" (db|dry basis|xdb) | k?g (\w+ )*k?g (dm|ds|dw|dry) ", phrase):
        return "db"
    return "wb" if re.search(r" (wb|wet basis) ", phrase) else ""


def role(column: Column) -> str:
    """What a column holds, going by its header; '' if that is not plain."""
    said, numeric = set(column.words), column.kind == "number"
    if not said or column.kind == "empty" or said & (_SPREADS | _DERIVED | _MODELLED):
        return ""
    if said & {"time", "timestamp", "datetime", "elapsed", "duration", "date", "clock"}:
        at_a_time = numeric and _measured_role(column)  # as in "Mass at time t (g)"
        return at_a_time or ("time" if column.kind != "text" else "")
    if column.kind in ("clock", "date"):
        return "time"
    for label, names in (
        ("replicate", _REPLICATE_WORDS),
        ("product", _PRODUCT_WORDS),
        ("sample", _SAMPLE_WORDS),
    ):
        if said & names and said <= _REPLICATE_WORDS | _PRODUCT_WORDS | _SAMPLE_WORDS | _FILLER:
            return label
    if said <= {"t", *TIME_UNITS} and column.header != "T" and numeric:
        return "time"
    return _measured_role(column) if numeric else ""


def is_gross(column: Column) -> bool:
    """Whether a header says that it is the mass of a sample with its dish."""
    together = {*column.words} & {"with", "gross", "total", "plus", "and", "incl"}
    weighed = {*column.words} & {*_MASS_WORDS, *MASS_UNITS}
    return bool((together or "+" in column.header) and weighed and column.kind == "number")


def _measured_role(column: Column) -> str:
    said, first = set(column.words), column.words[0]
    initial = bool(said & {"initial", "starting"})
    if "mr" in said or {"moisture", "ratio"} <= said:
        return "ratio"
    if basis := moisture_basis(column):
        if said & {"equilibrium", "me", "emc", "xe"}:
            return "equilibrium_db" if basis == "db" else ""
        return "" if "final" in said else f"initial_{basis}" if initial else basis
    weighed = bool(said & _MASS_WORDS) or (first in ("m", "w") and bool(said & MASS_UNITS.keys()))
    with_sample = is_gross(column) or "sample" in said
    holder = bool(said & _HOLDERS) and not any(word[0].isdigit() for word in said)
    if said & {"dry", "solids", "solid"} and (weighed or said & MASS_UNITS.keys()):
        return "dry_mass"
    if not with_sample and ("tare" in said or (holder and "empty" in said)):
        return "tare"
    if holder and not with_sample and (weighed or said & MASS_UNITS.keys()):
        return "tare" if len(set(column.sample)) <= max(len(column.sample) / 2, 1) else "mass"
    if weighed:
        return "" if initial or said & {"final", "water", "ratio"} else "mass"
    heat = any(word == "temp" or word.startswith("temperat") for word in said)
    if heat or column.header == "T" or ("t" in said and said & TEMPERATURE_UNITS.keys()):
        return "" if said & _NOT_AIR else "temperature"
    if said & {"rh", "humidity"}:
        return "" if said & {*_NOT_AIR, "absolute", "specific", "ratio", "kg"} else "humidity"
    if said & {"speed", "velocity", "airspeed"} or (first in ("v", "u") and _speed_unit(column)):
        return "" if said & {"rpm", "%", "hz"} else "speed"
    if "thickness" in said:
        return "thickness"
    return "moisture" if said & {"moisture", "mc"} and not initial else ""


def _speed_unit(column: Column) -> float | None:
    phrase = f" {' '.join(column.words)} "
    return next((size for unit, size in _SPEED_UNITS.items() if f" {unit} " in phrase), None)


def no_unit(column: Column, example: str, option: str = "") -> InputError:
    other = f", or give {option} '{column.header}' if it is in that unit" if option else ""
    return InputError(
        f"{column.source}: column '{column.header}' has no known unit. Add one, as in "
        f"'{example}'{other}."
    )


def fraction(column: Column, values: Array) -> Array:
    """A share of a whole, which is in percent if the header says so or if it passes 1."""
    percent = column.unit(PERCENT)
    if percent and 0 < np.nanmax(values) <= 1:
        column.refuse(
            np.nanargmax(values), "is the largest value, under a header in percent. Correct either."
        )
    return values / 100 if percent or np.nanmax(values) > 1 else values


@dataclass(frozen=True)
class Quantity:
    """A quantity that may be a column, or one number from an option in the option's unit."""

    option: str
    scale: float
    low: float
    high: float
    limits: str
    offset: float = 0.0


QUANTITIES = {
    "temperature": Quantity("--temperature-c", 1, 253, 574, "-20 to 300 °C", ZERO_CELSIUS),
    "thickness": Quantity("--thickness-mm", 1e-3, 1e-5, 0.5, "0.01 to 500 mm"),
    "speed": Quantity("--speed-m-s", 1, 0, 50, "0 to 50 m/s"),
    "humidity": Quantity("--humidity-pct", 1e-2, 0, 0.99, "0 to 99 %"),
    "tare": Quantity("--tare-g", 1e-3, 0, np.inf, "0 and above"),
    "dry_mass": Quantity("--dry-mass-g", 1e-3, 1e-12, np.inf, "above 0"),
    "initial_wb": Quantity("--initial-moisture-wb", 1, 1e-3, 0.995, "0 to 1: 80 % is 0.8"),
    "initial_db": Quantity("--initial-moisture-db", 1, 1e-3, 50, "0 to 50 kg/kg"),
    "equilibrium_db": Quantity("--equilibrium-moisture-db", 1, 0, 5, "0 to 5 kg/kg"),
}


def in_si(
    name: str, column: Column, named: bool | None = None, unit_of_mass: float | None = None
) -> Array:
    """A column of one of `QUANTITIES`. One that an option `named` has that option's unit; `named`
    is None where there are no such options."""
    quantity, values = QUANTITIES[name], column.numbers()
    option = "" if named is None else quantity.option
    default = quantity.scale if named else None
    if name == "temperature":
        unit = column.unit(TEMPERATURE_UNITS)
        # Drying air that never passes 90 is in neither Fahrenheit nor kelvin.
        if not (unit or named or np.nanmax(values) <= 90):
            raise no_unit(column, "temperature_c", option)
        values = (values - 32) / 1.8 if unit == "f" else values
        values = values + (0 if unit == "k" else ZERO_CELSIUS)
    elif name in ("humidity", "initial_wb"):
        values = fraction(column, values)
    elif name in ("initial_db", "equilibrium_db"):
        values = values * (column.unit(PERCENT) or 1)
    else:
        if name == "speed":
            scale, example = _speed_unit(column) or default, "speed_m_s"
        elif name == "thickness":
            spelled = {k: v for k, v in LENGTH_UNITS.items() if k != "in" or column.words[-1] == k}
            scale, example = column.unit(spelled) or default, "thickness_mm"
        else:
            scale, example = column.unit(MASS_UNITS) or default or unit_of_mass, f"{name}_g"
        if scale is None:
            raise no_unit(column, example, option)
        values = values * scale
    if (wrong := (values < quantity.low) | (values > quantity.high)).any():
        column.refuse(np.argmax(wrong), f"is outside the range {quantity.limits}.")
    return values


def conditions_in_name(name: str) -> dict[str, float]:
    """Conditions written in a header or a sheet's name, as in `MR 50C 3mm`."""
    phrase, found = f" {' '.join(words(name))} ", {}
    for condition, pattern in (
        ("temperature", r"(?:deg )?(?:c|oc|degc)"),
        ("thickness", "mm"),
        ("speed", "(?:m s|ms|mps)"),
        ("humidity", "(?:% |pct )?rh"),
    ):
        if match := re.search(rf" (\d+(?:[.,]\d+)?) {pattern} ", phrase):
            quantity = QUANTITIES[condition]
            value = float(match[1].replace(",", ".")) * quantity.scale + quantity.offset
            # "Sample 1C" and "2C" are labels, not cold rooms.
            if (283 if condition == "temperature" else quantity.low) <= value <= quantity.high:
                found[condition] = value
    return found


def own_name(column: Column) -> str:
    """What a header says besides its quantity and unit: `Mass A1 (g)` gives `A1`."""
    parts = re.findall(r"[^\s_()\[\],]+", column.header)
    return " ".join(part for part in parts if not {*words(part)} <= _BASIS_WORDS)


def value_columns(
    sheet: Sheet, roles: dict[Column, str], order: tuple[str, ...]
) -> tuple[str, list[Column]]:
    """The first basis in `order` that some columns hold, and those columns."""
    for basis in order:
        if found := [column for column, held in roles.items() if held == basis]:
            found = [c for c in found if not {*c.words} & {"mean", "average", "avg"}] or found
            found = [c for c in found if not is_gross(c)] or found
            return basis, [c for c in found if "net" in c.words] or found
    rest = [c for c, held in roles.items() if c.kind == "number" and held in ("", "moisture")]
    plain = [c for c in rest if c.words and not (roles[c] or {*c.words} & (_DERIVED | _SPREADS))]
    if rest and plain == rest and all(column.words[-1] in MASS_UNITS for column in rest):
        return "mass", rest
    raise InputError(
        f"{sheet.source}: no header says that it holds mass (mass_g), moisture on a dry or wet "
        f"basis (moisture_db, moisture_wb) or the moisture ratio (MR). {sheet.listing} Say what "
        "the numbers are with --basis mass|db|wb|ratio, and which columns hold them with --values."
    )
