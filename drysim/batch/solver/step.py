"""The compiled loop: step by step, the air in which the product gives off just what makes that air.

The air is steady within a step and belongs to its middle. Whatever the iteration's tolerance, air
and product are handed the same sources, so water and heat are conserved.
"""

from typing import Any, NamedTuple

import numba
import numpy as np

from drysim.arrays import Array
from drysim.batch.air import HEAT, VAPOUR
from drysim.batch.product.step import commit, exchange, inlined, prepare
from drysim.io.compiled import compiled
from drysim.physics import air

STEP, SETPOINT, HUMIDITY_LIMIT, MAY_STOP = range(4)
"""Columns of the controls. With no setpoint (NaN) the heater is at full power."""

_KELVIN_PER_RATIO = 2400.0
"""Weighs humidity as the heat that it carries, so that one tolerance serves for both."""
_TOLERANCE = 2e-3
_MAX_ITERATIONS = 80
_MIST_BEGINS = 0.995


class System(NamedTuple):
    """The chamber, with ports as in `Network`. Arrays for the air start with HEAT or VAPOUR."""

    influence: Array
    """(2, sensors + 1, ports). The last row is the share that the air stores."""
    leak: Array
    """What each sensor loses to the boundaries when the chamber's mean rises by 1."""
    capacity: Array
    wall_mass_transfer: Array
    """[kg/s]"""
    wall_share: Array
    """How far a wall's surface lies from the air's temperature towards the outside's."""
    wall_outside: Array
    pressure: float
    heater_limit: float
    drying_limit: float
    """The dehumidifier's [kg/s]."""
    heat_per_latent: float
    coil_ratio: float
    mist_rate: float


@inlined
def _multiply(matrix: Array, vector: Array, out: Array) -> None:
    # BLAS would start threads, which cost more than they gain at this size.
    for row in range(matrix.shape[0]):
        total = 0.0
        for column in range(matrix.shape[1]):
            total += matrix[row, column] * vector[column]
        out[row] = total


@inlined
def _add_mean(system: System, medium: int, old_mean: float, step: float, values: Array) -> None:
    """Turn the influence of all sources into readings, with the chamber's mean as the last."""
    storing, leak = system.capacity[medium] / step, system.leak[medium]
    mean = (values[-1] + storing * old_mean) / (leak[-1] + storing)
    for sensor in range(len(values) - 1):
        values[sensor] += mean * (1 - leak[sensor])
    values[-1] = mean


@inlined
def _residual(
    system: System, places: Any, tables: Array, now: Any, guess: Array, out: Array
) -> float:
    """Fill in the sources that the guessed air calls forth, the air that they make, and how far
    that is from the guess."""
    control, old_means, drive, units, sources, readings = now
    step, zones, local = control[STEP], len(places), len(guess) // 2
    for i in range(local):
        temperature = min(max(guess[i], 230.0), 520.0)
        ratio = max(guess[local + i] / _KELVIN_PER_RATIO, 0.0)
        heat = vapour = 0.0
        out[i], out[local + i] = -guess[i], -guess[local + i]
        if i >= zones:
            share = system.wall_share[i - zones]
            surface = temperature + share * (system.wall_outside[i - zones] - temperature)
            excess = max(ratio - air.saturation_ratio(surface, system.pressure), 0.0)
            vapour = -system.wall_mass_transfer[i - zones] * excess
            heat = -vapour * air.latent_heat(surface) * (1 - share)
        else:
            saturated = air.saturation_ratio(temperature, system.pressure)
            excess = ratio - _MIST_BEGINS * saturated
            if excess > 0:
                # Past saturation the guess counts mist, while the air itself only nears it.
                room = 0.8 * (1 - _MIST_BEGINS) * saturated
                misted = excess - room * excess / (excess + room)
                ratio, vapour = ratio - misted, -system.mist_rate * misted
                heat = -vapour * air.latent_heat(temperature)
                out[local + i] += misted * _KELVIN_PER_RATIO
            place = places[i]
            if place.dry_mass:
                exchange(place, tables[place.table], temperature, ratio, system.pressure, step)
                heat, vapour = heat + place.heat, vapour + place.trial_drying * place.dry_mass
        sources[HEAT, i], sources[VAPOUR, i] = heat, vapour

    heater, dehumidifier = local, local + 1
    for medium in (HEAT, VAPOUR):
        sources[medium, heater] = sources[medium, dehumidifier] = 0.0
        _multiply(system.influence[medium], sources[medium], readings[medium])
        for sensor in range(readings.shape[1]):
            readings[medium, sensor] += drive[medium, sensor]
        _add_mean(system, medium, old_means[medium], step, readings[medium])
    _control(system, control, units, sources, readings, heater)

    squares = 0.0
    for i in range(local):
        out[i] += readings[HEAT, i]
        out[local + i] += readings[VAPOUR, i] * _KELVIN_PER_RATIO
        squares += out[i] ** 2 + out[local + i] ** 2
    return np.sqrt(squares / len(guess))


