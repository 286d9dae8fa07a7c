"""From one sample's masses or moisture contents to its moisture ratio."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.kinetics.curves import Curve
from drysim.kinetics.ranking import fit_all
from drysim.physics.moisture import dry_basis

_BELOW_DRY = -0.05  # A ratio may dip this far below zero by weighing noise alone.


def _at_start(time: Array, values: Array) -> float:
    """The value at time zero, extrapolated from the early points if it was not measured."""
    if time[0] == 0:
        return float(values[time == 0].mean())
    early = slice(max(7, np.searchsorted(time, 0.25 * time[-1])))
    if np.ptp(values[early]) == 0:
        early = slice(None)
    fits = fit_all(time[early], values[early] / values[0], ["henderson-pabis", "scaled-page"]).fits
    best = next((fit for fit in fits if fit.identifiable), None)
    if best is None:
        raise InputError("it has no weighing at time 0, and too few to extrapolate one. Add it.")
    return float(best.predict(0) * values[0])


def as_moisture_ratio(raw: Curve, basis: str, known: Mapping[str, float]) -> Curve:
    """Convert a curve that still holds masses [kg], moisture contents or ratios.

    `known` holds any of tare, dry_mass, initial_db, initial_wb and equilibrium_db.
    """
    values, notes = raw.moisture_ratio, []
    initial = known.get("initial_db")
    if "initial_wb" in known:
        initial = float(dry_basis(known["initial_wb"]))
    if basis == "mass":
        values = values - known.get("tare", 0.0)
        if values.min() <= 0:
            raise InputError("a mass is not above the tare. If it is net, put 'net' in its header.")
        if "dry_mass" in known:
            values, basis = values / known["dry_mass"] - 1, "db"
    elif basis == "wb":
        values, basis = np.asarray(dry_basis(values)), "db"
    if values.max() <= 0:
        raise InputError("it holds no water. Check the dry mass, which is without the tare.")
    if values[-max(len(values) // 4, 1) :].mean() >= values[: max(len(values) // 4, 1)].mean():
        raise InputError(
            "its values do not fall with time, so it is no drying curve. Name the columns of mass "
            "or moisture with --values."
        )

    measured_start = raw.time[0] == 0
    if basis == "ratio":
        start = 1.0
    elif basis == "db" and initial is not None and not measured_start:
        start = initial
    else:
        start = _at_start(raw.time, values)
        if not measured_start:
            notes.append(
                f"{raw.name}: nothing was weighed at time 0, so the start is extrapolated, to "
                f"{start / values[0]:.4g} times the first value."
            )
    curve = replace(
        raw,
        moisture_ratio=values / start,
        initial_moisture_db=start if basis == "db" else initial,
        is_mass_ratio=basis == "mass",
        normalised=bool(basis != "ratio" and measured_start),
        notes=(*raw.notes, *notes),
    )
    if basis == "mass" and initial is not None:
        curve = curve.with_dry_fraction(1 / (1 + initial))
    if np.percentile(curve.moisture_ratio, 2, method="lower") < _BELOW_DRY:
        raise InputError(
            f"its moisture ratio falls to {curve.moisture_ratio.min():.3g}, below bone dry. Check "
            "the dry mass or initial moisture, and the tare."
        )
    if "equilibrium_db" in known:
        curve = with_equilibrium(curve, known["equilibrium_db"])
    return curve


def with_equilibrium(curve: Curve, moisture_db: float) -> Curve:
    if curve.initial_moisture_db is None:
        raise InputError(
            "an equilibrium moisture needs the initial moisture too. Give --initial-moisture-wb."
        )
    if moisture_db >= curve.initial_moisture_db:
        raise InputError(
            f"the equilibrium moisture, {moisture_db:.3g} kg/kg, is not below the initial "
            f"{curve.initial_moisture_db:.3g} kg/kg. Check both."
        )
    return replace(curve, equilibrium_ratio=moisture_db / curve.initial_moisture_db)
