"""Finding a better way to run a batch."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from drysim.batch import Batch
from drysim.batch.results.summary import SAMPLES, until_dry
from drysim.batch.scenario import Scenario
from drysim.batch.schedule import Schedule
from drysim.errors import InputError
from drysim.io.toml import validate
from drysim.plan.choices import Choice, Space
from drysim.plan.comparison import comparison_rows, drawn_times, gain_interval
from drysim.plan.decisions import DECISIONS, top_for_bottom
from drysim.plan.goals import OBJECTIVES, Goal, Limit, QualityLimit, Score
from drysim.plan.instructions import instructions
from drysim.plan.search import Search
from drysim.progress import Progress, silent

PLAN, BASELINE, EVEN, SWAPPED = "plan", "baseline", "even loading", "top-for-bottom swap"

_WORK = 14_000_000
"""Zones times steps times simulations, which is about a quarter of a minute."""
_BUDGETS = (150, 3000)
_MOST_EXHAUSTIVE = math.factorial(7)
_LEVELLING_LOSS = 0.01
_SIDE_SHARE = 0.1
"""Of the budget, what each other objective gets, to draw the trade-off."""


@dataclass(frozen=True, eq=False)
class Plan:
    goal: Goal
    batch: Batch
    """The planned batch. Its schedule ends when all is dry."""
    baseline: Batch
    scores: dict[str, Score]
    """Of the plan, the baseline, even loading and the usual swap."""
    candidates: list[Score]
    """All that were tried and keep the limits."""
    tried: int
    exhaustive: bool
    limit: Limit | None = None

    @property
    def instructions(self) -> list[str]:
        lines = instructions(self.batch.scenario, self.scores[PLAN])
        if quality := self.quality:
            lines.append(
                "Expect a {name} of up to {plan:.3g}, against {baseline:.3g} in the baseline. The "
                "limit is {limit:g}.".format(**quality)
            )
        return lines

    @cached_property
    def quality(self) -> dict[str, Any] | None:
        """The figure that a `Limit` is on, for the plan and for the baseline."""
        if self.limit is None:
            return None
        planned, given = (until_dry(batch.scenario) for batch in (self.batch, self.baseline))
        return {
            "name": self.limit.name,
            "limit": self.limit.most,
            PLAN: self.limit.measure(planned),
            BASELINE: self.limit.measure(given),
            "warnings": self.limit.warnings(planned),
        }

    @cached_property
    def summary(self) -> dict[str, Any]:
        planned, limit = self.scores[PLAN], self.goal.max_product_temperature_c
        warnings = [*self.batch.summary["warnings"], *(self.quality or {}).get("warnings", [])]
        if planned.breach:
            hottest = (
                f" The product reaches {planned.hottest_c:.1f} C." if limit is not None else ""
            )
            warnings.insert(0, f"NO PLAN KEEPS THE LIMITS; this one breaks them least.{hottest}")
        if len(self.batch.scenario.flows) > 1:
            warnings.append(
                "Candidates were judged in the baseline's buoyant flows. Simulate the plan "
                "to confirm it."
            )
        return {
            "format_version": 1,
            "objective": self.goal.objective,
            "keeps_limits": not planned.breach,
            "instructions": self.instructions,
            "gains": {
                name: planned.gains_over(score)
                for name, score in self.scores.items()
                if name != PLAN
            },
            "time_gain_interval": gain_interval(
                *(drawn_times(b, SAMPLES) for b in (self.batch, self.baseline))
            ),
            "comparison": comparison_rows(self.scores, BASELINE),
            "quality": self.quality,
            "batches_tried": self.tried,
            "exhaustive": self.exhaustive,
            "warnings": warnings,
            "batch": self.batch.summary,
        }


def optimise(
    baseline: Batch,
    objective: str = "time",
    *,
    quality: QualityLimit | None = None,
    budget: int | None = None,
    progress: Progress = silent,
    **goal: Any,
) -> Plan:
    """The best plan found for the load of `baseline`, and never a worse one than that.

    `goal` holds the keys of `Goal`. `budget` is the number of batches to try; with none, a problem
    small enough is searched exhaustively.
    """
    aim = validate(Goal, {"objective": objective, **goal}, "plan").under(quality)
    scenario = baseline.scenario
    if aim.decides("moves") and len(scenario.schedule.moves) > aim.door_openings:
        raise InputError(
            f"The schedule opens the door {len(scenario.schedule.moves)} times. Raise "
            "door_openings to that."
        )

    def scored(one: Scenario) -> Score:
        return Score.of(until_dry(one), aim, quality)

    whole, given = until_dry(scenario), scored(scenario)
    finish = given.time if 0 < given.time < np.inf else scenario.schedule.hours
    if not aim.max_hours and aim.objective != "time" and np.isfinite(given.time):
        # Else a trace of energy or evenness would be bought with days of drying.
        aim = aim.model_copy(update={"max_hours": max(given.time, scenario.schedule.hours)})
    space = Space(scenario, aim, finish)
    search = Search(space, [d for d in DECISIONS if aim.decides(d)], quality, progress)
    search.score(space.start)
    usual = space.start._replace(openings=(top_for_bottom(space, space.start),))
    if aim.decides("moves") and aim.door_openings:
        search.score(usual)

    work = scenario.load.kind.size * len(whole.history.time) * (1 + scenario.load.kind.size / 300)
    tries = int(np.clip(_WORK / work, *_BUDGETS)) if budget is None else budget
    most = _MOST_EXHAUSTIVE if len(space.sizes) <= 7 else tries
    exhaustive = budget is None and search.everything(space.start, max(most, tries))
    if not exhaustive:
        search.improve(aim.objective, int(tries * (1 - 2 * _SIDE_SHARE)))
        for other in (name for name in OBJECTIVES if name != aim.objective):
            search.improve(other, int(tries * _SIDE_SHARE))

    even = replace(
        scenario, load=scenario.load.evenly(), schedule=scenario.schedule.changed(moves=())
    )
    swapped = replace(even, schedule=space.schedule(usual))
    scores = {BASELINE: given, EVEN: scored(even), SWAPPED: scored(swapped)}
    best = _tidied(search, search.best(aim.objective))
    chosen, score = space.scenario(best), search.scores[best]
    if aim.decides("amounts") and not exhaustive:
        # Equal amounts are easier to weigh out, and worth a slight loss.
        levelled = replace(chosen, load=chosen.load.evenly())
        *limits, value = score.rank(aim.objective)
        if (plain := scored(levelled)).rank(aim.objective) <= (
            *limits,
            value * (1 + _LEVELLING_LOSS),
        ):
            chosen, score = levelled, plain
    if not score.rank(aim.objective) < given.rank(aim.objective):
        chosen, score = scenario, given
    batch = Batch(replace(chosen, schedule=_ending_at(chosen.schedule, score.time)))
    kept = [candidate for candidate in search.scores.values() if not candidate.breach]
    scores, limit = {PLAN: score} | scores, quality if isinstance(quality, Limit) else None
    return Plan(aim, batch, baseline, scores, kept, len(search.scores), exhaustive, limit)


def _tidied(search: Search, choice: Choice) -> Choice:
    """Without the swaps and turns that gain nothing, so that the operator is spared them."""
    objective = search.space.goal.objective
    *limits, value = search.scores[choice].rank(objective)
    for index, opening in enumerate(choice.openings or ()):
        for field, action in [("swaps", s) for s in sorted(opening.swaps)] + [
            ("turns", t) for t in sorted(opening.turns)
        ]:
            openings = list(choice.openings or ())
            fewer: dict[str, Any] = {field: getattr(openings[index], field) - {action}}
            openings[index] = openings[index]._replace(**fewer)
            simpler = choice._replace(openings=tuple(openings))
            if search.score(simpler).rank(objective) <= (*limits, value * (1 + 1e-4)):
                choice = simpler
    return choice


def _ending_at(schedule: Schedule, hours: float) -> Schedule:
    """Cut short or held on, to the next whole minute after `hours`."""
    if not 0 < hours < np.inf:
        return schedule.changed()
    end = math.ceil(hours * 60 + 0.25) / 60
    starts = np.append(0, schedule.ends[:-1]) / 3600
    stages = [
        stage.model_dump()
        for stage, start in zip(schedule.stages, starts, strict=True)
        if start < end - 2e-3
    ]
    left = end - starts[len(stages) - 1]
    if not stages[-1]["ramp"]:
        stages[-1]["hours"] = left
    elif left > stages[-1]["hours"] + 2e-3:
        stages.append(stages[-1] | {"hours": left - stages[-1]["hours"], "ramp": False})
    return schedule.changed(
        stages=stages, moves=[move.model_dump() for move in schedule.moves if move.at_h < end]
    )
