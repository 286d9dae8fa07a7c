"""The product in one zone over one time step, in air that is steady during it.

Each step is `prepare`, then `exchange` for as many trial airs as it takes, then `commit`. Both
product models sit behind these three, and work on one record of PLACE.
"""

import inspect
import math
from typing import Any, cast

import numpy as np
from numba.extending import overload, register_jitable

from drysim.arrays import Array
from drysim.physics import air
from drysim.physics.transfer import heat_transfer_coefficient

_FAST = {"fastmath": {"contract", "arcp", "reassoc"}, "error_model": "numpy"}
inlined = register_jitable(**_FAST)


def _compile_unchecked(function: Any, **options: Any) -> None:
    """Let compiled code call a formula of `physics`, without the check on its input."""
    overload(function, jit_options=cast(Any, options), strict=False)(
        lambda *_: inspect.unwrap(function)
    )


for _function in (
    air.saturation_pressure,
    air.latent_heat,
    air.humidity_ratio,
    air.saturation_ratio,
    air.vapour_pressure,
):
    _compile_unchecked(_function)
_compile_unchecked(heat_transfer_coefficient, **_FAST)

MODES = 18
TIME, LOST, HUMIDITY, EQUILIBRIUM, SORBED, MODE_ROOT, MODE_WEIGHT = range(7)
"""Rows of a product's table: the curve, the isotherm in two forms, and the diffusion modes."""

_GIVEN = (
    "dry_mass initial target area length shrinkage specific_heat transfer_factor rate activation "
    "fall test_temperature test_humidity test_coefficient external_share speed"
)
_STATE = "moisture temperature wet_bulb drying warming slope"
_PER_STEP = "conductance capacity latent decay mean_decay coefficient_ratio lag lag_slope"
_TRIAL = "trial_drying trial_temperature heat"
PLACE = np.dtype(
    [(name, "i8") for name in ("identity", "table", "diffuses", "dimensions")]
    + [(name, "f8") for name in f"{_GIVEN} {_STATE} {_PER_STEP} {_TRIAL}".split()]
    + [(name, "f8", (MODES,)) for name in ("deficits", "mode_decays", "mode_gains")]
)
"""`rate` is the curve's rate multiplier, or the diffusivity [m2/s], at `test_temperature`;
`activation` is Ea / R [K]; `coefficient` is that of heat transfer; `drying` is the fall of the
dry-basis moisture per second; `heat` goes to the air [W]."""

_SMALLEST_VOLUME = 0.05


@inlined
def _look_up(table: Array, given: int, wanted: int, value: float) -> float:
    """Linear interpolation between two rows of a table, of which `given` rises."""
    low, high = 0, table.shape[1] - 1
    if value <= table[given, low]:
        return table[wanted, low]
    if value >= table[given, high]:
        return table[wanted, high]
    while high - low > 1:
        middle = (low + high) >> 1
        if table[given, middle] <= value:
            low = middle
        else:
            high = middle
    share = (value - table[given, low]) / (table[given, high] - table[given, low])
    return table[wanted, low] + share * (table[wanted, high] - table[wanted, low])


@inlined
def arrhenius(activation: float, temperature: float, reference: float) -> float:
    """A rate at `temperature` over that at `reference` [K], for an `activation` of Ea / R."""
    return math.exp(activation * (1 / reference - 1 / temperature))


@inlined
def prepare(
    p: Any, table: Array, temperature: float, ratio: float, pressure: float, step: float
) -> None:
    """Work out all that does not depend on the trial air, for the middle of the step."""
    moisture = max(p.moisture - p.drying * step / 2, 0.0)
    scale = max(1 - p.shrinkage * (p.initial - moisture), _SMALLEST_VOLUME) ** (1 / p.dimensions)
    coefficient = heat_transfer_coefficient(p.speed)
    p.conductance = p.transfer_factor * coefficient * p.area * scale ** (p.dimensions - 1)
    p.capacity = p.dry_mass * (p.specific_heat + air.WATER_HEAT_CAPACITY * moisture)
    p.latent = air.latent_heat(p.temperature)
    lapse = p.conductance * step / p.capacity
    p.decay = math.exp(-lapse)
    p.mean_decay = (1 - p.decay) / lapse
    if not p.diffuses:
        p.coefficient_ratio = p.test_coefficient / coefficient
        p.wet_bulb = _wet_bulb(p.wet_bulb, temperature, ratio, pressure)
        return
    # The surface is drier than the mean by a sum of modes, each relaxing towards the present flux.
    warmed = p.temperature + min(max(p.warming * step / 2, -10.0), 10.0)
    rate = p.rate * arrhenius(p.activation, warmed, p.test_temperature) / (p.length * scale) ** 2
    rate *= math.exp(-p.fall * max(1 - moisture / p.initial, 0.0))
    p.lag, p.lag_slope = 0.0, step / 2
    for mode in range(MODES):
        lapse, steady = rate * table[MODE_ROOT, mode] * step, table[MODE_WEIGHT, mode] / rate
        gone = -math.expm1(-lapse)
        p.mode_decays[mode], p.mode_gains[mode] = 1 - gone, steady * gone
        p.lag += p.deficits[mode] * gone / lapse
        p.lag_slope += steady * (1 - gone / lapse)


