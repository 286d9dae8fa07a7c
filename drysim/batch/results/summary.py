"""A batch in figures, with the units in their names."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.batch.results.balances import JOULES_PER_KWH, Balances, imbalance
from drysim.batch.scenario import COIL_RANGE_K, TRANSFER_RANGE, Scenario
from drysim.batch.schedule import HOUR
from drysim.batch.solver.step import HEAT
from drysim.batch.solver.time_loop import Unbalanced
from drysim.physics import air
from drysim.physics.moisture import wet_basis
from drysim.physics.rate_law import CONDITIONS
from drysim.physics.transfer import COEFFICIENT_AT_1_M_S, SPEED_EXPONENT

SAMPLES = 40
INTERVAL = (0.05, 0.95)
_WARM_ENOUGH = 1.0
_FIRST_SWING_S = 120
"""The air swings for a moment as the load goes in, which says nothing of the heater."""
_MOSTLY_AIR = 0.3
_NEAR_ENOUGH = {
    "temperature": ("air_temperature", 3),
    "speed": ("air_speed", 0.2),
    "humidity": ("relative_humidity", 5),
}
"""How far a batch's typical air may lie from a material's tests, in its file's units,
unremarked."""


def until_dry(scenario: Scenario) -> Balances:
    """The batch up to the moment when all is dry, if need be past the end of its schedule."""
    try:
        return Balances(scenario, *scenario.run(until_dry=True))
    except Unbalanced:
        return Balances(scenario, *replace(scenario, step=scenario.step / 5).run(until_dry=True))


def summarise(balances: Balances, data: xr.Dataset, samples: int, seed: int) -> dict[str, Any]:
    scenario, places, history = balances.scenario, balances.places, balances.history
    shape, loaded = scenario.load.kind.shape, places["dry_mass"] > 0
    whole = balances if np.isfinite(balances.dry_at).all() else until_dry(scenario)
    hours = whole.dry_at.reshape(shape).max(axis=1) / HOUR
    drawn = np.array(
        [
            until_dry(one).dry_at.reshape(shape).max(axis=1) / HOUR
            for one in scenario.samples(samples, seed)
        ]
    ).reshape(-1, shape[0])

    final, dry_mass = history.moisture[-1], places["dry_mass"]
    over_dried = (np.maximum(places["target"] - final, 0) * dry_mass).reshape(shape)
    excess = (final - places["target"]).reshape(shape).max(axis=1)
    trays: list[dict[str, Any]] = []
    for index, zones in enumerate(loaded.reshape(shape)):
        if zones.any():
            dry, water = (
                values.reshape(shape)[index].sum() for values in (dry_mass, dry_mass * final)
            )
            trays.append(
                {
                    "tray": index + 1,
                    "products": list(dict.fromkeys(data["product"].values[index, zones].tolist())),
                    "mass_kg": float(scenario.load.mass[index].sum()),
                    "time_to_target_h": _finite(hours[index]),
                    "interval_h": _interval(drawn[:, index]),
                    "final_moisture_wb": float(water / (dry + water)),
                    "final_water_activity": float(
                        np.nanmax(data["water_activity"].values[-1, index])
                    ),
                    "over_dried_kg": float(over_dried[index].sum()),
                }
            )

    energy = {
        name: float(joules.sum()) / JOULES_PER_KWH for name, joules in balances.purchased.items()
    }
    totals, total, finish = balances.totals(), sum(energy.values()), float(hours.max())
    water, final_wb = totals["water_kg"]["evaporation"], wet_basis(final[loaded])
    return {
        "format_version": 1,
        "dryer": scenario.dryer.name,
        "hours": scenario.schedule.hours,
        "reached": bool(finish <= scenario.schedule.hours),
        "time_to_target_h": _finite(finish),
        "interval_h": _interval(drawn.max(axis=1)),
        "interval_level": round(INTERVAL[1] - INTERVAL[0], 2),
        "slowest_tray": max(
            trays, key=lambda row: (hours[row["tray"] - 1], excess[row["tray"] - 1])
        )["tray"],
        "why_not": _why_not(whole) if finish > scenario.schedule.hours else None,
        "targets": {
            product.label: float(wet_basis(each.record["target"]))
            for product, each in zip(scenario.load.products, scenario.prepared, strict=True)
        },
        "trays": trays,
        "final_moisture_wb": {
            name: float(getattr(final_wb, name)()) for name in ("mean", "std", "min", "max")
        },
        "unevenness_wb": whole.unevenness(),
        "over_dried_kg": float(over_dried.sum()),
        "max_product_temperature_c": float(history.temperature[:, loaded].max() - air.ZERO_CELSIUS),
        "max_relative_humidity": float(data["relative_humidity"].max()),
        "water_removed_kg": water,
        "energy_kwh": total,
        "energy_by_use_kwh": energy,
        "energy_to_target_kwh": whole.energy_until(finish * HOUR) if np.isfinite(finish) else None,
        "kwh_per_kg_water": total / water if water > 1e-9 else None,
        "cost": total * scenario.options.price_per_kwh,
        "balances": totals,
        "water_imbalance": imbalance(totals["water_kg"]),
        "energy_imbalance": imbalance(totals["heat_kwh"]),
        "calibrated": _calibrated(scenario),
        "flow_solutions": len(scenario.flows),
        "warnings": _warnings(balances, data, totals["water_kg"]["condensation"]),
        "assumptions": _assumptions(scenario),
    }


def _calibrated(scenario: Scenario) -> dict[str, float]:
    """The constants that a calibration set for this batch."""
    if not (calibration := scenario.dryer.calibration):
        return {}
    found = {"wall loss (W/K)": calibration.wall_loss_w_k}
    for product in scenario.load.products:
        if transfer := calibration.transfer_of(product):
            found["heat transfer"] = transfer
        if entry := calibration.rate_of(product):
            found[f"rate of {entry.name}"] = entry.rate
    return {name: estimate.value for name, estimate in found.items() if estimate}


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None


def _interval(hours: Array) -> list[float | None] | None:
    """An end is None where the target may never be reached."""
    return (
        list(map(_finite, np.quantile(hours, INTERVAL, method="nearest"))) if len(hours) else None
    )


def _why_not(whole: Balances) -> str:
    scenario, history = whole.scenario, whole.history
    if np.isfinite(finish := whole.dry_at.max()):
        return (
            "The schedule is too short: with its last settings held, all is dry after "
            f"{finish / HOUR:.1f} h."
        )
    place = int((history.moisture[-1] - whole.places["target"]).argmax())
    product = scenario.load.products[whole.places["table"][place]]
    temperature, ratio = history.readings[-1, :, history.position[-1, place]]
    humidity = air.relative_humidity(temperature, ratio, scenario.equipment.room.pressure_pa)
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
        f"{temperature - air.ZERO_CELSIUS:.0f} C "
        f"and {humidity:.0%} relative humidity, and the target needs well under {needed:.0%}. Heat "
        "the air more, bring in more fresh air, or dehumidify."
    )


def _warnings(balances: Balances, data: xr.Dataset, condensation: float) -> list[str]:
    scenario, history, warnings = balances.scenario, balances.history, []
    seconds = np.diff(history.time)
    for index, product in enumerate(scenario.load.products):
        holds = scenario.load.kind == index
        # Weighted by the water that leaves, since the air matters only while it dries something.
        weights = np.abs(balances.evaporated[:, holds.ravel()]) + 1e-30
        warnings += product.material.outside_range(thickness=product.thickness)
        if (calibration := scenario.dryer.calibration) and not calibration.rate_of(product):
            warnings.append(f"The calibration has no rate for {product.label} ({product.model}).")
        for name, (key, near) in _NEAR_ENOUGH.items():
            typical = float(np.average(data[key].values[1:, holds], weights=weights))
            span = getattr(product.material.valid_range, CONDITIONS[name].key)
            if span and not span[0] - near <= CONDITIONS[name].shown(typical) <= span[1] + near:
                warnings += product.material.outside_range(**{name: typical})
    if scenario.equipment.has_thermostat:
        port, middle = scenario.flows[0][1].heater_port, history.time[1:] - seconds / 2
        wanted = np.nan_to_num(
            scenario.schedule.setting("temperature_c", middle),
            nan=scenario.equipment.setpoint_c or 0,
        )
        off = history.readings[:, HEAT, port] - air.ZERO_CELSIUS - wanted
        off[history.time[1:] <= _FIRST_SWING_S] = 0
        for sign, words in (
            (-1, "The heater is at its limit, and the sensor is up to {:.0f} K too cool"),
            (1, "The heater is off, yet the sensor is up to {:.0f} K too warm"),
        ):
            if (missed := seconds[sign * off > _WARM_ENOUGH].sum()) > 0.02 * seconds.sum():
                warnings.append(f"{words.format((sign * off).max())}, for {missed / HOUR:.1f} h.")
    if (wettest := float(data["humidity_ratio"].max())) > _MOSTLY_AIR:
        warnings.append(
            f"The air holds up to {wettest:.2g} kg of vapour a kg. The model takes it as "
            "mostly dry air, and is rough there."
        )
    if -condensation > 0.005 * np.abs(balances.evaporated).sum():
        warnings.append(
            f"{-condensation:.2g} kg of water condenses on the walls or as mist, and is taken "
            "to drain."
        )
    return warnings


def _assumptions(scenario: Scenario) -> list[str]:
    notes, options = [], scenario.options
    for material in {
        product.material.name: product.material for product in scenario.load.products
    }.values():
        if keys := [key for key, constant in material.constants() if constant.basis == "assumed"]:
            notes.append(f"{material.name}: {', '.join(keys)}.")
    calibration = scenario.dryer.calibration
    if calibration and any(map(calibration.rate_of, scenario.load.products)):
        notes.append(
            f"This lot's rate is within {calibration.lot_to_lot:.0%} of the calibrated one's."
        )
    is_fitted = calibration and calibration.transfer_factor
    if not (is_fitted or all(product.transfer_factor for product in scenario.load.products)):
        low, _, high = TRANSFER_RANGE
        notes.append(
            f"Heat transfer to a piece: {COEFFICIENT_AT_1_M_S:g} W/m2K at 1 m/s, as speed to the "
            f"power {SPEED_EXPONENT:g}, times {low:g} to {high:g}."
        )
    if scenario.equipment.dehumidifier_kg_h:
        notes.append(
            "The dehumidifier dries to a dew point of "
            f"{scenario.equipment.coil_dew_point_c:g} +- {COIL_RANGE_K:g} C."
        )
    targets = [options, *scenario.load.products]
    if not any(t.target_moisture_wb or t.target_water_activity for t in targets):
        notes.append("No target was given: dry means a water activity of 0.6.")
    if "price_per_kwh" not in options.model_fields_set:
        notes.append(f"Energy costs {options.price_per_kwh:g} a kWh.")
    if scenario.schedule.moves:
        notes.append(
            "Opening the door costs {minutes:g} min and {heat_kwh:g} kWh.".format(
                **dict(scenario.schedule.door)
            )
        )
    if flow := scenario.dryer.flow:
        notes += [f"Chamber: {note}" for note in flow.run.summary["assumptions"]]
    return [*notes, "The dryer is preheated, and its walls and trays store no heat."]
