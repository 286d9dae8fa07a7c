"""Searching the choices: all of them where they are few, and else downhill with restarts."""

from contextlib import suppress
from itertools import islice

import numpy as np

from drysim.batch.results.summary import until_dry
from drysim.batch.schedule import HOUR
from drysim.batch.solver.time_loop import PATIENCE_HOURS
from drysim.physics.transfer import heat_transfer_coefficient
from drysim.plan.choices import Choice, Space
from drysim.plan.decisions import DECISIONS, Dryness
from drysim.plan.goals import Decision, Objective, QualityLimit, Score
from drysim.progress import Progress, Step

_KICK = 3
_FRUITLESS_RESTARTS = 12


class _Spent(Exception):
    """The budget of simulations is used up."""


class Search:
    """Remembers every score. It counts simulations, not seconds, so a plan is repeatable."""

    def __init__(
        self,
        space: Space,
        decisions: list[Decision],
        quality: QualityLimit | None,
        progress: Progress,
    ) -> None:
        self.space, self._decisions, self._quality, self._progress = (
            space,
            decisions,
            quality,
            progress,
        )
        self.scores: dict[Choice, Score] = {}
        self._hours: dict[Choice, np.ndarray] = {}
        self._pace = (
            heat_transfer_coefficient(space.baseline.flows[0][1].speed)
            .reshape(len(space.sizes), -1)
            .min(axis=1)
            ** 0.5
        )
        self._limit = np.inf

    def score(self, choice: Choice) -> Score:
        if choice not in self.scores:
            if len(self.scores) >= self._limit:
                raise _Spent
            balances = until_dry(self.space.scenario(choice))
            self.scores[choice] = Score.of(balances, self.space.goal, self._quality)
            hours = balances.dry_at.reshape(len(choice.trays), -1).max(axis=1) / HOUR
            self._hours[choice] = np.minimum(hours, PATIENCE_HOURS)
            self._progress(Step("Planning", f"{len(self.scores)} batches tried", len(self.scores)))
        return self.scores[choice]

    def best(self, objective: Objective) -> Choice:
        return min(self.scores, key=lambda choice: self.scores[choice].rank(objective))

    def everything(self, start: Choice, most: int) -> bool:
        """Try every choice, if there are at most `most`."""
        choices = [start]
        for decision in self._decisions:
            every = DECISIONS[decision][1]
            found: dict[Choice, None] = {}
            for choice in choices:
                found |= dict.fromkeys(islice(every(self.space, choice), most + 1))
                if len(found) > most:
                    return False
            choices = list(found)
        for choice in filter(self.space.is_workable, choices):
            self.score(choice)
        return True

    def improve(self, objective: Objective, budget: int) -> None:
        """Descend from the best so far, then again and again from random changes to it."""
        rng, fruitless = np.random.default_rng(0), 0
        self._limit = len(self.scores) + budget
        with suppress(_Spent):
            self._descend(self.best(objective), objective)
            while fruitless < _FRUITLESS_RESTARTS * len(self._decisions):
                choice = before = self.best(objective)
                for _ in range(_KICK + fruitless % 4):
                    near = self._near(
                        choice, self._decisions[rng.integers(len(self._decisions))], before
                    )
                    choice = near[rng.integers(len(near))] if near else choice
                self._descend(choice, objective)
                fruitless = fruitless + 1 if self.best(objective) == before else 0
        self._limit = np.inf

    def _near(self, choice: Choice, decision: Decision, guide: Choice) -> list[Choice]:
        changes = DECISIONS[decision][0](
            self.space, choice, Dryness(self._hours[guide], self._pace)
        )
        return [
            near
            for near in dict.fromkeys(changes)
            if near != choice and self.space.is_workable(near)
        ]

    def _descend(self, choice: Choice, objective: Objective) -> None:
        """Take the first change that helps. The decisions take turns, until none has one."""
        rank, idle, resume = (
            self.score(choice).rank(objective),
            0,
            dict.fromkeys(self._decisions, 0),
        )
        while idle < len(self._decisions):
            for decision in self._decisions:
                near = self._near(choice, decision, choice)
                # The informed guesses come first; after them, go on where the last look ended.
                order = dict.fromkeys(
                    [
                        *range(min(3, len(near))),
                        *np.roll(range(len(near)), -resume[decision]).tolist(),
                    ]
                )
                better = next(
                    (i for i in order if self.score(near[i]).rank(objective) < rank), None
                )
                idle = idle + 1 if better is None else 0
                if better is not None:
                    choice, rank, resume[decision] = (
                        near[better],
                        self.scores[near[better]].rank(objective),
                        better,
                    )
