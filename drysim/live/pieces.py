"""Which pieces are watched, and in what air: those of an experiment, or all that are found."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from drysim.checks import check_number
from drysim.errors import InputError, suggest
from drysim.io.tables import words
from drysim.io.toml import Table
from drysim.ml.experiment import Experiment, read_experiment
from drysim.ml.experiment.dataset import SETTINGS, build_dataset
from drysim.ml.experiment.folder import describe_condition, level_name
from drysim.ml.experiment.series import check_all_placed, match_places
from drysim.ml.experiment.sheets import hint, name_key
from drysim.physics.air import ZERO_CELSIUS

_IN_SI = {
    "temperature_c": ("temperature", 1.0),
    "speed_m_s": ("speed", 1.0),
    "humidity_percent": ("humidity", 0.01),
    "fan_rpm": ("fan_rpm", 1.0),
    "load_kg": ("load", 1.0),
    "thickness_mm": ("thickness", 1e-3),
    "initial_moisture_wb": ("initial_moisture_wb", 1.0),
    "first_photo_min": ("first_photo", 60.0),
    "tray": ("tray", 1.0),
    "zone": ("zone", 1.0),
}
_MERE_NAMES = ("piece", "batch", "series", "run")
_FINDING = ("batch", "name", "place", "x_px", "y_px", "first_photo")


class Conditions(Table):
    """What the tables of an experiment would say, here the same for every piece."""

    temperature_c: Annotated[float, Field(ge=-20, le=300)] | None = None
    speed_m_s: Annotated[float, Field(ge=0, le=50)] | None = None
    humidity_percent: Annotated[float, Field(ge=0, le=99)] | None = None
    fan_rpm: Annotated[float, Field(ge=0)] | None = None
    load_kg: Annotated[float, Field(gt=0)] | None = None
    thickness_mm: Annotated[float, Field(ge=0.01, le=500)] | None = None
    initial_moisture_wb: Annotated[float, Field(gt=0, lt=1)] | None = None
    first_photo_min: Annotated[float, Field(ge=0)] | None = None
    settings: dict[str, Annotated[float | str, Field(union_mode="left_to_right")]] | None = None
    run: Path | None = None
    tray: Annotated[int, Field(ge=1)] | None = None
    zone: Annotated[int, Field(ge=1)] | None = None


@dataclass(frozen=True)
class Pieces:
    """`known` has no frames. Unless its pieces are `listed`, its one stands for all those found."""

    known: Experiment
    listed: bool

    def experiment(self, count: int) -> Experiment:
        if self.listed:
            return self.known
        alike = self.known.take(np.zeros(count, int))
        numbers = np.arange(1, count + 1)
        names = numbers.astype(str)
        labels = {"name": ("piece", names), "piece": np.strings.add(alike["batch"] + "/", names)}
        data = alike.data.assign_coords(labels).assign(place=("piece", numbers.astype(float)))
        return replace(alike, data=data)

    def found(self, first: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
        """The pieces that have been seen, each with its `place`, and why the others have not.

        `first` holds the first features of all that the tracker has numbered.
        """
        experiment = self.experiment(len(first))
        table, notes = pd.DataFrame({name: experiment[name] for name in _FINDING}), []
        if not self.listed:
            return table, []
        check_all_placed(table, first, source)
        unplaced = table["place"].isna() & table[["x_px", "y_px"]].isna().any(axis=1)
        if unplaced.any():
            return table.assign(place=match_places(table, first, source)), []
        places = {}
        for index in table.index:
            try:
                (places[index],) = match_places(table.loc[[index]], first, source)
            except InputError as error:
                notes.append(f"{error} Until it is seen, its forecast uses no photo.")
        return table.loc[list(places)].assign(place=list(places.values())), notes

    @property
    def identity(self) -> str:
        """Changes with anything that a model may read, and with no other batch's rows."""
        read = [name for name in self.known.data.variables if name not in _MERE_NAMES]
        return short_digest({str(name): self.known[str(name)].tolist() for name in read})


def short_digest(content: Any) -> str:
    text = json.dumps(content, sort_keys=True, default=lambda value: value.tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def listed_pieces(folder: str | Path | Experiment, series: str | None, source: str) -> Pieces:
    """By default, those of the series that is named as the `source`, or of the only one."""
    experiment = read_experiment(folder, photos=False).blind()
    names = experiment["series"] if any(experiment["series"]) else experiment["batch"]
    keys = np.array([name_key(name) for name in names])
    known = [key for key in dict.fromkeys(keys.tolist()) if key]
    wanted = name_key(series or (known[0] if len(known) == 1 else source))
    if wanted not in known:
        some = f"Name one with --series, such as {names[keys == known[0]][0]}."
        how = hint(wanted, dict.fromkeys(names)) if series else some
        raise InputError(f"{experiment.name} has no series '{series or source}'. {how}")
    return Pieces(experiment.take(keys == wanted).with_frames(pd.DataFrame()), listed=True)


def found_pieces(conditions: Conditions, name: str, further: Mapping[str, str]) -> Pieces:
    """`further` are the settings that the models read, as their variable by their name."""
    row: dict[str, Any] = {
        variable: np.nan if (value := getattr(conditions, key)) is None else value * scale
        for key, (variable, scale) in _IN_SI.items()
    }
    row["temperature"] += ZERO_CELSIUS
    for given, value in (conditions.settings or {}).items():
        if (key := "_".join(words(given))) not in further:
            advice = suggest(key, further) if further else "Leave it out."
            raise InputError(f"No model reads a setting '{given}'. {advice}")
        if "=" in further[key]:
            further = {**further, key: level_name(f"setting_{key}", str(value))}
            value = 1.0
        row[further[key]] = check_number(f"The setting '{given}'", value)
    settings = tuple(n for n in (*SETTINGS, *further.values()) if not np.isnan(row.get(n, np.nan)))
    row |= {"batch": name, "series": name, "name": "1", "x": np.nan, "z": np.nan}
    row["condition"] = describe_condition({setting: row[setting] for setting in settings})
    table = pd.DataFrame([row])
    table, dryers = _in_run(table, conditions.run) if conditions.run else (table, {})
    data = build_dataset(table, settings=settings)
    return Pieces(Experiment(data, name, settings=settings, dryers=dryers), listed=False)


def _in_run(table: pd.DataFrame, folder: Path) -> tuple[pd.DataFrame, dict[str, Any]]:
    from drysim.batch import Dryer
    from drysim.cfd.results.run import RESPONSE, Run
    from drysim.ml.experiment.positions import join_positions

    run = Run(folder)
    if not run.converged or not run.summary["trays"]:
        raise InputError(f"{folder} did not converge or has no trays. Give another run.")
    air = join_positions(table, run, lambda _: str(folder))
    dryers = {"run": Dryer.open(run)} if (run.folder / RESPONSE).exists() else {}
    return table.assign(run="run", **air), dryers
