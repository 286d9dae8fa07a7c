"""Running a batch: the time steps, the controls, door openings and changes of flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.network import Equipment, Network
from drysim.batch.product.records import Prepared
from drysim.batch.schedule import HOUR, Schedule, shelf_order
from drysim.batch.solver import step as stepping
from drysim.batch.solver.step import HEAT, VAPOUR
from drysim.errors import DrysimError, InputError
from drysim.physics import air

MAX_VALUES = 20_000_000
"""Time steps times zones."""
PATIENCE_HOURS = 1000

_ROUND_STEPS = np.array([1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800.0])
_STEPS_PER_TIME_SCALE = 16
_FEWEST_STEPS, _MOST_STEPS = 24, 2000
_EASING = np.array([1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 3 / 2])
"""Extra times after a sudden change, in steps."""
_OVERTIME_GROWTH = 1.04

Flows = Sequence[tuple[float, Network]]
"""Each flow, with the time [s] from which it holds."""


class Unbalanced(DrysimError):
    """A step's iteration failed; a shorter step may succeed."""


@dataclass(frozen=True)
class History:
    """Row `i` is the step from `time[i]` to `time[i + 1]`; the product's state is that at its end.

    `moisture` and `temperature` follow the product as it is moved, and have one more row, for the
    start. `position` says where each place of the load lies.
    """

    time: Array
    moisture: Array
    temperature: Array
    position: Any
    sources: Array
    readings: Array
    outside: Array
    first_means: Array
    is_shut: Any
    flow: Any
    """Each step's index into the flows."""

    @property
    def middle(self) -> Array:
        """Of each step [s]."""
        return (self.time[1:] + self.time[:-1]) / 2


def usual_step(prepared: list[Prepared], schedule: Schedule, equipment: Equipment) -> float:
    """A round number of seconds that resolves both the fastest product and the schedule."""
    hottest = (
        max(s.temperature_c or equipment.setpoint_c or 0 for s in schedule.stages)
        + air.ZERO_CELSIUS
    )
    scales = [
        each.time_scale
        * np.exp(
            min(each.record["activation"] * (1 / hottest - 1 / each.record["test_temperature"]), 0)
        )
        for each in prepared
    ]
    seconds = schedule.hours * HOUR
    wanted = min(min(scales) / _STEPS_PER_TIME_SCALE, seconds / _FEWEST_STEPS)
    if any(each.record["diffuses"] for each in prepared):
        wanted /= 4  # its rate turns sharply when the surface dries
    wanted = max(wanted, seconds / _MOST_STEPS)
    return float(_ROUND_STEPS[max(np.searchsorted(_ROUND_STEPS, wanted, "right") - 1, 0)])


def _times(schedule: Schedule, step: float, marks: list[float], overtime: bool) -> Array:
    ends = schedule.ends
    reopened = [move.at_h * HOUR + schedule.door.minutes * 60 for move in schedule.moves]
    sudden = np.array(
        [
            0,
            *reopened,
            *(end for end, stage in zip(ends, schedule.stages[1:], strict=False) if not stage.ramp),
        ]
    )
    times = np.concatenate(
        [np.arange(0, ends[-1], step), ends, marks, (sudden[:, None] + step * _EASING).ravel()]
    )
    times = np.unique(times[times <= ends[-1]].round(3))
    if overtime:
        growths = np.log1p((_OVERTIME_GROWTH - 1) * PATIENCE_HOURS * HOUR / step) / np.log(
            _OVERTIME_GROWTH
        )
        times = np.append(
            times, times[-1] + step * (_OVERTIME_GROWTH ** np.arange(int(growths))).cumsum()
        )
    return times


