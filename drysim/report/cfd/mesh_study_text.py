"""A mesh study in words and tables, for the terminal and the report alike."""

from collections import Counter
from typing import Any

from drysim.cfd.results.mesh_error import DIVERGENT, OSCILLATORY
from drysim.report.kit.text import Rows, Table, shown, tabulate

_FORMS = {"speed": ".3f", "temperature": ".2f", "flow": ".1f", "power": ".1f"}
_DOUBTS = {
    OSCILLATORY: "goes up and down from mesh to mesh",
    DIVERGENT: "changes no less as the mesh gets finer",
}


def by_quantity(summary: dict[str, Any]) -> dict[str, Rows]:
    groups: dict[str, Rows] = {}
    for row in summary["figures"]:
        groups.setdefault(row["quantity"], []).append(row)
    return groups


def meshes(summary: dict[str, Any]) -> str:
    cells = ", ".join(
        f"{mesh['cells']:,} ({mesh['mesh']}{', reused' * mesh['reused']})"
        for mesh in summary["meshes"]
    )
    ratios = "{r32:.2f} and {r21:.2f}".format(**summary["refinement_ratios"])
    return f"Cells: {cells}. The refinement ratios are {ratios}."


def error_table(rows: Rows) -> Table:
    quantity, unit = rows[0]["quantity"], rows[0]["unit"]
    form, is_temperature = _FORMS[quantity], quantity == "temperature"
    header = [f"{quantity.capitalize()} ({unit})", "Coarse", "Standard", "Fine", "Behaviour"]
    header += ["Order", "GCI (K)" if is_temperature else "GCI", "Error,\nfine", "Error,\nstandard"]
    return header, [
        [
            row["place"],
            *(format(row[level], form) for level in ("coarse", "standard", "fine")),
            row["behaviour"],
            shown(row["order"], ".2f"),
            shown(row["gci"], ".3f") if is_temperature else shown(row["gci_share"], ".1%"),
            *(shown(row[key], form) for key in ("error_fine", "error_standard")),
        ]
        for row in rows
    ]


def findings(summary: dict[str, Any]) -> list[str]:
    """Of the trays or, with none, of all places."""
    lines = []
    for quantity, rows in by_quantity(summary).items() if summary["converged"] else ():
        rows = [row for row in rows if row["place"].startswith("tray ")] or rows
        worst = max(rows, key=lambda row: row["error_standard"])
        unit, form = "K" if quantity == "temperature" else worst["unit"], _FORMS[quantity]
        counts = Counter(row["behaviour"] for row in rows)
        lines.append(
            f"{quantity.capitalize()}: {', '.join(f'{n} {b}' for b, n in counts.most_common())}. "
            f"The standard mesh is within {worst['error_standard']:{form}} {unit} "
            f"({worst['place']}), and the fine one within "
            f"{max(row['error_fine'] for row in rows):{form}} {unit}."
        )
        for behaviour, words in _DOUBTS.items():
            if places := [row["place"] for row in rows if row["behaviour"] == behaviour]:
                lines.append(
                    f"NOT MONOTONE: the {quantity} of {', '.join(places)} {words}, so its error "
                    "is a rough band and no true index."
                )
    return lines


def mesh_table(summary: dict[str, Any]) -> Table:
    rows = (mesh | {"done": "yes" if mesh["converged"] else "NO"} for mesh in summary["meshes"])
    columns = {"Mesh": "{mesh}", "Cells": "{cells:,}", "Iterations": "{iterations:,}"}
    return tabulate(rows, columns | {"Converged": "{done}", "Folder": "{folder}"})
