"""What a column of readings holds, and its values in SI units."""

from dataclasses import replace

from drysim.arrays import Array
from drysim.io.tables import Column
from drysim.io.tables.quantities import Unit
from drysim.io.tables.spelling import word_set

AIR_TEMPERATURE, SPEED, HUMIDITY = "air temperature", "air speed", "humidity"
PRODUCT_TEMPERATURE, MASS = "product temperature", "mass"
RATIO, DRY_BASIS, WET_BASIS = "moisture ratio", "moisture, dry basis", "moisture, wet basis"
POWER, HEATER_POWER, ENERGY, HEATER_ENERGY = "power", "heater power", "energy", "heater energy"
OF_THE_PRODUCT = (PRODUCT_TEMPERATURE, MASS, RATIO, DRY_BASIS, WET_BASIS)
METERS = (POWER, HEATER_POWER, ENERGY, HEATER_ENERGY)

PRODUCT_WORDS = {"product", "core", "surface", "piece", "slice", "food", "sample"}
_READINGS = {
    **{"temperature": AIR_TEMPERATURE, "speed": SPEED, "humidity": HUMIDITY, "mass": MASS},
    **{"ratio": RATIO, "db": DRY_BASIS, "wb": WET_BASIS, "power": POWER, "energy": ENERGY},
}
_OF_SOMETHING_ELSE = word_set(
    "max setpoint set sp wet room ambient outside wall fan final half step"
)


def quantity_of(column: Column, bare_is_temperature: bool) -> str:
    """'' if the header does not make it plain."""
    held, said = (
        column.quantity or "temperature" * (bare_is_temperature and column.kind == "number"),
        column.meaning.said,
    )
    if held not in ("db", "wb") and (
        said & _OF_SOMETHING_ELSE or (held != "speed" and "min" in column.words)
    ):
        return ""
    if said & {"speed": {"x", "y", "z"}, "mass": {"water"}, "humidity": {"ratio", "kg"}}.get(
        held, set()
    ):
        return ""
    is_heater = held in ("power", "energy") and said & {"heater", "heating"}
    return f"heater {held}" if is_heater else _READINGS.get(held, "")


def in_si(column: Column, quantity: str, given: Unit | None, is_lettered: bool) -> Array:
    """`given` is the user's unit of temperature. With `is_lettered`, probes are A, B and so on."""
    if quantity != AIR_TEMPERATURE:
        return column.si(column.quantity)
    header = column.meaning
    # A bare last letter is only a guess at the unit, where it could be a probe's name.
    is_guess = "temperature" not in header.marked and len(column.words[-1]) == 1
    is_guess &= is_lettered or not (
        header.by_word or "_" in column.header or (column.words[-1] == "c" and not given)
    )
    if is_guess and column.unit("temperature"):
        if not given:
            problem = "ends in a letter that may be its unit or its name. Give --temperature-unit."
            column.ask(problem, temperature_unit="c")
        column = replace(column, given_unit=given.name)
    return column.si("temperature", given, temperature_unit="c")
