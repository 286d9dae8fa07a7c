"""A three-dimensional view of a chamber. matplotlib draws it, so it needs no OpenGL."""

from itertools import combinations, product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from drysim.arrays import Array
from drysim.chamber import Geometry
from drysim.chamber.shapes import Shape
from drysim.report.kit.page import new_figure, plain

_STREAMLINES = 50
_NO_STREAMLINES = np.empty((0, 2, 3)), np.empty(0)
_NUMBERED_TRAYS = 40
_VIEWS = {"From the front left": (16, -118), "From the right": (10, -14)}
_TO_PLOT = np.array([[1000, 0, 0], [0, 0, 1000], [0, -1000, 0]])
"""Metres to millimetres, with y up and the axes still right-handed."""


def chamber_figure(geometry: Geometry, fields: xr.Dataset | None = None) -> Figure:
    """The parts and, given a run's fields, streamlines coloured by speed."""
    groups = [
        ("trays", [tray.shape for tray in geometry.trays], "#b08a4f", 0.10),
        ("baffles", [*geometry.baffles.values(), *geometry.partitions], "#6b7785", 0.15),
        ("slots", list(geometry.slots.values()), "#1fb3c4", 0.15),
        ("blocks", list(geometry.blocks.values()), "#30363d", 0.35),
        ("heater", [geometry.heater] if geometry.heater else [], "#f08a24", 0.10),
        ("fans", list(geometry.fans.values()), "#8040bf", 0.30),
        ("inlets", list(geometry.inlets.values()), "#d62f2f", 0.75),
        ("outlets", list(geometry.outlets.values()), "#2463d1", 0.75),
    ]
    groups = [group for group in groups if group[1]]
    paths, speeds = _NO_STREAMLINES if fields is None else streamlines(fields)
    figure = new_figure(11, 6.2)
    for place, (title, (elevation, azimuth)) in enumerate(_VIEWS.items(), start=1):
        axes: Any = figure.add_subplot(1, 2, place, projection="3d", computed_zorder=False)
        edges = np.concatenate([_edges(space) for space in geometry.spaces]) @ _TO_PLOT
        axes.add_collection3d(Line3DCollection(edges, colors="#30363d", linewidths=0.9))
        for _, shapes, colour, opacity in groups:
            faces = [face @ _TO_PLOT for shape in shapes for face in _faces(shape)]
            style = {"facecolors": (colour, opacity), "edgecolors": (colour, 0.8)}
            axes.add_collection3d(Poly3DCollection(faces, linewidths=0.7, **style))
        if len(paths):
            lines = Line3DCollection(paths @ _TO_PLOT, array=speeds, cmap="viridis", linewidths=0.8)
            axes.add_collection3d(lines)
        points = geometry.probes | ({"sensor": geometry.sensor} if geometry.sensor else {})
        for name, point in points.items() if fields is None else ():
            axes.scatter(*(point @ _TO_PLOT), color="black", s=14)
            axes.text(*(point @ _TO_PLOT), f" {plain(name)}", fontsize=8)
        for tray in geometry.trays if len(geometry.trays) <= _NUMBERED_TRAYS else ():
            front_right = np.array(tray.shape.high) @ _TO_PLOT
            axes.text(*front_right, f" {tray.number}", fontsize=7, color="#6e5226", va="center")
        _frame(axes, edges.reshape(-1, 3))
        axes.view_init(elevation, azimuth)
        axes.set_title(title, fontsize=10)
    if len(paths):
        figure.colorbar(lines, ax=figure.axes, shrink=0.55, pad=0.04, label="Speed (m/s)")
    if groups:
        keys = [
            Patch(facecolor=(c, max(o, 0.3)), edgecolor=c, label=name) for name, _, c, o in groups
        ]
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    return figure


def streamlines(fields: xr.Dataset) -> tuple[Array, Array]:
    """Segments (n, 2, 3) of streamlines from evenly spread seeds, and the speed on each."""
    import pyvista

    # A two-dimensional run has one layer of cells, which VTK cannot trace through.
    if fields.sizes["z"] == 1:
        fields = fields.isel(z=[0, 0]).assign_coords(z=fields["z_bounds"].values[0])
    axes = [fields[axis].values for axis in "xyz"]
    grid = pyvista.RectilinearGrid(*axes)
    grid["velocity"] = np.nan_to_num(fields["velocity"].values).transpose(2, 1, 0, 3).reshape(-1, 3)
    low, high = np.array([axis[[0, -1]] for axis in axes]).T
    seeds = pyvista.PolyData(np.random.default_rng(0).uniform(low, high, (_STREAMLINES, 3)))
    traced = grid.streamlines_from_source(
        seeds, "velocity", max_length=0.7 * grid.length, max_steps=400, compute_vorticity=False
    )
    if not traced.n_cells:
        return _NO_STREAMLINES
    lines = [np.array(traced.get_cell(index).point_ids) for index in range(traced.n_cells)]
    ends = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
    return np.asarray(traced.points)[ends], np.linalg.norm(traced["velocity"][ends[:, 0]], axis=1)


def _edges(box: Shape) -> Array:
    corners = list(product(*zip(box.low, box.high, strict=True)))
    return np.array([pair for pair in combinations(corners, 2) if np.not_equal(*pair).sum() == 1])


def _faces(shape: Shape) -> list[Array]:
    if not shape.flat_axes:
        sides = ((axis, bound[axis]) for axis in range(3) for bound in (shape.low, shape.high))
        return [face for axis, at in sides for face in _faces(shape.spanning(axis, at, at))]
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    unit = np.c_[np.cos(angles), np.sin(angles)] if shape.round else corners
    outline = np.tile(shape.centre, (len(unit), 1))
    outline[:, shape.in_plane] += unit * shape.extent[shape.in_plane] / 2
    return [outline]


def _frame(axes: Any, corners: Array) -> None:
    low, high = corners.min(axis=0), corners.max(axis=0)
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), zlim=(low[2], high[2]))
    axes.set(xlabel="x (mm)", ylabel="z (mm)", zlabel="y (mm)")
    axes.yaxis.set_major_formatter(lambda value, _: f"{0 - value:g}")
    sides = np.maximum(high - low, (high - low).max() / 5)
    # A long chamber would push its axis labels off the picture.
    axes.set_box_aspect(sides, zoom=0.95 if sides.argmax() == 2 else 0.85)
    axes.grid(False)
    axes.locator_params(nbins=4)
    axes.tick_params(labelsize=8)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.pane.set_visible(False)
