"""One fit across conditions: a single curve in reduced time."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_choice, check_numbers
from drysim.errors import InputError
from drysim.kinetics.curves import Curve
from drysim.kinetics.data import Data
from drysim.kinetics.design import Design, check_curves
from drysim.kinetics.fitting import PAGE_MARGIN, FitError, fit_data
from drysim.kinetics.goodness import aicc, rank_key
from drysim.kinetics.grouping import by_conditions, describe_conditions
from drysim.kinetics.model import Model
from drysim.kinetics.search import descend
from drysim.kinetics.thin_layer import ModelLike, distinct_models, newton, page
from drysim.kinetics.uncertainty import Z95, Estimate, Linearised, Uncertainty
from drysim.physics.rate_law import CONDITIONS, given_conditions

MAX_FOLDS = 24
_ASSUMED = {name: c.assumed_effect[0] * c.effect_scale for name, c in CONDITIONS.items()}


def objection(name: str, effect: Estimate) -> str:
    """Why a fitted effect [SI] is not to be believed; empty if it is."""
    condition = CONDITIONS[name]
    value, low, high = np.array([effect.value, effect.low, effect.high]) / condition.effect_scale
    found = f"the curves give {value:.3g} ({low:.3g} to {high:.3g})"
    # Curves that rule the assumed value out have still determined something.
    if low <= 0 and high >= condition.assumed_effect[0]:
        return f"not determined: {found}, which holds both 0 and the assumed value"
    if value < 0:
        return f"unphysical: {found}, which means {condition.if_negative}"
    if value > condition.largest_effect:
        return f"unphysical: {found}, above the {condition.largest_effect:g} taken as possible"
    return ""


@dataclass(frozen=True, eq=False)
class ConditionFit:
    """One curve at the `reference` conditions, and the effect of each condition on its rate.

    `fit_conditions` returns it. The effects are those of `drysim.physics.rate_law`.

    Attributes
    ----------
    model : Model
        The thin-layer model of the curve.
    assumed : dict of str to str
        For each condition whose effect is assumed, the reason.
    time_scale : float
        The unit of time of the `scaled` parameters [s].
    """

    model: Model
    assumed: Mapping[str, str]
    time_scale: float
    _design: Design
    _values: Array
    """The scaled parameters of the model, then each fitted effect over its assumed value."""

    @cached_property
    def fitted(self) -> tuple[str, ...]:
        """The conditions whose effects are fitted."""
        return tuple(name for name in CONDITIONS if name not in self.assumed)

    @property
    def reference(self) -> dict[str, float]:
        """The mean of each condition that was recorded [SI]."""
        return self._design.reference

    @property
    def scaled(self) -> Array:
        """The model's parameters for time / time_scale."""
        return self._values[: len(self.model.parameters)]

    @property
    def effects(self) -> dict[str, float]:
        """By condition: the activation energy [J/mol], and the three exponents."""
        return self._effects(self._values)

    def _effects(self, values: Array) -> dict[str, float]:
        shares = dict(zip(self.fitted, values[len(self.model.parameters) :].tolist(), strict=True))
        return {name: shares.get(name, 1.0) * assumed for name, assumed in _ASSUMED.items()}

    def _ratio(self, values: Array, log_rate: float = 0.0) -> Array:
        time = self._design.reduced_time(self._effects(values)) / self.time_scale
        return self.model(time * math.exp(log_rate), values[: len(self.model.parameters)])

    @property
    def _starts(self) -> dict[int, float]:
        return self._design.data.starts(self._ratio(self._values))

    @cached_property
    def residuals(self) -> Array:
        """Data less model, curve after curve."""
        return self._design.data.residuals(self._ratio(self._values))

    @property
    def rmse(self) -> float:
        """The root mean square of the residuals."""
        return float(np.sqrt(np.mean(self.residuals**2)))

    def score(self, curves: Sequence[Curve]) -> float:
        """The error of this fit on other curves.

        Parameters
        ----------
        curves : list of Curve
            A free start among them is fitted; nothing else is.

        Returns
        -------
        float
            The RMSE in moisture ratio [-].
        """
        return replace(self, _design=Design(curves, self.reference)).rmse

    def predict(
        self,
        time: ArrayLike,
        *,
        temperature: float | None = None,
        thickness: float | None = None,
        speed: float | None = None,
        humidity: float | None = None,
    ) -> Array:
        """The curve under steady conditions. One that is left out is the reference's.

        Parameters
        ----------
        time : array_like
            Since the start of drying [s].
        temperature, thickness, speed, humidity : float, optional
            In [K], [m], [m/s] and [0 to 1].

        Returns
        -------
        ndarray
            The moisture ratio [-].
        """
        reduced = check_numbers("time", time, 0, unit="s", missing=True) / self.time_scale
        for name, value in given_conditions(temperature, thickness, speed, humidity).items():
            if name not in self.reference:
                raise InputError(f"The curves have no {name}. Give theirs, or leave it out here.")
            change = CONDITIONS[name].change(value, self.reference[name])
            reduced = reduced * np.exp(self.effects[name] * change)
        return self.model(reduced, self.scaled)

    @cached_property
    def _linearised(self) -> Linearised:
        values = self._values
        steps = np.diag(1e-5 * np.maximum(np.abs(values), 1e-2))
        differences = [self._ratio(values + step) - self._ratio(values - step) for step in steps]
        jacobian = np.transpose(differences) / (2 * steps.diagonal())
        return self._design.data.linearised(self._ratio(values), jacobian)

    def _undetermined(self) -> list[int]:
        sizes = np.maximum(np.abs(self._values), min(np.ptp(self._design.data.values), 1))
        sizes[len(self.scaled) :] = 3
        return self._linearised.undetermined(sizes)

    def _objection(self) -> dict[str, str]:
        """The last of the fitted effects that is not to be believed, with the reason."""
        loose = self._undetermined()
        for index, name in reversed(list(enumerate(self.fitted, len(self.scaled)))):
            if index in loose:
                return {name: "not determined: the curves' shape can stand in for it"}
        for name in () if self._linearised.singular else reversed(self.fitted):
            if reason := objection(name, self._interval(name)):
                return {name: reason}
        return {}

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Of the scaled parameters, followed by the fitted effects over their assumed values.

        Its `method` says whether the spread between runs was assumed.
        """
        data, values = self._design.data, self._values
        freedom = len(data.samples) - 1 - len(self.fitted)
        enough = self._design.replicated and freedom > bool(self.fitted)
        if enough and (found := self._linearised.jackknife(freedom)):
            return found
        by_rate = (self._ratio(values, 1e-5) - self._ratio(values, -1e-5))[:, None] / 2e-5
        by_rate = data.linearised(self._ratio(values), by_rate).shape[:, 0]
        return self._linearised.with_spread(by_rate)

    def _interval(self, name: str) -> Estimate:
        index, value = len(self.scaled) + self.fitted.index(name), self.effects[name]
        reach = Z95 * math.sqrt(self.uncertainty.covariance[index, index]) * _ASSUMED[name]
        return Estimate(value, value - reach, value + reach)

    def effect(self, name: str) -> Estimate:
        """The effect of one condition on the rate constant.

        Parameters
        ----------
        name : {"temperature", "thickness", "speed", "humidity"}
            The condition.

        Returns
        -------
        Estimate
            The activation energy [J/mol] or an exponent [-]: fitted, with its 95 % interval cut
            off at 0, or assumed, with its range.
        """
        name = check_choice("condition", name, CONDITIONS)
        if name in self.assumed:
            condition = CONDITIONS[name]
            return Estimate(*(condition.effect_scale * x for x in condition.assumed_effect))
        found = self._interval(name)
        return replace(found, low=max(found.low, 0.0))


def _fit_jointly(
    design: Design, model: Model, assumed: Mapping[str, str], effects: Mapping[str, float]
) -> ConditionFit:
    """Search for the curve with `effects` held, then free those that are not `assumed`."""
    data = design.data
    first = fit_data(Data.of(design.reduced_time(effects), data.values), model)
    shares = [effects[name] / _ASSUMED[name] for name in CONDITIONS if name not in assumed]
    values = np.append(first.scaled, shares)
    if len(values) + len(data.late) >= len(data.values):
        raise FitError(f"There are too few points to fit {model.name} across conditions.")
    found = ConditionFit(model, assumed, first.time_scale, design, values)
    if shares or data.late:
        values = descend(lambda x: data.residuals(found._ratio(x)), values, 1e-12, 50)[0]
    return replace(found, _values=values)


def _pilot(design: Design, assumed: Mapping[str, str]) -> ConditionFit:
    data = design.data
    simple = page if len(data.values) >= 4 * len(data.samples) + len(data.late) else newton
    return _fit_jointly(design, simple, assumed, _ASSUMED)


def refit(fit: ConditionFit, curves: Sequence[Curve], model: Model) -> ConditionFit:
    """Another model, with the same effects assumed."""
    return _best(_pilot(Design(curves), fit.assumed), [model])


def _best(pilot: ConditionFit, models: Iterable[Model]) -> ConditionFit:
    """The best usable model, with the effects that a simple one has roughly settled."""
    usable, late = [], len(pilot._design.data.late)
    for model in models:
        try:
            found = _fit_jointly(pilot._design, model, pilot.assumed, pilot.effects)
        except FitError:
            continue
        if not model._faults(found.scaled) and not found._undetermined():
            sse, points = float(found.residuals @ found.residuals), len(found.residuals)
            size = len(found._values) + late
            # Between conditions, residuals are mostly differences between whole curves, which AICc
            # counts once for every point. For late starts, see `Ranking.recommended`.
            rival = model is not page and (late or (pilot.fitted and len(model.parameters) > 1))
            score = aicc(sse, points, size) + (PAGE_MARGIN if rival else 0)
            if late and model is newton:  # It is Page with a shape taken as known.
                score = math.inf
            usable.append((rank_key(score, sse / (points - size)), found))
    if not usable:
        raise FitError("No model is identifiable from these curves and stays between 1 and 0.")
    return min(usable, key=lambda ranked: ranked[0])[1]


def fit_conditions(
    curves: Sequence[Curve], models: Iterable[ModelLike] | None = None
) -> ConditionFit:
    """Fit curves of one product together, as one curve whose rate constant follows the conditions.

    An effect stays assumed if its condition is not varied, or only in step with another, or if its
    fit is unphysical or not determined. Without replicates, the intervals allow for a spread
    between runs that is in part assumed.

    Parameters
    ----------
    curves : list of Curve
        Of moisture ratio, with their conditions.
    models : iterable of str, Model or callable, optional
        By default, all of `MODELS` that start at 1.

    Returns
    -------
    ConditionFit
        With the best model by AICc that is identifiable, starts at 1, only falls and never goes
        negative. Where an effect is fitted, only Newton may displace Page by a small lead.

    Raises
    ------
    InputError
        If no model is usable.

    Examples
    --------
    >>> import numpy as np
    >>> from drysim.kinetics import Curve
    >>> time = np.linspace(0, 20_000, 12)
    >>> rates = {323.15: 1e-4, 343.15: 2e-4}
    >>> curves = [Curve("", time, np.exp(-k * time), {"temperature": t}) for t, k in rates.items()]
    >>> round(fit_conditions(curves).effect("temperature").value / 1000)
    32
    """
    design = Design(curves)
    assumed = design.inseparable()
    candidates = [model for model in distinct_models(models) if model.starts_at_one]
    while True:
        found = _pilot(design, assumed)
        if not (objected := found._objection()):
            found = _best(found, candidates)
            if not (objected := found._objection()):
                return found
        assumed = assumed | objected


@dataclass(frozen=True)
class Fold:
    """The error on the curves of one condition, from a fit that never saw them."""

    condition: str
    model: str
    rmse: float
    page_rmse: float
    """The same for plain Page with the same effects; with temperature alone, Page-Arrhenius."""


def leave_conditions_out(
    curves: Sequence[Curve], models: Iterable[ModelLike] | None = None
) -> list[Fold]:
    """Cross-validate `fit_conditions`, its choice of model included, by condition.

    Parameters
    ----------
    curves : list of Curve
        Of one product, with their conditions.
    models : iterable of str, Model or callable, optional
        As for `fit_conditions`.

    Returns
    -------
    list of Fold
        For each condition left out: `condition`, `model`, `rmse`, and `page_rmse` for plain Page.
        Past 24 conditions, several are left out at a time. With one condition the list is empty.
    """
    check_curves(curves)
    groups, models = by_conditions(curves), distinct_models(models) if models else None
    folds = []
    for index in range(min(len(groups), MAX_FOLDS) if len(groups) > 1 else 0):
        left_out = [curve for group in groups[index::MAX_FOLDS] for curve in group]
        seen = [curve for curve in curves if curve not in left_out]
        name, errors = "", []
        for candidates in (models, [page]):
            try:
                found = fit_conditions(seen, candidates)
                name = name or found.model.name
                errors.append(found.score(left_out))
            except FitError:
                errors.append(math.nan)
        label = "; ".join(describe_conditions(group) for group in groups[index::MAX_FOLDS])
        folds.append(Fold(label, name, *errors))
    return folds
