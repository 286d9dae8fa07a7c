"""Photographing a batch: where its pieces lie in the frame, and the drift of the lamp."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image as pillow

from drysim.arrays import Array
from drysim.synth import hidden
from drysim.synth.colour import Lab
from drysim.synth.rendering import Piece, Scene
from drysim.vision.masks import Box

GREY_PATCH = Box(4, 4, 20, 20)
VIGNETTING = 0.1
_MARGIN_PX = 28
_JPEG_QUALITY = 92


@dataclass(frozen=True)
class Camera:
    rows: int
    columns: int
    cell_px: int
    """The side of the square that each piece has to itself."""
    mm_per_px: float
    tray_lab: Lab
    hole_pitch: int
    raggedness: float
    wrinkles: float
    """How creased the mean piece is when wholly dry, from 0 to 1."""
    handling: float = 0.0
    """For pieces that are laid out anew for each photo: the relative standard deviation of their
    apparent size. Their places differ by twice this share of a cell."""

    @property
    def capacity(self) -> int:
        return self.rows * self.columns

    @cached_property
    def scene(self) -> Scene:
        size = self.columns * self.cell_px + _MARGIN_PX + 4, self.rows * self.cell_px + 8
        tray = self.tray_lab, self.hole_pitch
        return Scene(*size, *tray, vignetting=VIGNETTING, grey_patch=GREY_PATCH)

    def shoot(
        self, files: list[Path], radius: Array, lab: Array, dryness: Array, random: Generator
    ) -> Array:
        """Write one series. The arrays are by photo and piece, with `radius` in metres. Returns
        each piece's x and y in the first photo."""
        count = radius.shape[1]
        cells = np.column_stack(np.divmod(np.arange(count), self.columns)[::-1])
        homes = (cells + 0.5 + random.uniform(-0.02, 0.02, cells.shape)) * self.cell_px
        homes += _MARGIN_PX, 4
        seeds = [int(seed) for seed in np.ravel(random.integers(2**31, size=count))]
        drift = random.normal(0, hidden.LIGHT)
        places = homes + random.normal(0, 2 * self.handling * self.cell_px, (len(files), count, 2))
        sizes = radius * 1000 / self.mm_per_px * random.normal(1, self.handling, radius.shape)
        wrinkles = np.clip(self.wrinkles * dryness, 0, 1)
        for file, *seen in zip(files, places, sizes, lab, wrinkles, strict=True):
            pieces = [
                Piece(x, y, size, tuple(colour), creases, self.raggedness, seed)
                for (x, y), size, colour, creases, seed in zip(*seen, seeds, strict=True)
            ]
            shot = self.scene.render(pieces, light=1 + drift, seed=int(random.integers(2**31)))
            file.parent.mkdir(parents=True, exist_ok=True)
            pillow.fromarray(shot.image).save(file, quality=_JPEG_QUALITY)
            drift = hidden.next_drift(random, drift)
        return places[0]
