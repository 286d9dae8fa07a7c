"""How a tray divides into zones, and where the air over it is read."""

import numpy as np
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.chamber.geometry import Geometry, Tray
from drysim.chamber.shapes import metres


def sample_height(geometry: Geometry, tray: Tray) -> float:
    return tray.shape.low[1] + metres(geometry.chamber.zones.sample_height_mm)


def zone_count(geometry: Geometry) -> int:
    return geometry.chamber.zones.along_x * geometry.chamber.zones.along_z


def zone_at(geometry: Geometry, tray: Tray, x: Array, z: Array) -> NDArray[np.intp]:
    """Zones count from 1, left to right along the back row and then row by row to the front."""
    zones, shape = geometry.chamber.zones, tray.shape
    column, row = (
        np.clip(
            ((position - shape.low[axis]) / shape.extent[axis] * count).astype(int), 0, count - 1
        )
        for position, axis, count in ((x, 0, zones.along_x), (z, 2, zones.along_z))
    )
    return 1 + row * zones.along_x + column
