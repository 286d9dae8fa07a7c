import json
import shutil

import pandas as pd
import pytest

from drysim import live as watching
from drysim import ml
from drysim.live import sources
from drysim.ml.registry import TASKS
from drysim.vision import growing_folder

BATCH, SERIES = "c2r01", "c2r01-1"
SPEC = "paper:epochs=2,epoch_samples=128"


@pytest.fixture(scope="session", autouse=True)
def needs_the_extra():
    pytest.importorskip("torch", reason="the extra 'ml' is not installed")


@pytest.fixture(scope="session")
def training(cookie_lab):
    return ml.read_experiment(cookie_lab).select(batch=["c1r01", "c4r01", "c5r01", "c8r01"])


@pytest.fixture(scope="session")
def models(training):
    """Models that read the features, the first picture, and every picture."""
    return {task: ml.train(task, training, SPEC, inner_folds=2) for task in TASKS}


@pytest.fixture(scope="session")
def model_files(models, tmp_path_factory):
    files = {task: tmp_path_factory.mktemp("models") / f"{task}.safetensors" for task in models}
    for task, model in models.items():
        ml.save_model(model, files[task])
    return files


class Oven:
    """An experiment of one batch, whose photos come when a test says so."""

    conditions = {"temperature_c": 176.7, "fan_rpm": 3000, "thickness_mm": 6.5}  # noqa: RUF012

    def __init__(self, lab, home):
        self.shots = sorted((lab / "photos" / SERIES).iterdir())
        self.experiment, self.out = home / "experiment", home / "lines.jsonl"
        self.folder = self.experiment / "photos" / SERIES
        self.folder.mkdir(parents=True)
        shutil.copy(lab / "experiment.toml", self.experiment)
        for name in ("batches.csv", "pieces.csv"):
            table = pd.read_csv(lab / name)
            table[table["batch"] == BATCH].to_csv(self.experiment / name, index=False)

    def put(self, *turns):
        for turn in turns:
            shutil.copy(self.shots[turn], self.folder)

    def watch(self, models, **options):
        usual = {"experiment": self.experiment, "out": self.out, "once": True}
        return watching.watch(self.folder, models, **usual | options)

    def live(self, models, *acts, **options):
        """Each act is done once the watch has nothing left to do."""
        waiting, acts = [], iter(acts)

        def progress(step):
            waiting.append(step.stage == "Waiting")
            if waiting[-2:] == [True, True]:
                waiting.clear()
                next(acts, watch.stop)()

        return (watch := self.watch(models, once=False, progress=progress, **options))

    def lines(self, event=None):
        lines = map(json.loads, self.out.read_text().splitlines())
        return [line for line in lines if event in (None, line["event"])]

    def assert_as_offline(self, update, model, **options):
        """An update's line against `predict` on the experiment as it is now."""
        offline = model.predict(self.experiment, **options).outlook.drop(columns=["batch", "piece"])
        live = pd.DataFrame([piece[model.task.name] for piece in update["pieces"]])
        pd.testing.assert_frame_equal(live.astype(offline.dtypes), offline, rtol=1e-4, atol=1e-4)


@pytest.fixture
def oven(cookie_lab, tmp_path, monkeypatch):
    monkeypatch.setattr(growing_folder, "SETTLE_S", 0)
    monkeypatch.setattr(sources, "_POLL_S", 0.001)
    return Oven(cookie_lab, tmp_path)
