"""Scoring models on batches or conditions that they never saw."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.checks import check_choice, check_integer, checks_keywords
from drysim.cluster import as_finished, executor
from drysim.errors import InputError
from drysim.io.cache import load_arrays, store_arrays
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.forecaster import Context
from drysim.ml.pictures import Pictures, with_pictures
from drysim.ml.registry import get_task
from drysim.ml.scores import Evaluation
from drysim.ml.splits import USUAL_FOLDS, outer_folds
from drysim.ml.task import ENDS, by_output
from drysim.ml.training import INNER_FOLDS, fit_model, resumable
from drysim.progress import Progress, Step, silent

_NUMBERS = ["time_s", "until_s", "stage", "truth", "predicted", "low", "high", "outside"]


@dataclass(frozen=True)
class _Job:
    task: str
    model: str
    seed: int
    fold: int
    train: Experiment
    test: Experiment
    inner_folds: int
    device: str


@checks_keywords
def evaluate(
    task: str,
    experiment: str | Path | Experiment,
    *,
    split: str = "batch",
    models: Sequence[str] | None = None,
    seeds: int = 1,
    folds: int | None = None,
    groups_out: int | None = None,
    train_groups: int | None = None,
    test: str | Path | Experiment | None = None,
    inner_folds: int = INNER_FOLDS,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score models by nested cross-validation, on batches or conditions that they never saw.

    Each model is trained anew for each fold and seed. The folds are the same for all. An
    interrupted evaluation keeps its finished fits.

    Parameters
    ----------
    task : {"moisture", "colour", "readiness"}
        What is predicted.
    experiment : str, Path or Experiment
        An experiment folder, or one from `read_experiment`.
    split : {"batch", "condition"}
        The groups that are left out whole.
    models : sequence of str, optional
        Each as in `train`. By default "default", "paper" and the task's plain baselines.
    seeds : int
        How often every fit is repeated, from 1 to 100.
    folds : int, optional
        Outer folds. By default up to 4 by batch, and 10 by condition.
    groups_out : int, optional
        In place of `folds`: leave out so many groups at a time.
    train_groups : int, optional
        Train on only so many of the other groups.
    test : str, Path or Experiment, optional
        Score on this experiment and train on all of the first, in place of any split.
    inner_folds : int
        The folds of whole batches in the nested cross-validation that stops a network early, sets
        the blending weight and calibrates the intervals. From 2 to 100.
    device : str
        Where networks train: "auto" (a CUDA GPU if there is one), "cpu", "cuda" or "mps".
    workers : int, optional
        Local processes. By default one a core, with the extra `cluster`.
    scheduler : str, optional
        The address of a Dask scheduler to use instead.
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Evaluation
        The scores, and every prediction behind them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from drysim import ml
    >>> Path("lab").mkdir()
    >>> rows = ["batch,temperature_c,ready_min", "a,50,300", "b,50,310", "c,70,160", "d,70,150"]
    >>> _ = Path("lab/batches.csv").write_text("\\n".join(rows))
    >>> result = evaluate("readiness", "lab", models=["clock"], workers=1)
    >>> round(result.table.loc["clock", "mae"] / 60)  # minutes
    10
    """
    chosen, notes = get_task(task), []
    models = [models] if isinstance(models, str) else models
    made = {spec: chosen.make(spec) for spec in models or ("default", "paper", *chosen.baselines)}
    seeds = check_integer("--seeds", seeds, 1, 100)
    inner_folds = check_integer("--inner-folds", inner_folds, 2, 100)
    experiment = chosen.trainable(read_experiment(experiment, progress=progress))
    if not models and not chosen.has_photos(experiment):
        del made["paper"]
        notes.append("The paper's model is left out: it needs photos.")
    sets = [experiment]
    if test is None:
        split = check_choice("split", split, USUAL_FOLDS)
        plan = outer_folds(experiment, split, folds, groups_out, train_groups)
        asked = np.isin(np.arange(len(experiment)), chosen.calibration(experiment).queries.piece)
        idle = [f for f in plan if not (asked[f.test].any() and asked[f.train].any())]
        notes += [f"Nothing can be scored with {'; '.join(f.left_out)} left out." for f in idle]
        if not (plan := [f for f in plan if f not in idle]):
            raise InputError(f"{notes[-1]} Only one {split} has {chosen.needs}.")
        left_out, masks = [f.left_out for f in plan], [(f.train, f.test) for f in plan]
    else:
        sets.append(chosen.trainable(read_experiment(test, progress=progress)))
        split, left_out = "test", [sorted(set(sets[1]["batch"].tolist()))]
        masks = [(np.full(len(sets[0]), True), np.full(len(sets[1]), True))]
    sides: dict[Pictures | None, list[tuple[Experiment, Experiment]]] = {}
    for pictures in {forecaster.pictures for forecaster in made.values()}:
        full = [with_pictures(each, pictures, progress) for each in sets]
        sides[pictures] = [(full[0].take(seen), full[-1].take(unseen)) for seen, unseen in masks]
    jobs = [
        _Job(chosen.name, spec, seed, fold, *sides[made[spec].pictures][fold], inner_folds, device)
        for spec, seed, fold in product(made, range(seeds), range(len(masks)))
    ]
    digests = [each.digest for each in sets]
    with resumable(digests, task, list(made), seeds, left_out, train_groups, inner_folds) as folder:
        results = dict(_run(jobs, folder, workers, scheduler, progress))
    tables = [_labelled(job, results[index]) for index, job in enumerate(jobs)]
    rows = pd.concat(tables, ignore_index=True).astype(
        dict.fromkeys(("model", "trial", "batch", "condition", "piece"), "category")
    )
    fits = pd.DataFrame(
        (job.model, job.seed, job.fold, *results[index]["fit"]) for index, job in enumerate(jobs)
    ).set_axis(["model", "seed", "fold", "trust", "seconds"], axis=1)
    simulated = any(each.simulated for each in sets)
    return Evaluation(
        chosen, experiment.name, simulated, split, left_out, rows, fits, (*experiment.notes, *notes)
    )


