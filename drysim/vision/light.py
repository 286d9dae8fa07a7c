"""Undoing drift in the light, from a grey patch or a colour card that stays in view."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.vision.colorimetry import from_linear, to_linear
from drysim.vision.masks import Box, Image

_CLIPPED = 0.98
_TOO_DARK = 0.01
_MOST_GAIN = 3.0
_MOST_CAST = 1.6
"""Of one channel's gain over another's. Daylight against a filament lamp stays within it."""
_MOST_MISFIT = 0.15
_FINE_STEPS = 16383
_TO_CODES = from_linear(np.arange(_FINE_STEPS + 1) / _FINE_STEPS)


class ReferenceHidden(InputError):
    """The patch or card cannot be used in this frame."""


@dataclass
class LightCorrection:
    """Makes the reference look in every frame as it did in the first.

    A grey patch gives a gain for each channel. A `card` of 6 x 4 patches, either way up, gives a
    3 x 3 matrix. Both act on linear light.
    """

    box: Box
    card: bool = False
    _first: Array | None = field(default=None, init=False, repr=False)

    @property
    def name(self) -> str:
        return "colour card" if self.card else "grey patch"

    def __call__(self, image: Image) -> Image:
        self.box.check_inside(image.shape, self.name)
        patches = self._patches(image)
        if self._first is None:
            self._check_first(patches)
            self._first = patches
            return image
        usable = (np.maximum(patches, self._first) < _CLIPPED).all(axis=1)
        now, first = patches[usable], self._first[usable]
        if len(now) < len(patches) / 2:
            raise ReferenceHidden(f"the {self.name} is overexposed")
        gains = first.sum(axis=0) / np.maximum(now.sum(axis=0), 1e-6)
        matrix = np.linalg.lstsq(now, first)[0] if self.card else np.diag(gains)
        if (
            np.abs(np.log(gains)).max() > np.log(_MOST_GAIN)
            or (not self.card and gains.max() > _MOST_CAST * gains.min())
            or np.linalg.norm(now @ matrix - first) > _MOST_MISFIT * np.linalg.norm(first)
        ):
            raise ReferenceHidden(f"the {self.name} is covered or has moved")
        if not self.card:
            codes = np.arange(256).repeat(3).reshape(1, 256, 3)
            return cv2.LUT(image, from_linear(to_linear(codes) * gains))
        steps = cv2.transform(to_linear(image), matrix.T * _FINE_STEPS)
        return _TO_CODES[(steps.clip(0, _FINE_STEPS) + 0.5).astype(np.uint16)]

    def _patches(self, image: Image) -> Array:
        """The light of the middle of each patch."""
        rows, columns = (4, 6) if self.box.width > self.box.height else (6, 4)
        rows, columns = (rows, columns) if self.card else (1, 1)
        if min(self.box.height / rows, self.box.width / columns) < 4:
            raise InputError(f"The {self.name} is too small. A patch needs 4 x 4 pixels or more.")
        found = []
        for strip in np.array_split(image[self.box.window], rows):
            for cell in np.array_split(strip, columns, axis=1):
                down, across = cell.shape[0] // 4, cell.shape[1] // 4
                light = np.sort(to_linear(cell[down:-down, across:-across]).reshape(-1, 3), axis=0)
                found.append(light[len(light) // 4 : len(light) - len(light) // 4].mean(axis=0))
        return np.array(found)

    def _check_first(self, patches: Array) -> None:
        if not np.median(patches.min(axis=1)) > _TOO_DARK or np.median(patches.max(1)) >= _CLIPPED:
            raise InputError(
                f"The {self.name} is black or overexposed in the first frame, so it cannot show "
                "drift. Check its X,Y,WIDTH,HEIGHT, or use a mid-grey one."
            )
        spread = np.linalg.svd(patches, compute_uv=False)
        if self.card and spread[-1] < 0.02 * spread[0]:
            raise InputError(
                "There is no card of 6 x 4 colours at that place in the first frame. Check its "
                "X,Y,WIDTH,HEIGHT, or use --grey-patch."
            )
