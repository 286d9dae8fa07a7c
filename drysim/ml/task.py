"""What is predicted, what counts as the truth, and the forecasters that there are for it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.extras import require_extra
from drysim.io.toml import Table, validate
from drysim.ml.experiment.dataset import Experiment
from drysim.ml.forecaster import Forecaster, Moments

if TYPE_CHECKING:
    from drysim.ml.model import Model

ENDS = ("", "_low", "_high")
"""What follows the name of a value, and of the two ends of its interval."""
TASKS = ("moisture", "colour", "readiness")


@dataclass(frozen=True)
class Questions:
    moments: Moments
    truth: Array
    """By moment, or by moment and output."""
    seen: Experiment | None = None
    """The same pieces as these questions see them, if not as they are."""

    def suited_to(self, forecaster: Forecaster) -> "Questions":
        """Those that it can answer."""
        kept = forecaster.forecasts | (self.moments.until >= self.moments.time)
        return Questions(self.moments[kept], self.truth[kept], self.seen)


@dataclass(frozen=True)
class Output:
    name: str
    unit: str = "1"
    low: float = -np.inf
    high: float = np.inf
    exact_at_start: bool = False


@dataclass(frozen=True)
class Recipe:
    """A forecaster with some options set."""

    kind: type[Forecaster]
    about: str
    options: Mapping[str, Any] | None = None


class Task(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    """Of the first output, for an axis."""
    outputs: ClassVar[tuple[Output, ...]]
    """The first is the one that is scored. A forecaster may give only that."""
    needs: ClassVar[str]
    """What an experiment must hold for training, in words."""
    recipes: ClassVar[Mapping[str, Recipe]]
    """They include `default` and `paper`."""
    baselines: ClassVar[tuple[str, ...]]
    """The plain ones among the recipes."""
    stage_label: ClassVar[str]
    Outlook: ClassVar[type[Table]] = Table
    """The options of `outlook`."""

    @abstractmethod
    def trials(self, experiment: Experiment) -> dict[str, Questions]:
        """The questions that are scored, under a name for each kind. The first is the headline."""

    def calibration(self, experiment: Experiment) -> Questions:
        """Questions of every kind that the intervals must serve."""
        return next(iter(self.trials(experiment).values()))

    @abstractmethod
    def stage(self, questions: Questions) -> Array:
        """How far along each question is, for the plot of error by stage."""

    @abstractmethod
    def difficulty(self, experiment: Experiment, moments: Moments, predicted: Array) -> Array:
        """By moment, a few numbers that the size of the error depends on. `predicted` is the first
        output."""

    @abstractmethod
    def asked(self, model: "Model", experiment: Experiment) -> Moments:
        """What `predict` answers."""

    @abstractmethod
    def outlook(self, model: "Model", experiment: Experiment, options: Any) -> pd.DataFrame:
        """A row for each piece, in order: where it stands as of its last frame, and what is to
        come. It has the column `outside`, and names carry their units."""

    def usable(self, experiment: Experiment) -> bool:
        """Whether the experiment has what the paper's model and the baselines need."""
        return experiment.has("frame_time")

    def make(self, spec: str, options: Mapping[str, Any] | None = None) -> Forecaster:
        """From a recipe's name with any options, as in `paper:units=16,heads=2`."""
        name, _, listed = spec.partition(":")
        if (recipe := self.recipes.get(name.strip().lower())) is None:
            raise InputError(
                f"There is no {self.name} model '{name}'. {suggest(name, self.recipes)}"
            )
        pairs = [part.partition("=") for part in listed.split(",") if part.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise InputError(f"Cannot read the model '{spec}'. Write it as in paper:epochs=30.")
        given = {key.strip().lower(): value.strip() for key, _, value in pairs}
        chosen = {**(recipe.options or {}), **given, **(options or {})}
        return recipe.kind(validate(recipe.kind.Options, chosen, f"The model '{spec}'"))

    def answerable(self, experiment: Experiment) -> Experiment:
        """The pieces of which something is known to learn from."""
        pieces = np.unique(self.calibration(experiment).moments.piece)
        if not len(pieces):
            raise InputError(f"{experiment.name} has no {self.needs}, which {self.name} needs.")
        return experiment if len(pieces) == len(experiment) else experiment.take(pieces)


@cache
def get_task(name: str) -> Task:
    known = name.strip().lower().replace("color", "colour")
    if known not in TASKS:
        raise InputError(f"There is no task '{name}'. {suggest(name, TASKS)}")
    require_extra("ml", f"A {known} model")
    return import_module(f"drysim.ml.{known}.task").TASK


def by_output(values: Array) -> Array:
    """With a second axis, for the outputs."""
    return values[:, None] if values.ndim == 1 else values


def first_reaching(time: Array, curve: Array, target: Array) -> Array:
    """When each row's curve first falls to its target, between its points; NaN if it never does."""
    below, rows = curve <= target[:, None], np.arange(len(time))
    after = below.argmax(axis=1)
    before = np.maximum(after - 1, 0)
    fall = np.maximum(curve[rows, before] - curve[rows, after], 1e-12)
    share = ((curve[rows, before] - target) / fall).clip(0, 1)
    reached = time[rows, before] + share * (time[rows, after] - time[rows, before])
    return np.where(below.any(axis=1), reached, np.nan)
