"""Flat maps of a run's air: on trays, on horizontal planes and in vertical sections."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from drysim.arrays import Array
from drysim.cfd.results.run import Run
from drysim.cfd.results.sampling import Cells
from drysim.chamber.shapes import AXES
from drysim.physics.air import ZERO_CELSIUS
from drysim.report.kit.page import new_figure, panel_grid

MAX_MAPS = 24
_QUANTITIES = {"temperature": ("Temperature (°C)", "plasma"), "speed": ("Speed (m/s)", "viridis")}
_LEAST_RANGE = {"temperature": 0.2, "speed": 0.01}
_LONGEST_ASPECT = 4


def _shown(values: Array, name: str) -> Array:
    return values - ZERO_CELSIUS if name == "temperature" else values


def _colours(values: Array, name: str) -> dict[str, Any]:
    """A scale that one small hot jet does not flatten."""
    low, high = np.nanpercentile(_shown(values, name), [0.5, 99.5])
    low = 0.0 if name == "speed" else low
    return {
        "cmap": _QUANTITIES[name][1],
        "norm": Normalize(low, max(high, low + _LEAST_RANGE[name])),
    }


def _colour_bar(image: Any, axes: Sequence[Axes], name: str, **options: Any) -> None:
    extend = "max" if name == "speed" else "both"
    bar = axes[0].figure.colorbar(
        image, ax=axes, label=_QUANTITIES[name][0], extend=extend, aspect=30, **options
    )
    bar.formatter.set_useOffset(False)  # type: ignore[attr-defined]


def _aspect(side: float, other: float) -> float:
    """True to scale, unless that would leave a sliver."""
    return float(np.clip(side / other, 1 / _LONGEST_ASPECT, _LONGEST_ASPECT))


def _keep_shape(axes: Axes, width: float, height: float) -> None:
    axes.set_box_aspect(_aspect(height, width))
    axes.tick_params(labelsize=8)


def tray_titles(data: xr.Dataset) -> list[str]:
    if "height" not in data.coords:
        return [f"y = {height * 1000:g} mm" for height in data.y.values]
    return [f"Tray {number}" for number in data.tray.values]


def spread_over(data: xr.Dataset) -> xr.Dataset:
    """At most MAX_MAPS trays, evenly chosen."""
    count = data.sizes["tray"]
    return data.isel(tray=np.linspace(0, count - 1, min(count, MAX_MAPS)).round().astype(int))


def map_grid(data: xr.Dataset, values: Array, **style: Any) -> tuple[Figure, list[Axes], Any]:
    """A view from above of each tray, the top one first. The axes return in the data's order."""
    count = data.sizes["tray"]
    columns = 6 if count > 12 else 4 if count > 3 else count
    rows = math.ceil(count / columns)
    x, z = data.x.values * 1000, data.z.values * 1000
    half_step = max(np.diff(x).max(initial=0), np.diff(z).max(initial=0)) / 2 or 2.5
    extent = (x[0] - half_step, x[-1] + half_step, z[-1] + half_step, z[0] - half_step)
    width, depth = extent[1] - extent[0], extent[2] - extent[3]
    panel = min(9.3 / columns, 4.5)
    figure = new_figure(
        panel * columns + 1.7, rows * (panel * np.clip(depth / width, 0.25, 1.3) + 0.3) + 0.7
    )
    grid = panel_grid(figure, count, columns)
    panels = grid[::-1]
    for axes, tray, title in zip(panels, values, tray_titles(data), strict=True):
        image = axes.imshow(tray.T, extent=extent, aspect="auto", interpolation="nearest", **style)
        axes.set_title(title, fontsize=9)
        _keep_shape(axes, width, depth)
    for index, axes in enumerate(grid):  # ticks on the rim alone, which is also faster
        axes.set_xticks([]) if index < count - columns else axes.set_xlabel("x (mm)")
        axes.set_yticks([]) if index % columns else axes.set_ylabel("z (mm)")
    return figure, panels, image


def air_maps(data: xr.Dataset, name: str) -> Figure:
    """Temperature or speed on trays or planes, all on one scale."""
    values = data[name].values
    figure, panels, image = map_grid(data, _shown(values, name), **_colours(values, name))
    _colour_bar(image, panels, name)
    return figure


def sections(run: Run) -> Figure:
    """Vertical cuts through the middle, with the plates that they cross in white."""
    fields, cells = run.fields, Cells.of_fields(run.fields)
    cuts = [(0, 2)] if fields.sizes["z"] == 1 else [(0, 2), (2, 0)]
    extent = run.geometry.bounds.extent
    widths = [_aspect(extent[across], extent[1]) for across, _ in cuts]
    height = min(5.0, 8.6 / (2 * sum(widths)))
    figure = new_figure(max(2 * sum(widths) * height + 2.2, 6.5), height + 1.5)
    rows = figure.subplots(1, 2 * len(cuts), width_ratios=widths * 2, sharey=True).reshape(2, -1)
    rows[0, 0].set_ylabel("y (mm)")
    for name, row in zip(_QUANTITIES, rows, strict=True):
        colours = _colours(fields[name].values, name)
        for axes, (across, normal) in zip(row, cuts, strict=True):
            middle = int(np.abs(fields[AXES[normal]].values).argmin())
            cut = fields.isel({AXES[normal]: middle}).transpose("y", AXES[across], ...)
            u, y = cells.lines[across] * 1000, cells.lines[1] * 1000
            image = axes.pcolormesh(u, y, _shown(cut[name].values, name), **colours)
            j, i = np.nonzero(cut["barrier"].values[:-1] & 2)
            axes.hlines(y[j + 1], u[i], u[i + 1], colors="white", linewidths=0.8)
            j, i = np.nonzero(cut["barrier"].values[:, :-1] & (1 << across))
            axes.vlines(u[i + 1], y[j], y[j + 1], colors="white", linewidths=0.8)
            axes.set_title(
                f"{AXES[normal]} = {float(cut[AXES[normal]]) * 1000:z.0f} mm", fontsize=9
            )
            axes.set_xlabel(f"{AXES[across]} (mm)")
            _keep_shape(axes, extent[across], extent[1])
        _colour_bar(image, list(row), name, location="bottom")
    return figure
