"""Regions on trays or planes: Ward clusters of their air, and the connected patches of each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from scipy import ndimage

from drysim.arrays import Index
from drysim.errors import InputError, suggest
from drysim.physics.air import ZERO_CELSIUS
from drysim.regions.tree import WardTree, ranked

FEATURES = ("both", "temperature")
TEMPERATURE_SCALE_K = 1.0
SPEED_SCALE_M_S = 0.2
SMALLEST_PATCH_SHARE = 0.02
MAX_REGIONS = 100
_NEGLIGIBLE_SPREAD = 0.1
"""In units of the scales."""


@dataclass(frozen=True)
class Regions:
    """`data` has `temperature`, `speed`, `region` and `patch` over `tray`, `x` and `z`."""

    data: xr.Dataset
    tree: WardTree
    count: int
    on: str

    @property
    def explained(self) -> dict[str, float]:
        """The share of each quantity's variance that lies between the regions."""
        return {name: _explained(self.data, name) for name in ("temperature", "speed")}

    def table(self, by: str = "region") -> list[dict[str, Any]]:
        """One row for each region or, with `by="patch"`, each patch."""
        labels = self.data[by].values
        numbers, total = np.arange(1, labels.max() + 1), np.count_nonzero(labels)
        grid = self.data[["temperature", "speed", "region"]].assign(
            x_m=self.data.x, z_m=self.data.z
        )
        means = {
            name: ndimage.mean(values.broadcast_like(self.data[by]).values, labels, numbers)
            for name, values in grid.items()
        }
        counts = np.array(
            [np.bincount(tray.ravel(), minlength=len(numbers) + 1)[1:] for tray in labels]
        )
        return [
            {
                by: int(number),
                "region": round(means["region"][i]),
                "area_share": float(counts[:, i].sum() / total),
                "temperature_c": float(means["temperature"][i] - ZERO_CELSIUS),
                "speed_m_s": float(means["speed"][i]),
                "trays": self.data.tray.values[counts[:, i] > 0].tolist(),
            }
            | ({name: float(means[name][i]) for name in ("x_m", "z_m")} if by == "patch" else {})
            for i, number in enumerate(numbers)
        ]

    def at(self, tray: int, x: float, z: float, by: str = "region") -> int:
        """The region, or the patch, at a position [m] on a tray."""
        return label_at(self.data[by], tray, x, z)


def label_at(labels: xr.DataArray, tray: int, x: float, z: float) -> int:
    if tray not in labels.tray:
        raise InputError(f"There is no tray {tray}. {suggest('', map(str, labels.tray.values))}")
    nearest = labels.sel(tray=tray).sel(x=x, z=z, method="nearest")
    step = max(np.diff(labels[axis]).max(initial=0) for axis in "xz")
    if not (nearest and abs(nearest.x - x) <= step and abs(nearest.z - z) <= step):
        raise InputError(f"x = {x * 1000:g} mm, z = {z * 1000:g} mm is not on tray {tray}.")
    return int(nearest)


def find_regions(
    air: xr.Dataset,
    n_regions: int | None = None,
    *,
    distance: float | None = None,
    on: str = "both",
    temperature_scale_k: float = TEMPERATURE_SCALE_K,
    speed_scale_m_s: float = SPEED_SCALE_M_S,
) -> Regions:
    """Cluster `temperature` and `speed` over (`tray`, `x`, `z`), such as a run's `trays`.

    The scales are fixed, not taken from the data, so a trivial difference is never blown up into a
    region.
    """
    if on not in FEATURES:
        raise InputError(f"Regions cannot be found on '{on}'. {suggest(on, FEATURES)}")
    if not (temperature_scale_k > 0 and speed_scale_m_s > 0):
        raise InputError("The scales of temperature and speed must be above 0.")
    data = air[["temperature", "speed"]].transpose("tray", "x", "z")
    temperature = data["temperature"].values.astype(float)
    columns = [temperature / temperature_scale_k, data["speed"].values / speed_scale_m_s]
    tree = WardTree.grow(
        np.stack(columns if on == "both" else columns[:1], -1).reshape(temperature.size, -1)
    )
    count = tree.count_for(n_regions, distance, _NEGLIGIBLE_SPREAD)
    if count > MAX_REGIONS:
        raise InputError(
            f"That makes {count:,} regions, past the limit of {MAX_REGIONS}. Give a smaller count "
            f"or a distance of at least {tree.heights[-MAX_REGIONS]:.3g}."
        )
    region = tree.labels(count).reshape(temperature.shape)
    patch, found = np.zeros_like(region), 0
    for tray, labels in enumerate(region):
        patches = connected_patches(labels)
        patch[tray], found = np.where(patches, patches + found, 0), found + patches.max()
    patch[patch > 0] = ranked(patch[patch > 0] - 1, temperature[patch > 0])

    dims, described = data["temperature"].dims, {"units": "1", "comment": "0 off the tray"}
    data["region"] = (
        dims,
        region.astype(np.int16),
        {"long_name": f"Ward cluster on {on}"} | described,
    )
    data["patch"] = dims, patch.astype(np.int32), {"long_name": "connected patch"} | described
    return Regions(data, tree, count, on)


def connected_patches(labels: Index, smallest_share: float = SMALLEST_PATCH_SHARE) -> Index:
    """Split the clusters of a map into connected patches, numbered from 1; 0 stays 0.

    A speck smaller than `smallest_share` of the map goes to the nearest larger patch.
    """
    patches, found = np.zeros(labels.shape, np.intp), 0
    for label in np.unique(labels[labels > 0]):
        pieces, count = ndimage.label(labels == label)
        patches += np.where(pieces, pieces + found, 0)
        found += count
    if not found:
        return patches
    sizes = np.bincount(patches.ravel())[1:]
    is_kept = np.append(False, sizes >= min(smallest_share * sizes.sum(), sizes.max()))
    nearest = ndimage.distance_transform_edt(
        ~is_kept[patches], return_distances=False, return_indices=True
    )
    return np.where(labels > 0, is_kept.cumsum()[patches[tuple(nearest)]], 0)


def _explained(data: xr.Dataset, name: str) -> float:
    labels = data["region"].values
    values, groups = data[name].values[labels > 0].astype(float), labels[labels > 0] - 1
    within = values - (np.bincount(groups, values) / np.bincount(groups))[groups]
    return float(1 - within.var() / values.var()) if values.std() > 1e-6 else 1.0
