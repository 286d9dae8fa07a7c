"""Batches side by side."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from drysim.batch import Batch
from drysim.batch.results.summary import INTERVAL, until_dry
from drysim.errors import InputError, suggest
from drysim.plan.goals import Score


def comparison_rows(scores: Mapping[str, Score], baseline: str) -> list[dict[str, Any]]:
    return [
        {"scenario": name}
        | score.figures()
        | {
            f"{objective}_gain": gain
            for objective, gain in score.gains_over(scores[baseline]).items()
        }
        for name, score in scores.items()
    ]


def compared(batches: Mapping[str, Batch], baseline: str | None = None) -> list[dict[str, Any]]:
    """The rows of `compare`, fit for JSON."""
    if not batches:
        raise InputError("There is nothing to compare. Give batches by name.")
    if baseline is not None and baseline not in batches:
        raise InputError(f"There is no batch '{baseline}'. {suggest(baseline, batches)}")
    scores = {name: Score.of(until_dry(batch.scenario)) for name, batch in batches.items()}
    return comparison_rows(scores, next(iter(batches)) if baseline is None else baseline)


def compare(
    batches: Mapping[str, Batch], baseline: str | None = None, *, samples: int = 0
) -> pd.DataFrame:
    """One row for each batch, run until it is dry, with its gains over `baseline` (the first).

    With `samples`, the time gain gets a 90 % interval. Each draw of the materials is run through
    every scenario, so what is uncertain in all of them alike cancels.
    """
    table = pd.DataFrame(compared(batches, baseline)).set_index("scenario").astype(float)
    baseline = next(iter(batches)) if baseline is None else baseline
    if samples:
        times = {name: drawn_times(batch, samples) for name, batch in batches.items()}
        table[["time_gain_low", "time_gain_high"]] = [
            gain_interval(times[name], times[baseline]) or (np.nan,) * 2 for name in batches
        ]
    return table


def drawn_times(batch: Batch, samples: int) -> np.ndarray:
    return np.array([until_dry(one).dry_at.max() for one in batch.scenario.samples(samples)])


def gain_interval(times: np.ndarray, baseline: np.ndarray) -> list[float] | None:
    """Over the draws in which both get dry."""
    both = np.isfinite(times + baseline) & (baseline > 0)
    return np.quantile(1 - times[both] / baseline[both], INTERVAL).tolist() if both.any() else None
