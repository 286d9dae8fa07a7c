"""One model fitted to one curve, or to its replicates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.kinetics import uncertainty
from drysim.kinetics.model import EQUILIBRIUM, Model
from drysim.kinetics.search import best_parameters, block_means, drying_time
from drysim.kinetics.thin_layer import ModelLike, get_model
from drysim.kinetics.uncertainty import Z95, ResidualChecks, Rows, Uncertainty

MAX_FITTED_POINTS = 4000
"""A longer curve is fitted through this many block means. Its statistics still use every row."""

_with_equilibrium = lru_cache(maxsize=256)(Model.with_equilibrium)


class FitError(InputError):
    """A model cannot be fitted to these data."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95 % interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Data:
    """Points sorted by time, and the rows of each sample among them."""

    time: Array
    values: Array
    samples: tuple[Rows, ...]

    @classmethod
    def of(cls, time: ArrayLike, values: ArrayLike, replicate: ArrayLike | None = None) -> "Data":
        try:
            x, y = np.asarray(time, dtype=float), np.asarray(values, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"Times and values must be numbers: {error}.") from None
        labels = None if replicate is None else np.asarray(replicate)
        if x.ndim != 1 or x.shape != y.shape or (labels is not None and labels.shape != x.shape):
            raise InputError("Times, values and any replicate labels must be lists of one length.")
        if not np.isfinite(x @ y):
            place = np.argmin(np.isfinite(x * y))
            raise InputError(f"Point {place} is not a finite number. Leave it out.")
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        if len(x) < 2 or x[0] == x[-1] or y.min() == y.max():
            raise InputError("A fit needs at least two different times and two different values.")
        if x[0] < 0:
            raise InputError(f"Time {x[0]:g} is negative. Count time from the start of drying.")
        if labels is None:
            return cls(x, y, (np.arange(len(x)),))
        return cls(x, y, tuple(np.flatnonzero(labels[order] == one) for one in np.unique(labels)))

    @cached_property
    def thinned(self) -> "Data":
        if len(self.time) <= MAX_FITTED_POINTS:
            return self
        share = MAX_FITTED_POINTS / len(self.time)
        parts = [
            block_means(np.stack([self.time[r], self.values[r]]), math.ceil(share * len(r)))
            for r in self.samples
        ]
        labels = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        time, values = np.concatenate(parts, axis=1)
        return Data.of(time, values, labels)

    @cached_property
    def drying_time(self) -> float:
        return drying_time(self.time, self.values)


def aicc(sse: float, points: int, parameters: int) -> float:
    """Akaike's criterion for small samples, counting the error variance. NaN where undefined."""
    size = parameters + 1
    if points <= size + 1:
        return math.nan
    return _deviance(sse, points) + 2 * size * points / (points - size - 1)


def _deviance(sse: float, points: int) -> float:
    # Below rounding error all fits are exact, and the simplest should win.
    return points * math.log(max(sse / points, 1e-18))


