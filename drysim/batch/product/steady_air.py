"""One piece in plentiful, steady air, which it does not change."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.batch.product.description import Product
from drysim.batch.product.records import Prepared, prepare_product
from drysim.batch.product.step import commit, exchange, prepare
from drysim.checks import check_number, check_numbers, check_type
from drysim.errors import InputError
from drysim.io.compiled import compiled
from drysim.physics import air
from drysim.physics.rate_law import CONDITIONS

_SHARES = np.linspace(0, 1, 121) ** 2.5
"""Of the whole time, where the steps end. They are short at first, while the piece warms up."""
_SEA_LEVEL = 101_325.0


def in_steady_air(
    product: Product, time: ArrayLike, temperature: float, speed: float, humidity: float
) -> Array:
    """Dry one piece in plentiful, steady air at sea level.

    Parameters
    ----------
    product : Product
        It starts at 25 C, unless it says otherwise. For the diffusion model it must hold its
        diffusivity, as the result of `calibrate_diffusion` does.
    time : array_like
        Since the start [s].
    temperature : float
        Of the air [K].
    speed : float
        Of the air [m/s].
    humidity : float
        The air's relative humidity, from 0 to 1 [-].

    Returns
    -------
    ndarray
        Two rows over `time`: the moisture ratio M / M0 [-], and the piece's temperature [K].

    Examples
    --------
    >>> from drysim.batch import Product
    >>> ratio, kelvin = in_steady_air(Product(material="apple"), [0, 3600, 7200], 333.15, 1, 0.1)
    >>> bool(1 == ratio[0] > ratio[1] > ratio[2] and kelvin.max() < 333.15)
    True
    """
    check_type("product", product, Product)
    if product.model == "diffusion" and not product.diffusivity_m2_s:
        raise InputError("Give the product a diffusivity_m2_s, or fit it with calibrate_diffusion.")
    time = check_test(time, temperature, speed, humidity)
    return drying_curve(prepare_product(product), time, temperature, speed, humidity)


def check_test(time: ArrayLike, temperature: float, speed: float, humidity: float) -> Array:
    """The times as an array, if they and the air are in SI units."""
    for name, value in {"temperature": temperature, "speed": speed, "humidity": humidity}.items():
        check_number(name, value, *CONDITIONS[name].limits)
    if not (seconds := check_numbers("time", time, 0, unit="s")).size:
        raise InputError("time is empty. Give the seconds since the start.")
    return seconds


def drying_curve(
    prepared: Prepared, time: Array, temperature: float, speed: float, humidity: float
) -> Array:
    place = prepared.record.reshape(1).copy()
    place["speed"] = speed
    marks, log = (np.max(time) or 1.0) * _SHARES, np.empty((2, len(_SHARES)))
    ratio = float(air.humidity_ratio(humidity * air.saturation_pressure(temperature), _SEA_LEVEL))
    _dry(place, prepared.table, np.diff(marks), float(temperature), ratio, log)
    return np.array([np.interp(time, marks, row) for row in (log[0] / log[0, 0], log[1])])


def half_time(prepared: Prepared, temperature: float, speed: float, humidity: float) -> float:
    """In which a piece loses half of what it will [s]."""
    time = 60 * prepared.time_scale * _SHARES
    lost = np.maximum.accumulate(1 - drying_curve(prepared, time, temperature, speed, humidity)[0])
    return float(np.interp(lost[-1] / 2, lost, time))


@compiled(error_model="numpy")
def _dry(places: Any, table: Array, steps: Array, kelvin: float, ratio: float, log: Array) -> None:
    """Log the moisture and temperature of the one place."""
    place = places[0]
    log[0, 0], log[1, 0] = place.moisture, place.temperature
    for index, step in enumerate(steps):
        prepare(place, table, kelvin, ratio, _SEA_LEVEL, step)
        exchange(place, table, kelvin, ratio, _SEA_LEVEL, step)
        commit(place, step)
        log[0, index + 1], log[1, index + 1] = place.moisture, place.temperature
