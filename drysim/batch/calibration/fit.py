"""Fitting a dryer's wall loss, the heat transfer and each material's rate to a measured batch."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.batch.calibration import error_model as misfit
from drysim.batch.calibration.constants import (
    DEVIATIONS,
    Calibration,
    Estimate,
    MaterialRate,
    Tested,
    scaled,
)
from drysim.batch.calibration.observations import Signal, Unusable, signal_of
from drysim.batch.results.balances import Balances
from drysim.batch.results.batch import Batch
from drysim.batch.scenario import Scenario
from drysim.batch.solver.step import HEAT, VAPOUR
from drysim.batch.solver.time_loop import Unbalanced
from drysim.chamber.mesh import Mask
from drysim.errors import InputError
from drysim.measurements import Measurements, read_measurements
from drysim.measurements import quantities as q
from drysim.measurements.series import Files, from_start
from drysim.physics import air
from drysim.progress import Progress, Step, silent

WALL_LOSS, TRANSFER = "wall loss", "heat transfer"
DETERMINED, ROUGH, UNDETERMINED = "determined", "rough", "not determined"
MAX_SERIES = 500
_PRIOR = 1.0
"""The deviation of each factor's logarithm before any measurement: too wide to pull a fit."""
_NARROW, _WIDEST = 0.16, 0.25
"""The same, up to which a constant is determined or rough: a factor of 1.3 or 1.5 either way."""
_LIMIT = np.log(20)
_NUDGE = 0.03
_ROUNDS = 3
_USUAL_WALL_LOSS = 2.0
"""For each m2 of trays [W/K]; only where a search starts if the description has none."""
_SHOWN = {
    q.AIR_TEMPERATURE: ("C", 1, air.ZERO_CELSIUS),
    q.PRODUCT_TEMPERATURE: ("C", 1, air.ZERO_CELSIUS),
    q.MASS: ("g", 1e3, 0),
    **dict.fromkeys((q.HUMIDITY, q.WET_BASIS), ("%", 100, 0)),
    **dict.fromkeys((q.POWER, q.HEATER_POWER), ("W", 1, 0)),
    **dict.fromkeys((q.ENERGY, q.HEATER_ENERGY), ("kWh", 1 / 3.6e6, 0)),
}


