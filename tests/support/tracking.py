"""Scoring a segmenter and the tracker against the exact masks of simulated photos."""

from drysim import vision
from drysim.vision.scoring import match


def best_ious(known, masks):
    """Of each known piece with whichever mask fits it best, so spare masks cost nothing."""
    return [max((piece.iou(mask) for mask in masks), default=0) for piece in known]


def follow(shots, segmenter):
    """The measurement of the shots, the masks by frame, and the identity switches."""
    frames = (vision.Frame(f"frame {i}", 400.0 * i, shot.image) for i, shot in enumerate(shots))
    found = []
    measurement = vision.measure(
        vision.Frames(frames, "the simulation"),
        segmenter,
        observers=[lambda measured: found.append(measured.masks)],
    )
    numbers, switches = {}, 0
    for shot, masks in zip(shots, found, strict=True):
        known = vision.masks_of(shot.labels)
        for index, (mine, _) in match(list(known.values()), list(masks.values())).items():
            piece, number = list(known)[index], list(masks)[mine]
            switches += numbers.get(piece, number) != number
            numbers[piece] = number
    return measurement, [list(masks.values()) for masks in found], switches
