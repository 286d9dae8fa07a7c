"""An experiment in memory."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from drysim.arrays import Array, Index
from drysim.checks import check_numbers, checks_keywords
from drysim.errors import InputError, suggest
from drysim.ml.experiment.description import Photos
from drysim.vision.feature_table import COLUMNS

if TYPE_CHECKING:
    from drysim.batch import Dryer


MAX_CELLS = 5_000_000
"""Pieces times the most frames, or weighings, that one has."""
FEATURES = {
    name: unit
    for name, unit in COLUMNS.items()
    if name not in ("x_px", "y_px", "doubtful") and "_mm" not in name
}
SETTINGS = {"temperature": "K", "speed": "m/s", "humidity": "1", "fan_rpm": "1/min"}
_BY_PIECE = {
    **SETTINGS,
    **{"load": "kg", "thickness": "m", "initial_moisture_wb": "1"},
    **{"tray": "1", "x": "m", "z": "m", "zone": "1", "region": "1"},
    **{"local_temperature": "K", "local_speed": "m/s"},
    **{"place": "1", "x_px": "px", "y_px": "px", "first_photo": "s", "ready_time": "s"},
}
_LABELS = ("batch", "name", "condition", "series", "run")


@dataclass(frozen=True, eq=False)
class Experiment:
    """An experiment in memory, from `read_experiment`.

    ``len(experiment)`` counts its pieces, and ``experiment["name"]`` is a variable as a plain
    array.

    Attributes
    ----------
    data : xarray.Dataset
        Over `piece`, `frame` and `weighing`, in SI units. Each piece's frames and weighings are in
        time order from index 0, and padded with NaN.
    name : str
        From experiment.toml, or else the folder's.
    simulated : bool
        Whether the data are simulated.
    settings : tuple of str
        The variables that make up a condition: those of the air that are known, and any further.
    photos : Photos
        How the photos are timed and measured.
    sources : mapping of str to Path
        The folder or video of each series that has one.
    dryers : mapping of str to Dryer
        By the names in `data.run`. An imported run has none.
    notes : tuple of str
        What was skipped or assumed in reading it.
    """

    data: xr.Dataset
    name: str = ""
    simulated: bool = False
    settings: tuple[str, ...] = ()
    photos: Photos = field(default_factory=Photos)
    sources: Mapping[str, Path] = field(default_factory=dict)
    dryers: Mapping[str, "Dryer"] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        kind = "Simulated experiment" if self.simulated else "Experiment"
        return f"<{kind} {self.name}: {len(self)} pieces in {len(set(self['batch']))} batches>"

    def __len__(self) -> int:
        return self.data.sizes["piece"]

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A variable as a plain array."""
        if self._is_other_level(name):
            return np.zeros(len(self))
        return self.data.variables[name].values

    def has(self, name: str) -> bool:
        """Whether any piece has a value of a numeric variable.

        Parameters
        ----------
        name : str
            Such as "temperature" or "frame_time".

        Returns
        -------
        bool
            False also if there is no such variable.
        """
        is_known = name in self.data.variables or self._is_other_level(name)
        return is_known and bool(np.isfinite(self[name]).any())

    def _is_other_level(self, name: str) -> bool:
        """Whether it is `setting_variety=gala`, say, where every piece is of another variety."""
        setting, is_text, _ = name.partition("=")
        others = (each.startswith(f"{setting}=") for each in self.settings)
        return bool(is_text) and name not in self.data.variables and any(others)

    def take(self, pieces: ArrayLike) -> "Experiment":
        """Choose pieces by their position.

        Parameters
        ----------
        pieces : array_like
            Indices from 0, or a boolean for each piece [-].

        Returns
        -------
        Experiment
            With those pieces, in that order.
        """
        try:
            return replace(self, data=self.data.isel(piece=np.atleast_1d(pieces)))
        except (IndexError, TypeError):
            raise InputError(f"Give indices under {len(self)}, or a mask of that length.") from None

    @checks_keywords
    def select(
        self,
        *,
        batch: ArrayLike | None = None,
        condition: ArrayLike | None = None,
        series: ArrayLike | None = None,
        name: ArrayLike | None = None,
        tray: ArrayLike | None = None,
        zone: ArrayLike | None = None,
        region: ArrayLike | None = None,
    ) -> "Experiment":
        """Choose pieces by their labels.

        Parameters
        ----------
        batch, condition, series, name : str or list of str, optional
            A name, or several of which a piece must have one.
        tray, zone, region : int or list of int, optional
            Likewise, from 1. Tray 1 is at the bottom.

        Returns
        -------
        Experiment
            With the pieces that match all that is given.

        Raises
        ------
        InputError
            If no piece has one of the values.
        """
        wanted = {"batch": batch, "condition": condition, "series": series, "name": name}
        wanted |= {"tray": tray, "zone": zone, "region": region}
        chosen = np.ones(len(self), dtype=bool)
        for key, values in wanted.items():
            if values is None:
                continue
            for value in (listed := np.atleast_1d(values)):
                if value not in self[key]:
                    known = map(str, dict.fromkeys(self[key]))
                    raise InputError(f"There is no {key} '{value}'. {suggest(str(value), known)}")
            chosen &= np.isin(self[key], listed)
        return self.take(chosen)

    def assign(self, variables: Mapping[str, Any]) -> "Experiment":
        """Add or replace variables.

        Parameters
        ----------
        variables : mapping
            By name, each as `xarray.Dataset.assign` takes it, in SI units.

        Returns
        -------
        Experiment
            A copy with them.
        """
        return replace(self, data=self.data.assign(variables))

    def blind(self) -> "Experiment":
        """Hide the answers, leaving all that a forecaster may see of a new batch.

        Returns
        -------
        Experiment
            Without weighings and ready times.
        """
        if not (self.data.sizes["weighing"] or self.has("ready_time")):
            return self
        unknown = self.data["ready_time"].copy(data=np.full(len(self), np.nan))
        return replace(self, data=self.data.isel(weighing=slice(0)).assign(ready_time=unknown))

    def until(self, time: ArrayLike) -> "Experiment":
        """Go back to what the camera had seen at some time.

        Parameters
        ----------
        time : float or array_like
            From the start of drying, for all pieces or for each [s].

        Returns
        -------
        Experiment
            Without the later frames. Weighings and ready times stay.
        """
        limit = check_numbers("The time", time, missing=True).reshape(-1, 1)
        if limit.size not in (1, len(self)) or np.isnan(limit).any():
            raise InputError(f"Give one time [s], or one for each of the {len(self)} pieces.")
        kept = self.data["frame_time"] <= limit + 1e-6
        data = self.data.isel(frame=slice(int(kept.sum("frame").max())))
        kept = kept.isel(frame=slice(data.sizes["frame"]))
        blanked = {
            name: values.where(kept, np.nan if values.dtype.kind == "f" else 0)
            for name, values in data.items()
            if "frame" in values.dims
        }
        return replace(self, data=data.assign(blanked))

    def without_run(self) -> "Experiment":
        """Forget the CFD run.

        Returns
        -------
        Experiment
            In which every position has the air that was set, and no region.
        """
        data = self.data
        air = {f"local_{name}": data[name] for name in ("temperature", "speed")}
        data = data.assign(air | {"region": data["region"] * np.nan})
        data = data.assign_coords(run=("piece", np.full(len(self), "")))
        return replace(self, dryers={}, data=data)

    def with_frames(self, frames: pd.DataFrame) -> "Experiment":
        """Replace all frames.

        Parameters
        ----------
        frames : pandas.DataFrame
            With `piece` (an index), `time` in seconds, and any features of `vision.measure`.

        Returns
        -------
        Experiment
            A copy with these frames.
        """
        spread = _spread(frames, len(self), "frame", FEATURES)
        return replace(self, data=self.data.drop_dims("frame").assign(spread))

    def latest_frame(self, piece: Index, until: Array) -> Index:
        """Find the last frame at or before a time.

        Parameters
        ----------
        piece : ndarray of int
            Indices of pieces [-].
        until : ndarray
            A time for each [s].

        Returns
        -------
        ndarray of int
            The index of each one's frame, or -1 if there is none yet [-].
        """
        times = self["frame_time"]
        # Complex numbers sort by their real part first, so one search serves every piece.
        keys = np.empty(times.shape, complex)
        keys.real, keys.imag = np.arange(len(self))[:, None], np.nan_to_num(times, nan=np.inf)
        asked = piece + 1j * np.clip(until + 1e-6, -1e300, 1e300)
        return np.searchsorted(keys.ravel(), asked, side="right") - piece * times.shape[1] - 1

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """The mean settings of each condition, as a pandas table in SI units."""
        table = pd.DataFrame({name: self[name] for name in self.settings}, index=self["condition"])
        return table.groupby(level=0, sort=False).mean()

    @cached_property
    def digest(self) -> str:
        """A SHA-256 that changes whenever the data do."""
        digest = hashlib.sha256()
        for name in sorted(map(str, self.data.variables)):
            digest.update(name.encode() + np.ascontiguousarray(self[name]).tobytes())
        return digest.hexdigest()

    def summary(self) -> dict[str, Any]:
        """What each batch holds, as plain values that are fit for JSON.

        Returns
        -------
        dict
            `name`, `simulated`, `settings`, `notes`, and under `batches` the counts of each one's
            pieces, frames, weighings and ready times.
        """
        counts = pd.DataFrame(
            {
                "pieces": 1,
                "photographed": np.isfinite(self["frame_time"]).any(axis=1),
                "frames": np.isfinite(self["frame_time"]).sum(axis=1),
                "weighings": np.isfinite(self["weighing_time"]).sum(axis=1),
                "ready_times": np.isfinite(self["ready_time"]),
                "in_regions": np.isfinite(self["region"]),
            }
        )
        keys = [pd.Series(self[key], name=key) for key in ("batch", "condition")]
        batches = counts.groupby(keys, sort=False).sum().reset_index().to_dict("records")
        about = {"name": self.name, "simulated": self.simulated, "settings": list(self.settings)}
        return about | {"batches": batches, "notes": list(self.notes)}


