"""An evaluation's folder: the report, the scores and every held-out answer."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from drysim.io.output import output_folder, write_json
from drysim.io.tables.writing import write_table
from drysim.ml import Evaluation
from drysim.report.kit.page import new_figure, plain, write_page
from drysim.report.kit.text import Table, time_unit
from drysim.report.ml import text

KIND = "model evaluation"
_STAGES = 8
_LEGEND: dict[str, Any] = {"loc": "outside upper center", "ncols": 5, "frameon": False}
_PIECES_SHOWN = {
    "Best": 0,
    "Lower quartile": 0.25,
    "Median": 0.5,
    "Upper quartile": 0.75,
    "Ninth decile": 0.9,
    "Worst": 1,
}


def write_evaluation(result: Evaluation, folder: str | Path) -> None:
    headline = result.rows[result.rows["trial"] == result.trials[0]]
    about = {name: recipe.about for name, recipe in result.task.recipes.items()}
    with output_folder(Path(folder), KIND) as draft:
        write_json(draft / "summary.json", result.summary())
        write_table(result.scores.reset_index(), draft / "scores.csv")
        first_seed = headline[headline["seed"] == 0].drop(columns=["trial", "seed"])
        write_table(first_seed, draft / "predictions.csv")
        write_page(
            draft / "report.html",
            "ml/evaluation_page.html",
            result=result,
            lines=text.evaluation_lines(result),
            tables={trial: text.score_table(result, trial) for trial in result.trials},
            models=[[m, about.get(m.partition(":")[0], "")] for m in result.table.index],
            curves=curves_figure(result, headline),
            stages=stages_figure(result, headline),
            groups=_by_condition(result, headline),
        )


def curves_figure(result: Evaluation, rows: pd.DataFrame) -> Figure:
    """Held-out pieces from the first model's best to its worst."""
    models = list(result.table.index)
    shown = [m for m in models if m in (models[0], "paper", result.baseline)]
    rows = rows[(rows["seed"] == 0) & rows["model"].isin(shown)]
    first, keys = rows[rows["model"] == models[0]], ["fold", "batch", "piece"]
    errors = (first["predicted"] - first["truth"]).abs()
    ranked = errors.groupby([first[key] for key in keys], observed=True).mean().sort_values().index
    (time_name, seconds), (unit, size) = time_unit(rows["time_s"].max()), text.score_unit(result)
    figure = new_figure(11, 6)
    panels: Any = figure.subplots(2, 3, sharey=True)
    for axes, (title, share) in zip(panels.flat, _PIECES_SHOWN.items(), strict=True):
        key = ranked[round(share * (len(ranked) - 1))]
        own = rows[(rows[keys] == list(key)).all(axis=1)].sort_values("time_s")
        for model in shown:
            line, colour = own[own["model"] == model], f"C{models.index(model)}"
            time = line["time_s"] / seconds
            axes.plot(time, line["predicted"] / size, color=colour, label=plain(model))
            if model == models[0]:
                axes.fill_between(
                    time, line["low"] / size, line["high"] / size, color=colour, alpha=0.2, lw=0
                )
                axes.plot(time, line["truth"] / size, "k.", ms=4, zorder=3, label="observed")
        axes.set_title(plain(f"{title}: {key[1]}/{key[2]}"), fontsize=10)
    figure.supxlabel(f"Time [{time_name}]", fontsize=10)
    figure.supylabel(result.task.label + text.bracketed(unit), fontsize=10)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), **_LEGEND)
    return figure


def stages_figure(result: Evaluation, rows: pd.DataFrame) -> Figure:
    figure, (unit, size) = new_figure(11, 3.8), text.score_unit(result)
    error, cover, width = figure.subplots(1, 3)
    edges = np.linspace(rows["stage"].min(), rows["stage"].max() + 1e-9, _STAGES + 1)
    parts = pd.DataFrame(
        {
            "stage": rows["stage"],
            "error": (rows["predicted"] - rows["truth"]).abs() / size,
            "cover": 100 * rows["truth"].between(rows["low"], rows["high"]),
            "width": (rows["high"] - rows["low"]) / size,
        }
    )
    means = parts.groupby([rows["model"], np.digitize(rows["stage"], edges)], observed=True).mean()
    for index, model in enumerate(result.table.index):
        for axes, name in ((error, "error"), (cover, "cover"), (width, "width")):
            own = means.loc[model]
            axes.plot(own["stage"], own[name], ".-", color=f"C{index}", label=plain(model))
    cover.axhline(90, color="k", ls=":", lw=1)
    error.set(ylabel=f"Mean absolute error{text.bracketed(unit)}", ylim=(0, None))
    cover.set(ylabel="Within the 90 % interval [%]")
    width.set(ylabel=f"Width of the interval{text.bracketed(unit)}", ylim=(0, None))
    figure.supxlabel(result.task.stage_label, fontsize=10)
    figure.legend(*error.get_legend_handles_labels(), **_LEGEND)
    return figure


def _by_condition(result: Evaluation, rows: pd.DataFrame) -> Table:
    errors = (rows["predicted"] - rows["truth"]).abs() / text.score_unit(result)[1]
    table = errors.groupby([rows["condition"], rows["model"]], observed=True).mean().unstack()
    table = table[list(result.table.index)]
    cells = [[str(name), *map(text.number, row)] for name, row in table.iterrows()]
    return ["Condition", *table.columns], cells
