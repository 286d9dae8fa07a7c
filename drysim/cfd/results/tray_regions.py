"""Regions of a run's air, which may lack speeds if it was imported."""

from typing import Any

import xarray as xr

from drysim.errors import InputError
from drysim.regions import Regions, find_regions


class _WithoutSpeed(Regions):
    """Gives None for all that concerns speed."""

    @property
    def explained(self) -> dict[str, Any]:
        return super().explained | {"speed": None}

    def table(self, by: str = "region") -> list[dict[str, Any]]:
        return [row | {"speed_m_s": None} for row in super().table(by)]


def regions_of(air: xr.Dataset, n_regions: int | None = None, **options: Any) -> Regions:
    """As `find_regions`, but on temperature alone where there is nothing else."""
    if air["speed"].count() or not air["temperature"].count():
        return find_regions(air, n_regions, **options)
    if options.get("on") == "both":
        raise InputError("This run has no speeds. Find its regions on temperature.")
    options.setdefault("on", "temperature")
    found = find_regions(air, n_regions, **options)
    return _WithoutSpeed(found.data, found.tree, found.count, found.on)
