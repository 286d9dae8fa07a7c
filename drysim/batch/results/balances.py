"""Where a batch's water and energy went, and when each place was dry."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.air import HEAT, VAPOUR
from drysim.batch.scenario import Scenario
from drysim.batch.solver.time_loop import History, Unbalanced
from drysim.checks import check_number
from drysim.physics import air
from drysim.physics.moisture import wet_basis
from drysim.physics.units import HOUR, KWH


@dataclass(frozen=True, eq=False, repr=False)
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

    @property
    def air_state(self) -> tuple[Array, Array, Array]:
        """By step and place: temperature [K], humidity ratio [kg/kg] and relative humidity [-]."""
        history, pressure = self.history, self.scenario.equipment.room.pressure_pa
        around = np.take_along_axis(history.readings, history.position[:, None], axis=2)
        temperature, ratio = around[:, HEAT], around[:, VAPOUR]
        return temperature, ratio, air.relative_humidity(temperature, ratio, pressure)

    def _by_step(self, name: str) -> Array:
        by_flow = np.array([getattr(network, name) for _, network in self.scenario.flows])
        return by_flow[self.history.flow]

    def _source(self, medium: int, ports: int | slice) -> Array:
        """By step [J or kg]."""
        rates = self.history.sources[:, medium, ports].reshape(len(self._seconds), -1)
        return rates.sum(axis=1) * self._seconds

    @cached_property
    def dehumidified(self) -> Array:
        """The water that the dehumidifier removes, by step [kg]."""
        return -self._source(VAPOUR, self.scenario.network.dehumidifier_port)

    @cached_property
    def evaporated(self) -> Array:
        """The water that the product loses, by step and place [kg]."""
        return -np.diff(self.history.moisture, axis=0) * self.places["dry_mass"]

    @cached_property
    def purchased(self) -> dict[str, Array]:
        """The energy that is paid for, by use and step [J]."""
        scenario, history = self.scenario, self.history
        equipment, network, schedule = scenario.equipment, scenario.network, scenario.schedule
        supply = network.is_supply
        warming = np.maximum(history.outside[:, HEAT, supply] - equipment.room_temperature, 0)
        coil = air.latent_heat(equipment.coil_dew_point_c + air.ZERO_CELSIUS)
        opened = sorted(move.at_h * HOUR + 1e-3 for move in schedule.moves)
        return {
            "heater": self._source(HEAT, network.heater_port),
            "warming inlet air": warming @ network.exchange[HEAT, supply] * self._seconds,
            "dehumidifier": self.dehumidified * coil / equipment.cop,
            "fans": equipment.fan_w * self._seconds,
            "door": np.diff(np.searchsorted(opened, history.time)) * schedule.door.heat_kwh * KWH,
        }

    @cached_property
    def totals(self) -> dict[str, dict[str, float]]:
        """The air's gains of `water_kg` and of `heat_kwh` by cause, which each add up to zero.

        The product's share is from its own states, and the losses are from the air that the
        influence coefficients put at the walls and openings.
        """
        history, network, seconds = self.history, self.scenario.network, self._seconds
        places, zones, walls = self.places, len(self.places), network.wall_ports
        readings, means = history.readings[:, :, :-1], history.readings[:, :, -1:]
        exchange, per_volume = self._by_step("exchange"), self._by_step("per_volume")
        # Relative to the mean, since in and out may differ by the flow's own tiny imbalance.
        entering = exchange * (history.outside - means)
        leaving = per_volume[:, :, None] * self._by_step("outflow")[:, None] * (readings - means)
        vented = seconds @ (entering - leaving)[:, :, network.dehumidifier_port + 1 :].sum(axis=2)
        stored = (np.diff(history.means, axis=0) * per_volume * network.volume).sum(axis=0)
        through_walls = (exchange * (history.outside - readings))[:, HEAT, walls].sum(axis=1)

        moisture = (history.moisture[1:] + history.moisture[:-1]) / 2
        specific_heat = places["specific_heat"] + air.WATER_HEAT_CAPACITY * moisture
        capacity = places["dry_mass"] * specific_heat
        evaporated = np.zeros_like(self.evaporated)
        np.put_along_axis(evaporated, history.position, self.evaporated, axis=1)
        mist = evaporated - history.sources[:, VAPOUR, :zones] * seconds[:, None]
        from_mist = (mist * air.latent_heat(readings[:, HEAT, :zones])).sum()
        water = {
            "evaporation": evaporated.sum(),
            "air exchange": vented[VAPOUR],
            "dehumidifier": -self.dehumidified.sum(),
            "condensation": self._source(VAPOUR, walls).sum() - mist.sum(),
            "stored in the air": -stored[VAPOUR],
        }
        product = np.where(places["dry_mass"] > 0, history.temperature[:-1], air.ZERO_CELSIUS)
        heat = {
            "heater": self.purchased["heater"].sum(),
            "dehumidifier": self._source(HEAT, network.dehumidifier_port).sum(),
            "air exchange": vented[HEAT],
            "walls": seconds @ through_walls,
            "evaporation": -(self.evaporated * air.latent_heat(product)).sum(),
            "warming the load": -(capacity * np.diff(history.temperature, axis=0)).sum(),
            "condensation": from_mist + self._source(HEAT, walls).sum(),
            "stored in the air": -stored[HEAT],
        }
        return {
            "water_kg": {name: float(kg) for name, kg in water.items()},
            "heat_kwh": {name: float(joules) / KWH for name, joules in heat.items()},
        }

    @cached_property
    def dry_at(self) -> Array:
        """When each place reached its target [s]; infinite if never, and 0 if it is empty."""
        return _crossing(self.history.time, self.history.moisture - self.places["target"])

    @property
    def tray_hours(self) -> Array:
        """When each tray's last place did [h]."""
        return self.dry_at.reshape(self.scenario.load.kind.shape).max(axis=1) / HOUR

    @property
    def hottest_c(self) -> float:
        """The highest temperature of the product [C]."""
        loaded = self.places["dry_mass"] > 0
        return float(self.history.temperature[:, loaded].max()) - air.ZERO_CELSIUS

    def energy_until(self, time: float) -> float:
        """The energy that is paid for up to some time.

        Parameters
        ----------
        time : float
            Since the start [s]. Past the end, nothing is added.

        Returns
        -------
        float
            For all uses together [kWh].
        """
        time = check_number("time", time, 0, unit="s")
        spent = np.append(0, sum(self.purchased.values())).cumsum()
        return float(np.interp(time, self.history.time, spent)) / KWH

    def unevenness(self) -> float:
        """How unevenly the load dries.

        Returns
        -------
        float
            The standard deviation of wet-basis moisture about the target, when the load is at its
            target on average [kg/kg]. Later, when all has dried out, any load looks even.
        """
        wet, time = self.places["dry_mass"] * (1 + self.places["target"]), self.history.time
        excess = wet_basis(self.history.moisture) - wet_basis(self.places["target"])
        mean = (excess @ wet / wet.sum())[:, None]
        spread = np.sqrt((excess - mean) ** 2 @ wet / wet.sum())
        return float(np.interp(_crossing(time, mean)[0], time, spread))


def simulated(scenario: Scenario, *, until_dry: bool = False) -> Balances:
    """At the scenario's own step or, where that finds no balance, at a fifth of it."""
    try:
        return Balances(scenario, *scenario.run(until_dry=until_dry))
    except Unbalanced:
        finer = replace(scenario, step=scenario.step / 5)
        return Balances(scenario, *finer.run(until_dry=until_dry))


def until_dry(scenario: Scenario) -> Balances:
    """The batch up to the moment when all is dry, if need be past the end of its schedule."""
    return simulated(scenario, until_dry=True)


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
