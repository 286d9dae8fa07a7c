"""Forecasts of moisture, colour and readiness, learned as corrections to a physics prior."""

from drysim.ml.evaluation import Evaluation, evaluate
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.fitting import train
from drysim.ml.forecaster import Moments
from drysim.ml.model import Model, Prediction
from drysim.ml.storage import load_model, predict, save_model
from drysim.ml.watching import Watch, watch

__all__ = [
    "Evaluation",
    "Experiment",
    "Model",
    "Moments",
    "Prediction",
    "Watch",
    "evaluate",
    "load_model",
    "predict",
    "read_experiment",
    "save_model",
    "train",
    "watch",
]
