"""All that one simulation takes, ready to run or to vary."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from drysim.batch.load import Load, Product, Target
from drysim.batch.network import Equipment
from drysim.batch.product.records import Prepared, place_load, prepare_product
from drysim.batch.product.steady_air import with_diffusion_constants
from drysim.batch.schedule import Schedule
from drysim.batch.solver.time_loop import Flows, History, Unbalanced, run_batch, usual_step

if TYPE_CHECKING:
    from drysim.batch.dryer import Dryer

TRANSFER_RANGE = (0.5, 1.0, 1.5)
COIL_RANGE_K = 5.0
_STEP_ERROR = 7e-4
"""Of the moisture ratio."""
_MOST_HALVINGS = 4


class Options(Target):
    """With no target, a product is dry at a water activity of 0.6."""

    price_per_kwh: Annotated[float, Field(ge=0)] = 0.2
    """Assumed, in no currency."""
    time_step_s: Annotated[float, Field(ge=0.1, le=7200)] | None = None


@dataclass(frozen=True, eq=False)
class Scenario:
    dryer: "Dryer"
    load: Load
    schedule: Schedule
    options: Options
    equipment: Equipment
    flows: Flows
    prepared: list[Prepared]
    step: float

    @classmethod
    def of(cls, dryer: "Dryer", load: Load, schedule: Schedule, options: Options) -> "Scenario":
        equipment = dryer.equipment
        prepared = [_prepared(product, options, equipment) for product in load.products]
        if dryer.calibration:
            prepared = list(map(dryer.calibration.corrected, load.products, prepared))
        step = options.time_step_s or usual_step(prepared, schedule, equipment)
        flows = ((0.0, dryer.with_its_walls(dryer.network)),)
        return cls(dryer, load, schedule, options, equipment, flows, prepared, step)

    def uncalibrated(self) -> "Scenario":
        """With the same flows and step, but the constants as they are described."""
        if not self.dryer.calibration:
            return self
        plain = Scenario.of(self.dryer.calibrated(None), self.load, self.schedule, self.options)
        described = self.dryer.network.wall_loss
        flows = [(start, network.with_wall_loss(described)) for start, network in self.flows]
        return replace(plain, flows=flows, step=self.step)

    def run(self, *, until_dry: bool = False) -> tuple[Any, History]:
        """The load's places at the start, and what became of them."""
        places = place_load(self.load, self.prepared)
        tables = np.array([each.table for each in self.prepared])
        settings = (self.schedule, self.equipment, self.flows, self.dryer.tray_sizes, self.step)
        return places, run_batch(places, tables, *settings, until_dry=until_dry)

    def run_accurately(self) -> tuple["Scenario", Any, History]:
        """Unless the step was given, halve it until doubling it would hardly change the result."""
        if self.options.time_step_s:
            return self, *self.run()
        coarser = None
        for halvings in range(-1, _MOST_HALVINGS + 1):
            scenario = replace(self, step=self.step / 2**halvings)
            try:
                places, history = scenario.run()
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
        return scenario, places, history

    def samples(self, count: int, seed: int = 0) -> list["Scenario"]:
        """Drawn from the uncertainty of materials, assumed constants and any calibration."""
        rng, drawn = np.random.default_rng(seed), []
        # Apart, so that a calibration leaves the other draws as they were.
        calibration_rng = np.random.default_rng([seed, 1])
        # Cuts of one material are from one lot, and share a draw.
        names = list(dict.fromkeys(product.material.name for product in self.load.products))
        lots = [
            p.material.samples(count, seed + names.index(p.material.name))
            for p in self.load.products
        ]
        for materials in zip(*lots, strict=True):
            coil = self.equipment.coil_dew_point_c + rng.triangular(-COIL_RANGE_K, 0, COIL_RANGE_K)
            equipment, transfer = (
                replace(self.equipment, coil_dew_point_c=coil),
                rng.triangular(*TRANSFER_RANGE),
            )
            prepared = []
            for product, material in zip(self.load.products, materials, strict=True):
                changes: dict[str, Any] = {"material": material}
                if product.diffusivity_m2_s:
                    changes["diffusivity_m2_s"] = (
                        product.diffusivity_m2_s
                        * material.rate.factor.value
                        / product.material.rate.factor.value
                    )
                if not product.transfer_factor and (
                    product.model == "thin-layer" or product.diffusivity_m2_s
                ):
                    changes["transfer_factor"] = transfer
                prepared.append(
                    _prepared(product.model_copy(update=changes), self.options, equipment)
                )
            flows = self.flows
            if self.dryer.calibration:
                draw = self.dryer.calibration.draw(calibration_rng)
                prepared = list(
                    map(draw.pinned, self.load.products, self.prepared, materials, prepared)
                )
                flows = [(t, flow.with_wall_loss(flow.wall_loss * draw.walls)) for t, flow in flows]
            drawn.append(replace(self, equipment=equipment, prepared=prepared, flows=flows))
        return drawn


def _prepared(product: Product, options: Options, equipment: Equipment) -> Prepared:
    return prepare_product(with_diffusion_constants(product), options, equipment.room_temperature)
