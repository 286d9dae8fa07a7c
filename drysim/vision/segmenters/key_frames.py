"""Running a slow segmenter on key frames only, and carrying its masks to the frames between."""

from copy import copy
from dataclasses import dataclass

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.checks import check_integer
from drysim.vision.masks import Image, Mask, check_image, disc, masks_of, paint, shrunk
from drysim.vision.segmenters.base import Segmenter
from drysim.vision.segmenters.edges import snap_to_edges

_FLOW_SIDE = 640
_CHANGED = 35
"""A step in an 8-bit channel between one frame and the next that drying does not explain."""
_SAME_PIECE_IOU = 0.85


@dataclass(frozen=True)
class _Seen:
    small: Image
    masks: list[Mask]


class KeyFrames:
    """A frame is a key frame after `every` frames, or at once if something comes, goes or jumps.

    Between them, masks follow the optical flow from the key frame and then snap to the colour
    edge. Starting from the key frame each time keeps errors from adding up.
    """

    def __init__(self, segmenter: Segmenter, every: int = 24) -> None:
        self.segmenter, self.every = segmenter, check_integer("--key-every", every, 1)
        self.key_frames = 0
        self._key: _Seen | None = None
        self._last: _Seen | None = None
        self._age = 0

    def __copy__(self) -> "KeyFrames":
        twin = KeyFrames(self.segmenter)
        vars(twin).update(vars(self), segmenter=copy(self.segmenter))
        return twin

    def __call__(self, image: Image) -> list[Mask]:
        check_image(image)
        small = for_flow(image)
        self._age += 1
        masks = self._carried(image, small) if self._age < self.every else None
        if masks is None:
            # Snapped as the carried ones are, so that no feature steps at a key frame.
            masks = snap_to_edges(image, self.segmenter(image), _reach(image, small))
            self._key, self._age = _Seen(small, masks), 0
            self.key_frames += 1
        self._last = _Seen(small, masks)
        return masks

    def _carried(self, image: Image, small: Image) -> list[Mask] | None:
        key, last = self._key, self._last
        if not key or not last or key.small.shape != small.shape:
            return None
        scale = small.shape[1] / image.shape[1]
        radius = np.median([mask.radius * scale for mask in key.masks]) if key.masks else 10
        to_last = flow_sources(small, last.small)
        if _has_changed(small, last.small, to_last, round(np.clip(radius / 4, 2, 8))):
            return None
        reach = _reach(image, small)
        masks = snap_to_edges(
            image, _moved(key.masks, flow_sources(small, key.small), image), reach
        )
        followed = _moved(last.masks, to_last, image)
        agree = len(masks) == len(followed) == len(key.masks) and all(
            a.iou(b) > min(_SAME_PIECE_IOU, 1 - reach / a.radius)
            for a, b in zip(masks, followed, strict=True)
        )
        return masks if agree else None


def for_flow(image: Image) -> Image:
    """Smaller, and without a tray's mesh, whose repeats would mislead the flow."""
    return cv2.medianBlur(shrunk(image, _FLOW_SIDE), 5)


def _reach(image: Image, small: Image) -> int:
    return 1 + round(image.shape[1] / small.shape[1])


def flow_sources(now: Image, earlier: Image) -> Array:
    """For each pixel of `now`, the (x, y) where it was in `earlier`."""
    here = np.indices(now.shape[:2], np.float32)[::-1].transpose(1, 2, 0)
    if min(now.shape[:2]) < 32 or now.shape != earlier.shape:
        return np.ascontiguousarray(here)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # A piece and the tray may match in brightness, so follow the channel that varies most.
    channel = np.argmax(cv2.meanStdDev(now)[1])
    first, second = (np.ascontiguousarray(image[..., channel]) for image in (now, earlier))
    return flow.calc(first, second, None) + here


def _has_changed(now: Image, last: Image, sources: Array, least_radius: int) -> bool:
    """Whether some blob differs by more than motion and a change of exposure explain."""
    x, y = cv2.split(sources)
    before = cv2.remap(last, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    gain = np.median((now[::8, ::8] + 1.0) / (before[::8, ::8] + 1.0), axis=(0, 1))
    red, green, blue = cv2.split(cv2.absdiff(now, cv2.transform(before, np.diag(gain))))
    changed = (cv2.max(cv2.max(red, green), blue) > _CHANGED).view(np.uint8)
    return bool(cv2.erode(changed, disc(least_radius), borderValue=(0,)).any())


def _moved(masks: list[Mask], sources: Array, image: Image) -> list[Mask]:
    rows, columns = image.shape[:2]
    scale = np.array([columns / sources.shape[1], rows / sources.shape[0]], np.float32)
    x, y = cv2.split(cv2.resize((sources + 0.5) * scale - 0.5, (columns, rows)))
    labels = cv2.remap(paint(masks, image.shape).astype(np.uint16), x, y, cv2.INTER_NEAREST)
    return list(masks_of(labels).values())
