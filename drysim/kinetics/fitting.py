"""Thin-layer models fitted to one curve or to its replicates, and ranked."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_choice
from drysim.errors import InputError
from drysim.kinetics.data import Data
from drysim.kinetics.fitted_model import Fit
from drysim.kinetics.goodness import rank_key
from drysim.kinetics.model import Model
from drysim.kinetics.search import best_parameters, descend
from drysim.kinetics.thin_layer import ModelLike, distinct_models, get_model

PAGE_MARGIN = 10.0
"""The lead in AICc that displaces Page where AICc overstates the evidence."""
_TRIED_STARTS = (1.02, 1.4, 2.5)  # Times the first weighing.

_with_equilibrium = lru_cache(maxsize=256)(Model._with_equilibrium)


class FitError(InputError):
    """A model cannot be fitted to these data."""


@dataclass(frozen=True)
class Ranking:
    """Fits in order of AICc; those with too few points for it follow, by reduced chi-square."""

    fits: tuple[Fit, ...]
    failed: dict[str, str]
    """The reason, by model name."""

    @property
    def recommended(self) -> Fit | None:
        """The best fit that is identifiable, starts at 1, only falls and never goes negative.

        A free start rests on the model's shape where nothing was weighed, and Page's interval
        allows for that shape to be unknown. So only a clearly closer fit displaces Page.
        """
        best = next((fit for fit in self.fits if fit.usable), None)
        page = next((fit for fit in self.fits if fit.model.name == "page"), None)
        if best and page and best.data.late and page.usable:
            leads = best.sse < page.sse and best.aicc + PAGE_MARGIN < page.aicc
            return best if leads else page
        return best

    def __getitem__(self, name: str) -> Fit:
        by_name = {fit.model.name: fit for fit in self.fits}
        return by_name[check_choice("fitted model", name, by_name)]


def _least_squares(model: Model, data: Data, scale: float) -> Array | None:
    time = data.time / scale
    if not data.late:
        return best_parameters(model, time, data.values)
    optima = []
    for factor in _TRIED_STARTS:
        ratio = data.as_ratios({i: late.least for i, late in data.late.items()}, factor).values
        if (values := best_parameters(model, time, ratio)) is not None:
            optima.append(descend(lambda x: data.residuals(model(time, x)), values, 1e-13, 50))
    return min(optima, key=lambda optimum: optimum[1])[0] if optima else None


def fit_data(data: Data, model: Model, free_equilibrium: bool = False) -> Fit:
    if data.late and not model.starts_at_one:  # Its own level is a free start already.
        data = replace(data, late={})
    if model.starts_at_one and not data.late and np.median(data.thinned.values) > 2:
        raise FitError(f"{model.name} needs ratios that start at 1. Divide percentages by 100.")
    full = _with_equilibrium(model) if free_equilibrium else model
    size, points = len(full.parameters) + len(data.late), data.thinned
    times = len(full.parameters) + bool(data.late)
    if len(points.time) <= size or np.count_nonzero(np.diff(points.time)) + 1 < times:
        raise FitError(f"{model.name} needs over {size} points, at {times} or more times.")
    scale = points.drying_time if model.timed else 1.0
    values = _least_squares(full, points, scale)
    held = free_equilibrium and (values is None or not 0 < values[-1] < 1)
    if held:
        values = _least_squares(model, points, scale)
        values = None if values is None else np.append(values, 0.0)
    if values is not None:
        found = Fit(full, data, scale, values, held)
        if math.isfinite(found.sse + sum(found.parameters.values())):
            return found
    raise FitError(f"{model.name} has no finite fit to these data.")


def rank(data: Data, models: Iterable[ModelLike] | None, free_equilibrium: bool = False) -> Ranking:
    chosen = distinct_models(models)
    if free_equilibrium and not models:
        # The others have a free level already, which an equilibrium would only respell.
        chosen = [model for model in chosen if model.starts_at_one]
    fits, failed = [], {}
    for model in chosen:
        try:
            fits.append(fit_data(data, model, free_equilibrium))
        except FitError as error:
            failed[model.name] = str(error)
    fits.sort(key=lambda fit: rank_key(fit.aicc, fit.reduced_chi_square))
    return Ranking(tuple(fits), failed)


def fit(
    time: ArrayLike,
    moisture_ratio: ArrayLike,
    model: ModelLike = "page",
    *,
    replicate: ArrayLike | None = None,
    free_equilibrium: bool = False,
    normalised: bool = False,
    free_start: bool = False,
) -> Fit:
    """Fit a thin-layer model by least squares. No starting values are needed.

    Parameters
    ----------
    time : array_like
        Since the start of drying [any unit, which the parameters then carry].
    moisture_ratio : array_like
        At each time [-].
    model : str, Model or callable, optional
        A name in `MODELS`, or a numpy function of time and parameters.
    replicate : array_like, optional
        For each point, a label of its sample [-].
    free_equilibrium : bool, optional
        For a mass ratio m / m0: adds the parameter `equilibrium`, between 0 and 1.
    normalised : bool, optional
        Whether the values were divided by the first weighing, so that intervals count its error.
    free_start : bool, optional
        Fit the start of each sample that has no time 0. Its values may then be any multiple of
        the ratio, such as dry-basis moisture contents.

    Returns
    -------
    Fit
        The parameters with their intervals, the statistics, and predictions.

    Raises
    ------
    InputError
        If there are too few points, or the model has no finite fit.

    Examples
    --------
    >>> page = fit([0, 30, 60, 120, 180, 240], [1, 0.77, 0.55, 0.25, 0.11, 0.04], "page")
    >>> round(page.parameters["n"], 1), round(page.time_to(0.2).value)
    (1.2, 137)
    """
    data = Data.of(time, moisture_ratio, replicate, normalised, free_start)
    return fit_data(data, get_model(model), free_equilibrium)


def fit_all(
    time: ArrayLike,
    moisture_ratio: ArrayLike,
    models: Iterable[ModelLike] | None = None,
    *,
    replicate: ArrayLike | None = None,
    free_equilibrium: bool = False,
    normalised: bool = False,
    free_start: bool = False,
) -> Ranking:
    """Fit many thin-layer models to one curve, and rank them by AICc.

    Parameters
    ----------
    time : array_like
        Since the start of drying [any unit, which the parameters then carry].
    moisture_ratio : array_like
        At each time [-].
    models : iterable of str, Model or callable, optional
        By default, all of `MODELS`.
    replicate : array_like, optional
        For each point, a label of its sample [-].
    free_equilibrium, normalised, free_start : bool, optional
        As for `fit`.

    Returns
    -------
    Ranking
        `fits`, best first; `failed`, the reason for each model without a fit; and `recommended`.
        Index it by a model's name.

    Examples
    --------
    >>> ranking = fit_all([0, 30, 60, 120, 180, 240], [1, 0.77, 0.55, 0.25, 0.11, 0.04])
    >>> ranking["page"].rmse < ranking["newton"].rmse
    True
    """
    data = Data.of(time, moisture_ratio, replicate, normalised, free_start)
    return rank(data, models, free_equilibrium)
