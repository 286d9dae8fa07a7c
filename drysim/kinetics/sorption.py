"""Isotherms fitted to measured equilibria."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drysim.errors import InputError
from drysim.kinetics.constants import Isotherm
from drysim.kinetics.fitting import Data, Fit, FitError, fit_data
from drysim.kinetics.isotherms import ISOTHERMS, get_isotherm
from drysim.kinetics.ranking import rank_key


@dataclass(frozen=True)
class Sorption:
    """Isotherms fitted to the points of one temperature [K, if known], best first."""

    fits: tuple[Fit, ...]
    best: Isotherm
    """The best that is identifiable and rises with activity. It converts both ways."""
    temperature: float | None = None
    branch: str = ""
    """'adsorption' or 'desorption', if the table says which."""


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
