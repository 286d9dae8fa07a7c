"""Moisture as a task: its questions, its models, and the time to a target."""

from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.ml.experiment.dataset import Experiment
from drysim.ml.forecaster import Moments
from drysim.ml.model import Model
from drysim.ml.moisture.forecasters import Boosting, CorrectedPrior, PaperNetwork
from drysim.ml.moisture.prior import KineticPrior
from drysim.ml.moisture.samples import later_rows, weighed
from drysim.ml.task import ENDS, Output, Questions, Recipe, Task, first_reaching
from drysim.physics.moisture import dry_basis

USUAL_TARGET = 0.1
_FORECAST_STEPS = 48
_LOOKS_AHEAD = 2.0
"""Times the longest batch in training."""
_OF_DEFAULT = {"window": 2, "learning_rate": 0.01, "weight_decay": 0.3, "patience": 12}
"""Its inputs sum up the past already, so a longer window only helps it to learn pieces by heart."""
Share = Annotated[float, Field(gt=0, lt=1)]


class Target(Table):
    target_moisture_ratio: Share | None = None
    target_moisture_wb: Share | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.target_moisture_ratio and self.target_moisture_wb:
            raise ValueError("give target_moisture_ratio or target_moisture_wb, not both.")
        return self

    def ratio(self, experiment: Experiment) -> Array:
        if not (wet := self.target_moisture_wb):
            return np.full(len(experiment), self.target_moisture_ratio or USUAL_TARGET)
        start = experiment["initial_moisture_wb"]
        if np.isnan(start).any():
            raise InputError(
                "A target on a wet basis needs initial_moisture_wb for every batch. Add it, or "
                "give a target moisture ratio."
            )
        return dry_basis(wet) / dry_basis(start)


def _of_paper(body: str, title: str, weight_decay: float, **more: Any) -> Recipe:
    options = {"body": body, "epochs": 24, "learning_rate": 0.01, "weight_decay": weight_decay}
    return Recipe(PaperNetwork, f"The paper's {title}", options | more)


class Moisture(Task):
    name = "moisture"
    label = "Moisture ratio"
    outputs = (Output("moisture_ratio", "1", 0.0, 1.0, exact_at_start=True),)
    needs = "weighings after the start"
    recipes = {  # noqa: RUF012
        "default": Recipe(CorrectedPrior, "KAN-BiLSTM correcting the kinetic prior", _OF_DEFAULT),
        "paper": _of_paper("kan-bilstm", "KAN-BiLSTM, from photos and region", 0.01, window=8),
        "rnn": _of_paper("rnn", "RNN", 0.01),
        "gru": _of_paper("gru", "GRU", 0.5),
        "lstm": _of_paper("lstm", "LSTM", 0.5),
        "bilstm": _of_paper("bilstm", "BiLSTM", 0.5),
        "page": Recipe(KineticPrior, "Page's curve by time alone", {"air": "none"}),
        "prior": Recipe(KineticPrior, "The kinetic prior alone"),
        "boosting": Recipe(Boosting, "Gradient boosting on the default's inputs"),
    }
    baselines = ("page", "prior", "boosting")
    stage_label = "Share of the water lost"
    Outlook = Target

    def trials(self, experiment: Experiment) -> dict[str, Questions]:
        now = weighed(experiment)
        trials = {"at each weighing": now}
        if experiment.has("frame_time"):
            # A moment fixed by the design, so that it says nothing of how this piece dries.
            piece, time = now.moments.piece, now.moments.time
            until = np.full(len(time), np.median(np.nanmax(experiment["weighing_time"], 1)) / 6)
            later = time > until
            trials["forecast from a sixth of the way"] = Questions(
                Moments(piece, time, until)[later], now.truth[later]
            )
        return trials

    def calibration(self, experiment: Experiment) -> Questions:
        now = weighed(experiment)
        if not experiment.has("frame_time"):
            return now
        moments, later = now.moments, later_rows(now.moments, 1, 0)[:, 0]
        # From the weighing before, so that forecasts from the very start are among them.
        earlier = np.where(np.diff(moments.piece, prepend=-1) == 0, np.roll(moments.time, 1), 0)
        ahead = Moments(moments.piece, moments.time[later], earlier)
        return Questions(Moments.joined(moments, ahead), np.r_[now.truth, now.truth[later]])

    def stage(self, questions: Questions) -> Array:
        return 1 - questions.truth.clip(0, 1)

    def difficulty(self, experiment: Experiment, moments: Moments, predicted: Array) -> Array:
        times = np.column_stack([np.zeros(len(experiment)), experiment["frame_time"]])
        seen_at = times[moments.piece, experiment.latest_frame(moments.piece, moments.until) + 1]
        unseen = 1 - seen_at / np.maximum(moments.time, 1e-9)
        return np.column_stack(
            [np.log(predicted + 0.01), np.log(1.01 - predicted), unseen.clip(0, 1)]
        )

    def asked(self, model: Model, experiment: Experiment) -> Moments:
        """Each frame, and then the rest of the curve."""
        return _curve(model, experiment, 1.0, experiment["frame_time"])[0]

    def outlook(self, model: Model, experiment: Experiment, options: Any) -> pd.DataFrame:
        target = options.ratio(experiment)
        # The last frame before each even step, so that the cost does not grow with the series.
        steps = np.r_[_steps(model, _LOOKS_AHEAD), np.inf]
        piece = np.repeat(np.arange(len(experiment)), len(steps))
        frame = experiment.latest_frame(piece, np.tile(steps, len(experiment)))
        past = np.pad(experiment["frame_time"], ((0, 0), (1, 0)))[piece, frame + 1]
        past = np.pad(past.reshape(len(experiment), -1), ((0, 0), (1, 0)))
        last = past[:, -1].copy()
        past[np.diff(past, prepend=-1) <= 0] = np.nan
        moments, time = _curve(model, experiment, _LOOKS_AHEAD, past)
        answers = model.answer(experiment, moments)
        now = answers[moments.time == last[moments.piece]]
        columns = {"time_s": last}
        columns |= {f"moisture_ratio{e}": now[f"moisture_ratio{e}"].to_numpy() for e in ENDS}
        columns["target_moisture_ratio"] = target
        for end in ENDS:
            curve = np.full(time.shape, np.nan)
            curve[np.isfinite(time)] = answers[f"moisture_ratio{end}"]
            columns[f"target_time_s{end}"] = first_reaching(time, curve, target)
        return pd.DataFrame(columns | {"outside": now["outside"].to_numpy()})


def _steps(model: Model, reach: float) -> Array:
    return np.arange(1, round(reach * _FORECAST_STEPS) + 1) * model.horizon / _FORECAST_STEPS


def _curve(
    model: Model, experiment: Experiment, reach: float, past: Array
) -> tuple[Moments, Array]:
    """The `past` times and, if the model forecasts, even steps after the last; also by piece."""
    last = np.fmax.reduce(past, axis=1, initial=0)[:, None]
    steps = _steps(model, reach)
    forecasts = all(member.forecasts for member in model.members)
    time = np.sort(np.hstack([past, np.where((steps > last + 1e-3) & forecasts, steps, np.nan)]))
    return Moments.of(time, np.minimum(time, last)), time


TASK = Moisture()
