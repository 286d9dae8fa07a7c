"""The colour paper's smoothing and its nine functions of time.

References
----------
.. [1] "Multi-Modal Zero-Shot Prediction of Color Trajectories in Food Drying".
"""

from functools import cache

import numpy as np

from drysim.arrays import Array

CUT_OFF = 15
SIZE = 9
GRID = np.linspace(0, 1, 201)
_LOG_SHIFT = 0.02
"""The paper's log(t) is infinite at the start, where every curve is known to be zero."""


def smoothed(time: Array, values: Array, cut_off: int = CUT_OFF) -> Array:
    """One series with only the first `cut_off` terms of its discrete cosine transform.

    The cosines are fitted at the time stamps themselves: that is the DCT where these are even, and
    holds where they are not. A series with no more points than terms stays as it is.
    """
    count = len(time)
    if count <= cut_off or not np.ptp(time):
        return values
    turn = (time - time[0]) / np.ptp(time) * (count - 1)
    cosines = np.cos(np.pi * np.outer(turn + 0.5, np.arange(cut_off)) / count)
    return cosines @ np.linalg.lstsq(cosines, values)[0]


def nine_functions(t: Array) -> Array:
    """As published, on a last axis, for `t` from 0 to 1."""
    sin, cos = np.sin(2 * np.pi * t), np.cos(2 * np.pi * t)
    functions = [np.ones_like(t), t, t**2, 1 / (t + 1), sin, cos, t * sin, t * cos]
    return np.stack([*functions, np.log(t + _LOG_SHIFT)], axis=-1)


def basis(t: Array) -> Array:
    """Orthonormal mixtures of the nine, held at their ends outside 0 to 1.

    They make the same curves. The nine themselves are nearly dependent (a condition number of
    about 90,000), which stalls a gradient descent.
    """
    return nine_functions(np.clip(t, 0, 1)) @ _orthonormaliser()


@cache
def _orthonormaliser() -> Array:
    triangle = np.linalg.qr(nine_functions(GRID) / np.sqrt(len(GRID)), mode="r")
    # A stored model relies on the signs, which differ between linear algebra libraries.
    return np.linalg.inv(triangle * np.sign(np.diag(triangle))[:, None])


@cache
def roughness(order: int) -> Array:
    """The matrix that takes coefficients to the mean square of their curve's derivative."""
    slopes = np.diff(basis(GRID), order, axis=0) / GRID[1] ** order
    return slopes.T @ slopes / len(slopes)
