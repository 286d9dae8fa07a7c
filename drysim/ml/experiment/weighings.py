"""The table of weighings, as each piece's moisture ratio over time."""

from typing import Literal

import numpy as np
import pandas as pd

from drysim.arrays import Array, Index
from drysim.io.tables.masses import includes_tare, plainest
from drysim.io.tables.times import read_timeline
from drysim.ml.experiment.sheets import Records
from drysim.physics.moisture import dry_basis, moisture_ratio

_BASES: tuple[Literal["ratio", "db", "wb", "mass"], ...] = ("ratio", "db", "wb", "mass")
_PLAUSIBLE_RATIO = (-0.1, 1.3)


def read_weighings(table: Records, piece: Index, pieces: pd.DataFrame) -> pd.DataFrame:
    """`piece` is each row's index in `pieces`, which has `dry_mass` and `start_moisture_wb`."""
    basis = next((name for name in _BASES if table.sheet.holding(name)), _BASES[-1])
    if not (column := table.find(plainest(table.sheet.holding(basis)).__contains__)):
        raise table.sheet.error(
            " needs a column mass_g, moisture_ratio, moisture_db or moisture_wb."
        )
    values, dry = column.si(basis), pieces["dry_mass"].to_numpy()[piece]
    if basis == "mass":
        if includes_tare(column, table.sheet):
            tare = pd.Series(table.quantity("tare")).groupby(piece).ffill()
            values = values - tare.fillna(0).to_numpy()
        own = pd.Series(table.quantity("dry_mass")).groupby(piece).transform("mean").to_numpy()
        dry = np.where(np.isnan(own), dry, own)
    time = _times(table, piece, values)
    given = ~np.isnan(values + time)
    start = pd.Series(np.where(time == 0, values, np.nan)).groupby(piece).transform("mean")
    stated = dry_basis(pieces["start_moisture_wb"].to_numpy()[piece])
    ratio, _ = moisture_ratio(values, basis, start=start, initial_db=stated, dry_mass=dry)
    if (unknown := given & np.isnan(ratio)).any():
        row = np.argmax(unknown)
        problem = (
            "has no weighing at time 0. Add one, or give initial_moisture_wb with the batches."
        )
        if basis == "mass" and np.isnan(dry[row]):
            problem = (
                "has no dry mass. Give dry_mass_g with the pieces, or initial_moisture_wb and a "
                "weighing at time 0."
            )
        name = pieces["batch"][piece[row]] + "/" + pieces["name"][piece[row]]
        column.refuse(row, f"is of piece '{name}', which {problem}")
    low, high = _PLAUSIBLE_RATIO
    odd = given & ((ratio < low) | (ratio > high))
    why, advice = (
        f"gives a moisture ratio outside {low} to {high}",
        "Check its unit, the first weighing and the dry mass.",
    )
    # Noise spoils a weighing here and there, and a wrong dry mass or start most of a piece's.
    count, total = (np.bincount(piece, each)[piece] for each in (odd, given))
    if (spoilt := odd & (count > 1) & (count > total / 2)).any():
        column.refuse(np.argmax(spoilt), f"{why}, as most of that piece's do. {advice}")
    column.leave_out(odd, why, advice)
    return pd.DataFrame({"piece": piece, "time": time, "moisture_ratio": ratio})[given & ~odd]


def _times(table: Records, piece: Index, values: Array) -> Array:
    if not (columns := table.all(lambda column: column.quantity == "time")):
        raise table.sheet.error(" needs a column such as time_min.")
    timeline, known = read_timeline(columns), np.flatnonzero(~np.isnan(values))
    time = timeline.seconds.copy()
    if timeline.origin == "start":
        timeline.column.leave_out(known[np.isnan(time[known])], "gives no time")
        return time
    for rows in map(np.array, pd.Series(known).groupby(piece[known]).agg(list)):
        own = timeline.of(rows, values[rows])
        time[rows] = own - np.nanmin(own, initial=np.inf)
    return time
