"""A watch in words and in one table, for a terminal."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from drysim.live import Watch
from drysim.report.kit.text import Table, time_unit
from drysim.report.ml.text import number, outlook_table

_SHOWN = {
    "moisture": ("moisture_ratio", "target_time_s"),
    "colour": ("delta_e", "end_delta_e", "limit_time_s"),
    "readiness": ("time_to_ready_s",),
}
"""What fits on a screen. The lines hold the rest."""
_INTERVAL = re.compile(r" \((\S+) to (\S+)\)")


def _horizon(watch: Watch) -> float:
    return max(model.horizon for model in watch.models.values())


def _duration(watch: Watch, seconds: float) -> str:
    unit, size = time_unit(_horizon(watch))
    return f"{number(seconds / size)} {unit}"


def headline(watch: Watch) -> str:
    latest = max((piece["time_s"] or 0 for piece in watch.pieces), default=0)
    parts = [f"{watch.photos} photo(s)", f"{_duration(watch, latest)} of drying"]
    if any(piece["ready"] is not None for piece in watch.pieces):
        parts.append(
            f"{sum(piece['ready'] for piece in watch.pieces)} of {len(watch.pieces)} ready"
        )
    return ", ".join(parts) + ". Below each number, its 90 % interval."


def piece_table(watch: Watch) -> Table:
    """A cell with an interval has it on a second line."""
    names = [piece["piece"] + " *" * bool(_outside(piece, watch)) for piece in watch.pieces]
    columns: dict[str, Any] = {"piece": names}
    for task, outlook in watch.outlook.items():
        columns |= {name: outlook[name] for name in outlook if name.startswith(_SHOWN[task])}
    columns["state"] = [
        "READY" if piece["ready"] else "" if piece["seen"] else "not seen" for piece in watch.pieces
    ]
    header, rows = outlook_table(pd.DataFrame(columns), _horizon(watch))
    return header, [[row[0], *(_INTERVAL.sub(_below, cell) for cell in row[1:])] for row in rows]


def _below(interval: re.Match[str]) -> str:
    """A time that is not reached has no end, or neither."""
    low, high = interval.groups()
    return "" if low == "-" else f"\nfrom {low}" if high == "-" else f"\n{low}\u2013{high}"


def _outside(piece: Mapping[str, Any], watch: Watch) -> list[str]:
    return [name for task in watch.outlook for name in piece[task]["outside"].split(", ") if name]


def outside_line(watch: Watch) -> str:
    names = [*dict.fromkeys(name for piece in watch.pieces for name in _outside(piece, watch))]
    some = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
    return f"* Outside training, so the intervals may be too narrow: {some}" if names else ""


def sentence(watch: Watch, line: Mapping[str, Any]) -> str:
    """For a line that is news to a person, and otherwise empty."""
    if line["event"] == "ready":
        where = f"x {line['x_px']:.0f}, y {line['y_px']:.0f}"
        return (
            f"Piece {line['piece']} (at {where}) is ready, at {_duration(watch, line['time_s'])}."
        )
    if line["event"] == "skipped":
        return f"note: Skipped {line['photo']}: {line['reason']}."
    return f"note: {line['note']}" if line["event"] == "note" else ""
