"""The colour prior: one basis trajectory, on a clock that runs faster in warmer air."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from drysim.arrays import Array
from drysim.io.toml import Table
from drysim.ml.colour.basis import SIZE, basis, roughness
from drysim.ml.colour.observations import Colours
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Forecaster, Moments
from drysim.ml.model import Model
from drysim.ml.scaling import fit_scaling
from drysim.physics.rate_law import GAS_CONSTANT

ASSUMED_ACTIVATION = (50e3, 30e3)
"""Of a change in colour, and its deviation [J/mol]. It holds where training has one temperature."""
MOST_FRAMES = 40
"""Of a piece, those that are read. More would be so close that they share their errors."""
_MOST_FITTED = 8000
_POINTS_PER_BATCH = 5
"""A batch's colours share its faults, so together they count as a few independent points."""
_OTHER_EFFECT = 0.3
"""The assumed deviation of the log of the pace, for one deviation of a setting."""
_SPAN = 0.8
"""Of the furthest that a piece gets in training."""
_STIFFNESS = 2e-3
_AS_LOGS = ("speed", "local_speed", "thickness", "area_px")


class PriorOptions(Table):
    cfd: bool = True
    """Whether the air is that at each piece's position, where there is a run."""


def as_terms(names: Any, values: Array) -> Array:
    """What the log of the pace is linear in. That of a temperature goes with J/mol."""
    terms = np.array(values, dtype=float)
    for column, name in enumerate(names):
        if name in ("temperature", "local_temperature"):
            terms[..., column] = -1 / (GAS_CONSTANT * terms[..., column])
        elif name in _AS_LOGS:
            terms[..., column] = np.log(np.maximum(terms[..., column], 1e-9))
    return terms


@dataclass(frozen=True)
class Trajectory:
    """A change of colour along a clock, which reads 0 at the start and nears 1 in the end.

    Its times are those that it would take in the usual air of training [s].
    """

    span: float
    """Up to about this time the clock runs evenly; then it slows to a stop."""
    coefficients: Array
    """By function and channel."""

    def functions(self, time: Array) -> Array:
        along = np.maximum(time, 0) / self.span
        return basis(along / (1 + along**4) ** 0.25)

    def change(self, time: Array, origin: Array) -> Array:
        """From `origin` to `time`, with the channels on a last axis."""
        later = self.functions(np.maximum(time, origin))
        return (later - self.functions(origin)) @ self.coefficients


def _pace(terms: Array, effects: Array) -> Array:
    """A term that is missing is taken as usual."""
    return np.exp((np.nan_to_num(terms) @ effects).clip(-12, 12))


def _fit(
    colours: Colours, terms: Array, assumed: Array, deviation: Array
) -> tuple[Trajectory, Array]:
    """Also the effects of the `terms`, which stay near `assumed` unless the data say otherwise."""
    pieces = np.arange(len(terms))
    time, change = colours.recent(pieces, np.full(len(pieces), np.inf), MOST_FRAMES)
    piece, turn = np.nonzero(np.isfinite(time))
    kept = np.random.default_rng(0).permutation(len(piece))[:_MOST_FITTED]
    piece, time, change = piece[kept], time[piece, turn][kept], change[piece, turn][kept]
    bending = _STIFFNESS**2 * (roughness(2) + roughness(1)) + 1e-12 * np.eye(SIZE)

    def solved(steps: Array) -> tuple[Trajectory, Array]:
        """The coefficients are linear, so only the pace is searched for."""
        pace = _pace(terms, assumed + deviation * steps)
        clock = Trajectory(_SPAN * float((colours.last * pace).max()), np.eye(SIZE))
        functions = (
            clock.functions(time * pace[piece]) - clock.functions(colours.start * pace)[piece]
        )
        found: Any = np.linalg.solve(
            functions.T @ functions + len(time) * bending, functions.T @ change
        )
        return Trajectory(clock.span, found), (functions @ found - change).ravel()

    points = min(_POINTS_PER_BATCH * len(set(colours.experiment["batch"])), len(time))
    steps = np.zeros(len(assumed))
    for _ in range(2 * bool(len(steps))):  # The second time, with a better idea of the scatter.
        weight = np.sqrt(points) / (np.linalg.norm(solved(steps)[1]) + 1e-9)
        steps = least_squares(
            lambda trial, weight=weight: np.r_[weight * solved(trial)[1], trial], steps, ftol=1e-3
        ).x
    return solved(steps)[0], assumed + deviation * steps


class ColourPrior(Forecaster):
    """It reads the air and the clock. Of the photos it takes only the colour to start from."""

    Options = PriorOptions

    def fit(self, train: Experiment, held_out: Experiment | None, context: Context) -> None:
        colours, local = Colours.of(train), "local_" * self.options.cfd
        further = [name for name in train.settings if name not in ("temperature", "speed")]
        if self.options.cfd and any(train["run"]):  # The local speed holds what the fan does.
            further = [name for name in further if name != "fan_rpm"]
        names = [f"{local}temperature", f"{local}speed", *further, "thickness"]
        names = [name for name in names if train.has(name)]
        self.learned = {
            "channels": colours.channels,
            "air": names,
            "inputs": [*names, *colours.channels],
            "usual_air": {name: float(np.nanmean(train[name])) for name in names},
            "usual_first": colours.at_first(colours.channels).mean(axis=0),
        }
        centre, inverse_deviation = fit_scaling(self.terms(train))
        heats = np.array([name.endswith("temperature") for name in names], dtype=bool)
        deviation = np.where(heats, ASSUMED_ACTIVATION[1], _OTHER_EFFECT * inverse_deviation)
        trajectory, effects = _fit(
            colours, self.terms(train) - centre, heats * ASSUMED_ACTIVATION[0], deviation
        )
        self.learned |= {"trajectory": vars(trajectory), "centre": centre, "effects": effects}
        self.learned["reach"] = float((colours.last * self.pace(train)).max())

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory(**self.learned["trajectory"])

    def colours(self, experiment: Experiment) -> Colours:
        return Colours(experiment, tuple(self.learned["channels"]))

    def terms(self, experiment: Experiment) -> Array:
        return as_terms(self.learned["air"], settings_of(experiment, self.learned["air"]))

    def pace(self, experiment: Experiment) -> Array:
        """By piece, how many times faster than in the usual air its clock runs."""
        return self.pace_at(self.terms(experiment))

    def pace_at(self, terms: Array) -> Array:
        return _pace(terms - self.learned["centre"], self.learned["effects"])

    def reach(self, experiment: Experiment) -> Array:
        """By piece, when its clock passes the furthest that any got in training [s]."""
        return self.learned["reach"] / self.pace(experiment)

    def predict(self, experiment: Experiment, moments: Moments) -> Array:
        colours, pace = self.colours(experiment), self.pace(experiment)[moments.piece]
        origin = colours.origin(moments.piece, moments.until)
        change = self.trajectory.change(moments.time * pace, origin * pace)
        return colours.outputs(moments, change, self.learned["usual_first"])


def prior_of(model: Model) -> ColourPrior | None:
    """That of the models `default` and `prior`."""
    return next((p for p in (model.prior, *model.members) if isinstance(p, ColourPrior)), None)