@inlined
def _control(
    system: System, control: Array, units: Array, sources: Array, readings: Array, heater: int
) -> None:
    """Run the dehumidifier and the heater as their controllers would, and add them to the air."""
    thermostat, dehumidifier = heater, heater + 1
    per_watt, per_pump_watt, per_vapour = units[0], units[1], units[2]
    dried = min(
        (readings[VAPOUR, thermostat] - control[HUMIDITY_LIMIT]) / _felt(per_vapour, thermostat),
        (readings[VAPOUR, dehumidifier] - system.coil_ratio) / _felt(per_vapour, dehumidifier),
    )
    dried = min(max(dried, 0.0), system.drying_limit)
    pumped, power = dried * system.heat_per_latent, system.heater_limit
    if not np.isnan(control[SETPOINT]):
        # The heat pump's heat is used first, and what is too much goes to the room.
        wanted = control[SETPOINT] - readings[HEAT, thermostat]
        pumped = min(max(wanted / _felt(per_pump_watt, thermostat), 0.0), pumped)
        wanted -= pumped * _felt(per_pump_watt, thermostat)
        power = min(max(wanted / _felt(per_watt, thermostat), 0.0), power)
    sources[HEAT, heater], sources[HEAT, dehumidifier] = power, pumped
    sources[VAPOUR, dehumidifier] = -dried
    for sensor in range(readings.shape[1]):
        readings[HEAT, sensor] += power * per_watt[sensor] + pumped * per_pump_watt[sensor]
        readings[VAPOUR, sensor] -= dried * per_vapour[sensor]


@inlined
def _felt(unit_readings: Array, sensor: int) -> float:
    """In a very short step a far sensor may not feel a source at all; the chamber's mean does."""
    return max(unit_readings[sensor], 0.2 * unit_readings[-1])


@inlined
def _converge(
    system: System, places: Any, tables: Array, now: Any, guess: Array, inverse: Array, work: Array
) -> bool:
    """Broyden's method. `inverse` carries over between steps, and is made anew where it fails."""
    residual, trial_residual, trial, move, back = work[0], work[1], work[2], work[3], work[4]
    # Near boiling the humidity ratio grows without bound, and each gram of it matters less.
    size, tolerance = len(guess), _TOLERANCE * (1 + now[1][VAPOUR]) ** 2
    error = _residual(system, places, tables, now, guess, residual)
    is_fresh, failures, length = False, 0, 1.0
    if error < tolerance:
        return True
    for _ in range(_MAX_ITERATIONS):
        _multiply(inverse, residual, move)
        for i in range(size):
            trial[i] = guess[i] + length * move[i]
        trial_error = _residual(system, places, tables, now, trial, trial_residual)
        if is_fresh and not trial_error < error and length > 1e-3:
            length /= 3
            continue
        if trial_error >= tolerance:
            _update(inverse, move, length, residual, trial_residual, back)
        failures = 0 if trial_error < 0.7 * error else failures + 1
        if trial_error < error or is_fresh:
            error = trial_error
            for i in range(size):
                guess[i], residual[i] = trial[i], trial_residual[i]
            if error < tolerance:
                return True
        is_fresh, length = failures >= (1 if is_fresh else 4), 1.0
        if is_fresh:
            for column in range(size):
                guess[column] += 1e-4
                _residual(system, places, tables, now, guess, trial_residual)
                guess[column] -= 1e-4
                for row in range(size):
                    inverse[row, column] = (residual[row] - trial_residual[row]) * 1e4
            with numba.objmode():
                _invert(inverse)
    return False


def _invert(matrix: Array) -> None:
    # Rarely needed, and compiling LAPACK's wrapper would take longer than all else here.
    matrix[:] = np.linalg.inv(matrix) if np.isfinite(matrix).all() else np.eye(len(matrix))


@inlined
def _update(
    inverse: Array, move: Array, length: float, before: Array, after: Array, miss: Array
) -> None:
    """The least change to `inverse` that explains the last move."""
    squares = 1e-300
    for i in range(len(move)):
        squares += (before[i] - after[i]) ** 2
    _multiply(inverse, after, miss)
    for row in range(len(move)):
        weight = (miss[row] - (1 - length) * move[row]) / squares
        for column in range(len(move)):
            inverse[row, column] += weight * (before[column] - after[column])


@compiled(error_model="numpy")
def march(
    system: System,
    places: Any,
    tables: Array,
    controls: Array,
    drives: Array,
    means: Array,
    guess: Array,
    inverse: Array,
    products: Array,
    sources: Array,
    readings: Array,
) -> int:
    """Take the steps of `controls`, and log each in the last three arrays.

    `drives` is the influence of the outside air and walls at each step. Returns the number of steps
    taken, fewer if all is dry and stopping is allowed, or minus the number of one that failed.
    """
    size, local = len(guess), len(guess) // 2
    work, units, earlier = np.empty((5, size)), np.empty((3, readings.shape[2])), guess.copy()
    controlled = (HEAT, local), (HEAT, local + 1), (VAPOUR, local + 1)
    for index in range(len(controls)):
        step = controls[index, STEP]
        for row, (medium, port) in enumerate(controlled):
            for sensor in range(units.shape[1]):
                units[row, sensor] = system.influence[medium, sensor, port]
            _add_mean(system, medium, 0.0, step, units[row])
        is_even = index > 1 and 0.7 < step / controls[index - 2, STEP] < 1.4
        for i in range(size):
            earlier[i], guess[i] = guess[i], guess[i] + (guess[i] - earlier[i]) * is_even
        for i, place in enumerate(places):
            if place.dry_mass:
                ratio = max(guess[local + i], 0.0) / _KELVIN_PER_RATIO
                prepare(place, tables[place.table], guess[i], ratio, system.pressure, step)

        now = (controls[index], means, drives[index], units, sources[index], readings[index])
        if not _converge(system, places, tables, now, guess, inverse, work):
            return -index - 1

        means[HEAT], means[VAPOUR] = readings[index, HEAT, -1], readings[index, VAPOUR, -1]
        is_dry = True
        for i, place in enumerate(places):
            if place.dry_mass:
                commit(place, step)
                is_dry &= place.moisture <= place.target
            products[index, 0, i], products[index, 1, i] = place.moisture, place.temperature
        if is_dry and controls[index, MAY_STOP]:
            return index + 1
    return len(controls)


def first_guess(temperature: float, ratio: float, local: int) -> Array:
    return np.repeat([temperature, ratio * _KELVIN_PER_RATIO], local)
