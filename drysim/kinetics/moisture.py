"""From one sample's masses or moisture contents to its moisture ratio."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from drysim.errors import InputError
from drysim.kinetics.constants import DIMENSIONS
from drysim.kinetics.curves import Curve, with_starts
from drysim.kinetics.data import Data
from drysim.kinetics.diffusion import AS_GOOD, rival_starts, series_model
from drysim.kinetics.fitting import rank
from drysim.kinetics.model import EQUILIBRIUM
from drysim.physics.moisture import dry_basis, moisture_ratio

_BELOW_DRY = -0.05  # A ratio may dip this far below zero by weighing noise alone.
_LEAST_LEVEL = 0.005


def _with_fitted_level(curve: Curve) -> Curve:
    """Fit the equilibrium of a curve that clearly levels off, which would else bend its start."""
    data = Data.of_curves([curve])
    # Diffusion has a longer tail than Page, which is no equilibrium.
    plain = next(iter(rank(data, ["page", *map(series_model, DIMENSIONS)]).fits), None)
    level = next(iter(rank(data, ["page"], free_equilibrium=True).fits), None)
    if not (plain and level and level.start and level.identifiable):
        return curve
    if not level.aicc + AS_GOOD < plain.aicc or level.parameters[EQUILIBRIUM] < _LEAST_LEVEL:
        return curve
    (curve,), ratio = with_starts([curve], level._starts), level.parameters[EQUILIBRIUM]
    note = (
        f"{curve.name}: it levels off, so an equilibrium moisture of "
        f"{ratio * (curve.initial_moisture_db or 0):.3g} kg/kg dry is fitted with its start."
    )
    bias = np.log(level.start.high / level.start.value)
    return replace(curve, equilibrium_ratio=ratio, start_bias=bias, notes=(*curve.notes, note))


def _from_fitted_start(curve: Curve) -> Curve:
    """A curve that is divided by its first weighing, as a ratio to its value at time 0."""
    if not (curve.is_mass_ratio or curve.equilibrium_ratio):
        curve = _with_fitted_level(curve)
    best, rivals = rival_starts(Data.of_curves([curve]), DIMENSIONS, curve.is_mass_ratio)
    if best is None:
        raise InputError(
            "it has no weighing at time 0, and the others do not determine one. Add it, or give "
            "the dry mass and the initial moisture."
        )
    # Diffusion loses water as the root of time at first, which late weighings may not rule out.
    for series in rivals:
        gap = abs(np.log(series._starts[0] / best._starts[0]))
        curve = replace(curve, start_bias=max(gap, curve.start_bias))
    note = f"{curve.name}: nothing was weighed at time 0, so the start is extrapolated."
    return replace(with_starts([curve], best._starts)[0], notes=(*curve.notes, note))


def as_moisture_ratio(raw: Curve, basis: Any, known: Mapping[str, float]) -> Curve:
    """Convert a curve that still holds masses [kg], moisture contents or ratios.

    `known` holds any of tare, dry_mass, initial_db, initial_wb and equilibrium_db.
    """
    values, dry_mass = raw.moisture_ratio, known.get("dry_mass", np.nan)
    initial = dry_basis(known["initial_wb"]) if "initial_wb" in known else known.get("initial_db")
    if basis == "mass":
        values = values - known.get("tare", 0.0)
        if values.min() <= 0:
            raise InputError("a mass is not above the tare. If it is net, put 'net' in its header.")
    if values.max() <= (dry_mass if basis == "mass" else 0):
        raise InputError("it holds no water. Check the dry mass, which is without the tare.")
    if values[-max(len(values) // 4, 1) :].mean() >= values[: max(len(values) // 4, 1)].mean():
        raise InputError(
            "its values do not fall with time, so it is no drying curve. Name the columns of mass "
            "or moisture with --values."
        )

    weighed, no_dry_mass = bool(raw.time[0] == 0), basis == "mass" and "dry_mass" not in known
    free_start = basis != "ratio" and not weighed and (initial is None or no_dry_mass)
    start = values[raw.time == raw.time[0]].mean() if weighed or free_start else np.nan
    if no_dry_mass and initial is None:
        ratio, initial_db = values / start, np.array(np.nan)
    else:
        ratio, initial_db = moisture_ratio(
            values, basis, start=start, initial_db=initial or np.nan, dry_mass=dry_mass
        )
    curve = replace(
        raw,
        moisture_ratio=ratio,
        initial_moisture_db=None if np.isnan(initial_db) else float(initial_db),
        is_mass_ratio=no_dry_mass and initial is None,
        normalised=basis != "ratio" and weighed,
        free_start=free_start,
        dry_mass_from_start=no_dry_mass and initial is not None,
    )
    if "equilibrium_db" in known:
        curve = with_equilibrium(curve, known["equilibrium_db"])
    if free_start:
        curve = _from_fitted_start(curve)
    if np.percentile(curve.moisture_ratio, 2, method="lower") < _BELOW_DRY:
        raise InputError(
            f"its moisture ratio falls to {curve.moisture_ratio.min():.3g}, below bone dry. Check "
            "the dry mass or initial moisture, and the tare."
        )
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
