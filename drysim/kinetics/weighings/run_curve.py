"""From the rows of one run to its drying curve."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from drysim.arrays import Array, Index
from drysim.errors import InputError
from drysim.io.tables import fill_down
from drysim.io.tables.times import SECONDS
from drysim.kinetics.curves import Curve
from drysim.kinetics.weighings.samples import LEAST_POINTS, Run
from drysim.kinetics.weighings.series import Series
from drysim.physics.moisture import dry_basis, wet_basis
from drysim.physics.rate_law import CONDITIONS
from drysim.physics.units import HOUR


def off_the_pan(mass: Array) -> np.ndarray:
    """Net masses, in order, that are nearly nothing, far below later ones or far above earlier."""
    step = len(mass) // 2000 + 1
    scale = np.percentile(mass[::step], 90)
    bad = mass <= 0.005 * scale
    if len(kept := mass[~bad]) > 4:
        reach = max(len(kept) // step // 20, 1 + (len(kept) > 8))
        smooth = median_filter(kept[::step], 2 * reach + 1, mode="nearest")
        low = 0.75 * np.maximum.accumulate(smooth[::-1])[::-1] - 0.02 * scale
        high = 1.4 * np.minimum.accumulate(smooth) + 0.02 * scale
        bad[~bad] = (kept < low.repeat(step)[: len(kept)]) | (kept > high.repeat(step)[: len(kept)])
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
    if "initial_mass" not in known and (start := _start("mass", known)) > 0:
        known["initial_mass"] = start
    is_share = not series.column.unit("mass")
    if "initial_mass" not in known and ("dry_mass" in known or not is_share):
        series.column.ask("is a weight loss, which needs the initial mass. Give --initial-mass-g.")
    start = known.setdefault("initial_mass", 1.0)
    return start * (1 - loss) if is_share else start - loss


def _start(basis: str, known: Mapping[str, float]) -> float:
    """The value at time 0, or NaN if the constants do not give it. A mass is net."""
    dry = known.get("initial_db", dry_basis(known.get("initial_wb", np.nan)))
    mass = known.get("initial_mass", known.get("dry_mass", np.nan) * (1 + dry))
    return {"ratio": 1.0, "db": dry, "wb": wet_basis(dry), "mass": mass}[basis]


def _zero(series: Series, time: Array, share: float) -> float:
    """When drying began, on the table's clock. `share` is the first value over the start's."""
    column, unit, first = series.timeline.column, series.timeline.unit, float(time[0])
    shown = f"{first / SECONDS[unit]:g}"
    if series.timeline.origin != "start":
        if share < 0.9 and series.basis in ("ratio", "loss"):
            column.ask("begins after drying did. Give the time when that began with --start.")
        return first
    if abs(share - 1) < 0.002 and first > 0.02 * np.ptp(time):
        column.grid.notes.append(
            f"{column.grid.source}: time counts from {shown} {unit}, when the sample was fresh."
        )
        return first
    is_late = first > 0.4 * time[-1] or (unit == "h" and 5 * HOUR <= first < 24 * HOUR)
    if is_late and not share < 0.9 and first > 1.5 * np.median(np.diff(np.unique(time))):
        column.ask(
            f"begins at {shown} {unit}. If drying began then, as when this is the hour of the day, "
            f"give --start {shown}; if it began at 0, give --start 0.",
            start=shown,
        )
    return 0.0


def _check_order(series: Series, time: Array, values: Array) -> None:
    """Values that keep falling while the time does not go on show that it is an interval."""
    column, steps, falls = series.timeline.column, np.diff(time), -np.diff(values)
    if series.timeline.origin != "start" or not (is_stalled := steps <= 0).any():
        return
    if np.mean(falls >= 0) > 0.9 and falls[is_stalled].sum() > 0.5 * np.ptp(values):
        problem = "may count from the row above. If so, head it 'interval'; if not, name the runs."
        column.ask(problem, headers={column.name: f"interval ({series.timeline.unit})"})
    if (steps < 0).any() and (steps > 0).any():
        column.grid.notes.append(
            f"{column.grid.source}: {column} steps back, so its rows are sorted into one curve. If "
            "they are several runs or a copy, name them or give --range."
        )


def _conditions(series: Series, rows: Index) -> Iterator[tuple[str, float | Array]]:
    for name, own in series.quantities.items():
        if name in series.filled_conditions:
            own = np.asarray(own)[rows]
            own = series.filled_conditions[name][rows] if np.isnan(own).all() else fill_down(own)
            # Thickness measured along a run is shrinkage, which the curve already holds.
            own = float(own[0]) if name == "thickness" or not np.ptp(own) else own
        if name in CONDITIONS:
            yield name, np.minimum(own, 0.99) if name == "humidity" else own


def raw_curve(
    series: Series, run: Run, options: Mapping[str, Any]
) -> tuple[Curve, str, dict[str, float]]:
    """A curve of masses [kg] or moisture as they are, its basis, and the sample's constants."""
    own = {
        name: np.broadcast_to(series.quantities.get(name, 0), series.values.shape)
        for name in ("tare", "dry_mass")
    }
    if (
        series.basis == "mass"
        and len(np.unique(own["dry_mass"][run.rows[:999]])) > len(run.rows[:999]) / 2 + 1
    ):
        # Each row is a sample of its own, which was then dried in an oven.
        rest = {
            name: each
            for name, each in series.quantities.items()
            if name not in (*own, "initial_mass")
        }
        moisture = (series.values - own["tare"]) / own["dry_mass"] - 1
        series = replace(series, basis="db", values=moisture, quantities=rest)
        run = replace(run, rows=run.rows[~np.isnan(moisture[run.rows])])
    known, timeline, values = _constants(series, run), series.timeline, series.values[run.rows]
    basis, tare = series.basis.replace("loss", "mass"), known.get("tare", 0.0)
    if series.basis == "loss":
        values = _as_mass(series, values, known)
    time, start = timeline.of(run.rows, values), _start(basis, known)
    _check_order(series, time, values)
    zero = 0.0 if timeline.origin == "start" else np.nanmin(time, initial=np.inf)
    if options["start"] is not None:
        zero = timeline.moment(options["start"], zero)
    elif zero and run.rows[0] == run.sample_rows[1 % len(run.sample_rows)]:
        # A first weighing that cannot be read still tells when the run began.
        wait = (zero - timeline.seconds[run.sample_rows[0]]) % (12 * HOUR)
        if wait < 3 * HOUR:
            options = {**options, "start": (zero := zero - wait)}
    low, high = (
        zero + 60 * limit for limit in (options["from_min"] or 0, options["to_min"] or np.inf)
    )
    order = np.flatnonzero((time >= low - 1e-6) & (time <= high + 1e-6))
    order = order[np.argsort(time[order], kind="stable")]
    if basis == "mass" and (values[order] > tare).sum() > len(order) / 4:
        lifted = off_the_pan(values[order] - tare)
        why = "is far off its neighbours, as when the pan is lifted"
        series.column.leave_out(run.rows[order[lifted]], why, "Check the tare, or give --to-min.")
        order = order[~lifted]
    time, values, rows = time[order], values[order], run.rows[order]
    if np.count_nonzero(np.diff(time)) < LEAST_POINTS - 1:
        raise InputError(
            f"it has fewer than {LEAST_POINTS} times, from row {series.column.rows[run.rows[0]]}. "
            "Add weighings, or check its name."
        )
    if options["start"] is None and not options["from_min"]:
        zero = _zero(series, time, (values[0] - tare) / start)
    if series.basis == "loss" and values[-1] - values.min() > 0.2 * np.ptp(values):
        series.column.ask("does not add up with time. Give the loss since the start.")
    if known.pop("initial_mass", None) and time[0] > zero:
        if values[0] - tare > 1.02 * start:
            raise InputError("its first weighing is above its initial mass, which has no tare.")
        time, values, rows = np.r_[zero, time], np.r_[start + tare, values], np.r_[rows[0], rows]
    elif options["initial_mass_g"] is not None and values[0] - tare < 0.98 * start:
        raise InputError(
            "its first weighing is below its initial mass. Give --start, or check both."
        )
    curve = Curve("", time - zero, values, dict(_conditions(series, rows)), time_unit=timeline.unit)
    return curve, basis, known