def _settings(
    schedule: Schedule, equipment: Equipment, network: Network, middle: Array
) -> tuple[Array, Array]:
    """The controls of each step, and the temperature and humidity ratio outside each port."""
    temperature = schedule.setting("temperature_c", middle) + air.ZERO_CELSIUS
    humidity, pressure = (
        schedule.setting("humidity_percent", middle) / 100,
        equipment.room.pressure_pa,
    )
    has_temperature, has_humidity = ~np.isnan(temperature), ~np.isnan(humidity)
    controls = np.zeros((len(middle), 4))
    controls[:, stepping.SETPOINT] = np.nan
    outside = np.empty((len(middle), 2, len(network.conductance)))
    outside[:, HEAT], outside[:, VAPOUR] = network.outside_temperature, equipment.room_ratio
    supply = np.flatnonzero(network.is_supply)
    sets_supply = not equipment.heater_w and len(supply) > 0

    if equipment.has_thermostat:
        if equipment.setpoint_c is None and not has_temperature.all():
            raise InputError(
                "This dryer has no setpoint of its own. Give every stage a temperature_c."
            )
        temperature[~has_temperature] = (equipment.setpoint_c or 0) + air.ZERO_CELSIUS
        controls[:, stepping.SETPOINT] = temperature
    elif sets_supply:
        outside[:, HEAT][np.ix_(has_temperature, supply)] = temperature[has_temperature, None]
    elif has_temperature.any():
        raise InputError(
            "This dryer has no thermostat and no forced inlet, so a schedule cannot set its "
            "temperature. Leave temperature_c out, or give its heater a setpoint_c and sensor_mm."
        )

    saturated = air.saturation_pressure(outside[:, HEAT, supply])
    if sets_supply:
        vapour = humidity[:, None] * saturated
        outside[:, VAPOUR, supply] = np.where(
            has_humidity[:, None], air.humidity_ratio(vapour, pressure), equipment.room_ratio
        )
    elif equipment.has_thermostat and equipment.dehumidifier_kg_h:
        vapour = np.nan_to_num(humidity) * air.saturation_pressure(temperature)
        controls[:, stepping.HUMIDITY_LIMIT] = air.humidity_ratio(vapour, pressure)
    elif has_humidity.any():
        raise InputError(
            "This dryer cannot hold a humidity: that takes a dehumidifier and a thermostat, or "
            "inlet air with no heater. Leave humidity_percent out."
        )
    if sets_supply and np.any(vapour > 0.95 * pressure):
        raise InputError(
            "At that temperature and humidity_percent the inlet would be steam. Lower either."
        )
    outside[:, VAPOUR, supply] = np.minimum(
        outside[:, VAPOUR, supply], air.humidity_ratio(saturated, pressure)
    )
    return controls, outside


def _system(network: Network, equipment: Equipment) -> stepping.System:
    walls, pressure = network.wall_ports, equipment.room.pressure_pa
    coil = equipment.coil_dew_point_c + air.ZERO_CELSIUS
    film = network.film[walls]
    return stepping.System(
        response=network.response,
        leak=np.einsum("msp,mp->ms", network.response, network.exchange),
        capacity=network.per_volume * network.volume,
        wall_film=network.density * film,
        wall_share=network.conductance[walls] / np.maximum(film, 1e-30),
        wall_outside=network.outside_temperature[walls].copy(),
        pressure=float(pressure),
        heater_limit=float(equipment.heater_w),
        drying_limit=equipment.dehumidifier_kg_h / HOUR,
        heat_per_latent=air.latent_heat(coil) * (1 + 1 / equipment.cop),
        coil_ratio=float(air.saturation_ratio(coil, pressure)),
        mist_rate=network.density
        * (network.volume / 20 + network.outflow.sum())
        / len(network.speed),
    )


