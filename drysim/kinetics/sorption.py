"""Isotherms fitted to measured equilibria."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, read_sheets
from drysim.kinetics import columns
from drysim.kinetics.constants import Isotherm
from drysim.kinetics.fitting import Data, Fit, FitError, fit_data
from drysim.kinetics.isotherms import ISOTHERMS, get_isotherm
from drysim.kinetics.ranking import rank_key
from drysim.kinetics.timeline import fill_down
from drysim.physics.moisture import dry_basis


@dataclass(frozen=True)
class Sorption:
    """Isotherms fitted to the points of one temperature [K, if known], best first."""

    fits: tuple[Fit, ...]
    best: Isotherm
    """The best that is identifiable and rises with activity. It converts both ways."""
    temperature: float | None = None


def fit_isotherm(
    water_activity: ArrayLike,
    moisture_db: ArrayLike,
    model: str | None = None,
    temperature: float | None = None,
) -> Sorption:
    """Fit 'gab', 'henderson' or 'oswin' (default: all three) to equilibrium moisture [kg/kg]."""
    if not np.all((np.asarray(water_activity) >= 0) & (np.asarray(water_activity) < 1)):
        raise InputError("Water activity must be at least 0 and below 1.")
    data, fits = Data.of(water_activity, moisture_db), []
    for name in [model] if model else ISOTHERMS:
        try:
            fits.append(fit_data(data, get_isotherm(name).moisture))
        except FitError:
            continue
    fits.sort(key=lambda fit: rank_key(fit.aicc, fit.reduced_chi_square))
    valid = [fit for fit in fits if get_isotherm(fit.model.name).is_valid(fit.scaled)]
    valid = [fit for fit in valid if np.isfinite(fit.uncertainty.covariance).all()]
    if not valid:
        raise FitError("No isotherm fits. It needs 4 or more points that rise with water activity.")
    best = next((fit for fit in valid if fit.identifiable), valid[0])
    covariance = (best.uncertainty.covariance + best.uncertainty.covariance.T) / 2
    isotherm = Isotherm(
        model=best.model.name,
        parameters=best.parameters,
        covariance=tuple(map(tuple, covariance.tolist())),
        basis="fitted",
    )
    return Sorption(tuple(fits), isotherm, temperature)


def _equilibria(sheet: Sheet) -> tuple[Array, Array, Array | None]:
    def said(column: Column) -> set[str]:
        return set(column.words)

    activities = [
        c
        for c in sheet.columns
        if said(c) & {"aw", "activity", "rh", "erh", "humidity"} or c.words == ("a", "w")
    ]
    moistures = [c for c in sheet.columns if columns.moisture_basis(c)]
    if len(activities) != 1 or len(moistures) != 1:
        raise InputError(
            f"{sheet.source}: an isotherm needs one column 'water_activity' and one column "
            f"'moisture_db' or 'moisture_wb'. {sheet.listing}"
        )
    activity = columns.fraction(activities[0], activities[0].numbers())
    moisture = moistures[0].numbers() * (moistures[0].unit(columns.PERCENT) or 1)
    if columns.moisture_basis(moistures[0]) == "wb":
        moisture = np.asarray(dry_basis(columns.fraction(moistures[0], moistures[0].numbers())))
    if (wrong := (moisture < 0) | (moisture > 5)).any():
        moistures[0].refuse(
            np.argmax(wrong), "is out of range. If it is percent, add % to the header."
        )
    heat = next((c for c in sheet.columns if columns.role(c) == "temperature"), None)
    temperature = fill_down(columns.in_si("temperature", heat, named=False)) if heat else None
    return activity, moisture, temperature


def read_isotherms(path: str | Path, encoding: str = "utf-8-sig") -> list[Sorption]:
    """Fit a table of water activity and moisture, for each of its temperatures."""
    found = []
    for sheet in read_sheets(path, encoding):
        activity, moisture, temperatures = _equilibria(sheet)
        measured = ~np.isnan(activity + moisture)
        named = columns.conditions_in_name(sheet.name).get("temperature")
        for level in [named] if temperatures is None else np.unique(temperatures).tolist():
            rows = measured if temperatures is None else measured & (temperatures == level)
            try:
                found.append(fit_isotherm(activity[rows], moisture[rows], temperature=level))
            except InputError as error:
                raise InputError(f"{sheet.source}: {error}") from None
    return found
