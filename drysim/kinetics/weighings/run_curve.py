"""From the rows of one run to its drying curve."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.io.tables import fill_down
from drysim.io.tables.times import HOUR, SECONDS
from drysim.kinetics.curves import Curve
from drysim.kinetics.weighings.samples import LEAST_POINTS, Run
from drysim.kinetics.weighings.series import Series
from drysim.physics.moisture import wet_basis
from drysim.physics.rate_law import CONDITIONS


def off_the_pan(mass: Array) -> np.ndarray:
    """Net masses, in order, that are nearly nothing, far below later ones or far above earlier."""
    scale = np.percentile(mass, 90)
    bad = mass <= 0.005 * scale
    if len(kept := mass[~bad]) > 4:
        smooth = median_filter(
            kept, max(len(kept) // 20, 2 if len(kept) > 8 else 1) * 2 + 1, mode="nearest"
        )
        later, earlier = np.maximum.accumulate(smooth[::-1])[::-1], np.minimum.accumulate(smooth)
        bad[~bad] = (kept < 0.75 * later - 0.02 * scale) | (kept > 1.4 * earlier + 0.02 * scale)
    return bad


def _constants(series: Series, run: Run) -> dict[str, float]:
    known = {}
    for name, given in series.quantities.items():
        if name in CONDITIONS:
            continue
        own = np.atleast_1d(given)
        if isinstance(given, np.ndarray):
            own = given[run.rows] if not np.isnan(given[run.rows]).all() else given[run.sample_rows]
        own = np.unique(own[~np.isnan(own)])
        if len(own) == 1:
            known[name] = float(own[0])
        elif name != "initial_mass":
            raise InputError(
                f"it has {len(own)} values of {name.replace('_', ' ')}, and needs one. If these "
                "rows are several samples, add a column that names them."
            )
    return known


def _as_mass(series: Series, loss: Array, known: dict[str, float]) -> Array:
    """From a weight loss; the initial mass goes into `known`."""
    if "initial_mass" not in known and "dry_mass" in known and (start := _start("mass", known)):
        known["initial_mass"] = start
    is_share = not series.column.unit("mass")
    if "initial_mass" not in known and ("dry_mass" in known or not is_share):
        series.column.ask("is a weight loss, which needs the initial mass. Give --initial-mass-g.")
    start = known.setdefault("initial_mass", 1.0)
    return start * (1 - loss) if is_share else start - loss


def _start(basis: str, known: Mapping[str, float]) -> float | None:
    """The value at time 0, if the constants give it. A mass is net."""
    dry = known.get("initial_db") or (wet := known.get("initial_wb", 0)) / (1 - wet)
    mass = known.get("initial_mass") or (dry and known.get("dry_mass", 0) * (1 + dry))
    return {"ratio": 1.0, "db": dry, "wb": wet_basis(dry), "mass": mass}[basis] or None


def _zero(series: Series, time: Array, first: float, start: float | None, given: Any) -> float:
    """When drying began, on the table's clock. `start` is the value then, and `first` the first."""
    timeline, earliest = series.timeline, float(time[0])
    if given is not None:
        return timeline.moment(given, earliest)
    is_fresh = start is not None and abs(first / start - 1) < 0.002
    shown = f"{earliest / SECONDS[timeline.unit]:g}"
    if timeline.origin in ("midnight", "epoch"):
        if start and first < 0.9 * start and series.basis in ("ratio", "loss"):
            timeline.column.ask(
                "begins after drying did. Give the time when that began with --start."
            )
        return earliest
    if is_fresh and earliest > 0.02 * np.ptp(time):
        said = f"{timeline.column} counts from {shown}, where the sample is still fresh"
        timeline.column.grid.notes.append(f"{timeline.column.grid.source}: {said}.")
        return earliest
    is_late = earliest > 0.4 * time[-1] or (
        timeline.unit == "h" and 5 * HOUR <= earliest < 24 * HOUR
    )
    if start is None and is_late and earliest > 1.5 * np.median(np.diff(np.unique(time))):
        timeline.column.ask(
            f"begins at {shown} {timeline.unit}. If drying began then, as when this is the hour of "
            f"the day, give --start {shown}; if it began at 0, give --start 0.",
            start=shown,
        )
    return 0.0


def raw_curve(
    series: Series, run: Run, options: Mapping[str, Any]
) -> tuple[Curve, str, dict[str, float]]:
    """A curve of masses [kg] or moisture as they are, its basis, and the sample's constants."""
    known, basis = _constants(series, run), series.basis
    rows, values = run.rows, series.values[run.rows]
    if basis == "loss":
        basis, values = "mass", _as_mass(series, values, known)
    tare, time = known.get("tare", 0.0), series.timeline.of(rows, values)
    order: Index = np.argsort(time, kind="stable")[: np.count_nonzero(~np.isnan(time))]

    def kept(mask: np.ndarray) -> Index:
        if (
            len(np.unique(time[order[mask][:1000]])) < LEAST_POINTS
            and len(np.unique(time[order[mask]])) < LEAST_POINTS
        ):
            raise InputError(
                f"it has fewer than {LEAST_POINTS} times, from row {series.column.rows[rows[0]]}. "
                "Add weighings, or check its name."
            )
        return order[mask]

    order = kept(np.ones(len(order), dtype=bool))
    zero = (
        0.0 if options["start"] is None else _zero(series, time[order], 0, None, options["start"])
    )
    if options["start"] is None and series.timeline.origin in ("midnight", "epoch"):
        zero = time[order[0]]
    minutes = (time[order] - zero) / 60
    order = kept(
        (minutes >= (options["from_min"] or 0) - 1e-9)
        & (minutes <= (options["to_min"] or np.inf) + 1e-9)
    )
    if basis == "mass" and np.percentile(values[order], 75) > tare:
        lifted = off_the_pan(values[order] - tare)
        series.column.leave_out(
            rows[order[lifted]],
            "is far off its neighbours, as when the pan is lifted",
            "Check the tare; or keep one run with --start and --to-min.",
        )
        order = kept(~lifted)
    start = _start(basis, known)
    if not options["from_min"]:
        zero = _zero(series, time[order], values[order[0]] - tare, start, options["start"])
    time, values, rows = time[order] - zero, values[order], rows[order]
    if series.basis == "loss" and values[-1] - values.min() > 0.2 * np.ptp(values):
        series.column.ask("does not add up with time. Give the loss since the start.")
    if known.pop("initial_mass", None) and start and time[0] > 0:
        if values[0] - tare > 1.02 * start:
            raise InputError(
                "its first weighing is above its initial mass, which is without the tare."
            )
        time, values, rows = (
            np.append(0, time),
            np.append(start + tare, values),
            np.append(rows[0], rows),
        )
    conditions: dict[str, float | Array] = {}
    for name in series.quantities.keys() & CONDITIONS.keys():
        if isinstance(own := series.quantities[name], np.ndarray):
            own = (
                series.filled_conditions[name][rows]
                if np.isnan(own[rows]).all()
                else fill_down(own[rows])
            )
            # Thickness measured along a run is shrinkage, which the curve already holds.
            own = float(own[0]) if name == "thickness" or not np.ptp(own) else own
        conditions[name] = own
    return Curve("", time, values, conditions, time_unit=series.timeline.unit), basis, known
