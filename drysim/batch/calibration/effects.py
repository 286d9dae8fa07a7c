"""What a calibration does to a batch's air and products, and to their draws."""

import math
from collections.abc import Iterable

import numpy as np

from drysim.batch.air import Network
from drysim.batch.calibration.constants import Calibration, Estimate, MaterialRate, Tested
from drysim.batch.product.description import Product
from drysim.batch.product.records import Prepared, prepare_product
from drysim.batch.product.steady_air import half_time
from drysim.errors import InputError
from drysim.kinetics.material import Material
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.units import HOUR

_SAME_MATERIAL = 0.02


def rate_of(calibration: Calibration | None, product: Product) -> MaterialRate | None:
    key = (product.material.name.casefold(), product.model)
    entries = calibration.material if calibration else ()
    return next((entry for entry in entries if (entry.name.casefold(), entry.model) == key), None)


def transfer_of(calibration: Calibration | None, product: Product) -> Estimate | None:
    """A load's own `transfer_factor` stands."""
    return calibration.transfer_factor if calibration and not product.transfer_factor else None


def calibrated_air(calibration: Calibration | None, network: Network) -> Network:
    walls = calibration and calibration.wall_loss_w_k
    return network.with_wall_loss(walls.value) if walls else network


def with_walls_scaled(
    calibration: Calibration | None, before: float, after: float
) -> Calibration | None:
    """For a chamber whose described wall loss has changed. Its new walls are as far off."""
    if not (calibration and calibration.wall_loss_w_k and before):
        return calibration
    walls = calibration.wall_loss_w_k.times(after / before) if after else None
    correlation = calibration.correlation if walls else ()
    return calibration.model_copy(update={"wall_loss_w_k": walls, "correlation": correlation})


def calibrated_product(
    calibration: Calibration | None, product: Product, prepared: Prepared
) -> Prepared:
    entry, transfer = rate_of(calibration, product), transfer_of(calibration, product)
    if entry and entry.tested and (then := entry.tested.uncalibrated_half_time_h):
        now = material_hours(product.material, entry.tested)
        if abs(math.log(now / then)) > _SAME_MATERIAL:
            raise InputError(
                f"The material '{entry.name}' has changed since it was calibrated: it lost "
                f"half its water in {then:.3g} h, and now takes {now:.3g} h. Calibrate again."
            )
    return prepared.scaled(entry.rate.value if entry else 1, transfer.value if transfer else 1)


def material_hours(material: Material, tested: Tested) -> float:
    """The half time that the material's own file gives, in the tested air and cut."""
    product = Product.model_construct(material=material, thickness_mm=tested.thickness_mm)
    return _half_time(prepare_product(product), tested) / HOUR


def _half_time(prepared: Prepared, tested: Tested) -> float:
    kelvin, humidity = tested.temperature_c + ZERO_CELSIUS, tested.humidity_percent / 100
    return half_time(prepared, kelvin, tested.speed_m_s, humidity)


def calibrated_draw(
    calibration: Calibration,
    rng: np.random.Generator,
    cuts: Iterable[tuple[Product, Prepared, Material, Prepared]],
) -> tuple[float, list[Prepared]]:
    """One draw from a calibration: a factor on its wall loss, and the products.

    Each of `cuts` is a product, its calibrated record, a draw of its material, and the record of
    that, which is here brought back to what was measured.
    """
    estimates = calibration.estimates
    mean, matrix = np.zeros(len(estimates)), calibration.correlation or np.eye(len(estimates))
    normal = rng.multivariate_normal(mean, matrix, check_valid="ignore") if estimates else mean
    factors = map(Estimate.off_by, estimates, normal)
    shared = calibration.wall_loss_w_k, calibration.transfer_factor
    walls, drawn_transfer = (next(factors) if estimate else 1.0 for estimate in shared)
    lot_to_lot = calibration.lot_to_lot
    rates = {entry: next(factors) * rng.lognormal(0, lot_to_lot) for entry in calibration.material}

    prepared = []
    for product, nominal, material, drawn in cuts:
        transfer = 1.0
        if transfer_of(calibration, product):
            wanted = nominal.record["transfer_factor"] * nominal.record["area"]
            found = drawn.record["transfer_factor"] * drawn.record["area"]
            transfer, drawn = drawn_transfer, drawn.scaled(transfer=drawn_transfer * wanted / found)
        entry = rate_of(calibration, product)
        if entry and entry.tested:
            # A material's assumed thickness, test air and so on all bear on its rate, but the
            # weighings fixed their joint effect in the tested air and cut. They act only elsewhere.
            cut = np.array([product.thickness, entry.tested.thickness_mm / 1000])
            now, then = material.rate_factor(thickness=cut)
            usual_now, usual_then = product.material.rate_factor(thickness=cut)
            rate = rates[entry] * ((now / then) / (usual_now / usual_then))
            goal = _half_time(nominal.scaled(rate, transfer), entry.tested)
            for _ in range(4 if product.model == "diffusion" else 1):
                drawn = drawn.scaled(np.clip(_half_time(drawn, entry.tested) / goal, 0.02, 50))
        elif entry:
            drawn = drawn.scaled(entry.rate.value * rates[entry])
        prepared.append(drawn)
    return walls, prepared
