"""The kinetic prior: one thin-layer curve, on a clock that runs faster in stronger drying air."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table, validate
from drysim.kinetics.material import Material
from drysim.ml.experiment.dataset import Experiment
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.moisture.samples import weighed
from drysim.physics.air import ZERO_CELSIUS
from drysim.physics.moisture import dry_basis
from drysim.physics.rate_law import CONDITIONS

Constants = Mapping[str, float]

_AIR = {"local_temperature": "temperature", "local_speed": "speed", "humidity": "humidity"}
_EFFECTS = _AIR | {"thickness": "thickness"}
_FROM_RUN = ("local_temperature", "local_speed", "humidity")
# A batch's weighings share its faults, so together they count as a few independent points.
_POINTS_PER_BATCH = 10
_POINT_ERROR = 0.02
_SHAPE = {
    "log_rate": (0.0, 10.0, -12.0, 12.0),
    "log_n": (0.0, 0.7, -1.6, 1.2),
    "floor": (0.01, 0.05, 0.0, 0.7),
}
"""Each constant's assumed value and deviation, and its bounds."""
_SORPTION = (0.0, 0.5, -2.0, 2.0)
_FURTHER_EFFECT = (0.0, 0.3, -5.0, 5.0)
_STEPS_PER_TIME_SCALE = 30
_ASSUMED_MOISTURE_WB = 0.8
_ASSUMED_HUMIDITY = 0.15
_SLIGHT_LOAD_KG = 0.01
_MOST_KEPT = 200


class PriorOptions(Table):
    curve: Literal["page", "newton"] = "page"
    air: Literal["batch", "local", "set", "none"] = "batch"
    """`batch` is the batch model where a run has one, and otherwise `local`: each position's air.
    `set` is the air that was set, and `none` leaves time alone."""


