"""Isotherms fitted to measured equilibria."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drysim.checks import check_numbers
from drysim.errors import InputError
from drysim.kinetics.constants import Isotherm
from drysim.kinetics.data import Data
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.fitting import FitError, fit_data
from drysim.kinetics.goodness import rank_key
from drysim.kinetics.isotherms import ISOTHERMS, get_isotherm
from drysim.physics.rate_law import check_condition


@dataclass(frozen=True)
class Sorption:
    """Isotherms fitted to the points of one temperature [K, if known], best first."""

    fits: tuple[Fit, ...]
    best: Isotherm
    """The best that is identifiable and rises with activity. It converts both ways."""
    temperature: float | None = None
    branch: str = ""
    """'adsorption' or 'desorption', if the table says which."""
    notes: tuple[str, ...] = ()


def fit_isotherm(
    water_activity: ArrayLike,
    moisture_db: ArrayLike,
    model: str | None = None,
    temperature: float | None = None,
) -> Sorption:
    """Fit sorption isotherms to equilibrium moisture contents.

    Parameters
    ----------
    water_activity : array_like
        From 0 to below 1 [-].
    moisture_db : array_like
        The equilibrium moisture at each activity [kg/kg dry].
    model : {"gab", "henderson", "oswin"}, optional
        By default all three are fitted, and ranked by AICc.
    temperature : float, optional
        Of the measurements [K]. `analyse` takes the isotherm nearest to each curve's.

    Returns
    -------
    Sorption
        `fits`, best first, and `best`, which has `moisture(water_activity)` and
        `water_activity(moisture_db)`.

    References
    ----------
    All are second hand, from the reference lists of open-source drying programs.

    .. [1] GAB: Anderson (1946), J. Am. Chem. Soc. 68:686; de Boer (1953); Guggenheim (1966).
    .. [2] Henderson (1952), A basic concept of equilibrium moisture, Agric. Eng. 33(1):29-32.
    .. [3] Oswin (1946), The kinetics of package life. III. The isotherm, J. Soc. Chem. Ind.
       65(12):419-421.

    Examples
    --------
    >>> oswin = fit_isotherm([0.2, 0.4, 0.6, 0.8], [0.06, 0.1, 0.16, 0.3], "oswin").best
    >>> float(oswin.moisture(0.5).round(2))
    0.13
    """
    if (check_numbers("Water activity", water_activity, 0, 1) == 1).any():
        raise InputError("Water activity must be below 1.")
    check_numbers("moisture_db", moisture_db, 0, 5, "kg/kg")
    if temperature is not None:
        check_condition("temperature", temperature)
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
    covariance = (best.uncertainty.covariance + best.uncertainty.covariance.T)[:-1, :-1] / 2
    isotherm = Isotherm(
        model=best.model.name,
        parameters=best.parameters,
        covariance=tuple(map(tuple, covariance.tolist())),
        basis="fitted",
    )
    return Sorption(tuple(fits), isotherm, temperature)
