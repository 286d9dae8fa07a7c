"""An experiment folder, as a lab fills it, and the dataset that every forecaster reads."""

from drysim.ml.experiment.dataset import FEATURES, Experiment
from drysim.ml.experiment.description import Photos
from drysim.ml.experiment.folder import read_experiment

__all__ = ["FEATURES", "Experiment", "Photos", "read_experiment"]
