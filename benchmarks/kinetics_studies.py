"""How often a whole study's 95 % intervals hold the truth: few runs, and late starts.

python -m benchmarks.kinetics_studies energies|starts|times [--runs 200] [--seed 1] [--model page]
"""

import argparse
import warnings
from itertools import product
from unittest.mock import patch

import numpy as np

from tests.support.drying_curves import (
    ENERGY,
    LATE,
    SHAPES,
    TRUTHS,
    activation_energies,
    late_start,
    late_times,
)


def energies(runs, seed, models):
    print("Coverage, % (median width, kJ/mol): diffusivities, rate, diffusion, activation_energy")
    for index, (shape, count, spread) in enumerate(product(SHAPES, (3, 4, 5), (0, 0.05, 0.1))):
        rng = np.random.default_rng([seed, index])
        _, low, high = np.transpose(
            [activation_energies(rng, count, spread, shape, models) for _ in range(runs)]
        )
        held = 100 * np.mean((low <= ENERGY / 1e3) & (high >= ENERGY / 1e3), axis=1)
        cells = zip(held, np.median(high - low, axis=1), strict=True)
        scores = "".join(f"{share:8.1f} ({width:4.1f})" for share, width in cells)
        print(f"{shape}, {count} temperatures, {spread:4.0%}{scores}", flush=True)


def starts(runs, seed, models):
    print(f"{'Coverage, %':50}  start      n   time      D     M0  curve")
    cases = [(kind, "page", 2, 1) for kind in LATE] + [
        ("dry basis", "page", 4, 1),
        ("dry basis", "page", 2, 3),
        ("mass, initial moisture", "page", 2, 3),
        ("dry basis", "fick", 2, 1),
        ("dry basis", "fick", 2, 3),
    ]
    for index, case in enumerate(cases):
        rng = np.random.default_rng([seed, index])
        with warnings.catch_warnings(action="ignore"):  # Not every case has every interval.
            shares = np.nanmean([late_start(rng, *case, models) for _ in range(runs)], axis=0)
        name = "{}, {}, {} missed, {} run(s)".format(*case)
        print(f"{name:50}" + "".join(f"{100 * share:7.1f}" for share in shares), flush=True)


def times(runs, seed, models):
    print("Coverage, % (median width, % of the time): to a ratio of 0.1, and of 0.2")
    kinds = ("dry basis", "mass, initial moisture", "mass alone")
    for index, (truth, kind) in enumerate(product(TRUTHS, kinds)):
        rng = np.random.default_rng([seed, index])
        low, high = np.transpose([late_times(rng, kind, truth, models) for _ in range(runs)])
        held = 100 * np.mean((low <= 1) & (high >= 1), axis=1)
        cells = zip(held, 100 * np.median(high - low, axis=1), strict=True)
        scores = "".join(f"{share:8.0f} ({width:3.0f})" for share, width in cells)
        print(f"{truth:16}{kind:24}{scores}", flush=True)


def main():
    studies = {"energies": energies, "starts": starts, "times": times}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=studies)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--model", action="append", help="fit only this one, which is quicker")
    options = parser.parse_args()
    # Cross-validation takes most of a study's time, and no interval depends on it.
    with patch("drysim.kinetics.study.leave_conditions_out", return_value=[]):
        studies[options.what](options.runs, options.seed, options.model)


if __name__ == "__main__":
    main()
