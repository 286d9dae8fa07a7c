"""The result of an evaluation: every prediction on held-out data, and the scores of those."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drysim.checks import check_choice
from drysim.ml.model import LEVEL
from drysim.ml.task import Task

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Evaluation:
    """The scores of models on held-out data, from `evaluate`.

    Attributes
    ----------
    task : Task
        What was predicted: its `name`, and its `outputs` with their units.
    name : str
        Of the experiment.
    simulated : bool
        Whether any of the data are simulated.
    split : str
        "batch", "condition" or "test".
    left_out : list of list of str
        The groups that each fold left out.
    rows : pandas.DataFrame
        A row for each held-out sample: its `model`, `seed`, `fold`, `trial`, `batch`, `condition`
        and `piece`; `time_s`, `until_s` and `stage`; the `truth`, what was `predicted` and the
        `low` and `high` of its 90 % interval, in the output's unit; and `outside`, which is 1 if an
        input lay outside those of training.
    fits : pandas.DataFrame
        By `model`, `seed` and `fold`: the blending weight (`trust`), and processor `seconds`.
    notes : tuple of str
        What a reader of the scores should know.
    """

    task: Task
    name: str
    simulated: bool
    split: str
    left_out: list[list[str]]
    rows: pd.DataFrame
    fits: pd.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def trials(self) -> list[str]:
        """The names of the kinds of query that were scored. The first is the headline."""
        return list(self.rows["trial"].unique())

    @cached_property
    def scores(self) -> pd.DataFrame:
        """By trial and model: `mae`, `rmse`, `r2`, `coverage`, `width` and the share `outside`.

        Each is a mean over the seeds. `mae_sd` and `rmse_sd` are standard deviations between them.
        """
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
        """The plain baseline with the least mean absolute error, if any was scored."""
        plain = self.table["mae"][self.table.index.isin(self.task.baselines)]
        return None if plain.empty else str(plain.idxmin())

    def paired(self, model: str, other: str, trial: str | None = None) -> dict[str, float]:
        """Compare two models' mean absolute errors on the same samples.

        Parameters
        ----------
        model, other : str
            As in the index of `table`.
        trial : str, optional
            One of `trials`. By default the first.

        Returns
        -------
        dict
            `difference`, the first model's error less the other's, and the `low` and `high` of its
            95 % bootstrap interval over batches, in the output's unit. With under three batches the
            interval is NaN.
        """
        trial = check_choice("trial", trial or self.trials[0], self.trials)
        rows = self.rows[self.rows["trial"] == trial]
        model, other = (check_choice("model", m, rows["model"].unique()) for m in (model, other))
        errors = (rows["predicted"] - rows["truth"]).abs()
        by_batch = errors.groupby([rows["model"], rows["batch"]], observed=True)
        sums, sizes = by_batch.sum(), by_batch.size().loc[model].to_numpy()
        gaps = (sums.loc[model] - sums.loc[other]).to_numpy()
        drawn = np.random.default_rng(0).integers(len(gaps), size=(4000, len(gaps)))
        low, high = np.percentile(gaps[drawn].sum(axis=1) / sizes[drawn].sum(axis=1), [2.5, 97.5])
        low, high = (low, high) if len(gaps) > 2 else (np.nan, np.nan)
        return {"difference": gaps.sum() / sizes.sum(), "low": low, "high": high}

    def summary(self) -> dict[str, Any]:
        """The scores as plain values, fit for JSON.

        Returns
        -------
        dict
            `models` has each one's headline scores, and `models["baseline"]` repeats the best plain
            one with its `name`. `default_less` has `paired` for the default and each other model,
            and `other_trials` the remaining scores.
        """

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
