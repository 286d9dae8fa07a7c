"""The models of a watch: what they need, and what they say of each piece."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from drysim.errors import InputError
from drysim.io.toml import validate
from drysim.live.pieces import short_digest
from drysim.ml.experiment import Experiment, Photos
from drysim.ml.model import Model
from drysim.ml.registry import TASKS
from drysim.ml.storage import load_model
from drysim.ml.task import checked_targets

_HOW_TO_THIN = " --every-s thins them."
Outlooks = dict[str, pd.DataFrame]
_ODD_INTERVAL = 3.0
"""Photos that come this many times more or less often than in training get a note."""


class Forecasts:
    """At most one model for each task. Each takes those of the `targets` that its task reads."""

    def __init__(self, models: Iterable[str | Path | Model], targets: Mapping[str, Any]) -> None:
        loaded = sorted(map(load_model, models), key=lambda model: TASKS.index(model.task.name))
        self.models = {model.task.name: model for model in loaded}
        if not loaded:
            raise InputError("Give a --model: a file from 'drysim train'.")
        if twice := [m.task.name for m in loaded if m is not self.models[m.task.name]]:
            raise InputError(f"Two of the models are for {twice[0]}. Give one for each task.")
        checked_targets(targets, [model.task for model in loaded])
        self.targets = targets

    @property
    def further_settings(self) -> dict[str, str]:
        names = (name for model in self.models.values() for name in model.inputs)
        return {
            n.removeprefix("setting_").split("=")[0]: n for n in names if n.startswith("setting_")
        }

    @property
    def frame_interval_s(self) -> float | None:
        """The shortest time between photos that a model was trained with."""
        known = (model.about.get("frame_interval_s") for model in self.models.values())
        return min(filter(None, known), default=None)

    @property
    def notes(self) -> list[str]:
        return [
            f"{task.capitalize()}: {note}"
            for task, model in self.models.items()
            for note in model.about.get("notes", [])
        ]

    def interval_notes(self, interval_s: float) -> list[str]:
        return [
            f"Photos come every {interval_s:.3g} s, and the {task} model was trained with one "
            f"every {usual:.4g} s, so it may do worse.{_HOW_TO_THIN * (interval_s < usual)}"
            for task, model in self.models.items()
            if (usual := model.about.get("frame_interval_s"))
            and not 1 / _ODD_INTERVAL <= interval_s / usual <= _ODD_INTERVAL
        ]

    def photos(self, changes: Mapping[str, Any]) -> Photos:
        """How the photos were measured in training, with these changes."""
        settings = {
            task: validate(Photos, {**model.about.get("photos", {}), **changes}, "The photos")
            for task, model in self.models.items()
        }
        (task, first), *others = settings.items()
        for other, theirs in others:
            for key, value in theirs:
                if key != "mm_per_px" and value != getattr(first, key):  # No model reads mm.
                    raise InputError(
                        f"The {task} model's photos were measured with {key} "
                        f"{getattr(first, key)}, and the {other} model's with {value}. Say which "
                        f"holds here with --{key.replace('_', '-')}."
                    )
        return first

    def summary(self) -> dict[str, Any]:
        return {
            task: {
                "model": model.spec,
                "trained_on": model.about.get("experiment"),
                "simulated": model.about.get("simulated"),
                "id": short_digest([model.summary(), model.ranges, model.calibration]),
            }
            for task, model in self.models.items()
        }

    def outlooks(self, experiment: Experiment) -> Outlooks:
        if not len(experiment):
            return {}
        return {
            task: model.outlook(experiment, **{n: self.targets.get(n) for n in model.task.targets})
            for task, model in self.models.items()
        }


def by_piece(outlooks: Outlooks) -> list[dict[str, dict[str, Any]]]:
    """Each piece's row of each task's outlook; fit for JSON."""

    def content(row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: plain(value) for name, value in row.items() if name not in ("batch", "piece")}

    tables = (map(content, table.to_dict("records")) for table in outlooks.values())
    return [dict(zip(outlooks, rows, strict=True)) for rows in zip(*tables, strict=True)]


def is_ready(piece: Mapping[str, Mapping[str, Any]]) -> bool | None:
    """As the readiness model says or, with none, once the moisture is at its target."""
    if "readiness" in piece:
        return bool(piece["readiness"]["ready"])
    if moisture := piece.get("moisture"):
        return moisture["moisture_ratio"] <= moisture["target_moisture_ratio"]
    return None


def plain(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value
