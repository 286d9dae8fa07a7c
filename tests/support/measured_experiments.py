"""Public measurements as experiments: drying curves, and photos of ripening avocados.

The photos are by Xavier, Rodrigues and Silva, doi 10.17632/3xd9n945v8.1, who also graded each from
1 to 5.
"""

import shutil
from pathlib import Path

import pandas as pd

from drysim import kinetics, ml
from drysim.io.output import output_folder
from drysim.ml.experiment.dataset import build_dataset

AMBIENT_C = 21.0
"""Assumed: the labels give no temperature for the fruits that were kept in the room."""
GROUPS = {
    "T10": ("10 C", 10.0),
    "T20": ("20 C", 20.0),
    "Tam": (f"ambient ({AMBIENT_C:g} C assumed)", AMBIENT_C),
}
READY_INDEX = 4


def write_avocados(source: Path, folder: Path) -> None:
    """Each fruit is a batch of one piece, timed from its first photo."""
    labels = pd.read_csv(source / "labels.csv", parse_dates=["timestamp"])
    batches = []
    with output_folder(folder, "experiment") as draft:
        for (group, fruit), rows in labels.groupby(["storage_group", "sample"]):
            series = draft / "photos" / f"fruit{fruit}"
            series.mkdir(parents=True)
            # The set's names end in the grade, which is an answer.
            names = [f"{turn:02d}.jpg" for turn in rows["timestamp"].rank().astype(int)]
            for file, name in zip(rows["file"], names, strict=True):
                shutil.copyfile(source / "images" / file, series / name)
            seconds = (rows["timestamp"] - rows["timestamp"].min()).dt.total_seconds()
            times = pd.DataFrame({"file": names, "time_s": seconds})
            times.to_csv(series / "times.csv", index=False)
            ready = seconds[rows["ripening_index"] >= READY_INDEX].min()
            batches.append((series.name, *GROUPS[group], ready / 60))
        columns = ["batch", "condition", "temperature_c", "ready_min"]
        pd.DataFrame(batches, columns=columns).to_csv(draft / "batches.csv", index=False)
        (draft / "experiment.toml").write_text('format_version = 1\nname = "avocados"\n')


def of_curves(name, curves):
    """An experiment of one piece for each curve, and one batch for each temperature."""
    kelvin = [curve.mean_conditions["temperature"] for curve in curves]
    batches = [f"{temperature - 273.15:.0f} C" for temperature in kelvin]
    names = [curve.name for curve in curves]
    pieces = pd.DataFrame({"batch": batches, "name": names, "temperature": kelvin})
    weighings = pd.concat(
        pd.DataFrame({"piece": index, "time": curve.time, "moisture_ratio": curve.moisture_ratio})
        for index, curve in enumerate(curves)
    )
    data = build_dataset(pieces.assign(condition=batches), None, weighings)
    return ml.Experiment(data, name, settings=("temperature",))


def drying_curves(data):
    """Measured curves with no photos or CFD. The potato's 80 % initial moisture is assumed."""
    folder = data / "kinetics"
    rice = kinetics.read_curves((folder / "rice-nadu-samba").iterdir(), time_unit="s")
    potato = kinetics.read_curves((folder / "potato-oven").iterdir(), initial_moisture_wb=0.8)
    sets = {"Nadu rice": rice[:3], "Samba rice": rice[3:], "potato": potato}
    return {name: of_curves(name, curves) for name, curves in sets.items()}
