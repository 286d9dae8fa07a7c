"""A trained model: its forecasters, its intervals and the range of its training data."""

from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drysim.arrays import Array
from drysim.checks import check_number, check_numbers, check_type, checks_keywords
from drysim.errors import InputError
from drysim.io.toml import keys_of
from drysim.ml.conformal import LEVELS, half_width
from drysim.ml.experiment import FEATURES, Experiment, read_experiment
from drysim.ml.forecaster import Forecaster, Moments
from drysim.ml.pictures import Pictures, with_pictures
from drysim.ml.prediction import Prediction
from drysim.ml.task import ENDS, Fitted, Targets, Task, by_output, checked_targets
from drysim.progress import Progress, silent

LEVEL = 0.9
FIRST_PHOTO = "first photo"
_RANGE_MARGIN = 0.1
"""Of an input's range in training: one in so many new pieces lies just past its ends."""
_HOW_TO_GIVE = {
    "region": "a run, and each piece's tray",
    "tray": "each piece's tray",
    "local_temperature": "temperature_c",
    "local_speed": "speed_m_s, or a run",
    "temperature": "temperature_c",
    "speed": "speed_m_s",
    "humidity": "humidity_percent",
    "thickness": "thickness_mm",
    "load": "load_kg",
}


@dataclass(eq=False)
class Model:
    """A trained model, from `train` or `load_model`.

    It predicts ``trust * mean(members) + (1 - trust) * prior``.

    Attributes
    ----------
    task : Task
        What it predicts: its `name`, and its `outputs` with their units.
    spec : str
        The model's name as it was given to `train`.
    options : dict
        All its hyperparameters.
    members : list of Forecaster
        One for each fold of the cross-validation, or one fitted to all. Empty if `trust` is 0.
    prior : Forecaster or None
        The physics prior that the members correct. That of moisture has `material()`.
    trust : float
        The blending weight of the members against the prior, from 0 to 1 [-].
    calibration : dict
        The regression of the conformal scale, and the quantiles of the scaled errors.
    ranges : dict of str to list
        The least and greatest of each input, and of `time`, in training, in SI units.
    about : dict
        What it was trained on, its cross-validated error, and `notes`.
    """

    task: Task
    spec: str
    options: dict[str, Any]
    members: list[Forecaster]
    prior: Forecaster | None
    trust: float
    calibration: dict[str, Array] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    about: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.task.name.capitalize()} model '{self.spec}'>"

    @property
    def inputs(self) -> list[str]:
        """The names of the experiment's variables that it reads."""
        parts = [*self.members[:1], *filter(None, [self.prior])]
        return list(dict.fromkeys(name for part in parts for name in part.inputs))

    @property
    def pictures(self) -> Pictures | None:
        """What it needs of the photos besides their features, or None."""
        return self.members[0].pictures if self.members else None

    @property
    def horizon(self) -> float:
        """The latest time that it was trained on [s]."""
        return self.ranges["time"][1]

    def summary(self) -> dict[str, Any]:
        """The model's description as plain values, fit for JSON.

        Returns
        -------
        dict
            `task`, `model`, `options`, `inputs`, `trust`, and all of `about`.
        """
        head = {"task": self.task.name, "model": self.spec, "options": self.options}
        return head | {"inputs": self.inputs, "trust": self.trust} | self.about

    def values(self, experiment: Experiment, queries: Moments) -> Array:
        """Point predictions alone, with no checks. `answer` has those, and the intervals.

        Parameters
        ----------
        experiment : Experiment
            With all the model's inputs, and any pictures that it needs.
        queries : Moments
            Of arrays.

        Returns
        -------
        ndarray
            By query and output [the output's unit].
        """
        blind = experiment.blind()
        parts = [(self.trust / max(len(self.members), 1), member) for member in self.members]
        if self.prior and self.trust < 1:
            parts.append((1 - self.trust, self.prior))
        total = sum(share * by_output(part.predict(blind, queries)) for share, part in parts)
        return self.task.within_limits(np.asarray(total))

    def answer(
        self, experiment: str | Path | Experiment, moments: Moments, level: float = LEVEL
    ) -> pd.DataFrame:
        """Predict for chosen pieces and times.

        Parameters
        ----------
        experiment : str, Path or Experiment
            An experiment folder, or one from `read_experiment`.
        moments : Moments
            The queries.
        level : float
            The coverage of the intervals, from 0.5 to 0.99 [-].

        Returns
        -------
        pandas.DataFrame
            A row for each query: `batch`, `piece`, `time_s`, `until_s`, each output with its `_low`
            and `_high`, and the names of the inputs that lie `outside` those of training.
        """
        level = check_number("The level of an interval", level, LEVELS[0], LEVELS[-1])
        experiment = self._prepared(experiment)
        return self._answer(experiment, _checked(moments, len(experiment)), level)

    def _answer(
        self, experiment: Experiment, queries: Moments, level: float = LEVEL
    ) -> pd.DataFrame:
        values = self.values(experiment, queries)
        reach = np.full_like(values, np.nan)
        if self.calibration:
            features = self.task.scale_features(experiment.blind(), queries, values[:, 0])
            reach = half_width(self.calibration, features, level)
            reach[queries.time <= 0, 0] *= not self.task.outputs[0].exact_at_start
        table = {
            "batch": experiment["batch"][queries.piece],
            "piece": experiment["name"][queries.piece],
            "time_s": queries.time,
            "until_s": queries.until,
        }
        ends = [values, *(self.task.within_limits(values + sign * reach) for sign in (-1, 1))]
        for column, output in enumerate(self.task.outputs[: values.shape[1]]):
            for suffix, end in zip(ENDS, ends, strict=True):
                table[output.name + suffix] = end[:, column]
        return pd.DataFrame(table | {"outside": self._outside(experiment, queries)})

    @checks_keywords
    def outlook(
        self,
        experiment: str | Path | Experiment,
        *,
        target_moisture_ratio: float | None = None,
        target_moisture_wb: float | None = None,
        end_min: float | None = None,
        max_delta_e: float | None = None,
    ) -> pd.DataFrame:
        """Where each piece stands as of its last frame, and what is to come.

        Parameters
        ----------
        experiment : str, Path or Experiment
            An experiment folder, or one from `read_experiment`.
        target_moisture_ratio : float, optional
            For moisture: the target as M / M0, between 0 and 1 [-]. By default 0.1.
        target_moisture_wb : float, optional
            For moisture: the target on a wet basis instead, as a fraction [kg/kg]. It needs each
            batch's `initial_moisture_wb`.
        end_min : float, optional
            For colour: when drying will end [min]. By default, as far ahead as the training
            reaches.
        max_delta_e : float, optional
            For colour: a change whose time of arrival is wanted, as CIE 1976 delta E [-].

        Returns
        -------
        pandas.DataFrame
            A row for each piece, with 90 % intervals as `_low` and `_high`. The columns depend on
            the task, and their names carry their units.
        """
        targets = checked_targets(keys_of(Targets, locals()), [self.task])
        experiment = self._prepared(experiment)
        rows = self.task.outlook(self._fitted, experiment, targets)
        names = pd.DataFrame({"batch": experiment["batch"], "piece": experiment["name"]})
        return pd.concat([names, rows.reset_index(drop=True)], axis=1)

    @checks_keywords
    def predict(
        self,
        experiment: str | Path | Experiment,
        *,
        until_s: float | None = None,
        level: float = LEVEL,
        target_moisture_ratio: float | None = None,
        target_moisture_wb: float | None = None,
        end_min: float | None = None,
        max_delta_e: float | None = None,
        progress: Progress = silent,
    ) -> Prediction:
        """Predict every piece's curve and outlook. No weighing or ready time is read.

        Parameters
        ----------
        experiment : str, Path or Experiment
            An experiment folder, or one from `read_experiment`.
        until_s : float, optional
            Use no photo later than this [s]. By default all are used.
        level : float
            The coverage of the curves' intervals, from 0.5 to 0.99 [-]. Those of the outlook are
            always 90 %.
        target_moisture_ratio : float, optional
            For moisture: the target as M / M0, between 0 and 1 [-]. By default 0.1.
        target_moisture_wb : float, optional
            For moisture: the target on a wet basis instead, as a fraction [kg/kg]. It needs each
            batch's `initial_moisture_wb`.
        end_min : float, optional
            For colour: when drying will end [min]. By default, as far ahead as the training
            reaches.
        max_delta_e : float, optional
            For colour: a change whose time of arrival is wanted, as CIE 1976 delta E [-].
        progress : callable
            Called with a `drysim.progress.Step` as the work goes on.

        Returns
        -------
        Prediction
            Each piece's curve, and its outlook.

        Raises
        ------
        InputError
            If the experiment lacks an input of the model, or a target is for another task.
        """
        checked_targets(targets := keys_of(Targets, locals()), [self.task])
        experiment = self._prepared(experiment, progress).blind()
        if until_s is not None:
            experiment = experiment.until(until_s)
        table = self.answer(
            experiment, self.task.prediction_queries(self._fitted, experiment), level
        )
        notes = list(self.about.get("notes", []))
        if (flagged := table["outside"][table["outside"] != ""]).size:
            names = flagged.str.split(", ").explode().value_counts().index[:6]
            notes.append(
                f"{len(flagged)} of {len(table)} rows have inputs outside the range of training "
                f"({', '.join(names)}). Their intervals may be too narrow."
            )
        units = {output.name: output.unit for output in self.task.outputs}
        units |= {"time_s": "s", "until_s": "s"}
        return Prediction(table, self.outlook(experiment, **targets), units, notes)

    def check(self, experiment: Experiment) -> None:
        """Refuse an experiment that lacks an input of the model. Pieces may lack photos.

        Parameters
        ----------
        experiment : Experiment
            The pieces to be asked about.

        Raises
        ------
        InputError
            It names the input, and how to give it.
        """
        for name in self.inputs:
            by_frame = name in experiment.data and experiment[name].ndim > 1
            if not experiment.has(name) and (experiment.has("frame_time") or not by_frame):
                wanted = _HOW_TO_GIVE.get(name, name.removeprefix("setting_").partition("=")[0])
                raise InputError(
                    f"The {self.task.name} model was trained with {name}, which {experiment.name} "
                    f"lacks. Give {wanted}, or train without it."
                )

    @property
    def _fitted(self) -> Fitted:
        return Fitted([*self.members, *filter(None, [self.prior])], self.horizon, self._answer)

    def _prepared(self, source: str | Path | Experiment, progress: Progress = silent) -> Experiment:
        self.check(experiment := read_experiment(source, progress=progress))
        return with_pictures(experiment, self.pictures, progress)

    def _outside(self, experiment: Experiment, queries: Moments) -> Any:
        frame = experiment.latest_frame(queries.piece, queries.until)
        flags = {}
        if any(name in FEATURES for name in self.ranges):
            flags["no photo"] = frame < 0
        for name, (low, high) in self.ranges.items():
            margin = _RANGE_MARGIN * (high - low) + 1e-4 * abs(high)
            if name == "time":
                values = queries.time
            elif name != FIRST_PHOTO and experiment[name].ndim == 1:
                values = experiment[name][queries.piece]
            elif not experiment.data.sizes["frame"]:
                continue
            elif name == FIRST_PHOTO:
                values, margin = experiment["frame_time"][queries.piece, 0], 0.02 * self.horizon
            else:
                values = np.where(frame >= 0, experiment[name][queries.piece, frame], np.nan)
            flags[name] = (values < low - margin) | (values > high + margin)
        for name in experiment.settings:  # A level of a text setting that training never saw.
            if name not in self.ranges and any(
                n.startswith(name.split("=")[0] + "=") for n in self.ranges
            ):
                flags[name] = experiment[name][queries.piece] > 0
        table = np.column_stack(list(flags.values()))
        kinds, kind = np.unique(np.packbits(table, axis=1), axis=0, return_inverse=True)
        chosen = np.unpackbits(kinds, axis=1, count=len(flags))
        return np.array([", ".join(compress(flags, row)) for row in chosen], dtype=object)[kind]


def _checked(queries: Moments, pieces: int) -> Moments:
    check_type("moments", queries, Moments)
    piece = check_numbers("The piece of a query", queries.piece, 0, pieces - 1)
    time, until = (
        check_numbers("The time of a query", queries.time),
        np.asarray(queries.until, float),
    )
    aligned = piece.ndim == 1 and piece.shape == time.shape == until.shape
    if not (aligned and piece.size) or (piece % 1).any() or np.isnan(until).any():
        raise InputError("Moments takes lists of one length: piece indices, time and until [s].")
    return Moments(piece.astype(np.intp), time, until)
