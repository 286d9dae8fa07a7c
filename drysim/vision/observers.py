"""What can be kept of the frames as they stream past: crops, masks and a few overlays."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.output import FileKind
from drysim.vision.features import crop_span, masked_crop
from drysim.vision.images import SUFFIXES, write_image
from drysim.vision.masks import Image, paint, shrunk
from drysim.vision.measurer import Measured

_THUMBNAIL_SIDE = 640
_CROP_FILE, _MASK_FILE = FileKind("a crop"), FileKind("a mask")


@dataclass
class CropWriter:
    """Writes `piece_001/frame_000001.png` and so on. A piece's crops all have the same scale."""

    folder: Path
    size: int = 224
    _frames: int = 0
    _spans: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 8 <= self.size <= 2048:
            raise InputError(f"--crop-px must be from 8 to 2048, not {self.size}.")

    def __call__(self, measured: Measured) -> None:
        self._frames += 1
        for piece, mask in measured.masks.items():
            is_new = piece not in self._spans
            span = self._spans.setdefault(piece, crop_span(mask))
            file = Path(self.folder, f"piece_{piece:03d}", f"frame_{self._frames:06d}.png")
            with _CROP_FILE.writing(file, tidy=is_new) as draft:
                write_image(draft, masked_crop(measured.frame.image, mask, self.size, span))


@dataclass
class MaskWriter:
    """Writes a 16-bit PNG of piece numbers for each frame, named so that `train` can pair it."""

    folder: Path
    _frames: int = 0

    def __call__(self, measured: Measured) -> None:
        name = Path(measured.frame.name)
        stem = name.stem if name.suffix.lower() in SUFFIXES else name.name
        labels = paint(measured.masks, measured.frame.image.shape)
        self._frames += 1
        file = Path(self.folder, f"{stem}_mask.png")
        with _MASK_FILE.writing(file, tidy=self._frames == 1) as draft:
            write_image(draft, labels.astype(np.uint16))


@dataclass(frozen=True)
class Overlay:
    """A small copy of a frame, and each piece's outlines and centre in its pixels."""

    name: str
    time_s: float
    image: Image
    outlines: dict[int, list[Array]]
    centres: dict[int, Array]


class OverlaySampler:
    """Keeps frames spread evenly through a series of any length, in bounded memory."""

    def __init__(self, most: int = 12) -> None:
        self._most, self._stride, self._frames = most, 1, 0
        self._kept: list[Overlay] = []
        self._unkept: Measured | None = None

    def __call__(self, measured: Measured) -> None:
        self._unkept = measured
        if self._frames % self._stride == 0:
            self._kept.append(_overlay(measured))
            self._unkept = None
            if len(self._kept) > 4 * self._most:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._frames += 1

    @property
    def overlays(self) -> list[Overlay]:
        """At most `most`, the first and the last among them."""
        kept = self._kept + ([_overlay(self._unkept)] if self._unkept else [])
        chosen = np.linspace(0, len(kept) - 1, min(self._most, len(kept)))
        return [kept[index] for index in chosen.round().astype(int)]


def _overlay(measured: Measured) -> Overlay:
    frame = measured.frame
    small = shrunk(frame.image, _THUMBNAIL_SIDE)
    scale = small.shape[1] / frame.image.shape[1]
    outlines, centres = {}, {}
    for piece, mask in measured.masks.items():
        found, _ = cv2.findContours(
            mask.pixels.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        outlines[piece] = [
            (line[:, 0] + (mask.x + 0.5, mask.y + 0.5)) * scale - 0.5 for line in found
        ]
        centres[piece] = (mask.centre + 0.5) * scale - 0.5
    return Overlay(frame.name, frame.time_s, small, outlines, centres)
