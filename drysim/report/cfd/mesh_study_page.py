"""The plot and page of a mesh study."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from drysim.cfd.results.mesh_error import DIVERGENT, OSCILLATORY
from drysim.report.cfd import mesh_study_text as text
from drysim.report.kit.page import RED, legend_above, new_figure, plain, save_figure, write_page

_LEVELS = {"coarse": ("#b8c0c8", "^"), "standard": ("C0", "s"), "fine": ("black", "o")}
_LABELS = {"speed": "Speed (m/s)", "temperature": "Temperature (°C)"}
_MOST_TICKS = 24


def mesh_figure(summary: dict[str, Any]) -> Figure:
    """Each tray on each mesh or, with no trays, each probe."""
    groups = text.by_quantity(summary)
    names = [name for name in _LABELS if name in groups]
    figure = new_figure(11, 5)
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        trays = [row for row in groups[name] if row["place"].startswith("tray ")]
        rows = trays or groups[name]
        places = np.arange(len(rows))
        for level, (colour, marker) in _LEVELS.items():
            style: dict[str, Any] = {"linestyle": "-" if trays else "", "linewidth": 0.8}
            values = [row[level] for row in rows]
            axes.plot(values, places, color=colour, marker=marker, ms=4, label=level, **style)
        limits = axes.get_xlim()
        for place, row in zip(places, rows if summary["converged"] else [], strict=False):
            colour = RED if row["behaviour"] in (OSCILLATORY, DIVERGENT) else "black"
            axes.errorbar(row["fine"], place, xerr=row["error_fine"], color=colour, capsize=3)
        margin = np.ptp(limits) / 4  # one wide band must not flatten the rest
        axes.set_xlim(np.clip(axes.get_xlim(), limits[0] - margin, limits[1] + margin))
        every = slice(None, None, 1 + len(rows) // _MOST_TICKS)
        axes.set_yticks(places[every], [plain(row["place"]) for row in rows][every])
        axes.set_xlabel(_LABELS[name])
        axes.ticklabel_format(axis="x", useOffset=False)
    legend_above(figure, axes)
    return figure


def write_convergence(folder: Path, summary: dict[str, Any]) -> None:
    figure = mesh_figure(summary)
    save_figure(figure, folder / "convergence.png")
    write_page(
        folder / "report.html", "cfd/mesh_study_page.html", summary=summary, text=text, plot=figure
    )
