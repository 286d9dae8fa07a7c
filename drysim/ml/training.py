"""Training a model: cross-validation gives its early stopping, blending weight and intervals."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.checks import check_integer, checks_keywords
from drysim.errors import InputError
from drysim.io.cache import cache_folder
from drysim.ml.conformal import calibrate
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.forecaster import Context, Forecaster, Samples
from drysim.ml.model import FIRST_PHOTO, Model
from drysim.ml.pictures import with_pictures
from drysim.ml.registry import get_task
from drysim.ml.splits import Chosen, fold_unit, inner_folds
from drysim.ml.task import Task, by_output
from drysim.progress import Progress, Step, silent
from drysim.version import __version__

INNER_FOLDS = 3
FEWEST_PIECES = 12
"""With fewer, no correction is learned."""
_WEIGHTS = np.linspace(0, 1, 11)
_LEAST_GAIN = 0.02
_OutOfFold = tuple[Samples, Array, Array]
"""A fold's left-out samples, and what its member and its prior predicted for them."""


@checks_keywords
def train(
    task: str,
    experiment: str | Path | Experiment,
    model: str = "default",
    *,
    seed: int = 0,
    inner_folds: int = INNER_FOLDS,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Train a model of moisture, colour or readiness on all of an experiment.

    An interrupted training goes on from where it stopped when it is asked for again.

    Parameters
    ----------
    task : {"moisture", "colour", "readiness"}
        What is predicted.
    experiment : str, Path or Experiment
        An experiment folder, or one from `read_experiment`.
    model : str
        "default" (a learned correction to a physics prior), "paper" or a baseline, with any
        hyperparameters, as in "paper:units=16,heads=2". The manual lists those of each task.
    seed : int
        Of the folds and the networks' first weights, from 0. On one CPU it fixes the result.
    inner_folds : int
        The folds of whole batches in the cross-validation that stops a network early, sets the
        blending weight and calibrates the intervals. From 2 to 100.
    device : str
        Where networks train: "auto" (a CUDA GPU if there is one), "cpu", "cuda" or "mps".
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Model
        With cross-conformal intervals [4]_, [5]_.

    Raises
    ------
    InputError
        If the experiment lacks what the task learns from, or the model is unknown.

    Notes
    -----
    The models named "paper" are those of [1]_ for moisture, [2]_ for colour and [3]_ for readiness.

    References
    ----------
    .. [1] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and
       Multimodal Feature Fusion".
    .. [2] "Multi-Modal Zero-Shot Prediction of Color Trajectories in Food Drying".
    .. [3] "Multi-Modal Fusion of In-Situ Video Data and Process Parameters for Online Forecasting
       of Cookie Drying Readiness".
    .. [4] Lei, J., G'Sell, M., Rinaldo, A., Tibshirani, R. J. and Wasserman, L. (2018).
       Distribution-free predictive inference for regression. JASA 113(523), 1094-1111. Second hand,
       from TorchCP and other code that cites it.
    .. [5] Vovk, V. (2015). Cross-conformal predictors. Annals of Mathematics and Artificial
       Intelligence 74, 9-28. Second hand, from reference lists on GitHub.

    Examples
    --------
    >>> from pathlib import Path
    >>> from drysim import ml
    >>> Path("lab").mkdir()
    >>> rows = ["batch,temperature_c,ready_min", "a,50,300", "b,50,310", "c,70,160", "d,70,150"]
    >>> _ = Path("lab/batches.csv").write_text("\\n".join(rows))
    >>> train("readiness", "lab", "prior")
    <Readiness model 'prior'>
    """
    chosen, seed = get_task(task), check_integer("--seed", seed, 0, 10**12)
    inner_folds = check_integer("--inner-folds", inner_folds, 2, 100)
    pictures = chosen.make(model).pictures
    experiment = chosen.trainable(read_experiment(experiment, progress=progress))
    experiment = with_pictures(experiment, pictures, progress)
    with resumable(experiment.digest, chosen.name, model, seed, inner_folds) as folder:
        context = Context(seed, device, progress, folder)
        return fit_model(chosen, model, experiment, context, inner_folds)


@contextmanager
def resumable(*identity: object) -> Iterator[Path]:
    """A folder in the user's cache for one job's unfinished work. It goes when the job is done."""
    key = hashlib.sha256(ascii((__version__, identity)).encode()).hexdigest()
    folder = cache_folder() / "unfinished" / key[:32]
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def fit_model(
    task: Task, spec: str, experiment: Experiment, context: Context, folds: int = INNER_FOLDS
) -> Model:
    whole = task.make(spec)
    corrects = whole.corrects and whole.prior is not None
    too_few = corrects and len(experiment) < FEWEST_PIECES
    parts = inner_folds(experiment, folds, context.seed)
    if whole.averaged and not (parts or too_few):
        raise InputError(f"The model '{spec}' cannot be trained on one piece. Add more.")
    members, out_of_fold = [], list[_OutOfFold]()
    deployed = task.as_deployed(experiment, whole.options, context.seed)
    for number, left_out in enumerate(parts):
        members.append(member := task.make(spec))
        own, seen = _inner_context(context, number, len(parts)), experiment.take(~left_out)
        if member.prior:
            member.prior.fit(seen, seen, own)
        if not too_few:
            member.fit(seen, experiment.take(left_out) if member.averaged else seen, own)
        prior = member.prior if corrects and member.prior else member
        out_of_fold += _out_of_fold(task, prior if too_few else member, prior, deployed, left_out)
    if whole.prior:
        whole.prior.fit(experiment, experiment, context)
    if not whole.averaged:
        whole.fit(experiment, experiment, context)
        members = [whole]
    for member in members:
        member.prior = whole.prior
    model = Model(task, spec, whole.options.model_dump(), members, whole.prior, float(not too_few))
    scores = _calibrate(model, deployed, out_of_fold, corrects and not too_few)
    if not model.trust:
        model.members = []
    model.ranges = _ranges(model, experiment)
    model.about = _about(model, experiment, context) | scores
    return model


def _inner_context(context: Context, number: int, count: int) -> Context:
    def within(step: Step) -> None:
        along = number + step.done / (step.total or 1)
        context.progress(Step(step.stage, f"fold {number + 1}, {step.detail}", along, count))

    folder = context.checkpoint / str(number) if context.checkpoint else None
    return replace(context, seed=100 * context.seed + number, progress=within, checkpoint=folder)


def _out_of_fold(
    task: Task, member: Forecaster, prior: Forecaster, experiment: Experiment, left_out: Chosen
) -> Iterator[_OutOfFold]:
    """Nothing, if the pieces `left_out` have no sample. With no prior, `prior` is the `member`."""
    unseen = experiment.take(left_out)
    samples, blind = task.calibration(unseen).suited_to(member), unseen.blind()
    if len(queries := samples.queries):
        by_prior = task.within_limits(prior.predict(blind, queries))
        own = by_prior if member is prior else task.within_limits(member.predict(blind, queries))
        queries = replace(queries, piece=np.flatnonzero(left_out)[queries.piece])
        truth = by_output(samples.truth)[:, : own.shape[1]]
        yield Samples(queries, truth), own, by_prior


def _calibrate(
    model: Model, experiment: Experiment, folds: list[_OutOfFold], corrects: bool
) -> dict[str, float]:
    """Set the model's blending weight and intervals, and return its out-of-fold errors."""
    if not folds:
        return {}
    parts, by_members, by_priors = zip(*folds, strict=True)
    samples, scores = Samples.joined(*parts), {}
    truth, predicted, prior = samples.truth, np.concatenate(by_members), np.concatenate(by_priors)
    if corrects:
        groups = experiment[fold_unit(experiment)][samples.queries.piece]
        model.trust = _blending_weight(
            truth[:, 0], predicted[:, 0], prior[:, 0], groups, model.members[0].evidence
        )
        predicted = prior + model.trust * (predicted - prior)
        scores["held_out_mae_of_prior"] = float(np.abs(prior - truth)[:, 0].mean())
    features = model.task.scale_features(experiment.blind(), samples.queries, predicted[:, 0])
    model.calibration = calibrate(predicted - truth, features)
    return scores | {"held_out_mae": float(np.abs(predicted - truth)[:, 0].mean())}


def _blending_weight(
    truth: Array, corrected: Array, prior: Array, groups: Array, evidence: float
) -> float:
    """The share of the correction with the least error; none unless its gain stands out from the
    scatter between groups."""
    blends = prior[:, None] + _WEIGHTS * (corrected - prior)[:, None]
    errors = pd.DataFrame(np.abs(blends - truth[:, None])).groupby(groups).mean()
    mean = errors.mean()
    # The mean of the folds' networks is steadier than one alone, so a near tie goes to more weight.
    best = int(np.flatnonzero(mean <= 1.005 * mean.min())[-1])
    gain = errors[0] - errors[best]
    is_clear = gain.mean() > max(evidence * gain.sem(), _LEAST_GAIN * mean[0])
    return float(_WEIGHTS[best]) if is_clear else 0.0


def _ranges(model: Model, experiment: Experiment) -> dict[str, list[float]]:
    extremes = partial(np.nanpercentile, q=[0, 100])
    ranges = {name: extremes(experiment[name]).tolist() for name in model.inputs}
    if any(member.counts_from_first_photo for member in model.members):
        ranges[FIRST_PHOTO] = extremes(experiment["frame_time"][:, 0]).tolist()
    return ranges | {"time": [0.0, float(model.task.calibration(experiment).queries.time.max())]}


def _about(model: Model, experiment: Experiment, context: Context) -> dict[str, Any]:
    batches = len(set(experiment["batch"]))
    gaps = (gaps := np.diff(experiment["frame_time"]))[np.isfinite(gaps)]
    notes = ["This model was trained on simulated data."] if experiment.simulated else []
    if not model.trust:
        few = len(experiment) < FEWEST_PIECES
        why = (
            f"there are under {FEWEST_PIECES} pieces" if few else "no correction did clearly better"
        )
        notes.append(f"The model is its prior alone: {why}.")
    if not model.calibration:
        notes.append("One piece gives no intervals.")
    elif batches < INNER_FOLDS:
        notes.append(
            f"With {batches} training batch(es), the intervals hardly know how batches differ, and "
            "may be too narrow."
        )
    return {
        "experiment": experiment.name,
        "simulated": experiment.simulated,
        "pieces": len(experiment),
        "batches": batches,
        "conditions": list(experiment.conditions.index),
        "settings": list(experiment.settings),
        "photos": experiment.photos.model_dump(mode="json", exclude_none=True),
        **({"frame_interval_s": float(np.median(gaps))} if len(gaps) else {}),
        "seed": context.seed,
        "notes": notes,
    }
