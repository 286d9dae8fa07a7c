"""Scoring models on batches or conditions that they never saw."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.cluster import as_finished, executor
from drysim.errors import InputError
from drysim.io.cache import load_arrays, store_arrays
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.forecaster import Context
from drysim.ml.model import LEVEL
from drysim.ml.pictures import Pictures, with_pictures
from drysim.ml.splits import outer_folds
from drysim.ml.task import ENDS, Task, by_output, get_task
from drysim.ml.training import INNER_FOLDS, fit_model, resumable
from drysim.progress import Progress, Step, silent

FORMAT_VERSION = 1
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


@dataclass(frozen=True)
class Evaluation:
    """`rows` has each answer on held-out data: by `model`, `seed`, `fold`, `trial`, `batch`,
    `condition` and `piece`, the `truth`, what was `predicted`, and its interval."""

    task: Task
    name: str
    simulated: bool
    split: str
    left_out: list[list[str]]
    rows: pd.DataFrame
    fits: pd.DataFrame
    """By model, seed and fold: the `trust` in the correction, and processor `seconds`."""
    notes: tuple[str, ...] = ()

    @property
    def trials(self) -> list[str]:
        return list(self.rows["trial"].unique())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By trial and model: means over the seeds, and with `_sd` the deviation between them."""
        rows = self.rows
        error = rows["predicted"] - rows["truth"]
        covered = (rows["low"] <= rows["truth"]) & (rows["truth"] <= rows["high"])
        parts = {
            "mae": error.abs(),
            "rmse": error**2,
            "coverage": covered.astype(float).where(rows["low"].notna()),
            "width": rows["high"] - rows["low"],
            "outside": rows["outside"],
        }
        keys = [rows[key] for key in ("trial", "model", "seed")]
        by_seed = pd.DataFrame(parts).groupby(keys, sort=False, observed=True).mean()
        variance = rows["truth"].groupby(keys, sort=False, observed=True).var(ddof=0)
        by_seed = by_seed.assign(
            r2=1 - by_seed["rmse"] / variance.where(variance > 0), rmse=np.sqrt(by_seed["rmse"])
        )
        seeds = by_seed.groupby(["trial", "model"], sort=False, observed=True)
        return seeds.mean().join(seeds[["mae", "rmse"]].std().add_suffix("_sd"))

    @property
    def table(self) -> pd.DataFrame:
        """The headline scores, by model."""
        return self.scores.loc[self.trials[0]]

    @property
    def baseline(self) -> str | None:
        """The plain baseline with the least error."""
        plain = self.table["mae"][self.table.index.isin(self.task.baselines)]
        return None if plain.empty else str(plain.idxmin())

    def paired(self, model: str, other: str, trial: str | None = None) -> dict[str, float]:
        """The first model's MAE less the other's, with a 95 % interval from resampling batches."""
        rows = self.rows[self.rows["trial"] == (trial or self.trials[0])]
        errors = (rows["predicted"] - rows["truth"]).abs()
        by_batch = errors.groupby([rows["model"], rows["batch"]], observed=True).agg(
            ["sum", "size"]
        )
        gaps = (by_batch.loc[model, "sum"] - by_batch.loc[other, "sum"]).to_numpy()
        sizes = by_batch.loc[model, "size"].to_numpy()
        drawn = np.random.default_rng(0).integers(len(gaps), size=(4000, len(gaps)))
        low, high = np.percentile(gaps[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5])
        ends = (low, high) if len(gaps) > 2 else (np.nan, np.nan)
        return dict(
            zip(("difference", "low", "high"), (gaps.sum() / sizes.sum(), *ends), strict=True)
        )

    def summary(self) -> dict[str, Any]:
        """Fit for JSON. `models.baseline` repeats the best plain one, with its `name`."""

        def plain(values: Any) -> dict[str, Any]:
            return {k: float(v) if np.isfinite(v) else None for k, v in dict(values).items()}

        trials = {
            trial: {model: plain(row) for model, row in self.scores.loc[trial].iterrows()}
            for trial in self.trials
        }
        fits = self.fits.groupby("model")[["trust", "seconds"]].mean()
        models = {m: row | plain(fits.loc[m]) for m, row in trials.pop(self.trials[0]).items()}
        if self.baseline:
            models["baseline"] = {"name": self.baseline} | models[self.baseline]
        others = [m for m in self.table.index if m != "default" and "default" in models]
        return {
            "format_version": FORMAT_VERSION,
            "task": self.task.name,
            "experiment": self.name,
            "simulated": self.simulated,
            "unit": self.task.outputs[0].unit,
            "split": self.split,
            "left_out": self.left_out,
            "seeds": self.rows["seed"].nunique(),
            "level": LEVEL,
            "trial": self.trials[0],
            "models": models,
            "default_less": {other: plain(self.paired("default", other)) for other in others},
            "other_trials": trials,
            "notes": list(self.notes),
        }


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
    """Train each of `models` anew for each fold and seed, and score it on what was left out.

    By default they are `default`, `paper` and the plain baselines. The folds are as in
    `outer_folds`; with `test`, all of `experiment` trains and that one is scored. `workers` and
    `scheduler` are as for a sweep. An interrupted evaluation keeps its finished fits.
    """
    chosen, notes = get_task(task), []
    specs = list(dict.fromkeys(models or ("default", "paper", *chosen.baselines)))
    made = {spec: chosen.make(spec) for spec in specs}
    if not 1 <= seeds <= 100:
        raise InputError(f"--seeds must be from 1 to 100, not {seeds}.")
    experiment = chosen.answerable(read_experiment(experiment, progress=progress))
    if not models and not chosen.usable(experiment):
        del made["paper"]
        notes.append("The paper's model is left out: it needs photos.")
    sets = [experiment]
    if test is None:
        split = split.lower()
        plan = outer_folds(experiment, split, folds, groups_out, train_groups)
        asked = np.isin(np.arange(len(experiment)), chosen.calibration(experiment).moments.piece)
        idle = [f for f in plan if not (asked[f.test].any() and asked[f.train].any())]
        notes += [f"Nothing can be scored with {'; '.join(f.left_out)} left out." for f in idle]
        if not (plan := [f for f in plan if asked[f.test].any() and asked[f.train].any()]):
            raise InputError(f"{notes[-1]} Only one {split} has {chosen.needs}.")
        left_out, masks = [f.left_out for f in plan], [(f.train, f.test) for f in plan]
    else:
        sets.append(chosen.answerable(read_experiment(test, progress=progress)))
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
    identity = (
        [each.digest for each in sets],
        task,
        list(made),
        seeds,
        left_out,
        train_groups,
        inner_folds,
    )
    with resumable(identity) as folder:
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
    step = Step(
        "Training and scoring", f"{len(to_do)} fits to do", len(jobs) - len(to_do), len(jobs)
    )
    progress(step)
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
        questions = every.suited_to(forecaster)
        if not len(moments := questions.moments):
            continue
        answers = model.answer((questions.seen or job.test).blind(), moments)
        known = moments.time, moments.until, task.stage(questions), by_output(questions.truth)[:, 0]
        ends = (answers[name + end] for end in ENDS)
        parts.append(np.column_stack([*known, *ends, answers["outside"] != ""]))
        trials.append(trial)
        pieces.append(moments.piece)
    return {
        "fit": fit,
        "trials": np.array(trials),
        "counts": np.array([len(part) for part in parts]),
        "piece": np.concatenate(pieces),
        "numbers": np.concatenate(parts),
    }


def _labelled(job: _Job, result: dict[str, Any]) -> pd.DataFrame:
    labels = {
        "model": job.model,
        "seed": job.seed,
        "fold": job.fold,
        "trial": np.repeat(result["trials"].astype(object), result["counts"]),
        **{
            column: job.test[name].astype(object)[result["piece"]]
            for column, name in (("batch", "batch"), ("condition", "condition"), ("piece", "name"))
        },
    }
    return pd.DataFrame(labels | dict(zip(_NUMBERS, result["numbers"].T, strict=True)))
