"""An experiment's weighings as questions and answers."""

import numpy as np

from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments
from drysim.ml.task import Questions


def weighed(experiment: Experiment) -> Questions:
    """Each weighing after the start, where the ratio is 1 by definition, from the frames so far."""
    time = np.where(experiment["weighing_time"] > 0, experiment["weighing_time"], np.nan)
    return Questions(Moments.of(time), experiment["moisture_ratio"][np.isfinite(time)])


def later_rows(moments: Moments, count: int, seed: int) -> np.ndarray:
    """For each of `weighed`'s rows, `count` rows of the same piece drawn from it and later ones."""
    rows = np.arange(len(moments))
    left = np.searchsorted(moments.piece, moments.piece, side="right") - rows
    drawn = np.random.default_rng(seed).integers(left[:, None], size=(len(rows), count))
    return rows[:, None] + drawn
