"""A dryer's equipment and the response of its air, in W and kg/s."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from drysim.arrays import Array
from drysim.chamber import Chamber, parts
from drysim.chamber.conditions import SECONDS_PER_HOUR
from drysim.io.toml import Table
from drysim.physics import air

_FILM_OVER_WALL_LOSS = 8.0
Amount = Annotated[float, Field(ge=0, le=1e7)]


@dataclass(frozen=True)
class Equipment:
    room: parts.Room
    heater_w: float
    has_thermostat: bool
    setpoint_c: float | None
    fan_w: float
    dehumidifier_kg_h: float
    cop: float
    coil_dew_point_c: float = 10.0
    """The driest air that the dehumidifier can make. Assumed, within 5 K."""

    @classmethod
    def of_chamber(cls, chamber: Chamber) -> "Equipment":
        heater, dehumidifier = chamber.heater, chamber.dehumidifier
        setpoint = heater.setpoint_c if heater else None
        return cls(
            chamber.room,
            heater.power_w if heater else 0.0,
            setpoint is not None,
            setpoint,
            sum(fan.power_w or 0 for fan in chamber.fans.values()),
            *((dehumidifier.capacity_kg_h, dehumidifier.cop) if dehumidifier else (0.0, 1.0)),
        )

    @property
    def room_temperature(self) -> float:
        return self.room.temperature_c + air.ZERO_CELSIUS

    @property
    def room_ratio(self) -> float:
        vapour = self.room.humidity_percent / 100 * air.saturation_pressure(self.room_temperature)
        return float(air.humidity_ratio(vapour, self.room.pressure_pa))


class WellMixed(Table):
    """A chamber whose air is the same everywhere. With no heater, a schedule sets its fresh air."""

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
        return Equipment(
            self.room,
            self.heater_w,
            self.heater_w > 0,
            None,
            self.fan_power_w,
            self.dehumidifier_kg_h,
            self.cop,
        )


@dataclass(frozen=True, eq=False)
class Network:
    """One frozen flow. Ports run: zones, walls, heater, dehumidifier, openings; flows are in
    m3/s."""

    heat: Array
    vapour: Array
    conductance: Array
    film: Array
    outflow: Array
    outside_temperature: Array
    is_supply: NDArray[np.bool_]
    """A forced inlet."""
    speed: Array
    """By zone."""
    walls: int
    volume: float
    density: float

    @classmethod
    def of_response(cls, response: xr.Dataset, chamber: Chamber) -> "Network":
        supplies = [f"inlets.{name}" for name, inlet in chamber.inlets.items() if inlet.forced]
        names = ("heat", "vapour", "conductance", "film", "outflow", "outside_temperature")
        return cls(
            **{name: response[name].values for name in names},
            is_supply=np.isin(response.port.values, supplies),
            speed=np.nan_to_num(response["zone_speed"].values.ravel()),
            walls=int(response.attrs["wall_count"]),
            volume=float(response.attrs["volume_m3"]),
            density=float(response.attrs["air_density_kg_m3"]),
        )

    @classmethod
    def well_mixed(cls, described: WellMixed) -> "Network":
        """One zone a tray, one wall and one opening. The fresh air is measured in the room."""
        room, zones = described.equipment().room_temperature, np.zeros(described.trays)
        density = air.dry_air_density(room, described.room.pressure_pa)
        wall = described.wall_loss_w_k / (density * air.DRY_AIR_HEAT_CAPACITY)
        fresh = described.fresh_air_m3_h / SECONDS_PER_HOUR
        stored_only = np.zeros((described.trays + 5, described.trays + 4))
        stored_only[-1] = 1
        return cls(
            stored_only,
            stored_only,
            conductance=np.r_[zones, wall, 0, 0, fresh],
            film=np.r_[zones, wall * _FILM_OVER_WALL_LOSS, 0, 0, 0],
            outflow=np.r_[zones, 0, 0, 0, fresh],
            outside_temperature=np.full(described.trays + 4, room),
            is_supply=np.r_[zones, 0, 0, 0, fresh] > 0,
            speed=zones + described.speed_m_s,
            walls=1,
            volume=described.trays * described.tray_width_mm * described.tray_depth_mm * 1e-7,
            density=density,
        )

    @property
    def wall_ports(self) -> slice:
        return slice(len(self.speed), self.heater_port)

    @property
    def heater_port(self) -> int:
        """The dehumidifier's is the next, and the openings' follow."""
        return len(self.speed) + self.walls

    @property
    def wall_loss(self) -> float:
        """Through all walls together [W/K]."""
        return float(self.exchange[0, self.wall_ports].sum())

    def with_wall_loss(self, watts_per_kelvin: float) -> "Network":
        """With every wall's loss scaled alike. What a wall takes more is a sink that follows the
        air beside it, which changes the response by one rank for each wall."""
        walls, conductance, film = self.wall_ports, self.conductance.copy(), self.film.copy()
        shares = conductance[walls] if self.wall_loss else np.ones(self.walls)
        conductance[walls] = watts_per_kelvin / self.per_volume[0] * shares / (shares.sum() or 1)
        usual = film[walls] if self.wall_loss else conductance[walls] * _FILM_OVER_WALL_LOSS
        film[walls] = np.maximum(usual, conductance[walls])
        more = (conductance - self.conductance)[walls, None]
        taken = np.linalg.solve(
            np.eye(self.walls) + more * self.heat[walls, walls], more * self.heat[walls]
        )
        heat = self.heat - self.heat[:, walls] @ taken
        return replace(self, heat=heat, conductance=conductance, film=film)

    def with_offsets(self, speed_factor: Array, kelvin: Array, room: float) -> "Network":
        """With each zone's air faster by a factor and warmer by `kelvin`, whatever the load does.

        Two more ports, 1 K apart, act on the zones with opposite signs. All else that they would
        do cancels, and they exchange nothing with the chamber as a whole.
        """
        heat, vapour = (
            np.insert(np.pad(coefficients, ((0, 0), (0, 2))), [-1, -1], 0, axis=0)
            for coefficients in (self.heat, self.vapour)
        )
        heat[: len(self.speed), -2:] = np.outer(kelvin, [1, -1])
        return replace(
            self,
            heat=heat,
            vapour=vapour,
            conductance=np.append(self.conductance, [1, 1]),
            film=np.pad(self.film, (0, 2)),
            outflow=np.pad(self.outflow, (0, 2)),
            outside_temperature=np.append(self.outside_temperature, [room + 1, room]),
            is_supply=np.pad(self.is_supply, (0, 2)),
            speed=self.speed * speed_factor,
        )

    @cached_property
    def per_volume(self) -> Array:
        """What a cubic metre holds: heat per K, and vapour per unit of humidity ratio."""
        return self.density * np.array([air.DRY_AIR_HEAT_CAPACITY, 1.0])

    @cached_property
    def exchange(self) -> Array:
        """(2, ports): W/K and kg/s to the outside. Walls pass no vapour."""
        exchange = np.outer(self.per_volume, self.conductance)
        exchange[1, self.wall_ports] = 0
        return exchange

    @cached_property
    def response(self) -> Array:
        response = np.array([self.heat, self.vapour])
        response[:, :-1] /= self.per_volume[:, None, None]
        return response
