"""What can be kept of the frames as they stream past: crops, masks and a few overlays."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.checks import check_integer
from drysim.io.output import FileKind
from drysim.vision.features import crop_span, masked_crop
from drysim.vision.images import SUFFIXES, write_image
from drysim.vision.masks import Image, paint, shrunk
from drysim.vision.measurer import Measured

_THUMBNAIL_SIDE = 640
_CROP_FILE, _MASK_FILE = FileKind("a crop"), FileKind("a mask")


class Cropper:
    """Crops the pieces of one series, each at the scale of its first frame, so shrinkage shows."""

    def __init__(self, size: int, common_scale: bool = False) -> None:
        self._size, self._common_scale, self.spans = size, common_scale, dict[int, float]()

    def __call__(self, measured: Measured) -> dict[int, Image]:
        for number, mask in measured.masks.items():
            if number not in self.spans:
                span, side = crop_span(mask), min(measured.frame.image.shape[:2])
                if self._common_scale:  # The photo's short side, halved as the piece allows.
                    span = max(side / 2 ** max(math.floor(math.log2(side / span)), 0), span / 1.5)
                self.spans[number] = span
        return {
            number: masked_crop(measured.frame.image, mask, self._size, self.spans[number])
            for number, mask in measured.masks.items()
        }


class CropWriter:
    """An observer for `measure` that writes each piece alone on black, for every frame.

    The files are piece_001/frame_000001.png and so on. A piece's crops all have one scale.

    Parameters
    ----------
    folder : str or Path
        Where they go.
    size : int
        The side of a crop, from 8 to 2048 [px].
    """

    def __init__(self, folder: str | Path, size: int = 224) -> None:
        self._folder, self._frames = Path(folder), 0
        self._cropper = Cropper(check_integer("--crop-px", size, 8, 2048))

    def __call__(self, measured: Measured) -> None:
        """Write one frame's crops.

        Parameters
        ----------
        measured : Measured
            The next frame of the series.
        """
        self._frames += 1
        new = measured.masks.keys() - self._cropper.spans.keys()
        for piece, crop in self._cropper(measured).items():
            file = self._folder / f"piece_{piece:03d}" / f"frame_{self._frames:06d}.png"
            with _CROP_FILE.writing(file, tidy=piece in new) as draft:
                write_image(draft, crop)


class MaskWriter:
    """An observer for `measure` that writes a 16-bit PNG of piece numbers for each frame.

    Parameters
    ----------
    folder : str or Path
        Where they go, named so that `read_labelled` pairs them with the photos.
    """

    def __init__(self, folder: str | Path) -> None:
        self._folder, self._frames = Path(folder), 0

    def __call__(self, measured: Measured) -> None:
        """Write one frame's masks.

        Parameters
        ----------
        measured : Measured
            The next frame of the series.
        """
        name = Path(measured.frame.name)
        stem = name.stem if name.suffix.lower() in SUFFIXES else name.name
        labels = paint(measured.masks, measured.frame.image.shape)
        self._frames += 1
        file = self._folder / f"{stem}_mask.png"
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
    """An observer for `measure` that keeps a few small frames with their outlines, for a report.

    They are spread evenly through a series of any length, in bounded memory.

    Parameters
    ----------
    most : int
        How many `overlays` gives at most.
    """

    def __init__(self, most: int = 12) -> None:
        self._most, self._stride, self._frames = check_integer("most", most, 1), 1, 0
        self._kept: list[Overlay] = []
        self._unkept: Measured | None = None

    def __call__(self, measured: Measured) -> None:
        """Keep the frame, if it is its turn.

        Parameters
        ----------
        measured : Measured
            The next frame of the series.
        """
        self._unkept = measured
        if self._frames % self._stride == 0:
            self._kept.append(_overlay(measured))
            self._unkept = None
            if len(self._kept) > 4 * self._most:
                self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._frames += 1

    @property
    def overlays(self) -> list[Overlay]:
        """The frames that were kept, the first and the last among them."""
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
