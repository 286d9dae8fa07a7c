"""Moisture as a task: its samples, its models, and the time to a target."""

from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments, Samples
from drysim.ml.moisture.forecasters import Boosting, CorrectedPrior, PaperNetwork
from drysim.ml.moisture.prior import KineticPrior
from drysim.ml.moisture.samples import later_rows, weighed
from drysim.ml.task import ENDS, Fitted, Output, Recipe, Targets, Task, first_reaching
from drysim.physics.moisture import dry_basis

USUAL_TARGET = 0.1
_FORECAST_STEPS = 48
_LOOKS_AHEAD = 2.0
"""Times the longest batch in training."""
_OF_DEFAULT = {"window": 2, "learning_rate": 0.01, "weight_decay": 0.3, "patience": 12}
"""Its inputs sum up the past already, so a longer window only helps it to learn pieces by heart."""


def _target_ratio(targets: Targets, experiment: Experiment) -> Array:
    if not (wet := targets.target_moisture_wb):
        return np.full(len(experiment), targets.target_moisture_ratio or USUAL_TARGET)
    if np.isnan(start := experiment["initial_moisture_wb"]).any():
        raise InputError(
            "A target on a wet basis needs initial_moisture_wb for every batch. Add it, or give a "
            "target moisture ratio."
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
    targets = ("target_moisture_ratio", "target_moisture_wb")

    def trials(self, experiment: Experiment) -> dict[str, Samples]:
        now = weighed(experiment)
        trials = {"at each weighing": now}
        if experiment.has("frame_time"):
            # A time fixed by the design, so that it says nothing of how this piece dries.
            piece, time = now.queries.piece, now.queries.time
            until = np.full(len(time), np.median(np.nanmax(experiment["weighing_time"], 1)) / 6)
            later = time > until
            trials["forecast from a sixth of the way"] = Samples(
                Moments(piece, time, until)[later], now.truth[later]
            )
        return trials

    def calibration(self, experiment: Experiment) -> Samples:
        now = weighed(experiment)
        if not experiment.has("frame_time"):
            return now
        queries, later = now.queries, later_rows(now.queries, 1, 0)[:, 0]
        # From the weighing before, so that forecasts from the very start are among them.
        earlier = np.where(np.diff(queries.piece, prepend=-1) == 0, np.roll(queries.time, 1), 0)
        ahead = Moments(queries.piece, queries.time[later], earlier)
        return Samples.joined(now, Samples(ahead, now.truth[later]))

    def stage(self, samples: Samples) -> Array:
        return 1 - samples.truth.clip(0, 1)

    def scale_features(self, experiment: Experiment, queries: Moments, predicted: Array) -> Array:
        times = np.column_stack([np.zeros(len(experiment)), experiment["frame_time"]])
        seen_at = times[queries.piece, experiment.latest_frame(queries.piece, queries.until) + 1]
        unseen = 1 - seen_at / np.maximum(queries.time, 1e-9)
        return np.column_stack(
            [np.log(predicted + 0.01), np.log(1.01 - predicted), unseen.clip(0, 1)]
        )

    def prediction_queries(self, model: Fitted, experiment: Experiment) -> Moments:
        """Each frame, and then the rest of the curve."""
        return _curve(model, experiment, 1.0, experiment["frame_time"])[0]

    def outlook(self, model: Fitted, experiment: Experiment, targets: Targets) -> pd.DataFrame:
        target = _target_ratio(targets, experiment)
        # The last frame before each even step, so that the cost does not grow with the series.
        steps = np.r_[_steps(model, _LOOKS_AHEAD), np.inf]
        piece = np.repeat(np.arange(len(experiment)), len(steps))
        frame = experiment.latest_frame(piece, np.tile(steps, len(experiment)))
        past = np.pad(experiment["frame_time"], ((0, 0), (1, 0)))[piece, frame + 1]
        past = np.pad(past.reshape(len(experiment), -1), ((0, 0), (1, 0)))
        last = past[:, -1].copy()
        past[np.diff(past, prepend=-1) <= 0] = np.nan
        queries, time = _curve(model, experiment, _LOOKS_AHEAD, past)
        answers = model.answer(experiment, queries)
        now = answers[queries.time == last[queries.piece]]
        columns = {"time_s": last}
        columns |= {f"moisture_ratio{e}": now[f"moisture_ratio{e}"].to_numpy() for e in ENDS}
        columns["target_moisture_ratio"] = target
        for end in ENDS:
            curve = np.full(time.shape, np.nan)
            curve[np.isfinite(time)] = answers[f"moisture_ratio{end}"]
            columns[f"target_time_s{end}"] = first_reaching(time, curve, target)
        return pd.DataFrame(columns | {"outside": now["outside"].to_numpy()})


def _steps(model: Fitted, reach: float) -> Array:
    return np.arange(1, round(reach * _FORECAST_STEPS) + 1) * model.horizon / _FORECAST_STEPS


def _curve(
    model: Fitted, experiment: Experiment, reach: float, past: Array
) -> tuple[Moments, Array]:
    """The `past` times and, if the model forecasts, even steps after the last; also by piece."""
    last = np.fmax.reduce(past, axis=1, initial=0)[:, None]
    steps = _steps(model, reach)
    forecasts = all(each.forecasts for each in model.forecasters)
    time = np.sort(np.hstack([past, np.where((steps > last + 1e-3) & forecasts, steps, np.nan)]))
    return Moments.of(time, np.minimum(time, last)), time


TASK = Moisture()
