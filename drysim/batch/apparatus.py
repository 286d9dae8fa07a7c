"""What a dryer consists of. Loads and simulations need no more of it than this."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.batch.air import Network
from drysim.batch.calibration.constants import Calibration
from drysim.batch.equipment import Equipment
from drysim.batch.flows import SolvedFlow

THROUGH_FLOW_SHARE = 0.5
"""A tray is through-flow if the speed through it is more than this share of the speed over it."""


@dataclass(frozen=True, eq=False, repr=False)
class Apparatus:
    """The data of a `Dryer`, which describes each field."""

    name: str
    tray_sizes: list[tuple[float, float]]
    zone_region: NDArray[np.int_]
    equipment: Equipment
    network: Network
    flow: SolvedFlow | None = None
    calibration: Calibration | None = None

    def __repr__(self) -> str:
        return "<Dryer {}: {} trays of {} zones>".format(self.name, *self.zone_region.shape)

    @property
    def zone_grid(self) -> tuple[int, int]:
        """The number of a tray's zones along x and along z."""
        zones = self.flow and self.flow.chamber.zones
        return (zones.along_x, zones.along_z) if zones else (1, 1)

    @cached_property
    def zone_area(self) -> Array:
        """By tray and zone [m2]."""
        zones = self.zone_region.shape[1]
        return np.repeat(np.prod(self.tray_sizes, axis=1)[:, None] / zones, zones, axis=1)

    @cached_property
    def through_flow(self) -> NDArray[np.bool_]:
        """For each tray, whether the air mainly passes through it rather than along it."""
        if self.flow is None:
            return np.zeros(len(self.tray_sizes), dtype=bool)
        return self.flow.influence["through_flow"].values > THROUGH_FLOW_SHARE
