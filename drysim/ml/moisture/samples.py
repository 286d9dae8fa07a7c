"""An experiment's weighings as samples."""

import numpy as np

from drysim.ml.experiment import Experiment
from drysim.ml.forecaster import Moments, Samples


def weighed(experiment: Experiment) -> Samples:
    """Each weighing after the start, where the ratio is 1 by definition, from the frames so far."""
    time = np.where(experiment["weighing_time"] > 0, experiment["weighing_time"], np.nan)
    return Samples(Moments.of(time), experiment["moisture_ratio"][np.isfinite(time)])


def later_rows(queries: Moments, count: int, seed: int) -> np.ndarray:
    """For each of `weighed`'s rows, `count` rows of the same piece drawn from it and later ones."""
    rows = np.arange(len(queries))
    left = np.searchsorted(queries.piece, queries.piece, side="right") - rows
    drawn = np.random.default_rng(seed).integers(left[:, None], size=(len(rows), count))
    return rows[:, None] + drawn
