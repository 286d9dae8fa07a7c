"""A model as one safetensors file: arrays, and JSON that says what they are. No code is stored."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from drysim.errors import InputError
from drysim.io.output import atomic_file
from drysim.io.toml import check_format_version
from drysim.ml.experiment import Experiment
from drysim.ml.model import Model, Prediction
from drysim.ml.task import get_task
from drysim.version import __version__
from drysim.vision.networks import require_ml

FORMAT_VERSION = 1
_KEY = "drysim_forecaster"


def check_storable(task: str, spec: str, path: Path) -> None:
    """Refuse before training what could not be saved after it."""
    if not get_task(task).make(spec).storable:
        raise InputError(f"The model '{spec}' is for comparison only, and cannot be saved.")
    if path.exists() and _header(path) is None:
        raise InputError(
            f"{path} exists and is no drysim model, so it is left alone. Choose another name."
        )


def save_model(model: Model, path: str | Path) -> None:
    from safetensors.numpy import save

    check_storable(model.task.name, model.spec, Path(path))
    arrays: dict[str, Any] = {}

    def set_aside(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value.item()
        arrays[name := str(len(arrays))] = np.array(value, order="C")
        return {"$array": name}

    content = {
        "format_version": FORMAT_VERSION,
        "drysim": __version__,
        "task": model.task.name,
        "members": [member.learned for member in model.members],
        "prior": model.prior.learned if model.prior else None,
        **{
            k: getattr(model, k)
            for k in ("spec", "options", "trust", "calibration", "ranges", "about")
        },
    }
    text = json.dumps(content, default=set_aside)
    with atomic_file(Path(path)) as draft:
        draft.write_bytes(save(arrays, {_KEY: text}))


def _header(path: Path) -> str | None:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np") as file:
            return (file.metadata() or {}).get(_KEY)
    except (SafetensorError, OSError):
        return None


def load_model(path: "str | Path | Model") -> Model:
    if isinstance(path, Model):
        return path
    require_ml("A trained model")
    from safetensors.numpy import load_file

    if (text := _header(Path(path))) is None:
        problem = "is not a whole model file" if Path(path).exists() else "does not exist"
        raise InputError(f"{path} {problem}. Make one with 'drysim train TASK DIR'.")
    arrays = load_file(path)
    try:
        stored = json.loads(text, object_hook=lambda d: arrays[d["$array"]] if "$array" in d else d)
        check_format_version(stored["format_version"], FORMAT_VERSION, path)
        task, spec, options = get_task(stored["task"]), stored["spec"], stored["options"]
        prior, members = task.make(spec, options).prior, []
        if prior:
            prior.learned = stored["prior"]
        for learned in stored["members"]:
            members.append(member := task.make(spec, options))
            member.learned, member.prior = learned, prior
        rest = (stored[key] for key in ("trust", "calibration", "ranges", "about"))
        return Model(task, spec, options, members, prior, *rest)
    except (KeyError, TypeError, json.JSONDecodeError):
        raise InputError(f"{path} is damaged. Train the model again.") from None


def predict(
    model: str | Path | Model, experiment: str | Path | Experiment, **options: Any
) -> Prediction:
    """`Model.predict`, from a model or its file."""
    return load_model(model).predict(experiment, **options)
