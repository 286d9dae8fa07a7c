"""A page of predicted curves."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from drysim.ml import Experiment, Model, Prediction
from drysim.report.kit.page import new_figure, panel_grid, plain, write_page
from drysim.report.kit.text import time_unit
from drysim.report.ml import text

_MOST_PANELS = 12
_MOST_ROWS = 2000


def write_prediction(model: Model, experiment: Experiment, result: Prediction, path: Path) -> None:
    header, rows = text.outlook_table(result.outlook, model.horizon)
    write_page(
        path,
        "ml/prediction_page.html",
        title=f"{model.task.label} in {experiment.name}",
        lines=text.model_lines(model)[:1],
        notes=result.notes,
        curves=curves_figure(model, result),
        pieces=(header, rows[:_MOST_ROWS]),
    )


def curves_figure(model: Model, result: Prediction) -> Figure:
    pieces = list(result.table.groupby(["batch", "piece"], sort=False))
    chosen = np.unique(np.linspace(0, len(pieces) - 1, _MOST_PANELS).round().astype(int))
    output, columns = model.task.outputs[0], min(len(chosen), 4)
    time_name, seconds = time_unit(model.horizon)
    unit, size = text.shown_unit(output.unit, model.horizon)
    count = -(-len(chosen) // columns)
    figure = new_figure(11, 1 + 2.3 * count)
    panels = panel_grid(figure, len(chosen), columns, sharey=True)
    for axes, index in zip(panels, chosen, strict=True):
        (batch, piece), rows = pieces[index]
        time, value = rows["time_s"] / seconds, rows[output.name] / size
        ends = (rows[output.name + end] / size for end in ("_low", "_high"))
        seen = rows["until_s"] >= rows["time_s"]
        axes.fill_between(time, *ends, alpha=0.2, lw=0)
        axes.plot(time, value, "C0--", lw=1)
        axes.plot(time[seen], value[seen], "C0.-")
        axes.plot(time[rows["outside"] != ""], value[rows["outside"] != ""], "C3x", ms=4)
        axes.set_title(plain(f"{batch}/{piece}"), fontsize=10)
    figure.supxlabel(f"Time [{time_name}]", fontsize=10)
    figure.supylabel(model.task.label + text.bracketed(unit), fontsize=10)
    return figure
