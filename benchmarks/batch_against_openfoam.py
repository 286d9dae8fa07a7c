"""The batch model's air against OpenFOAM, solved anew with the sources of five times.

python -m benchmarks.batch_against_openfoam FOLDER [CASE ...] [--mesh LEVEL]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import drysim
from drysim.batch import Batch
from tests.support.batch_air import errors

LOADS = {
    "qhx1800-heated": ("tangerine-peel", 2.2, 45),
    "crossflow-cabinet": ("apple", 10, 60),
    "fanless-cabinet": ("apple", 1.5, 50),
}
HOURS = 8
TIMES_H = (0.3, 1, 2, 4, 7)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(LOADS))
    parser.add_argument("--mesh", default="standard")
    options = parser.parse_args()
    for case in options.cases:
        material, mass, celsius = LOADS[case]
        dryer = drysim.Dryer.open(
            drysim.cfd.run(case, options.folder / f"{case}-{options.mesh}-1", mesh=options.mesh)
        )
        load, schedule = (
            drysim.Load.uniform(dryer, material, mass),
            drysim.Schedule.constant(celsius, hours=HOURS),
        )
        dryer.simulate(load, schedule)
        started = time.perf_counter()
        batch = dryer.simulate(load, schedule)
        seconds = time.perf_counter() - started
        batches = {"default": batch}
        if len(batch.scenario.flows) > 1:
            batches["frozen"] = Batch(replace(batch.scenario, flows=((0.0, dryer.network),)))
        for name, each in batches.items():
            solves = []
            for hours in TIMES_H if name == "default" else TIMES_H[2:3]:
                kelvin, points, converged, took = errors(each, hours * 3600)
                solves.append(took)
                off = f"{kelvin:.3f} K, {points:.2f} points, converged {converged}"
                print(f"{case}, {name}, {hours} h: {off}, {took:.0f} s", flush=True)
            if name == "default":
                gain = np.mean(solves) * HOURS * 3 / seconds
                print(
                    f"{case}: {len(batch.scenario.flows)} flow(s), {seconds * 1000:.1f} ms, "
                    f"{gain:,.0f} times faster"
                )


if __name__ == "__main__":
    main()
