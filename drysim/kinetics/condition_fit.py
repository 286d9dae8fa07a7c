"""One fit across conditions: a single curve in a time that runs faster in stronger drying air."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.kinetics import uncertainty
from drysim.kinetics.curves import Curve
from drysim.kinetics.fitting import Data, Estimate, FitError, aicc, fit_data, undetermined
from drysim.kinetics.grouping import by_conditions, describe_conditions
from drysim.kinetics.model import Model
from drysim.kinetics.ranking import rank_key
from drysim.kinetics.search import block_means, descend
from drysim.kinetics.thin_layer import MODELS, ModelLike, distinct_models, newton, page
from drysim.kinetics.uncertainty import Z95, Uncertainty
from drysim.physics.rate_law import CONDITIONS

MAX_FOLDS = 24
_POINTS_PER_CURVE = 400
_LEAST_OWN_SHARE = 0.25  # Of a condition's spread, the part that no earlier condition explains.
# Between conditions, residuals are mostly differences between whole curves, which AICc counts once
# for every point. A small lead over Page is then no evidence.
_PAGE_MARGIN = 10.0
_ASSUMED = {name: c.assumed_effect[0] * c.effect_scale for name, c in CONDITIONS.items()}


class _Design:
    """Curves end to end, with each condition's term over each step between weighings."""

    def __init__(self, curves: Sequence[Curve], reference: Mapping[str, float] | None = None):
        if not curves or any(curve.is_mass_ratio for curve in curves):
            raise InputError(
                "A fit across conditions needs curves of moisture ratio. Give the dry mass or the "
                "initial moisture."
            )
        self.curves = curves
        names = [name for name in CONDITIONS if all(name in c.conditions for c in curves)]
        self.reference = dict(reference or {name: _centre(curves, name) for name in names})
        self.names = [name for name in names if name in self.reference]
        parts = [self._part(curve) for curve in curves]
        table = np.concatenate(parts, axis=1)
        self.steps, self.ratio, self.terms = table[0], table[1], table[2:].T
        ends = np.cumsum([part.shape[1] for part in parts])
        self.samples = np.split(np.arange(ends[-1]), ends[:-1])
        self.first = np.concatenate([np.full(len(rows), rows[0]) for rows in self.samples])

    def _part(self, curve: Curve) -> Array:
        terms = []
        for name in self.names:
            held = curve.mean_conditions[name]
            values = curve.condition(name) if name in curve.changing else np.full(1, held)
            terms.append(CONDITIONS[name].change(values, self.reference[name]))
        rows = np.stack(np.broadcast_arrays(curve.time, curve.fitted_ratio, *terms))
        part = block_means(rows, _POINTS_PER_CURVE)
        part[0] = np.diff(part[0], prepend=0)
        part[2:, 1:] = part[2:, :-1].copy()  # A condition holds until the next row.
        return part

    def reduced_time(self, effects: Mapping[str, float]) -> Array:
        """The time [s] that would dry as far at the reference conditions."""
        log_rate = self.terms @ [effects[name] for name in self.names]
        gained = self.steps * np.exp(np.minimum(log_rate, 50))
        total = np.append(0, np.cumsum(gained))
        return total[1:] - total[self.first]

    def separable(self) -> list[str]:
        """The conditions that vary, and not merely in step with an earlier one."""
        explained, names = [np.ones(len(self.steps))], []
        for name, term in zip(self.names, self.terms.T, strict=True):
            if np.ptp(term) > CONDITIONS[name].least_change:
                known = np.transpose(explained)
                own = term - known @ np.linalg.lstsq(known, term)[0]
                if own.std() > _LEAST_OWN_SHARE * term.std():
                    explained.append(term)
                    names.append(name)
        return names


def _centre(curves: Sequence[Curve], name: str) -> float:
    return float(f"{np.mean([curve.mean_conditions[name] for curve in curves]):.6g}")


