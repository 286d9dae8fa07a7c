"""The QHX-1800 before and after the change that evens its airflow, on three meshes.

    drysim cfd sweep examples/sweeps/even-airflow.toml --confirm standard
    python benchmarks/cfd_sweep_showcase.py SWEEP [--fine BEFORE AFTER] [--picture FILE]

Without `--fine`, which names two finished runs, it solves them into runs/.
"""

import argparse
from pathlib import Path

import pandas as pd

import drysim
from drysim.plan.sweeps.metrics import air_figures
from drysim.report.kit.page import save_figure
from drysim.report.sweep.page import profile_figure


def figures(run):
    dryer = drysim.Dryer.open(run)
    load = drysim.Load.uniform(dryer, "tangerine-peel", mass_kg=2.2)
    batch = dryer.simulate(load, drysim.Schedule.constant(hours=24)).summarise(samples=0)
    dried = {name: batch[name] for name in ("time_to_target_h", "energy_to_target_kwh")}
    return air_figures(run.chamber, run.summary, run.trays) | dried


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=drysim.cfd.Sweep)
    parser.add_argument("--fine", nargs=2, type=drysim.cfd.Run)
    parser.add_argument("--picture", type=Path)
    arguments = parser.parse_args()
    sweep, cases = arguments.sweep, ("qhx1800", "qhx1800-even")
    if arguments.picture:
        figure = profile_figure(sweep.summary, sweep.data, sweep.confirmation)
        save_figure(figure, arguments.picture)
    fine = arguments.fine or [drysim.cfd.run(case, mesh="fine") for case in cases]
    columns = {("fine", case): figures(run) for case, run in zip(cases, fine, strict=True)}
    names = list(columns["fine", cases[0]])
    swept = {
        (data.attrs["mesh"], f"design {n}"): {name: data[name].loc[n].item() for name in names}
        for data in (sweep.data, sweep.confirmation)
        for n in (0, sweep.best)
    }
    print(pd.DataFrame(swept | columns).round(3).to_string())


if __name__ == "__main__":
    main()
