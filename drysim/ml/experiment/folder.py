"""From an experiment's folder to its dataset."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike, cpu_count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drysim.checks import check_type
from drysim.errors import InputError
from drysim.io.tables import words
from drysim.ml.experiment.dataset import SETTINGS, Experiment, build_dataset
from drysim.ml.experiment.description import Description, read_description
from drysim.ml.experiment.series import (
    check_all_placed,
    features_of_photos,
    features_of_table,
    frames_of,
)
from drysim.ml.experiment.sheets import TABLE_SUFFIXES, Records, entries, hint, name_key
from drysim.ml.experiment.weighings import read_weighings
from drysim.physics.air import ZERO_CELSIUS
from drysim.progress import Progress, Step, silent

if TYPE_CHECKING:
    from drysim.batch import Dryer

MAX_PIECES = 100_000
_PIECE = ("piece", "sample", "slice")
_READY = ("ready", "ready time", "ready at", "time ready")
_VIDEOS = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".mpg", ".wmv")
_SHOWN = {
    "temperature": lambda kelvin: f"{kelvin - ZERO_CELSIUS:.4g} C",
    "speed": "{:g} m/s".format,
    "humidity": lambda share: f"{100 * share:.4g} % RH",
    "fan_rpm": "{:g} rpm".format,
}


def read_experiment(
    folder: "str | PathLike[str] | Experiment", *, photos: bool = True, progress: Progress = silent
) -> Experiment:
    """Read an experiment's folder: its batches, pieces, weighings and photos.

    Series without a table of features are measured, and kept in the user's cache.

    Parameters
    ----------
    folder : str, path or Experiment
        With ``batches.csv`` and any of ``pieces.csv``, ``weighings.csv``, ``photos/``,
        ``features/`` and ``experiment.toml``. An `Experiment` is returned as it is.
    photos : bool, optional
        If false, no series is read, and none need exist yet.
    progress : callable, optional
        Called with a `drysim.progress.Step` for each series.

    Returns
    -------
    Experiment
        In SI units. Its `notes` list the columns and weighings that were left out.

    Raises
    ------
    InputError
        If a table is unclear, or names a batch, piece or series that is not there.

    Examples
    --------
    >>> from pathlib import Path
    >>> Path("lab").mkdir()
    >>> _ = Path("lab/batches.csv").write_text("batch,temperature_c\\nmon,45\\ntue,55")
    >>> read_experiment("lab")["condition"].tolist()
    ['45 C', '55 C']
    """
    if isinstance(folder, Experiment):
        return folder
    check_type("folder", folder, str | PathLike)
    folder = Path(folder)
    files = entries(folder, TABLE_SUFFIXES)
    if "batches" not in files:
        problem = "has no batches.csv" if folder.is_dir() else "is not a folder"
        raise InputError(
            f"{folder} {problem}. An experiment is a folder with batches.csv, pieces.csv and "
            "weighings or photos; 'drysim synth cookie --out DIR' writes one to copy from."
        )
    described = read_description(folder)
    tables = {
        name: Records(files[name], described.encoding, "batch" * (name != "weighings"))
        for name in ("batches", "pieces", "weighings")
        if name in files
    }
    batches, settings = _read_batches(tables["batches"], described)
    weighed = tables.get("weighings")
    names = _piece_names(weighed, batches) if weighed else None
    pieces = _read_pieces(tables.get("pieces"), batches, names)
    weighings = None
    if weighed and names:
        known = list(pieces["batch"] + "/" + pieces["name"])
        rows = weighed.look_up(
            [f"{b}/{n}" for b, n in names], known, "piece", "the table of pieces"
        )
        weighings = read_weighings(weighed, np.array(rows), pieces)
    notes = [note for table in tables.values() for note in table.notes]
    if undeclared := tables["batches"].all(lambda column: column.quantity == "product"):
        notes.append(
            f"{undeclared[0]} does not tell conditions apart, and no model reads it, unless you "
            "list it under settings in experiment.toml."
        )
    dryers = _join_runs(folder, pieces, tables.get("pieces") or tables["batches"], notes)
    if unused := sorted(set(batches["batch"]) - set(pieces["batch"])):
        notes.append(f"No piece belongs to batch {', '.join(unused[:12])}.")
    frames, sources = None, dict[str, Path]()
    if photos:
        frames, sources, photo_notes = _read_series(folder, pieces, described, progress)
        notes += photo_notes
    data = build_dataset(pieces, frames, weighings, settings)
    about = described.name, described.simulated, settings, described.photos
    return Experiment(data, *about, sources, dryers, tuple(notes))


def _read_batches(table: Records, described: Description) -> tuple[pd.DataFrame, tuple[str, ...]]:
    names = table.labels(table.needed("batch"), fill_down=True)
    table.check_distinct(names, "batch")
    further = {}
    for header in described.settings:
        column = table.sheet.column(header)
        table.all(lambda c, wanted=column: c is wanted)  # type: ignore[misc]
        name = "setting_" + "_".join(words(header))
        if column.kind != "text":
            further[name] = column.numbers
            continue
        # Text becomes a setting of 0 or 1 for each of its levels.
        column.leave_out(column.cells == "", "is empty", "Fill it in, with a word such as 'none'.")
        levels = np.array([level_name(name, cell) for cell in column.cells])
        further |= {level: (levels == level) * 1.0 for level in np.unique(levels).tolist()}
    fan = table.find(lambda c: "rpm" in c.words or c.words in (("fan",), ("fan", "speed")))
    if fan and "rpm" not in fan.words:
        fan.ask("has no known unit. Add one, as in 'fan_rpm'.")
    batches = pd.DataFrame(
        {
            "batch": names,
            "condition": table.labels(table.named("condition")),
            "run": [cell.strip() for cell in c.cells] if (c := table.named("run")) else "",
            "ready_time": table.measure("time", *_READY),
            "load": table.measure("mass", "load", "load mass"),
            "fan_rpm": fan.numbers if fan else np.nan,
            **{n: table.quantity(n) for n in ("temperature", "speed", "humidity", "thickness")},
            "initial_moisture_wb": table.quantity("initial_wb"),
            **further,
        }
    )
    batches["run"] = batches["run"].replace("", described.run or "")
    settings = tuple(n for n in (*SETTINGS, *further) if batches[n].notna().any())
    for name in settings:
        if name != "humidity" and (gaps := batches[name].isna()).any():
            raise InputError(
                f"{table.where(gaps.argmax())}: batch '{names[gaps.argmax()]}' has no "
                f"{name.removeprefix('setting_')}, and others have. Fill it in."
            )
    unnamed = batches["condition"] == ""
    batches.loc[unnamed, "condition"] = [
        describe_condition(row)
        for row in batches.loc[unnamed, list(settings)].to_dict("index").values()
    ]
    return batches, settings


def level_name(setting: str, text: str) -> str:
    """The variable that is 1 where a text setting has this level, and 0 elsewhere."""
    return f"{setting}={' '.join(name_key(text).split())}"


def describe_condition(settings: dict[str, float]) -> str:
    """Settings in SI units, as a name such as `45 C, 0.5 m/s`."""
    parts = [
        _SHOWN[name](value)
        if name in _SHOWN
        else name.removeprefix("setting_") + f" {value:g}" * ("=" not in name)
        for name, value in settings.items()
        if not np.isnan(value) and (value or "=" not in name)
    ]
    return ", ".join(parts) or "as set"


def _batch_rows(table: Records, batches: pd.DataFrame) -> list[int]:
    names = table.labels(table.needed("batch"), fill_down=True)
    return table.look_up(names, list(batches["batch"]), "batch", "the table of batches")


def _piece_names(table: Records, batches: pd.DataFrame) -> list[tuple[str, str]]:
    """Each row's batch and piece. With no column for it, a batch has one piece."""
    batch, column = batches["batch"].to_numpy()[_batch_rows(table, batches)], table.named(*_PIECE)
    names = table.labels(column, fill_down=True) if column else ["1"] * len(table)
    return list(zip(batch, names, strict=True))


