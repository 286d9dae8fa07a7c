"""The folder of a calibration: its file, its summary and its page."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from drysim.batch.calibration.constants import FILE_NAME
from drysim.batch.calibration.fit import CalibrationFit
from drysim.io.output import output_folder, write_json
from drysim.measurements.quantities import ENERGY, HEATER_ENERGY
from drysim.physics.units import HOUR
from drysim.report.calibration import text
from drysim.report.kit.page import legend_above, new_figure, panel_grid, plain, write_page

KIND = "calibration"
_MOST_PANELS = 24


def fit_figure(fit: CalibrationFit) -> Figure:
    """Each series, with the batch before and after. The air comes last."""
    signals = sorted(fit.signals, key=lambda s: s.series.quantity.startswith("air"))[:_MOST_PANELS]
    columns = min(len(signals), 3)
    rows = math.ceil(len(signals) / columns)
    figure = new_figure(max(3.7 * columns, 6), 2.6 * rows + 0.5)
    grid = panel_grid(figure, len(signals), columns)
    for axes, signal in zip(grid, signals, strict=True):
        (unit, scale, zero), series, values = signal.shown, signal.series, signal.values
        if series.quantity in (ENERGY, HEATER_ENERGY):
            values = values - values[0] + signal.read(fit.after)[0]
        axes.plot(signal.time / HOUR, (values - zero) * scale, "k.", label="measured", zorder=3)
        for batch, style, label in ((fit.before, "C7--", "before"), (fit.after, "C0-", "after")):
            time, curve = signal.whole(batch)
            axes.plot(time / HOUR, (curve - zero) * scale, style, linewidth=1.3, label=label)
        axes.set_title(plain(series.name[:40]), fontsize=9)
        label = series.quantity.capitalize() + f" ({unit.replace('C', '°C')})" * bool(unit)
        axes.set(xlabel="Time (h)", ylabel=label)
        axes.ticklabel_format(axis="y", useOffset=False)
    legend_above(figure, grid[0])
    return figure


def write_calibration(folder: Path, fit: CalibrationFit) -> None:
    with output_folder(folder, KIND) as draft:
        fit.save(draft / FILE_NAME)
        write_json(draft / "summary.json", fit.summary)
        content = {"summary": fit.summary, "text": text, "plot": fit_figure(fit)}
        write_page(draft / "report.html", "calibration/page.html", **content)
