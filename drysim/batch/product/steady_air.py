"""The diffusion model's constants, fitted to weighings or to a material's own curve.

A material's diffusivity comes from Crank's series, so it already holds the test's surface
resistance, cooling and shrinkage. Used as it is, a model that has those would count them twice.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.load import Product, Target
from drysim.batch.product import step as model
from drysim.batch.product.records import prepare_product
from drysim.batch.solver.step import dry_alone
from drysim.errors import InputError
from drysim.io.toml import validate
from drysim.kinetics.material import Material, load_material
from drysim.physics import air

_STEPS = 120
_SEA_LEVEL = 101_325.0
_ROOM = 298.15
_RATIO_ERROR, _TEMPERATURE_ERROR = 0.01, 3.0
"""What a misfit is measured in: of the moisture ratio, and of the surface's temperature [K]."""


@dataclass(frozen=True)
class Weighings:
    """One test in plentiful, steady air. Times in s, temperatures in K, humidity from 0 to 1."""

    time: Array
    moisture_ratio: Array
    temperature: float
    speed: float
    humidity: float
    surface_temperature: Array | None = None
    """NaN where it was not measured."""


def in_steady_air(
    product: Product, time: Array, temperature: float, speed: float, humidity: float
) -> Array:
    """The moisture ratio and the temperature [K] of one piece at each `time` [s]."""
    return _curve_of(prepare_product(product, Target(), _ROOM), time, temperature, speed, humidity)


def _curve_of(
    prepared: Any, time: Array, temperature: float, speed: float, humidity: float
) -> Array:
    place = prepared.record.reshape(1).copy()
    place["speed"] = speed
    marks = np.max(time) * np.linspace(0, 1, _STEPS + 1) ** 2.5
    ratio = float(air.humidity_ratio(humidity * air.saturation_pressure(temperature), _SEA_LEVEL))
    log = np.empty((2, _STEPS + 1))
    dry_alone(place, prepared.table, np.diff(marks), float(temperature), ratio, _SEA_LEVEL, log)
    return np.array([np.interp(time, marks, row) for row in (log[0] / log[0, 0], log[1])])


def half_time(prepared: Any, temperature: float, speed: float, humidity: float) -> float:
    """In which a prepared piece loses half of what it will in steady air [s]."""
    time = 60 * prepared.time_scale * np.linspace(0, 1, _STEPS + 1) ** 2.5
    lost = np.maximum.accumulate(1 - _curve_of(prepared, time, temperature, speed, humidity)[0])
    return float(np.interp(lost[-1] / 2, lost, time))


def with_diffusion_constants(product: Product) -> Product:
    """As given, or else with the constants that best give back the material's curve in its test."""
    if product.model != "diffusion" or product.diffusivity_m2_s:
        return product
    material = product.material
    as_tested = prepare_product(Product(material=material), Target(), _ROOM)
    time = np.interp(
        np.linspace(0.05, 0.95, 19), as_tested.table[model.LOST], as_tested.table[model.TIME]
    )
    time /= material.rate.factor.value
    test = Weighings(
        time,
        material.moisture_ratio(time),
        material.test_temperature,
        material.test_speed,
        material.test_humidity,
    )
    settings = product.model_dump(
        include={"transfer_factor", "diffusivity_fall", "activation_energy_kj_mol"}
    )
    fitted = calibrate_diffusion(material, [test], **settings)
    return product.model_copy(
        update={
            key: getattr(fitted, key)
            for key in ("diffusivity_m2_s", "diffusivity_fall", "transfer_factor")
        }
    )


def calibrate_diffusion(
    material: str | Path | Material, tests: Sequence[Weighings], **preparation: Any
) -> Product:
    """Fit the diffusivity and its fall, the transfer factor and, if the tests differ in
    temperature, the
    activation energy. One that `preparation` gives is kept; a weak prior holds what the tests do
    not determine. Pass the result to `Load.add`."""
    product = validate(
        Product,
        {"material": load_material(material), **preparation, "model": "diffusion"},
        "calibration",
    )
    if not tests:
        raise InputError("Calibration needs at least one test.")
    diffusion = product.material.diffusion
    # Each constant's first guess, and the factor by which it may well be off, as a logarithm.
    priors = {
        "diffusivity_m2_s": (2 * diffusion.diffusivity_m2_s.value, 1.5),
        "transfer_factor": (1.0, 0.7),
        "diffusivity_fall": (1.5, 0.4),
    }
    if np.ptp([test.temperature for test in tests]) > 5:
        priors["activation_energy_kj_mol"] = (max(diffusion.activation_energy_kj_mol.value, 5), 0.5)
    free = {key: prior for key, prior in priors.items() if getattr(product, key) is None}

    def varied(offsets: Array) -> Product:
        pairs = zip(free.items(), offsets.tolist(), strict=True)
        return product.model_copy(
            update={key: guess * float(np.exp(spread * x)) for (key, (guess, spread)), x in pairs}
        )

    def misfits(offsets: Array) -> Array:
        prepared, found = prepare_product(varied(offsets), Target(), _ROOM), [offsets]
        for test in tests:
            ratio, surface = _curve_of(
                prepared, test.time, test.temperature, test.speed, test.humidity
            )
            found.append((ratio - test.moisture_ratio) / _RATIO_ERROR)
            if test.surface_temperature is not None:
                found.append((surface - test.surface_temperature) / _TEMPERATURE_ERROR)
        return np.nan_to_num(np.concatenate(found))

    return varied(_least_squares(misfits, len(free)))


def _least_squares(misfits: Callable[[Array], Array], count: int) -> Array:
    from scipy.optimize import least_squares  # slow to import, and thin-layer loads never need it

    if not count:
        return np.empty(0)
    return least_squares(
        misfits, np.full(count, 0.1), bounds=(-6, 6), diff_step=1e-3, ftol=1e-4, xtol=1e-3
    ).x
