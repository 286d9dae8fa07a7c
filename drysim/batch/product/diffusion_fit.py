"""The diffusion model's constants, fitted to weighings or to a material's own curve.

A material's diffusivity comes from Crank's series, so it already holds the test's surface
resistance, cooling and shrinkage. Used as it is, a model that has those would count them twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drysim.arrays import Array
from drysim.batch.product.description import Product
from drysim.batch.product.records import prepare_product
from drysim.batch.product.steady_air import check_test, drying_curve
from drysim.batch.product.step import LOST, TIME
from drysim.checks import check_numbers, checks_keywords
from drysim.errors import InputError
from drysim.io.toml import keys_of, validate
from drysim.kinetics.material import Material
from drysim.physics.rate_law import CONDITIONS

_FITTED = {"diffusivity_m2_s", "diffusivity_fall", "transfer_factor"}
_RATIO_ERROR, _TEMPERATURE_ERROR = 0.01, 3.0
"""What a residual is measured in: of the moisture ratio, and of the surface's temperature [K]."""


@dataclass(frozen=True)
class Weighings:
    """One drying test in plentiful, steady air.

    Parameters
    ----------
    time : array_like
        Since the start [s].
    moisture_ratio : array_like
        M / M0 at each time, or NaN [-].
    temperature : float
        Of the air [K].
    speed : float
        Of the air [m/s].
    humidity : float
        The air's relative humidity, from 0 to 1 [-].
    surface_temperature : array_like, optional
        Of the piece at each time, or NaN [K].
    """

    time: Array
    moisture_ratio: Array
    temperature: float
    speed: float
    humidity: float
    surface_temperature: Array | None = None

    def __post_init__(self) -> None:
        time = check_test(self.time, self.temperature, self.speed, self.humidity)
        series = [check_numbers("moisture_ratio", self.moisture_ratio, -1, 2, missing=True)]
        if (kelvin := self.surface_temperature) is not None:
            limits = CONDITIONS["temperature"].limits
            series += [check_numbers("surface_temperature", kelvin, *limits, missing=True)]
        if any(values.shape != (time.size,) for values in (time, *series)):
            raise InputError(
                f"Weighings need a list of times, and a value for each of {time.size}."
            )


@checks_keywords
def calibrate_diffusion(
    material: str | Path | Material,
    tests: Sequence[Weighings],
    *,
    name: str | None = None,
    thickness_mm: float | None = None,
    initial_moisture_wb: float | None = None,
    initial_temperature_c: float | None = None,
    target_moisture_wb: float | None = None,
    target_water_activity: float | None = None,
    transfer_factor: float | None = None,
    diffusivity_m2_s: float | None = None,
    diffusivity_fall: float | None = None,
    activation_energy_kj_mol: float | None = None,
) -> Product:
    """Fit the diffusion model to weighings, by least squares.

    A weak prior holds what the tests do not determine.

    Parameters
    ----------
    material : Material, str or path
        Or a built-in one's name, or a material file. It gives the shape and the isotherm.
    tests : sequence of Weighings
        Of pieces that were cut alike.
    name : str, optional
        Of the product, for reports.
    thickness_mm, initial_moisture_wb, initial_temperature_c : float, optional
        Of the tested pieces [mm], [kg/kg], [C]. By default the material's, and 25 C.
    target_moisture_wb, target_water_activity : float, optional
        Either is kept as the product's own target [-].
    transfer_factor, diffusivity_m2_s, diffusivity_fall : float, optional
        As in `Product` [-], [m2/s], [-]. Each is fitted, unless it is given.
    activation_energy_kj_mol : float, optional
        Fitted too, if the tests' air spans more than 5 K [kJ/mol].

    Returns
    -------
    Product
        For `Load.add` or `in_steady_air`.

    Examples
    --------
    >>> from drysim.batch import Weighings
    >>> test = Weighings([1800, 3600, 7200], [0.75, 0.55, 0.3], 333.15, speed=1, humidity=0.07)
    >>> product = calibrate_diffusion("potato", [test])
    >>> 1e-10 < product.diffusivity_m2_s < 1e-8
    True
    """
    product = validate(Product, keys_of(Product, locals()) | {"model": "diffusion"}, "calibration")
    if not (tests and isinstance(tests, Sequence) and all(isinstance(t, Weighings) for t in tests)):
        raise InputError("Calibration needs a list of Weighings, with at least one test.")
    diffusion = product.material.diffusion
    # Each constant's first guess, and the factor by which it may well be off, as a logarithm.
    priors = {
        "diffusivity_m2_s": (2 * diffusion.diffusivity_m2_s.value, 1.5),
        "transfer_factor": (1.0, 0.7),
        "diffusivity_fall": (1.5, 0.4),
    }
    if np.ptp([test.temperature for test in tests]) > 5:
        priors["activation_energy_kj_mol"] = (max(diffusion.activation_energy_kj_mol.value, 5), 0.5)
    if not (free := {key: prior for key, prior in priors.items() if getattr(product, key) is None}):
        return product

    def varied(offsets: Array) -> Product:
        pairs = zip(free.items(), offsets.tolist(), strict=True)
        values = {key: guess * float(np.exp(spread * x)) for (key, (guess, spread)), x in pairs}
        return product.model_copy(update=values)

    def residuals(offsets: Array) -> Array:
        prepared, found = prepare_product(varied(offsets)), [offsets]
        for test in tests:
            air = test.temperature, test.speed, test.humidity
            ratio, surface = drying_curve(prepared, test.time, *air)
            found.append((ratio - test.moisture_ratio) / _RATIO_ERROR)
            if test.surface_temperature is not None:
                found.append((surface - test.surface_temperature) / _TEMPERATURE_ERROR)
        return np.nan_to_num(np.concatenate(found))

    from scipy.optimize import least_squares  # slow to import, and thin-layer loads never need it

    start = np.full(len(free), 0.1)
    fit = least_squares(residuals, start, bounds=(-6, 6), diff_step=1e-3, ftol=1e-4, xtol=1e-3)
    return varied(fit.x)


def with_diffusion_constants(product: Product) -> Product:
    """As given, or else with the constants that best give back the material's curve in its test."""
    if product.model != "diffusion" or product.diffusivity_m2_s:
        return product
    material = product.material
    curve = prepare_product(Product(material=material)).table
    time = np.interp(np.linspace(0.05, 0.95, 19), curve[LOST], curve[TIME])
    time /= material.rate.factor.value
    air = material.test_temperature, material.test_speed, material.test_humidity
    given = product.model_dump(include={*_FITTED, "activation_energy_kj_mol"})
    test = Weighings(time, material.moisture_ratio(time), *air)
    fitted = calibrate_diffusion(material, [test], **given)
    return product.model_copy(update=fitted.model_dump(include=_FITTED))
