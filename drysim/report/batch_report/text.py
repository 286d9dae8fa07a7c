"""A batch's and a plan's figures in words and tables, for the terminal and the report alike."""

from typing import Any

from drysim.report.kit.text import Rows, Table, shown


def _hours(value: float | None) -> str:
    return "never" if value is None else f"{value:.1f}"


def _span(interval: list[float | None] | None) -> str:
    return " to ".join(map(_hours, interval)) if interval else ""


def batch_figures(summary: dict[str, Any]) -> list[str]:
    final, lines = summary["final_moisture_wb"], [summary["why_not"]] if summary["why_not"] else []
    if summary["time_to_target_h"] is not None:
        interval = (
            f" ({summary['interval_level']:.0%} interval {_span(summary['interval_h'])} h)"
            if summary["interval_h"]
            else ""
        )
        lines.append(
            f"Time to target: {summary['time_to_target_h']:.1f} h{interval}. Tray "
            f"{summary['slowest_tray']} is the slowest."
        )
    targets = ", ".join(f"{name} {wet:.1%}" for name, wet in summary["targets"].items())
    if calibrated := summary.get("calibrated"):
        lines.append(f"Calibrated: {', '.join(f'{n} {v:.3g}' for n, v in calibrated.items())}.")
    return [
        *lines,
        f"Target moisture, wet basis: {targets}.",
        f"After {summary['hours']:.3g} h the zones hold {final['min']:.1%} to {final['max']:.1%} "
        f"(mean {final['mean']:.1%}, deviation {final['std']:.1%}).",
        f"Water removed: {summary['water_removed_kg']:.3g} kg, of which "
        f"{summary['over_dried_kg']:.2g} "
        f"kg past the target. The product reached {summary['max_product_temperature_c']:.1f} C.",
        f"Energy in {summary['hours']:.3g} h: {summary['energy_kwh']:.3g} kWh, or "
        f"{shown(summary['kwh_per_kg_water'], '.3g')} kWh "
        f"per kg of water; cost {summary['cost']:.2f}.",
    ]


def batch_table(rows: Rows) -> Table:
    header = [
        "Tray",
        "Product",
        "Mass\n(kg)",
        "Dry after\n(h)",
        "Interval\n(h)",
        "Final\nmoisture",
        "Highest\nactivity",
    ]
    return header, [
        [
            str(row["tray"]),
            ", ".join(row["products"]),
            f"{row['mass_kg']:.3g}",
            _hours(row["time_to_target_h"]),
            _span(row["interval_h"]),
            f"{row['final_moisture_wb']:.1%}",
            f"{row['final_water_activity']:.2f}",
        ]
        for row in reversed(rows)
    ]


def comparison_table(rows: Rows) -> Table:
    header = [
        "",
        "Time\n(h)",
        "Gain",
        "Uneven\n(points)",
        "Gain",
        "Energy\n(kWh)",
        "Gain",
        "Hottest\n(C)",
    ]
    return header, [
        [
            row["scenario"],
            _hours(row["time_to_target_h"]),
            shown(row["time_gain"], "+z.0%"),
            shown(row["unevenness_wb"] and 100 * row["unevenness_wb"], ".1f"),
            shown(row["evenness_gain"], "+z.0%"),
            shown(row["energy_to_target_kwh"], ".3g"),
            shown(row["energy_gain"], "+z.0%"),
            f"{row['max_product_temperature_c']:.1f}",
        ]
        for row in rows
    ]


def plan_gains(summary: dict[str, Any]) -> list[str]:
    objective = summary["objective"]
    word = {"evenness": "unevenness"}.get(objective, objective)
    gains = [
        f"{shown(gain[objective], 'z.0%')} against {'the ' * (name != 'even loading')}{name}"
        for name, gain in summary["gains"].items()
    ]
    lines = [f"The plan cuts {word} by {', '.join(gains)}."]
    if interval := summary["time_gain_interval"]:
        lines.append(
            "Its gain in time over the baseline has a 90% interval of {:+z.0%} to {:+z.0%}.".format(
                *interval
            )
        )
    how = "Every choice was tried" if summary["exhaustive"] else "A local search was used"
    return [*lines, f"{how}: {summary['batches_tried']:,} batches."]
