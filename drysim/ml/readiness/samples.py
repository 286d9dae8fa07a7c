"""An experiment's ready times as samples."""

from typing import Literal

import numpy as np

from drysim.arrays import Array
from drysim.io.toml import Table
from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments, Samples

PAPER_WINDOW_S = 120.0
PAPER_BAKE_S = 540.0
_STEPS_WITHOUT_PHOTOS = 12


def last_seen(experiment: Experiment) -> Array:
    """Each piece's last photo or weighing [s], or 0."""
    times = np.hstack([experiment["frame_time"], experiment["weighing_time"]])
    return np.fmax.reduce(times, axis=1, initial=0)


def since_first_frame(experiment: Experiment, queries: Moments) -> Array:
    """Or since the start, where no frame has been seen yet."""
    if not experiment["frame_time"].size:
        return queries.time
    first = experiment["frame_time"][queries.piece, 0]
    return queries.time - np.where(first <= queries.until + 1e-6, first, 0)


def window(ready: Array) -> Array:
    """The paper's last 120 s of a 9 min bake, or the same share of a longer process."""
    return PAPER_WINDOW_S * np.maximum(ready / PAPER_BAKE_S, 1)


def _asked_at(experiment: Experiment) -> Array:
    """At each frame. An experiment with no photos is asked at even steps."""
    if experiment.has("frame_time"):
        return experiment["frame_time"]
    latest = np.fmax.reduce(experiment["ready_time"], initial=0)
    steps = np.arange(_STEPS_WITHOUT_PHOTOS) * latest / _STEPS_WITHOUT_PHOTOS
    return np.tile(steps, (len(experiment), 1))


def _samples(experiment: Experiment, least: Array | float, most: Array | float) -> Samples:
    """Those whose signed time to ready is above `least` and at most `most`, by piece or for all."""
    time = _asked_at(experiment)
    left = experiment["ready_time"][:, None] - time
    # Ready times are typed in minutes, so one that falls on a photo may miss it by a rounding.
    left = np.where(np.abs(left) < 1e-6 * time + 1e-9, 0, left)
    chosen = (left > np.reshape(least, (-1, 1))) & (left <= np.reshape(most, (-1, 1)))
    return Samples(Moments.of(np.where(chosen, time, np.nan)), left[chosen].clip(0))


def before_ready(experiment: Experiment) -> Samples:
    return _samples(experiment, 0, np.inf)


def in_window(experiment: Experiment) -> Samples:
    return _samples(experiment, 0, window(experiment["ready_time"]))


def after_ready(experiment: Experiment) -> Samples:
    """For as long after the moment as the window lasts before it."""
    return _samples(experiment, -window(experiment["ready_time"]), 0)


class Start(Table):
    start: Literal["known", "unknown"] = "known"
    """`unknown` if a series may begin at any moment of the process."""


def cut_at_random(experiment: Experiment, seed: int) -> Experiment:
    """Each series from a frame drawn evenly among those before ready, with its time restarted."""
    time = experiment["frame_time"]
    if not time.size:
        return experiment
    before = (time < np.nan_to_num(experiment["ready_time"], nan=np.inf)[:, None]).sum(axis=1)
    # One draw from each equal share of the way, or a few pieces might all be cut early.
    random = np.random.default_rng(seed)
    drawn = random.permutation(len(time)) + random.random(len(time))
    first = (before * drawn / len(time)).astype(int)
    pieces, frames = np.arange(len(time))[:, None], first[:, None] + np.arange(time.shape[1])
    beyond, start = frames >= time.shape[1], np.nan_to_num(time[pieces[:, 0], first])
    moved = {}
    for name, variable in experiment.data.items():
        if "frame" in variable.dims:
            values = variable.values[pieces, np.where(beyond, 0, frames)]
            values[beyond] = np.nan if values.ndim == 2 else 0
            moved[str(name)] = variable.copy(data=values)
    for name in ("frame_time", "weighing_time", "ready_time"):
        variable = moved.get(name, experiment.data[name])
        moved[name] = variable.copy(data=(variable.values.T - start).T)
    return experiment.assign(moved)
