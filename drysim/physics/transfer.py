"""Convective heat transfer between air and a piece of food."""

from typing import Any

from drysim.checks import checks_first

COEFFICIENT_AT_1_M_S = 12.0
"""[W/(m2 K)]. Assumed; published correlations run from half of it to one and a half times."""
SPEED_EXPONENT = 0.6
_NATURAL_DRAUGHT = 0.1
"""The speed that natural convection keeps up in still air [m/s]. Assumed."""


@checks_first(0, 1000, "m/s")
def heat_transfer_coefficient(speed: Any) -> Any:
    """The convective coefficient of a piece, as an assumed power of the air's speed.

    Parameters
    ----------
    speed : float or array
        Of the air that passes the piece [m/s].

    Returns
    -------
    float or array
        The heat transfer coefficient [W/(m2 K)].
    """
    return COEFFICIENT_AT_1_M_S * (speed * speed + _NATURAL_DRAUGHT**2) ** (SPEED_EXPONENT / 2)
