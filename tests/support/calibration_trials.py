"""Simulated logs and weighings of a batch with known constants, and calibrations to them."""

import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from drysim import Load, Schedule
from drysim.batch import calibrate
from drysim.kinetics import load_material

TRUTHS = ((0.75, 1.4), (1.3, 0.75))
"""Factors on the material's rate and on the heat transfer."""
OFFSET_K, SCATTER_K, SCALE_SHARE, METER_SHARE = 0.2, 0.3, 0.01, 0.01


@dataclass(frozen=True)
class Trial:
    chamber: str
    true_walls: str
    material: str
    mass_kg: float
    hours: float
    probes: tuple[tuple[int, int], ...]
    """The tray and zone of five air probes, of which the middle one has the product probe too."""
    weighed: tuple[int, ...]


def true_batch(dryer, trial, rate, transfer):
    """The constants enter by the material and the load, so no code of the calibration makes it."""
    material = load_material(trial.material)
    factor = material.rate.factor.model_copy(update=dict.fromkeys(("value", "low", "high"), rate))
    factor = factor.model_copy(update={"basis": "given"})
    faster = material.model_copy(
        update={"rate": material.rate.model_copy(update={"factor": factor})}
    )
    load = Load.uniform(dryer, faster, trial.mass_kg, transfer_factor=transfer)
    return dryer.simulate(load, Schedule.constant(hours=trial.hours))


def described_batch(dryer, trial):
    load = Load.uniform(dryer, trial.material, trial.mass_kg)
    return dryer.simulate(load, Schedule.constant(hours=trial.hours))


def tray_masses(batch, seconds):
    """[g], by time and tray."""
    data = batch.data
    fresh = data["mass"] * (1 + data["moisture_db"]) / (1 + data["moisture_db"][0])
    return 1000 * fresh.sum("zone").interp(time=seconds).transpose("time", "tray").values


def write_measurements(folder, batch, trial, rng, *, meter=False):
    """A log of each minute, and hourly weighings. With `meter`, the fifth probe is the heater's."""
    data, minutes = batch.data, np.arange(1, trial.hours * 60 + 1)
    middles = np.append(0, (data.time.values[1:] + data.time.values[:-1]) / 2)

    def probed(name, tray, zone, times):
        values = np.interp(minutes * 60, times, data[name].sel(tray=tray, zone=zone)) - 273.15
        return values + rng.normal(0, OFFSET_K) + rng.normal(0, SCATTER_K, len(minutes))

    log = {"time (min)": minutes}
    for tray, zone in trial.probes[: 4 if meter else 5]:
        log[f"tray {tray} zone {zone} air (C)"] = probed("air_temperature", tray, zone, middles)
    tray, zone = trial.probes[2]
    log[f"tray {tray} zone {zone} product (C)"] = probed(
        "product_temperature", tray, zone, data.time
    )
    if meter:
        gain = rng.normal(1, METER_SHARE) + rng.normal(0, 0.05, len(minutes))
        log["heater (W)"] = gain * np.interp(minutes * 60, middles, data["heater_power"])
    hours = np.arange(trial.hours + 1)
    masses = tray_masses(batch, hours * 3600.0)
    masses = masses + rng.normal(0, SCALE_SHARE, masses.shape) * masses[0]
    weighings = {"time (h)": hours} | {f"tray {n} (g)": masses[:, n - 1] for n in trial.weighed}
    files = [Path(folder, name) for name in ("log.csv", "weighings.csv")]
    for file, table in zip(files, (log, weighings), strict=True):
        pd.DataFrame(table).round(2).to_csv(file, index=False)
    return files


def unseen_error(batch, truth, trial):
    """The rms error in moisture ratio, on the trays that were not weighed."""
    seconds = np.linspace(0, trial.hours * 3600, 49)
    ours, true = (
        each.data["moisture_ratio"]
        .mean("zone")
        .interp(time=seconds)
        .drop_sel(tray=[*trial.weighed])
        for each in (batch, truth)
    )
    return float(np.sqrt(((ours - true) ** 2).mean()))


def scores(coarse, true_dryer, trial, seeds, *, meter=False, truths=TRUTHS):
    """A row for each truth and seed: each constant's error, and whether its interval holds."""
    described, rows = described_batch(coarse, trial), []
    for rate, transfer in truths:
        truth = true_batch(true_dryer, trial, rate, transfer)
        for seed in range(seeds):
            with tempfile.TemporaryDirectory() as scratch:
                rng = np.random.default_rng([seed, round(100 * rate)])
                files = write_measurements(scratch, truth, trial, rng, meter=meter)
                started = time.process_time()
                fit = calibrate(described, files)
            row = {"seconds": time.process_time() - started}
            known = {"walls": true_dryer.network.wall_loss, "transfer": transfer, "rate": rate}
            for (name, true), found in zip(known.items(), fit.constants, strict=True):
                low, high = found["interval"] or (np.nan, np.nan)
                row |= {
                    name: (found["value"] or np.nan) / true - 1,
                    f"{name} held": low <= true <= high,
                }
            calibrated = described_batch(coarse.calibrated(fit.calibration), trial)
            before, after = (unseen_error(b, truth, trial) for b in (described, calibrated))
            rows.append(row | {"before": before, "after": after, "gain": before / after})
    return pd.DataFrame(rows)
