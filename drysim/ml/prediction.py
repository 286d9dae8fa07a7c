"""What a model predicts for an experiment, and its files."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import xarray as xr

from drysim.io.output import FileKind
from drysim.io.tables.writing import write_table

PREDICTION_FILE = FileKind(
    "a prediction", (".csv",), rb"\Abatch,piece,.*_low,.*_high", sidecars=(".outlook.csv",)
)


@dataclass(frozen=True)
class Prediction:
    """A model's curves and outlook for the pieces of an experiment, from `predict`.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each piece and `time_s`, from the frames up to `until_s`, as in `Model.answer`.
    outlook : pandas.DataFrame
        A row for each piece as of its last frame, as in `Model.outlook`.
    units : dict of str to str
        Of the table's columns.
    notes : list of str
        What a reader of the numbers should know.
    """

    table: pd.DataFrame
    outlook: pd.DataFrame
    units: dict[str, str]
    notes: list[str]

    @property
    def data(self) -> xr.Dataset:
        """The table as an xarray Dataset over `piece` and `moment`, padded with NaN."""
        piece = self.table["batch"] + "/" + self.table["piece"]
        rows = self.table.assign(piece=piece, moment=piece.groupby(piece).cumcount())
        data = rows.drop(columns="batch").set_index(["piece", "moment"]).to_xarray()
        for name, values in data.items():
            if unit := self.units.get(str(name).removesuffix("_low").removesuffix("_high")):
                values.attrs["units"] = unit
        return data.sel(piece=piece.unique()).rename(time_s="time", until_s="until")

    def save(self, path: str | Path) -> None:
        """Write the table as CSV, and the outlook beside it as NAME.outlook.csv.

        Parameters
        ----------
        path : str or Path
            Ending in .csv.

        Raises
        ------
        InputError
            If a file is in the way that drysim did not write, or that was edited since.
        """
        with PREDICTION_FILE.writing(path) as draft:
            write_table(self.table, draft)
            write_table(self.outlook, draft.with_suffix(".outlook.csv"))
