"""A dryer whose air is the same everywhere, for one that has no CFD run."""

from typing import Annotated

import numpy as np
from pydantic import Field

from drysim.batch.air import CONVECTION_OVER_WALL_LOSS, Network
from drysim.batch.equipment import Equipment
from drysim.chamber import parts
from drysim.io.toml import Table
from drysim.physics import air
from drysim.physics.units import HOUR

Amount = Annotated[float, Field(ge=0, le=1e7)]


class WellMixed(Table):
    """`[well_mixed]` in a batch file. `Dryer.well_mixed` describes its keys."""

    trays: Annotated[int, Field(ge=1, le=parts.MAX_TRAYS)]
    tray_width_mm: parts.Length
    tray_depth_mm: parts.Length
    speed_m_s: Annotated[float, Field(ge=0, le=50)]
    fresh_air_m3_h: Annotated[float, Field(ge=0, le=1e9)]
    heater_w: Amount = 0.0
    wall_loss_w_k: Amount = 0.0
    fan_power_w: Amount = 0.0
    dehumidifier_kg_h: Amount = 0.0
    cop: Annotated[float, Field(gt=0, le=20)] = 3.0
    room: parts.Room = parts.Room()

    def equipment(self) -> Equipment:
        heater, fans = self.heater_w, self.fan_power_w
        return Equipment(self.room, heater, heater > 0, fans, self.dehumidifier_kg_h, self.cop)

    def network(self) -> Network:
        """One zone a tray, one wall and one opening. The fresh air is measured in the room."""
        room, zones = self.equipment().room_temperature, np.zeros(self.trays)
        density = air.dry_air_density(room, self.room.pressure_pa)
        wall = self.wall_loss_w_k / (density * air.DRY_AIR_HEAT_CAPACITY)
        fresh = self.fresh_air_m3_h / HOUR
        stored_only = np.zeros((self.trays + 5, self.trays + 4))
        stored_only[-1] = 1
        return Network(
            heat=stored_only,
            vapour=stored_only,
            conductance=np.r_[zones, wall, 0, 0, fresh],
            convection=np.r_[zones, wall * CONVECTION_OVER_WALL_LOSS, 0, 0, 0],
            outflow=np.r_[zones, 0, 0, 0, fresh],
            outside_temperature=np.full(self.trays + 4, room),
            is_supply=np.r_[zones, 0, 0, 0, fresh] > 0,
            speed=zones + self.speed_m_s,
            walls=1,
            volume=self.trays * self.tray_width_mm * self.tray_depth_mm * 1e-7,  # 100 mm apart
            density=density,
        )
