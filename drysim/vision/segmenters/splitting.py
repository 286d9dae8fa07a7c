"""Parting touching pieces at the necks between them."""

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.vision.masks import Mask, filled, masks_of

_NECK = 0.8
"""Two lobes are two pieces if the neck between is narrower than this share of the smaller."""
_LOBE = 0.3
"""A lobe thinner than this share of the thickest is a stalk or a corner, and no piece."""
_STEPS = 32


def separate(foreground: Array, min_area: float) -> list[Mask]:
    """The pieces of a binary image."""
    _, blobs = cv2.connectedComponents(foreground.astype(np.uint8), connectivity=4)
    large = np.bincount(blobs.ravel()) >= min_area
    blobs = np.where(large, np.arange(len(large), dtype=np.int32), 0)[blobs]
    return [part for blob in masks_of(blobs).values() for part in _split(blob)]


def _split(blob: Mask) -> list[Mask]:
    depth = _depth(filled(np.pad(blob.pixels, 1), _is_round))[1:-1, 1:-1]
    deepest = float(depth.max())
    # Lower a level from the top. A lobe's core is what stands above its own neck level.
    cores: list[Mask] = []
    taken = np.zeros(depth.shape, bool)
    for peak in np.geomspace(deepest, max(_LOBE * deepest, min(3, deepest)), _STEPS) - 1e-3:
        level = min(_NECK * peak, peak - 1.5)
        count, islands = cv2.connectedComponents((depth > max(level, 0)).view(np.uint8))
        if count == 2 and cores:
            continue
        for island in np.setdiff1d(islands[depth >= peak], islands[taken]):
            taken |= (core := islands == island)
            cores.append(Mask.of(core, blob.x, blob.y))
    if len(cores) < 2:
        return [blob]
    rims = [
        float(depth[core.moved(-blob.x, -blob.y).box.window][core.pixels].min()) for core in cores
    ]
    return share_out(blob, cores, rims)


def share_out(blob: Mask, cores: list[Mask], rims: list[float] | None = None) -> list[Mask]:
    """Give each pixel of `blob` to the nearest core, each core counting as grown by its rim."""
    nearest = np.full(blob.pixels.shape, np.inf, np.float32)
    owner = np.zeros(blob.pixels.shape, np.int32)
    for index, core in enumerate(cores):
        rim = rims[index] if rims else 0
        box = core.moved(-blob.x, -blob.y).box.grown(round(4 * (rim + core.radius)), owner.shape)
        inside = core.moved(-blob.x, -blob.y).within(box)
        distance = _depth((~inside).view(np.uint8)) - rim
        nearer = distance < nearest[box.window]
        nearest[box.window][nearer], owner[box.window][nearer] = distance[nearer], index + 1
    parts = masks_of(owner * blob.pixels).values()
    return [part.moved(blob.x, blob.y) for part in parts]


def _depth(pixels: Array) -> Array:
    return cv2.distanceTransform(pixels, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _is_round(hole: Array) -> bool:
    """As in an apple ring. A gap between touching pieces has hollow sides."""
    return cv2.contourArea(hole) > 0.9 * cv2.contourArea(cv2.convexHull(hole))