class _Model:
    """A batch as a function of the logarithms of its factors: walls, transfer, then each rate."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, products = scenario, scenario.load.products
        keys = [(product.material.name, product.model) for product in products]
        self.materials = list(dict.fromkeys(keys))
        self.rate_index = [2 + self.materials.index(key) for key in keys]
        self.names = [WALL_LOSS, TRANSFER]
        self.names += [f"rate of {n}" + f" ({m})" * (m != "thin-layer") for n, m in self.materials]
        dryer = scenario.dryer
        self.wall_loss = dryer.network.wall_loss or _USUAL_WALL_LOSS * dryer.zone_area.sum()

    def run(self, logs: Array, speed: float = 1.0) -> Balances:
        base, factors = self.scenario, np.exp(logs)
        prepared = [
            scaled(each, factors[index], 1 if product.transfer_factor else factors[1])
            for each, index, product in zip(
                base.prepared, self.rate_index, base.load.products, strict=True
            )
        ]
        flows = [
            (start, replace(n, speed=n.speed * speed).with_wall_loss(self.wall_loss * factors[0]))
            for start, n in base.flows
        ]
        scenario = replace(base, prepared=prepared, flows=flows)
        try:
            return Balances(scenario, *scenario.run())
        except Unbalanced:
            return Balances(scenario, *replace(scenario, step=scenario.step / 5).run())


def _left(signal: Signal, batch: Balances) -> Array:
    """Measured less simulated. A meter may start from any reading."""
    left = signal.values - signal.read(batch)
    return left - left[0] if signal.series.quantity in (q.ENERGY, q.HEATER_ENERGY) else left


class _Search:
    """Generalised least squares, with each signal's errors judged anew after each round."""

    def __init__(self, model: _Model, signals: list[Signal], accuracy: float) -> None:
        self._model, self._signals, self._accuracy = model, signals, accuracy
        self._white: list[Array] = []

    def weigh(self, logs: Array, *, is_fitted: bool) -> None:
        batch, faster = (self._model.run(logs, speed) for speed in (1, 1 + misfit.SPEED_ERROR))
        self._white = [
            misfit.whitening(
                signal,
                misfit.lasting_errors(signal, batch, faster, self._accuracy),
                misfit.scale_of(signal, signal.read(batch)),
                batch.history.time[-1],
                _left(signal, batch) if is_fitted else None,
            )
            for signal in self._signals
        ]

    def misfits(self, logs: Array, speed: float = 1.0) -> Array:
        batch = self._model.run(logs, speed)
        found = [w @ _left(s, batch) for w, s in zip(self._white, self._signals, strict=True)]
        return np.concatenate([*found, logs / _PRIOR])

    def slopes(self, logs: Array, free: Mask) -> Array:
        # Wide steps, since the batch's own iteration leaves a little noise.
        nudges = _NUDGE * np.eye(len(logs))[free]
        rises = [self.misfits(logs + nudge) - self.misfits(logs - nudge) for nudge in nudges]
        return np.array(rises).T / (2 * _NUDGE)

    def covariance(self, logs: Array) -> Array:
        """From the readings' errors, and from what an error of the whole airflow would do."""
        slopes = self.slopes(logs, np.ones(len(logs), dtype=bool))
        own = np.linalg.inv(slopes.T @ slopes)
        shift = own @ slopes.T @ (self.misfits(logs, 1 + misfit.AIRFLOW_ERROR) - self.misfits(logs))
        warmth = self._warmth_in_rates(logs)
        shared = np.outer(shift, shift) + np.outer(warmth, warmth)
        return own + shared + misfit.MODEL_ERROR**2 * np.eye(len(logs))

    def _warmth_in_rates(self, logs: Array) -> Array:
        """If the probes still read warmer than the batch's air, the rates have taken that up."""
        batch, shift = self._model.run(logs), np.zeros(len(logs))
        probes = [s for s in self._signals if s.series.quantity == q.AIR_TEMPERATURE]
        warmer = np.mean([_left(signal, batch).mean() for signal in probes] or 0)
        temperature = batch.history.readings[:, HEAT, -1].mean()
        for index, prepared in zip(self._model.rate_index, batch.scenario.prepared, strict=True):
            shift[index] = prepared.record["activation"] * warmer / temperature**2
        return shift

    def solve(self, start: Array, free: Mask) -> tuple[float, Array]:
        from scipy.optimize import least_squares  # slow to import

        def whole(part: Array) -> Array:
            logs = start.copy()
            logs[free] = part
            return logs

        found = least_squares(
            lambda part: self.misfits(whole(part)),
            start[free],
            lambda part: self.slopes(whole(part), free),
            bounds=(-_LIMIT, _LIMIT),
            ftol=1e-3,
            xtol=1e-3,
            max_nfev=25,
        )
        return float(found.cost), whole(found.x)


@dataclass(frozen=True, eq=False)
class CalibrationFit:
    """`calibration` is for `Dryer.calibrated`; `before` and `after` are the measured batch."""

    calibration: Calibration
    constants: list[dict[str, Any]]
    signals: list[Signal]
    before: Balances
    after: Balances
    notes: list[str]
    accuracy: float

    def save(self, file: str | PathLike[str]) -> None:
        self.calibration.save(file)

    @staticmethod
    def shown(signal: Signal) -> tuple[str, float, float]:
        """The unit in which it is reported, and the scale and zero of that in SI units."""
        return _SHOWN.get(signal.series.quantity, ("", 1, 0))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The constants, and each series' rms misfit before and after; fit for JSON."""
        rows, warnings = [], []
        for signal in self.signals:
            series, (unit, scale, _) = signal.series, self.shown(signal)
            before, after = (
                float(np.sqrt(np.mean(_left(signal, batch) ** 2)))
                for batch in (self.before, self.after)
            )
            unit = "K" if unit == "C" else unit
            rows.append(
                {"name": series.name, "quantity": series.quantity, "place": str(series.place)}
                | {"unit": unit, "rms_before": before * scale, "rms_after": after * scale}
            )
            if after > misfit.scale_of(signal, signal.read(self.after)).poor:
                warnings.append(
                    f"POOR FIT: '{series.name}' is still off by {after * scale:.2g} {unit} rms. "
                    "Check its place, the batch's start, its stages and its initial_moisture_wb."
                )
        warnings += [
            f"The {row['name']} is {row['factor']:.2g} times what was described. So large a change "
            "more likely covers an error in the batch file."
            for row in self.constants
            if row["factor"] and abs(np.log(row["factor"])) > np.log(5)
        ]
        if len(self.after.scenario.flows) > 1:
            warnings.append("The fit used the uncalibrated batch's buoyant flows.")
        return {
            "format_version": 1,
            "dryer": self.after.scenario.dryer.name,
            "interval_level": 0.9,
            "constants": self.constants,
            "series": rows,
            "warnings": warnings,
            "notes": self.notes,
            "assumptions": [
                f"Standard deviations: {self.accuracy:g} K for a thermometer's offset, "
                f"{misfit.HUMIDITY_ERROR:.0%} for humidity, {misfit.METER_ERROR:.0%} for a meter, "
                f"{misfit.SPEED_ERROR:.0%} for the air speed at any one place, "
                f"{misfit.AIRFLOW_ERROR:.0%} for the airflow as a whole, and "
                f"{misfit.MODEL_ERROR:.0%} of each constant for the rest of the model.",
                "The room, the fresh air and the shape of each material's curve are as described. "
                "The wall loss takes up any leak, less the heat of fan motors.",
                f"The next lot's rate is within {self.calibration.lot_to_lot:.0%} of this one's.",
            ],
        }


