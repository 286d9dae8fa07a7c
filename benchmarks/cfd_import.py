"""Export a run and import it again: are the regions the same, and how long does it take?

    python benchmarks/cfd_import.py RUN

Random points stand for another program's mesh. Times are the processor's, report included.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import drysim
from drysim.cfd.imported_run import import_results

FLUENT = "nodenumber, x-coordinate, y-coordinate, z-coordinate, temperature, velocity-magnitude"


def random_points(run, count, file):
    bounds = run.geometry.bounds
    points = np.random.default_rng(0).uniform(bounds.low, bounds.high, (count, 3))
    air = run.sample(*points.T)
    rows = np.column_stack([np.arange(count) + 1, points, air.temperature, air.speed])
    np.savetxt(file, rows, ["%10d", *["%16.9E"] * 5], ",", header=FLUENT, comments="")
    return file


if __name__ == "__main__":
    run = drysim.cfd.Run(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        sources = {
            name: drysim.cfd.export(run, Path(scratch, name), trays=name == "trays.csv")
            for name in ("air.vtu", "air.xdmf", "air.csv", "trays.csv")
        }
        sources["the OpenFOAM case"] = run.folder / "openfoam"
        for count in (100_000, 1_000_000):
            sources[f"{count:,} points"] = random_points(run, count, Path(scratch, str(count)))
        for name, source in sources.items():
            started = time.process_time()
            again = import_results(source, run.chamber, Path(scratch, "again")).trays
            seconds = time.process_time() - started
            warmth, speed = (
                float(np.sqrt(((again[key] - run.trays[key]) ** 2).mean()))
                for key in ("temperature", "speed")
            )
            print(
                f"{name:18} {seconds:5.1f} s; rms {warmth:.1g} K, {speed:.1g} m/s; "
                f"{int(again.region.max())} regions for {int(run.trays.region.max())}, with "
                f"{float((again.region == run.trays.region).mean()):.1%} of the labels the same"
            )