@dataclass(frozen=True, eq=False)
class ConditionFit:
    """`model` at the `reference` conditions, and the effect of each condition on its rate.

    Effects are the activation energy [J/mol] and the exponents of `drysim.kinetics.conditions`.
    Those not in `fitted` are assumed.
    """

    model: Model
    fitted: tuple[str, ...]
    time_scale: float
    _design: _Design
    _values: Array
    """The scaled parameters of the model, then each fitted effect over its assumed value."""

    @property
    def reference(self) -> dict[str, float]:
        return self._design.reference

    @property
    def scaled(self) -> Array:
        """The model's parameters for time / time_scale."""
        return self._values[: len(self.model.parameters)]

    @property
    def effects(self) -> dict[str, float]:
        return self._effects(self._values)

    def _effects(self, values: Array) -> dict[str, float]:
        shares = dict(zip(self.fitted, values[len(self.model.parameters) :].tolist(), strict=True))
        return {name: shares.get(name, 1.0) * assumed for name, assumed in _ASSUMED.items()}

    def _residuals(self, values: Array, design: _Design | None = None) -> Array:
        design = design or self._design
        time = design.reduced_time(self._effects(values)) / self.time_scale
        return design.ratio - self.model(time, values[: len(self.model.parameters)])

    @cached_property
    def residuals(self) -> Array:
        return self._residuals(self._values)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(self.residuals**2)))

    def score(self, curves: Sequence[Curve]) -> float:
        """The RMSE on other curves."""
        residuals = self._residuals(self._values, _Design(curves, self.reference))
        return float(np.sqrt(np.mean(residuals**2)))

    def predict(self, time: ArrayLike, **conditions: float) -> Array:
        """The ratio at times [s] under steady conditions (SI), which default to the reference."""
        log_rate = 0.0
        for name, value in conditions.items():
            if name not in self.reference:
                raise InputError(f"The curves have no {name}. {suggest(name, self.reference)}")
            change = CONDITIONS[name].change(value, self.reference[name])
            log_rate += self.effects[name] * float(change)
        return self.model(np.multiply(time, math.exp(log_rate) / self.time_scale), self.scaled)

    @cached_property
    def _jacobian(self) -> Array:
        steps = np.diag(1e-5 * np.maximum(np.abs(self._values), 1e-2))
        differences = [
            self._residuals(self._values - step) - self._residuals(self._values + step)
            for step in steps
        ]
        return np.transpose(differences) / (2 * steps.diagonal())

    def _undetermined(self) -> list[int]:
        sizes = np.maximum(np.abs(self._values), min(np.ptp(self._design.ratio), 1))
        sizes[len(self.scaled) :] = 3
        return undetermined(self._jacobian, self.residuals, sizes)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Of the scaled parameters, followed by the fitted effects over their assumed values."""
        design, linearised = self._design, (self._jacobian, self.residuals)
        freedom = len(design.samples) - 1 - len(self.fitted)
        if freedom > bool(self.fitted) and (
            found := uncertainty.by_replicate(*linearised, design.samples, freedom)
        ):
            return found
        normalised = all(curve.normalised for curve in design.curves)
        shared = design.ratio - self.residuals if normalised else None
        return uncertainty.autocorrelated(*linearised, design.samples, shared)

    def effect(self, name: str) -> Estimate:
        """A fitted effect with its 95 % interval, or an assumed one with its range."""
        if name not in self.fitted:
            condition = CONDITIONS[name]
            return Estimate(*(condition.effect_scale * x for x in condition.assumed_effect))
        index, value = len(self.scaled) + self.fitted.index(name), self.effects[name]
        reach = Z95 * math.sqrt(self.uncertainty.covariance[index, index]) * _ASSUMED[name]
        return Estimate(value, value - reach, value + reach)


def _fit_jointly(
    design: _Design, model: Model, fitted: Sequence[str], effects: Mapping[str, float]
) -> ConditionFit:
    """Search for the curve with `effects` held, then free those that are `fitted`."""
    start = fit_data(Data.of(design.reduced_time(effects), design.ratio), model)
    values = np.append(start.scaled, [effects[name] / _ASSUMED[name] for name in fitted])
    if len(values) >= len(design.ratio):
        raise FitError(f"There are too few points to fit {model.name} across conditions.")
    found = ConditionFit(model, tuple(fitted), start.time_scale, design, values)
    if fitted:
        values = descend(found._residuals, values, 1e-12, 50)[0]
    return ConditionFit(model, tuple(fitted), start.time_scale, design, values)


def _pilot(design: _Design) -> ConditionFit:
    """A simple fit that settles which effects the data determine, and roughly what they are."""
    model = page if len(design.ratio) > 4 * len(design.samples) - 1 else newton
    fitted = design.separable()
    while True:
        pilot = _fit_jointly(design, model, fitted, _ASSUMED)
        loose = [i - len(pilot.scaled) for i in pilot._undetermined() if i >= len(pilot.scaled)]
        if not loose:
            return pilot
        del fitted[loose[-1]]


def fit_conditions(
    curves: Sequence[Curve], models: Iterable[ModelLike] | None = None
) -> ConditionFit:
    """Fit curves of one product together, with the best usable model by AICc.

    A usable model is identifiable, starts at 1, only falls and never goes negative. Where an
    effect is fitted, only Newton may displace Page by a small lead. Conditions that the curves do
    not vary, or vary only together, keep their assumed effects.
    """
    design = _Design(curves)
    pilot = _pilot(design)
    candidates = (
        distinct_models(models) if models else [m for m in MODELS.values() if m.starts_at_one]
    )
    usable = []
    for model in candidates:
        try:
            found = _fit_jointly(design, model, pilot.fitted, pilot.effects)
        except FitError:
            continue
        if not model.faults(found.scaled) and not found._undetermined():
            sse, size = float(found.residuals @ found.residuals), len(found._values)
            points = len(design.ratio)
            rival = pilot.fitted and model is not page and len(model.parameters) > 1
            score = aicc(sse, points, size) + (_PAGE_MARGIN if rival else 0)
            usable.append((rank_key(score, sse / (points - size)), found))
    if not usable:
        raise FitError("No model is identifiable from these curves and stays between 1 and 0.")
    return min(usable, key=lambda ranked: ranked[0])[1]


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
    """Score `fit_conditions`, its choice of model included, with each condition left out.

    Past `MAX_FOLDS` conditions, several are left out at a time.
    """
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
