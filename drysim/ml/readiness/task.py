"""Readiness as a task: its samples, its models, and where each piece stands."""

from dataclasses import replace

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.io.toml import Table
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments, Samples
from drysim.ml.readiness.baselines import Clock, Linear
from drysim.ml.readiness.default import CorrectedPrior
from drysim.ml.readiness.paper import SMALL_CNN, PaperNetwork
from drysim.ml.readiness.prior import ReadyPrior
from drysim.ml.readiness.samples import (
    Start,
    after_ready,
    before_ready,
    cut_at_random,
    in_window,
    since_first_frame,
)
from drysim.ml.task import ENDS, Fitted, Output, Recipe, Targets, Task

WHOLE_RUN = "from the first frame to ready"
WINDOW = "in the paper's window before ready"
AFTER = "just after ready"
CUT = "start unknown: series cut at random"
_LEFT = "time_to_ready_s"


class Readiness(Task):
    name = "readiness"
    label = "Time to ready"
    outputs = (Output(_LEFT, "s", 0.0),)
    needs = "ready times (a column such as ready_min) later than a first photo"
    recipes = {  # noqa: RUF012
        "default": Recipe(
            CorrectedPrior, "The kinetic prior, corrected by how the piece has looked"
        ),
        "paper": Recipe(PaperNetwork, "The paper's ResNet-18, GRU and transformer"),
        "video": Recipe(PaperNetwork, "The paper's video-only model", {"settings": False}),
        "resnet": Recipe(PaperNetwork, "The paper's model without its GRU", {"gru": False}),
        "cnn": Recipe(
            PaperNetwork, "The paper's model on a small CNN", {"encoder": SMALL_CNN, "gru": False}
        ),
        "clock": Recipe(Clock, "The condition's median ready time, less the time so far"),
        "linear": Recipe(Linear, "The paper's baseline: ready time linear in the settings"),
        "prior": Recipe(ReadyPrior, "The kinetic prior alone"),
    }
    baselines = ("clock", "linear", "prior")
    stage_label = "Share of the way to ready"

    def trials(self, experiment: Experiment) -> dict[str, Samples]:
        trials = {WHOLE_RUN: before_ready(experiment), WINDOW: in_window(experiment)}
        trials[AFTER] = after_ready(experiment)
        if experiment.has("frame_time"):
            cut = cut_at_random(experiment, 0)
            trials[CUT] = replace(before_ready(cut), seen=cut)
        return trials

    def calibration(self, experiment: Experiment) -> Samples:
        return before_ready(experiment)

    def trainable(self, experiment: Experiment) -> Experiment:
        """Right-censored pieces stay: without them, only the quick would be learned from."""
        super().trainable(experiment)
        return experiment

    def as_deployed(self, experiment: Experiment, options: Table, seed: int) -> Experiment:
        unknown = isinstance(options, Start) and options.start == "unknown"
        return cut_at_random(experiment, seed) if unknown else experiment

    def stage(self, samples: Samples) -> Array:
        time = samples.queries.time
        return time / np.maximum(time + samples.truth, 1e-9)

    def scale_features(self, experiment: Experiment, queries: Moments, predicted: Array) -> Array:
        whole = np.maximum(since_first_frame(experiment, queries) + predicted, 1.0)
        return np.column_stack([np.log(whole), predicted / whole])

    def prediction_queries(self, model: Fitted, experiment: Experiment) -> Moments:
        """Each frame. A piece with no photo is asked at its start."""
        time = experiment["frame_time"]
        start = np.where(np.isfinite(time).any(axis=1), np.nan, 0)
        return Moments.of(np.column_stack([start, time]))

    def outlook(self, model: Fitted, experiment: Experiment, targets: Targets) -> pd.DataFrame:
        last = np.fmax.reduce(experiment["frame_time"], axis=1, initial=0)
        now = model.answer(experiment, Moments(np.arange(len(last)), last, last))
        left = {_LEFT + end: now[_LEFT + end].to_numpy() for end in ENDS}
        ready = left[_LEFT] <= 0
        return pd.DataFrame({"time_s": last, **left, "ready": ready, "outside": now["outside"]})


TASK = Readiness()
