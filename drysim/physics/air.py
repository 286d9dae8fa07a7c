"""Properties of dry and moist air, for numbers or arrays.

Temperatures are in K, pressures in Pa, and a humidity ratio is kg of vapour per kg of dry air. The
functions use only arithmetic and numpy's ufuncs, so that numba can compile them too.
"""

from typing import Any

import numpy as np

ZERO_CELSIUS = 273.15
GRAVITY = 9.81
"""[m/s2]"""
DRY_AIR_GAS_CONSTANT = 287.042
"""[J/(kg K)]"""
DRY_AIR_HEAT_CAPACITY = 1006.0
"""[J/(kg K)]"""
WATER_HEAT_CAPACITY = 4186.0
"""Of the liquid [J/(kg K)]."""
WATER_DENSITY = 1000.0
"""[kg/m3]"""
MOLAR_MASS_RATIO = 0.621945
"""Of water to dry air."""
PRANDTL = 0.71

_MOST_VAPOUR = 0.999


def dry_air_density(temperature: float, pressure: float) -> float:
    """Density of dry air as an ideal gas [kg/m3]."""
    return pressure / (DRY_AIR_GAS_CONSTANT * temperature)


def dynamic_viscosity(temperature: float) -> float:
    """Viscosity of air by Sutherland's law [Pa s]."""
    return 1.458e-6 * temperature**1.5 / (temperature + 110.4)


def saturation_pressure(temperature: Any) -> Any:
    """Over liquid water, from 0 to 200 C: Hyland and Wexler's formula, as in PsychroLib."""
    t = temperature
    powers = t * (-4.8640239e-2 + t * (4.1764768e-5 - 1.4452093e-8 * t))
    return np.exp(-5.8002206e3 / t + 1.3914993 + powers + 6.5459673 * np.log(t))


def latent_heat(temperature: Any) -> Any:
    """Of evaporation [J/kg]."""
    return 2.501e6 - 2370.0 * (temperature - ZERO_CELSIUS)


def humidity_ratio(vapour_pressure: Any, pressure: Any) -> Any:
    """Huge, but never negative, where the water would boil: such air cannot saturate."""
    share = np.minimum(vapour_pressure / pressure, _MOST_VAPOUR)
    return MOLAR_MASS_RATIO * share / (1 - share)


def saturation_ratio(temperature: Any, pressure: Any) -> Any:
    return humidity_ratio(saturation_pressure(temperature), pressure)


def vapour_pressure(ratio: Any, pressure: Any) -> Any:
    return pressure * ratio / (MOLAR_MASS_RATIO + ratio)


def relative_humidity(temperature: Any, ratio: Any, pressure: Any) -> Any:
    """From 0 to 1."""
    return vapour_pressure(ratio, pressure) / saturation_pressure(temperature)
