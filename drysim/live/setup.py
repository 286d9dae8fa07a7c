"""Setting up a watch, and refusing at once what could not work later."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from drysim.checks import check_number, check_type, checks_keywords
from drysim.errors import InputError
from drysim.io.toml import keys_of, validate
from drysim.live.forecasts import Forecasts
from drysim.live.log import Log
from drysim.live.loop import Watch
from drysim.live.pieces import Conditions, found_pieces, listed_pieces
from drysim.live.series import GrowingSeries
from drysim.live.sources import Source, from_camera, from_folder, from_stream
from drysim.ml.experiment import Experiment, Photos
from drysim.ml.experiment.sheets import TABLE_SUFFIXES
from drysim.ml.model import Model
from drysim.ml.task import Targets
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


@checks_keywords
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
    temperature_c: float | None = None,
    speed_m_s: float | None = None,
    humidity_percent: float | None = None,
    fan_rpm: float | None = None,
    load_kg: float | None = None,
    thickness_mm: float | None = None,
    initial_moisture_wb: float | None = None,
    first_photo_min: float | None = None,
    settings: Mapping[str, float | str] | None = None,
    run: str | Path | None = None,
    tray: int | None = None,
    zone: int | None = None,
    target_moisture_ratio: float | None = None,
    target_moisture_wb: float | None = None,
    end_min: float | None = None,
    max_delta_e: float | None = None,
    progress: Progress = silent,
) -> Watch:
    """Follow a drying batch, and forecast for each piece after every photo.

    The pieces and their conditions are those of a series of an `experiment`. With none, they are
    all the pieces that are found, in the conditions from `temperature_c` to `zone`.

    Parameters
    ----------
    source : str, Path or iterable of Frame
        A folder that photos are being added to, a video, "camera:N", or your own frames, in time
        order and with distinct names.
    models : str, Path, Model or an iterable of them
        At most one for each task.
    out : str or Path, optional
        A .jsonl file that each line is added to. A restart goes on from it.
    experiment : str, Path or Experiment, optional
        Where the pieces and their conditions are listed. No photo need exist yet.
    series : str, optional
        Of that experiment. By default its only one, or the one named as the source.
    photos : mapping, optional
        Changes to how photos are measured, by the keys of ``[photos]`` in experiment.toml. The rest
        are as in the experiment or, with none, as in training.
    times : str or Path, optional
        For a folder: a table of file names and times, which may grow.
    keep : str or Path, optional
        For a camera: the folder for its frames. By default NAME-photos beside `out`.
    once : bool
        End after the photos that are there, or after one frame of a camera.
    idle_s : float, optional
        End when no photo has come to the folder for this long [s].
    until_ready : bool
        End when every piece is ready. It needs a readiness or a moisture model.
    temperature_c : float, optional
        The air's temperature as set [C].
    speed_m_s : float, optional
        The air's speed [m/s].
    humidity_percent : float, optional
        The air's relative humidity [%].
    fan_rpm : float, optional
        The fan's speed [1/min].
    load_kg : float, optional
        The fresh mass in the dryer [kg].
    thickness_mm : float, optional
        Of the fresh pieces [mm].
    initial_moisture_wb : float, optional
        On a wet basis, as a fraction [kg/kg].
    first_photo_min : float, optional
        How long the pieces had dried at the first photo [min].
    settings : mapping, optional
        Any further settings that the models read, by name, in the units of training.
    run : str or Path, optional
        The dryer's folder from `cfd.run`, for the air at the pieces.
    tray, zone : int, optional
        The pieces' place in that run, from 1.
    target_moisture_ratio : float, optional
        For moisture: the target as M / M0, between 0 and 1 [-]. By default 0.1.
    target_moisture_wb : float, optional
        For moisture: the target on a wet basis instead, as a fraction [kg/kg]. It needs each
        batch's `initial_moisture_wb`.
    end_min : float, optional
        For colour: when drying will end [min]. By default, as far ahead as the training reaches.
    max_delta_e : float, optional
        For colour: a change whose time of arrival is wanted, as CIE 1976 delta E [-].
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Watch
        Nothing is measured until it is iterated.

    Raises
    ------
    InputError
        At once, for what could not work later, such as an input that a model lacks.

    Examples
    --------
    >>> from pathlib import Path
    >>> from drysim import ml
    >>> Path("lab").mkdir()
    >>> rows = ["batch,temperature_c,ready_min", "a,50,300", "b,50,310", "c,70,160", "d,70,150"]
    >>> _ = Path("lab/batches.csv").write_text("\\n".join(rows))
    >>> model = ml.train("readiness", "lab", "clock")
    >>> from drysim import synth
    >>> photos = synth.write_timelapse("simulated", synth.timelapse(2, mishaps=False), 600)
    >>> with watch(photos, model, temperature_c=70, once=True) as watching:
    ...     events = [line["event"] for line in watching]
    >>> events.count("update"), round(watching.outlook["readiness"]["time_to_ready_s"][0] / 60)
    (2, 145)
    """
    given, targets = keys_of(Conditions, locals()), keys_of(Targets, locals())
    check_type("source", source, str | os.PathLike | Iterable)
    if isinstance(models, str) or not isinstance(models, Iterable):
        models = [models]
    forecasts = Forecasts(models, targets)
    if until_ready and not forecasts.models.keys() & {"readiness", "moisture"}:
        raise InputError("--until-ready needs a readiness model or a moisture model.")
    if idle_s is not None:
        idle_s = check_number("--idle-s", idle_s, 0, unit="s", above=True)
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
        "options": targets,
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
