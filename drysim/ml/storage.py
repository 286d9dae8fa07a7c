"""A model as one safetensors file: arrays, and JSON that says what they are. No code is stored."""

from pathlib import Path
from typing import Any

from drysim.errors import InputError
from drysim.extras import require_extra
from drysim.io.model_files import ModelFile
from drysim.ml.experiment import Experiment
from drysim.ml.model import Model, Prediction
from drysim.ml.task import get_task
from drysim.version import __version__

MODEL_FILE = ModelFile("drysim_forecaster", 1, "drysim train")


def check_storable(task: str, spec: str) -> None:
    if not get_task(task).make(spec).storable:
        raise InputError(f"The model '{spec}' is for comparison only, and cannot be saved.")


def save_model(model: Model, path: str | Path) -> None:
    check_storable(model.task.name, model.spec)
    content = {
        "drysim": __version__,
        "task": model.task.name,
        "members": [member.learned for member in model.members],
        "prior": model.prior.learned if model.prior else None,
        **{
            k: getattr(model, k)
            for k in ("spec", "options", "trust", "calibration", "ranges", "about")
        },
    }
    MODEL_FILE.write(path, content)


def load_model(path: "str | Path | Model") -> Model:
    if isinstance(path, Model):
        return path
    require_extra("ml", "A trained model")
    stored, _ = MODEL_FILE.read(path)
    try:
        task, spec, options = get_task(stored["task"]), stored["spec"], stored["options"]
        prior, members = task.make(spec, options).prior, []
        if prior:
            prior.learned = stored["prior"]
        for learned in stored["members"]:
            members.append(member := task.make(spec, options))
            member.learned, member.prior = learned, prior
        rest = (stored[key] for key in ("trust", "calibration", "ranges", "about"))
        return Model(task, spec, options, members, prior, *rest)
    except (KeyError, TypeError):
        raise MODEL_FILE.damaged(path) from None


def predict(
    model: str | Path | Model, experiment: str | Path | Experiment, **options: Any
) -> Prediction:
    """`Model.predict`, from a model or its file."""
    return load_model(model).predict(experiment, **options)