def calibrate(
    batch: Batch,
    measurements: Files | Measurements,
    *,
    start: str | None = None,
    skip_min: float = 0.0,
    probe_accuracy_k: float = 0.3,
    temperature_unit: str | None = None,
    encoding: str | None = None,
    progress: Progress = silent,
) -> CalibrationFit:
    """Fit `batch`, which describes what was done, to what was measured meanwhile.

    `start` is when it began, for logs with clock times. `skip_min` leaves out the air and meters
    while a cold dryer warms up. `probe_accuracy_k` is the deviation of a thermometer's offset.
    """
    if not (0 < probe_accuracy_k <= 10 and 0 <= skip_min < np.inf):
        raise InputError(
            "--probe-accuracy-k must be above 0 and at most 10, and --skip-min 0 or more."
        )
    scenario = batch.scenario.uncalibrated()
    if not isinstance(measurements, Measurements):
        flow = scenario.dryer.flow
        measurements = read_measurements(
            measurements,
            flow.geometry if flow else None,
            temperature_unit=temperature_unit,
            encoding=encoding,
        )
    before = Balances(scenario, *scenario.run())
    signals, notes = _signals(measurements, before, start, 60 * skip_min)
    model = _Model(scenario)
    search, logs = _Search(model, signals, probe_accuracy_k), np.zeros(len(model.names))
    free = np.ones(len(logs), dtype=bool)

    for turn in range(_ROUNDS):
        progress(Step("Fitting", done=turn, total=_ROUNDS))
        search.weigh(logs, is_fitted=turn > 0)
        # A piece that the model holds at the wet bulb gives no slope, so also start from above.
        starts = [logs] if turn else [logs, logs + np.eye(len(logs))[1]]
        logs = min((search.solve(each, free) for each in starts), key=lambda found: found[0])[1]
    covariance = search.covariance(logs)
    deviations = np.sqrt(covariance.diagonal())
    # A wide interval that holds the description is no reason to leave the description.
    free = (deviations <= _WIDEST) | (np.abs(logs) > 2 * deviations)
    if not free.all():
        logs = np.where(free, logs, 0.0)
        if not (free[0] or scenario.dryer.network.wall_loss):
            model.wall_loss = 0.0
        logs = search.solve(logs, free)[1] if free.any() else logs

    after = model.run(logs)
    sizes = np.r_[model.wall_loss, np.ones(len(logs) - 1)]
    ends = sizes[:, None] * np.exp(logs[:, None] + DEVIATIONS * np.outer(deviations, [0, -1, 1]))
    estimates = [
        Estimate(
            **{k: float(f"{v:.4g}") for k, v in zip(("value", "low", "high"), row, strict=True)}
        )
        if is_free
        else None
        for row, is_free in zip(ends, free, strict=True)
    ]
    correlation = (covariance / np.outer(deviations, deviations))[np.ix_(free, free)]
    calibration = Calibration(
        dryer=scenario.dryer.name,
        undetermined=tuple(np.array(model.names)[~free].tolist()),
        correlation=(correlation.round(4) + 0.0).tolist(),
        wall_loss_w_k=estimates[0],
        transfer_factor=estimates[1],
        material=tuple(
            MaterialRate(name=name, model=kind, rate=rate, tested=_tested(after, model, index))
            for index, ((name, kind), rate) in enumerate(
                zip(model.materials, estimates[2:], strict=True), 2
            )
            if rate
        ),
    )
    constants = [
        _constant(name, estimate, deviation, scenario)
        for name, estimate, deviation in zip(model.names, estimates, deviations, strict=True)
    ]
    return CalibrationFit(calibration, constants, signals, before, after, notes, probe_accuracy_k)


