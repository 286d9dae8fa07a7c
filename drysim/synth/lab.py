"""Writing a simulated lab as an experiment folder."""

import shutil
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import tomli_w
from pydantic import Field

from drysim.arrays import Array
from drysim.cfd.results import run as run_folder
from drysim.cfd.results.run import RunLike, as_run
from drysim.chamber.file import FILE_NAME
from drysim.checks import check_type, checks_keywords
from drysim.errors import InputError
from drysim.io.output import output_folder
from drysim.io.toml import Table, keys_of, validate
from drysim.progress import Progress, Step, silent
from drysim.synth import baking, hidden
from drysim.synth.camera import GREY_PATCH
from drysim.synth.design import PHOTOS, SCALES, Design, Planned, Truth, food_named
from drysim.vision.colorimetry import delta_e_1976

FORMAT_VERSION = 1
FOLDER_KIND = "simulated lab"
MAX_INTERVALS = 1000
"""Between the photos of one series."""
_RUN_FILES = FILE_NAME, run_folder.SUMMARY, run_folder.FIELDS, run_folder.TRAYS, run_folder.RESPONSE


class LabOptions(Table):
    """The options of `write_lab`."""

    seed: Annotated[int, Field(ge=0)] = 0
    fresh: Annotated[int, Field(ge=0, le=10**6)] = 0
    conditions: tuple[int, ...] = ()
    batches: Annotated[int, Field(ge=1, le=1000)] | None = None
    pieces: Annotated[int, Field(ge=1)] | None = None
    interval_s: Annotated[int, Field(ge=1)] | None = None


def checked_options(kind: str, options: dict[str, Any]) -> LabOptions:
    food, chosen = food_named(kind), validate(LabOptions, options, "synth")
    shortest = -(-food.longest_s // MAX_INTERVALS)
    if chosen.interval_s and not shortest <= chosen.interval_s <= food.longest_s:
        limits = f"from {shortest} to {food.longest_s} for {food.name}"
        raise InputError(f"interval_s must be {limits}, not {chosen.interval_s}.")
    return chosen


@checks_keywords
def write_lab(
    kind: str,
    out: str | PathLike[str],
    runs: RunLike | Sequence[RunLike] = (),
    *,
    seed: int = 0,
    fresh: int = 0,
    conditions: Sequence[int] = (),
    batches: int | None = None,
    pieces: int | None = None,
    interval_s: int | None = None,
    progress: Progress = silent,
) -> Path:
    """Write a simulated drying experiment, with photos, weighings and its known truth.

    None of it is a measurement. The designs follow three papers, and the foods' constants are
    assumed; docs/simulated-lab.md lists both.

    Parameters
    ----------
    kind : {"peel", "apple", "cookie"}
        The food.
    out : str or path
        The experiment folder.
    runs : Run, str, path or list of them, optional
        The solved chambers in which peel and apple dry, one for each fan setting; see
        `lab_chambers`. Cookies take none.
    seed : int, optional
        Fixes the dryer's hidden offsets, the pieces and the noise.
    fresh : int, optional
        1, 2 and so on give other batches in the same dryer.
    conditions : sequence of int, optional
        Only these, which count from 1.
    batches : int, optional
        That many, up to 1,000, taking the conditions in turn. By default the design's repeats.
    pieces : int, optional
        The most that are recorded of a batch. The dryer stays as full.
    interval_s : int, optional
        The time between photos [s]. By default the design's.
    progress : callable, optional
        Is handed a `drysim.progress.Step` for each batch.

    Returns
    -------
    Path
        The folder, for `drysim.ml.read_experiment`.

    References
    ----------
    .. [1] Peel: "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM
       and Multimodal Feature Fusion".
    .. [2] Apple and cookies: "Multi-Modal Zero-Shot Prediction of Color Trajectories in Food
       Drying".
    .. [3] Cookies: "Multi-Modal Fusion of In-Situ Video Data and Process Parameters for Online
       Forecasting of Cookie Drying Readiness".

    Examples
    --------
    >>> folder = write_lab("cookie", "cookie-lab", batches=2, interval_s=360)
    >>> sorted(file.name for file in folder.glob("*.csv"))
    ['batches.csv', 'hidden.csv', 'pieces.csv', 'truth.csv', 'weighings.csv']
    """
    chosen = checked_options(kind, keys_of(LabOptions, locals()))
    check_type("out", out, str | PathLike)
    food = food_named(kind)
    interval = chosen.interval_s or food.photo_interval_s
    given = runs if isinstance(runs, Iterable) and not isinstance(runs, str) else [runs]
    design = Design(food, [as_run(run) for run in given], chosen.seed)
    plan = design.plan(chosen.conditions, chosen.batches, chosen.fresh)
    folder = Path(out).expanduser()
    with output_folder(folder, FOLDER_KIND, [run.folder for run in design.runs]) as draft:
        records = []
        for done, batch in enumerate(plan):
            progress(Step("Simulating and photographing", f"batch {batch.name}", done, len(plan)))
            records.append(_record(design, batch, draft, chosen.pieces, interval))
        for name in records[0]:
            table = pd.concat([record[name] for record in records]).dropna(axis=1, how="all")
            if name == "pieces" and "ready_min" not in table:
                table["ready_min"] = np.nan
            table.round(6).to_csv(draft / f"{name}.csv", index=False, float_format="%.10g")
        for index, run in enumerate(design.runs):
            (copy := draft / _run_path(design, index)).mkdir(parents=True)
            for name in _RUN_FILES:
                shutil.copyfile(run.folder / name, copy / name)
        (draft / "experiment.toml").write_text(_description(design, chosen), encoding="utf-8")
    return folder


def _run_path(design: Design, index: int) -> str:
    return "run" if len(design.runs) == 1 else f"runs/fan-{index + 1}"


def _description(design: Design, options: LabOptions) -> str:
    food = design.food
    fresh = f", fresh set {options.fresh}" if options.fresh else ""
    content: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "name": f"Simulated {food.name} lab, seed {options.seed}{fresh}",
        "simulated": True,
    }
    if len(design.runs) == 1:
        content["run"] = _run_path(design, 0)
    content["photos"] = {
        "segmenter": "colour",
        "mm_per_px": food.camera.mm_per_px,
        "grey_patch": list(GREY_PATCH),
    }
    return (
        "# Simulated by drysim, with assumed constants. None of it is a measurement.\n"
        f"# A piece is ready at {food.ready_moisture_wb:.0%} moisture, wet basis.\n"
        + tomli_w.dumps(content)
    )


