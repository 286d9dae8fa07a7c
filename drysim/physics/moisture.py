"""Moisture content on the dry and the wet basis, and the moisture ratio."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_choice, checks_first
from drysim.errors import InputError


# Weighing noise may take a moisture a little below zero.
@checks_first(-0.2, 1 - 1e-9, "as a fraction")
def dry_basis(moisture_wb: Any) -> Any:
    """Convert a moisture content from the wet basis to the dry basis.

    Parameters
    ----------
    moisture_wb : float or array
        Water over total mass, from 0 to below 1 [kg/kg].

    Returns
    -------
    float or array
        Water over dry matter [kg/kg].

    Examples
    --------
    >>> dry_basis(0.75)
    3.0
    """
    if np.any(moisture_wb > 1):
        raise InputError("A wet-basis moisture must be a fraction below 1: 80 % is 0.8.")
    return moisture_wb / (1 - moisture_wb)


@checks_first(-0.5, np.inf, "kg/kg")
def wet_basis(moisture_db: Any) -> Any:
    """Convert a moisture content from the dry basis to the wet basis.

    Parameters
    ----------
    moisture_db : float or array
        Water over dry matter [kg/kg].

    Returns
    -------
    float or array
        Water over total mass [kg/kg].
    """
    return moisture_db / (1 + moisture_db)


def moisture_ratio(
    values: ArrayLike,
    basis: Literal["mass", "db", "wb", "ratio"],
    *,
    start: ArrayLike = np.nan,
    initial_db: ArrayLike = np.nan,
    dry_mass: ArrayLike = np.nan,
) -> tuple[Array, Array]:
    """Convert masses or moisture contents to the moisture ratio M / M0.

    Arguments broadcast together, and NaN stands for what is not known. A measured `start` and
    `dry_mass` take precedence over `initial_db`.

    Parameters
    ----------
    values : array_like
        Net masses [kg], moisture contents [kg/kg] or ratios [-].
    basis : {"mass", "db", "wb", "ratio"}
        Which of those the values are: `db` and `wb` are the dry and the wet basis.
    start : array_like, optional
        The value at time 0 [unit of `values`].
    initial_db : array_like, optional
        The initial moisture on the dry basis [kg/kg].
    dry_mass : array_like, optional
        The bone-dry mass [kg].

    Returns
    -------
    ratio : ndarray
        M / M0 [-]; NaN where the arguments do not determine it.
    initial_db : ndarray
        M0 on the dry basis [kg/kg].

    Examples
    --------
    >>> moisture_ratio([0.100, 0.060, 0.020], "mass", start=0.100, dry_mass=0.020)[0].round(3)
    array([1. , 0.5, 0. ])
    """
    values, start, initial_db = (np.asarray(each, float) for each in (values, start, initial_db))
    kind = check_choice("basis", basis, ("mass", "db", "wb", "ratio"))
    if kind == "ratio":
        return values, initial_db
    if kind == "mass":
        dry_mass = np.where(np.isnan(dry_mass), start / (1 + initial_db), dry_mass)
        values, start = values / dry_mass - 1, start / dry_mass - 1
    elif kind == "wb":
        values, start = dry_basis(values), dry_basis(start)
    start = np.where(np.isnan(start), initial_db, start)
    return values / start, start