def _run(
    jobs: list[_Job], folder: Path, workers: int | None, scheduler: str | None, progress: Progress
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each job's index and result, from `folder` if an earlier attempt finished it."""
    files = [folder / f"{index}.npz" for index in range(len(jobs))]
    to_do = []
    for index, file in enumerate(files):
        if stored := load_arrays(file):
            yield index, stored
        else:
            to_do.append(index)
    kept = len(jobs) - len(to_do)
    progress(step := Step("Training and scoring", f"{len(to_do)} fits to do", kept, len(jobs)))
    with executor(workers, scheduler, jobs=len(to_do)) as pool:
        for turn, result in as_finished(pool, _score, [jobs[index] for index in to_do]):
            store_arrays(files[to_do[turn]], result)
            step = replace(step, done=step.done + 1, detail=f"{step.done + 1} of {len(jobs)} fits")
            progress(step)
            yield to_do[turn], result


def _score(job: _Job) -> dict[str, Any]:
    task, started = get_task(job.task), time.process_time()
    context = Context(job.seed, job.device, aim=job.test.conditions)
    model = fit_model(task, job.model, job.train, context, job.inner_folds)
    fit = np.array([model.trust, time.process_time() - started])
    name, parts, trials, pieces = task.outputs[0].name, [], [], []
    forecaster = task.make(job.model)
    for trial, every in task.trials(job.test).items():
        samples = every.suited_to(forecaster)
        if not len(queries := samples.queries):
            continue
        answers = model.answer((samples.seen or job.test).blind(), queries)
        known = queries.time, queries.until, task.stage(samples), by_output(samples.truth)[:, 0]
        ends = (answers[name + end] for end in ENDS)
        parts.append(np.column_stack([*known, *ends, answers["outside"] != ""]))
        trials.append(trial)
        pieces.append(queries.piece)
    return {
        "fit": fit,
        "trials": np.array(trials),
        "counts": np.array([len(part) for part in parts]),
        "piece": np.concatenate(pieces),
        "numbers": np.concatenate(parts),
    }


def _labelled(job: _Job, result: dict[str, Any]) -> pd.DataFrame:
    trial = np.repeat(result["trials"].astype(object), result["counts"])
    labels = {"model": job.model, "seed": job.seed, "fold": job.fold, "trial": trial}
    for column, name in (("batch", "batch"), ("condition", "condition"), ("piece", "name")):
        labels[column] = job.test[name].astype(object)[result["piece"]]
    return pd.DataFrame(labels | dict(zip(_NUMBERS, result["numbers"].T, strict=True)))
