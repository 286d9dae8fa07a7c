"""A dryer's air, as influence coefficients between its ports.

With the flow frozen, heat and vapour move linearly. The temperature or humidity ratio at each
port's sensor is then a weighted sum of the sources at all ports, and the weights are stored.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.chamber import Chamber
from drysim.physics.air import DRY_AIR_HEAT_CAPACITY

HEAT, VAPOUR = 0, 1
"""The index that tells heat (W and K) from vapour (kg/s and kg/kg), in arrays that hold both."""
CONVECTION_OVER_WALL_LOSS = 8.0
"""A wall's inner heat transfer coefficient over its U-value, where no run gives it. Assumed."""


@dataclass(frozen=True, eq=False)
class Network:
    """One frozen flow. Ports run: zones, walls, heater, dehumidifier, openings.

    Conductances are given as the flow of air that would carry as much [m3/s].
    """

    heat: Array
    """Influence coefficients, by sensor and port. The last row is the share that the air stores."""
    vapour: Array
    conductance: Array
    """To the outside: a wall's U-value times its area, or an opening's inflow."""
    convection: Array
    """A wall's inner heat transfer coefficient times its area."""
    outflow: Array
    outside_temperature: Array
    is_supply: NDArray[np.bool_]
    """A forced inlet."""
    speed: Array
    """By zone [m/s]."""
    walls: int
    volume: float
    density: float

    @classmethod
    def of_flow(cls, stored: xr.Dataset, chamber: Chamber) -> "Network":
        """From the influence coefficients of a run."""
        supplies = [f"inlets.{name}" for name, inlet in chamber.inlets.items() if inlet.forced]
        names = ("heat", "vapour", "conductance", "outflow", "outside_temperature")
        return cls(
            **{name: stored[name].values for name in names},
            convection=stored["film"].values,
            is_supply=np.isin(stored.port.values, supplies),
            speed=np.nan_to_num(stored["zone_speed"].values.ravel()),
            walls=int(stored.attrs["wall_count"]),
            volume=float(stored.attrs["volume_m3"]),
            density=float(stored.attrs["air_density_kg_m3"]),
        )

    @property
    def wall_ports(self) -> slice:
        return slice(len(self.speed), self.heater_port)

    @property
    def heater_port(self) -> int:
        """Its sensor is the thermostat's."""
        return len(self.speed) + self.walls

    @property
    def dehumidifier_port(self) -> int:
        return self.heater_port + 1

    @property
    def wall_loss(self) -> float:
        """Through all walls together [W/K]."""
        return float(self.exchange[HEAT, self.wall_ports].sum())

    @cached_property
    def per_volume(self) -> Array:
        """What a cubic metre holds: heat per K, and vapour per unit of humidity ratio."""
        return self.density * np.array([DRY_AIR_HEAT_CAPACITY, 1.0])

    @cached_property
    def exchange(self) -> Array:
        """(2, ports): W/K and kg/s to the outside. Walls pass no vapour."""
        exchange = np.outer(self.per_volume, self.conductance)
        exchange[VAPOUR, self.wall_ports] = 0
        return exchange

    @cached_property
    def influence(self) -> Array:
        """(2, sensors + 1, ports): the coefficients for sources in W and kg/s."""
        influence = np.array([self.heat, self.vapour])
        influence[:, :-1] /= self.per_volume[:, None, None]
        return influence

    def with_wall_loss(self, watts_per_kelvin: float) -> "Network":
        """With every wall's loss scaled alike. What a wall takes more is a sink that follows the
        air beside it, which changes the influence coefficients by one rank for each wall."""
        walls = self.wall_ports
        conductance, convection = self.conductance.copy(), self.convection.copy()
        shares = conductance[walls] if self.wall_loss else np.ones(self.walls)
        conductance[walls] = watts_per_kelvin / self.per_volume[HEAT] * shares / (shares.sum() or 1)
        usual = convection if self.wall_loss else conductance * CONVECTION_OVER_WALL_LOSS
        convection[walls] = np.maximum(usual, conductance)[walls]
        more = (conductance - self.conductance)[walls, None]
        feedback = np.eye(self.walls) + more * self.heat[walls, walls]
        heat = self.heat - self.heat[:, walls] @ np.linalg.solve(feedback, more * self.heat[walls])
        return replace(self, heat=heat, conductance=conductance, convection=convection)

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
            convection=np.pad(self.convection, (0, 2)),
            outflow=np.pad(self.outflow, (0, 2)),
            outside_temperature=np.append(self.outside_temperature, [room + 1, room]),
            is_supply=np.pad(self.is_supply, (0, 2)),
            speed=self.speed * speed_factor,
        )
