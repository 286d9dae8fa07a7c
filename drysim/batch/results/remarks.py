"""A batch in sentences: why it is not dry, what to beware of, and what was assumed."""

import numpy as np
import xarray as xr

from drysim.batch.air import HEAT
from drysim.batch.calibration.effects import rate_of
from drysim.batch.results.balances import Balances
from drysim.batch.scenario import COIL_RANGE_K, TRANSFER_RANGE, Scenario
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.moisture import wet_basis
from drysim.physics.rate_law import CONDITIONS
from drysim.physics.transfer import COEFFICIENT_AT_1_M_S, SPEED_EXPONENT
from drysim.physics.units import HOUR

_WARM_ENOUGH_K = 1.0
_START_UP_S = 120
"""The air oscillates briefly as the load goes in, which says nothing of the heater."""
_MOSTLY_AIR = 0.3
_NEAR_ENOUGH = {
    "temperature": ("air_temperature", 3),
    "speed": ("air_speed", 0.2),
    "humidity": ("relative_humidity", 5),
}
"""How far a batch's typical air may lie from a material's tests unremarked, in its file's units."""


def why_not(whole: Balances) -> str:
    scenario, history = whole.scenario, whole.history
    if np.isfinite(finish := whole.dry_at.max()):
        return (
            "The schedule is too short: with its last settings held, all is dry after "
            f"{finish / HOUR:.1f} h."
        )
    place = int((history.moisture[-1] - whole.places["target"]).argmax())
    product = scenario.load.products[whole.places["table"][place]]
    temperature, _, humidity = (values[-1, place] for values in whole.air_state)
    levels_off, target = history.moisture[-1, place], whole.places["target"][place]
    stays = (
        f"{product.label} stays at {wet_basis(levels_off):.1%} moisture, above its target of "
        f"{wet_basis(target):.1%}, even after {history.time[-1] / HOUR:.0f} h"
    )
    if product.material.isotherm.moisture(humidity) < target / 2:
        return (
            f"{stays}. The air is dry enough, but the material's curve levels off there: fit "
            "longer weighings."
        )
    needed = product.material.isotherm.water_activity(target)
    return (
        f"The air cannot reach the target: {stays}. Its air ends at "
        f"{temperature - ZERO_CELSIUS:.0f} C and {humidity:.0%} relative humidity, and the target "
        f"needs well under {needed:.0%}. Heat the air more, bring in more fresh air, or dehumidify."
    )


def warnings(balances: Balances, data: xr.Dataset) -> list[str]:
    scenario, history, warnings = balances.scenario, balances.history, []
    seconds = np.diff(history.time)
    for index, product in enumerate(scenario.load.products):
        holds = scenario.load.kind == index
        # Weighted by the water that leaves, since the air matters only while it dries something.
        weights = np.abs(balances.evaporated[:, holds.ravel()]) + 1e-30
        warnings += product.material.outside_range(thickness=product.thickness)
        if scenario.dryer.calibration and not rate_of(scenario.dryer.calibration, product):
            warnings.append(f"The calibration has no rate for {product.label} ({product.model}).")
        for name, (key, near) in _NEAR_ENOUGH.items():
            typical = float(np.average(data[key].values[1:, holds], weights=weights))
            span = getattr(product.material.valid_range, CONDITIONS[name].key)
            if span and not span[0] - near <= CONDITIONS[name].shown(typical) <= span[1] + near:
                warnings += product.material.outside_range(**{name: typical})
    if scenario.equipment.has_thermostat:
        off = history.readings[:, HEAT, scenario.network.heater_port] - balances.set_temperature
        off[history.time[1:] <= _START_UP_S] = 0
        for sign, words in (
            (-1, "The heater is at its limit, and the sensor is up to {:.0f} K too cool"),
            (1, "The heater is off, yet the sensor is up to {:.0f} K too warm"),
        ):
            if (missed := seconds[sign * off > _WARM_ENOUGH_K].sum()) > 0.02 * seconds.sum():
                warnings.append(f"{words.format((sign * off).max())}, for {missed / HOUR:.1f} h.")
    if (wettest := float(data["humidity_ratio"].max())) > _MOSTLY_AIR:
        warnings.append(
            f"The air holds up to {wettest:.2g} kg of vapour a kg. The model takes it as "
            "mostly dry air, and is rough there."
        )
    condensed = -balances.totals["water_kg"]["condensation"]
    if condensed > 0.005 * np.abs(balances.evaporated).sum():
        warnings.append(
            f"{condensed:.2g} kg of water condenses on the walls or as mist, and is taken to drain."
        )
    return warnings


def assumptions(scenario: Scenario) -> list[str]:
    notes, options, products = [], scenario.options, scenario.load.products
    for material in {product.material.name: product.material for product in products}.values():
        if keys := [key for key, constant in material.constants() if constant.basis == "assumed"]:
            notes.append(f"{material.name}: {', '.join(keys)}.")
    calibration = scenario.dryer.calibration
    if calibration and any(rate_of(calibration, product) for product in products):
        lot_to_lot = calibration.lot_to_lot
        notes.append(f"This lot's rate is within {lot_to_lot:.0%} of the calibrated one's.")
    is_fitted = calibration and calibration.transfer_factor
    if not (is_fitted or all(product.transfer_factor for product in products)):
        low, _, high = TRANSFER_RANGE
        notes.append(
            f"Heat transfer coefficient of a piece: {COEFFICIENT_AT_1_M_S:g} W/m2K at 1 m/s, as "
            f"speed to the power {SPEED_EXPONENT:g}, times {low:g} to {high:g}."
        )
    if scenario.equipment.dehumidifier_kg_h:
        coil = scenario.equipment.coil_dew_point_c
        notes.append(f"The dehumidifier dries to a dew point of {coil:g} +- {COIL_RANGE_K:g} C.")
    if not any(t.target_moisture_wb or t.target_water_activity for t in (options, *products)):
        notes.append("No target was given: dry means a water activity of 0.6.")
    if "price_per_kwh" not in options.model_fields_set:
        notes.append(f"Energy costs {options.price_per_kwh:g} a kWh.")
    if scenario.schedule.moves:
        door = scenario.schedule.door
        notes.append(f"Opening the door costs {door.minutes:g} min and {door.heat_kwh:g} kWh.")
    if flow := scenario.dryer.flow:
        notes += [f"Chamber: {note}" for note in flow.run.summary["assumptions"]]
    return [*notes, "The dryer is preheated, and its walls and trays store no heat."]
