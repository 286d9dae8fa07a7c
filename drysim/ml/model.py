"""A trained model: its forecasters, its intervals and the range of its training data."""

from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.output import FileKind
from drysim.io.tables.writing import write_table
from drysim.io.toml import validate
from drysim.ml.conformal import LEVELS, half_width
from drysim.ml.experiment import FEATURES, Experiment, read_experiment
from drysim.ml.forecaster import Forecaster, Moments
from drysim.ml.pictures import Pictures, with_pictures
from drysim.ml.task import ENDS, Task, by_output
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

PREDICTION_FILE = FileKind(
    "a prediction", (".csv",), rb"\Abatch,piece,.*_low,.*_high", sidecars=(".outlook.csv",)
)


@dataclass(frozen=True)
class Prediction:
    table: pd.DataFrame
    """A row for each piece and time, from the frames up to `until_s`."""
    outlook: pd.DataFrame
    """A row for each piece, as of its last frame."""
    units: dict[str, str]
    notes: list[str]

    @property
    def data(self) -> xr.Dataset:
        """The table over `piece` and `moment`, padded with NaN."""
        piece = self.table["batch"] + "/" + self.table["piece"]
        rows = self.table.assign(piece=piece, moment=piece.groupby(piece).cumcount())
        data = rows.drop(columns="batch").set_index(["piece", "moment"]).to_xarray()
        for name, values in data.items():
            if unit := self.units.get(str(name).removesuffix("_low").removesuffix("_high")):
                values.attrs["units"] = unit
        return data.sel(piece=piece.unique()).rename(time_s="time", until_s="until")

    def save(self, path: str | Path) -> None:
        """Write the table as CSV, and the outlook beside it as NAME.outlook.csv."""
        with PREDICTION_FILE.writing(path) as draft:
            write_table(self.table, draft)
            write_table(self.outlook, draft.with_suffix(".outlook.csv"))


