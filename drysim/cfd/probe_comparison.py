"""Measured temperatures and speeds beside a run's."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.cfd.results.run import Run, RunLike, as_run
from drysim.chamber.zones import zone_at, zone_count
from drysim.checks import check_number, check_path
from drysim.errors import InputError
from drysim.io.output import check_folder, output_folder, write_json
from drysim.io.stored_json import known
from drysim.io.tables.source import as_list, paths_of
from drysim.measurements import Series, read_measurements
from drysim.measurements import quantities as q
from drysim.measurements.series import Files
from drysim.physics.air import ZERO_CELSIUS

FORMAT_VERSION = 1
KIND = "comparison"
NEARBY = 0.01
"""How well a probe's place is taken to be known [m]."""
_FIELDS = {q.AIR_TEMPERATURE: "temperature", q.SPEED: "speed"}
_UNITS = {"temperature": "C", "speed": "m/s"}
_DRIFT_K, _DRIFT_SHARE = 0.5, 0.1
_OFFSETS = NEARBY * np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])


@dataclass(frozen=True)
class Comparison:
    """Measurements beside a run, from `compare`. Differences are simulated less measured.

    Attributes
    ----------
    summary : dict
        `readings`, `warnings`, `notes`, and `errors`: for temperature [K] and speed [m/s] the bias,
        the rms error, the worst place and the correlation.
    folder : pathlib.Path or None
        Holds the plot and the report, if they were asked for.
    """

    summary: dict[str, Any]
    folder: Path | None

    @property
    def table(self) -> pd.DataFrame:
        """A row for each place and quantity. `deviation` is the readings' standard deviation."""
        return pd.DataFrame(self.summary["readings"])


def compare(
    run: RunLike,
    measurements: Files,
    out: str | PathLike[str] | None = None,
    *,
    from_min: float | None = None,
    to_min: float | None = None,
    temperature_unit: str | None = None,
    encoding: str | None = None,
) -> Comparison:
    """Set measured air temperatures and speeds beside a run's.

    Measure in the empty, warmed-up dryer: a run is steady and has no load. A log counts by its mean
    over its second half, and gets a warning if that still drifts.

    Parameters
    ----------
    run : Run, str or path
        A run, or its folder.
    measurements : str, path, DataFrame, TableSource or sequence of them
        Tables of readings or logs, with units in their headers, and any table of places.
    out : str or path, optional
        A folder for a plot and a report. By default nothing is written.
    from_min, to_min : float, optional
        The stretch of each log to average instead, after its start [min].
    temperature_unit : {"c", "f", "k"}, optional
        For a logger that states none.
    encoding : str, optional
        Of text tables in an unusual one.

    Returns
    -------
    Comparison
        Each reading with the run's value there, and the errors over all.

    Examples
    --------
    >>> compare("runs/qhx1800", "probes.csv").summary["errors"]  # doctest: +SKIP
    """
    run, measurements = as_run(run), as_list(measurements)
    from_min = None if from_min is None else check_number("from_min", from_min)
    to_min = None if to_min is None else check_number("to_min", to_min)
    inputs = paths_of(measurements)
    folder = None if out is None else check_folder(check_path("out", out), KIND, inputs)
    read = read_measurements(
        measurements, run.geometry, temperature_unit=temperature_unit, encoding=encoding
    )
    notes, rows = list(read.notes), []
    warnings = [] if run.converged else ["The run did NOT CONVERGE. Do not rely on its figures."]
    warnings += run.summary["warnings"] if run.imported else []
    simulated = _at_points(run, read.series)
    for series in read.series:
        if not (field := _FIELDS.get(series.quantity)):
            notes.append(f"'{series.name}' ({series.quantity}) is not in a steady run; left out.")
            continue
        around = (
            simulated[field].get(series) if series.place.point else _on_tray(run, series, field)
        )
        if around is None or np.isnan(around[0]):
            notes.append(f"The run has no {field} at '{series.name}'; left out.")
            continue
        steady = _window(series, from_min, to_min)
        if series.time is not None and (drift := _drift(steady, field)):
            warnings.append(
                f"'{series.name}' is not steady: its {field} moves by {drift:+.2g} "
                f"{'K' if field == 'temperature' else 'm/s'} between the halves of what is "
                "averaged. Choose a steady stretch with --from-min and --to-min."
            )
        rows.append(_row(series, field, steady, around))
    if not rows:
        raise InputError(f"There is no air temperature or speed to compare. {' '.join(notes[-3:])}")
    if any(series.time is not None for series in read.series) and from_min is to_min is None:
        notes.append("Each log counts by the mean of its second half.")
    summary = {
        "format_version": FORMAT_VERSION,
        "name": run.summary["name"],
        "run": str(run.folder),
        "readings": rows,
        "errors": {
            field: _errors(own)
            for field in _UNITS
            if (own := [row for row in rows if row["quantity"] == field])
        },
        "warnings": warnings,
        "notes": notes,
    }
    comparison = Comparison(summary, folder)
    if folder:
        from drysim.report.cfd.probe_page import write_comparison

        with output_folder(folder, KIND) as draft:
            write_json(draft / "summary.json", summary)
            write_comparison(draft, summary)
    return comparison