@inlined
def _wet_bulb(guess: float, temperature: float, ratio: float, pressure: float) -> float:
    for _ in range(20):
        saturated = air.saturation_ratio(guess, pressure)
        per_ratio = air.latent_heat(guess) / air.DRY_AIR_HEAT_CAPACITY
        rise = saturated * (1 + saturated / air.MOLAR_MASS_RATIO) * 5200 / guess**2  # Clapeyron
        change = (temperature - guess - per_ratio * (saturated - ratio)) / (1 + per_ratio * rise)
        guess += min(change, 5.0)
        if abs(change) < 0.5:
            break
    return guess


@inlined
def exchange(
    p: Any, table: Array, temperature: float, ratio: float, pressure: float, step: float
) -> None:
    """Set the trial fields for air at `temperature` [K] with the humidity `ratio`."""
    if p.diffuses:
        p.trial_drying = _diffusion_rate(p, table, temperature, ratio, pressure)
    else:
        p.trial_drying = _thin_layer_loss(p, table, temperature, ratio, pressure, step) / step
    cooling = p.trial_drying * p.dry_mass * p.latent
    tends_to = temperature - cooling / p.conductance
    p.trial_temperature = tends_to + (p.temperature - tends_to) * p.decay
    if not p.diffuses:
        # A fitted rate may outrun the assumed heat transfer, but no piece cools past the wet bulb.
        coldest = p.wet_bulb + min(p.temperature - p.wet_bulb, 0.0) * p.decay
        p.trial_temperature = max(p.trial_temperature, coldest)
    p.heat = -cooling - p.capacity * (p.trial_temperature - p.temperature) / step


@inlined
def _thin_layer_loss(
    p: Any, table: Array, temperature: float, ratio: float, pressure: float, step: float
) -> float:
    """Find the present moisture on the fitted curve, and go on along it in reduced time."""
    humidity = air.vapour_pressure(ratio, pressure) / air.saturation_pressure(temperature)
    equilibrium = _look_up(table, HUMIDITY, EQUILIBRIUM, humidity)
    if humidity >= 1 or p.moisture <= equilibrium:
        return 0.0
    external = p.coefficient_ratio * (1 - p.test_humidity) / (1 - humidity)
    multiplier = p.rate * arrhenius(p.activation, temperature, p.test_temperature)
    multiplier /= 1 - p.external_share + p.external_share * external
    removable = p.initial - equilibrium
    lost = (p.initial - p.moisture) / removable
    later = _look_up(table, LOST, TIME, lost) + multiplier * step
    return removable * max(_look_up(table, TIME, LOST, later) - lost, 0.0)


@inlined
def _diffusion_rate(
    p: Any, table: Array, temperature: float, ratio: float, pressure: float
) -> float:
    """The rate at which the surface gives off what diffusion brings to it."""
    unchilled = temperature + (p.temperature - temperature) * p.mean_decay
    chill = p.dry_mass * p.latent / p.conductance * (1 - p.mean_decay)
    mass_transfer = p.conductance / (air.DRY_AIR_HEAT_CAPACITY * p.dry_mass)  # Lewis's relation
    rate, low, high = p.trial_drying, -np.inf, np.inf
    last_rate = last_excess = 0.0
    for turn in range(100):
        activity = _look_up(table, SORBED, HUMIDITY, p.moisture - p.lag - p.lag_slope * rate)
        surface = min(max(unchilled - chill * rate, 200.0), 500.0)
        at_surface = air.humidity_ratio(activity * air.saturation_pressure(surface), pressure)
        excess = rate - mass_transfer * math.log((1 + at_surface) / (1 + ratio))
        # The excess rises at least as fast as the rate, which brackets the root from any point.
        low, high = max(low, rate - max(excess, 0.0)), min(high, rate - min(excess, 0.0))
        if turn:
            p.slope = max((excess - last_excess) / (rate - last_rate), 1.0)
        last_rate, last_excess = rate, excess
        rate -= excess / p.slope
        if not low <= rate <= high or turn % 8 == 7:
            rate = (low + high) / 2
        if abs(rate - last_rate) <= 1e-7 * abs(rate) + 1e-14:
            break
    return rate


@inlined
def commit(p: Any, step: float) -> None:
    p.drying, p.warming = p.trial_drying, (p.trial_temperature - p.temperature) / step
    p.moisture -= p.drying * step
    p.temperature = p.trial_temperature
    for mode in range(MODES if p.diffuses else 0):
        p.deficits[mode] = p.deficits[mode] * p.mode_decays[mode] + p.mode_gains[mode] * p.drying
