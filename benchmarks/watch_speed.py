"""A live update of three pieces with all three default models, on simulated photos.

python -m benchmarks.watch_speed [LENGTH]

LENGTH is the frames of the long series, 3000 by default. Each figure is a median, in wall time and
then in CPU time.
"""

import os
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import torch
from PIL import Image

from drysim import ml, synth, vision
from drysim.live import sources, watch
from drysim.ml import training as fitting
from drysim.ml.experiment import Photos
from drysim.ml.registry import TASKS, get_task
from drysim.vision import growing_folder
from drysim.vision.observers import Cropper

LIMIT_MS = 250
CLIP = 7
OVEN = {"temperature_c": 176.7, "fan_rpm": 1000, "thickness_mm": 6.5}


def clocks():
    return 1000 * np.array([time.perf_counter(), time.process_time()])


def shown(times):
    return "{:.1f} ms ({:.1f} of CPU)".format(*np.median(times, axis=0))


def briefly(task, lab, name):
    has_network = "epochs" in get_task(task).recipes[name].kind.Options.model_fields
    return ml.train(task, lab, name + ":epochs=1,epoch_samples=256" * has_network)


def trained(lab):
    """Speed does not depend on the weights. With a blend, networks and priors all run."""
    with mock.patch.object(fitting, "_blending_weight", return_value=0.9):
        models = [briefly(task, lab, "default") for task in TASKS]
    return models, briefly("readiness", lab, "paper")


def updates(photos, count, models, folder, /, **options):
    """From each photo's arrival in the folder to its line on the disk, less the wait to settle."""
    folder.mkdir()
    times, arrived = [], []

    def arrive(step):
        if step.stage == "Waiting" and len(arrived) == len(times):
            turn = len(times)
            name = f"{turn * 720_000 // count}ms.jpg"
            os.link(photos[turn * len(photos) // count], folder / name)
            arrived.append(clocks())

    out = folder.with_suffix(".jsonl")
    with (
        mock.patch.object(growing_folder, "SETTLE_S", 0),
        mock.patch.object(sources, "_POLL_S", 0),
        watch(folder, models, out=out, progress=arrive, **OVEN, **options) as watcher,
    ):
        for line in watcher:
            if line["event"] == "update":
                times.append(clocks() - arrived[-1])
                assert [piece["seen"] for piece in line["pieces"]] == [True] * 3
                if len(times) == count:
                    return np.array(times), watcher.experiment


def network_parts(model, photos, folder, size):
    """The paper's clip model: its encoder on the new frame, on the whole clip, and the rest."""
    experiment = updates(photos, CLIP, model, folder)[1]
    measurer = Photos(**model.about["photos"]).measurer()
    cropper = Cropper(size, model.pictures.common_scale)
    frames = (vision.Frame("", 0, vision.read_image(photo)) for photo in photos[:CLIP])
    crops = np.array([list(cropper(measurer(frame)).values()) for frame in frames])
    now = experiment["frame_time"][:, -1]
    parts = (
        lambda: model.pictures.of_crops(crops[-1]),
        lambda: model.pictures.of_crops(np.concatenate(crops)),
        lambda: model.values(experiment, ml.Moments(np.arange(3), now, now)),
    )
    times = np.empty((len(parts), 9, 2))
    for repeat in range(times.shape[1]):
        for index, part in enumerate(parts):
            start = clocks()
            part()
            times[index, repeat] = clocks() - start
    return times


def faster(cached, anew):
    ratios = np.median(anew, axis=0) / np.median(cached, axis=0)
    return f"{shown(cached)} against {shown(anew)}: {ratios[0]:.1f} times ({ratios[1]:.1f})"


def large_photos(folder, scene):
    folder.mkdir()
    shots = synth.timelapse(25, scene=scene, grid=(1, 3), mishaps=False, seed=11)
    for turn, shot in enumerate(shots):
        Image.fromarray(shot.image).save(folder / f"{turn:02d}.jpg", quality=92)
    return sorted(folder.iterdir())


def main(length=3000):
    print(
        f"{os.cpu_count()} cores, {torch.get_num_threads()} thread(s); the limit is {LIMIT_MS} ms"
    )
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        lab = ml.read_experiment(synth.write_lab("cookie", home / "lab", batches=8, interval_s=60))
        models, clip_model = trained(lab)
        small = sorted(lab.sources["c1r01-1"].iterdir())
        patch = vision.Box(30, 30, 60, 60)
        large = large_photos(home / "large", synth.Scene(1280, 720, grey_patch=patch))
        for photos, options in ((small, {}), (large, {"photos": {"grey_patch": patch}})):
            size = "{} x {}".format(*Image.open(photos[0]).size)
            times = updates(photos, 40, models, home / size, **options)[0]
            print(f"An update at {size}: {shown(times)}; the slowest {times[:, 0].max():.0f} ms")
        for size in (clip_model.pictures.size, 224):
            new, clip, rest = network_parts(clip_model, small, home / f"clip-{size}", size)
            clip = np.minimum(clip, CLIP * new)  # In one batch or frame by frame, whichever wins.
            print(f"The encoder on {size} px crops, new frame against clip: {faster(new, clip)}")
            print(f"  with the GRU and transformer: {faster(new + rest, clip + rest)}", flush=True)
        if length >= 100:
            times = updates(small, length, models, home / "long")[0]
            for end in sorted({100, length // 3, length}):
                print(f"An update near frame {end}: {shown(times[max(end - 50, 0) : end])}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
