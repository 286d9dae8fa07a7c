"""What the operator does during a batch: the air's settings, and moving trays."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drysim.arrays import Array
from drysim.chamber.conditions import SECONDS_PER_HOUR
from drysim.errors import InputError
from drysim.io.toml import Table, validate

HOUR = float(SECONDS_PER_HOUR)
MAX_HOURS = 1000
AirCelsius = Annotated[float, Field(ge=5, le=150)]


class Stage(Table):
    """With `ramp`, the settings move evenly from the stage before to these over its `hours`."""

    hours: Annotated[float, Field(ge=1e-3, le=MAX_HOURS)]
    temperature_c: AirCelsius | None = None
    humidity_percent: Annotated[float, Field(ge=1, le=100)] | None = None
    ramp: bool = False


class Move(Table):
    """One opening of the door. Numbers are shelves: turn their trays half round, then swap."""

    at_h: Annotated[float, Field(gt=0, le=MAX_HOURS)]
    swap: tuple[tuple[int, int], ...] = ()
    turn: tuple[int, ...] = ()


class Door(Table):
    """What each opening costs. Both defaults are assumed."""

    minutes: Annotated[float, Field(ge=0, le=240)] = 2.0
    heat_kwh: Annotated[float, Field(ge=0)] = 0.02


class Schedule(Table):
    """Stages, one after the other. A setting that is left out is the dryer's own."""

    stages: Annotated[tuple[Stage, ...], Field(min_length=1, max_length=1000)]
    moves: Annotated[tuple[Move, ...], Field(max_length=200)] = ()
    door: Door = Door()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.hours > MAX_HOURS:
            raise ValueError(f"the stages last {self.hours:g} h, past the limit of {MAX_HOURS} h.")
        if self.stages[0].ramp:
            raise ValueError("the first stage has nothing to ramp from. Put a short one before it.")
        for before, stage in pairwise(self.stages):
            for key in ("temperature_c", "humidity_percent"):
                if stage.ramp and (getattr(before, key) is None) != (getattr(stage, key) is None):
                    raise ValueError(f"a ramp needs {key} in both of its stages, or in neither.")
        times = sorted(move.at_h for move in self.moves)
        if times and times[-1] >= self.hours:
            raise ValueError(f"the move at {times[-1]:g} h is not within the {self.hours:g} h.")
        if any(later - sooner <= self.door.minutes / 60 for sooner, later in pairwise(times)):
            raise ValueError("two moves fall within one opening of the door. Join them.")
        return self

    @classmethod
    def constant(
        cls,
        temperature_c: float | None = None,
        *,
        hours: float,
        humidity_percent: float | None = None,
    ) -> "Schedule":
        stage = {
            "hours": hours,
            "temperature_c": temperature_c,
            "humidity_percent": humidity_percent,
        }
        return validate(cls, {"stages": [stage]}, "schedule")

    def then(self, *, hours: float, ramp: bool = False, **settings: float | None) -> "Schedule":
        """With one more stage. It keeps the last one's `temperature_c` and `humidity_percent`
        unless they are given."""
        stage = self.stages[-1].model_dump() | settings | {"hours": hours, "ramp": ramp}
        return self.changed(stages=[*self.stages, stage])

    def with_move(self, at_h: float, *, swap: Any = (), turn: Any = ()) -> "Schedule":
        return self.changed(moves=[*self.moves, {"at_h": at_h, "swap": swap, "turn": list(turn)}])

    def changed(self, **changes: Any) -> "Schedule":
        """With other `stages`, `moves` or `door`."""
        return validate(Schedule, dict(self) | changes, "schedule")

    @property
    def hours(self) -> float:
        return sum(stage.hours for stage in self.stages)

    @property
    def ends(self) -> Array:
        """Of each stage [s]."""
        return np.cumsum([stage.hours * HOUR for stage in self.stages]).round(3)

    def setting(self, key: Literal["temperature_c", "humidity_percent"], time: Array) -> Array:
        """At each time [s]; NaN where it is left to the dryer. The last stage holds on."""
        values = np.array([getattr(stage, key) for stage in self.stages], dtype=float)
        ends, lengths = self.ends, np.diff(self.ends, prepend=0)
        index = np.minimum(np.searchsorted(ends, time), len(ends) - 1)
        to_go = np.clip((ends[index] - time) / lengths[index], 0, 1)
        ramps = np.array([stage.ramp for stage in self.stages])[index]
        return np.where(
            ramps, values[index] + to_go * (values[index - 1] - values[index]), values[index]
        )


def shelf_order(move: Move, sizes: list[tuple[float, float]], zones: int) -> Any:
    """For each place after the move, the place that it came from."""
    order = np.arange(len(sizes) * zones).reshape(len(sizes), zones)
    for shelf in (*move.turn, *(shelf for pair in move.swap for shelf in pair)):
        if not 1 <= shelf <= len(sizes):
            raise InputError(
                f"The move at {move.at_h:g} h names tray {shelf}, but the trays are 1 to "
                f"{len(sizes)}."
            )
    for shelf in set(move.turn):
        order[shelf - 1] = order[shelf - 1, ::-1].copy()
    for first, second in move.swap:
        if sizes[first - 1] != sizes[second - 1]:
            raise InputError(f"Trays {first} and {second} differ in size, and cannot be swapped.")
        order[[first - 1, second - 1]] = order[[second - 1, first - 1]]
    return order.ravel()
