"""Effective diffusivity from Fick's second law."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import jn_zeros

from drysim.arrays import Array
from drysim.checks import check_choice, check_number, check_numbers
from drysim.errors import InputError
from drysim.kinetics.constants import DIMENSIONS
from drysim.kinetics.data import Data
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.fitting import fit_data, rank
from drysim.kinetics.model import Model
from drysim.kinetics.uncertainty import Estimate, log_interval
from drysim.physics.rate_law import check_condition

_TERMS = 36
_SHORT_TIME = 0.002  # Below this Fourier number the series needs more terms than the expansion.
AS_GOOD = 2.0  # In AICc.
_LOWEST_LOGGED_RATIO = 0.01  # Below it the logarithm is mostly weighing noise.


@cache
def _roots(shape: str) -> Array:
    if shape == "cylinder":
        return jn_zeros(0, _TERMS)
    return np.pi * (np.arange(1, _TERMS + 1) - (0.5 if shape == "slab" else 0))


def fick_series(fourier: ArrayLike, shape: str = "slab") -> Array:
    """Crank's series: the mean moisture ratio of a piece whose surface is at equilibrium.

    MR = sum of 2 d / b^2 * exp(-b^2 Fo). For a slab, d = 1 and b = (i - 1/2) pi; for a cylinder,
    d = 2 and b are the zeros of J0; for a sphere, d = 3 and b = i pi.

    Parameters
    ----------
    fourier : array_like
        Fo = D t / L^2, where L is the half-thickness or the radius [-].
    shape : {"slab", "cylinder", "sphere"}, optional
        Of the piece. The slab and the cylinder have no edges.

    Returns
    -------
    ndarray
        The moisture ratio [-].

    References
    ----------
    .. [1] Crank (1975), The Mathematics of Diffusion, 2nd ed., Clarendon Press. Second hand, from
       the reference list of an open-source process simulator.

    Examples
    --------
    >>> fick_series([0, 0.1, 1]).round(3)
    array([1.   , 0.643, 0.069])
    """
    number = check_numbers("fourier", fourier, 0, missing=True)
    return _series(number, check_choice("shape", shape, DIMENSIONS))


def _series(number: Array, shape: str) -> Array:
    squares, dimensions = _roots(shape) ** 2, DIMENSIONS[shape]
    series = np.exp(-number[..., None] * squares) @ (2 * dimensions / squares)
    early = 1 - 2 * dimensions * np.sqrt(number / np.pi) + math.comb(dimensions, 2) * number
    if shape == "cylinder":
        early += number**1.5 / (3 * np.sqrt(np.pi)) + number**2 / 8
    return np.where(number < _SHORT_TIME, early, series)


@cache
def series_model(shape: str) -> Model:
    """The series as a model whose one parameter, k, is D / L^2."""
    return Model(
        lambda t, k: _series(k * t, shape),
        name=f"fick-{shape}",
        starts={"k": np.geomspace(1e-5, 3, 14).tolist()},
    )


def diffusion_length(thickness: float, shape: str, faces: int) -> float:
    """L [m]: how far water travels. A cylinder's or a sphere's thickness is its diameter."""
    if faces not in (1, 2) or (faces == 1 and shape != "slab"):
        raise InputError("A slab dries from 1 or 2 faces; other shapes take no number of faces.")
    return thickness / faces


@dataclass(frozen=True)
class Diffusivity:
    """Effective diffusivity [m2/s] by the full series, and by the slope of ln MR against time."""

    series: Estimate
    slope: float
    fit: Fit


def rival_starts(
    data: Data, shapes: Iterable[str], free_equilibrium: bool = False
) -> tuple[Fit | None, list[Fit]]:
    """For late starts: the empirical fit, and those of the shapes' series that do about as well."""
    best = rank(data, ["page", "newton"], free_equilibrium).recommended
    series = rank(data, [series_model(shape) for shape in shapes], free_equilibrium).fits
    limit = best.aicc + AS_GOOD if best else math.inf
    return best, [fit for fit in series if fit.usable and not fit.aicc > limit]


def fit_diffusivity(
    data: Data, length: float, shape: str, own_start: bool | None = None
) -> Diffusivity:
    """From time [s], and the `diffusion_length` [m].

    `own_start` says whether the series fits late starts itself; by default, if it fits well.
    """
    data, model = data.thinned, series_model(shape)
    empirical, series = rival_starts(data, [shape]) if data.late else (None, [])
    if empirical and not (series if own_start is None else own_start):
        # A series that misfits would bend a free start to hide it, and D with it.
        fit, moved = (fit_data(data.as_ratios(empirical._starts, x), model) for x in (1, 1.01))
        by_start = math.log(moved.parameters["k"] / fit.parameters["k"]) / 0.01
        variance = by_start**2 * empirical.uncertainty.covariance[-1, -1]
    else:  # The series is taken to hold from time 0, so its start has no bias.
        fit, variance = fit_data(data.without_bias(), model), 0.0
    variance += fit.uncertainty.covariance[0, 0] / fit.scaled[0] ** 2
    found = log_interval(fit.parameters["k"] * length**2, variance)
    ratio = fit.data.as_ratios(fit._starts).values
    logged, slope = ratio > _LOWEST_LOGGED_RATIO, math.nan
    if len(set(data.time[logged])) > 1:
        slope = np.polyfit(data.time[logged], np.log(ratio[logged]), 1)[0]
    return Diffusivity(found, float(-slope * length**2 / _roots(shape)[0] ** 2), fit)


def effective_diffusivity(
    time: ArrayLike,
    moisture_ratio: ArrayLike,
    thickness: float,
    shape: str = "slab",
    *,
    faces: int = 2,
    replicate: ArrayLike | None = None,
    normalised: bool = False,
    free_start: bool = False,
) -> Diffusivity:
    """Fit Fick's second law, with a constant diffusivity and no shrinkage, to a drying curve.

    Parameters
    ----------
    time : array_like
        Since the start of drying [s].
    moisture_ratio : array_like
        At each time [-].
    thickness : float
        The whole thickness of a slab, or a cylinder's or a sphere's diameter [m].
    shape : {"slab", "cylinder", "sphere"}, optional
        Of the piece.
    faces : {1, 2}, optional
        How many of a slab's faces dry.
    replicate : array_like, optional
        For each point, a label of its sample [-].
    normalised, free_start : bool, optional
        As for `fit`.

    Returns
    -------
    Diffusivity
        `series`, by `fick_series`, with `value`, `low` and `high` [m2/s]; `slope`, by a straight
        line through ln MR [m2/s]; and the series' `fit`.

    Examples
    --------
    >>> found = effective_diffusivity([0, 1800, 3600, 7200], [1, 0.52, 0.33, 0.14], 0.004)
    >>> f"{found.series.value:.0e}"
    '4e-10'
    """
    shape = check_choice("shape", shape, DIMENSIONS)
    thickness = check_number("thickness", check_condition("thickness", thickness))
    data = Data.of(time, moisture_ratio, replicate, normalised, free_start)
    return fit_diffusivity(data, diffusion_length(thickness, shape, faces), shape)
