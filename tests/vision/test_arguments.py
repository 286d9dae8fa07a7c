"""A slip in a call gets one error that says what to do."""

import numpy as np
import pytest

from drysim import InputError, vision
from drysim.report.vision import write_report

IMAGE = np.zeros((40, 60, 3), np.uint8)
MASK = vision.Mask(5, 5, np.ones((10, 10), bool))
FRAMES = vision.Frames([], "a test")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vision.to_lab([0.9, 0.5, 0.1]), "from 0 to 255, not to 1"),
        (lambda: vision.to_lab([300, 0, 0]), "from 0 to 255"),
        (lambda: vision.to_lab(IMAGE[..., 0]), "3 channels"),
        (lambda: vision.delta_e_1976([50, 0], [50, 1]), "3 channels"),
        (lambda: vision.delta_e_2000(np.ones((2, 3)), np.ones((4, 3))), "cannot be paired"),
        (lambda: vision.Frame("a", np.nan, IMAGE), "time_s must be finite"),
        (lambda: vision.Frame("a", 0, IMAGE / 255), "uint8"),
        (lambda: vision.Mask(0, 0, np.ones((3, 3))), "booleans"),
        (lambda: vision.Mask.of(IMAGE), "rows by columns"),
        (lambda: vision.masks_of(IMAGE), "rows by columns"),
        (lambda: vision.piece_features(IMAGE, MASK.moved(55, 0)), "outside the image"),
        (lambda: vision.piece_features(IMAGE, MASK.pixels), "must be a Mask"),
        (lambda: vision.masked_crop(IMAGE, MASK, size=0), "size must be"),
        (lambda: vision.make_segmenter()(IMAGE[..., 0]), "RGB"),
        (lambda: vision.make_segmenter(key_every=0), "--key-every"),
        (lambda: vision.PieceFilter(max_area=80), "share of the frame"),
        (lambda: vision.Measurer(region=(1, 2, 3)), "x, y, width and height"),
        (lambda: vision.Measurer()(IMAGE), "must be a Frame"),
        (lambda: vision.measure(FRAMES, interval_s=60), "timed already"),
        (lambda: vision.measure([IMAGE]), "source must be"),
        (lambda: vision.score("photos", vision.make_segmenter()), "read_labelled"),
        (lambda: vision.train([], "unet.safetensors"), "read_labelled"),
        (lambda: write_report("a.html", FRAMES, [], ""), "must be a Measurement"),
    ],
)
def test_a_slip_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
