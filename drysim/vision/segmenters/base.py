"""What every segmenter offers, and which of its masks count as pieces."""

from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from drysim.checks import check_number
from drysim.vision.masks import Image, Mask


class Segmenter(Protocol):
    """Any callable that finds the pieces in the frames of one series, given in time order."""

    def __call__(self, image: Image) -> list[Mask]:
        """Find the pieces in the next frame.

        Parameters
        ----------
        image : ndarray
            Rows by columns by red, green and blue, as 8-bit sRGB [0 to 255].

        Returns
        -------
        list of Mask
            One for each piece, in no order. They do not overlap.
        """
        ...


@dataclass(frozen=True)
class PieceFilter:
    """The size and form that a mask must have to count as a piece.

    Parameters
    ----------
    min_area, max_area : float
        As shares of the frame, from 0 to 1 [-].
    max_aspect : float
        The greatest length over width [-].
    """

    min_area: float = 0.0005
    max_area: float = 0.8
    max_aspect: float = 10.0

    def __post_init__(self) -> None:
        least = check_number("--min-area, a share of the frame,", self.min_area, 0, 1)
        check_number("--max-area, a share of the frame,", self.max_area, least, 1, above=True)
        check_number("--max-aspect", self.max_aspect, 1)

    def admits(self, mask: Mask, shape: tuple[int, ...]) -> bool:
        """Whether a mask may be a piece.

        What the border cuts widely, such as a hand or the table beside a tray, is none.

        Parameters
        ----------
        mask : Mask
            The candidate.
        shape : tuple of int
            The frame's rows and columns.

        Returns
        -------
        bool
            True if it is within all limits.
        """
        share = mask.area / (shape[0] * shape[1])
        if not mask.area or not self.min_area <= share <= self.max_area:
            return False
        sides = np.add(cv2.minAreaRect(mask.outline)[1], 1)
        return bool(
            sides.max() <= self.max_aspect * sides.min()
            and mask.edge_contact(shape) <= 1.2 * mask.radius
        )


def without_crumbs(masks: list[Mask], share: float = 0.05) -> list[Mask]:
    """Leave out what is under `share` of the area of the piece that a typical pixel is on."""
    if not masks:
        return masks
    areas = np.sort([mask.area for mask in masks])
    typical = areas[np.searchsorted(np.cumsum(areas), areas.sum() / 2)]
    return [mask for mask in masks if mask.area >= share * typical]
