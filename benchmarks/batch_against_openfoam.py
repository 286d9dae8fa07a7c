"""The batch model's air against OpenFOAM, solved anew with the sources of five moments.

python benchmarks/batch_against_openfoam.py FOLDER [CASE ...] [--mesh LEVEL]
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import drysim
from drysim.batch import Batch
from drysim.cfd.openfoam.solver_output import Reader
from drysim.cfd.results.sampling import Cells, interpolate
from drysim.cfd.results.zone_weights import zone_weights
from drysim.physics import air
from drysim.progress import silent

LOADS = {
    "qhx1800-heated": ("tangerine-peel", 2.2, 45),
    "crossflow-cabinet": ("apple", 10, 60),
    "fanless-cabinet": ("apple", 1.5, 50),
}
HOURS = 8
MOMENTS_H = (0.3, 1, 2, 4, 7)


def solved_anew(batch, seconds):
    """OpenFOAM's temperature and relative humidity at each zone, and the time that it took."""
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        solution = batch.scenario.dryer.flow.solve_moment(
            batch.moment(seconds), Path(folder, "case"), silent, vapour=True
        )
        ratio = Reader(solution.case).humidity_ratio(solution.checkpoint.iteration)
    mesh = solution.case.mesh
    zones = zone_weights(mesh.geometry, Cells.of_mesh(mesh))
    temperature, ratio = (interpolate(zones, field) for field in (solution.flow.temperature, ratio))
    humidity = air.relative_humidity(temperature, ratio, mesh.chamber.room.pressure_pa)
    return temperature, humidity, solution.converged, time.perf_counter() - started


def errors(batch, seconds):
    """The worst zone's error in K and in points of relative humidity; whether OpenFOAM settled,
    and its seconds."""
    temperature, humidity, *rest = solved_anew(batch, seconds)
    modelled = batch.data.isel(time=batch.step_at(seconds) + 1)
    kelvin = np.abs(modelled["air_temperature"].values.ravel() - temperature).max()
    points = 100 * np.abs(modelled["relative_humidity"].values.ravel() - humidity).max()
    return kelvin, points, *rest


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
            for hours in MOMENTS_H if name == "default" else MOMENTS_H[2:3]:
                kelvin, points, settled, took = errors(each, hours * 3600)
                solves.append(took)
                print(
                    (
                        f"{case}, {name}, {hours} h: {kelvin:.3f} K, {points:.2f} points, settled "
                        f"{settled}, {took:.0f} s"
                    ),
                    flush=True,
                )
            if name == "default":
                gain = np.mean(solves) * HOURS * 3 / seconds
                print(
                    f"{case}: {len(batch.scenario.flows)} flow(s), {seconds * 1000:.1f} ms, "
                    f"{gain:,.0f} times faster"
                )


if __name__ == "__main__":
    main()
