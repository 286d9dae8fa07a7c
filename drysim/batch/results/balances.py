"""Where a batch's water and energy went, and when each place was dry."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.scenario import Scenario
from drysim.batch.schedule import HOUR
from drysim.batch.solver.step import HEAT, VAPOUR
from drysim.batch.solver.time_loop import History
from drysim.physics import air
from drysim.physics.moisture import wet_basis

JOULES_PER_KWH = 3.6e6


@dataclass(frozen=True, eq=False)
class Balances:
    """A finished simulation, with the mass and energy balances of each time step.

    It is what a quality limit of `drysim.plan.optimise` is handed. A place is one zone of one
    tray. Places run tray by tray as they lay at the start, and follow the product as it is moved.

    Attributes
    ----------
    scenario : Scenario
        What was simulated: its `dryer`, `load`, `schedule` and `equipment`.
    places : ndarray
        A record for each place at the start, with its `dry_mass` [kg], 0 if it is empty, and its
        `initial` and `target` moisture on the dry basis [kg/kg].
    history : History
        The product's `moisture` on the dry basis [kg/kg] and its `temperature` [K], by `time` [s]
        and place.
    """

    scenario: Scenario
    places: Any
    history: History

    @cached_property
    def _seconds(self) -> Array:
        """For which the dryer runs."""
        return np.diff(self.history.time) * self.history.is_shut

    @property
    def set_temperature(self) -> Array:
        """By step, the temperature that is set or, with none, the chamber's mean [K]."""
        scenario, history = self.scenario, self.history
        scheduled = scenario.schedule.setting("temperature_c", history.middle)
        celsius = np.where(np.isnan(scheduled), scenario.equipment.setpoint_c or np.nan, scheduled)
        mean = history.readings[:, HEAT, -1]
        return np.where(np.isnan(celsius), mean, celsius + air.ZERO_CELSIUS)

    @property
    def air_speed(self) -> Array:
        """By step and place [m/s]."""
        speeds = np.array([network.speed for _, network in self.scenario.flows])
        return speeds[self.history.flow[:, None], self.history.position]

    def _by_step(self, name: str) -> Array:
        return np.array([getattr(network, name) for _, network in self.scenario.flows])[
            self.history.flow
        ]

    def _source(self, medium: int, ports: int | slice) -> Array:
        return (
            self.history.sources[:, medium, ports].reshape(len(self._seconds), -1).sum(axis=1)
            * self._seconds
        )

    @cached_property
    def dehumidified(self) -> Array:
        return -self._source(VAPOUR, self.scenario.flows[0][1].heater_port + 1)

    @cached_property
    def evaporated(self) -> Array:
        """By step and place."""
        return -np.diff(self.history.moisture, axis=0) * self.places["dry_mass"]

    @cached_property
    def purchased(self) -> dict[str, Array]:
        """The energy that is paid for."""
        equipment, network, history = (
            self.scenario.equipment,
            self.scenario.flows[0][1],
            self.history,
        )
        supply = network.is_supply
        warming = np.maximum(history.outside[:, HEAT, supply] - equipment.room_temperature, 0)
        coil = air.latent_heat(equipment.coil_dew_point_c + air.ZERO_CELSIUS)
        opened = [move.at_h * HOUR + 1e-3 for move in self.scenario.schedule.moves]
        return {
            "heater": self._source(HEAT, network.heater_port),
            "warming inlet air": warming @ network.exchange[HEAT, supply] * self._seconds,
            "dehumidifier": self.dehumidified * coil / equipment.cop,
            "fans": equipment.fan_w * self._seconds,
            "door": np.diff(np.searchsorted(sorted(opened), history.time))
            * self.scenario.schedule.door.heat_kwh
            * JOULES_PER_KWH,
        }

    def totals(self) -> dict[str, dict[str, float]]:
        """Gains of the air, which add up to zero. The product's share is from its own states, and
        the losses are from the air that the response puts at the walls and openings."""
        history, network, seconds = self.history, self.scenario.flows[0][1], self._seconds
        zones, walls, openings = (
            len(self.places),
            network.wall_ports,
            slice(network.heater_port + 2, None),
        )
        readings, means = history.readings[:, :, :-1], history.readings[:, :, -1]
        exchange, per_volume = self._by_step("exchange"), self._by_step("per_volume")
        # Relative to the mean, since in and out may differ by the flow's own tiny imbalance.
        entering = exchange * (history.outside - means[:, :, None])
        leaving = (
            per_volume[:, :, None]
            * self._by_step("outflow")[:, None]
            * (readings - means[:, :, None])
        )
        vented = seconds @ (entering - leaving)[:, :, openings].sum(axis=2)
        stored = (
            np.diff(means, axis=0, prepend=[history.first_means]) * per_volume * network.volume
        ).sum(axis=0)
        through_walls = (exchange * (history.outside - readings))[:, HEAT, walls].sum(axis=1)

        moisture = (history.moisture[1:] + history.moisture[:-1]) / 2
        capacity = self.places["dry_mass"] * (
            self.places["specific_heat"] + air.WATER_HEAT_CAPACITY * moisture
        )
        evaporated = np.zeros_like(self.evaporated)
        np.put_along_axis(evaporated, history.position, self.evaporated, axis=1)
        mist = evaporated - history.sources[:, VAPOUR, :zones] * seconds[:, None]
        water = {
            "evaporation": evaporated.sum(),
            "air exchange": vented[VAPOUR],
            "dehumidifier": -self.dehumidified.sum(),
            "condensation": self._source(VAPOUR, walls).sum() - mist.sum(),
            "stored in the air": -stored[VAPOUR],
        }
        heat = {
            "heater": self.purchased["heater"].sum(),
            "dehumidifier": self._source(HEAT, network.heater_port + 1).sum(),
            "air exchange": vented[HEAT],
            "walls": seconds @ through_walls,
            "evaporation": -(self.evaporated * air.latent_heat(history.temperature[:-1])).sum(),
            "warming the load": -(capacity * np.diff(history.temperature, axis=0)).sum(),
            "condensation": (mist * air.latent_heat(readings[:, HEAT, :zones])).sum()
            + self._source(HEAT, walls).sum(),
            "stored in the air": -stored[HEAT],
        }
        return {
            "water_kg": {name: float(kg) for name, kg in water.items()},
            "heat_kwh": {name: float(joules) / JOULES_PER_KWH for name, joules in heat.items()},
        }

    @cached_property
    def dry_at(self) -> Array:
        """When each place reached its target [s]; infinite if never, and 0 if it is empty."""
        return _crossing(self.history.time, self.history.moisture - self.places["target"])

    def energy_until(self, time: float) -> float:
        """[kWh]"""
        spent = np.append(0, sum(self.purchased.values())).cumsum()
        return float(np.interp(time, self.history.time, spent)) / JOULES_PER_KWH

    def unevenness(self) -> float:
        """The deviation of wet-basis moisture from the target, at the moment when the load is at
        its target on average. Later, when all has dried out, any load looks even."""
        wet = self.places["dry_mass"] * (1 + self.places["target"])
        excess = wet_basis(self.history.moisture) - wet_basis(self.places["target"])
        mean = excess @ wet / wet.sum()
        spread = np.sqrt((excess - mean[:, None]) ** 2 @ wet / wet.sum())
        return float(
            np.interp(_crossing(self.history.time, mean[:, None])[0], self.history.time, spread)
        )


def imbalance(gains: dict[str, float]) -> float:
    """What is unaccounted for, as a share of what passed."""
    return abs(sum(gains.values())) / max(sum(map(abs, gains.values())) / 2, 1e-9)


def _crossing(time: Array, excess: Array) -> Array:
    """For each column, the first time at which it falls to zero."""
    after = (excess <= 0).argmax(axis=0)
    before, columns = np.maximum(after - 1, 0), np.arange(excess.shape[1])
    above, below = excess[before, columns], excess[after, columns]
    share = np.divide(above, above - below, out=np.zeros_like(above), where=above > below)
    return np.where(below <= 0, time[before] + share * (time[after] - time[before]), np.inf)
