"""The two validation cases against their measurements, at every mesh level.

python benchmarks/cfd_validation.py DATA_FOLDER [--pictures docs/images]
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import drysim
from drysim.chamber.grid import LEVELS
from drysim.report.kit.page import new_figure

INLET_SPEED = 0.455
CAVITY_HEIGHTS = (30, 40, 50, 60, 70)


class Profile(NamedTuple):
    title: str
    position: np.ndarray
    measured: np.ndarray
    simulated: np.ndarray


def rms_error(profiles):
    return float(
        np.sqrt(np.mean(np.concatenate([p.simulated - p.measured for p in profiles]) ** 2))
    )


def annex20_profiles(run, data):
    """Horizontal velocity over the inlet's, along the four measured lines."""
    table = pd.read_csv(data / "cfd/annex20-restivo/Restivo.csv")
    lines = {
        "Along y = 0.084 m": lambda s: (s, 0.084),
        "Along y = 2.916 m": lambda s: (s, 2.916),
        "Up x = 3 m": lambda s: (3, s),
        "Up x = 6 m": lambda s: (6, s),
    }
    profiles = []
    for index, (title, place) in enumerate(lines.items()):
        position, measured = table.iloc[:, 2 * index : 2 * index + 2].dropna().values.T
        x, y = place(position)
        simulated = run.sample(x - 4.5, y, 0)["velocity"].sel(component="x").values
        profiles.append(Profile(title, position, measured / INLET_SPEED, simulated / INLET_SPEED))
    return profiles


def cavity_profiles(run, data, quantity):
    """Temperature [C] or vertical velocity [m/s] across the cavity."""
    profiles = []
    for percent in CAVITY_HEIGHTS:
        file = data / f"cfd/betts-bokhari/m{quantity[0]}_z0_{percent}_lo.dat"
        position, measured = np.loadtxt(file).T
        # A few readings are listed just past the hot wall.
        air = run.sample(np.clip(position, 0, 76) / 1000 - 0.038, 2.18 * percent / 100, 0)[quantity]
        simulated = air.sel(component="y") if quantity == "velocity" else air - 273.15
        profiles.append(Profile(f"{percent} % of the height", position, measured, simulated.values))
    return profiles


def plot(rows, xlabel, file):
    figure = new_figure(12, 2.7 * len(rows) + 0.2)
    grid = figure.subplots(len(rows), len(next(iter(rows.values()))), squeeze=False, sharey="row")
    for panels, (ylabel, profiles) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(ylabel)
        for axes, profile in zip(panels, profiles, strict=True):
            axes.plot(profile.position, profile.measured, "ko", markersize=3, label="measured")
            axes.plot(profile.position, profile.simulated, "C3", label="simulated")
            axes.set(title=profile.title, xlabel=xlabel)
    grid[0, 0].legend()
    figure.savefig(file, dpi=80)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--pictures", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for level in LEVELS:
            room = drysim.cfd.run("annex20-room", Path(scratch, "room"), mesh=level)
            lines = annex20_profiles(room, options.data)
            each = ", ".join(f"{rms_error([line]):.3f}" for line in lines)
            print(
                f"{level}: room, {room.summary['cells']} cells: {rms_error(lines):.4f} u0 ({each})"
            )

            cavity = drysim.cfd.run("betts-bokhari-cavity", Path(scratch, "cavity"), mesh=level)
            warmth, rise = (
                cavity_profiles(cavity, options.data, q) for q in ("temperature", "velocity")
            )
            air = cavity.summary["air"]
            conductivity = air["viscosity_m2_s"] * air["density_kg_m3"] * 1006 / 0.71
            flux = cavity.summary["heat_gains_w"]["walls.right"] / (2.18 * 0.52)
            print(
                f"{level}: cavity, {cavity.summary['cells']} cells: {rms_error(warmth):.2f} K, "
                f"{rms_error(rise):.4f} m/s, Nusselt {flux * 0.076 / (conductivity * 19.6):.2f}"
            )
            if options.pictures and level == "standard":
                plot({"u / u0": lines}, "Position (m)", options.pictures / "annex20.png")
                rows = {"Temperature (°C)": warmth, "Vertical velocity (m/s)": rise}
                plot(rows, "From the cold wall (mm)", options.pictures / "cavity.png")


if __name__ == "__main__":
    main()
