"""A calibration in words and tables, for the terminal and the report alike."""

from typing import Any

from drysim.report.kit.text import Rows, Table, shown


def constant_table(rows: Rows) -> Table:
    return ["Constant", "Described", "Fitted", "90 % interval", ""], [
        [
            "{name} ({unit})".format(**row),
            f"{row['described']:.3g}",
            shown(row["value"], ".3g"),
            "{:.3g} to {:.3g}".format(*row["interval"]) if row["interval"] else "-",
            row["status"],
        ]
        for row in rows
    ]


def series_table(rows: Rows) -> Table:
    return ["Series", "Measures", "Place", "Residual\nbefore", "Residual\nafter"], [
        [
            row["name"],
            row["quantity"],
            row["place"],
            *(f"{row[key]:.3g} {row['unit']}".strip() for key in ("rms_before", "rms_after")),
        ]
        for row in rows
    ]


def gaps(summary: dict[str, Any]) -> list[str]:
    """What the data cannot determine, and what would."""
    return [
        f"The data give the {row['name']} only roughly. {row['advice']}"
        if row["value"]
        else f"The data cannot determine the {row['name']}, so it stays as it was. {row['advice']}"
        for row in summary["constants"]
        if row["advice"]
    ]
