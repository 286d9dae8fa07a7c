"""A finished sweep. Opening one needs neither OpenFOAM nor Dask."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from drysim import chamber as chambers
from drysim.cfd.results.run import REPORT, SUMMARY, Run
from drysim.chamber import Chamber
from drysim.errors import InputError
from drysim.io.netcdf import read_netcdf
from drysim.io.toml import check_format_version

FORMAT_VERSION = 1
DATA, CONFIRMATION, TABLE, BEST = "sweep.nc", "confirmation.nc", "designs.csv", "best.toml"
DESIGNS = "designs"


class Sweep:
    """Design 0 is the unchanged chamber."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser().absolute()
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
            version, self.best = self.summary["format_version"], self.summary["best"]
            """The first design by `rank_by` that keeps the limits; None if there is none."""
            check_format_version(version, FORMAT_VERSION, self.folder / SUMMARY)
            self.data = read_netcdf(self.folder / DATA, "drysim cfd sweep")
            """Every figure by `design`, with the settings as coordinates."""
            self.confirmation = (
                read_netcdf(self.folder / CONFIRMATION, "drysim cfd sweep")
                if self.summary["confirmation"]
                else None
            )
            """The same for the baseline and the best design on the finer mesh, if asked for."""
        except (OSError, json.JSONDecodeError, UnicodeError, KeyError, TypeError):
            raise InputError(
                f"{folder} is not a finished sweep. Make one with 'drysim cfd sweep FILE'."
            ) from None

    def __repr__(self) -> str:
        return f"<Sweep {self.folder}: {self.data.sizes['design']} designs, best {self.best}>"

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def best_file(self) -> Path:
        return self.folder / BEST

    @cached_property
    def table(self) -> pd.DataFrame:
        """One row for each design, the best first."""
        return pd.DataFrame(self.summary["designs"]).set_index("design")

    def run(self, design: int | None = None) -> Run:
        """A design's fields, trays and response; by default the best one's."""
        design = self.best if design is None else design
        if design is None:
            raise InputError("No design is the best, since none settled within the limits.")
        if design not in self.data["design"].values:
            last = self.data.sizes["design"] - 1
            raise InputError(f"There is no design {design}. The designs are 0 to {last}.")
        row = self.data.sel(design=design)
        if not row["cells"]:
            raise InputError(f"Design {design} has no flow. {row['problem'].item()}")
        return Run(self.folder / DESIGNS / row["key"].item())

    def chamber(self, design: int | None = None) -> Chamber:
        """A design's chamber; by default the best one's."""
        design = self.best if design is None else design
        return named_chamber(self.run(design), self.summary["name"], design)

    def save(self, file: str | PathLike[str], design: int | None = None) -> Path:
        """Write a design, by default the best, as a chamber file."""
        chambers.save(self.chamber(design), path := Path(file).expanduser())
        return path


def named_chamber(run: Run, name: str, design: int | None) -> Chamber:
    return run.chamber.model_copy(update={"name": f"{name}, design {design}" if design else name})
