"""What is predicted, what counts as the truth, and the forecasters that there are for it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from drysim.arrays import Array
from drysim.checks import check_choice
from drysim.errors import InputError
from drysim.io.toml import Table, validate
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Forecaster, Moments, Samples

ENDS = ("", "_low", "_high")
"""What follows the name of a value, and of the two ends of its interval."""
_Share = Annotated[float, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Output:
    name: str
    unit: str = "1"
    low: float = -np.inf
    high: float = np.inf
    exact_at_start: bool = False


@dataclass(frozen=True)
class Recipe:
    """A forecaster with some hyperparameters set."""

    kind: type[Forecaster]
    about: str
    options: Mapping[str, Any] | None = None


class Targets(Table):
    """What an outlook may be asked. `Model.outlook` describes each."""

    target_moisture_ratio: _Share | None = None
    target_moisture_wb: _Share | None = None
    end_min: PositiveFloat | None = None
    max_delta_e: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target_moisture_ratio and self.target_moisture_wb:
            raise ValueError("give target_moisture_ratio or target_moisture_wb, not both.")
        return self


@dataclass(frozen=True)
class Fitted:
    """What a task needs of a trained model in order to forecast with it."""

    forecasters: list[Forecaster]
    """Its members, and its prior if it has one."""
    horizon: float
    answer: Callable[[Experiment, Moments], pd.DataFrame]


class Task(ABC):
    """One quantity to predict: its samples, its forecasters and its outlook."""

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
    targets: ClassVar[tuple[str, ...]] = ()
    """The fields of `Targets` that its outlook reads."""

    @abstractmethod
    def trials(self, experiment: Experiment) -> dict[str, Samples]:
        """The samples that are scored, under a name for each kind. The first is the headline."""

    @abstractmethod
    def calibration(self, experiment: Experiment) -> Samples:
        """Samples of every kind that the intervals must serve."""

    @abstractmethod
    def stage(self, samples: Samples) -> Array:
        """How far along each sample is, for the plot of error by stage."""

    @abstractmethod
    def scale_features(self, experiment: Experiment, queries: Moments, predicted: Array) -> Array:
        """By query, a few numbers that the size of the error depends on, and so the conformal
        scale. `predicted` is the first output."""

    @abstractmethod
    def prediction_queries(self, model: Fitted, experiment: Experiment) -> Moments:
        """What `predict` answers."""

    @abstractmethod
    def outlook(self, model: Fitted, experiment: Experiment, targets: Targets) -> pd.DataFrame:
        """A row for each piece, in order: where it stands as of its last frame, and what is to
        come. It has the column `outside`, and names carry their units."""

    def as_deployed(self, experiment: Experiment, options: Table, seed: int) -> Experiment:
        """The pieces as a model will see them in use, on which its intervals are calibrated."""
        return experiment

    def has_photos(self, experiment: Experiment) -> bool:
        """Whether the experiment has what the paper's model and the baselines need."""
        return experiment.has("frame_time")

    def within_limits(self, values: Array) -> Array:
        """By query and output, clipped to what each output can be."""
        values = by_output(values)
        outputs = self.outputs[: values.shape[1]]
        return values.clip([output.low for output in outputs], [output.high for output in outputs])

    def make(self, spec: str, options: Mapping[str, Any] | None = None) -> Forecaster:
        """From a recipe's name with any hyperparameters, as in `paper:units=16,heads=2`."""
        name, _, listed = str(spec).partition(":")
        recipe = self.recipes[check_choice(f"{self.name} model", name.strip(), self.recipes)]
        pairs = [part.partition("=") for part in listed.split(",") if part.strip()]
        if not all(equals for _, equals, _ in pairs):
            raise InputError(f"Cannot read the model '{spec}'. Write it as in paper:epochs=30.")
        given = {key.strip().lower(): value.strip() for key, _, value in pairs}
        chosen = {**recipe.kind.defaults, **(recipe.options or {}), **given, **(options or {})}
        return recipe.kind(validate(recipe.kind.Options, chosen, f"The model '{spec}'"))

    def trainable(self, experiment: Experiment) -> Experiment:
        """The pieces of which something is known to learn from."""
        pieces = np.unique(self.calibration(experiment).queries.piece)
        if not len(pieces):
            raise InputError(f"{experiment.name} has no {self.needs}, which {self.name} needs.")
        return experiment if len(pieces) == len(experiment) else experiment.take(pieces)


def checked_targets(given: Mapping[str, Any], tasks: Collection[Task]) -> Targets:
    """Refuse a target that is out of range, or that none of the `tasks` reads."""
    for name in given:
        if not any(name in task.targets for task in tasks):
            kinds = " or ".join(task.name for task in tasks)
            raise InputError(f"No {kinds} model takes {name}. Leave it out.")
    return validate(Targets, given, "The targets")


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
