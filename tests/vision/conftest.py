import os

import cv2
import numpy as np
import pytest

from drysim import extras, synth


@pytest.fixture(scope="session")
def ml():
    """The extra `ml`. CI must have it."""
    if missing := extras.missing("ml"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the extra ml: {missing}")


@pytest.fixture(scope="session")
def images(public_data):
    return public_data / "images"


@pytest.fixture(scope="session")
def draw():
    """Discs (x, y, radius) of one colour on a plain tray, as a photo and its labels."""

    def discs(*pieces, colour=(230, 140, 30), tray=(235, 235, 235), shape=(240, 320)):
        labels = np.zeros(shape, np.int32)
        for number, (x, y, radius) in enumerate(pieces, 1):
            cv2.circle(labels, (round(x), round(y)), round(radius), number, -1)
        return np.where(labels[..., None] > 0, colour, tray).astype(np.uint8), labels

    return discs


@pytest.fixture(scope="session")
def shots():
    """A simulated time-lapse, in which a glove hides piece 9 and the tray is moved."""
    return list(synth.timelapse(30, scene=synth.Scene(800, 450, hole_pitch=8), seed=5))