def _read_pieces(
    table: Records | None, batches: pd.DataFrame, weighed: list[tuple[str, str]] | None
) -> pd.DataFrame:
    """A row for each piece, with its batch's columns. With no table, the pieces are those that
    were weighed, or else one in each batch."""
    names = _piece_names(table, batches) if table else weighed
    names = names or [(batch, "1") for batch in batches["batch"]]
    if table:
        table.check_distinct([f"{batch}/{name}" for batch, name in names], "piece")
    own = pd.DataFrame(list(dict.fromkeys(names)), columns=["batch", "name"])
    if len(own) > MAX_PIECES:
        raise InputError(f"{len(own):,} pieces are past the limit of {MAX_PIECES:,}.")
    pieces = own.merge(batches, how="left")
    columns = {"series": "", "start_moisture_wb": pieces["initial_moisture_wb"]}
    blank = ("tray", "zone", "x", "z", "place", "x_px", "y_px", "first_photo", "dry_mass")
    pieces = pieces.assign(**columns, **dict.fromkeys(blank, np.nan))
    if table:
        given = {
            "series": table.labels(table.named("series", "photo series")),
            "tray": table.counts("tray", "shelf"),
            "zone": table.counts("zone"),
            "place": table.counts("place"),
            **{f"{axis}_px": table.numbers(f"{axis} px") for axis in "xy"},
            **{axis: table.measure("length", axis) for axis in "xz"},
            "first_photo": table.measure("time", "first photo"),
            "ready_time": table.measure("time", *_READY),
            "dry_mass": table.quantity("dry_mass"),
            "thickness": table.quantity("thickness"),
            "start_moisture_wb": table.quantity("initial_wb"),
        }
        pieces = pieces.assign(**pd.DataFrame(given).fillna(pieces[list(given)]))
    return pieces


