"""Real photos of ripening avocados, as an experiment.

By Xavier, Rodrigues and Silva, doi 10.17632/3xd9n945v8.1, who also graded each photo from 1 to 5.
"""

import shutil
from pathlib import Path

import pandas as pd

from drysim import ml
from drysim.io.output import atomic_folder
from ml.study import DATA, LABS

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
    with atomic_folder(folder, "experiment") as draft:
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


def avocados() -> ml.Experiment:
    """Written under `LABS` on first use."""
    if not (LABS / "avocados").exists():
        write_avocados(DATA / "images" / "avocado-ripening", LABS / "avocados")
    return ml.read_experiment(LABS / "avocados")