def undetermined(jacobian: Array, residuals: Array, sizes: Array) -> list[int]:
    """Parameters whose textbook 95 % interval reaches further than their size to either side."""
    if not np.all(np.abs(jacobian) < 1e100):
        return list(range(len(sizes)))
    noise = math.sqrt(residuals @ residuals / (len(residuals) - len(sizes)))
    norms = np.maximum(np.linalg.norm(jacobian, axis=0), 1e-100)
    _, singular, rotation = np.linalg.svd(jacobian / norms, full_matrices=False)
    inflation = np.linalg.norm(rotation.T / np.maximum(singular, 1e-14), axis=1)
    # The floor on the noise exposes a redundant parameter in exact data too.
    errors = max(noise, 1e-6) * inflation / (norms * sizes)
    return np.flatnonzero(Z95 * errors > 1).tolist()


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model. Parameters and times are in the time unit that was passed in.

    `standard_errors` are the textbook ones that papers print, which take errors as independent.
    `intervals`, `band` and `time_to` allow for correlated errors and for replicates.
    """

    model: Model
    data: Data
    time_scale: float
    scaled: Array
    """The parameters for time / time_scale, where they are near 1 and least correlated."""
    normalised: bool = False
    """Whether the values were divided by the first of them."""
    held: bool = False
    """Whether a free equilibrium left its bounds, and is held at zero."""

    @cached_property
    def parameters(self) -> dict[str, float]:
        return self._by_name(self.model.rescale(self.scaled, self.time_scale))

    def _by_name(self, values: Array) -> dict[str, Any]:
        return dict(zip(self.model.parameters, values.tolist(), strict=True))

    def predict(self, time: ArrayLike) -> Array:
        return self.model(np.asarray(time, dtype=float) / self.time_scale, self.scaled)

    @property
    def residuals(self) -> Array:
        """Data less model, in order of time."""
        return self.data.values - self.predict(self.data.time)

    @property
    def points(self) -> int:
        return len(self.data.time)

    @cached_property
    def sse(self) -> float:
        return float(np.sum(self.residuals**2))

    @property
    def rmse(self) -> float:
        return math.sqrt(self.sse / self.points)

    @property
    def r2(self) -> float:
        return 1 - self.sse / (self.points * float(self.data.values.var()))

    @property
    def reduced_chi_square(self) -> float:
        return self.sse / (self.points - len(self.scaled))

    @property
    def aicc(self) -> float:
        return aicc(self.sse, self.points, len(self.scaled))

    @property
    def bic(self) -> float:
        return _deviance(self.sse, self.points) + (len(self.scaled) + 1) * math.log(self.points)

    @cached_property
    def _linearised(self) -> tuple[Array, Array]:
        """The Jacobian of the free parameters, and the residuals."""
        data = self.data.thinned
        jacobian = self.model.jacobian(data.time / self.time_scale, self.scaled)
        return jacobian[:, : len(self.scaled) - self.held], data.values - self.predict(data.time)

    @cached_property
    def unidentifiable(self) -> list[str]:
        """The parameters that these data do not determine."""
        jacobian, residuals = self._linearised
        fall, names = np.ptp(self.data.values), self.model.parameters
        sizes = np.maximum(np.abs(self.scaled), min(fall, 1.0))
        loose = set()
        if names[-1] == EQUILIBRIUM:
            # Far from equilibrium, its value says more about the formula than about the food.
            sizes[-1] = fall / 4
            far = self.predict(self.data.time[-1]) - self.scaled[-1] > sizes[-1]
            if self.held or far or len(np.unique(self.data.thinned.time)) < len(names) + 3:
                loose.add(len(names) - 1)
        loose.update(undetermined(jacobian, residuals, sizes[: jacobian.shape[1]]))
        return [names[index] for index in sorted(loose)]

    @property
    def identifiable(self) -> bool:
        return not self.unidentifiable

    @cached_property
    def faults(self) -> dict[str, float]:
        """How the curve fails to be a drying curve, such as 'goes negative', and by what time."""
        return {fault: at * self.time_scale for fault, at in self.model.faults(self.scaled).items()}

    @property
    def usable(self) -> bool:
        """Whether it is determined, starts at 1, only falls and never goes negative."""
        return not self.faults and set(self.unidentifiable) <= {EQUILIBRIUM}

    @cached_property
    def _singular(self) -> bool:
        jacobian = self._linearised[0]
        norms = np.abs(jacobian).max(axis=0)
        if not np.all((norms > 1e-9) & (norms < 1e100)):
            return True
        return bool(np.linalg.cond(jacobian / norms) > 1e8)

    def _padded(self, estimate: Callable[[Array, Array], Uncertainty]) -> Uncertainty:
        """An estimate for all parameters: zero for a held one, NaN if the fit is singular."""
        if self._singular:
            return Uncertainty(np.full((len(self.scaled),) * 2, np.nan), np.nan, "not identifiable")
        found = estimate(*self._linearised)
        return replace(found, covariance=np.pad(found.covariance, (0, int(self.held))))

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Of the scaled parameters."""
        data = self.data.thinned

        def estimate(jacobian: Array, residuals: Array) -> Uncertainty:
            if not self.model.timed:
                return uncertainty.independent(jacobian, residuals)
            freedom = len(data.samples) - 1
            if freedom and (
                found := uncertainty.by_replicate(jacobian, residuals, data.samples, freedom)
            ):
                return found
            shared = data.values - residuals if self.normalised else None
            return uncertainty.autocorrelated(jacobian, residuals, data.samples, shared)

        return self._padded(estimate)

    def _deviations(self, covariance: Array) -> Array:
        """Standard deviations of the parameters in the caller's time unit."""
        factors = self.model.rescale(self.scaled, self.time_scale)
        gradient = np.zeros((len(factors),) * 2)
        for row, power in enumerate(self.model.time_powers):
            if isinstance(power, str):
                column = self.model.parameters.index(power)
                gradient[row, column] = -factors[row] * math.log(self.time_scale)
                power = self.scaled[column]
            with np.errstate(all="ignore"):
                gradient[row, row] = np.power(self.time_scale, -power)
        with np.errstate(all="ignore"):
            deviations = np.sqrt(np.einsum("ij,jk,ik->i", gradient, covariance, gradient))
        if self.held:
            deviations[-1] = np.nan
        return deviations

    @cached_property
    def standard_errors(self) -> dict[str, float]:
        jacobian = self._linearised[0]
        widened = uncertainty.widening(jacobian.shape[0] - jacobian.shape[1])
        covariance = self._padded(uncertainty.independent).covariance / widened
        return self._by_name(self._deviations(covariance))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """95 % intervals."""
        reaches = self._by_name(Z95 * self._deviations(self.uncertainty.covariance))
        intervals = {}
        for power, (name, value) in zip(
            self.model.time_powers, self.parameters.items(), strict=True
        ):
            ends = np.array([value - reaches[name], value + reaches[name]])
            if isinstance(power, str) and value and name not in self.unidentifiable:
                # k in k t^n varies exponentially with n, so its interval is even in log k.
                with np.errstate(all="ignore"):
                    ends = value * np.exp(ends / value - 1)
            if name == EQUILIBRIUM:
                ends = np.clip(ends, 0, 1)
            intervals[name] = (float(ends[0]), float(ends[1]))
        return intervals

    @cached_property
    def residual_checks(self) -> ResidualChecks:
        return uncertainty.check_residuals(self._linearised[1], self.data.thinned.samples)

    def band(
        self, time: ArrayLike, kind: Literal["prediction", "confidence"] = "prediction"
    ) -> tuple[Array, Array]:
        """The 95 % limits of a new weighing, or of the curve itself."""
        if kind not in ("prediction", "confidence"):
            raise InputError(f"A band is 'prediction' or 'confidence', not {kind!r}.")
        times = np.asarray(time, dtype=float)
        gradient = self.model.jacobian(times.ravel() / self.time_scale, self.scaled)
        variance = np.einsum("ij,jk,ik->i", gradient, self.uncertainty.covariance, gradient)
        if kind == "prediction":
            # Block means scatter less than the rows behind them.
            within_blocks = self.rmse**2 - np.mean(self._linearised[1] ** 2)
            variance *= 1 + self.uncertainty.replicates
            variance += self.uncertainty.scatter + max(within_blocks, 0)
        reach = Z95 * np.sqrt(np.maximum(variance, 0)).reshape(times.shape)
        return self.predict(times) - reach, self.predict(times) + reach

    def time_to(self, ratio: float) -> Estimate:
        """When the curve, and its confidence band, first fall to `ratio`; infinite if never."""
        times = self.time_scale * np.append(0, np.geomspace(1e-4, 1e4, 200))

        def crossing(curve: Callable[[Any], Array]) -> float:
            values = curve(times)
            below = np.flatnonzero(values <= ratio)
            if not below.size:
                return math.nan if np.isnan(values).all() else math.inf
            if below[0] == 0:
                return 0.0
            return brentq(lambda t: curve(t) - ratio, times[below[0] - 1], times[below[0]])

        return Estimate(
            crossing(self.predict),
            crossing(lambda t: self.band(t, "confidence")[0]),
            crossing(lambda t: self.band(t, "confidence")[1]),
        )

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.6g}" for name, value in self.parameters.items())
        return f"Fit({self.model.name}: {values}; rmse={self.rmse:.4g})"


