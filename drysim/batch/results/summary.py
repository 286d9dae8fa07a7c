"""A batch in figures, with the units in their names."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.batch.calibration.effects import rate_of, transfer_of
from drysim.batch.results import remarks
from drysim.batch.results.balances import Balances, imbalance, until_dry
from drysim.batch.scenario import Scenario
from drysim.physics.moisture import wet_basis
from drysim.physics.units import HOUR, KWH

SAMPLES = 40
INTERVAL = (0.05, 0.95)


def summarise(balances: Balances, data: xr.Dataset, draws: Iterable[Scenario]) -> dict[str, Any]:
    scenario, load = balances.scenario, balances.scenario.load
    whole = balances if np.isfinite(balances.dry_at).all() else until_dry(scenario)
    hours = whole.tray_hours
    drawn = np.reshape([until_dry(one).tray_hours for one in draws], (-1, len(hours)))

    places = balances.places.reshape(load.kind.shape)
    final, dry_mass = balances.history.moisture[-1].reshape(load.kind.shape), places["dry_mass"]
    over_dried = np.maximum(np.minimum(places["target"], places["initial"]) - final, 0) * dry_mass
    excess, held = (final - places["target"]).max(axis=1), (dry_mass * final).sum(axis=1)
    loaded = np.flatnonzero(dry_mass.any(axis=1)).tolist()
    trays = [
        {
            "tray": tray + 1,
            "products": list(dict.fromkeys(filter(None, data["product"].values[tray].tolist()))),
            "mass_kg": float(load.mass[tray].sum()),
            "time_to_target_h": finite(hours[tray]),
            "interval_h": _interval(drawn[:, tray]),
            "final_moisture_wb": float(held[tray] / (dry_mass[tray].sum() + held[tray])),
            "final_water_activity": float(np.nanmax(data["water_activity"].values[-1, tray])),
            "over_dried_kg": float(over_dried[tray].sum()),
        }
        for tray in loaded
    ]

    energy = {name: float(joules.sum()) / KWH for name, joules in balances.purchased.items()}
    totals, total, finish = balances.totals, sum(energy.values()), float(hours.max())
    water, final_wb = totals["water_kg"]["evaporation"], wet_basis(final[dry_mass > 0])
    return {
        "format_version": 1,
        "dryer": scenario.dryer.name,
        "hours": scenario.schedule.hours,
        "reached": bool(finish <= scenario.schedule.hours),
        "time_to_target_h": finite(finish),
        "interval_h": _interval(drawn.max(axis=1)),
        "interval_level": round(INTERVAL[1] - INTERVAL[0], 2),
        "slowest_tray": 1 + max(loaded, key=lambda tray: (hours[tray], excess[tray])),
        "why_not": remarks.why_not(whole) if finish > scenario.schedule.hours else None,
        "targets": {
            product.label: float(wet_basis(each.record["target"]))
            for product, each in zip(load.products, scenario.prepared, strict=True)
        },
        "trays": trays,
        "final_moisture_wb": {
            name: float(getattr(final_wb, name)()) for name in ("mean", "std", "min", "max")
        },
        "unevenness_wb": whole.unevenness(),
        "over_dried_kg": float(over_dried.sum()),
        "max_product_temperature_c": balances.hottest_c,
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
        "warnings": remarks.warnings(balances, data),
        "assumptions": remarks.assumptions(scenario),
    }


def _calibrated(scenario: Scenario) -> dict[str, float]:
    """The constants that a calibration set for this batch."""
    if not (calibration := scenario.dryer.calibration):
        return {}
    found = {"wall loss (W/K)": calibration.wall_loss_w_k}
    for product in scenario.load.products:
        if transfer := transfer_of(calibration, product):
            found["heat transfer"] = transfer
        if entry := rate_of(calibration, product):
            found[f"rate of {entry.name}"] = entry.rate
    return {name: estimate.value for name, estimate in found.items() if estimate}


def finite(value: float) -> float | None:
    """For JSON, which has no infinity."""
    return float(value) if np.isfinite(value) else None


def _interval(hours: Array) -> list[float | None] | None:
    """An end is None where the target may never be reached."""
    return list(map(finite, np.quantile(hours, INTERVAL, method="nearest"))) if len(hours) else None
