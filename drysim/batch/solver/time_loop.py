"""Running a batch: stretches of compiled steps between door openings and changes of flow."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.air import HEAT, VAPOUR, Network
from drysim.batch.equipment import Equipment
from drysim.batch.schedule import Schedule, shelf_order
from drysim.batch.solver import step as stepping
from drysim.batch.solver.controls import settings_at
from drysim.batch.solver.time_steps import step_times
from drysim.errors import DrysimError, InputError
from drysim.physics import air
from drysim.physics.units import HOUR

MAX_VALUES = 20_000_000
"""Time steps times zones."""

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
    """By step, HEAT or VAPOUR, and port."""
    readings: Array
    """Likewise, of the air. The chamber's mean follows the ports."""
    outside: Array
    """Likewise, of the air outside each port."""
    first_means: Array
    is_shut: Any
    flow: Any
    """Each step's index into the flows."""

    @property
    def middle(self) -> Array:
        """Of each step [s]."""
        return (self.time[1:] + self.time[:-1]) / 2

    @property
    def means(self) -> Array:
        """The chamber's mean temperature and humidity ratio at each time."""
        return np.vstack([self.first_means, self.readings[:, :, -1]])

    def step_at(self, time: float) -> int:
        """The step around `time` [s], or the next in which the door is shut."""
        running = np.flatnonzero(self.is_shut)
        ended = int(np.searchsorted(self.time[running + 1], time))
        return int(running[min(ended, len(running) - 1)])


def _system(network: Network, equipment: Equipment) -> stepping.System:
    walls, pressure = network.wall_ports, equipment.room.pressure_pa
    coil = equipment.coil_dew_point_c + air.ZERO_CELSIUS
    convection = network.convection[walls]
    renewal = network.volume / 20 + network.outflow.sum()
    return stepping.System(
        influence=network.influence,
        leak=np.einsum("msp,mp->ms", network.influence, network.exchange),
        capacity=network.per_volume * network.volume,
        wall_mass_transfer=network.density * convection,
        wall_share=network.conductance[walls] / np.maximum(convection, 1e-30),
        wall_outside=network.outside_temperature[walls].copy(),
        pressure=float(pressure),
        heater_limit=float(equipment.heater_w),
        drying_limit=equipment.dehumidifier_kg_h / HOUR,
        heat_per_latent=air.latent_heat(coil) * (1 + 1 / equipment.cop),
        coil_ratio=float(air.saturation_ratio(coil, pressure)),
        mist_rate=network.density * renewal / len(network.speed),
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
        most = MAX_VALUES // zones
        raise InputError(f"time_step_s must be above 0, and give at most {most:,} steps.")
    moves = {round(move.at_h * HOUR, 3): move for move in schedule.moves}
    shut_again = {opened: round(opened + schedule.door.minutes * 60, 3) for opened in moves}
    starts = [round(start, 3) for start, _ in flows]
    marks = sorted({*moves, *shut_again.values(), *starts})
    time = step_times(schedule, step, marks, until_dry)
    middle, count = (time[1:] + time[:-1]) / 2, len(time) - 1
    controls, outside = settings_at(schedule, equipment, first, middle)
    controls[:, stepping.STEP], controls[:, stepping.MAY_STOP] = np.diff(time), until_dry
    is_shut, flow = np.ones(count, dtype=bool), np.searchsorted(starts, middle) - 1
    for opened, shut in shut_again.items():
        is_shut &= (middle < opened) | (middle > shut)

    ports = len(first.conductance)
    products, position = np.empty((count + 1, 2, zones)), np.empty((count, zones), dtype=int)
    sources, readings = np.zeros((count, 2, ports)), np.empty((count, 2, ports + 1))
    products[0] = places["moisture"], places["temperature"]
    places, means = places.copy(), _preheated(first, equipment, controls[0], outside[0])
    first_means = means.copy()
    guess = stepping.first_guess(means[HEAT], means[VAPOUR], first.heater_port)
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
        inflows = (outside[span] * network.exchange)[:, :, zones:]
        drives = np.einsum("msp,tmp->tms", network.influence[:, :, zones:], inflows)
        done = stepping.march(
            _system(network, equipment), places, tables, controls[span], drives.copy(),
            means, guess, inverse, log, sources[span], readings[span],
        )  # fmt: skip
        is_steam = means[VAPOUR] > 1
        if done < 0 and is_steam and until_dry:
            done = -done - 1  # it does not get dry that way, which is all that was asked
        if done < 0:
            steam = "The air is mostly steam, which is outside the model: vent it more."
            advice = steam if is_steam else f"Try a time_step_s below {step:g}."
            hours = time[begin - done - 1] / HOUR
            raise Unbalanced(f"The air and the load found no balance at {hours:.3g} h. {advice}")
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
    # A trace of the room's air fixes what a closed chamber would leave open.
    trace = system.capacity * 1e-7
    room = np.array([equipment.room_temperature, equipment.room_ratio])
    drive = np.einsum("msp,mp->ms", network.influence, outside * network.exchange)
    means = (drive[:, -1] + trace * room) / (system.leak[:, -1] + trace)
    per_watt = network.influence[HEAT, -1, sensor] / (system.leak[HEAT, -1] + trace[HEAT])
    power = equipment.heater_w
    if equipment.has_thermostat:
        follows = 1 - system.leak[HEAT, sensor]
        shortfall = control[stepping.SETPOINT] - drive[HEAT, sensor] - follows * means[HEAT]
        felt = network.influence[HEAT, sensor, sensor] + follows * per_watt
        power = np.clip(shortfall / felt, 0, power)
    means[HEAT] += power * per_watt
    return means
