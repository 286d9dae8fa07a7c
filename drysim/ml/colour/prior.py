"""The colour prior: one basis trajectory, in a reduced time that runs faster in warmer air."""

from collections.abc import Iterable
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
from drysim.ml.rate_effects import FURTHER_EFFECT_SD, further_settings
from drysim.ml.scaling import fit_scaling
from drysim.physics.rate_law import arrhenius_term

ASSUMED_ACTIVATION = (50e3, 30e3)
"""Of a change in colour, and its standard deviation [J/mol]. Assumed unless heat varies."""
MOST_FRAMES = 40
"""Of a piece, those that are read. More would be so close that they share their errors."""
_MOST_FITTED = 8000
_POINTS_PER_BATCH = 5
"""A batch's colours share its faults, so together they count as a few independent points."""
_SPAN = 0.8
"""Of the furthest that a piece gets in training."""
_STIFFNESS = 2e-3
_AS_LOGS = ("speed", "local_speed", "thickness", "area_px")


class PriorOptions(Table):
    cfd: bool = True
    """Whether the air is that at each piece's position, where there is a run."""


def as_terms(names: Any, values: Array) -> Array:
    """What the log of the rate multiplier is linear in. That of a temperature goes with J/mol.

    Browning is not drying, so only Arrhenius's law is shared with `rate_effects`.
    """
    terms = np.array(values, dtype=float)
    for column, name in enumerate(names):
        if name in ("temperature", "local_temperature"):
            terms[..., column] = arrhenius_term(terms[..., column])
        elif name in _AS_LOGS:
            terms[..., column] = np.log(np.maximum(terms[..., column], 1e-9))
    return terms


@dataclass(frozen=True)
class Trajectory:
    """A change of colour in reduced time, which is squeezed to run from 0 to nearly 1.

    Reduced time is that which the change would take in the usual air of training [s].
    """

    span: float
    """Up to about this time the squeezed time runs evenly; then it slows to a stop."""
    coefficients: Array
    """By function and channel."""

    def functions(self, time: Array) -> Array:
        along = np.maximum(time, 0) / self.span
        return basis(along / (1 + along**4) ** 0.25)

    def change(self, time: Array, origin: Array) -> Array:
        """From `origin` to `time`, with the channels on a last axis."""
        later = self.functions(np.maximum(time, origin))
        return (later - self.functions(origin)) @ self.coefficients


def _multiplier(terms: Array, effects: Array) -> Array:
    """A term that is missing is taken as usual."""
    return np.exp((np.nan_to_num(terms) @ effects).clip(-12, 12))


def _fit(colours: Colours, terms: Array, assumed: Array, sd: Array) -> tuple[Trajectory, Array]:
    """Also the effects of the `terms`, which stay near `assumed` unless the data say otherwise."""
    pieces = np.arange(len(terms))
    time, change = colours.recent(pieces, np.full(len(pieces), np.inf), MOST_FRAMES)
    piece, turn = np.nonzero(np.isfinite(time))
    kept = np.random.default_rng(0).permutation(len(piece))[:_MOST_FITTED]
    piece, time, change = piece[kept], time[piece, turn][kept], change[piece, turn][kept]
    bending = _STIFFNESS**2 * (roughness(2) + roughness(1)) + 1e-12 * np.eye(SIZE)

    def solved(steps: Array) -> tuple[Trajectory, Array]:
        """The coefficients are linear, so only the rate multiplier is searched for."""
        multiplier = _multiplier(terms, assumed + sd * steps)
        bare = Trajectory(_SPAN * float((colours.last * multiplier).max()), np.eye(SIZE))
        first = bare.functions(colours.start * multiplier)[piece]
        functions = bare.functions(time * multiplier[piece]) - first
        found: Any = np.linalg.solve(
            functions.T @ functions + len(time) * bending, functions.T @ change
        )
        return Trajectory(bare.span, found), (functions @ found - change).ravel()

    points = min(_POINTS_PER_BATCH * len(set(colours.experiment["batch"])), len(time))
    steps = np.zeros(len(assumed))
    for _ in range(2 * bool(len(steps))):  # The second time, with a better idea of the scatter.
        weight = np.sqrt(points) / (np.linalg.norm(solved(steps)[1]) + 1e-9)
        steps = least_squares(
            lambda trial, weight=weight: np.r_[weight * solved(trial)[1], trial], steps, ftol=1e-3
        ).x
    return solved(steps)[0], assumed + sd * steps


class ColourPrior(Forecaster):
    """It reads the air and the time. Of the photos it takes only the colour to start from."""

    Options = PriorOptions

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        colours, local = Colours.of(train), "local_" * self.options.cfd
        further = further_settings(train, fan=not (self.options.cfd and any(train["run"])))
        humidity = ["humidity"] * ("humidity" in train.settings)
        names = [f"{local}temperature", f"{local}speed", *humidity, *further, "thickness"]
        names = [name for name in names if train.has(name)]
        self.learned = {
            "channels": colours.channels,
            "air": names,
            "inputs": [*names, *colours.channels],
            "usual_air": {name: float(np.nanmean(train[name])) for name in names},
            "usual_first": colours.at_first(colours.channels).mean(axis=0),
        }
        centre, inverse_sd = fit_scaling(self.terms(train))
        heats = np.array([name.endswith("temperature") for name in names], dtype=bool)
        sd = np.where(heats, ASSUMED_ACTIVATION[1], FURTHER_EFFECT_SD * inverse_sd)
        trajectory, effects = _fit(
            colours, self.terms(train) - centre, heats * ASSUMED_ACTIVATION[0], sd
        )
        self.learned |= {"trajectory": vars(trajectory), "centre": centre, "effects": effects}
        self.learned["reach"] = float((colours.last * self.multiplier(train)).max())

    @property
    def trajectory(self) -> Trajectory:
        return Trajectory(**self.learned["trajectory"])

    def colours(self, experiment: Experiment) -> Colours:
        return Colours(experiment, tuple(self.learned["channels"]))

    def terms(self, experiment: Experiment) -> Array:
        return as_terms(self.learned["air"], settings_of(experiment, self.learned["air"]))

    def multiplier(self, experiment: Experiment) -> Array:
        """By piece, how many times faster than in the usual air its colour changes."""
        return self.multiplier_at(self.terms(experiment))

    def multiplier_at(self, terms: Array) -> Array:
        return _multiplier(terms - self.learned["centre"], self.learned["effects"])

    def reach(self, experiment: Experiment) -> Array:
        """By piece, when its reduced time passes the furthest that any got in training [s]."""
        return self.learned["reach"] / self.multiplier(experiment)

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        colours, multiplier = self.colours(experiment), self.multiplier(experiment)[queries.piece]
        origin = colours.origin(queries.piece, queries.until)
        change = self.trajectory.change(queries.time * multiplier, origin * multiplier)
        return colours.outputs(queries, change, self.learned["usual_first"])


def prior_among(forecasters: Iterable[Forecaster | None]) -> ColourPrior | None:
    """The models `default` and `prior` have one."""
    return next((each for each in forecasters if isinstance(each, ColourPrior)), None)
