"""A run's figures in words and tables, for the terminal and the report alike."""

from itertools import groupby
from typing import Any

from drysim.report.kit.text import Rows, Table, shown


def verdict(summary: dict[str, Any]) -> str:
    mesh = "{iterations:,} iterations on {cells:,} cells ({mesh} mesh)".format(**summary)
    if summary["converged"]:
        return f"Converged after {mesh}, the last {summary['averaged_iterations']} averaged."
    unsettled = [name for name, distance in summary["settling"].items() if distance > 1]
    return (
        f"NOT CONVERGED after {mesh}: {', '.join(unsettled) or 'the flow'} had not settled. Do not "
        "rely on these figures. Raise solver.max_iterations in the chamber file; if that does not "
        "help, the flow may have no steady state."
    )


def key_figures(summary: dict[str, Any]) -> list[str]:
    low, mean, high = (summary[f"temperature_{name}_c"] for name in ("min", "mean", "max"))
    lines = [f"Air: {mean:.1f} C on average, from {low:.1f} to {high:.1f} C."]
    if heater := summary.get("heater"):
        sensor = (
            "" if heater["sensor_c"] is None else f"; its sensor reads {heater['sensor_c']:.2f} C"
        )
        lines.append(f"Heater: {heater['power_w']:.0f} W of {heater['limit_w']:g} W{sensor}.")
    if len(summary["trays"]) > 1 and summary["tray_speed_cv"] is not None:
        ranked = sorted(summary["trays"], key=lambda row: row["speed_mean_m_s"])
        slowest, fastest = (
            f"{row['speed_mean_m_s']:.2f} m/s over tray {row['tray']}"
            for row in (ranked[0], ranked[-1])
        )
        lines.append(
            f"Mean speed: from {slowest} to {fastest} (variation {summary['tray_speed_cv']:.0%})."
        )
    if "mass_imbalance" in summary:
        lines.append(
            f"Balances: mass closes within {summary['mass_imbalance']:.4%}, energy within "
            f"{summary['energy_imbalance']:.3%}."
        )
    return lines


def tray_table(rows: Rows) -> Table:
    header = [
        "Tray",
        "Height\n(mm)",
        "Speed\n(m/s)",
        "Range\n(m/s)",
        "Air\n(C)",
        "Range\n(C)",
        "Unif.",
        "Dead\nzone",
    ]
    return header, [
        [
            str(row["tray"]),
            f"{row['height_mm']:g}",
            shown(row["speed_mean_m_s"], ".2f"),
            "-"
            if row["speed_min_m_s"] is None
            else f"{row['speed_min_m_s']:.2f}-{row['speed_max_m_s']:.2f}",
            f"{row['temperature_mean_c']:.1f}",
            f"{row['temperature_min_c']:.1f}-{row['temperature_max_c']:.1f}",
            shown(row["uniformity"], ".2f"),
            shown(row["dead_zone_share"], ".0%"),
        ]
        for row in reversed(rows)
    ]


def probe_table(probes: dict[str, dict[str, Any]]) -> Table:
    rows = [
        [name, *(shown(probe[key], ".2f") for key in ("temperature_c", "speed_m_s"))]
        for name, probe in probes.items()
    ]
    return ["Probe", "Temperature (C)", "Speed (m/s)"], rows


def region_table(rows: Rows, by: str = "region") -> Table:
    header = [by.capitalize(), "Area", "Temperature (C)", "Speed (m/s)", "On trays or planes"]
    cells = [
        [
            str(r[by]),
            f"{r['area_share']:.1%}",
            f"{r['temperature_c']:.2f}",
            shown(r["speed_m_s"], ".2f"),
            _runs_of(r["trays"]),
        ]
        for r in rows
    ]
    if by == "patch":
        header += ["Region", "x (mm)", "z (mm)"]
        for line, row in zip(cells, rows, strict=True):
            line += [str(row["region"]), f"{row['x_m'] * 1000:z.0f}", f"{row['z_m'] * 1000:z.0f}"]
    return header, cells


def _runs_of(numbers: list[int]) -> str:
    """Such as '1-4, 7'."""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
