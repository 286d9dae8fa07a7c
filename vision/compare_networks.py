"""The peel paper's Table 7 on public photos of coffee leaves: three networks, trained alike.

python -m vision.compare_networks
"""

import tempfile
from pathlib import Path

import numpy as np

from drysim import vision
from drysim.io.output import write_json
from drysim.report.kit.page import new_figure, save_figure
from tests.support.photo_sets import coffee_leaves

RESULTS = Path(__file__).parent / "results"
NETWORKS = {"plain": "UNet", "vgg16-untrained": "VGG-UNet", "vgg16": "VGG-UNet, pretrained"}


def main():
    photos, validation = coffee_leaves("train"), coffee_leaves("val")
    results, figure = {}, new_figure(6, 3.6)
    axes = figure.subplots()
    for variant, name in NETWORKS.items():
        with tempfile.TemporaryDirectory() as scratch:
            out = Path(scratch, "unet.safetensors")
            training = vision.train(photos, out, validation=validation, variant=variant)
        results[name] = training.about | {"validation": training.validation}
        print(name, results[name], flush=True)
        smooth = np.convolve(training.losses, np.full(20, 1 / 20), mode="valid")
        axes.plot(np.arange(len(smooth)) + 20, smooth, label=name)
    axes.set(xlabel="Step", ylabel="Training loss, mean of 20 steps", yscale="log")
    axes.legend()
    save_figure(figure, RESULTS / "compare_networks.png")
    write_json(RESULTS / "compare_networks.json", results)


if __name__ == "__main__":
    main()
