"""Fit a dryer to one measured batch, and predict a heavier load with it."""

from pathlib import Path

import drysim
from drysim.batch import calibrate
from drysim.batch.file import BatchFile

folder = Path(__file__).with_name("calibration")  # its measurements are simulated
measured = BatchFile.read(folder / "batch.toml").simulate()
fit = calibrate(measured, [folder / "log.csv", folder / "weighings.csv"])
for constant in fit.constants:
    print("{name}: {value} ({status}), within {interval}".format(**constant))

described = measured.scenario.dryer
for name, dryer in ("described", described), ("calibrated", described.calibrated(fit.calibration)):
    load = drysim.Load.uniform(dryer, "tangerine-peel", mass_kg=2.5)
    summary = dryer.simulate(load, drysim.Schedule.constant(temperature_c=50, hours=12)).summary
    low, high = summary["interval_h"]
    print(f"As {name}: dry after {summary['time_to_target_h']:.1f} h ({low:.1f} to {high:.1f} h)")
