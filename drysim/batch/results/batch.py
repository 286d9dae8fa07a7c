"""A simulated batch."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.batch.flows import Moment
from drysim.batch.load import EMPTY
from drysim.batch.results.balances import Balances
from drysim.batch.results.summary import SAMPLES, summarise
from drysim.batch.scenario import Scenario
from drysim.batch.solver.step import HEAT, VAPOUR
from drysim.physics import air
from drysim.physics.moisture import wet_basis
from drysim.version import __version__

FORMAT_VERSION = 1


class Batch:
    """A tray keeps the number, and a zone the place, that it had at the start."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self.places, self.history = scenario.run_accurately()
        self.balances = Balances(self.scenario, self.places, self.history)

    def __repr__(self) -> str:
        products = ", ".join(product.label for product in self.scenario.load.products)
        return f"<Batch of {products} in {self.scenario.dryer.name}>"

    @property
    def water_removed(self) -> Array:
        """Up to each time [kg]."""
        return (self.history.moisture[0] - self.history.moisture) @ self.places["dry_mass"]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Times to target with their intervals, evenness, energy and cost; fit for JSON."""
        return self.summarise()

    def summarise(self, samples: int = SAMPLES, seed: int = 0) -> dict[str, Any]:
        """The summary with intervals from another number of draws, or with none."""
        return summarise(self.balances, self.data, samples, seed)

    @cached_property
    def data(self) -> xr.Dataset:
        """By `time` [s], `tray` and `zone`. Air and powers are means of the step that ends then."""
        history, scenario, load = self.history, self.scenario, self.scenario.load
        steps = np.maximum(np.arange(len(history.time)) - 1, 0)
        position, port = history.position[steps], scenario.flows[0][1].heater_port
        temperature, ratio = (
            history.readings[steps[:, None], medium, position] for medium in (HEAT, VAPOUR)
        )
        speeds = np.array([network.speed for _, network in scenario.flows])
        filled = np.where(load.kind.ravel() == EMPTY, np.nan, 1.0)
        moisture, activity = history.moisture * filled, np.full_like(history.moisture, np.nan)
        for index, product in enumerate(load.products):
            holds = load.kind.ravel() == index
            activity[:, holds] = product.material.isotherm.water_activity(moisture[:, holds])
        by_place = {
            "moisture_ratio": (moisture / moisture[0], "1"),
            "moisture_db": (moisture, "kg/kg"),
            "moisture_wb": (wet_basis(moisture), "kg/kg"),
            "water_activity": (activity, "1"),
            "product_temperature": (history.temperature * filled, "K"),
            "air_temperature": (temperature, "K"),
            "humidity_ratio": (ratio, "kg/kg"),
            "relative_humidity": (
                air.relative_humidity(temperature, ratio, scenario.equipment.room.pressure_pa),
                "1",
            ),
            "air_speed": (speeds[history.flow[steps, None], position], "m/s"),
        }
        by_time = {
            "heater_power": (history.sources[steps, HEAT, port], "W"),
            "sensor_temperature": (history.readings[steps, HEAT, port], "K"),
            "dehumidifier_rate": (0 - history.sources[steps, VAPOUR, port + 1], "kg/s"),
        }
        trays, zones = load.kind.shape
        labels = np.array([*(product.label for product in load.products), ""])
        return xr.Dataset(
            {
                n: (("time", "tray", "zone"), v.reshape(-1, trays, zones), {"units": u})
                for n, (v, u) in by_place.items()
            }
            | {name: ("time", values, {"units": unit}) for name, (values, unit) in by_time.items()}
            | {"shelf": (("time", "tray"), 1 + position[:, ::zones] // zones, {"units": "1"})},
            coords={
                "time": ("time", history.time, {"units": "s"}),
                "tray": np.arange(1, trays + 1),
                "zone": np.arange(1, zones + 1),
                "region": (("tray", "zone"), load.zone_region),
                "product": (("tray", "zone"), labels[load.kind]),
                "mass": (("tray", "zone"), load.mass, {"units": "kg"}),
            },
            attrs={
                "title": scenario.dryer.name,
                "format_version": FORMAT_VERSION,
                "source": f"drysim {__version__}",
                "comment": "Simulated.",
            },
        )

    def step_at(self, time: float) -> int:
        """The step around `time` [s], or the next in which the door is shut."""
        history = self.history
        running = np.flatnonzero(history.is_shut)
        return int(
            running[min(int(np.searchsorted(history.time[running + 1], time)), len(running) - 1)]
        )

    def moment(self, time: float) -> Moment:
        """The sources in the step around `time` [s], for a flow solution."""
        history, dryer, step = self.history, self.scenario.dryer, self.step_at(time)
        network = self.scenario.flows[history.flow[step]][1]
        means = np.vstack([history.first_means, history.readings[:, :, -1]])[step : step + 2]
        stored = (
            np.diff(means, axis=0)[0]
            / np.diff(history.time)[step]
            * network.per_volume
            * network.volume
        )
        assert dryer.flow
        supplies = np.flatnonzero(network.is_supply)
        names = dryer.flow.response.port.values[supplies].tolist()
        celsius = (history.outside[step, HEAT, supplies] - air.ZERO_CELSIUS).round(3).tolist()
        inlets = {
            name.removeprefix("inlets."): value for name, value in zip(names, celsius, strict=True)
        }
        humidity = history.outside[step, VAPOUR, supplies[0] if len(supplies) else -1]
        heat, vapour = history.sources[step].copy()
        if dryer.calibration and dryer.calibration.wall_loss_w_k:  # OpenFOAM has the described loss
            walls, more = network.wall_ports, 1 - dryer.network.wall_loss / network.wall_loss
            cooler = history.outside[step, HEAT, walls] - history.readings[step, HEAT, walls]
            heat[walls] += more * network.exchange[HEAT, walls] * cooler
        return Moment(heat, vapour, stored, inlets, float(humidity), means[1])
