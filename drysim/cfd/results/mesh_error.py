"""The discretisation error of a quantity, by Richardson extrapolation from three meshes.

The observed order and the grid convergence index (GCI) are those of Celik and others (2008), whom
`drysim.cfd.converge` cites. Mesh 1 is the finest.
"""

import math
from dataclasses import dataclass

from drysim.errors import InputError

MONOTONE, OSCILLATORY, DIVERGENT = "monotone", "oscillatory", "divergent"
TOO_SMALL = "too small to tell"
SAFETY = 1.25
FORMAL_ORDER = 2.0
"""No scheme in use does better, so a higher observed order is luck."""
_SAFETY_WITHOUT_ORDER = 3.0
_ORDERS = (1e-6, 100.0)


@dataclass(frozen=True)
class MeshError:
    """All but the order are in the quantity's own unit. None is what the values cannot give."""

    behaviour: str
    error: float
    """The band about the finest value: `gci`, except where that is not to be trusted."""
    order: float | None = None
    extrapolated: float | None = None
    gci: float | None = None
    """Of the finest mesh, as published; divide by its value for the usual percentage."""


def mesh_error(
    fine: float, middle: float, coarse: float, r21: float, r32: float, noise: float = 0.0
) -> MeshError:
    """`r21` and `r32` are ratios of cell sizes, the coarser over the finer. A change between meshes
    that is within `noise`, the error of the iteration, says nothing about the order."""
    from scipy.optimize import brentq  # slow to import

    if not (r21 > 1 and r32 > 1):
        raise InputError("Each mesh must be finer than the last. Lower mesh.cell_mm.")
    e21, e32 = middle - fine, coarse - middle
    if abs(e21) <= noise:
        # After a large step, one small step may be a turning point. Allow for the step to expect.
        expected = abs(e32) * (1 - r21**-FORMAL_ORDER) / (r32**FORMAL_ORDER - 1)
        return MeshError(TOO_SMALL, max(noise, SAFETY * expected / (r21**FORMAL_ORDER - 1)))

    sign = 1 if e21 * e32 > 0 else -1

    def excess(order: float) -> float:
        # The published equation, less its absolute value, which gives a divergent series an order.
        return r21**order * (r32**order - sign) / (r21**order - sign) - abs(e32 / e21)

    span = max(fine, middle, coarse) - min(fine, middle, coarse)
    lowest, highest = _ORDERS
    if excess(lowest) >= 0:
        return MeshError(DIVERGENT, _SAFETY_WITHOUT_ORDER * span)
    order = float(brentq(excess, lowest, highest)) if excess(highest) > 0 else highest
    left = e21 / math.expm1(order * math.log(r21))
    error = SAFETY * abs(e21) / (r21 ** min(order, FORMAL_ORDER) - 1)
    if sign < 0:  # a shrinking oscillation brackets its limit, however low its order
        error = min(max(error, span / 2), SAFETY * span)
        return MeshError(OSCILLATORY, error, order, fine - left, SAFETY * abs(left))
    return MeshError(MONOTONE, error, order, fine - left, SAFETY * abs(left))
