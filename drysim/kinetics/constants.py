"""The parts of a material file: constants that say where they come from, and fitted formulas."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.kinetics.isotherms import get_isotherm
from drysim.kinetics.model import Model
from drysim.kinetics.thin_layer import get_model

Lower = BeforeValidator(lambda text: text.strip().lower() if isinstance(text, str) else text)
Basis = Annotated[Literal["fitted", "given", "sourced", "assumed"], Lower]
DIMENSIONS = {"slab": 1, "cylinder": 2, "sphere": 3}
"""Of each shape of piece: the directions in which its water moves."""
_REDRAWS = 200


class Constant(Table):
    """A value, with a 95 % interval if it is fitted and otherwise a range that holds it."""

    value: float
    low: float
    high: float
    basis: Basis = "given"
    source: str = ""

    @model_validator(mode="wrap")
    @classmethod
    def _complete(cls, given: Any, build: Callable[[Any], Self]) -> Self:
        if isinstance(given, int | float | str):
            given = {"value": given}
        if isinstance(given, Mapping):
            keys = {str(key).lower(): value for key, value in given.items()}
            ends = {end: keys.get("value", 0) for end in ("low", "high") if end not in keys}
            given = {**given, **ends}
        constant = build(given)
        if not constant.low <= constant.value <= constant.high:
            raise ValueError("its value must lie between low and high.")
        if constant.basis == "assumed" and constant.low == constant.high:
            raise ValueError("an assumed constant needs a range. Add low and high.")
        if constant.basis == "sourced" and not constant.source:
            raise ValueError("a sourced constant needs its source. Add it.")
        return constant

    def draw(self, rng: np.random.Generator, least: float, most: float) -> float:
        """Normal about a fitted value, triangular over any other range; in logs if positive."""
        points = np.array([self.low, self.value, self.high])
        if self.low == self.high:
            return self.value
        # A fitted interval that is even about its value came from a linear scale.
        even = math.isclose(self.low + self.high, 2 * self.value, rel_tol=1e-4)
        in_logs = self.low > 0 and not even
        low, middle, high = np.log(points) if in_logs else points
        if self.basis == "fitted":
            z = rng.standard_normal() / 1.96
            drawn = middle + z * (high - middle if z > 0 else middle - low)
        else:
            drawn = rng.triangular(low, middle, high)
        least = max(least, 0) if self.low >= 0 else least  # An effect keeps its sign.
        return float(np.clip(np.exp(drawn) if in_logs else drawn, least, most))


def assumed(value: float, low: float, high: float, source: str = "") -> Constant:
    return Constant(value=value, low=low, high=high, basis="assumed", source=source)


class Limits(AfterValidator):
    """Annotates a constant with the range that physics allows it."""

    least: float
    most: float

    def __init__(self, least: float, most: float) -> None:
        def check(constant: Constant | None) -> Constant | None:
            if constant is not None and not least <= constant.low <= constant.high <= most:
                raise ValueError(f"it must lie between {least:g} and {most:g}. Check its unit.")
            return constant

        super().__init__(check)
        object.__setattr__(self, "least", least)
        object.__setattr__(self, "most", most)


class Section(Table):
    """A table of constants."""

    @classmethod
    def limits(cls, name: str) -> Limits:
        return next(x for x in cls.model_fields[name].metadata if isinstance(x, Limits))

    def draw(self, rng: np.random.Generator) -> Self:
        drawn = {}
        for name, constant in self:
            if isinstance(constant, Constant):
                value = constant.draw(rng, self.limits(name).least, self.limits(name).most)
                drawn[name] = constant.model_copy(update={"value": value})
        return self.model_copy(update=drawn)


class Formula(Table):
    """A named formula with its parameters, and their covariance in the formula's order."""

    model: Annotated[str, Lower]
    parameters: dict[Annotated[str, Lower], float]
    covariance: tuple[tuple[float, ...], ...] = ()
    basis: Basis = "given"
    source: str = ""

    @property
    def function(self) -> Model:
        raise NotImplementedError

    def _fault(self, values: Array) -> str:
        raise NotImplementedError

    @property
    def values(self) -> Array:
        return np.array([self.parameters[name] for name in self.function.parameters])

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = self.function.parameters
        if set(self.parameters) != set(names):
            raise ValueError(f"the parameters of {self.model} are {', '.join(names)}. Give those.")
        if fault := self._fault(self.values):
            raise ValueError(f"with these parameters, {self.model} {fault}.")
        if self.covariance:
            if [len(row) for row in self.covariance] != [len(names)] * len(names):
                raise ValueError(f"covariance must have {len(names)} rows of {len(names)}.")
            matrix = np.array(self.covariance)
            spectrum = np.linalg.eigvalsh(matrix)
            if not np.allclose(matrix, matrix.T, atol=0) or spectrum[0] < -1e-5 * spectrum[-1]:
                raise ValueError("covariance must be symmetric and positive semi-definite.")
        return self

    def draw(self, rng: np.random.Generator) -> Self:
        """Parameters from their normal law, less those with which the formula is not physical."""
        for _ in range(_REDRAWS if self.covariance else 0):
            values = rng.multivariate_normal(self.values, self.covariance, check_valid="ignore")
            if not self._fault(values):
                drawn = dict(zip(self.function.parameters, values.tolist(), strict=True))
                return self.model_copy(update={"parameters": drawn})
        return self


class ThinLayer(Formula):
    """The drying curve in the test air. In its formula, t is time over `time_scale_s`."""

    time_scale_s: float = Field(gt=0)
    equilibrium_moisture_db: float = Field(default=0.0, ge=0)
    """Me in the ratio (M - Me) / (M0 - Me) that the curve gives. With 0 the ratio is M / M0."""

    @property
    def function(self) -> Model:
        return get_model(self.model)

    def _fault(self, values: Array) -> str:
        return " and ".join(self.function._faults(values))

    def ratio(self, time: ArrayLike) -> Array:
        """(M - Me) / (M0 - Me) after `time` [s] in the test air."""
        return self.function(np.divide(time, self.time_scale_s), self.values)


class Isotherm(Formula):
    """Equilibrium between moisture [kg/kg dry] and water activity, taken as free of temperature."""

    @property
    def function(self) -> Model:
        return get_isotherm(self.model).moisture

    def _fault(self, values: Array) -> str:
        return "" if get_isotherm(self.model).is_valid(values) else "does not rise with activity"

    def moisture(self, water_activity: ArrayLike) -> Array:
        """Infinite where the product would take up water without limit."""
        if np.any(np.greater(water_activity, 2)):  # Simulated air may pass saturation a little.
            raise InputError("A water activity runs from 0 to 1. Divide a percentage by 100.")
        activity = np.clip(water_activity, 0, 1)
        moisture = self.function(activity, self.values)
        return np.where(activity * self.parameters.get("k", 1) < 1, moisture, np.inf)

    def water_activity(self, moisture_db: ArrayLike) -> Array:
        activity = get_isotherm(self.model).activity(np.maximum(moisture_db, 0.0), *self.values)
        return np.minimum(activity, 1.0)
