"""A model: a plain function of time and parameters, and what the fitter works out about it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_choice
from drysim.errors import InputError

EQUILIBRIUM = "equilibrium"
MAX_PARAMETERS = 8
_ALL_TIMES = np.append(0.0, np.geomspace(1e-6, 1e6, 2000))
_PROBE_VALUES = np.array([0.83, 0.37, 1.31, 2.57, 0.61, 1.13, 1.79, 0.47, 0.23])


@dataclass(frozen=True, eq=False)
class Model:
    """A model to fit: a function of time and parameters.

    The function is all that is needed: which parameters are linear, and which power of time each
    one carries, are found by evaluating it.

    Parameters
    ----------
    function : callable
        `function(time, a, b, ...)`, written with numpy so that its arguments broadcast.
    name, formula, source : str, optional
        For tables and `help()`. The default name is the function's.
    starts : dict, optional
        Values to search for a parameter, in a unit of time in which the curve makes 63 % of its
        change by t = 1.
    interchangeable : tuple of str, optional
        Parameters whose terms can swap places.
    same_as : str, optional
        The model that this one respells.
    timed : bool, optional
        False for a function of something other than time.
    parameters : tuple of str, optional
        Their names; by default, those in the function's signature.

    Examples
    --------
    >>> hyperbola = Model(lambda t, k: 1 / (1 + k * t), name="hyperbola")
    >>> hyperbola([0, 10], [0.1]), hyperbola.unit("k", "min")
    (array([1. , 0.5]), '1/min')
    """

    function: Callable[..., Any]
    name: str = ""
    formula: str = ""
    source: str = ""
    starts: Mapping[str, Sequence[float]] = field(default_factory=dict)
    interchangeable: tuple[str, ...] = ()
    same_as: str = ""
    timed: bool = True
    parameters: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise InputError(f"A model is a name or a function, not {self.function!r:.60}.")
        if self.source:
            object.__setattr__(self, "__doc__", f"MR = {self.formula}\n\n{self.source}")
        if not self.name:
            name = getattr(self.function, "__name__", "custom").strip("<>").replace("_", "-")
            object.__setattr__(self, "name", name)
        if not self.parameters:
            names = tuple(inspect.signature(self.function).parameters)[1:]
            object.__setattr__(self, "parameters", names)
        if not 1 <= len(set(self.parameters) - {EQUILIBRIUM}) <= MAX_PARAMETERS:
            raise InputError(
                f"Model '{self.name}' must take time and then 1 to {MAX_PARAMETERS} parameters."
            )

    def __call__(self, time: ArrayLike, values: Sequence[Any] | Array) -> Array:
        """Evaluate the model.

        Parameters
        ----------
        time : array_like
            Since the start of drying [the parameters' unit of time].
        values : sequence
            The parameters, in order.

        Returns
        -------
        ndarray
            The moisture ratio [-].
        """
        if len(values) != len(self.parameters):
            raise InputError(f"Give the values of {', '.join(self.parameters)}, in that order.")
        with np.errstate(all="ignore"):
            return self.function(np.asarray(time, dtype=float), *values)

    def _jacobian(self, time: Array, values: Array) -> Array:
        """Derivatives by each parameter, of shape (times, parameters), by central differences."""
        steps = 1e-5 * np.maximum(np.abs(values), 1e-2)
        shifted = values + np.concatenate([np.diag(steps), -np.diag(steps)])
        up, down = np.split(self(time, shifted.T[..., None]), 2)
        with np.errstate(all="ignore"):
            return (up - down).T / (2 * steps)

    @property
    def _probe_time(self) -> Array:
        return np.linspace(0.05, 2.0 if self.timed else 0.7, 24)

    @cached_property
    def _probe(self) -> Array:
        values = _PROBE_VALUES[: len(self.parameters)]
        try:
            usable = bool(np.isfinite(self._jacobian(self._probe_time, values)).all())
        except (TypeError, ValueError):
            usable = False
        if not usable:
            raise InputError(
                f"Model '{self.name}' must take arrays and be finite for positive parameters near "
                "1. Write it with numpy functions, such as np.exp, and no `if`."
            )
        return values

    @cached_property
    def linear(self) -> tuple[int, ...]:
        """Positions of the parameters that, taken together, enter the function linearly."""
        found: list[int] = []
        for index in range(len(self.parameters)):
            chosen = np.isin(np.arange(len(self.parameters)), [*found, index])
            at_0, at_1, at_2 = (
                self(self._probe_time, self._probe * np.where(chosen, factor, 1))
                for factor in (0, 1, 2)
            )
            if np.isfinite(at_0).all() and np.allclose(at_0 + at_2, 2 * at_1, 1e-11, 1e-11):
                found.append(index)
        return tuple(found)

    @cached_property
    def time_powers(self) -> tuple[float | str, ...]:
        """For each parameter, p in its unit time^-p: a number, or the name of an exponent."""
        values = self._probe
        if not self.timed:
            return (0.0,) * len(values)
        # Euler's theorem: t df/dt is the sum over parameters of p * value * df/dvalue.
        later, earlier = (self(self._probe_time * (1 + step), values) for step in (1e-5, -1e-5))
        terms = self._jacobian(self._probe_time, values) * values
        powers: list[float | str] = []
        for power in np.linalg.lstsq(terms, (later - earlier) / 2e-5)[0].tolist():
            exponent = np.flatnonzero(np.abs(values - power) < 2e-3)
            powers.append(self.parameters[exponent[0]] if exponent.size else round(power, 2) + 0.0)
        rescaled = self(3 * self._probe_time, self._with_powers(values, 3.0, powers))
        if not np.allclose(rescaled, self(self._probe_time, values)):
            raise InputError(
                f"Model '{self.name}' changes with the unit of time, or has a parameter too many. "
                "Give each appearance of time one parameter that carries its unit, as in k * t."
            )
        return tuple(powers)

    def _with_powers(self, values: Array, scale: float, powers: Sequence[float | str]) -> Array:
        exponents = [values[self.parameters.index(p)] if isinstance(p, str) else p for p in powers]
        with np.errstate(all="ignore"):
            return values * scale ** -np.array(exponents)

    def _rescale(self, values: Array, scale: float) -> Array:
        """The parameters for time t, given those for time t / scale."""
        return self._with_powers(values, scale, self.time_powers)

    def unit(self, parameter: str, time_unit: str) -> str:
        """The unit of a parameter.

        Parameters
        ----------
        parameter : str
            Its name.
        time_unit : str
            Such as "min".

        Returns
        -------
        str
            Such as "1/min^n"; empty for a pure number.
        """
        parameter = check_choice("parameter", parameter, self.parameters)
        power = self.time_powers[self.parameters.index(parameter)]
        if isinstance(power, str):
            return f"1/{time_unit}^{power}"
        if power == 0:
            return ""
        unit = time_unit if abs(power) == 1 else f"{time_unit}^{abs(power):g}"
        return f"1/{unit}" if power > 0 else unit

    @cached_property
    def starts_at_one(self) -> bool:
        """Whether the formula itself sets the ratio to 1 at time zero."""
        return any(abs(self(0.0, sign * self._probe) - 1) < 1e-12 for sign in (1, -1))

    def _faults(self, values: Array) -> dict[str, float]:
        """How this fails to be a drying curve, and by when, in units of the drying time."""
        ratio = self(_ALL_TIMES, values)
        starts_wrong = not (abs(ratio[0] - 1) < 1e-9 and self.starts_at_one)
        found = {"does not start at 1": 0.0} if starts_wrong else {}
        wrong = {
            "goes negative": ratio[1:] < -1e-12,
            "rises": ratio[1:] > ratio[:-1] + 1e-12,
            "is undefined": ~np.isfinite(ratio[1:]),
        }
        if first := [(where.argmax(), fault) for fault, where in wrong.items() if where.any()]:
            index, fault = min(first)
            found[fault] = float(_ALL_TIMES[1 + index])
        return found

    def _with_equilibrium(self) -> "Model":
        """The model for a mass ratio, which falls to an unknown equilibrium instead of to 0."""

        def mass_ratio(time: Array, *values: Any) -> Array:
            return values[-1] + (1 - values[-1]) * self.function(time, *values[:-1])

        extended = replace(
            self,
            function=mass_ratio,
            formula=f"{EQUILIBRIUM} + (1 - {EQUILIBRIUM}) ({self.formula or self.name})",
            parameters=(*self.parameters, EQUILIBRIUM),
            starts={**self.starts, EQUILIBRIUM: (0.05, 0.3, 0.6, 0.9)},
        )
        # Known already, and not to be found where the equilibrium repeats another parameter.
        vars(extended)["time_powers"] = (*self.time_powers, 0.0)
        return extended
