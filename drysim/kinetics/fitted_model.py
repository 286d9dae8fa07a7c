"""One model fitted to one curve, or to its replicates."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from drysim.arrays import Array
from drysim.checks import check_choice, check_number, check_numbers
from drysim.kinetics.data import Data
from drysim.kinetics.goodness import ResidualChecks, aicc, check_residuals, deviance
from drysim.kinetics.model import EQUILIBRIUM, Model
from drysim.kinetics.uncertainty import (
    Z95,
    Estimate,
    Linearised,
    Uncertainty,
    independent,
    log_interval,
    widening,
)


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted model, as `fit` returns it. Parameters and times are in the time unit passed in.

    `standard_errors` are the textbook ones that papers print, which take errors as independent.
    `intervals`, `band` and `time_to` allow for correlated errors and for replicates.

    Attributes
    ----------
    model : Model
        With the parameter `equilibrium` if that was free.
    data : Data
        The points: `time` and `values`, sorted by time.
    time_scale : float
        About when 63 % of the fall is made [unit of time].
    scaled : ndarray
        The parameters for time / time_scale, where they are near 1 and least correlated [-].
    held : bool
        Whether a free equilibrium left its bounds, and is held at zero.
    """

    model: Model
    data: Data
    time_scale: float
    scaled: Array
    held: bool = False

    @cached_property
    def parameters(self) -> dict[str, float]:
        """The fitted values by name."""
        return self._by_name(self.model._rescale(self.scaled, self.time_scale))

    def _by_name(self, values: Array) -> dict[str, Any]:
        return dict(zip(self.model.parameters, values.tolist(), strict=True))

    def predict(self, time: ArrayLike) -> Array:
        """Evaluate the fitted curve.

        Parameters
        ----------
        time : array_like
            Since the start of drying [unit of the fit's time].

        Returns
        -------
        ndarray
            The moisture ratio [-]. With a free start, it is the ratio to that start.
        """
        time = check_numbers("time", time, 0, missing=True)
        return self.model(time / self.time_scale, self.scaled)

    @cached_property
    def _starts(self) -> dict[int, float]:
        return self.data.starts(self.predict(self.data.time)) if self.data.late else {}

    @property
    def start(self) -> Estimate | None:
        """The fitted value at time 0, on the scale of the data; None unless it was free.

        For replicates it is their mean.
        """
        if not self._starts:
            return None
        mean, least = np.mean([(s, self.data.late[i].least) for i, s in self._starts.items()], 0)
        found = log_interval(float(mean), self.uncertainty.covariance[-1, -1])
        return replace(found, low=max(found.low, float(least)))

    @property
    def residuals(self) -> Array:
        """Data less model, in order of time."""
        return self.data.residuals(self.predict(self.data.time))

    @property
    def points(self) -> int:
        """The number of points."""
        return len(self.data.time)

    @property
    def _size(self) -> int:
        return len(self.scaled) + len(self.data.late)

    @cached_property
    def sse(self) -> float:
        """The sum of squared residuals."""
        return float(np.sum(self.residuals**2))

    @property
    def rmse(self) -> float:
        """The root mean square of the residuals."""
        return math.sqrt(self.sse / self.points)

    @property
    def r2(self) -> float:
        """The coefficient of determination."""
        return 1 - self.sse / (self.points * float(self.data.values.var()))

    @property
    def reduced_chi_square(self) -> float:
        """SSE over the degrees of freedom."""
        return self.sse / (self.points - self._size)

    @property
    def aicc(self) -> float:
        """Akaike's information criterion for small samples; NaN with too few points."""
        return aicc(self.sse, self.points, self._size)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return deviance(self.sse, self.points) + (self._size + 1) * math.log(self.points)

    @cached_property
    def _linearised(self) -> Linearised:
        data = self.data.thinned
        jacobian = self.model._jacobian(data.time / self.time_scale, self.scaled)
        return data.linearised(self.predict(data.time), jacobian[:, : len(self.scaled) - self.held])

    @cached_property
    def unidentifiable(self) -> list[str]:
        """The parameters that these data do not determine; a free start is 'start'."""
        fall = np.ptp(self.data.values) / max(self._starts.values(), default=1)
        names, free = self.model.parameters, len(self.scaled) - self.held
        sizes = np.maximum(np.abs(self.scaled), min(fall, 1.0))
        loose = set()
        if names[-1] == EQUILIBRIUM:
            # Far from equilibrium, its value says more about the formula than about the food.
            sizes[-1] = fall / 4
            far = self.predict(self.data.time[-1]) - self.scaled[-1] > sizes[-1]
            if (
                self.held
                or far
                or len(np.unique(self.data.thinned.time)) < len(names) + bool(self._starts) + 3
            ):
                loose.add(EQUILIBRIUM)
        fitted = (*names[:free], "start")
        loose.update(fitted[index] for index in self._linearised.undetermined(sizes[:free]))
        return [name for name in dict.fromkeys((*names, "start")) if name in loose]

    @property
    def identifiable(self) -> bool:
        """Whether the data determine every parameter."""
        return not self.unidentifiable

    @cached_property
    def faults(self) -> dict[str, float]:
        """How the curve fails to be a drying curve, such as 'goes negative', and by what time."""
        return {
            fault: at * self.time_scale for fault, at in self.model._faults(self.scaled).items()
        }

    @property
    def usable(self) -> bool:
        """Whether it is determined, starts at 1, only falls and never goes negative."""
        return not self.faults and set(self.unidentifiable) <= {EQUILIBRIUM}

    def _padded(self, estimate: Callable[[Linearised], Uncertainty]) -> Uncertainty:
        """An estimate for all parameters and the start: 0 if not fitted, NaN if singular."""
        size, free = len(self.scaled) + 1, len(self.scaled) - self.held
        if self._linearised.singular:
            return Uncertainty(np.full((size, size), np.nan), np.nan, "not identifiable")
        found, covariance = estimate(self._linearised), np.zeros((size, size))
        fitted = [*range(free), -1][: len(found.covariance)]
        covariance[np.ix_(fitted, fitted)] = found.covariance
        return replace(found, covariance=covariance)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        """Of the scaled parameters, followed by the logarithm of the start."""
        if not self.model.timed:
            return self._padded(_textbook)
        return self._padded(lambda fit: fit.jackknife(len(fit.samples) - 1) or fit.within_runs())

    def _standard_deviations(self, covariance: Array) -> Array:
        """Of the parameters in the caller's time unit."""
        factors = self.model._rescale(self.scaled, self.time_scale)
        gradient = np.zeros((len(factors), len(covariance)))
        for row, power in enumerate(self.model.time_powers):
            if isinstance(power, str):
                column = self.model.parameters.index(power)
                gradient[row, column] = -factors[row] * math.log(self.time_scale)
                power = self.scaled[column]
            with np.errstate(all="ignore"):
                gradient[row, row] = np.power(self.time_scale, -power)
        with np.errstate(all="ignore"):
            found = np.sqrt(np.einsum("ij,jk,ik->i", gradient, covariance, gradient))
        if self.held:
            found[-1] = np.nan
        return found

    @cached_property
    def standard_errors(self) -> dict[str, float]:
        """The textbook ones, by name."""
        points, size = self._linearised.jacobian.shape
        covariance = self._padded(_textbook).covariance / widening(points - size)
        return self._by_name(self._standard_deviations(covariance))

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The 95 % interval of each parameter, by name."""
        reaches = self._by_name(Z95 * self._standard_deviations(self.uncertainty.covariance))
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
        """Lag-1 correlation, Durbin-Watson, and the p values of the runs and normality tests."""
        return check_residuals(self._linearised.residuals, self._linearised.samples)

    def band(
        self, time: ArrayLike, kind: Literal["prediction", "confidence"] = "prediction"
    ) -> tuple[Array, Array]:
        """The 95 % band about the fitted curve.

        Parameters
        ----------
        time : array_like
            Since the start of drying [unit of the fit's time].
        kind : {"prediction", "confidence"}
            The limits of a new weighing, or of the curve itself.

        Returns
        -------
        low, high : ndarray
            Moisture ratios [-].
        """
        ratio = self.predict(time)
        if check_choice("kind of band", kind, ("prediction", "confidence")) == "confidence":
            reach = self._half_width(time)
        else:
            # Block means scatter less than the rows behind them.
            within_blocks = max(self.rmse**2 - np.mean(self._linearised.residuals**2), 0)
            # A weighing is on the scale of the fitted start, which errs together with the curve.
            variance = self._variance(time, ratio + self.data.start_offset)
            variance *= 1 + self.uncertainty.replicates
            start = min(self._starts.values(), default=1)
            variance += (self.uncertainty.scatter + within_blocks) / start**2
            reach = Z95 * np.sqrt(variance)
        return ratio - reach, ratio + reach

    def _variance(self, time: ArrayLike, by_start: float | Array = 0.0) -> Array:
        gradient = self.model._jacobian(np.ravel(time) / self.time_scale, self.scaled)
        gradient = np.column_stack([gradient, np.full(len(gradient), np.ravel(by_start))])
        variance = np.einsum("ij,jk,ik->i", gradient, self.uncertainty.covariance, gradient)
        return np.maximum(variance, 0).reshape(np.shape(time))

    @cached_property
    def _without_bias(self) -> "Fit":
        return replace(self, data=self.data.without_bias())

    def _half_width(self, time: ArrayLike, by_start: float = 0.0) -> Array:
        """Of the 95 % interval of the curve less a target, with `by_start` as for `time_to`."""
        variance = self._variance(time, -by_start)
        if by_start and self.uncertainty.replicates:
            # A start's error cancels noise in the curve, but not the spread between runs.
            variance = np.maximum(variance, self._variance(time))
        reach = Z95 * np.sqrt(variance)
        if not self.data.start_bias:
            return reach
        # In the covariance the model bends to follow a biased start, which cancels in its tail.
        # But water lost unseen, as the root of time, bends nothing: it rescales all later ratios.
        share = np.sqrt(np.interp(np.asarray(time, float), [0, self.data.time[0]], [0, 1]))
        rescaled = np.abs(self.predict(time) + self.data.start_offset + by_start)
        unseen = self.data.start_bias * share * rescaled
        return np.maximum(reach, self._without_bias._half_width(time, by_start) + unseen)

    def time_to(self, ratio: float, *, by_start: float = 0.0) -> Estimate:
        """The time at which the curve first falls to a ratio.

        Parameters
        ----------
        ratio : float
            The moisture ratio to reach, from 0 to 1 [-].
        by_start : float, optional
            The derivative of `ratio` by the logarithm of a free start [-]. For a target that is a
            fixed moisture content it is `-ratio`.

        Returns
        -------
        Estimate
            `value`, with `low` and `high` from the confidence band [unit of the fit's time].
            Each is infinite if the ratio is never reached.
        """
        ratio, by_start = check_number("ratio", ratio, 0, 1), check_number("by_start", by_start)
        times = self.time_scale * np.append(0, np.geomspace(1e-4, 1e4, 200))

        def crossing(side: int) -> float:
            def curve(time: Any) -> Array:
                return self.predict(time) + (side and side * self._half_width(time, by_start))

            values = curve(times)
            below = np.flatnonzero(values <= ratio)
            if not below.size:
                return math.nan if np.isnan(values).all() else math.inf
            if below[0] == 0:
                return 0.0
            return brentq(lambda t: curve(t) - ratio, times[below[0] - 1], times[below[0]])

        return Estimate(crossing(0), crossing(-1), crossing(1))

    def __repr__(self) -> str:
        values = ", ".join(f"{name}={value:.6g}" for name, value in self.parameters.items())
        return f"Fit({self.model.name}: {values}; rmse={self.rmse:.4g})"


def _textbook(fit: Linearised) -> Uncertainty:
    return independent(fit.jacobian, fit.residuals)
