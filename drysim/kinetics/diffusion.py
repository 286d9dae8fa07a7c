"""Effective diffusivity from Fick's second law, and its activation energy."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import jn_zeros

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.kinetics import uncertainty
from drysim.kinetics.constants import DIMENSIONS
from drysim.kinetics.fitting import Data, Estimate, Fit, fit_data
from drysim.kinetics.model import Model
from drysim.physics.rate_law import GAS_CONSTANT

_TERMS = 36
_SHORT_TIME = 0.002  # Below this Fourier number the series needs more terms than the expansion.
_LOWEST_LOGGED_RATIO = 0.01  # Below it the logarithm is mostly weighing noise.


@cache
def _roots(shape: str) -> Array:
    if shape not in DIMENSIONS:
        raise InputError(f"There is no shape '{shape}'. {suggest(shape, DIMENSIONS)}")
    if shape == "cylinder":
        return jn_zeros(0, _TERMS)
    return np.pi * (np.arange(1, _TERMS + 1) - (0.5 if shape == "slab" else 0))


def fick_series(fourier: ArrayLike, shape: str = "slab") -> Array:
    """Mean moisture ratio of a piece whose surface is at equilibrium (Crank's solutions).

    `fourier` is D t / L^2, where L is the half-thickness or the radius.
    """
    squares, dimensions = _roots(shape) ** 2, DIMENSIONS[shape]
    number = np.asarray(fourier, dtype=float)
    series = np.exp(-number[..., None] * squares) @ (2 * dimensions / squares)
    early = 1 - 2 * dimensions * np.sqrt(number / np.pi) + math.comb(dimensions, 2) * number
    if shape == "cylinder":
        early += number**1.5 / (3 * np.sqrt(np.pi)) + number**2 / 8
    return np.where(number < _SHORT_TIME, early, series)


@cache
def series_model(shape: str) -> Model:
    """The series as a model whose one parameter, k, is D / L^2."""
    _roots(shape)
    return Model(
        lambda t, k: fick_series(k * t, shape),
        name=f"fick-{shape}",
        starts={"k": np.geomspace(1e-5, 3, 14).tolist()},
    )


def diffusion_length(thickness: float, shape: str, faces: int) -> float:
    """L [m]: how far water travels. A cylinder's or a sphere's thickness is its diameter."""
    if not 0 < thickness < math.inf:
        raise InputError(f"The thickness must be positive, not {thickness:g} m.")
    if faces not in (1, 2) or (faces == 1 and shape != "slab"):
        raise InputError("A slab dries from 1 or 2 faces; other shapes take no number of faces.")
    return thickness / faces


def log_interval(value: float, variance: float) -> Estimate:
    """A positive value with a 95 % interval that is even in its logarithm."""
    factor = math.exp(min(uncertainty.Z95 * math.sqrt(variance / value**2), 50))
    return Estimate(value, value / factor, value * factor)


@dataclass(frozen=True)
class Diffusivity:
    """Effective diffusivity [m2/s] by the full series, and by the slope of ln MR against time."""

    series: Estimate
    slope: float
    fit: Fit


def effective_diffusivity(
    time: ArrayLike,
    moisture_ratio: ArrayLike,
    thickness: float,
    shape: str = "slab",
    *,
    faces: int = 2,
    replicate: ArrayLike | None = None,
    normalised: bool = False,
) -> Diffusivity:
    """From time [s] and a piece's whole thickness or diameter [m]. A slab dries from `faces`."""
    model, area = series_model(shape), diffusion_length(thickness, shape, faces) ** 2
    data = Data.of(time, moisture_ratio, replicate).thinned
    fit = fit_data(data, model, normalised=normalised)
    factor = area / fit.time_scale
    series = log_interval(fit.parameters["k"] * area, fit.uncertainty.covariance[0, 0] * factor**2)
    logged = data.values > _LOWEST_LOGGED_RATIO
    slope = math.nan
    if len(set(data.time[logged])) > 1:
        slope = np.polyfit(data.time[logged], np.log(data.values[logged]), 1)[0]
    return Diffusivity(series, float(-slope * area / _roots(shape)[0] ** 2), fit)


@dataclass(frozen=True)
class Arrhenius:
    """rate = pre_exponential * exp(-energy / (R T)), with energy in J/mol."""

    energy: Estimate
    pre_exponential: float
    r2: float

    def predict(self, temperature: ArrayLike) -> Array:
        coldness = 1 / (GAS_CONSTANT * np.asarray(temperature, dtype=float))
        return self.pre_exponential * np.exp(-self.energy.value * coldness)


def activation_energy(temperature: ArrayLike, rate: ArrayLike) -> Arrhenius:
    """Regress ln(rate or diffusivity) on 1 / T [K]. Two points give no interval (NaN)."""
    kelvin, rates = np.asarray(temperature, dtype=float), np.asarray(rate, dtype=float)
    if kelvin.ndim != 1 or kelvin.shape != rates.shape or len(set(kelvin)) < 2:
        raise InputError("Give one rate for each temperature, at two or more temperatures.")
    if not (np.all(kelvin > 200) and np.all(rates > 0)):
        raise InputError("Temperatures must be in kelvin, and rates must be positive.")
    design = np.column_stack([np.ones(len(kelvin)), -1 / (GAS_CONSTANT * kelvin)])
    logs = np.log(rates)
    intercept, energy = np.linalg.lstsq(design, logs)[0].tolist()
    residuals = logs - design @ [intercept, energy]
    reach = math.nan
    if len(kelvin) > 2:
        variance = uncertainty.independent(design, residuals).covariance[1, 1]
        reach = uncertainty.Z95 * math.sqrt(variance)
    r2 = float(1 - residuals.var() / logs.var()) if logs.var() else math.nan
    return Arrhenius(Estimate(energy, energy - reach, energy + reach), math.exp(intercept), r2)
