"""A run folder: writing one, and opening one with no need of OpenFOAM."""

import json
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from drysim import chamber as chambers
from drysim.cfd.results import datasets
from drysim.cfd.results.tray_regions import regions_of
from drysim.chamber import Chamber, Geometry
from drysim.chamber.file import FILE_NAME
from drysim.errors import InputError
from drysim.io.netcdf import read_netcdf
from drysim.io.toml import check_format_version
from drysim.regions import Regions
from drysim.regions.maps import label_at

FORMAT_VERSION = 1
RESPONSE_VERSION = 1
SUMMARY, FIELDS, TRAYS, REPORT = "summary.json", "fields.nc", "trays.nc", "report.html"
RESPONSE = "response.nc"


class Run:
    """A solved chamber. Its files are read on first use."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).absolute()
        self.reused = False
        """Whether `drysim.cfd.run` found this result already there."""
        try:
            self.summary: dict[str, Any] = json.loads((self.folder / SUMMARY).read_bytes())
            version = self.summary["format_version"]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{folder} is not a finished run: it has no readable {SUMMARY}. Make one with "
                "'drysim cfd run CASE --out DIR'."
            ) from None
        check_format_version(version, FORMAT_VERSION, self.folder / SUMMARY)

    def __repr__(self) -> str:
        state = "converged" if self.converged else "NOT converged"
        state = "imported" if self.imported else state
        return f"<Run {self.folder}: {self.summary['cells']:,} cells, {state}>"

    @property
    def converged(self) -> bool:
        """An imported run is taken on trust."""
        return self.imported or bool(self.summary["converged"])

    @property
    def imported(self) -> bool:
        """Whether another program solved it. It then has no `response`, and may have no speeds."""
        return "imported" in self.summary

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @cached_property
    def chamber(self) -> Chamber:
        return chambers.load(self.folder / FILE_NAME)

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.chamber)

    @cached_property
    def fields(self) -> xr.Dataset:
        """`temperature`, `speed` and `velocity` at the cell centres; NaN inside solids."""
        return self._load(FIELDS)

    @cached_property
    def trays(self) -> xr.Dataset:
        """The air over each tray, every 5 mm and by zone, with the default regions."""
        return self._load(TRAYS)

    @cached_property
    def response(self) -> xr.Dataset:
        """How the air at each zone answers to heat and vapour; the batch model runs on it."""
        if self.imported:
            raise InputError(
                f"{self.folder} was imported, so it lacks the fluxes on which a batch rests. Solve "
                "its chamber with 'drysim cfd run', or describe the dryer as well mixed."
            )
        if not self.summary["trays"]:
            raise InputError(f"{self.folder} has no trays to load. Add some to its chamber.")
        return self._load(RESPONSE)

    @property
    def tray_table(self) -> pd.DataFrame:
        rows = self.summary["trays"]
        return (
            pd.DataFrame(rows, columns=None if rows else ["tray"]).set_index("tray").astype(float)
        )

    def sample(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> xr.Dataset:
        """The air at positions [m], which broadcast together; NaN where there is no air."""
        points = np.stack(np.broadcast_arrays(x, y, z), axis=-1).reshape(-1, 3).astype(float)
        values = datasets.sample_points(self.fields, points)
        return xr.Dataset(
            {
                n: (("point", "component")[: v.ndim], v, datasets.ATTRIBUTES[n])
                for n, v in values.items()
            },
            {axis: ("point", points[:, i], {"units": "m"}) for i, axis in enumerate("xyz")}
            | {"component": self.fields.component},
        )

    def planes(self, heights: Sequence[float]) -> xr.Dataset:
        """The air on horizontal planes at `heights` [m], numbered from 1 along `tray`."""
        low, high = self.geometry.inside.low[1], self.geometry.inside.high[1]
        for height in heights:
            if not low <= height <= high:
                raise InputError(
                    f"y = {height * 1000:g} mm is outside the chamber ({low * 1000:g} to "
                    f"{high * 1000:g} mm)."
                )
        return datasets.planes_dataset(self.fields, self.geometry, heights)

    def regions(
        self,
        n_regions: int | None = None,
        *,
        trays: Sequence[int] = (),
        heights: Sequence[float] = (),
        **options: Any,
    ) -> Regions:
        """Cluster all trays, some `trays`, or the planes at `heights` [m]; see `find_regions`."""
        if trays and heights:
            raise InputError("Give trays or the heights of planes, not both.")
        if heights:
            return regions_of(self.planes(heights), n_regions, **options)
        count = self.trays.sizes["tray"]
        if not count:
            raise InputError(
                f"{self.folder} has no trays. Give the height of a plane (--height-mm)."
            )
        if missing := [number for number in trays if not 1 <= number <= count]:
            raise InputError(f"There is no tray {missing[0]}. The trays are 1 to {count}.")
        air = self.trays.sel(tray=sorted(set(trays))) if trays else self.trays
        return regions_of(air, n_regions, **options)

    def region_at(self, tray: int, x: float, z: float) -> int:
        """The stored, default region at a position [m] on a tray."""
        return label_at(self.trays["region"], tray, x, z)

    def _load(self, name: str) -> xr.Dataset:
        command = "drysim cfd import" if self.imported else "drysim cfd run"
        return read_netcdf(self.folder / name, command)
