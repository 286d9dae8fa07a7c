"""Measured against simulated air in words and tables, for the terminal and the report alike."""

from typing import Any

from drysim.report.kit.text import Rows, Table, tabulate


def readings_of(summary: dict[str, Any], quantity: str) -> Rows:
    return [row for row in summary["readings"] if row["quantity"] == quantity]


def reading_table(rows: Rows) -> Table:
    columns = {
        f"{rows[0]['quantity'].capitalize()} ({rows[0]['unit']})": "{probe}",
        "Place": "{place}",
        "Measured": "{measured:.2f}",
        "Standard\ndeviation": "{deviation:.2f}",
        "Simulated": "{simulated:.2f}",
        "Nearby": "{nearby_low:.2f} to {nearby_high:.2f}",
        "Simulated\n- measured": "{difference:+z.2f}",
    }
    return tabulate(rows, columns)


def findings(summary: dict[str, Any]) -> list[str]:
    lines = []
    for quantity, errors in summary["errors"].items():
        unit = "K" if quantity == "temperature" else "m/s"
        pattern = errors["correlation"]
        lines.append(
            f"{quantity.capitalize()} at {errors['count']} place{'s' * (errors['count'] > 1)}: off "
            f"by {errors['rmse']:.2f} {unit} rms and {errors['bias']:+z.2f} {unit} on average; the "
            f"worst is {errors['worst']:+z.2f} {unit}, at '{errors['worst_probe']}'."
            + ("" if pattern is None else f" Correlation: {pattern:.2f}.")
        )
    return lines