def fit_data(
    data: Data, model: Model, free_equilibrium: bool = False, normalised: bool = False
) -> Fit:
    full = _with_equilibrium(model) if free_equilibrium else model
    size, points = len(full.parameters), data.thinned
    if len(points.time) <= size or np.count_nonzero(np.diff(points.time)) + 1 < size:
        raise FitError(f"{model.name} needs over {size} points, at {size} or more times.")
    scale = points.drying_time if model.timed else 1.0
    values = best_parameters(full, points.time / scale, points.values)
    held = free_equilibrium and (values is None or not 0 < values[-1] < 1)
    if held:
        values = best_parameters(model, points.time / scale, points.values)
        values = None if values is None else np.append(values, 0.0)
    if values is not None:
        found = Fit(full, data, scale, values, normalised, held)
        if math.isfinite(found.sse + sum(found.parameters.values())):
            return found
    raise FitError(f"{model.name} has no finite fit to these data.")


def fit(
    time: ArrayLike,
    moisture_ratio: ArrayLike,
    model: ModelLike = "page",
    *,
    replicate: ArrayLike | None = None,
    free_equilibrium: bool = False,
    normalised: bool = False,
) -> Fit:
    """Fit a model by least squares. No starting values are needed, and time may be in any unit.

    `model` is a name, a `Model`, or a function of time and parameters. `replicate` labels each
    point with its sample. `free_equilibrium` is for a mass ratio m / m0: it adds the parameter
    `equilibrium`, between 0 and 1. `normalised` says that the values were divided by the first
    weighing, so that intervals count its error.
    """
    data = Data.of(time, moisture_ratio, replicate)
    return fit_data(data, get_model(model), free_equilibrium, normalised)
