"""The table of features: its columns, its summary and its files."""

from array import array
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from drysim.io.output import FileKind, write_json
from drysim.io.tables.writing import as_text
from drysim.vision.frames import Skipped
from drysim.vision.texture import MEASURES

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1
FEATURES_FILE = FileKind(
    "a table of features",
    (".csv",),
    rb'\Apiece,time_s,frame,x_px,y_px,area_px,|\A{\s+"format_version": 1,\s+"frames"',
    sidecars=(".about.json",),
)
_GREY_CHROMA = 5
COLUMNS = {
    "x_px": "px",
    "y_px": "px",
    "area_px": "px2",
    "perimeter_px": "px",
    "area_mm2": "mm2",
    "perimeter_mm": "mm",
    **dict.fromkeys(("circularity", "compactness", "shrinkage"), "1"),
    **{f"{name}_{figure}": "1" for name in "Lab" for figure in ("mean", "std")},
    **dict.fromkeys(("delta_e", "delta_e_2000", "chroma"), "1"),
    "hue_deg": "degree",
    "browning_index": "1",
    **{f"{name}_{figure}": "1" for name in ("red", "green", "blue") for figure in ("mean", "std")},
    **{f"{name}_norm": "1" for name in "rgb"},
    **{f"glcm_{name}": "1" for name in MEASURES},
    "doubtful": "1",
}
"""The features and their units, in the table's order. Those in mm need a scale."""


class Rows:
    """Collects the table at 8 bytes a value."""

    def __init__(self, columns: list[str]) -> None:
        self._columns, self._values = columns, array("d")
        self._names: list[str] = []

    @property
    def frames(self) -> int:
        return len(self._names)

    def add(self, name: str, time_s: float, features: dict[int, dict[str, float]]) -> None:
        self._names.append(name)
        for piece, row in features.items():
            self._values.extend([piece, time_s, self.frames, *(row[key] for key in self._columns)])

    def table(self) -> pd.DataFrame:
        columns = ["piece", "time_s", "frame", *self._columns]
        table = pd.DataFrame(np.array(self._values).reshape(-1, len(columns)), columns=columns)
        table = table.astype({"piece": int, "frame": int, "area_px": int, "doubtful": bool})
        return table.assign(source=np.array(self._names, dtype=object)[table["frame"] - 1])


@dataclass(frozen=True)
class Measurement:
    """The features of every piece in every frame, from `measure`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each piece in each frame where it was seen. The manual lists its columns.
    frames : int
        How many were measured.
    time_source : str
        Where their times came from.
    segmenter : str
        Its name.
    key_frames : int
        How many frames it segmented afresh. In the others, masks were carried over.
    light_correction : str or None
        "grey patch" or "colour card", if drift was corrected.
    mm_per_px : float or None
        The scale [mm/px].
    skipped : tuple of Skipped
        The frames that could not be measured.
    source_notes : tuple of str
        Remarks on the times. `notes` has them, and more.
    """

    table: pd.DataFrame
    frames: int
    time_source: str
    segmenter: str
    key_frames: int
    light_correction: str | None
    mm_per_px: float | None
    skipped: tuple[Skipped, ...]
    source_notes: tuple[str, ...]

    @property
    def data(self) -> "xr.Dataset":
        """The features as an xarray Dataset over `piece` and `time` [s]; NaN where hidden."""
        features = self.table.drop(columns=["time_s", "source"]).astype({"doubtful": float})
        data = features.set_index(["piece", "frame"]).to_xarray()
        times = self.table.groupby("frame")["time_s"].first().to_numpy()
        data = data.assign_coords(time=("frame", times, {"units": "s"})).swap_dims(frame="time")
        for name in data.data_vars:
            data[name].attrs["units"] = COLUMNS[name]
        return data.assign_attrs(time_source=self.time_source, segmenter=self.segmenter)

    @property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the table."""
        notes = list(self.source_notes)
        notes += [f"Skipped {frame.name}: {frame.reason}." for frame in self.skipped[:10]]
        if len(self.skipped) > 10:
            notes.append(f"Skipped {len(self.skipped) - 10} more frames.")
        seen = self.table.groupby("piece")["frame"].agg(["min", "count"])
        late = seen["min"] > seen["min"].min()
        grey = self.table.groupby("piece")["chroma"].max() < _GREY_CHROMA
        for pieces, what in (
            (
                grey.index[grey & (not grey.all() and not self.light_correction)],
                "Grey throughout, so perhaps a card, to be named with --grey-patch",
            ),
            (seen.index[late], "First seen after the others, so change counts from then"),
            (seen.index[~late & (seen["count"] < self.frames)], "Not seen in every frame"),
            (
                self.table.loc[self.table["doubtful"], "piece"].unique(),
                "Marked doubtful in some frames, for touching the border or changing abruptly",
            ),
        ):
            if len(pieces):
                listed = ", ".join(map(str, sorted(pieces)[:12])) + ", ..." * (len(pieces) > 12)
                notes.append(f"{what}: piece {listed}.")
        return notes

    def summary(self) -> dict[str, Any]:
        """How the table was made, as plain values that are fit for JSON.

        Returns
        -------
        dict
            The counts of `frames`, `pieces` and `rows`, `duration_s`, `notes`, and the attributes
            from `time_source` to `skipped`.
        """
        return {
            "format_version": FORMAT_VERSION,
            "frames": self.frames,
            "pieces": int(self.table["piece"].nunique()),
            "rows": len(self.table),
            "duration_s": float(np.ptp(self.table["time_s"].to_numpy())),
            "time_source": self.time_source,
            "segmenter": self.segmenter,
            "key_frames": self.key_frames,
            "light_correction": self.light_correction,
            "mm_per_px": self.mm_per_px,
            "skipped": [asdict(frame) for frame in self.skipped],
            "notes": self.notes,
        }

    def save(self, path: str | Path) -> None:
        """Write the table as CSV, and the summary beside it as NAME.about.json.

        Parameters
        ----------
        path : str or Path
            Ending in .csv.

        Raises
        ------
        InputError
            If a file is in the way that drysim did not write, or that was edited since.
        """
        table = self.table.round(dict.fromkeys(COLUMNS, 6) | {"time_s": 6})
        with FEATURES_FILE.writing(path) as draft:
            as_text(table.astype({"doubtful": int})).to_csv(draft, index=False, errors="replace")
            write_json(draft.with_suffix(".about.json"), self.summary())
