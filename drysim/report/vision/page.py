"""A measurement in pictures: masks drawn on frames, features over time, and a page of both."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from drysim.checks import check_type
from drysim.errors import InputError
from drysim.report.kit.page import new_figure, plain, write_page
from drysim.report.kit.text import time_unit
from drysim.report.vision.text import headline, piece_table
from drysim.vision import Measurement
from drysim.vision.observers import Overlay

_MOST_IN_LEGEND = 20
_PLOTTED = {
    "delta_e": "Colour change, ΔE 1976",
    "L_mean": "Lightness, L*",
    "browning_index": "Browning index",
    "a_mean": "Green to red, a*",
    "b_mean": "Blue to yellow, b*",
    "glcm_contrast": "Texture contrast",
    "area_px": "Area (px)",
    "shrinkage": "Shrinkage, 1 - A / A0",
    "circularity": "Circularity",
}


def _colour(piece: int) -> tuple[float, ...]:
    """Ten strong colours, then their ten pale twins."""
    return colormaps["tab20"]((2 * (piece - 1) + (piece - 1) // 10 % 2) % 20)


def contact_sheet(overlays: Sequence[Overlay]) -> Figure:
    """Each frame with its pieces outlined and numbered, to check masks and identities by eye."""
    rows, columns = overlays[0].image.shape[:2]
    across = min(len(overlays), 3 if columns > rows else 4)
    down, width = -(-len(overlays) // across), min(13 / across, 7)
    figure = new_figure(across * width, down * (width * min(rows / columns, 2) + 0.3))
    unit, seconds = time_unit(overlays[-1].time_s)
    for index, overlay in enumerate(overlays, 1):
        axes = figure.add_subplot(down, across, index)
        axes.imshow(overlay.image)
        for piece, outlines in overlay.outlines.items():
            for colour, weight in (("white", 1.8), (_colour(piece), 1.0)):
                axes.add_collection(
                    PolyCollection(outlines, facecolors="none", edgecolors=[colour], lw=weight)
                )
            if len(overlay.outlines) <= 100:
                backing = {"facecolor": "white", "alpha": 0.7, "pad": 0.8, "linewidth": 0}
                x, y = overlay.centres[piece]
                axes.text(x, y, str(piece), size=6, ha="center", va="center", bbox=backing)
        axes.set_title(
            f"{overlay.time_s / seconds:.4g} {unit}: {plain(overlay.name[-40:])}", size=9
        )
        axes.set_axis_off()
    return figure


def feature_plots(measurement: Measurement) -> Figure:
    """The main features over time, a line to a piece. A gap is a hidden or doubtful frame."""
    data = measurement.data
    unit, seconds = time_unit(float(data["time"].max()))
    figure = new_figure(12, 8)
    panels = figure.subplots(3, 3, sharex=True)
    time = data["time"].to_numpy() / seconds
    for axes, (name, label) in zip(panels.flat, _PLOTTED.items(), strict=True):
        if name == "area_px" and measurement.mm_per_px:
            name, label = "area_mm2", "Area (mm²)"
        sure = data["doubtful"].to_numpy() == 0
        for piece, values, good in zip(data["piece"].values, data[name].values, sure, strict=True):
            style = {"color": _colour(piece), "lw": 1, "ms": 3}
            marker = "." if len(time) < 40 else ""
            axes.plot(time, np.where(good, values, np.nan), marker=marker, label=piece, **style)
            axes.plot(time[~good], values[~good], "x", **style)
        axes.set_ylabel(label)
        axes.grid(alpha=0.3)
    for axes in panels[-1]:
        axes.set_xlabel(f"Time ({unit})")
    if data.sizes["piece"] <= _MOST_IN_LEGEND:
        figure.legend(*axes.get_legend_handles_labels(), title="Piece", loc="outside right upper")
    return figure


def write_report(
    path: str | Path, measurement: Measurement, overlays: Sequence[Overlay], title: str
) -> None:
    """Write one HTML page of a measurement: outlines on frames, features over time, and notes.

    Parameters
    ----------
    path : str or Path
        Ending in .html.
    measurement : Measurement
        From `vision.measure`.
    overlays : sequence of Overlay
        The `overlays` of a `vision.OverlaySampler` that was among its observers.
    title : str
        The page's heading.
    """
    check_type("measurement", measurement, Measurement)
    if not (isinstance(overlays, Sequence) and overlays):
        raise InputError("Give the overlays of an OverlaySampler that observed the measurement.")
    write_page(
        Path(path),
        "vision/page.html",
        title=title,
        headline=headline(measurement),
        notes=measurement.notes,
        pieces=piece_table(measurement),
        sheet=contact_sheet(overlays),
        plots=feature_plots(measurement),
    )
