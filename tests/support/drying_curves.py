"""Simulated drying experiments whose truth is known, and whether drysim's intervals hold it."""

import numpy as np
from scipy.optimize import brentq

from drysim import kinetics
from drysim.kinetics.moisture import as_moisture_ratio

ENERGY, NOISE, THICKNESS, INITIAL_DB, DRY_MASS = 30e3, 0.005, 0.004, 4.0, 0.02
TIME = 60 * np.array([0, 15, 30, 45, 60, 90, 120, 150, 180, 240, 300, 360.0])
RATE = 1 / 7200
"""At 60 C [1/s]."""
SHAPES = {
    "page": lambda reduced: np.exp(-(reduced**1.15)),
    "fick": lambda reduced: kinetics.fick_series(reduced / 3),
}
TRUTHS = {
    "Page, n = 1.15": SHAPES["page"],
    "Page, n = 0.8": lambda reduced: np.exp(-(reduced**0.8)),
    "slab": kinetics.fick_series,
    "sphere": lambda reduced: kinetics.fick_series(reduced, "sphere"),
    "two-term": lambda reduced: 0.75 * np.exp(-reduced) + 0.25 * np.exp(-6 * reduced),
}
DIFFUSIVITY = RATE / 3 * (THICKNESS / 2) ** 2
LATE = {
    "dry basis": ("db", {}),
    "wet basis": ("wb", {}),
    "mass, dry mass": ("mass", {"dry_mass": DRY_MASS}),
    "mass, initial moisture": ("mass", {"initial_db": INITIAL_DB}),
    "mass alone": ("mass", {}),
}


def weighings(rng, shape, time, celsius=60, spread=0.0):
    """The moisture ratio of one run, with noise."""
    log_rate = -ENERGY / 8.314462618 * (1 / (celsius + 273.15) - 1 / 333.15)
    rate = RATE * np.exp(log_rate + rng.normal(0, spread))
    return SHAPES[shape](rate * time) + rng.normal(0, NOISE, len(time))


def as_curve(ratio, time, kind="dry basis", celsius=60, name="run"):
    """The curve as the reader makes it from that kind of value."""
    basis, known = LATE[kind]
    moisture = INITIAL_DB * ratio
    values = {"db": moisture, "wb": moisture / (1 + moisture), "mass": DRY_MASS * (1 + moisture)}
    air = {"temperature": celsius + 273.15, "thickness": THICKNESS}
    return as_moisture_ratio(kinetics.Curve(name, time, values[basis], air), basis, known)


def activation_energies(rng, temperatures, spread, shape, models=None, first=0):
    """Each activation energy that a study reports, as value, low and high [kJ/mol].

    In order: from the diffusivities, across conditions, and the material's for diffusion; then
    `activation_energy` on the rate constants of Page fits.
    """
    celsius, time = 60 + 10 * (np.arange(temperatures) - (temperatures - 1) / 2), TIME[first:]
    curves = [
        as_curve(weighings(rng, shape, time, each, spread), time, celsius=each, name=f"T{each}x")
        for each in celsius
    ]
    (product,) = kinetics.analyse(curves, models=models).products
    pages = [kinetics.fit(c.time, c.moisture_ratio, "modified-page") for c in curves]
    line = kinetics.activation_energy(celsius + 273.15, [fit.parameters["k"] for fit in pages])
    found = [
        (product.arrhenius[0].line.energy, 1e3),
        (product.material.rate.activation_energy_kj_mol, 1),
        (product.material.diffusion.activation_energy_kj_mol, 1),
        (line.energy, 1e3),
    ]
    return np.array([np.array([x.value, x.low, x.high]) / unit for x, unit in found])


def late_start(rng, kind, shape="page", first=2, replicates=1, models=None):
    """Whether the intervals of a study without its `first` weighings hold the truth; NaN if none.

    In order: the start, Page's n, the time to a target, the diffusivity, the material's initial
    moisture and its curve after an hour.
    """
    time, spread = TIME[first:], 0.05 * (replicates > 1)
    curves = [
        as_curve(weighings(rng, shape, time, spread=spread), time, kind, name=f"A{number}")
        for number in range(1, replicates + 1)
    ]
    alone = kind == "mass alone"
    target = {"target_ratio": 0.36} if alone else {"target_moisture_wb": 0.8 / 1.8}
    study = kinetics.analyse(curves, models=models, **target)
    result, material = study.treatments[0], study.products[0].material
    fine = np.linspace(0, 6, 6001)
    finish = np.interp(-0.2, -SHAPES[shape](fine), fine) / RATE

    def holds(estimate, truth):
        return np.nan if estimate is None else estimate.low <= truth <= estimate.high

    found = np.full(6, np.nan)
    found[2] = holds(result.time_to_target, finish)
    if kind in ("dry basis", "wet basis", "mass, dry mass"):
        initial = np.mean([curve.initial_moisture_db for curve in result.treatment.curves])
        found[0] = holds(getattr(result.recommended, "start", None), INITIAL_DB / initial)
        found[4] = holds(material.piece.initial_moisture_wb, 0.8)
    if shape == "page":
        low, high = result.ranking["page"].intervals["n"]
        found[1] = low <= 1.15 <= high
    else:
        found[3] = holds(result.diffusivity and result.diffusivity.series, DIFFUSIVITY)
    if not alone:
        drawn = [material.curve.draw(rng).ratio(3600) for _ in range(100)]
        found[5] = abs(SHAPES[shape](3600 * RATE) - np.mean(drawn)) <= 1.96 * np.std(drawn)
    return found


def late_times(rng, kind, truth, models=None):
    """The intervals of the times to ratios of 0.1 and 0.2, as rows of low and high over the truth.

    The drying time is that to 0.1. Twelve weighings, even in the root of time, run from 3 to 20 %
    of it to 90 to 130 %, with noise of 0.2 to 1 % of the initial moisture.
    """
    ratio, targets = TRUTHS[truth], np.array([0.1, 0.2])
    true = [brentq(lambda x, r: ratio(x) - r, 0, 10, args=(each,)) for each in targets]
    first, last, noise = rng.uniform([0.03, 0.9, 0.002], [0.2, 1.3, 0.01])
    reduced = true[0] * np.linspace(first**0.5, last**0.5, 12) ** 2
    curve = as_curve(ratio(reduced) + rng.normal(0, noise, 12), reduced / RATE, kind)
    if curve.is_mass_ratio:
        targets = (1 + INITIAL_DB * targets) / (1 + INITIAL_DB)
    studies = [kinetics.analyse([curve], models=models, target_ratio=each) for each in targets]
    found = [study.treatments[0].time_to_target for study in studies]
    return np.array([[x.low, x.high] for x in found]) * RATE / np.c_[true]
