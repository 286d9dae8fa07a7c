"""A watch in words and in one table, for a terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from drysim.report.ml_text import Rows, number, outlook_table, time_unit

if TYPE_CHECKING:
    from drysim.ml.watching import Watch

_SHOWN = {
    "moisture": ("moisture_ratio", "target_time_s"),
    "colour": ("delta_e", "end_delta_e", "limit_time_s"),
    "readiness": ("time_to_ready_s",),
}
"""What fits on a screen. The lines hold the rest."""


def _horizon(watch: "Watch") -> float:
    return max(model.horizon for model in watch.models.values())


def _duration(watch: "Watch", seconds: float) -> str:
    unit, size = time_unit(_horizon(watch))
    return f"{number(seconds / size)} {unit}"


def headline(watch: "Watch") -> str:
    latest = max((piece["time_s"] or 0 for piece in watch.pieces), default=0)
    parts = [f"{watch.photos} photo(s)", f"{_duration(watch, latest)} of drying"]
    if any(piece["ready"] is not None for piece in watch.pieces):
        parts.append(
            f"{sum(piece['ready'] for piece in watch.pieces)} of {len(watch.pieces)} ready"
        )
    return ", ".join(parts) + ". Intervals are 90 %."


def piece_table(watch: "Watch") -> Rows:
    columns: dict[str, Any] = {"piece": [piece["piece"] for piece in watch.pieces]}
    for task, outlook in watch.outlook.items():
        columns |= {name: outlook[name] for name in outlook if name.startswith(_SHOWN[task])}
    columns["state"] = [_state(piece, watch) for piece in watch.pieces]
    return outlook_table(pd.DataFrame(columns), _horizon(watch))


def _state(piece: Mapping[str, Any], watch: "Watch") -> str:
    said = {
        "READY": piece["ready"],
        "not in view": not piece["seen"],
        "outside training": any(piece[task]["outside"] for task in watch.outlook),
    }
    return ", ".join(state for state, holds in said.items() if holds)


def outside_line(watch: "Watch") -> str:
    listed = (piece[task]["outside"] for piece in watch.pieces for task in watch.outlook)
    names = [*dict.fromkeys(name for each in listed for name in each.split(", ") if name)]
    some = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    return f"Outside training, so the intervals may be too narrow: {some}" if names else ""


def sentence(watch: "Watch", line: Mapping[str, Any]) -> str:
    """For a line that is news to a person, and otherwise empty."""
    if line["event"] == "ready":
        where = f"x {line['x_px']:.0f}, y {line['y_px']:.0f}"
        return (
            f"Piece {line['piece']} (at {where}) is ready, at {_duration(watch, line['time_s'])}."
        )
    if line["event"] == "skipped":
        return f"note: Skipped {line['photo']}: {line['reason']}."
    return f"note: {line['note']}" if line["event"] == "note" else ""
