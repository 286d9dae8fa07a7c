"""A model as one safetensors file: arrays, and JSON that says what they are. No code is stored."""

from os import PathLike
from pathlib import Path

from drysim.checks import check_type, checks_keywords
from drysim.errors import InputError
from drysim.extras import require_extra
from drysim.io.model_files import ModelFile
from drysim.io.toml import keys_of
from drysim.ml.experiment import Experiment
from drysim.ml.model import LEVEL, Model
from drysim.ml.prediction import Prediction
from drysim.ml.registry import get_task
from drysim.ml.task import Targets
from drysim.progress import Progress, silent
from drysim.version import __version__

MODEL_FILE = ModelFile("drysim_forecaster", 1, "drysim train")
_PLAIN_FIELDS = ("spec", "options", "trust", "calibration", "ranges", "about")


def check_storable(task: str, spec: str) -> None:
    if not get_task(task).make(spec).storable:
        raise InputError(f"The model '{spec}' is for comparison only, and cannot be saved.")


def save_model(model: Model, path: str | Path) -> None:
    """Write a model as one safetensors file, with a checksum.

    Parameters
    ----------
    model : Model
        From `train`.
    path : str or Path
        By custom it ends in .safetensors.

    Raises
    ------
    InputError
        If the model is for comparison only, or a file is in the way that drysim did not write.
    """
    check_type("model", model, Model)
    check_storable(model.task.name, model.spec)
    content = {
        "drysim": __version__,
        "task": model.task.name,
        "members": [member.learned for member in model.members],
        "prior": model.prior.learned if model.prior else None,
        **{key: getattr(model, key) for key in _PLAIN_FIELDS},
    }
    MODEL_FILE.write(path, content)


def load_model(path: str | Path | Model) -> Model:
    """Read a model's file. No code in it runs.

    Parameters
    ----------
    path : str, Path or Model
        From `save_model` or ``drysim train``. A model is returned as it is.

    Returns
    -------
    Model
        Ready to predict, on the CPU.

    Raises
    ------
    InputError
        If the file is missing, damaged, or from a later drysim.
    """
    if isinstance(path, Model):
        return path
    check_type("The model", path, str | PathLike | Model)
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
        return Model(task, members=members, prior=prior, **{k: stored[k] for k in _PLAIN_FIELDS})
    except (KeyError, TypeError):
        raise MODEL_FILE.damaged(path) from None


@checks_keywords
def predict(
    model: str | Path | Model,
    experiment: str | Path | Experiment,
    *,
    until_s: float | None = None,
    level: float = LEVEL,
    target_moisture_ratio: float | None = None,
    target_moisture_wb: float | None = None,
    end_min: float | None = None,
    max_delta_e: float | None = None,
    progress: Progress = silent,
) -> Prediction:
    """Predict every piece's curve and outlook, from a model or its file.

    Parameters
    ----------
    model : str, Path or Model
        From `train`, or its file.
    experiment : str, Path or Experiment
        An experiment folder, or one from `read_experiment`.
    until_s : float, optional
        Use no photo later than this [s]. By default all are used.
    level : float
        The coverage of the curves' intervals, from 0.5 to 0.99 [-]. Those of the outlook are always
        90 %.
    target_moisture_ratio : float, optional
        For moisture: the target as M / M0, between 0 and 1 [-]. By default 0.1.
    target_moisture_wb : float, optional
        For moisture: the target on a wet basis instead, as a fraction [kg/kg]. It needs each
        batch's `initial_moisture_wb`.
    end_min : float, optional
        For colour: when drying will end [min]. By default, as far ahead as the training reaches.
    max_delta_e : float, optional
        For colour: a change whose time of arrival is wanted, as CIE 1976 delta E [-].
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Prediction
        Each piece's curve, and its outlook.

    Raises
    ------
    InputError
        If the experiment lacks an input of the model, or a target is for another task.

    Examples
    --------
    >>> from pathlib import Path
    >>> from drysim import ml
    >>> Path("lab").mkdir()
    >>> rows = ["batch,temperature_c,ready_min", "a,50,300", "b,50,310", "c,70,160", "d,70,150"]
    >>> _ = Path("lab/batches.csv").write_text("\\n".join(rows))
    >>> ml.save_model(ml.train("readiness", "lab", "clock"), "ready.safetensors")
    >>> outlook = predict("ready.safetensors", "lab").outlook
    >>> (outlook["time_to_ready_s"] / 60).round().tolist()
    [305.0, 305.0, 155.0, 155.0]
    """
    targets = keys_of(Targets, locals())
    return load_model(model).predict(
        experiment, until_s=until_s, level=level, progress=progress, **targets
    )
