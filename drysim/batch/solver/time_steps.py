"""The length of the time step, and the times at which steps end."""

import numpy as np

from drysim.arrays import Array
from drysim.batch.equipment import Equipment
from drysim.batch.product.records import Prepared
from drysim.batch.product.step import arrhenius
from drysim.batch.schedule import Schedule
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.units import HOUR

PATIENCE_HOURS = 1000
"""For which a batch that runs until it is dry may go on past its schedule."""

_ROUND_STEPS = 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800
_STEPS_PER_TIME_SCALE = 16
_FEWEST_STEPS, _MOST_STEPS = 24, 2000
_EASING = np.array([1 / 64, 1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4, 3 / 2])
"""Extra times after a sudden change, in steps."""
_OVERTIME_GROWTH = 1.04


def usual_step(prepared: list[Prepared], schedule: Schedule, equipment: Equipment) -> float:
    """A round number of seconds that resolves both the fastest product and the schedule."""
    hottest = max(stage.temperature_c or equipment.setpoint_c or 0 for stage in schedule.stages)

    def time_scale(product: Prepared) -> float:
        activation, tested = product.record["activation"], product.record["test_temperature"]
        return product.time_scale * min(arrhenius(activation, tested, hottest + ZERO_CELSIUS), 1)

    seconds = schedule.hours * HOUR
    wanted = min(min(map(time_scale, prepared)) / _STEPS_PER_TIME_SCALE, seconds / _FEWEST_STEPS)
    if any(each.record["diffuses"] for each in prepared):
        wanted /= 4  # its rate turns sharply when the surface dries
    wanted = max(wanted, seconds / _MOST_STEPS)
    return float(max((step for step in _ROUND_STEPS if step <= wanted), default=1))


def step_times(schedule: Schedule, step: float, marks: list[float], overtime: bool) -> Array:
    """From 0, with `marks` among them. In `overtime`, ever longer steps follow the schedule."""
    ends = schedule.ends
    reopened = [move.at_h * HOUR + schedule.door.minutes * 60 for move in schedule.moves]
    switched = [end for end, then in zip(ends, schedule.stages[1:], strict=False) if not then.ramp]
    eased = np.add.outer([0, *reopened, *switched], step * _EASING).ravel()
    times = np.concatenate([np.arange(0, ends[-1], step), ends, marks, eased])
    times = np.unique(times[times <= ends[-1]].round(3))
    if not overtime:
        return times
    growth = _OVERTIME_GROWTH
    count = int(np.log1p((growth - 1) * PATIENCE_HOURS * HOUR / step) / np.log(growth))
    return np.append(times, times[-1] + step * (growth ** np.arange(count)).cumsum())
