"""The plot and page of a run against measurements."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from drysim.report.cfd import probe_text as text
from drysim.report.kit.page import new_figure, plain, save_figure, write_page

_LABELS = {"temperature": "temperature (°C)", "speed": "speed (m/s)"}
_MOST_NAMES = 30


def comparison_figure(summary: dict[str, Any]) -> Figure:
    """A row for each quantity: place by place, and one against the other."""
    figure = new_figure(11, 4.2 * len(summary["errors"]))
    grid = figure.subplots(len(summary["errors"]), 2, squeeze=False, width_ratios=[3, 2])
    for (by_place, parity), quantity in zip(grid, summary["errors"], strict=True):
        rows, label = text.readings_of(summary, quantity), _LABELS[quantity]
        measured, simulated, low, high, scatter = (
            np.array([row[key] or 0 for row in rows])
            for key in ("measured", "simulated", "nearby_low", "nearby_high", "deviation")
        )
        nearby, places = np.maximum([simulated - low, high - simulated], 0), np.arange(len(rows))
        by_place.errorbar(places - 0.1, measured, scatter, fmt="ko", ms=4, label="measured")
        by_place.errorbar(places + 0.1, simulated, nearby, fmt="C0s", ms=4, label="simulated")
        if len(rows) <= _MOST_NAMES:
            names = [plain(row["probe"][:24]) for row in rows]
            by_place.set_xticks(places, names, rotation=40, ha="right", fontsize=8)
        by_place.set_ylabel(f"Air {label}")
        by_place.legend(fontsize=8)
        parity.errorbar(measured, simulated, nearby, scatter, fmt="C0o", ms=4, elinewidth=0.8)
        limits = [*parity.get_xlim(), *parity.get_ylim()]
        ends = (min(limits), max(limits))
        parity.plot(ends, ends, "k--", linewidth=0.8)
        parity.set(xlim=ends, ylim=ends, xlabel=f"Measured {label}", ylabel=f"Simulated {label}")
        parity.locator_params(nbins=5)
        for axes in (by_place, parity):
            axes.ticklabel_format(axis="y", useOffset=False)
    return figure


def write_comparison(folder: Path, summary: dict[str, Any]) -> None:
    figure = comparison_figure(summary)
    save_figure(figure, folder / "comparison.png")
    write_page(
        folder / "report.html", "cfd/probe_page.html", summary=summary, text=text, plot=figure
    )
