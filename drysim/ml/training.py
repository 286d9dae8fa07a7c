"""Training a model: inner folds give its early stopping, its trust and its intervals."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.cache import cache_folder
from drysim.ml.conformal import calibrate
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.model import FIRST_PHOTO, Model, within_limits
from drysim.ml.pictures import with_pictures
from drysim.ml.splits import inner_folds
from drysim.ml.task import Task, by_output, get_task
from drysim.progress import Progress, Step, silent
from drysim.version import __version__

INNER_FOLDS = 3
FEWEST_PIECES = 12
"""With fewer, no correction is learned."""
_TRUSTS = np.linspace(0, 1, 11)
_LEAST_GAIN = 0.02


@dataclass(frozen=True)
class _HeldOut:
    """What the inner folds predicted for the pieces that they had not seen."""

    moments: Moments
    truth: Array
    predicted: Array
    prior: Array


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
    """Train `model`, a name with any options as in `paper:units=16`, on all of an experiment.

    An interrupted training goes on from where it stopped when it is asked for again.
    """
    chosen = get_task(task)
    pictures = chosen.make(model).pictures
    experiment = chosen.answerable(read_experiment(experiment, progress=progress))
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
    if not 2 <= folds <= 100 or context.seed < 0:
        raise InputError("The inner folds must be from 2 to 100, and the seed 0 or more.")
    whole = task.make(spec)
    corrects = whole.corrects and whole.prior is not None
    too_few = corrects and len(experiment) < FEWEST_PIECES
    parts = inner_folds(experiment, folds, context.seed)
    if whole.averaged and not (parts or too_few):
        raise InputError(f"The model '{spec}' cannot be trained on one piece. Add more.")
    members, rows, met = [], [], whole.met(experiment, context.seed)
    for number, chosen in enumerate(parts):
        member, own = task.make(spec), _inner_context(context, number, len(parts))
        seen, unseen = experiment.take(~chosen), experiment.take(chosen)
        if member.prior:
            member.prior.fit(seen, None, own)
        if not too_few:
            member.fit(seen, unseen if member.averaged else None, own)
        if found := _ask(task, member, met.take(chosen), np.flatnonzero(chosen), corrects, too_few):
            rows.append(found)
        members.append(member)
    if whole.prior:
        whole.prior.fit(experiment, None, context)
    if not whole.averaged:
        whole.fit(experiment, None, context)
        members = [whole]
    for member in members:
        member.prior = whole.prior
    model = Model(
        task, spec, whole.options.model_dump(), members, whole.prior, 0.0 if too_few else 1.0
    )
    scores = _calibrate(model, met, rows, corrects and not too_few) if rows else {}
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


def _ask(
    task: Task, member: Forecaster, unseen: Experiment, index: Any, corrects: bool, too_few: bool
) -> _HeldOut | None:
    if not len((questions := task.calibration(unseen).suited_to(member)).moments):
        return None

    def answers(forecaster: Forecaster) -> Array:
        return within_limits(task, by_output(forecaster.predict(unseen.blind(), questions.moments)))

    prior = answers(member.prior) if corrects and member.prior else None
    predicted = prior if too_few and prior is not None else answers(member)
    moments = replace(questions.moments, piece=index[questions.moments.piece])
    truth = by_output(questions.truth)[:, : predicted.shape[1]]
    return _HeldOut(moments, truth, predicted, predicted if prior is None else prior)


def _calibrate(
    model: Model, experiment: Experiment, rows: list[_HeldOut], corrects: bool
) -> dict[str, float]:
    """Set the model's trust and intervals, and return its errors on the inner folds."""
    moments = Moments.joined(*(row.moments for row in rows))
    truth, predicted, prior = (
        np.concatenate([getattr(row, name) for row in rows])
        for name in ("truth", "predicted", "prior")
    )
    scores = {}
    if corrects:
        by = "batch" if len(set(experiment["batch"])) > 1 else "piece"
        groups = experiment[by][moments.piece]
        model.trust = _trust(
            truth[:, 0], predicted[:, 0], prior[:, 0], groups, model.members[0].evidence
        )
        predicted = prior + model.trust * (predicted - prior)
        scores["held_out_mae_of_prior"] = float(np.abs(prior - truth)[:, 0].mean())
    difficulty = model.task.difficulty(experiment.blind(), moments, predicted[:, 0])
    model.calibration = calibrate(predicted - truth, difficulty)
    return scores | {"held_out_mae": float(np.abs(predicted - truth)[:, 0].mean())}


def _trust(truth: Array, corrected: Array, prior: Array, groups: Any, evidence: float) -> float:
    """The share of the correction with the least error; none unless its gain stands out from the
    scatter between groups."""
    blends = prior[:, None] + _TRUSTS * (corrected - prior)[:, None]
    errors = pd.DataFrame(np.abs(blends - truth[:, None])).groupby(groups).mean()
    least = errors.mean()
    # The mean of the folds' networks is steadier than one alone, so a near tie goes to more trust.
    best = int(np.flatnonzero(least <= 1.005 * least.min())[-1])
    gain = errors[0] - errors[best]
    return (
        float(_TRUSTS[best])
        if gain.mean() > max(evidence * gain.sem(), _LEAST_GAIN * least[0])
        else 0.0
    )


def _ranges(model: Model, experiment: Experiment) -> dict[str, list[float]]:
    extremes = partial(np.nanpercentile, q=[0, 100])
    ranges = {name: extremes(experiment[name]).tolist() for name in model.inputs}
    if any(member.counts_from_first_photo for member in model.members):
        ranges[FIRST_PHOTO] = extremes(experiment["frame_time"][:, 0]).tolist()
    return ranges | {"time": [0.0, float(model.task.calibration(experiment).moments.time.max())]}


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
