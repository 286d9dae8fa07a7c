"""How drying conditions scale the rate.

The logarithm of the rate is a sum over conditions of an effect times a term:

    rate ~ exp(-Ea / (R T)) * thickness^-b * speed^a * (1 - relative humidity)^c
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.physics.air import ZERO_CELSIUS

GAS_CONSTANT = 8.314462618  # J/(mol K)
_STILL_AIR = 0.05  # m/s: natural convection keeps even an oven's air moving about this fast.


def arrhenius_term(temperature: ArrayLike) -> Array:
    """The factor of the activation energy [J/mol] in the logarithm of a rate.

    Parameters
    ----------
    temperature : array_like
        [K]

    Returns
    -------
    ndarray
        -1 / (R T) [mol/J].
    """
    return -1 / (GAS_CONSTANT * np.asarray(temperature))


@dataclass(frozen=True)
class Condition:
    """One condition. Its value is SI; `unit` is the one shown, `scale * shown + offset` in SI."""

    key: str
    unit: str
    scale: float
    offset: float
    term: Callable[[Array], Array]
    least_change: float
    """The smallest spread of the term that counts as varying the condition."""
    effect_key: str
    effect_scale: float
    assumed_effect: tuple[float, float, float]
    """Value, low and high, in the unit of `effect_key`."""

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
            The term at `values`, less that at `reference`.
        """
        return self.term(np.asarray(values, dtype=float)) - self.term(np.asarray(reference))

    def shown(self, value: float) -> float:
        return (value - self.offset) / self.scale


CONDITIONS = {
    "temperature": Condition(
        "temperature_c", "°C", 1.0, ZERO_CELSIUS,
        arrhenius_term, 4.2e-6,  # about 4 K
        "activation_energy_kj_mol", 1e3, (30.0, 16.0, 45.0),
    ),
    "thickness": Condition(
        "thickness_mm", "mm", 1e-3, 0.0,
        lambda thickness: -np.log(thickness), 0.09,
        "thickness_exponent", 1.0, (1.2, 0.6, 2.0),
    ),
    "speed": Condition(
        "speed_m_s", "m/s", 1.0, 0.0,
        lambda speed: np.log(np.maximum(speed, _STILL_AIR)), 0.15,
        "speed_exponent", 1.0, (0.3, 0.05, 0.5),
    ),
    "humidity": Condition(
        "humidity_pct", "% RH", 1e-2, 0.0,
        lambda humidity: np.log(np.maximum(1 - humidity, 1e-9)), 0.05,
        "humidity_exponent", 1.0, (0.6, 0.2, 1.0),
    ),
}  # fmt: skip
"""In the order in which they claim a change of rate that the data cannot divide between them."""
