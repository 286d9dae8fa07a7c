"""What a plan may change, what it aims at, and how a candidate scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, model_validator

from drysim.batch.results.balances import Balances
from drysim.batch.schedule import HOUR, AirCelsius
from drysim.batch.solver.time_loop import PATIENCE_HOURS
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.kinetics.constants import Lower
from drysim.physics.air import ZERO_CELSIUS

Objective = Literal["time", "evenness", "energy"]
Decision = Literal["placement", "amounts", "moves", "temperature"]
OBJECTIVES: tuple[Objective, ...] = ("time", "evenness", "energy")

QualityLimit = Callable[[Balances], float]
"""By how much a batch, run until it is dry, breaks a limit; zero or less if it keeps it."""


@dataclass(frozen=True)
class Limit:
    """A quality limit on a named figure, which a plan then reports."""

    name: str
    most: float
    measure: Callable[[Balances], float]
    warnings: Callable[[Balances], list[str]] = lambda balances: []
    air_temperature_c: tuple[float, float] | None = None
    """The settings over which `measure` knows what heat does. The plan may choose among them."""

    def __call__(self, balances: Balances) -> float:
        return self.measure(balances) - self.most


class Goal(Table):
    """With no `decide`, all is decided that can be: temperature only under a limit."""

    objective: Annotated[Objective, Lower] = "time"
    decide: tuple[Annotated[Decision, Lower], ...] | None = None
    door_openings: Annotated[int, Field(ge=0, le=10)] = 1
    turn_trays: bool = True
    portions: Annotated[int, Field(ge=1, le=1000)] | None = None
    """Each product is shared out in this many equal parts. By default, four for each tray."""
    max_hours: Annotated[float, Field(gt=0)] | None = None
    """By default no longer than the baseline or its schedule, whichever lasts longer."""
    max_product_temperature_c: AirCelsius | None = None
    air_temperature_c: tuple[AirCelsius, AirCelsius] = (30, 90)
    temperature_stages: Annotated[int, Field(ge=1, le=8)] = 3

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.air_temperature_c[0] > self.air_temperature_c[1]:
            raise ValueError("air_temperature_c must be [lowest, highest].")
        return self

    def decides(self, decision: Decision) -> bool:
        if self.decide is None:
            return decision != "temperature" or self.max_product_temperature_c is not None
        return decision in self.decide

    def under(self, quality: QualityLimit | None) -> Self:
        """With the decisions and the temperatures that a quality limit opens up."""
        if self.decides("temperature") and not quality and self.max_product_temperature_c is None:
            raise InputError(
                "plan: to decide the temperature, give max_product_temperature_c or a limit on "
                "colour."
            )
        if not isinstance(quality, Limit) or quality.air_temperature_c is None:
            return self
        changes: dict[str, Any] = {} if self.decide is not None else {"decide": get_args(Decision)}
        if "air_temperature_c" not in self.model_fields_set:
            changes["air_temperature_c"] = quality.air_temperature_c
        return self.model_copy(update=changes)


class PlanTable(Goal):
    """`[plan]` in a batch file. Its reader turns the keys on colour into a `Limit`."""

    colour_model: Annotated[str, Field(min_length=1)] | None = None
    max_delta_e: Annotated[float, Field(gt=0)] | None = None
    colour_product: str | None = None
    colour_cautious: bool = False

    @model_validator(mode="after")
    def _check_colour(self) -> Self:
        given = self.model_fields_set - set(Goal.model_fields)
        if given and not (self.colour_model and self.max_delta_e):
            raise ValueError("a limit on colour needs both colour_model and max_delta_e.")
        return self

    def goal(self) -> dict[str, Any]:
        """The keywords for `optimise`."""
        return self.model_dump(include=set(Goal.model_fields), exclude_unset=True)


@dataclass(frozen=True)
class Score:
    """Of a batch that runs until every place is dry. Time and energy are infinite if none is."""

    time: float
    """[h]"""
    evenness: float
    """The spread of wet-basis moisture when the load is, on average, at its target."""
    energy: float
    """[kWh]"""
    hottest_c: float
    breach: float
    """Of the limits; 0 if all are kept."""
    wetness: float
    """What the wettest place lacks in the end, which guides a search while nothing dries."""

    @classmethod
    def of(
        cls, balances: Balances, goal: Goal | None = None, quality: QualityLimit | None = None
    ) -> "Score":
        history, places = balances.history, balances.places
        finish = float(balances.dry_at.max())
        hottest = float(history.temperature[:, places["dry_mass"] > 0].max()) - ZERO_CELSIUS
        breach = 0.0
        if goal and goal.max_product_temperature_c is not None:
            breach += max(hottest - goal.max_product_temperature_c, 0)
        if goal and goal.max_hours:
            breach += max(min(finish / HOUR, 2 * PATIENCE_HOURS) / goal.max_hours - 1, 0)
        breach += max(quality(balances), 0) if quality else 0.0
        if np.isinf(finish):
            wetness = float((history.moisture[-1] - places["target"]).max())
            return cls(np.inf, np.inf, np.inf, hottest, breach, wetness)
        return cls(
            finish / HOUR,
            balances.unevenness(),
            balances.energy_until(finish),
            hottest,
            breach,
            0.0,
        )

    def rank(self, objective: Objective) -> tuple[float, ...]:
        """Lower is better: limits first, then getting dry at all, then the objective."""
        return self.breach, self.wetness, getattr(self, objective)

    def figures(self) -> dict[str, float | None]:
        named = {
            "time_to_target_h": self.time,
            "unevenness_wb": self.evenness,
            "energy_to_target_kwh": self.energy,
            "max_product_temperature_c": self.hottest_c,
        }
        return {name: value if np.isfinite(value) else None for name, value in named.items()}

    def gains_over(self, other: "Score") -> dict[str, float | None]:
        """For each objective, the share by which this is lower."""
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in OBJECTIVES}
        return {
            name: 1 - a / b if np.isfinite(a + b) and b > 1e-9 else None
            for name, (a, b) in pairs.items()
        }