class KineticPrior(Forecaster):
    """Effects that the batches do not vary stay near their assumed values."""

    Options = PriorOptions

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        train, questions = self._seen(train), weighed(train)
        moments, air = questions.moments, self.options.air
        further = [name for name in train.settings if name not in _AIR.values()]
        if train.has("local_speed"):  # It already holds what the fan does.
            further = [name for name in further if name != "fan_rpm"]
        known = [] if air == "none" else [n for n in (*_EFFECTS, *further) if train.has(n)]
        self.learned = {
            "reference": {name: float(np.nanmean(train[name])) for name in known},
            "spread": {name: float(np.nanstd(train[name])) for name in known if name in further},
            "time_scale": float(np.median(moments.time)),
            "inputs": known + ["region"] * (air in ("batch", "local") and train.has("region")),
            "through_batch": False,
        }
        if train.has("local_temperature"):  # Even where it is no input, a material needs it.
            self.learned["temperature"] = float(np.nanmean(train["local_temperature"]))
        beliefs = {n: b for n, b in _SHAPE.items() if n != "log_n" or self.options.curve == "page"}
        beliefs |= {name: _belief(name) for name in known}
        batch = pd.Series(train["batch"][moments.piece])
        weights = np.sqrt(np.minimum(_POINTS_PER_BATCH / batch.map(batch.value_counts()), 1))

        def fitted(start: Constants, tolerance: float) -> dict[str, float]:
            assumed, deviation, *bounds = np.array(list(beliefs.values())).T

            def residuals(values: Array) -> Array:
                predicted = self._ratio(train, moments, dict(zip(beliefs, values, strict=True)), {})
                misfit = (predicted - questions.truth) * weights.to_numpy() / _POINT_ERROR
                return np.r_[misfit, (values - assumed) / deviation]

            # The solver's steps are relative to the values, so they are kept away from zero.
            first = np.array([start.get(name, belief[0]) for name, belief in beliefs.items()])
            found = least_squares(
                lambda shifted: residuals(shifted - 10),
                first + 10,
                bounds=np.add(bounds, 10),
                diff_step=1e-4,
                ftol=tolerance,
                max_nfev=60,
            )
            return dict(zip(beliefs, (found.x - 10).tolist(), strict=True))

        self.learned["constants"] = constants = fitted({}, 1e-8)
        if air == "batch" and _has_dryers(train):
            step = (
                self.learned["time_scale"] / math.exp(constants["log_rate"]) / _STEPS_PER_TIME_SCALE
            )
            wet = train["initial_moisture_wb"]
            self.learned |= {
                "through_batch": True,
                "step": float(np.clip(max(step, moments.time.max() / 400), 1, 7200).round()),
                "moisture_wb": float(np.nanmean(wet))
                if np.isfinite(wet).any()
                else _ASSUMED_MOISTURE_WB,
                "inputs": self.learned["inputs"] + ["load"] * train.has("load"),
            }
            beliefs.pop("humidity", None)  # The batch model has its own law for it.
            beliefs["log_sorption"] = _SORPTION
            self.learned["constants"] = fitted(constants, 1e-3)

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        if self.learned["through_batch"] and not _has_dryers(experiment):
            raise InputError(
                f"This model runs the batch model, and {experiment.name} has no run with an air "
                "response. Name one from 'drysim cfd run' in its experiment.toml."
            )
        if len(self._kept) > _MOST_KEPT:
            self._kept.clear()
        return self._ratio(self._seen(experiment), moments, self.learned["constants"], self._kept)

    @cached_property
    def _kept(self) -> dict[Any, Any]:
        """The batches that were simulated, by dryer and setting."""
        return {}

    def material(self, name: str = "Fitted prior") -> Material:
        """For `Dryer.simulate` and the planner."""
        return self._material(self.learned["constants"], name)

    def _seen(self, experiment: Experiment) -> Experiment:
        return experiment.without_run() if self.options.air == "set" else experiment

    def _ratio(
        self, experiment: Experiment, moments: Moments, constants: Constants, kept: dict[Any, Any]
    ) -> Array:
        through_batch, log_pace = self.learned["through_batch"], np.zeros(len(experiment))
        for name, reference in self.learned["reference"].items():
            if not (through_batch and name in _FROM_RUN):
                log_pace += constants[name] * self._change(name, experiment[name], reference)
        time = moments.time * np.exp(log_pace)[moments.piece]
        if through_batch:
            return self._through_batch(experiment, moments.piece, time, constants, kept)
        reduced = np.maximum(time, 0) * math.exp(constants["log_rate"]) / self.learned["time_scale"]
        floor = constants["floor"]
        return floor + (1 - floor) * np.exp(-(reduced ** math.exp(constants.get("log_n", 0))))

    def _change(self, name: str, values: Array, reference: float) -> Array:
        """Of the log of the rate, for one unit of an effect; none where a value is missing."""
        if name in _EFFECTS:
            condition = CONDITIONS[_EFFECTS[name]]
            change = condition.term(values) - condition.term(np.array(reference))
            return np.nan_to_num(change * condition.effect_scale * condition.assumed_effect[0])
        spread = self.learned["spread"][name]
        return np.nan_to_num((values - reference) / spread if spread > 1e-9 else 0 * values)

    def _material(self, constants: Constants, name: str) -> Material:
        reference, wet = (
            self.learned["reference"],
            self.learned.get("moisture_wb", _ASSUMED_MOISTURE_WB),
        )
        effects = {
            CONDITIONS[kind].effect_key: constants[key] * CONDITIONS[kind].assumed_effect[0]
            for key, kind in _EFFECTS.items()
            if key in constants
        }
        tested = {
            CONDITIONS[kind].key: CONDITIONS[kind].shown(reference[key])
            for key, kind in _EFFECTS.items()
            if key in reference
        }
        if "temperature" in self.learned:
            tested["temperature_c"] = self.learned["temperature"] - ZERO_CELSIUS
        piece = {"thickness_mm": tested.pop("thickness_mm")} if "thickness_mm" in tested else {}
        sorption = 0.13 * math.exp(constants.get("log_sorption", 0))
        content = {
            "name": name,
            "description": "Fitted as the prior of a moisture model. Its rate has no ranges.",
            "curve": {
                "model": "page",
                "parameters": {"k": 1, "n": math.exp(constants.get("log_n", 0))},
                "time_scale_s": self.learned["time_scale"] / math.exp(constants["log_rate"]),
                "equilibrium_moisture_db": constants["floor"] * dry_basis(wet),
                "basis": "fitted",
            },
            "test_air": {"humidity_pct": 100 * _ASSUMED_HUMIDITY} | tested,
            "piece": piece | {"initial_moisture_wb": wet},
            "rate": effects,
            "isotherm": {
                "model": "oswin",
                "parameters": {"a": sorption, "n": 0.6},
                "basis": "assumed",
            },
        }
        return validate(Material, content, "The fitted prior")

    def _through_batch(
        self,
        experiment: Experiment,
        piece: Any,
        time: Array,
        constants: Constants,
        kept: dict[Any, Any],
    ) -> Array:
        """One batch is simulated for each distinct run, setting and load."""
        names = ("temperature", "humidity", "load", "initial_moisture_wb")
        settings = np.nan_to_num(np.column_stack([experiment[name] for name in names]), nan=-1)
        runs, run = np.unique(experiment["run"], return_inverse=True)
        distinct, kind = np.unique(np.column_stack([run, settings]), axis=0, return_inverse=True)
        ratio, material = np.empty(len(time)), None
        for index in np.unique(kind[piece]):
            rows, (number, *setting) = kind[piece] == index, distinct[index]
            dryer = experiment.dryers[runs[int(number)]]
            key, latest = (id(dryer), *setting), time[rows].max()
            if key not in kept or kept[key][1][-1] < latest:
                material = material or self._material(constants, "prior")
                kept[key] = (
                    dryer,
                    *_simulated(dryer, material, self.learned["step"], latest, *setting),
                )
            _, times, curves = kept[key]
            tray, zone = (
                np.nan_to_num(experiment[n][piece[rows]]).astype(int) for n in ("tray", "zone")
            )
            step = np.clip(np.searchsorted(times, time[rows], "right") - 1, 0, len(times) - 2)
            share = ((time[rows] - times[step]) / np.diff(times)[step]).clip(0, 1)
            ratio[rows] = (
                curves[step, tray, zone] * (1 - share) + curves[step + 1, tray, zone] * share
            )
        return ratio


