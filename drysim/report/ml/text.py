"""Models, their scores and their predictions in words and tables, for a terminal or a page."""

import math

import pandas as pd

from drysim.ml import Evaluation, Model
from drysim.report.kit.text import Table, shown, time_unit


def number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def _percent(share: float) -> str:
    return "-" if math.isnan(share) else f"{100 * share:.1f} %"


def shown_unit(unit: str, longest_s: float) -> tuple[str, float]:
    """What follows a value of an output in this unit, and what the value is divided by."""
    name, size = time_unit(longest_s) if unit == "s" else (unit, 1)
    return "" if name == "1" else f" {name}", size


def score_unit(result: Evaluation) -> tuple[str, float]:
    return shown_unit(result.task.outputs[0].unit, result.rows["time_s"].max())


def bracketed(unit: str) -> str:
    return f" [{unit.strip()}]" if unit else ""


def model_lines(model: Model) -> list[str]:
    about, (unit, size) = model.about, shown_unit(model.task.outputs[0].unit, model.horizon)
    lines = [
        f"Trained the {model.task.name} model '{model.spec}' on {about['pieces']} pieces in "
        f"{about['batches']} batch(es) and {len(about['conditions'])} condition(s)."
    ]
    if "held_out_mae" in about:
        error = f"Cross-validated MAE: {number(about['held_out_mae'] / size)}{unit}"
        if "held_out_mae_of_prior" in about:
            error += f", against {number(about['held_out_mae_of_prior'] / size)} for its prior"
        lines.append(f"{error}. That also tuned it; 'drysim evaluate' gives an untouched score.")
    return lines


def evaluation_lines(result: Evaluation) -> list[str]:
    left_out = {"test": "another experiment", "batch": "whole batches left out"}
    scored = left_out.get(result.split, "whole conditions left out")
    data = "Simulated data" if result.simulated else "Data"
    lines = [
        f"{data}: {result.name}. Scored on {scored}, in {len(result.left_out)} fold(s) with "
        f"{result.rows['seed'].nunique()} seed(s)."
    ]
    unit, size = score_unit(result)
    for other in ("paper", result.baseline):
        if other and {"default", other} <= set(result.table.index):
            gap = {key: value / size for key, value in result.paired("default", other).items()}
            ends = f" (95 % over batches: {gap['low']:+.3g} to {gap['high']:+.3g})"
            lines.append(
                f"The default's MAE less that of '{other}': {gap['difference']:+.3g}{unit}"
                f"{'' if math.isnan(gap['low']) else ends}."
            )
    return lines


def score_table(result: Evaluation, trial: str) -> Table:
    unit, size = score_unit(result)
    within = bracketed(unit)
    header = ["Model", f"MAE{within}", "SD of seeds", f"RMSE{within}", "R²"]
    header += ["90 % interval covers", f"Its width{within}", "Outside training"]
    return header, [
        [
            str(model),
            *(number(row[key] / size) for key in ("mae", "mae_sd", "rmse")),
            shown(row["r2"], ".3f"),
            _percent(row["coverage"]),
            number(row["width"] / size),
            _percent(row["outside"]),
        ]
        for model, row in result.scores.loc[trial].iterrows()
    ]


def outlook_table(outlook: pd.DataFrame, longest_s: float) -> Table:
    """Each number with its interval, and times in one readable unit."""
    unit, size = time_unit(longest_s)
    header, columns = [], []
    for name in outlook.columns:
        if name.endswith(("_low", "_high")):
            continue
        values, timed = outlook[name], name.endswith("_s")
        header.append(name.removesuffix("_s").replace("_", " ") + f" [{unit}]" * timed)
        if values.dtype.kind != "f":
            columns.append(list(map(str, values)))
            continue
        ends = [outlook[name + end] for end in ("", "_low", "_high") if name + end in outlook]
        texts = [[number(value / (size if timed else 1)) for value in end] for end in ends]
        columns.append(list(map(("{} ({} to {})" if len(ends) > 1 else "{}").format, *texts)))
    rows = [list(row) for row in zip(*columns, strict=True)]
    return [name[0].upper() + name[1:] for name in header], rows
