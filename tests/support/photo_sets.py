"""The public photo sets, and how they are split and scored."""

import os
import tempfile
from pathlib import Path

import pandas as pd

from drysim import vision
from drysim.vision.features import colour_features

IMAGES = (
    Path(os.environ.get("DRYSIM_DATA", Path(__file__).parents[3] / "shared" / "data")) / "images"
)


def fruit_and_nuts(half, images=IMAGES):
    """The even-numbered photos are for tuning ('settling'), and the odd ones for 'test'."""
    folder = images / "dried-fruit-nuts-masks"
    photos = vision.read_labelled(folder / "images", folder / "trainval.json")
    return [p for p in photos if int(p.photo.stem) % 2 == {"settling": 0, "test": 1}[half]]


def coffee_leaves(part, images=IMAGES):
    """The set's own 'train' or 'val' photos."""
    folder = images / "coffee-leaf-masks"
    return vision.read_labelled(folder / "images" / part, folder / "masks" / part)


def avocados(images=IMAGES):
    """Each fruit's frames, by its number."""
    folder, series = images / "avocado-ripening", {}
    with tempfile.TemporaryDirectory() as scratch:
        for fruit, rows in pd.read_csv(folder / "labels.csv").groupby("sample"):
            rows.to_csv(table := Path(scratch, "times.csv"), index=False)
            series[fruit] = vision.open_frames(folder / "images", times=table)
    return series


def is_sweet(image, mask):
    """The wrapped sweets have no label. They are the only vivid golden things in the photos."""
    colour = colour_features(image, mask)
    return colour["chroma"] > 28 and 60 < colour["hue_deg"] < 100