def _belief(name: str) -> tuple[float, float, float, float]:
    """An effect is counted in its assumed value."""
    if name not in _EFFECTS:
        return _FURTHER_EFFECT
    value, low, high = CONDITIONS[_EFFECTS[name]].assumed_effect
    return 1.0, (high - low) / 2 / value, 0.0, 6.0


def _has_dryers(experiment: Experiment) -> bool:
    return set(experiment["run"]) <= experiment.dryers.keys()


def _simulated(
    dryer: Any, material: Material, step: float, until: float, *setting: float
) -> tuple[Array, Array]:
    """Times, and the moisture ratio by time, tray and zone, where index 0 holds the mean."""
    from drysim.batch import MAX_HOURS, Load, Schedule

    temperature, humidity, load, wet = (value if value >= 0 else None for value in setting)
    # Its rate was fitted at this load, whatever the depth of the bed.
    any_depth = validate(type(material.rate), dict(material.rate) | {"depth_exponent": 0}, "rate")
    material = material.model_copy(update={"rate": any_depth})
    schedule = Schedule.constant(
        temperature and temperature - ZERO_CELSIUS,
        hours=min((math.ceil(until / step) + 1) * step / 3600, MAX_HOURS),
        humidity_percent=humidity and 100 * humidity,
    )
    loaded = Load.uniform(dryer, material, load or _SLIGHT_LOAD_KG, initial_moisture_wb=wet)
    history = dryer.integrate(loaded, schedule, step).history
    curves = (history.moisture / history.moisture[0]).reshape(-1, *loaded.kind.shape)
    for axis in (1, 2):
        curves = np.concatenate([curves.mean(axis=axis, keepdims=True), curves], axis=axis)
    return history.time, curves