@dataclass(eq=False)
class Model:
    """Its prediction is the mean of `members`, drawn towards `prior` unless `trust` is 1."""

    task: Task
    spec: str
    options: dict[str, Any]
    members: list[Forecaster]
    prior: Forecaster | None
    trust: float
    calibration: dict[str, Array] = field(default_factory=dict)
    ranges: dict[str, list[float]] = field(default_factory=dict)
    """Of each input, and of `time`, in training."""
    about: dict[str, Any] = field(default_factory=dict)
    """What it was trained on, its error on the batches left out, and notes."""

    def __repr__(self) -> str:
        return f"<{self.task.name.capitalize()} model '{self.spec}'>"

    @property
    def inputs(self) -> list[str]:
        parts = [*self.members[:1], *filter(None, [self.prior])]
        return list(dict.fromkeys(name for part in parts for name in part.inputs))

    @property
    def pictures(self) -> Pictures | None:
        return self.members[0].pictures if self.members else None

    @property
    def horizon(self) -> float:
        """The latest time that it was trained on [s]."""
        return self.ranges["time"][1]

    def summary(self) -> dict[str, Any]:
        """Fit for JSON."""
        head = {"task": self.task.name, "model": self.spec, "options": self.options}
        return head | {"inputs": self.inputs, "trust": self.trust} | self.about

    def values(self, experiment: Experiment, moments: Moments) -> Array:
        """By moment and output."""
        blind = experiment.blind()
        parts = [(self.trust / max(len(self.members), 1), member) for member in self.members]
        if self.prior and self.trust < 1:
            parts.append((1 - self.trust, self.prior))
        total = sum(share * by_output(part.predict(blind, moments)) for share, part in parts)
        return within_limits(self.task, np.asarray(total))

    def answer(
        self, experiment: Experiment, moments: Moments, level: float = LEVEL
    ) -> pd.DataFrame:
        """Each output with its interval, and the inputs that lie `outside` those of training."""
        if not LEVELS[0] <= level <= LEVELS[-1]:
            raise InputError(f"The level of an interval must be from 0.5 to 0.99, not {level:g}.")
        self.check(experiment)
        experiment = with_pictures(experiment, self.pictures)
        values = self.values(experiment, moments)
        reach = np.full_like(values, np.nan)
        if self.calibration:
            difficulty = self.task.difficulty(experiment.blind(), moments, values[:, 0])
            reach = half_width(self.calibration, difficulty, level)
            reach[moments.time <= 0, 0] *= not self.task.outputs[0].exact_at_start
        table = {
            "batch": experiment["batch"][moments.piece],
            "piece": experiment["name"][moments.piece],
            "time_s": moments.time,
            "until_s": moments.until,
        }
        ends = [values, *(within_limits(self.task, values + sign * reach) for sign in (-1, 1))]
        for column, output in enumerate(self.task.outputs[: values.shape[1]]):
            for suffix, end in zip(ENDS, ends, strict=True):
                table[output.name + suffix] = end[:, column]
        return pd.DataFrame(table | {"outside": self._outside(experiment, moments)})

    def outlook(self, experiment: Experiment, **options: Any) -> pd.DataFrame:
        """A row for each piece, as of its last frame. `options` are the task's: a target."""
        chosen = validate(self.task.Outlook, options, f"The options of a {self.task.name} model")
        rows = self.task.outlook(self, with_pictures(experiment, self.pictures), chosen)
        names = pd.DataFrame({"batch": experiment["batch"], "piece": experiment["name"]})
        return pd.concat([names, rows.reset_index(drop=True)], axis=1)

    def predict(
        self,
        experiment: str | Path | Experiment,
        *,
        until_s: float | None = None,
        level: float = LEVEL,
        progress: Progress = silent,
        **options: Any,
    ) -> Prediction:
        """For every piece, from its frames up to `until_s`. No weighing or ready time is read."""
        validate(self.task.Outlook, options, f"The options of a {self.task.name} model")
        experiment = read_experiment(experiment, progress=progress)
        self.check(experiment)
        experiment = with_pictures(experiment, self.pictures, progress).blind()
        if until_s is not None:
            experiment = experiment.until(until_s)
        table = self.answer(experiment, self.task.asked(self, experiment), level)
        notes = list(self.about.get("notes", []))
        if (flagged := table["outside"][table["outside"] != ""]).size:
            names = flagged.str.split(", ").explode().value_counts().index[:6]
            notes.append(
                f"{len(flagged)} of {len(table)} rows have inputs outside the range of training "
                f"({', '.join(names)}). Their intervals may be too narrow."
            )
        units = {output.name: output.unit for output in self.task.outputs}
        units |= {"time_s": "s", "until_s": "s"}
        return Prediction(table, self.outlook(experiment, **options), units, notes)

    def check(self, experiment: Experiment) -> None:
        """Refuse an experiment that lacks an input. Pieces may lack photos."""
        for name in self.inputs:
            by_frame = name in experiment.data and experiment[name].ndim > 1
            if not experiment.has(name) and (experiment.has("frame_time") or not by_frame):
                wanted = _HOW_TO_GIVE.get(name, name.removeprefix("setting_"))
                raise InputError(
                    f"The {self.task.name} model was trained with {name}, which {experiment.name} "
                    f"lacks. Give {wanted}, or train without it."
                )

    def _outside(self, experiment: Experiment, moments: Moments) -> Any:
        frame = experiment.latest_frame(moments.piece, moments.until)
        flags = {}
        if any(name in FEATURES for name in self.ranges):
            flags["no photo"] = frame < 0
        for name, (low, high) in self.ranges.items():
            margin = _RANGE_MARGIN * (high - low) + 1e-4 * abs(high)
            if name == "time":
                values = moments.time
            elif name != FIRST_PHOTO and experiment[name].ndim == 1:
                values = experiment[name][moments.piece]
            elif not experiment.data.sizes["frame"]:
                continue
            elif name == FIRST_PHOTO:
                values, margin = experiment["frame_time"][moments.piece, 0], 0.02 * self.horizon
            else:
                values = np.where(frame >= 0, experiment[name][moments.piece, frame], np.nan)
            flags[name] = (values < low - margin) | (values > high + margin)
        table = np.column_stack(list(flags.values()))
        kinds, kind = np.unique(np.packbits(table, axis=1), axis=0, return_inverse=True)
        chosen = np.unpackbits(kinds, axis=1, count=len(flags))
        return np.array([", ".join(compress(flags, row)) for row in chosen], dtype=object)[kind]


def within_limits(task: Task, values: Array) -> Array:
    outputs = task.outputs[: values.shape[1]]
    return values.clip([output.low for output in outputs], [output.high for output in outputs])
