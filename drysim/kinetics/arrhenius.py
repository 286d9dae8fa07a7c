"""The activation energy, from an Arrhenius plot."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_numbers
from drysim.errors import InputError
from drysim.kinetics.curves import Curve, varies
from drysim.kinetics.data import Data
from drysim.kinetics.diffusion import diffusion_length, fit_diffusivity, rival_starts
from drysim.kinetics.fitting import rank
from drysim.kinetics.grouping import by_conditions, describe_conditions
from drysim.kinetics.uncertainty import (
    Z95,
    Estimate,
    are_replicated,
    between_runs,
    independent,
    spanning,
)
from drysim.physics.rate_law import CONDITIONS, arrhenius_term, check_condition

_REPLICATES = "replicates"


@dataclass(frozen=True)
class Arrhenius:
    """rate = pre_exponential * exp(-energy / (R T)), with energy in J/mol."""

    energy: Estimate
    pre_exponential: float
    r2: float
    method: str
    """Where the interval is from."""

    def predict(self, temperature: ArrayLike) -> Array:
        """The rate at `temperature` [K]."""
        term = arrhenius_term(check_condition("temperature", temperature))
        return self.pre_exponential * np.exp(self.energy.value * term)


def activation_energy(
    temperature: ArrayLike, rate: ArrayLike, *, relative_error: ArrayLike = 0.0
) -> Arrhenius:
    """Regress the logarithm of a rate constant or diffusivity on 1 / T.

    Where every temperature is replicated, the interval is the textbook one. Otherwise a few points
    say too little about the spread between runs, and their scatter is pooled with an assumed 8 %.

    Parameters
    ----------
    temperature : array_like
        Of each run [K].
    rate : array_like
        Of each run: a rate constant or a diffusivity [any unit].
    relative_error : array_like, optional
        Each rate's own standard error, over the rate [-]. Without replicates, it widens the
        interval.

    Returns
    -------
    Arrhenius
        `energy`, with `value`, `low` and `high` [J/mol]; `pre_exponential`, `r2`, `method` (which
        says what the interval assumes) and `predict(temperature)`.

    Examples
    --------
    >>> line = activation_energy([323.15, 333.15, 343.15], [2.0e-10, 2.8e-10, 4.0e-10])
    >>> [round(x / 1000) for x in (line.energy.low, line.energy.value, line.energy.high)]
    [20, 32, 44]
    >>> line.method
    '7 % spread between runs, partly assumed'
    """
    terms = arrhenius_term(check_condition("temperature", temperature))
    logs = np.log(check_numbers("Each rate", rate, 0, above=True))
    errors = check_numbers("relative_error", relative_error, 0)
    if terms.ndim != 1 or {logs.shape, errors.shape or logs.shape} != {terms.shape}:
        raise InputError("Give one rate, and any error, for each temperature.")
    if len(set(terms)) < 2:
        raise InputError("Give rates at two or more temperatures.")
    design = np.column_stack([np.ones(len(terms)), terms])
    intercept, energy = np.linalg.lstsq(design, logs)[0].tolist()
    residuals = logs - design @ [intercept, energy]
    if len(terms) > 2 and are_replicated(terms[:, None] / CONDITIONS["temperature"].least_change):
        variance, method = independent(design, residuals).covariance[1, 1], _REPLICATES
    else:
        spread = between_runs(design, residuals, list(np.c_[: len(terms)]), design[:, 0])[0]
        weights = (terms - terms.mean()) / (len(terms) * terms.var())
        variance, method = spread.covariance[1, 1] + np.sum((weights * errors) ** 2), spread.method
    reach = Z95 * math.sqrt(variance)
    r2 = float(1 - residuals.var() / logs.var()) if logs.var() else math.nan
    energies = Estimate(energy, energy - reach, energy + reach)
    return Arrhenius(energies, math.exp(intercept), r2, method)


@dataclass(frozen=True)
class ArrheniusResult:
    """The regression over curves that differ in temperature alone, a point for each curve."""

    conditions: str
    temperatures: Array
    rates: Array
    """D [m2/s] if `is_diffusivity`; without a thickness, D / L^2 [1/s]."""
    is_diffusivity: bool
    line: Arrhenius


def arrhenius_plots(curves: Sequence[Curve], shape: str, faces: int) -> Iterator[ArrheniusResult]:
    usable = [
        curve
        for curve in curves
        if "temperature" in curve.conditions and not (curve.changing or curve.is_mass_ratio)
    ]
    # In heated room air, the relative humidity falls as the temperature rises.
    for conditions, group in _series(usable) or _series(usable, "humidity"):
        known, found = "thickness" in group[0].conditions, []
        # One way to the start for all: the two ways differ by more than temperatures do.
        late = [Data.of_curves([curve]) for curve in group if curve.free_start]
        own = sum(bool(rival_starts(data, [shape])[1]) for data in late) > len(late) / 2
        for curve in group:
            # With L = 1 m, the diffusivity is D / L^2.
            length = diffusion_length(curve.mean_conditions.get("thickness", faces), shape, faces)
            found.append(fit_diffusivity(Data.of_curves([curve]), length, shape, own).series)
        temperatures, rates = _temperatures(group), np.array([one.value for one in found])
        line = activation_energy(temperatures, rates)
        if line.method != _REPLICATES and (other := _from_drying_times(group)):
            line = replace(
                line, energy=spanning(line.energy.value, other.energy), method=other.method
            )
        yield ArrheniusResult(conditions, temperatures, rates, known, line)


def _from_drying_times(curves: Sequence[Curve]) -> Arrhenius | None:
    """The line through the times to one ratio, which holds whatever the curves' common shape."""
    lowest = max(max(curve.fitted_ratio.min() for curve in curves), 0)
    curves = [replace(curve, start_bias=0) for curve in curves]  # They share it, so it cancels.
    fits = [rank(Data.of_curves([curve]), ["page", "newton"]).recommended for curve in curves]
    times = np.array([astuple(fit.time_to(min(lowest + 1, 1.9) / 2)) for fit in fits if fit])
    if len(times) < len(curves) or not np.all((times > 0) & np.isfinite(times)):
        return None
    errors = np.log(times[:, 2] / times[:, 1]) / (2 * Z95)
    return activation_energy(_temperatures(curves), 1 / times[:, 0], relative_error=errors)


def _series(curves: Sequence[Curve], *ignored: str) -> list[tuple[str, list[Curve]]]:
    """Groups that differ in temperature and the `ignored` alone, with what they share in words."""
    free = ("temperature", *ignored)
    originals = {
        replace(c, conditions={k: v for k, v in c.conditions.items() if k not in free}): c
        for c in curves
    }
    groups = [
        (describe_conditions(group), [originals[curve] for curve in group])
        for group in by_conditions(list(originals))
    ]
    return [pair for pair in groups if varies("temperature", _temperatures(pair[1]))]


def _temperatures(curves: Sequence[Curve]) -> Array:
    return np.array([curve.mean_conditions["temperature"] for curve in curves])
