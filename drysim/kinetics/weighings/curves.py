"""Drying curves from a lab's files: long or wide, one sheet or many."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.tables import Sheet, read_sheets, words
from drysim.kinetics.columns import conditions_in_name, own_name, role
from drysim.kinetics.curves import Curve
from drysim.kinetics.grouping import describe_conditions, unique_names
from drysim.kinetics.moisture import as_moisture_ratio
from drysim.kinetics.timeline import elapsed, fill_down
from drysim.kinetics.uncertainty import Rows
from drysim.kinetics.weighings.layout import Layout, ReadOptions, Series, as_list
from drysim.kinetics.weighings.samples import (
    LEAST_POINTS,
    find_samples,
    split_at_restarts,
    split_by_conditions,
)
from drysim.physics.rate_law import CONDITIONS

MAX_CURVES = 1000


def _raw_curve(series: Series, rows: Rows, sample_rows: Rows) -> tuple[Curve, dict[str, float]]:
    """A curve of the values as they are in the file, and the sample's constants."""
    time = elapsed(series.timeline, rows, series.values[rows])
    order = np.argsort(time, kind="stable")
    conditions: dict[str, float | Array] = {}
    known: dict[str, float] = {}
    for name, given in series.quantities.items():
        if not isinstance(given, np.ndarray):
            (conditions if name in CONDITIONS else known)[name] = given
        elif name in CONDITIONS:
            own = given[rows[order]]
            own = (
                series.filled_conditions[name][rows[order]]
                if np.isnan(own).all()
                else fill_down(own)
            )
            # Thickness measured along a run is shrinkage, which the curve already holds.
            conditions[name] = float(own[0]) if name == "thickness" or not np.ptp(own) else own
        else:
            own = given[rows] if not np.isnan(given[rows]).all() else given[sample_rows]
            own = np.unique(own[~np.isnan(own)])
            if len(own) != 1:
                raise InputError(
                    f"it has {len(own)} values of {name.replace('_', ' ')}, and needs one. If "
                    "these rows are several samples, add a column that names them."
                )
            known[name] = float(own[0])
    values = series.values[rows[order]]
    return Curve("", time[order], values, conditions, time_unit=series.timeline.unit), known


def _runs(series: Series, samples: list[Rows]) -> Iterator[tuple[Rows, Rows, bool, int]]:
    """Each run's rows, its sample's rows, whether conditions set it apart, and its repeat."""
    weighed, timed = ~np.isnan(series.values), ~np.isnan(series.timeline.seconds)
    if (weighed & ~timed).any():
        series.timeline.column.refuse(
            np.argmax(weighed & ~timed), "is missing its time. Add it, or clear the row."
        )
    for sample_rows in samples:
        if not len(rows := sample_rows[weighed[sample_rows]]):
            continue
        settings = split_by_conditions(series, rows)
        for setting in settings:
            repeats = split_at_restarts(series, setting)
            for number, run in enumerate(repeats, 1):
                yield run, sample_rows, len(settings) > 1, number if len(repeats) > 1 else 0


def _sheet_curves(sheet: Sheet, options: ReadOptions, prefix: str) -> list[Curve]:
    layout = Layout(sheet, options)
    basis, all_series = layout.series()
    samples = find_samples(layout, all_series[0])
    _check_count(len(samples.rows) * len(all_series), sheet.source)
    notes = [layout.describe(all_series), *sheet.notes]
    if blank := sum(int(np.isnan(series.values).sum()) for series in all_series):
        notes.append(f"{sheet.source}: empty values are left out ({blank}).")

    curves = []
    for series in all_series:
        header = own_name(series.column) if len(all_series) > 1 else ""
        written = conditions_in_name(sheet.name) | conditions_in_name(series.column.header)
        for rows, sample_rows, set_apart, repeat in _runs(series, samples.rows):
            product, sample, replicate = samples.names(rows[0])
            stem = " ".join(
                filter(None, [prefix, "" if product in sample else product, sample, header])
            )
            name = stem or sheet.name
            try:
                if len(set(series.timeline.seconds[rows[:1000]])) < LEAST_POINTS:
                    raise InputError(
                        f"it has fewer than {LEAST_POINTS} times, from row "
                        f"{series.column.rows[rows[0]]}. Add weighings, or check its name."
                    )
                raw, known = _raw_curve(series, rows, sample_rows)
                raw = replace(raw, conditions={**written, **raw.conditions})
                if set_apart:
                    name = f"{stem} {describe_conditions([raw])}".strip()
                if replicate := " ".join(filter(None, [replicate, str(repeat or "")])):
                    name, raw = f"{name} #{replicate}", replace(raw, replicate_of=stem)
                raw = replace(raw, name=name, product=product, notes=tuple(notes))
                curves.append(as_moisture_ratio(raw, basis, known))
            except InputError as error:
                if str(error).startswith(sheet.source):
                    raise
                raise InputError(f"{sheet.source}, curve '{name}': {error}") from None
            _check_count(len(curves), sheet.source)
    return curves


def _check_count(count: int, source: str) -> None:
    if count > MAX_CURVES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_CURVES} curves. Split it, or name the "
            "column that tells samples apart with --sample."
        )


def _has_time(sheet: Sheet, options: ReadOptions) -> bool:
    if options.time:
        return any(column.words == words(options.time) for column in sheet.columns)
    times = [column for column in sheet.columns if role(column) == "time"]
    return any(len(set(column.sample)) >= LEAST_POINTS for column in times)


def read_curves(source: str | Path | Iterable[str | Path], **options: Any) -> list[Curve]:
    """The drying curves in one or more CSV, TSV or Excel files.

    Plain English headers with units need no options. The options are the fields of `ReadOptions`,
    which are those of `drysim fit`. Each curve's `notes` say how its file was understood.
    """
    known = [field.name for field in fields(ReadOptions)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"There is no option '{unknown[0]}'. {suggest(unknown[0], known)}")
    chosen = ReadOptions(**options)
    paths = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not paths:
        raise InputError("Name at least one file of weighings.")
    sheets = [sheet for path in paths for sheet in read_sheets(path, chosen.encoding)]
    if wanted := [name.casefold() for name in as_list(chosen.sheets)]:
        present = [sheet.name.casefold() for sheet in sheets]
        if absent := [name for name in wanted if name not in present]:
            raise InputError(f"No sheet '{absent[0]}' holds a table. {suggest(absent[0], present)}")
        sheets = [sheet for sheet in sheets if sheet.name.casefold() in wanted]
    timed = [sheet for sheet in sheets if _has_time(sheet, chosen)] or sheets[:1]

    by_sheet = [
        _sheet_curves(sheet, chosen, _prefix(sheet) if len(timed) > 1 else "") for sheet in timed
    ]
    curves = [curve for found in by_sheet for curve in found]
    _check_count(len(curves), str(paths[0]))
    skipped = tuple(
        f"{s.source} has no time column, and is left out." for s in sheets if s not in timed
    )
    names = unique_names([curve.name for curve in curves])
    return [
        replace(c, name=n, notes=(*c.notes, *skipped)) for c, n in zip(curves, names, strict=True)
    ]


def _prefix(sheet: Sheet) -> str:
    """A sheet's name, to go before its curves' names unless it repeats the first of them."""
    names = [cell for c in sheet.columns if role(c) == "sample" for cell in c.sample[:1]]
    return "" if any(words(name) == words(sheet.name) for name in names) else sheet.name
