"""The KAN layer against pykan, and the moisture commands on a small and a large simulated lab.

pip install pykan
python -m benchmarks.ml_speed [kan] [training] [scaling]
"""

import sys
import tempfile
import time
from dataclasses import replace

import numpy as np
import torch
import xarray as xr

from benchmarks.measure import measured
from drysim import ml
from drysim.ml.moisture.kan import KanLayer
from ml.moisture import papers_batches
from ml.study import lab_folder


def seconds(work):
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def kan():
    """Forward and backward, taking turns; 19 inputs, 32 units, cubic, 5 intervals."""
    from kan import KAN

    theirs = KAN([19, 32], grid=5, k=3, grid_range=[-3, 3], auto_save=False).speed()
    layers = {"drysim": KanLayer(19, 32), "pykan": theirs}
    for rows in (32, 512, 8192):
        for with_inputs in (False, True):
            x = torch.randn(rows, 19, requires_grad=with_inputs)
            times = {name: [] for name in layers}
            for _ in range(30):
                for name, layer in layers.items():
                    started = time.perf_counter()
                    layer(x).square().mean().backward()
                    times[name].append(time.perf_counter() - started)
            ours, other = (1e3 * np.median(each[5:]) for each in times.values())
            print(
                f"{rows} rows, gradient of the inputs {with_inputs}: {ours:.2f} ms against "
                f"{other:.2f} ms, {other / ours:.1f} times faster"
            )


def training():
    batches = papers_batches()
    for model in ("default", "paper"):
        taken = seconds(lambda model=model: ml.train("moisture", batches, model))[0]
        print(f"{model} on {len(batches)} pieces: {taken:.1f} s")
    with tempfile.TemporaryDirectory() as folder:
        file, lab = f"{folder}/model.safetensors", lab_folder("peel")
        for command in (("train", "moisture", lab, "--out", file), ("predict", file, lab)):
            print(
                "drysim {}, 864 pieces: {:.1f} s, {:.0f} MB".format(
                    command[0], *measured("-m", "drysim", *command)
                )
            )


def scaling():
    """The same pieces ten times over, as batches of other names."""
    small = papers_batches()
    copies = [small.data.assign_coords(batch=small.data["batch"] + f"-{i}") for i in range(10)]
    for each in (small, replace(small, data=xr.concat(copies, "piece"))):
        taken, model = seconds(lambda each=each: ml.train("moisture", each))
        predicting = seconds(lambda each=each, model=model: model.predict(each))[0]
        print(f"{len(each)} pieces: train {taken:.1f} s, predict {predicting:.1f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("kan", "training", "scaling"):
        globals()[name]()
