"""The table of weighings, as each piece's moisture ratio over time."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.io.tables.times import TIME_UNITS
from drysim.kinetics.columns import MASS_UNITS, PERCENT, fraction, no_unit, role
from drysim.kinetics.timeline import elapsed, read_timeline
from drysim.ml.experiment.sheets import Records
from drysim.physics.moisture import dry_basis

_BASES = ("ratio", "db", "wb", "mass")
_PLAUSIBLE_RATIO = (-0.1, 1.3)


def read_weighings(table: Records, piece: Index, pieces: pd.DataFrame) -> pd.DataFrame:
    """`piece` is each row's index in `pieces`, which has `dry_mass` and `start_moisture_wb`."""
    basis = next((b for b in _BASES if any(role(c) == b for c in table.sheet.columns)), None)
    column = table.find(lambda c: role(c) == basis)
    if not column:
        raise InputError(
            f"{table.source} needs a column mass_g, moisture_ratio, moisture_db or moisture_wb. "
            f"{table.sheet.listing}"
        )
    values = column.numbers()
    time = _times(table, piece, values)
    if (untimed := np.isnan(time) & ~np.isnan(values)).any():
        raise InputError(f"{table.where(np.argmax(untimed))} has no time. Fill it in.")

    def at_start(values: Array) -> Array:
        return (
            pd.Series(np.where(time == 0, values, np.nan)).groupby(piece).transform("mean").values
        )

    def refuse(rows: NDArray[np.bool_], problem: str) -> None:
        if rows.any():
            row = np.argmax(rows)
            name = pieces["batch"][piece[row]] + "/" + pieces["name"][piece[row]]
            raise InputError(f"{table.where(row)}: piece '{name}' {problem}")

    given, stated = ~np.isnan(values), dry_basis(pieces["start_moisture_wb"].to_numpy()[piece])
    if basis == "mass":
        if (unit := column.unit(MASS_UNITS)) is None:
            raise no_unit(column, "mass_g")
        mass = values * unit - np.nan_to_num(table.quantity("tare"))
        dry = pd.Series(table.quantity("dry_mass")).groupby(piece).transform("mean")
        dry = dry.fillna(pd.Series(pieces["dry_mass"].to_numpy()[piece]))
        values = mass / dry.fillna(pd.Series(at_start(mass) / (1 + stated))).to_numpy() - 1
        refuse(
            given & np.isnan(values),
            "has no dry mass. Give dry_mass_g with the pieces, or initial_moisture_wb and a "
            "weighing at time 0.",
        )
    elif basis == "wb":
        values = np.asarray(dry_basis(fraction(column, values)))
    else:
        values = values * (column.unit(PERCENT) or 1)
    if basis != "ratio":
        start = at_start(values)
        values = values / np.where(np.isnan(start), stated, start)
        refuse(
            given & np.isnan(values),
            "has no weighing at time 0. Add one, or give initial_moisture_wb with the batches.",
        )
    low, high = _PLAUSIBLE_RATIO
    refuse(
        (values < low) | (values > high),
        f"has a moisture ratio outside {low} to {high}. Check this value, its unit, the first "
        "weighing and the dry mass.",
    )
    return pd.DataFrame({"piece": piece, "time": time, "moisture_ratio": values})[given]


def _times(table: Records, piece: Index, values: Array) -> Array:
    columns = table.all(lambda c: role(c) == "time")
    if not columns:
        raise InputError(f"{table.source} needs a column such as time_min. {table.sheet.listing}")
    if all(column.kind == "number" and not column.unit(TIME_UNITS) for column in columns):
        raise no_unit(columns[0], "time_min")
    timeline = read_timeline(columns, None)
    time = timeline.seconds.copy()
    if timeline.origin != "start":
        known = np.flatnonzero(~np.isnan(time + values))
        for rows in pd.Series(known).groupby(piece[known]).agg(list):
            time[rows] = elapsed(timeline, np.array(rows), values[rows])
    return time
