"""Accuracy on public data and known truths, and the time for a long logger file.

    python benchmarks/kinetics_data.py

The public data are found through DRYSIM_DATA (default ../shared/data).
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from drysim import kinetics

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("DRYSIM_DATA", ROOT.parent / "shared" / "data")) / "kinetics"
API = """import sys, drysim
curve = drysim.kinetics.read_curves(sys.argv[1])[0]
print(drysim.kinetics.fit(curve.time, curve.moisture_ratio, "page").intervals)"""


def nist():
    for name in ("Misra1a", "BoxBOD"):
        path = DATA / "nist-strd" / f"{name}.dat"
        certified = np.array(re.findall(r"b\d =.* (\S+) +(\S+) *$", path.read_text(), re.M), float)
        y, x = np.loadtxt(path, skiprows=60, unpack=True)
        fit = kinetics.fit(x, y, lambda x, b1, b2: b1 * (1 - np.exp(-b2 * x)))
        found = np.transpose([list(fit.parameters.values()), list(fit.standard_errors.values())])
        digits = -np.log10(np.abs(found / certified - 1).max(axis=0))
        print(f"{name}: parameters to {digits[0]:.1f} digits, standard errors to {digits[1]:.1f}")


def published_fits():
    (apple,) = kinetics.read_curves((DATA / "apple-50c").iterdir())
    for model in ("newton", "page", "henderson-pabis"):
        print("Apple:", kinetics.fit(apple.time / 60, apple.moisture_ratio, model))
    files = (DATA / "catfish-80c").iterdir()
    (fish,) = kinetics.read_curves(files, time="tempo_min", values="massa_peixe_kg")
    print("Catfish:", kinetics.fit(fish.time / 60, fish.moisture_ratio, "modified-page"))


def left_out():
    rice = kinetics.read_curves((DATA / "rice-nadu-samba").iterdir(), time_unit="s")
    potato = kinetics.read_curves((DATA / "potato-oven").iterdir(), initial_moisture_wb=0.8)
    # With 80 % initial moisture, an error in m / m0 is 0.8 of that in the moisture ratio.
    for name, curves, scale in (
        ("Nadu", rice[:3], 1),
        ("Samba", rice[3:], 1),
        ("Potato", potato, 0.8),
    ):
        folds = kinetics.leave_conditions_out(curves)
        for label, errors in (
            ("drysim", [fold.rmse for fold in folds]),
            ("Page alone", [fold.page_rmse for fold in folds]),
        ):
            shown = " ".join(f"{scale * error:.4f}" for error in errors)
            print(f"{name}, {label}: {shown}; mean {scale * np.mean(errors):.4f}")


def diffusivity():
    rng, seconds = np.random.default_rng(1), np.linspace(0, 6 * 3600, 25)
    for shape in ("slab", "cylinder", "sphere"):
        exact = kinetics.fick_series(1e-10 * seconds / 0.002**2, shape)
        noisy = [exact + rng.normal(0, 0.002, 25) for _ in range(200)]
        first, *rest = (
            kinetics.effective_diffusivity(seconds, y, 0.004, shape) for y in [exact, *noisy]
        )
        errors = np.abs([found.series.value / 1e-10 - 1 for found in rest])
        print(
            f"D, {shape}: series {first.series.value / 1e-10 - 1:+.0e} exact, worst of 200 noisy "
            f"{errors.max():.2%}; slope method {first.slope / 1e-10 - 1:+.1%} exact"
        )


def timed(label, arguments, folder):
    """Print the median time of three whole processes."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        seconds.append(time.perf_counter() - start)
    print(f"{label}: {np.median(seconds):.1f} s")


def logger(rows):
    seconds = np.arange(rows) * 28800 / rows
    noise = np.random.default_rng(1).normal(0, 0.02, (2, rows))
    mass = 20 + 80 * np.exp(-0.004 * (seconds / 60) ** 1.15) + noise[0]
    table = pd.DataFrame({"time_s": seconds, "mass_g": mass, "temperature_c": 50 + 10 * noise[1]})
    return "Dry mass (g),20\n" + table.round(4).to_csv(index=False)


def speed():
    files = {"example": (ROOT / "examples" / "simulated_weighings.csv").read_text()}
    files |= {f"{rows} rows": logger(rows) for rows in (100_000, 1_000_000)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "weighings.csv"
        command = ["-m", "drysim", "fit", path]
        for name, text in files.items():
            path.write_text(text)
            timed(f"{name}, Python, read and Page", ["-c", API, path], folder)
            for options in (["--model", "page", "--no-save"], ["--no-save"], []):
                timed(f"{name}, drysim fit {' '.join(options)}", [*command, *options], folder)


if __name__ == "__main__":
    nist()
    published_fits()
    left_out()
    diffusivity()
    speed()
