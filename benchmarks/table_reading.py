"""CPU time to read a million rows, beside that of another checkout.

    python benchmarks/table_reading.py [OTHER_CHECKOUT]

All tables are simulated. Each time is the least of three runs, without the imports.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1_000_000
TIMED = """
import sys, time
from drysim.kinetics import read_curves
started = time.process_time()
read_curves(sys.argv[1])
print(time.process_time() - started)
"""


def tables():
    seconds = np.arange(ROWS)
    noise = np.random.default_rng(1).normal(0, 0.02, (2, ROWS))
    mass = (20 + 80 * np.exp(-4 * seconds / ROWS) + noise[0]).round(3)
    rest = {"mass_g": mass, "temperature_c": (50 + 10 * noise[1]).round(2)}
    logger = pd.DataFrame({"time_s": seconds, **rest})
    stamps = pd.Timestamp("2026-03-02") + pd.to_timedelta(seconds, "s")
    samples = {"sample": seconds % 100, "time_s": seconds // 100}
    yield "A logger", logger.to_csv(index=False)
    yield "With decimal commas", logger.to_csv(index=False, sep=";", decimal=",")
    yield "With dates", pd.DataFrame({"date": stamps, **rest}).to_csv(index=False)
    yield "With a clock", pd.DataFrame({"time": stamps.time, **rest}).to_csv(index=False)
    yield "100 samples", pd.DataFrame(samples | rest).to_csv(index=False)


def cpu_seconds(checkout, path):
    command, names = [sys.executable, "-c", TIMED, path], os.environ | {"PYTHONPATH": checkout}
    return min(float(subprocess.check_output(command, env=names, cwd=path.parent)) for _ in "123")


if __name__ == "__main__":
    checkouts = [str(Path(each).resolve()) for each in [Path(__file__).parents[1], *sys.argv[1:]]]
    print("Table", *checkouts, sep=" | ")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        for name, text in tables():
            path.write_text(text)
            print(name, *(f"{cpu_seconds(each, path):.2f} s" for each in checkouts), sep=" | ")
