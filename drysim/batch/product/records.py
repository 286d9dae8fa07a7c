"""A product as the record and table that the compiled loop works on."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.product import step as model
from drysim.batch.product.description import Product, Target
from drysim.kinetics.constants import DIMENSIONS
from drysim.kinetics.material import Material
from drysim.physics.air import WATER_DENSITY, ZERO_CELSIUS
from drysim.physics.moisture import dry_basis
from drysim.physics.rate_law import GAS_CONSTANT
from drysim.physics.transfer import SPEED_EXPONENT, heat_transfer_coefficient

DEFAULT_TARGET = Target(target_water_activity=0.6)

_NODES = 512
_HUMIDITIES = np.sin(np.linspace(0, np.pi / 2, _NODES)) ** 2
_WETTEST = 1000.0
_LEAST_EXTERNAL_SHARE = 0.05
_EXACT_MODES = 6


@dataclass(frozen=True)
class Prepared:
    """A product's table, and its record for 1 kg in a single layer."""

    table: Array
    record: Any
    depth_exponent: float

    @property
    def time_scale(self) -> float:
        """Roughly the time in which it loses two thirds of its water in its test air [s]."""
        record = self.record
        if not record["diffuses"]:
            reduced = np.interp(2 / 3, self.table[model.LOST], self.table[model.TIME])
            return float(reduced / record["rate"])
        inside = record["length"] ** 2 / (3 * record["dimensions"] * record["rate"])
        joules = 2.4e6 * record["initial"] * record["dry_mass"]
        watts = record["transfer_factor"] * record["area"] * 12 * 30  # 12 W/(m2 K) across 30 K
        return float(inside + joules / watts)

    def scaled(self, rate: float = 1, transfer: float = 1) -> "Prepared":
        """With its rate and its heat transfer coefficient multiplied."""
        record = self.record.copy()
        record["rate"] *= rate
        record["transfer_factor"] *= transfer
        return replace(self, record=record)


def prepare_product(
    product: Product, target: Target = DEFAULT_TARGET, room_temperature: float = 298.15
) -> Prepared:
    """For the diffusion model, the product must hold its diffusivity."""
    material, initial = product.material, product.initial_moisture_db
    dimensions = DIMENSIONS[material.piece.shape]
    length = product.thickness / (material.piece.faces if dimensions == 1 else 2)
    start = product.initial_temperature_c
    temperature = room_temperature if start is None else start + ZERO_CELSIUS
    values: dict[str, Any] = {
        "dimensions": dimensions,
        "dry_mass": 1 / (1 + initial),
        "area": dimensions / (material.density * length),
        "length": length,
        "shrinkage": material.shrinkage * material.density / (1 + initial) / WATER_DENSITY,
        "specific_heat": material.dry_specific_heat,
        "transfer_factor": product.transfer_factor or 1.0,
        "initial": initial,
        "moisture": initial,
        "target": _target_db(material, product, target),
        "temperature": temperature,
        "wet_bulb": temperature,
        "slope": 1.0,
        "test_temperature": material.test_temperature,
    }
    table = np.zeros((7, _NODES))
    table[model.HUMIDITY] = _HUMIDITIES
    sorbed = material.isotherm.moisture(_HUMIDITIES)
    table[model.SORBED] = np.minimum(sorbed, _WETTEST * (1 + _HUMIDITIES))
    if product.model == "diffusion":
        energy = product.activation_energy_kj_mol
        energy = material.diffusion.activation_energy_kj_mol.value if energy is None else energy
        values |= {
            "diffuses": 1,
            "fall": product.diffusivity_fall or 0.0,
            "rate": product.diffusivity_m2_s,
            "activation": 1e3 * energy / GAS_CONSTANT,
        }
        table[[model.MODE_ROOT, model.MODE_WEIGHT], : model.MODES] = _modes(dimensions)
    else:
        # The external resistance alone follows the speed, so the fitted exponent gives its share.
        external = material.rate.speed_exponent.value / SPEED_EXPONENT
        values |= {
            "rate": material.rate_factor(thickness=product.thickness),
            "activation": material.activation_energy / GAS_CONSTANT,
            "test_humidity": material.test_humidity,
            "test_coefficient": heat_transfer_coefficient(material.test_speed),
            "external_share": min(max(external, _LEAST_EXTERNAL_SHARE), 1.0),
        }
        _fill_curve(table, material, initial)
    record = np.zeros((), model.PLACE)
    for name, value in values.items():
        record[name] = value
    return Prepared(table, record, material.depth_exponent or 0.0)


def _target_db(material: Material, *targets: Target) -> float:
    """On the dry basis, from the first of `targets` that is set."""
    given = (each for each in targets if each.target_moisture_wb or each.target_water_activity)
    target = next(given, DEFAULT_TARGET)
    if target.target_water_activity:
        return float(material.isotherm.moisture(target.target_water_activity))
    return dry_basis(target.target_moisture_wb)


def _fill_curve(table: Array, material: Material, initial: float) -> None:
    curve = material.curve
    wide = curve.time_scale_s * np.geomspace(1e-12, 1e8, 161)
    lost = np.maximum.accumulate(1 - np.clip(np.nan_to_num(curve.ratio(wide)), 0, 1))
    most = max(lost[-1], 1e-9)  # a fitted curve may level off above zero
    ends = np.searchsorted(lost, [1e-5 * most, (1 - 1e-5) * most]).clip(1, len(wide) - 1)
    first, last = wide[ends - [1, 0]]
    # Close at the start, where Page's rate may be infinite, and closer where most water leaves.
    middle = wide[np.searchsorted(lost, 0.02 * most).clip(1, len(wide) - 1)]
    table[model.TIME, 1:] = np.r_[
        np.geomspace(first, middle, 63, endpoint=False),
        np.geomspace(middle, max(last, 2 * middle), _NODES - 64),
    ]
    shares = np.clip((1 - curve.ratio(table[model.TIME, 1:])) / most, 0, 1)
    table[model.LOST, 1:] = np.maximum.accumulate(shares)

    # In its test air the product ends where its curve does; in much wetter air, on its isotherm.
    floor = initial - most * (initial - curve.equilibrium_moisture_db)
    tested = max(float(material.isotherm.moisture(material.test_humidity)), 1e-9)
    sorbed = table[model.SORBED]
    fading = tested / np.maximum(sorbed, tested) if floor < tested else 1.0
    wetter = sorbed + (floor - tested) * fading
    drier = np.maximum(wetter, floor * sorbed / tested)
    table[model.EQUILIBRIUM] = np.where(sorbed > tested, wetter, drier)


@cache
def _modes(dimensions: int) -> Array:
    """The squared roots of a piece with a given surface flux, and the weight of each in how much
    drier the surface is than the mean. The high ones are lumped, and the last stands for the
    rest."""
    # The zeros of the Bessel function of order dimensions / 2, by McMahon's expansion.
    plain, order = np.pi * (np.arange(1, 30_001) + (dimensions - 1) / 4), dimensions**2
    second_term = 4 * (order - 1) * (7 * order - 31) / (3 * (8 * plain) ** 3)
    roots = plain - (order - 1) / (8 * plain) - second_term
    lumped = np.geomspace(_EXACT_MODES, 3000, model.MODES - _EXACT_MODES).round().astype(int)
    starts = np.r_[np.arange(_EXACT_MODES), lumped]
    weights = np.add.reduceat(2 / roots**2, starts)
    squares = np.exp(np.add.reduceat(2 / roots**2 * np.log(roots**2), starts) / weights)
    weights[-1] += 1 / (dimensions + 2) - weights.sum()
    return np.array([squares, weights / dimensions])
