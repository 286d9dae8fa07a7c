"""How drying conditions scale the rate constant.

The logarithm of the rate is a sum over conditions of an effect times a term:

    rate ~ exp(-Ea / (R T)) * thickness^-b * speed^a * (1 - relative humidity)^c
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_choice, check_numbers, checks_first
from drysim.physics.air import ZERO_CELSIUS

GAS_CONSTANT = 8.314462618  # J/(mol K)
_STILL_AIR = 0.05  # m/s: natural convection keeps even an oven's air moving about this fast.


@checks_first(150, 2000, "kelvin")
def arrhenius_term(temperature: ArrayLike) -> Array:
    """The factor of the activation energy [J/mol] in the logarithm of a rate.

    Parameters
    ----------
    temperature : array_like
        Absolute temperature [K].

    Returns
    -------
    ndarray
        -1 / (R T) [mol/J].
    """
    return -1 / (GAS_CONSTANT * np.asarray(temperature))


@dataclass(frozen=True)
class Condition:
    """One drying condition, and its effect on the rate constant.

    Attributes
    ----------
    key, unit : str
        Its name in files, and the unit in which it is shown.
    scale, offset : float
        The value in SI is scale * shown + offset [SI].
    limits : tuple
        The lowest and the highest value that is taken as meant, and their SI unit.
    term : callable
        Of the value in SI: the factor of the effect in the logarithm of the rate constant.
    least_change : float
        The smallest spread of the term that counts as varying the condition [unit of the term].
    effect_key : str
        The effect's name in files.
    effect_scale : float
        One unit of `effect_key` [SI].
    assumed_effect : tuple
        Value, low and high, in the unit of `effect_key`.
    largest_effect : float
        A fit above this assumed limit is taken as unphysical [unit of `effect_key`].
    if_negative : str
        What a negative effect would mean.
    """

    key: str
    unit: str
    scale: float
    offset: float
    limits: tuple[float, float, str]
    term: Callable[[Array], Array]
    least_change: float
    effect_key: str
    effect_scale: float
    assumed_effect: tuple[float, float, float]
    largest_effect: float
    if_negative: str

    def change(self, values: ArrayLike, reference: float) -> Array:
        """The change in the logarithm of the rate, for an effect of 1 in SI units.

        Parameters
        ----------
        values : array_like
            Of this condition [SI].
        reference : float
            The value at which the change is 0 [SI].

        Returns
        -------
        ndarray
            The term at `values`, less that at `reference` [unit of the term].
        """
        return self.term(np.asarray(values, dtype=float)) - self.term(np.asarray(reference))

    def shown(self, value: float) -> float:
        """Convert a value for display.

        Parameters
        ----------
        value : float
            Of this condition [SI].

        Returns
        -------
        float
            The same in [`unit`].
        """
        return (value - self.offset) / self.scale


CONDITIONS = {
    "temperature": Condition(
        "temperature_c", "°C", 1.0, ZERO_CELSIUS, (200, 700, "kelvin"),
        arrhenius_term, 4.2e-6,  # about 4 K
        "activation_energy_kj_mol", 1e3, (30.0, 16.0, 45.0), 150, "slower drying when hotter",
    ),
    "thickness": Condition(
        "thickness_mm", "mm", 1e-3, 0.0, (1e-6, 0.5, "m"),
        lambda thickness: -np.log(thickness), 0.09,
        "thickness_exponent", 1.0, (1.2, 0.6, 2.0), 3, "faster drying when thicker",
    ),
    "speed": Condition(
        "speed_m_s", "m/s", 1.0, 0.0, (0, 100, "m/s"),
        lambda speed: np.log(np.maximum(speed, _STILL_AIR)), 0.15,
        "speed_exponent", 1.0, (0.3, 0.05, 0.5), 1.5, "slower drying in faster air",
    ),
    "humidity": Condition(
        "humidity_pct", "% RH", 1e-2, 0.0, (0, 1, "as a fraction"),
        lambda humidity: np.log(np.maximum(1 - humidity, 1e-9)), 0.05,
        "humidity_exponent", 1.0, (0.6, 0.2, 1.0), 5, "faster drying in damper air",
    ),
}  # fmt: skip
"""In the order in which they claim a change of rate that the data cannot divide between them."""


def check_condition(name: str, values: ArrayLike) -> Array:
    """Refuse values of a condition that cannot be in SI units, such as Celsius or percent.

    Parameters
    ----------
    name : {"temperature", "thickness", "speed", "humidity"}
        The condition.
    values : array_like
        In [K], [m], [m/s] or [0 to 1].

    Returns
    -------
    ndarray
        The same values [SI].
    """
    return check_numbers(
        name, values, *CONDITIONS[check_choice("condition", name, CONDITIONS)].limits
    )


def given_conditions(
    temperature: ArrayLike | None,
    thickness: ArrayLike | None,
    speed: ArrayLike | None,
    humidity: ArrayLike | None,
) -> dict[str, Array]:
    """Check optional conditions, and name them.

    Parameters
    ----------
    temperature, thickness, speed, humidity : array_like or None
        In [K], [m], [m/s] and [0 to 1].

    Returns
    -------
    dict
        Those that are not None, under their keys in `CONDITIONS`.
    """
    named = zip(CONDITIONS, (temperature, thickness, speed, humidity), strict=True)
    return {
        name: check_numbers(name, values, *CONDITIONS[name].limits, missing=True)
        for name, values in named
        if values is not None
    }
