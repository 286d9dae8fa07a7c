"""Which rows of a long table belong to which run, and what tells the runs apart."""

from collections import Counter
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array, Index
from drysim.io.tables import Column
from drysim.io.tables.spelling import word_set
from drysim.kinetics.weighings.series import Reading, Series

LEAST_POINTS = 3
_MAX_LEVELS = 50
_MOST_STAGES = 4
_SETTINGS = ("", "power")
"""The quantities of columns that may be a setting which changes in a run."""
_REMARKS = word_set(
    "note notes remark remarks comment comments observations final operator analyst technician "
    "initials slices pieces"
)


@dataclass
class Run:
    """Its `rows` with a value, and all rows of its sample. `set_apart` is by conditions alone."""

    rows: Index
    sample_rows: Index
    product: str
    sample: str
    replicate: str
    set_apart: bool


def _groups(keys: list[Any], rows: Index) -> list[Index]:
    """The `rows` with each distinct combination of keys, in order of first appearance."""
    if not keys:
        return [rows]
    codes = np.zeros(len(rows), dtype=np.int64)
    for key in keys:
        own, distinct = pd.factorize(key[rows], use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    order = np.argsort(codes, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(codes[order])) + 1)


def _split(series: Series, rows: Index, keys: list[Any]) -> list[Index]:
    """Rows under one name are several runs if each level of the keys has its own start, or if
    their values zigzag less apart than together."""
    some, most = rows[:: len(rows) // 10_000 + 1], min(len(rows) // LEAST_POINTS, _MAX_LEVELS)
    keys = [key for key in keys if 1 < len(pd.unique(key[some])) <= most]
    groups, time = _groups(keys, rows), series.timeline.seconds
    if len(groups) == 1 or min(map(len, groups)) < LEAST_POINTS:
        return [rows]

    def zigzag(own: Index) -> float:
        if series.timeline.origin in ("start", "epoch"):
            own = own[np.argsort(time[own], kind="stable")]
        return float(np.abs(np.diff(series.values[own])).sum())

    same_start = np.ptp([np.nanmin(time[group]) for group in groups]) == 0
    falls = [np.ptp(series.values[each]) for each in (rows, *groups)]
    are_runs = min(falls) > 0.1 * falls[0] and zigzag(rows) > 1.25 * sum(map(zigzag, groups))
    return groups if same_start or are_runs else [rows]


def _excursions(values: Array, jumps: Index) -> list[int]:
    """The jumps that only leave the curve or come back to it, as when the pan is lifted."""
    span, found, start = np.ptp(values), [], 0
    sudden = np.flatnonzero(np.abs(np.diff(values)) > 0.2 * span)
    for jump in jumps.tolist():
        left_at = sudden[(sudden > start) & (sudden < jump)]
        dried = (values[left_at] - values[jump + 1]) / span
        is_return = ((dried > -0.03) & (dried < 0.3)).any()
        back = next(iter(sudden[sudden > jump]), jump)
        is_level = back > jump and np.ptp(values[jump + 1 : back + 1]) < 0.05 * span
        if is_return or (is_level and abs(values[back + 1] - values[jump]) < 0.3 * span):
            found.append(jump)
        else:
            start = jump + 1
    return found


def _split_at_restarts(series: Series, rows: Index) -> list[Index]:
    """Runs stacked with no names: each from the same start, or from a fresh sample."""
    time, values = series.timeline.seconds[rows], series.values[rows]
    jumps = np.diff(values) * (-1 if series.basis == "loss" else 1) > 0.5 * np.ptp(values)
    jumps[_excursions(values, np.flatnonzero(jumps)[:_MAX_LEVELS])] = False
    is_elapsed = series.timeline.origin == "start"
    cuts = np.flatnonzero(np.diff(time) < 0 if is_elapsed else jumps)
    runs, starts = np.split(rows, cuts + 1), time[[0, *cuts + 1]]
    is_fresh = np.ptp(starts) == 0 or (
        jumps[cuts].all() and (not is_elapsed or np.ptp(starts) < 0.15 * np.ptp(time))
    )
    is_whole = all(len(run) >= LEAST_POINTS and np.ptp(series.values[run]) > 0 for run in runs)
    return runs if is_fresh and is_whole else [rows]


def _labels(column: Column) -> pd.Categorical:
    """Where a treatment is written in every row, rows with none are a treatment of their own."""
    is_blank, labels = column.cells == "", column.labels.copy()
    in_every_row = is_blank.mean() < 0.65 or (~is_blank[1:] & ~is_blank[:-1]).any()
    if column.quantity in ("product", "") and is_blank.sum() >= LEAST_POINTS and in_every_row:
        labels[is_blank] = np.nan
    return labels


def _level(column: Column, labels: pd.Categorical, rows: Index) -> str | None:
    """What an unknown column says of a whole run: one value, or a schedule of a few."""
    codes = labels.codes[rows]
    stages = codes[np.append(True, np.diff(codes) != 0)]
    if len(stages) > _MOST_STAGES and len({*stages}) == 2:  # On and off.
        stages = np.unique(stages)
    may_change = column.quantity in _SETTINGS and len(rows) >= 3 * len(stages)
    if len(stages) > (_MOST_STAGES if may_change else 1):
        return None
    level = "-".join(str(labels.categories[code]) for code in stages if code >= 0)
    return f"{column.header} {level}" if column.kind == "number" and level else level


def _logged_levels(column: Column, runs: list[Run]) -> list[str | None] | None:
    """Of a setting that was logged with a ripple: each run's level, if it holds one."""
    if column.kind != "number" or column.quantity not in _SETTINGS:
        return None
    cells = (pd.Series(column.cells[run.rows[:: len(run.rows) // 200 + 1]]) for run in runs)
    values = [pd.to_numeric(own.str.replace(",", "."), errors="coerce") for own in cells]
    middles, ripple = np.array([own.median() for own in values]), max(own.std() for own in values)
    if not 0 < ripple < 0.03 * np.abs(middles).max():
        return None
    alike = np.abs(middles - middles[:, None]) < np.maximum(4 * ripple, 0.1 * np.abs(middles))
    return [f"{column.header} {middles[row.argmax()]:.3g}" for row in alike]


def _counter(columns: list[Column]) -> list[Column]:
    """Beside names such as `control`, the one column that merely counts their samples."""
    numbered = [column for column in columns if column.kind == "number"]
    if len(numbered) != 1 or len(columns) < 2:
        return []
    counts = sorted(int(label) for label in numbered[0].labels.categories if label.isdigit())
    return numbered if counts and counts[-1] - counts[0] < len(counts) else []


def find_runs(reading: Reading, series: Series) -> list[Run]:
    """Runs are told apart by names, by conditions, by any other column and by a fresh start."""
    sheet, everything = reading.sheet, np.arange(len(series.values))
    labels = {}
    for kind in ("product", "sample", "replicate"):
        found = [c for c in sheet.holding(kind) if c.role] or sheet.holding(kind)
        # An "id" that differs in every row counts rows, not samples.
        labels[kind] = [c for c in found if len(c.labels.categories) < len(everything)]
        reading.used |= dict.fromkeys(labels[kind], f"the {kind}")
    if not labels["replicate"] and (counter := _counter(labels["sample"])):
        labels["sample"].remove(*counter)
        labels["replicate"] = counter
    read = cache(_labels)
    named = [read(column).codes for kind in labels.values() for column in kind]
    # A sample's own masses, dates and remarks describe it, and are no treatment.
    others = [
        c for c in sheet.columns
        if reading.used.get(c, "a treatment") == "a treatment" and c.kind in ("number", "text")
        and len(set(c.sample)) + (c.cells == "").any() > 1
        and c.quantity not in ("tare", "dry_mass", "initial_mass") and not {*c.words} & _REMARKS
    ]  # fmt: skip
    discrete = [c for c in others if len(set(c.sample)) < _MAX_LEVELS]
    runs = []
    for sample in _groups(named, everything):
        rows = sample[~np.isnan(series.values[sample])]
        parts = _split(series, rows, [*series.filled_conditions.values()]) if len(rows) else []
        set_apart = len(parts) > 1
        for column in discrete:
            parts = [p for rows in parts for p in _split(series, rows, [read(column).codes])]
        for part in parts:
            said = ([read(column)[part[0]] for column in kind] for kind in labels.values())
            product, name, count = (" ".join(filter(pd.notna, each)) for each in said)
            repeats = _split_at_restarts(series, part)
            for number, rows in enumerate(repeats, 1):
                replicate = f"{count} {number}".strip() if repeats[1:] else count
                runs.append(Run(rows, sample, product, name, replicate, set_apart))
    has_counts = len({run.replicate for run in runs}) > 1
    if has_counts and len({(run.product, run.sample) for run in runs}) == len(runs):
        for run in runs:  # Each replicate has a sample name of its own.
            stem = run.sample.removesuffix(run.replicate).strip(" _-")
            is_counted = stem != run.sample and not run.sample.isdigit()
            run.sample, run.replicate = (stem, run.replicate) if is_counted else ("", run.sample)
    for column in others if runs[1:] else ():
        levels = _logged_levels(column, runs) or [
            _level(column, read(column), run.rows) if column in discrete else None for run in runs
        ]
        air = series.filled_conditions.values()
        known = [(run.product, *(own[run.rows[0]] for own in air)) for run in runs]
        tells_more = len({*zip(known, levels, strict=True)}) > len({*known})
        # Among replicates that are numbered through, what one alone has is a remark on it.
        numbered = {(run.replicate, own) for run, own in zip(runs, known, strict=True)}
        is_remark = has_counts and len(numbered) == len(runs) and 1 in Counter(levels).values()
        if tells_more and None not in levels and not is_remark:
            reading.used[column] = "a treatment"
            for run, level in zip(runs, levels, strict=True):
                run.product = f"{run.product} {level}".strip()
    return runs