def run_batch(
    places: Any,
    tables: Array,
    schedule: Schedule,
    equipment: Equipment,
    flows: Flows,
    tray_sizes: list[tuple[float, float]],
    step: float,
    *,
    until_dry: bool = False,
) -> History:
    """Run the schedule or, `until_dry`, as much of it as it takes and then on in its last air."""
    zones, first = len(places), flows[0][1]
    if not 0 < step < np.inf or schedule.hours * HOUR / step * zones > MAX_VALUES:
        raise InputError(
            f"time_step_s must be above 0, and give at most {MAX_VALUES // zones:,} steps."
        )
    moves = {round(move.at_h * HOUR, 3): move for move in schedule.moves}
    shut_again = {opened: round(opened + schedule.door.minutes * 60, 3) for opened in moves}
    starts = [round(start, 3) for start, _ in flows]
    marks = sorted({*moves, *shut_again.values(), *starts})
    time = _times(schedule, step, marks, until_dry)
    middle, count = (time[1:] + time[:-1]) / 2, len(time) - 1
    controls, outside = _settings(schedule, equipment, first, middle)
    controls[:, stepping.STEP], controls[:, stepping.MAY_STOP] = np.diff(time), until_dry
    is_shut, flow = np.ones(count, dtype=bool), np.searchsorted(starts, middle) - 1
    for opened, shut in shut_again.items():
        is_shut &= (middle < opened) | (middle > shut)

    ports = len(first.conductance)
    products, position = np.empty((count + 1, 2, zones)), np.empty((count, zones), dtype=int)
    sources, readings = np.zeros((count, 2, ports)), np.empty((count, 2, ports + 1))
    products[0] = places["moisture"], places["temperature"]
    places, means = places.copy(), _preheated(first, equipment, controls[0], outside[0])
    first_means, guess = (
        means.copy(),
        stepping.first_guess(means[HEAT], means[VAPOUR], first.heater_port),
    )
    inverse = np.eye(len(guess))

    for begin, end in pairwise(np.unique([*np.searchsorted(time, marks).clip(max=count), count])):
        if move := moves.get(time[begin]):
            places = places[shelf_order(move, tray_sizes, zones // len(tray_sizes))]
        span, network = slice(begin, end), flows[flow[begin]][1]
        places["speed"], lies_at = network.speed, places["identity"].argsort()
        position[span], log = lies_at, products[begin + 1 : end + 1]
        if not is_shut[begin]:  # drying pauses while the door is open
            log[:], readings[span] = products[begin], readings[begin - 1]
            continue
        drives = np.einsum(
            "msp,tmp->tms",
            network.response[:, :, zones:],
            (outside[span] * network.exchange)[:, :, zones:],
        )
        done = stepping.march(
            _system(network, equipment), places, tables, controls[span], drives.copy(),
            means, guess, inverse, log, sources[span], readings[span],
        )  # fmt: skip
        is_steam = means[VAPOUR] > 1
        if done < 0 and is_steam and until_dry:
            done = -done - 1  # it does not get dry that way, which is all that was asked
        if done < 0:
            raise Unbalanced(
                f"The air and the load found no balance at {time[begin - done - 1] / HOUR:.3g} h. "
                + (
                    "The air is mostly steam, which is outside the model: vent it more."
                    if is_steam
                    else f"Try a time_step_s below {step:g}."
                )
            )
        log[:] = log[:, :, lies_at]
        if begin + done < end or (until_dry and np.all(places["moisture"] <= places["target"])):
            count = begin + done
            break
    moisture, temperature = products[: count + 1].transpose(1, 0, 2)
    return History(
        time[: count + 1], moisture, temperature, position[:count], sources[:count],
        readings[:count], outside[:count], first_means, is_shut[:count], flow[:count],
    )  # fmt: skip


def _preheated(network: Network, equipment: Equipment, control: Array, outside: Array) -> Array:
    """The mean temperature and humidity ratio of the empty dryer, steady at its first setting."""
    system, sensor = _system(network, equipment), network.heater_port
    # A trace of the room's air settles what a closed chamber would leave open.
    trace, room = (
        system.capacity * 1e-7,
        np.array([equipment.room_temperature, equipment.room_ratio]),
    )
    drive = np.einsum("msp,mp->ms", network.response, outside * network.exchange)
    means = (drive[:, -1] + trace * room) / (system.leak[:, -1] + trace)
    per_watt = network.response[HEAT, -1, sensor] / (system.leak[HEAT, -1] + trace[HEAT])
    power = equipment.heater_w
    if equipment.has_thermostat:
        follows = 1 - system.leak[HEAT, sensor]
        shortfall = control[stepping.SETPOINT] - drive[HEAT, sensor] - follows * means[HEAT]
        power = np.clip(
            shortfall / (network.response[HEAT, sensor, sensor] + follows * per_watt), 0, power
        )
    means[HEAT] += power * per_watt
    return means
