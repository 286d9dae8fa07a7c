"""A finished sweep. Opening one needs neither OpenFOAM nor Dask."""

from functools import cached_property
from os import PathLike
from pathlib import Path

import pandas as pd

from drysim import chamber as chambers
from drysim.cfd.results.run import REPORT, SUMMARY, Run
from drysim.chamber import Chamber
from drysim.checks import check_integer, check_path
from drysim.errors import InputError
from drysim.io.netcdf import read_netcdf
from drysim.io.stored_json import read_json

FORMAT_VERSION = 1
DATA, CONFIRMATION, TABLE, BEST = "sweep.nc", "confirmation.nc", "designs.csv", "best.toml"
DESIGNS = "designs"
_COMMAND = "drysim cfd sweep"


class Sweep:
    """A finished design sweep. Design 0 is the unchanged chamber.

    Parameters
    ----------
    folder : str or path
        What `sweep` wrote. Opening it needs neither OpenFOAM nor Dask.

    Attributes
    ----------
    data : xarray.Dataset
        Every metric by `design`, each with its `units`, and the settings as coordinates.
    best : int or None
        The first design by `rank_by` that keeps the limits, if any does.
    confirmation : xarray.Dataset or None
        As `data`, for the unchanged chamber and the best design on the finer mesh, if asked for.
    summary : dict
        The content of `summary.json`.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = check_path("The sweep", folder).absolute()
        problem = f"{folder} is not a finished sweep. Make one with '{_COMMAND} FILE'."
        keys = "name", "designs", "best", "confirmation"
        self.summary = read_json(self.folder / SUMMARY, FORMAT_VERSION, problem, *keys)
        self.best: int | None = self.summary["best"]
        self.data, self.confirmation = read_netcdf(self.folder / DATA, _COMMAND), None
        if self.summary["confirmation"]:
            self.confirmation = read_netcdf(self.folder / CONFIRMATION, _COMMAND)

    def __repr__(self) -> str:
        return f"<Sweep {self.folder}: {self.data.sizes['design']} designs, best {self.best}>"

    @property
    def report(self) -> Path:
        """The self-contained HTML page."""
        return self.folder / REPORT

    @property
    def best_file(self) -> Path:
        """The best design's chamber file, which exists if there is a best design."""
        return self.folder / BEST

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each design, the best first."""
        return pd.DataFrame(self.summary["designs"]).set_index("design")

    def run(self, design: int | None = None) -> Run:
        """The solved flow of a design.

        Parameters
        ----------
        design : int, optional
            Its number; by default the best one.

        Returns
        -------
        Run
            With its fields, trays and influence coefficients, but no report.

        Raises
        ------
        InputError
            If the design has no flow. It says why.
        """
        design = self.best if design is None else design
        if design is None:
            raise InputError("No design is the best, since none converged within the limits.")
        row = self.data.sel(
            design=check_integer("design", design, 0, self.data.sizes["design"] - 1)
        )
        if not row["cells"]:
            raise InputError(f"Design {design} has no flow. {row['problem'].item()}")
        return Run(self.folder / DESIGNS / row["key"].item())

    def chamber(self, design: int | None = None) -> Chamber:
        """The description of a design.

        Parameters
        ----------
        design : int, optional
            Its number; by default the best one.

        Returns
        -------
        drysim.chamber.Chamber
            Named after the sweep's chamber and the design.
        """
        design = self.best if design is None else design
        return named_chamber(self.run(design), self.summary["name"], design)

    def save(self, file: str | PathLike[str], design: int | None = None) -> Path:
        """Write a design as a chamber file.

        Parameters
        ----------
        file : str or path
            Where to.
        design : int, optional
            Its number; by default the best one.

        Returns
        -------
        pathlib.Path
            The file.
        """
        chambers.save(self.chamber(design), path := check_path("file", file))
        return path


def named_chamber(run: Run, name: str, design: int | None) -> Chamber:
    return run.chamber.model_copy(update={"name": f"{name}, design {design}" if design else name})