def _record(
    design: Design, batch: Planned, draft: Path, most: int | None, interval: int
) -> dict[str, pd.DataFrame]:
    """Run one batch and write its photos. Returns its rows of each table."""
    food, truth = design.food, design.truth(batch)
    course, count = truth.course, len(truth.zones)
    kept = np.linspace(0, count - 1, min(most or count, count)).round().astype(int)
    names = np.array([f"p{index + 1:02d}" for index in kept])

    end, stop = food.longest_s, design.repeat(batch).stop_moisture_wb
    if stop:
        end = int(np.fmin(np.ceil(course.time_to(stop).max() / interval) * interval, end))
    photographed, weighed = (
        np.append(np.arange(0, end, step), end)
        for step in (interval, food.weighing_interval_s or interval)
    )
    ready = course.time_to(food.ready_moisture_wb)
    scales = design.random(SCALES, batch)
    dry_mass = course.dry_mass * scales.normal(1, hidden.WEIGHING, count)
    mass = course.dry_mass * (1 + course.at(weighed, course.moisture))
    mass *= scales.normal(1, hidden.WEIGHING, mass.shape)

    def by_piece(columns: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame({"batch": batch.name, "piece": names} | columns)

    def by_time(times: Array, **histories: Array) -> pd.DataFrame:
        index = {"piece": names.repeat(len(times)), "time_min": np.tile(times / 60, len(names))}
        values = {name: each[:, kept].T.ravel() for name, each in histories.items()}
        return pd.DataFrame({"batch": batch.name} | index | values)

    times, zones = np.union1d(photographed, weighed), truth.zones[kept]
    lab = course.at(times, truth.lab)
    return {
        "batches": pd.DataFrame([_settings(design, batch, count)]),
        "pieces": by_piece(
            (design.positions(zones) if design.runs else {})
            | _photograph(design, batch, truth, kept, photographed, draft)
            | {
                "dry_mass_g": (1000 * dry_mass[kept]).round(3),
                "ready_min": np.where(ready <= end, ready / 60, np.nan)[kept].round(3),
            }
        ),
        "weighings": by_time(weighed, mass_g=(1000 * mass).round(3)),
        "truth": by_time(
            times,
            moisture_ratio=course.at(times, course.moisture_ratio),
            **{name: lab[..., index] for index, name in enumerate("Lab")},
            delta_e=delta_e_1976(lab, lab[0]),
        ),
        "hidden": by_piece(
            {name: values[kept] for name, values in truth.draws.columns().items()}
            | {name: values[zones] for name, values in vars(design.offsets).items()}
            | {"stop_moisture_wb": stop or np.nan}
        ),
    }


def _settings(design: Design, batch: Planned, count: int) -> dict[str, Any]:
    """Nominal values only: a weighed load of one slice would give that slice away."""
    piece, setting = design.food.piece, design.setting(batch)
    condition, run = setting.condition, setting.run
    return {
        "batch": batch.name,
        "temperature_c": condition.temperature_c,
        "speed_m_s": np.nan if run is None else design.nominal_speed(run),
        "humidity_percent": condition.humidity_percent or np.nan,
        "fan_rpm": condition.fan_rpm or np.nan,
        "load_kg": round(count * (piece.mass_kg if piece else baking.MASS_KG), 4),
        "thickness_mm": piece.thickness_mm if piece else baking.THICKNESS_MM,
        "initial_moisture_wb": piece.initial_moisture_wb if piece else baking.INITIAL_MOISTURE_WB,
    } | ({"run": _run_path(design, run)} if run is not None and len(design.runs) > 1 else {})


def _photograph(
    design: Design, batch: Planned, truth: Truth, kept: Any, times: Array, draft: Path
) -> dict[str, Any]:
    """Write a batch's series. Returns each piece's series and its place in it."""
    camera, course = design.food.camera, truth.course
    dryness = (1 - course.moisture_ratio) * truth.draws.wrinkle_factor
    radius, lab, dryness = (course.at(times, each) for each in (course.radius, truth.lab, dryness))
    unit, seconds = ("s", 1) if (times % 60).any() else ("min", 60)
    series, places = [], []
    for number, first in enumerate(range(0, len(kept), camera.capacity), 1):
        group, name = kept[first : first + camera.capacity], f"{batch.name}-{number}"
        files = [draft / "photos" / name / f"simulated_{t // seconds:06d}{unit}.jpg" for t in times]
        random = design.random(PHOTOS, batch, number)
        looks = radius[:, group], lab[:, group], dryness[:, group]
        places.append(camera.shoot(files, *looks, random))
        series += [name] * len(group)
    x, y = np.vstack(places).round(1).T
    return {"series": series, "x_px": x, "y_px": y}
