"""The two validation cases against their measurements, at every mesh level.

python -m benchmarks.cfd_validation DATA_FOLDER [--pictures docs/images]
"""

import argparse
import tempfile
from pathlib import Path

import drysim
from drysim.chamber.grid import LEVELS
from drysim.report.kit.page import new_figure
from tests.support.measured_flows import annex20_profiles, cavity_profiles, rms_error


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
