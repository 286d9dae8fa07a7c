"""Moving a rough outline onto the colour edge that lies near it."""

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.vision.masks import Image, Mask, disc, largest_part, paint

_CLEAR_EDGE = 12.0
"""Below this distance between the sRGB colours inside and outside, an outline stays put."""


def snap_to_edges(image: Image, masks: list[Mask], reach: int) -> list[Mask]:
    """Give each pixel within `reach` of an outline to the side whose nearby colour it has."""
    owners = paint(masks, image.shape)
    kernel, side = disc(reach), 4 * reach + 3
    snapped = []
    for number, mask in enumerate(masks, 1):
        box = mask.box.grown(2 * reach + 2, image.shape)
        owner = owners[box.window]
        rough = (owner == number).view(np.uint8)
        core, outer = cv2.erode(rough, kernel), cv2.dilate(rough, kernel)
        band = np.flatnonzero((outer > core) & ((owner == 0) | (owner == number)))
        if not len(band):
            snapped.append(mask)
            continue
        colours = cv2.cvtColor(image[box.window], cv2.COLOR_RGB2RGBA)  # Alpha counts the pixels.
        (inside, has_inside), (outside, has_outside) = (
            _mean_nearby(colours, where, side, band) for where in (core, 1 - outer)
        )
        step = inside - outside
        offset = colours.reshape(-1, 4)[band, :3] - (inside + outside) / 2
        clear = has_inside & has_outside & (np.einsum("ij,ij->i", step, step) > _CLEAR_EDGE**2)
        pixels = rough.copy()
        pixels.ravel()[band[clear]] = np.einsum("ij,ij->i", offset, step)[clear] > 0
        pixels = largest_part(cv2.medianBlur(pixels, 3)) & ((owner == 0) | (owner == number))
        owner[owner == number] = 0
        owner[pixels] = number
        snapped.append(Mask.of(pixels, box.x, box.y))
    return [mask for mask in snapped if mask.area]


def _mean_nearby(colours: Array, where: Array, side: int, at: Array) -> tuple[Array, Array]:
    """The mean colour of `where` around the pixels `at`, and whether it has any pixel there."""
    chosen = cv2.copyTo(colours, where)
    sums = cv2.boxFilter(chosen, cv2.CV_32F, (side, side), normalize=False).reshape(-1, 4)[at]
    return 255 * sums[:, :3] / np.maximum(sums[:, 3:], 1), sums[:, 3] > 0