def settings_of(experiment: Experiment, names: Sequence[str]) -> Array:
    """By piece and name."""
    return np.reshape([experiment[name] for name in names], (len(names), len(experiment))).T


def build_dataset(
    pieces: pd.DataFrame,
    frames: pd.DataFrame | None = None,
    weighings: pd.DataFrame | None = None,
    settings: Sequence[str] = (),
) -> xr.Dataset:
    """From a row for each piece, and rows that name a `piece` by its index and a `time` [s].

    A column that is absent is unknown. `settings` are further columns of `pieces`.
    """
    units = _BY_PIECE | {name: "1" for name in settings if name not in _BY_PIECE}
    numbers = pieces.reindex(columns=list(units)).astype(float)
    for name in ("temperature", "speed"):
        numbers[f"local_{name}"] = numbers[f"local_{name}"].fillna(numbers[name])
    labels = pieces.reindex(columns=_LABELS).astype(object).fillna("")
    labels["piece"] = labels["batch"] + "/" + labels["name"]
    return xr.Dataset(
        {name: ("piece", numbers[name].to_numpy(), {"units": u}) for name, u in units.items()}
        | _spread(frames, len(pieces), "frame", FEATURES)
        | _spread(weighings, len(pieces), "weighing", {"moisture_ratio": "1"}),
        {name: ("piece", column.to_numpy(dtype=str)) for name, column in labels.items()},
    )


def _spread(
    rows: pd.DataFrame | None, pieces: int, dim: str, units: Mapping[str, str]
) -> dict[str, Any]:
    columns = {"time": "s", **units}
    rows = (pd.DataFrame() if rows is None else rows).reindex(columns=["piece", *columns])
    piece, values = rows["piece"].to_numpy(int), rows[list(columns)].to_numpy(float)
    order = np.lexsort((values[:, 0], piece))
    piece = piece[order]
    turn = np.arange(len(piece)) - np.searchsorted(piece, piece)
    length = turn.max(initial=-1) + 1
    if pieces * length > MAX_CELLS:
        raise InputError(
            f"{pieces:,} pieces with up to {length:,} {dim}s are past the limit of {MAX_CELLS:,} "
            f"in all. Keep fewer {dim}s; for photos, set every_s in [photos]."
        )
    table = np.full((len(columns), pieces, length), np.nan)
    table[:, piece, turn] = values[order].T
    return {
        (f"{dim}_time" if name == "time" else name): (("piece", dim), each, {"units": unit})
        for (name, unit), each in zip(columns.items(), table, strict=True)
    }