def _join_runs(
    folder: Path, pieces: pd.DataFrame, table: Records, notes: list[str]
) -> dict[str, "Dryer"]:
    """Add each position's region and air to `pieces`, and open the runs' dryers."""
    if not any(pieces["run"]):
        return {}
    from drysim.batch import Dryer
    from drysim.cfd.results.run import Run
    from drysim.ml.experiment.positions import JOINED, join_positions

    if not all(pieces["run"]):
        lacking = pieces["batch"][pieces["run"] == ""].iloc[0]
        raise InputError(f"Batch '{lacking}' has no run, and others have. Give one to all or none.")
    dryers, joined = {}, []
    for name, own in pieces.groupby("run", sort=False):
        run = Run(folder / name.replace("\\", "/"))
        if not run.converged or not run.summary["trays"]:
            raise InputError(f"{run.folder} did not converge or has no trays. Give another run.")
        if len(fans := own.drop_duplicates(["speed", "fan_rpm"])) > 1:
            raise InputError(
                f"Batches '{fans['batch'].iloc[0]}' and '{fans['batch'].iloc[1]}' differ in speed "
                f"or fan, but share the run '{name}'. Name a run for each in a column 'run'."
            )
        joined.append(join_positions(own, run, table.where))
        if not run.imported:
            dryers[name] = Dryer.open(run)
        elif guessed := run.summary["imported"]["estimated_trays"]:
            notes.append(f"{run.folder}: the air over trays {guessed} is estimated between planes.")
    pieces[JOINED] = pd.concat(joined)
    return dryers


def _read_series(
    folder: Path, pieces: pd.DataFrame, described: Description, progress: Progress
) -> tuple[pd.DataFrame | None, dict[str, Path], list[str]]:
    """The frames of all pieces, each series' photos, and notes."""
    homes = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    photos, features = (homes.get(name, folder / name) for name in ("photos", "features"))
    filmed = entries(photos, _VIDEOS) | {name_key(p.name): p for p in photos.glob("[!.]*/")}
    tabled = entries(features, TABLE_SUFFIXES)
    available = filmed | tabled
    if not any(pieces["series"]):
        pieces["series"] = pieces["batch"].where(pieces["batch"].map(name_key).isin(available), "")
    shown = pieces[pieces["series"] != ""]
    groups = dict(iter(shown.groupby(shown["series"].map(name_key), sort=False)))
    for key, own in groups.items():
        first = own.iloc[0]
        if key not in available:
            nearest = hint(key, (path.stem for path in available.values()))
            raise InputError(
                f"Piece '{first['batch']}/{first['name']}' is in series '{first['series']}', which "
                f"is neither in {photos} nor in {features}. {nearest}"
            )
        if own["batch"].nunique() > 1:
            both = " and ".join(own["batch"].unique()[:2])
            raise InputError(f"Batches {both} share the series '{first['series']}'. Rename one.")

    def read(key: str) -> tuple[pd.DataFrame, list[str]]:
        if key in tabled:
            return features_of_table(tabled[key], described.encoding), []
        table, said = features_of_photos(filmed[key], described.photos)
        check_all_placed(groups[key], table, filmed[key])
        return table, said

    frames, notes = [], []
    # OpenCV lets go of the interpreter; a network already uses every core.
    pool = ThreadPoolExecutor(
        min(cpu_count() or 1, 4) if described.photos.segmenter == "colour" else 1
    )
    try:
        for done, (key, (table, said)) in enumerate(
            zip(groups, pool.map(read, groups), strict=True)
        ):
            progress(Step("Reading photos", available[key].name, done, len(groups)))
            frames.append(frames_of(groups[key], table, available[key]))
            notes += said
    finally:
        pool.shutdown(cancel_futures=True)
    if strays := [path.name for key, path in available.items() if key not in groups]:
        notes.append(f"No piece is in series {', '.join(strays[:12])}, so they are left out.")
    sources = {
        name: filmed[k] for name in shown["series"].unique() if (k := name_key(name)) in filmed
    }
    return pd.concat(frames) if frames else None, sources, notes
