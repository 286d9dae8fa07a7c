"""Setting up a watch, and refusing at once what could not work later."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from drysim.errors import InputError
from drysim.io.toml import validate
from drysim.live.forecasts import Forecasts
from drysim.live.log import Log
from drysim.live.loop import Watch
from drysim.live.pieces import Conditions, found_pieces, listed_pieces
from drysim.live.series import GrowingSeries
from drysim.live.sources import Source, from_camera, from_folder, from_stream
from drysim.ml.experiment import Experiment, Photos
from drysim.ml.experiment.sheets import TABLE_SUFFIXES
from drysim.ml.model import Model
from drysim.progress import Progress, silent
from drysim.version import __version__
from drysim.vision import Frame, Skipped, open_frames
from drysim.vision.frames import camera_number
from drysim.vision.growing_folder import GrowingFolder

Trained = str | Path | Model
_OWN_TABLES = [f"times{suffix}" for suffix in TABLE_SUFFIXES]
_HOW_TO_GIVE = " Use an option such as --temperature-c, --run or --setting, or --experiment."
_CAMERA_INTERVAL_S = 10.0
"""For models that saw no photos in training."""


def watch(
    source: str | Path | Iterable[Frame | Skipped],
    models: Trained | Iterable[Trained],
    *,
    out: str | Path | None = None,
    experiment: str | Path | Experiment | None = None,
    series: str | None = None,
    photos: Mapping[str, Any] | None = None,
    times: str | Path | None = None,
    keep: str | Path | None = None,
    once: bool = False,
    idle_s: float | None = None,
    until_ready: bool = False,
    progress: Progress = silent,
    **options: Any,
) -> Watch:
    """Follow a growing folder, a video, `camera:N` or your own frames, as in docs/watch.md.

    The pieces are those of a `series` of an `experiment`. With none, they are all that are found,
    and `options` such as `temperature_c` give their conditions. Other `options` are the models',
    such as a target. `photos` changes how they are measured, by the keys of `[photos]`.
    """
    given = {k: v for k, v in options.items() if k in Conditions.model_fields and v is not None}
    forecasts = Forecasts(
        [models] if isinstance(models, str | os.PathLike | Model) else models,
        {key: value for key, value in options.items() if key not in Conditions.model_fields},
    )
    if until_ready and not forecasts.judges_readiness:
        raise InputError("--until-ready needs a readiness model or a moisture model.")
    if idle_s is not None and not idle_s > 0:
        raise InputError(f"--idle-s must be a positive number of seconds, not {idle_s:g}.")
    if out and ((out := Path(out)).is_dir() or out.suffix.lower() not in (".jsonl", ".ndjson")):
        raise InputError(f"Cannot write to '{out}'. Name a file ending in .jsonl or .ndjson.")
    named = str(source) if isinstance(source, str | os.PathLike) else None
    is_camera = named is not None and camera_number(named) is not None
    path = Path(named or "frames").resolve()
    name = path.name if path.is_dir() else path.stem

    about: dict[str, Any]
    if experiment is not None:
        if given:
            raise InputError(f"The experiment gives the conditions. Leave out {next(iter(given))}.")
        pieces = listed_pieces(experiment, series, name)
        measuring = validate(Photos, dict(pieces.known.photos) | dict(photos or {}), "The photos")
        about = {"batch": str(pieces.known["batch"][0])}
    else:
        if series:
            raise InputError("--series names a series of an experiment. Add --experiment DIR.")
        if is_camera:  # It is often started before the tray is put in.
            given.setdefault("first_photo_min", 0)
        conditions = validate(Conditions, given, "The conditions")
        pieces = found_pieces(conditions, name, forecasts.further_settings)
        measuring = forecasts.photos(photos or {})
        about = conditions.model_dump(mode="json", exclude_none=True, exclude={"run"})

    if keep and not is_camera:
        raise InputError("--keep is for a camera's frames. Leave it out.")
    if times and not (named and path.is_dir()):
        raise InputError("--times is for a folder of photos. For a time-lapse, give --interval-s.")
    frames: Source
    if named is None:
        frames = from_stream(source)  # type: ignore[arg-type]
    elif is_camera:
        beside = Path(out).with_name(f"{Path(out).stem}-photos") if out else None
        interval_s = measuring.interval_s or measuring.every_s or forecasts.frame_interval_s
        frames = from_camera(
            named, Path(keep) if keep else beside, interval_s or _CAMERA_INTERVAL_S, once
        )
    elif path.is_dir():
        stated = bool((photos or {}).get("interval_s"))
        frames = from_folder(_folder(Path(named), measuring, times, stated), once, idle_s)
    else:
        video = open_frames(named, interval_s=measuring.interval_s, every_s=measuring.every_s)
        frames = from_stream(video)

    pictures = [model.pictures for model in forecasts.models.values() if model.pictures]
    growing = GrowingSeries(pieces, measuring.measurer(), pictures, name)
    for model in forecasts.models.values():
        try:
            model.check(pieces.known)
        except InputError as error:
            raise InputError(f"{error}{_HOW_TO_GIVE * (experiment is None)}") from None
    forecasts.outlooks(growing.blank())  # A wrong target shows now, and not in an hour.
    start = {
        "drysim": __version__,
        "source": named,
        "models": forecasts.summary(),
        "conditions": about | {"id": pieces.identity},
        "photos": measuring.model_dump(mode="json", exclude_none=True),
        "options": {k: v for each in forecasts.options.values() for k, v in each.items()},
    }
    log = Log(Path(out) if out else None)
    return Watch(frames, growing, forecasts, log, start, until_ready, progress)


def _folder(
    path: Path, measuring: Photos, times: str | Path | None, stated_interval: bool
) -> GrowingFolder:
    if (path / "batches.csv").exists() and (path / "photos").is_dir():
        raise InputError(
            f"{path} is a whole experiment. Watch one series of it: {path / 'photos' / 'NAME'} "
            f"with --experiment {path}."
        )
    return GrowingFolder(
        path,
        # A table of times goes before an interval that only the model or the experiment states.
        interval_s=None if times and not stated_interval else measuring.interval_s,
        times=Path(times) if times else None,
        every_s=measuring.every_s,
        own_tables=() if stated_interval else _OWN_TABLES,
    )
