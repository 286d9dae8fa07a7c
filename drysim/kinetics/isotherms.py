"""Sorption isotherms: equilibrium moisture [kg/kg dry] at a water activity, and the reverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.kinetics.model import Model

Value = float | Array


def gab(activity: Array, xm: Value, c: Value, k: Value) -> Array:
    """Guggenheim, Anderson and de Boer: `xm` is the moisture of one layer of molecules."""
    x = k * activity
    return xm * c * x / ((1 - x) * (1 - x + c * x))


def gab_activity(moisture: Array, xm: Value, c: Value, k: Value) -> Array:
    # The root of a quadratic, in the form that holds at c = 1 and at no moisture.
    b = c * xm - (c - 2) * moisture
    return 2 * moisture / (k * (b + np.sqrt(b * b + 4 * (c - 1) * moisture**2)))


def henderson(activity: Array, a: Value, n: Value) -> Array:
    return (-np.log1p(-activity) / a) ** (1 / n)


def henderson_activity(moisture: Array, a: Value, n: Value) -> Array:
    return -np.expm1(-a * moisture**n)


def oswin(activity: Array, a: Value, n: Value) -> Array:
    return a * (activity / (1 - activity)) ** n


def oswin_activity(moisture: Array, a: Value, n: Value) -> Array:
    power = (moisture / a) ** (1 / n)
    return power / (1 + power)


@dataclass(frozen=True)
class IsothermModel:
    moisture: Model
    activity: Callable[..., Array]

    def is_valid(self, values: Array) -> bool:
        """Whether moisture is positive, and rises with activity up to 0.9."""
        moisture = self.moisture(np.linspace(0, 0.9, 46), values)
        return bool(np.all(values > 0) and np.all(moisture[1:] > moisture[:-1]))


def _entry(function: Callable[..., Array], formula: str, **starts: tuple[float, ...]) -> Model:
    return Model(function, formula=formula, starts=starts, timed=False)


ISOTHERMS = {
    "gab": IsothermModel(
        _entry(
            gab,
            "xm c k aw / ((1 - k aw) (1 - k aw + c k aw))",
            c=(0.3, 1, 3, 10, 30, 100),
            k=(0.4, 0.6, 0.75, 0.85, 0.93, 1.0),
        ),
        gab_activity,
    ),
    "henderson": IsothermModel(
        _entry(
            henderson,
            "(-ln(1 - aw) / a)^(1 / n)",
            a=(1, 2, 4, 8, 16, 40, 100, 400),
            n=(0.5, 0.8, 1.2, 1.8, 2.6),
        ),
        henderson_activity,
    ),
    "oswin": IsothermModel(
        _entry(oswin, "a (aw / (1 - aw))^n", n=(0.2, 0.4, 0.7, 1.0)), oswin_activity
    ),
}


def get_isotherm(name: str) -> IsothermModel:
    if name.lower() not in ISOTHERMS:
        raise InputError(f"There is no isotherm '{name}'. {suggest(name, ISOTHERMS)}")
    return ISOTHERMS[name.lower()]
