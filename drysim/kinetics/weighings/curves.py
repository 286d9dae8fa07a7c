"""Drying curves from a lab's files: long or wide, one table or many."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import pairwise
from typing import Any

import numpy as np

from drysim.checks import check_choice, check_number, checks_keywords
from drysim.errors import InputError
from drysim.io.tables import QUANTITIES, UNITS, Sheet, TableSource, read_sheets, words
from drysim.io.tables.headers import conditions_in_name
from drysim.io.tables.refusals import TableError, advised
from drysim.io.tables.source import ColumnName, Sources, as_list, with_layout
from drysim.kinetics.curves import Curve
from drysim.kinetics.grouping import describe_conditions, unique_names
from drysim.kinetics.moisture import as_moisture_ratio
from drysim.kinetics.weighings.run_curve import raw_curve
from drysim.kinetics.weighings.samples import LEAST_POINTS, find_runs
from drysim.kinetics.weighings.series import BASES, GIVEN, Reading, own_name
from drysim.kinetics.weighings.titles import name_by_titles

MAX_CURVES = 1000
Given = float | str | None


@checks_keywords
def read_curves(
    source: Sources,
    *,
    time: ColumnName | None = None,
    time_unit: str | None = None,
    values: ColumnName | Sequence[ColumnName] | None = None,
    basis: str | None = None,
    product: ColumnName | None = None,
    sample: ColumnName | None = None,
    replicate: ColumnName | None = None,
    start: str | float | None = None,
    from_min: float | None = None,
    to_min: float | None = None,
    temperature_c: Given = None,
    thickness_mm: Given = None,
    speed_m_s: Given = None,
    humidity_pct: Given = None,
    tare_g: Given = None,
    dry_mass_g: Given = None,
    initial_mass_g: Given = None,
    initial_moisture_wb: Given = None,
    initial_moisture_db: Given = None,
    equilibrium_moisture_db: Given = None,
    sheets: str | Sequence[str] | None = None,
    cell_range: str | None = None,
    header_row: int | None = None,
    time_across: bool | None = None,
    headers: Mapping[ColumnName, str] | None = None,
    units: Mapping[ColumnName, str] | None = None,
    ignore: ColumnName | Sequence[ColumnName] | None = None,
    encoding: str | None = None,
) -> list[Curve]:
    """Read drying curves from tables of weighings.

    Plain headers with units need no options. A column is named by its header, its number from 1 or
    its letter. A condition or constant is one number for all curves, or the header or letter of
    its column, whose own unit comes before the keyword's.

    Parameters
    ----------
    source : str, path, pandas.DataFrame or TableSource, or several
        Delimited text, workbooks (.xlsx, .xls, .ods) or tables in memory.
    time : str or int, optional
        The column of time.
    time_unit : {"s", "min", "h", "d"}, optional
        Its unit, if the header states none.
    values : str, int or sequence of them, optional
        The columns of mass or moisture.
    basis : {"mass", "loss", "db", "wb", "ratio"}, optional
        What they hold: mass, weight loss since the start, moisture on the dry or the wet basis, or
        the moisture ratio.
    product, sample, replicate : str or int, optional
        The columns that name the product or treatment, the sample and the replicate.
    start : str or float, optional
        When drying began: a clock time, a date and time, or a number [the time column's unit].
        Earlier rows are left out.
    from_min, to_min : float, optional
        Keep only the weighings from and up to these times after the start [min].
    temperature_c : float or str, optional
        Air temperature [°C].
    thickness_mm : float or str, optional
        A piece's whole thickness or diameter [mm].
    speed_m_s : float or str, optional
        Air speed [m/s].
    humidity_pct : float or str, optional
        Relative humidity [%].
    tare_g : float or str, optional
        The mass of the dish, to take off each weighing [g].
    dry_mass_g, initial_mass_g : float or str, optional
        The bone-dry mass and the mass at time 0, without the dish [g].
    initial_moisture_wb, initial_moisture_db : float or str, optional
        The initial moisture, on the wet or the dry basis [kg/kg].
    equilibrium_moisture_db : float or str, optional
        Me, to fit (M - Me) / (M0 - Me) [kg/kg].
    sheets : str or sequence of str, optional
        The sheets to read. This and the rest are the layout of every source.
    cell_range : str, optional
        The cells to read, such as ``"B3:F40"``.
    header_row : int, optional
        The row of the header, from 1; or 0 if there is none.
    time_across : bool, optional
        Whether the times run along the top row, with a row for each sample.
    headers, units : mapping, optional
        A header or a unit for a column, in place of its own: ``{"B": "g"}``.
    ignore : str, int or sequence of them, optional
        Columns to leave out.
    encoding : str, optional
        Of a text file that is not in UTF-8, UTF-16 or Windows-1252.

    Returns
    -------
    list of Curve
        One for each run. Its `notes` say how its file was understood, and what was left out.

    Raises
    ------
    InputError
        If a table could be read in two ways, or many of its rows are bad. The message shows the top
        of the table and, where some are found, keywords with which it is read.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"Time (min)": [0, 30, 60], "Weight loss (%)": [0, 20, 40]})
    >>> (curve,) = read_curves(table, initial_moisture_wb=0.8)
    >>> curve.moisture_ratio.round(2)
    array([1.  , 0.75, 0.5 ])
    """
    options = locals() | {"source": as_list(source)}
    if not options["source"]:
        raise InputError("Name at least one file of weighings.")
    if initial_moisture_wb is not None and initial_moisture_db is not None:
        raise InputError("Give the initial moisture on one basis, not on both.")
    options["basis"] = basis and check_choice("basis", basis, BASES)
    for name in ("from_min", "to_min"):
        if options[name] is not None:
            check_number(f"--{name.replace('_', '-')}", options[name], 0)
    return advised(_read_curves, **options)


def _number_or_column(name: str, given: Any) -> Given:
    quantity = QUANTITIES[name]
    try:
        number = float(given.replace(",", ".") if isinstance(given, str) else given)
    except (TypeError, ValueError):
        return given
    unit = UNITS[quantity.dimension][quantity.unit]
    low, high = ((limit - unit.zero) / unit.size for limit in (quantity.low, quantity.high))
    hint = "(80 % is 0.8)" * name.endswith("wb")
    return check_number(f"--{GIVEN[name].replace('_', '-')}", number, low, high, hint)


def _read_curves(source: list[Any], **options: Any) -> list[Curve]:
    options |= {key: _number_or_column(name, options[key]) for name, key in GIVEN.items()}
    roles = {name: options[name] for name in ("time", "values", "product", "sample", "replicate")}
    roles |= {name: options[key] for name, key in GIVEN.items() if isinstance(options[key], str)}
    layout = {field.name: options[field.name] for field in fields(TableSource)[1:]}
    sheets = []
    for table in (with_layout(each, **layout) for each in source):
        found = read_sheets(table, is_log=True, roles=roles)
        kept = [sheet for sheet in found if _has_curves(sheet, options)] or found[:1]
        kept[0].grid.notes += [
            f"{s.source}: the table under {s.columns[0]} has no curve; left out."
            for s in found
            if s not in kept
        ]
        sheets += kept
    several = len({id(sheet.grid) for sheet in sheets}) > 1
    curves: list[Curve] = []
    unnamed: list[tuple[Curve, bool]] = []
    name_by_titles(sheets)
    for sheet in sheets:
        curves += _sheet_curves(sheet, options, several, unnamed)
        _check_count(len(curves), sheet)
    _check_not_one_run(unnamed, sheets[0])
    names = unique_names([curve.name for curve in curves])
    return [replace(curve, name=name) for curve, name in zip(curves, names, strict=True)]


def _has_curves(sheet: Sheet, options: Mapping[str, Any]) -> bool:
    is_timed = any(
        len({*c.sample}) > 1 and c.sample[LEAST_POINTS - 1 :] for c in sheet.holding("time")
    )
    return is_timed and bool(sheet.holding("values") or not as_list(options["values"]))


def _check_count(count: int, sheet: Sheet) -> None:
    if count > MAX_CURVES:
        raise sheet.error(
            f" holds more than the limit of {MAX_CURVES} curves. Split it, or name the column that "
            "tells samples apart with --sample."
        )


def _check_not_one_run(parts: Sequence[tuple[Curve, bool]], sheet: Sheet) -> None:
    """Curves that each begin where the one before ended are parts of one run.

    Each is as it was weighed, with whether its time may have started again, as on another day.
    """
    if parts[1:] and all(
        part.moisture_ratio[0] <= 1.02 * before.moisture_ratio[-1]
        and (is_daily or part.time[0] >= before.time[-1])
        for (before, _), (part, is_daily) in pairwise(parts)
    ):
        raise sheet.error(
            f": '{parts[1][0].name}' begins where '{parts[0][0].name}' ended, so they may be parts "
            "of one run. If so, put them in one table, with a column Day beside a clock. If not, "
            "name them in a column Sample."
        )


def _sheet_curves(
    sheet: Sheet, options: Mapping[str, Any], several: bool, unnamed: list[tuple[Curve, bool]]
) -> Iterator[Curve]:
    """Those of the first column that no label names also go into `unnamed`, as weighed."""
    reading, curves = Reading(sheet, options), list[Curve]()
    first_names = [words(c.sample[0]) for c in sheet.holding("sample")]
    prefix = sheet.name * (several and words(sheet.name) not in first_names)
    headings = sheet.headings(reading.columns, list(reading.used))
    for series, heading in zip(reading.series, headings, strict=True):
        column = series.column
        column.list_rows(column.is_blank & ~np.isnan(series.timeline.seconds), "is empty")
        header = own_name(column) if len(reading.series) > 1 or sheet.block else ""
        header = header if heading in column.header else f"{heading} {header}".strip()
        title = sheet.title or f"{sheet.block or ''}" * (not header and not sheet.holding("sample"))
        written: dict[str, float] = {}
        for text in (sheet.name, sheet.title, heading, column.group, column.header):
            written |= conditions_in_name(text)
        runs = find_runs(reading, series)
        _check_count(len(curves) + len(runs), sheet)
        for run in runs:
            product = run.product * (run.product not in run.sample or run.product[:1].isdigit())
            stem = " ".join(filter(None, [prefix, title, product, run.sample, header]))
            name = stem or sheet.name
            try:
                raw, basis, known = raw_curve(series, run, options)
                raw = replace(raw, conditions=written | {**raw.conditions})
                if run.set_apart:
                    name = f"{stem} {describe_conditions([raw])}".strip()
                if run.replicate:
                    name, raw = f"{name} #{run.replicate}", replace(raw, replicate_of=stem)
                is_named = run.sample or sheet.holding("product") or series is not reading.series[0]
                if not is_named:
                    is_daily = series.timeline.origin != "start" or "day" in words(name)
                    unnamed.append((replace(raw, name=name), is_daily))
                curves.append(
                    as_moisture_ratio(replace(raw, name=name, product=run.product), basis, known)
                )
            except TableError:
                raise
            except InputError as error:
                raise sheet.error(f", curve '{name}': {error}") from None
    notes = reading.describe()
    return (replace(curve, notes=(*notes, *curve.notes)) for curve in curves)