def _at_points(run: Run, series: list[Series]) -> dict[str, dict[Series, Array]]:
    """At each point, and then just beside it."""
    placed = [each for each in series if each.place.point]
    if not placed:  # the fields are then not read
        return {}
    points = np.array([each.place.point for each in placed]).reshape(-1, 1, 3) + _OFFSETS
    air = run.sample(*points.reshape(-1, 3).T)
    return {
        field: dict(zip(placed, air[field].values.reshape(-1, len(_OFFSETS)), strict=True))
        for field in _UNITS
    }


def _on_tray(run: Run, series: Series, field: str) -> Array | None:
    """The mean over a tray or zone, and then its extremes."""
    number, zone, geometry = series.place.tray, series.place.zone, run.geometry
    if number is None:
        return None
    has_zone = zone is None or 1 <= zone <= zone_count(geometry)
    if not (has_zone and 1 <= number <= len(geometry.trays)):
        raise InputError(
            f"{series.source}: there is no {series.place}. The chamber has {len(geometry.trays)} "
            f"trays of {zone_count(geometry)} zones."
        )
    values = run.trays[field].sel(tray=number).values.astype(float)
    if zone:
        x, z = np.meshgrid(run.trays.x, run.trays.z, indexing="ij")
        values = values[zone_at(geometry, geometry.trays[number - 1], x, z) == zone]
    values = values[~np.isnan(values)]
    return np.array([values.mean(), values.min(), values.max()]) if len(values) else None


def _window(series: Series, from_min: float | None, to_min: float | None) -> Array:
    if series.time is None or not np.ptp(series.time):
        return series.values
    minutes = (series.time - (0 if series.origin == "start" else series.time[0])) / 60
    end = minutes[-1] if to_min is None else to_min
    begin = (minutes[0] + min(end, minutes[-1])) / 2 if from_min is None else from_min
    if not (within := (minutes >= begin) & (minutes <= end)).any():
        raise InputError(
            f"{series.source}: '{series.name}' has no reading from {begin:g} to {end:g} min. It "
            f"runs from {minutes[0]:g} to {minutes[-1]:g} min."
        )
    return series.values[within]


def _drift(values: Array, field: str) -> float:
    """From the first half to the second, if that matters and is more than scatter."""
    if len(values) < 4:
        return 0.0
    first, second = np.array_split(values, 2)
    change = second.mean() - first.mean()
    scatter = np.diff(values).std() * np.sqrt(2 / len(values))
    allowed = _DRIFT_K if field == "temperature" else _DRIFT_SHARE * values.mean()
    return float(change) if abs(change) > max(allowed, 3 * scatter) else 0.0


def _row(series: Series, field: str, values: Array, around: Array) -> dict[str, Any]:
    zero, point = ZERO_CELSIUS if field == "temperature" else 0.0, series.place.point
    return {
        "probe": series.name,
        "place": str(series.place),
        "position_mm": [round(1000 * value, 3) for value in point] if point else None,
        "quantity": field,
        "unit": _UNITS[field],
        "count": len(values),
        "measured": float(values.mean() - zero),
        "deviation": float(values.std(ddof=1)) if len(values) > 1 else None,
        "simulated": float(around[0] - zero),
        "nearby_low": float(np.nanmin(around) - zero),
        "nearby_high": float(np.nanmax(around) - zero),
        "difference": float(around[0] - values.mean()),
    }


def _errors(rows: list[dict[str, Any]]) -> dict[str, Any]:
    measured, simulated = (np.array([r[key] for r in rows]) for key in ("measured", "simulated"))
    difference = simulated - measured
    varies = len(rows) > 2 and min(measured.std(), simulated.std()) > 1e-6
    return {
        "count": len(rows),
        "bias": float(difference.mean()),
        "rmse": float(np.sqrt(np.mean(difference**2))),
        "worst": float(difference[np.abs(difference).argmax()]),
        "worst_probe": rows[np.abs(difference).argmax()]["probe"],
        "correlation": known(np.corrcoef(measured, simulated)[0, 1]) if varies else None,
    }
