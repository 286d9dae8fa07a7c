"""One series of photos: its features, from a table or measured once, and which piece is which."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.errors import InputError
from drysim.io.cache import cache_folder, load_arrays, store_arrays
from drysim.io.tables import words
from drysim.ml.experiment.dataset import FEATURES
from drysim.ml.experiment.description import Photos
from drysim.ml.experiment.sheets import TABLE_SUFFIXES, Records, entries
from drysim.version import __version__
from drysim.vision import Frames, Measured, delta_e_1976, open_frames
from drysim.vision.measurer import measure_with

_KEPT = ["piece", "time_s", "x_px", "y_px", "doubtful", *FEATURES]
_LAB = ["L_mean", "a_mean", "b_mean"]
Arrays = dict[str, NDArray]


def open_series(source: Path, photos: Photos) -> Frames:
    """A folder may hold its own table `times.csv`."""
    times = entries(source, TABLE_SUFFIXES).get("times")
    interval = None if times else photos.interval_s
    return open_frames(source, interval_s=interval, times=times, every_s=photos.every_s)


def remembered(source: Path, photos: Photos, what: str, make: Callable[[], Arrays]) -> Arrays:
    """Arrays from the user's cache, made anew when a file of the series or a setting changes."""
    files = [*(sorted(source.iterdir()) if source.is_dir() else [source])]
    files += [Path(photos.weights)] if photos.weights and Path(photos.weights).exists() else []
    stamps = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
    key = hashlib.sha256(ascii((__version__, what, photos, stamps)).encode()).hexdigest()
    path = cache_folder() / "series" / f"{key[:32]}.npz"
    if not (arrays := load_arrays(path)):
        store_arrays(path, arrays := make())
    return arrays


def measure_series(
    source: Path, photos: Photos, observers: Sequence[Callable[[Measured], None]] = ()
) -> Arrays:
    try:
        result = measure_with(photos.measurer(), open_series(source, photos), observers=observers)
    except InputError as error:
        how = " Its options go in [photos] of experiment.toml." if "--" in str(error) else ""
        raise InputError(f"{source}: {error}{how}") from None
    skipped = [f"{source}: skipped {frame.name}: {frame.reason}." for frame in result.skipped]
    return {"table": result.table[_KEPT].to_numpy(float), "notes": np.array(skipped[:3], dtype=str)}


def as_table(measured: Arrays) -> pd.DataFrame:
    return pd.DataFrame(measured["table"], columns=_KEPT)


def features_of_photos(source: Path, photos: Photos) -> tuple[pd.DataFrame, list[str]]:
    """The table of features, and notes."""
    measured = remembered(source, photos, "features", lambda: measure_series(source, photos))
    return as_table(measured), measured["notes"].tolist()


def features_of_table(path: Path, encoding: str | None) -> pd.DataFrame:
    """As `drysim vision measure` writes it, or with only some columns, as from a colorimeter."""
    table = Records(path, encoding, "piece")
    found = {
        "time_s": table.measure("time", "time", "t", "elapsed"),
        "piece": table.counts("piece"),
    }
    for name in _KEPT[2:]:
        short = [name[0].lower()] if name in _LAB else []
        found[name] = table.numbers(" ".join(words(name)), *short)
    rows = pd.DataFrame(found).fillna({"piece": 1} if np.isnan(found["piece"]).all() else {})
    rows = rows.dropna(subset=list(FEATURES), how="all")
    if rows.empty or rows[["piece", "time_s"]].isna().any(axis=None):
        raise table.sheet.error(" needs piece, time_s and features such as L_mean in every row.")
    rows = rows.sort_values("time_s", kind="stable")
    first = rows.groupby("piece").transform("first")
    changes = {
        "delta_e": pd.Series(delta_e_1976(first[_LAB].values, rows[_LAB].values), rows.index),
        "shrinkage": 1 - rows["area_px"] / first["area_px"],
    }
    return rows.fillna(changes)


def check_all_placed(pieces: pd.DataFrame, rows: pd.DataFrame, source: object) -> None:
    """Places count in reading order, so anything else that passes for a piece shifts them."""
    shown = (rows["time_s"] == rows["time_s"].min()).sum()
    if pieces["place"].notna().any() and shown > len(pieces):
        raise InputError(
            f"The first photo of {source} shows {shown} pieces, and {len(pieces)} are listed, so "
            "their places are in doubt. Look at it with 'drysim vision measure --report'. Name a "
            "grey card as grey_patch in experiment.toml, list every piece, or give x_px and y_px."
        )


def match_places(pieces: pd.DataFrame, first: pd.DataFrame, source: object) -> list[int]:
    """The tracker's number for each of `pieces`, by its `place` or by its `x_px` and `y_px`.

    `first` is indexed by those numbers, and holds each one's first row of features.
    """
    numbers: list[int] = []
    for piece in pieces.itertuples():
        said = f"Piece '{piece.batch}/{piece.name}'"
        if not np.isnan(piece.place):
            number = piece.place
            if number not in first.index:
                raise InputError(
                    f"{said} has place {number:g}, but {len(first)} piece(s) were found in "
                    f"{source}. Look at them with 'drysim vision measure --report'."
                )
        elif not np.isnan(piece.x_px + piece.y_px):
            radii = np.sqrt(first["area_px"] / np.pi)
            away = np.hypot(first["x_px"] - piece.x_px, first["y_px"] - piece.y_px) / radii
            if not (away < 1.5).any():
                raise InputError(
                    f"{said} is at x_px {piece.x_px:g}, y_px {piece.y_px:g}, where no piece was "
                    f"found in {source}. Look at it with 'drysim vision measure --report'."
                )
            near = first.loc[away < 1.5, "time_s"]
            number = away[near.index[near == near.min()]].idxmin()
        elif len(pieces) == 1:
            earliest = first[first["time_s"] == first["time_s"].min()]
            sizes = earliest["area_px"].fillna(1)
            if (sizes > sizes.max() / 3).sum() > 1:
                raise InputError(
                    f"{said} needs a place: {source} shows {len(earliest)} pieces. List them in "
                    "pieces.csv, each with its place."
                )
            number = sizes.idxmax()
        else:
            raise InputError(f"{said} shares {source} with others. Give place, or x_px and y_px.")
        if number in numbers:
            other = pieces["name"].iloc[numbers.index(int(number))]
            raise InputError(f"{said} and '{other}' are the same piece in {source}. Correct one.")
        numbers.append(int(number))
    return numbers


def frames_of(pieces: pd.DataFrame, table: pd.DataFrame, source: object) -> pd.DataFrame:
    """The rows of a series' `table` that show `pieces`, with `piece` as their index there and
    `time` from the start of drying. A doubtful mask leaves a gap."""
    numbers = match_places(pieces, table.groupby("piece").first(), source)
    index = table["piece"].map(dict(zip(numbers, pieces.index, strict=True)))
    # A piece that always touches the border is still worth more than nothing.
    doubtful = table["doubtful"] > 0
    kept = index.notna() & (~doubtful | doubtful.groupby(table["piece"]).transform("first"))
    rows = table[kept].assign(piece=index[kept].astype(int))
    start = pieces["first_photo"].loc[rows["piece"]].to_numpy() - table["time_s"].min()
    return rows.assign(time=rows["time_s"] + np.nan_to_num(start))
