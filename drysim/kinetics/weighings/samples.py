"""Which rows of a long table belong to which sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drysim.io.tables import Column
from drysim.kinetics.uncertainty import Rows
from drysim.kinetics.weighings.layout import Layout, Series

LEAST_POINTS = 3
_MAX_LEVELS = 50


def _groups(keys: list[Any], count: int) -> list[Rows]:
    """The positions of each distinct combination of keys, in order of first appearance."""
    codes = np.zeros(count, dtype=np.int64)
    for key in keys:
        own, distinct = pd.factorize(key, use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def split_by_conditions(series: Series, rows: Rows) -> list[Rows]:
    """Rows under one name are several runs if each setting of the conditions has its own start."""
    settings = [values[rows] for values in series.filled_conditions.values()]
    settings = [one for one in settings if len(pd.unique(one)) <= len(rows) // LEAST_POINTS]
    groups = _groups(settings, len(rows))
    if len(groups) == 1 or min(map(len, groups)) < LEAST_POINTS:
        return [rows]
    time, values = series.timeline.seconds[rows], series.values[rows]
    starts = np.array([time[group].min() for group in groups])
    in_blocks = all(np.ptp(group) < len(group) for group in groups)
    if series.timeline.origin == "start":
        overlap = starts.max() < min(time[group].max() for group in groups)
        early = overlap and starts.max() - time.min() <= 0.15 * np.ptp(time)
    else:
        early = min(values[group].max() for group in groups) > np.median(values)
        early &= max(values[group].min() for group in groups) < np.median(values)
    if np.ptp(starts) == 0 or (early and in_blocks):
        return [rows[group] for group in groups]
    return [rows]


def split_at_restarts(series: Series, rows: Rows) -> list[Rows]:
    """Runs stacked with no names: each rises in time from the same start."""
    time = series.timeline.seconds[rows]
    runs = np.split(rows, np.flatnonzero(np.diff(time) < 0) + 1)
    starts = series.timeline.seconds[[run[0] for run in runs]]
    return runs if np.ptp(starts) == 0 and min(map(len, runs)) >= LEAST_POINTS else [rows]


@dataclass(frozen=True)
class Samples:
    """The rows of each named sample, and the columns that name it."""

    rows: list[Rows]
    labels: dict[str, list[pd.Categorical]]

    def names(self, row: int) -> list[str]:
        """The product, sample and replicate of a row; each may be ''."""
        kinds = self.labels.values()
        return [" ".join(str(one[row]) for one in kind if not pd.isna(one[row])) for kind in kinds]


def _is_factor(column: Column, series: Series, labels: dict[str, list[pd.Categorical]]) -> bool:
    """Whether an unknown column, such as microwave power, sets whole runs apart."""
    time, count = series.timeline.seconds, len(column.cells)
    if not 1 < len(pd.unique(column.cells)) <= min(_MAX_LEVELS, count // LEAST_POINTS) + 1:
        return False
    product, sample, replicate = ([one.codes for one in kind] for kind in labels.values())
    levels = column.labels().codes
    runs = _groups([*product, *sample, *replicate, levels], count)
    start = np.nanmin(time)
    if levels.min() < 0 or not all(len(r) >= LEAST_POINTS and start in time[r] for r in runs):
        return False
    if len(runs) == levels.max() + 1 == len(_groups(product + sample + replicate, count)):
        return False  # One value for each sample describes it, as its initial mass does.
    settings = [
        one for one in series.filled_conditions.values() if len(pd.unique(one)) <= len(runs)
    ]
    known = [*product, *replicate, *settings]
    return len(_groups([*known, levels], count)) > len(_groups(known, count))


def find_samples(layout: Layout, series: Series) -> Samples:
    count = len(series.values)
    labels = {
        kind: [column.labels() for column in layout.holding(kind)]
        for kind in ("product", "sample", "replicate")
    }
    # An "id" that differs in every row counts rows, not samples.
    labels["sample"] = [one for one in labels["sample"] if len(one.categories) < count]
    for column in layout.holding(""):
        if _is_factor(column, series, labels):
            layout.roles[column] = "product"
            heading = f"{column.header} " if column.kind == "number" else ""
            labels["product"].append(column.labels().rename_categories(heading.__add__))
    rows = _groups([one.codes for kind in labels.values() for one in kind], count)
    if labels["sample"] and any(len(one.categories) > 1 for one in labels["replicate"]):
        apart = _groups([one.codes for one in labels["product"] + labels["sample"]], count)
        if len(apart) == len(rows):  # Each replicate has a sample name of its own.
            labels["sample"], labels["replicate"] = [], labels["sample"]
    return Samples(rows, labels)