def _signals(
    measurements: Measurements, batch: Balances, start: str | None, skip: float
) -> tuple[list[Signal], list[str]]:
    if len(measurements.series) > MAX_SERIES:
        raise InputError(f"{len(measurements.series):,} series are past the limit of {MAX_SERIES}.")
    timed, note = from_start(measurements.series, start)
    signals, notes = [], [*measurements.notes, *filter(None, [note])]
    for series in timed:
        try:
            signals.append(signal_of(series, batch, skip))
        except Unusable as reason:
            notes.append(f"{series.source}: '{series.name}' is left out: {reason}.")
    if not signals:
        raise InputError(f"There is nothing to fit. {' '.join(notes[-3:])}")
    return signals, notes


def _tested(batch: Balances, model: _Model, index: int) -> Tested:
    """The air around one material, weighted by the water that left in it."""
    history, scenario = batch.history, batch.scenario
    kinds = np.flatnonzero(np.equal(model.rate_index, index))
    weights = (np.abs(batch.evaporated) + 1e-30) * np.isin(scenario.load.kind.ravel(), kinds)
    temperature, ratio = (
        np.take_along_axis(history.readings[:, medium], history.position, axis=1)
        for medium in (HEAT, VAPOUR)
    )
    humidity = air.relative_humidity(temperature, ratio, scenario.equipment.room.pressure_pa)
    products = scenario.load.products
    typical = {
        "temperature_c": temperature - air.ZERO_CELSIUS,
        "speed_m_s": scenario.flows[0][1].speed[history.position],
        "humidity_percent": 100 * np.minimum(humidity, 0.9),
        "thickness_mm": np.array([1e3 * p.thickness for p in products])[scenario.load.kind.ravel()],
    }
    means = {
        name: float((values * weights).sum() / weights.sum()) for name, values in typical.items()
    }
    tested = Tested(**{name: round(mean, 2) for name, mean in means.items()})
    hours = float(f"{tested.material_hours(products[kinds[0]].material):.4g}")
    return tested.model_copy(update={"uncalibrated_half_time_h": hours})


def _constant(
    name: str, estimate: Estimate | None, deviation: float, scenario: Scenario
) -> dict[str, Any]:
    described = scenario.dryer.network.wall_loss if name == WALL_LOSS else 1.0
    status = UNDETERMINED if not estimate else DETERMINED if deviation <= _NARROW else ROUGH
    return {
        "name": name,
        "unit": "W/K" if name == WALL_LOSS else "factor",
        "described": described,
        "value": estimate.value if estimate else None,
        "interval": [estimate.low, estimate.high] if estimate else None,
        "factor": estimate.value / described if estimate and described else None,
        "status": status,
        "advice": None if status == DETERMINED else _advice(name, scenario),
    }


def _advice(name: str, scenario: Scenario) -> str:
    if name == WALL_LOSS:
        if not scenario.dryer.network.walls:
            return "The chamber's walls pass no heat. Give them a heat_loss_w_m2k above 0."
        if scenario.equipment.has_thermostat:
            return (
                "The thermostat hides it from the air's temperature. Log the heater's power, or "
                "read an energy meter a few times, until the load is dry."
            )
        return "Log the air's temperature among the trays or at the outlet."
    if name == TRANSFER:
        if all(product.transfer_factor for product in scenario.load.products):
            return "Each load gives a transfer_factor of its own. Leave that out to fit it."
        return "Log the temperature of a piece while it is wet, and name its tray and zone."
    return "Weigh a tray of it at the start and a few times while it dries."
