"""All that one simulation takes, ready to run or to vary."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from drysim.batch.air import Network
from drysim.batch.apparatus import Apparatus
from drysim.batch.calibration.effects import calibrated_air, calibrated_draw, calibrated_product
from drysim.batch.equipment import Equipment
from drysim.batch.load import Load
from drysim.batch.product.description import Product, Target
from drysim.batch.product.diffusion_fit import with_diffusion_constants
from drysim.batch.product.records import Prepared, prepare_product
from drysim.batch.product.step import PLACE
from drysim.batch.schedule import Schedule
from drysim.batch.solver.time_loop import Flows, History, run_batch
from drysim.batch.solver.time_steps import usual_step
from drysim.kinetics.material import Material

TRANSFER_RANGE = (0.5, 1.0, 1.5)
"""Of the multiplier on the assumed heat transfer coefficient: lowest, likeliest and highest."""
COIL_RANGE_K = 5.0


class Options(Target):
    """The top of a batch file. `Dryer.simulate` describes its keys."""

    price_per_kwh: Annotated[float, Field(ge=0)] = 0.2
    time_step_s: Annotated[float, Field(ge=0.1, le=7200)] | None = None


@dataclass(frozen=True, eq=False)
class Scenario:
    """`equipment`, `flows` and `prepared` hold the constants in use, calibrated or drawn."""

    dryer: Apparatus
    load: Load
    schedule: Schedule
    options: Options
    equipment: Equipment
    flows: Flows
    prepared: list[Prepared]
    step: float

    @classmethod
    def of(cls, dryer: Apparatus, load: Load, schedule: Schedule, options: Options) -> "Scenario":
        equipment, calibration = dryer.equipment, dryer.calibration
        prepared = [
            calibrated_product(calibration, product, _prepared(product, options, equipment))
            for product in load.products
        ]
        step = options.time_step_s or usual_step(prepared, schedule, equipment)
        flows = ((0.0, calibrated_air(calibration, dryer.network)),)
        return cls(dryer, load, schedule, options, equipment, flows, prepared, step)

    @property
    def network(self) -> Network:
        """The first flow. Any others have the same ports."""
        return self.flows[0][1]

    def uncalibrated(self) -> "Scenario":
        """With the same flows and step, but the constants as they are described."""
        if not self.dryer.calibration:
            return self
        dryer = replace(self.dryer, calibration=None)
        plain = Scenario.of(dryer, self.load, self.schedule, self.options)
        flows = [(start, air.with_wall_loss(dryer.network.wall_loss)) for start, air in self.flows]
        return replace(plain, flows=flows, step=self.step)

    def run(self, *, until_dry: bool = False) -> tuple[Any, History]:
        """The load's places at the start, and what became of them."""
        places, tables = self._places(), np.array([each.table for each in self.prepared])
        settings = (self.schedule, self.equipment, self.flows, self.dryer.tray_sizes, self.step)
        return places, run_batch(places, tables, *settings, until_dry=until_dry)

    def _places(self) -> Any:
        """One record for each place, tray by tray. An empty place has no dry mass."""
        kind, mass = self.load.kind.ravel(), self.load.mass.ravel()
        places = np.array([*(each.record for each in self.prepared), np.zeros((), PLACE)])[kind]
        places["identity"], places["table"] = np.arange(len(kind)), kind
        places["dry_mass"] *= mass
        places["area"] *= mass
        exponent = np.array([*(each.depth_exponent for each in self.prepared), 0.0])[kind]
        if exponent.any():
            slowing = np.maximum(self.load.layers.ravel(), 1) ** -exponent
            places["rate"] *= slowing
            places["transfer_factor"] *= slowing
        return places

    def samples(self, count: int, seed: int = 0) -> Iterator["Scenario"]:
        """Drawn from the uncertainty of materials, assumed constants and any calibration."""
        # Apart, so that a calibration leaves the other draws as they were.
        rng, calibration_rng = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        # Cuts of one material are from one lot, and share a draw.
        products = self.load.products
        names = list(dict.fromkeys(product.material.name for product in products))
        lots = [p.material.samples(count, seed + names.index(p.material.name)) for p in products]
        for materials in zip(*lots, strict=True):
            coil = self.equipment.coil_dew_point_c + rng.triangular(-COIL_RANGE_K, 0, COIL_RANGE_K)
            equipment = replace(self.equipment, coil_dew_point_c=coil)
            transfer, flows = rng.triangular(*TRANSFER_RANGE), self.flows
            prepared = [
                _prepared(_made_of(product, material, transfer), self.options, equipment)
                for product, material in zip(products, materials, strict=True)
            ]
            if calibration := self.dryer.calibration:
                cuts = zip(products, self.prepared, materials, prepared, strict=True)
                walls, prepared = calibrated_draw(calibration, calibration_rng, cuts)
                flows = [(start, air.with_wall_loss(air.wall_loss * walls)) for start, air in flows]
            yield replace(self, equipment=equipment, prepared=prepared, flows=flows)


def _made_of(product: Product, material: Material, transfer_factor: float) -> Product:
    """The product with a draw of its material, and of its heat transfer if that is assumed."""
    changes: dict[str, Any] = {"material": material}
    if product.diffusivity_m2_s:
        drawn, usual = material.rate.factor.value, product.material.rate.factor.value
        changes["diffusivity_m2_s"] = product.diffusivity_m2_s * drawn / usual
    if not product.transfer_factor and (product.model == "thin-layer" or product.diffusivity_m2_s):
        changes["transfer_factor"] = transfer_factor
    return product.model_copy(update=changes)


def _prepared(product: Product, options: Options, equipment: Equipment) -> Prepared:
    return prepare_product(with_diffusion_constants(product), options, equipment.room_temperature)
