"""A simulated batch."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.batch.air import HEAT, VAPOUR
from drysim.batch.load import EMPTY
from drysim.batch.results.balances import Balances
from drysim.batch.results.summary import SAMPLES, summarise
from drysim.batch.scenario import Scenario
from drysim.batch.solver.time_loop import Unbalanced
from drysim.checks import check_integer
from drysim.physics.moisture import wet_basis
from drysim.version import __version__

FORMAT_VERSION = 1
_STEP_ERROR = 7e-4
"""Of the moisture ratio."""
_MOST_HALVINGS = 4


class Batch:
    """A simulated batch, as `Dryer.simulate` returns it. Read its `data` and `summary`.

    A tray keeps the number, and a zone the place, that it had at the start.

    Attributes
    ----------
    scenario : Scenario
        What was simulated: its `dryer`, `load` and `schedule`, and the time `step` [s].
    balances : Balances
        Its mass and energy balances, step by step.
    """

    def __init__(self, scenario: Scenario) -> None:
        self.balances = _accurately(scenario)
        self.scenario, self.history = self.balances.scenario, self.balances.history

    def __repr__(self) -> str:
        products = ", ".join(product.label for product in self.scenario.load.products)
        return f"<Batch of {products} in {self.scenario.dryer.name}>"

    @property
    def water_removed(self) -> Array:
        """Up to each time [kg]."""
        return (self.history.moisture[0] - self.history.moisture) @ self.balances.places["dry_mass"]

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Times to target with their intervals, evenness, energy and cost; fit for JSON.

        Each key carries its unit. `kwh_per_kg_water` is the specific energy consumption (SEC).
        """
        return self.summarise()

    def summarise(self, samples: int = SAMPLES, seed: int = 0) -> dict[str, Any]:
        """The summary, with its intervals from other draws.

        Parameters
        ----------
        samples : int, optional
            How many draws of the uncertain constants to simulate. With 0 there are no intervals.
        seed : int, optional
            Fixes the draws.

        Returns
        -------
        dict
            As `summary`.
        """
        samples, seed = check_integer("samples", samples), check_integer("seed", seed)
        return summarise(self.balances, self.data, self.scenario.samples(samples, seed))

    @cached_property
    def data(self) -> xr.Dataset:
        """By `time` [s], `tray` and `zone`. Air and powers are means of the step that ends then."""
        history, scenario, load = self.history, self.scenario, self.scenario.load
        steps, network = np.maximum(np.arange(len(history.time)) - 1, 0), scenario.network
        temperature, ratio, humidity = (values[steps] for values in self.balances.air_state)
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
            "relative_humidity": (humidity, "1"),
            "air_speed": (self.balances.air_speed[steps], "m/s"),
        }
        sources = history.sources[steps]
        by_time = {
            "heater_power": (sources[:, HEAT, network.heater_port], "W"),
            "sensor_temperature": (history.readings[steps, HEAT, network.heater_port], "K"),
            "dehumidifier_rate": (0 - sources[:, VAPOUR, network.dehumidifier_port], "kg/s"),
        }
        trays, zones = load.kind.shape
        shelf = 1 + history.position[steps, ::zones] // zones
        labels = np.array([*(product.label for product in load.products), ""])
        return xr.Dataset(
            {
                n: (("time", "tray", "zone"), v.reshape(-1, trays, zones), {"units": u})
                for n, (v, u) in by_place.items()
            }
            | {name: ("time", values, {"units": unit}) for name, (values, unit) in by_time.items()}
            | {"shelf": (("time", "tray"), shelf, {"units": "1"})},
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


def _accurately(scenario: Scenario) -> Balances:
    """Unless the step was given, halve it until doubling it would hardly change the result."""
    if scenario.options.time_step_s:
        return Balances(scenario, *scenario.run())
    coarser = None
    for halvings in range(-1, _MOST_HALVINGS + 1):
        tried = replace(scenario, step=scenario.step / 2**halvings)
        try:
            places, history = tried.run()
        except Unbalanced:
            if halvings == _MOST_HALVINGS:
                raise
            continue
        if coarser:
            _, ours, theirs = np.intersect1d(history.time, coarser.time, return_indices=True)
            change = np.abs(history.moisture[ours] - coarser.moisture[theirs])
            if np.all(change <= _STEP_ERROR * places["initial"]):
                break
        coarser = history
    return Balances(tried, places, history)
