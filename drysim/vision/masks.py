"""The pixels of one piece, kept as a small array and its place in the frame."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from drysim.arrays import Array
from drysim.checks import check_numbers, check_type
from drysim.errors import InputError

Image = NDArray[Any]
"""Rows by columns by red, green and blue, as 8-bit sRGB."""
Labels = NDArray[Any]
"""Rows by columns of integers: 0 for the background and a number for each piece."""


def check_image(image: Image) -> None:
    check_type("An image", image, np.ndarray)
    if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        raise InputError(
            f"An image must be RGB, rows x columns x 3 of uint8, not {image.shape} {image.dtype}."
        )


class Box(NamedTuple):
    """A rectangle in pixels, from the upper left corner of the upright photo.

    Parameters
    ----------
    x, y : int
        The column and row of its upper left pixel [px].
    width, height : int
        Its size [px].
    """

    x: int
    y: int
    width: int
    height: int

    @property
    def window(self) -> tuple[slice, slice]:
        """The slices of rows and columns that cut it out of an image."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def grown(self, margin: int, shape: tuple[int, ...]) -> "Box":
        """Add a margin, as far as the frame has room.

        Parameters
        ----------
        margin : int
            On each side [px].
        shape : tuple of int
            The frame's rows and columns.

        Returns
        -------
        Box
            Cut off at the frame's border.
        """
        x, y = max(self.x - margin, 0), max(self.y - margin, 0)
        right = min(self.x + self.width + margin, shape[1])
        return Box(x, y, right - x, min(self.y + self.height + margin, shape[0]) - y)

    def check_inside(self, shape: tuple[int, ...], what: str) -> None:
        """Refuse a rectangle that is empty or leaves the frame.

        Parameters
        ----------
        shape : tuple of int
            The frame's rows and columns.
        what : str
            Its name in the message.

        Raises
        ------
        InputError
            If it does.
        """
        if min(self.width, self.height) < 1 or self.grown(0, shape) != self:
            raise InputError(
                f"The {what} {','.join(map(str, self))} is not inside the frame of {shape[1]} x "
                f"{shape[0]} pixels. Give X,Y,WIDTH,HEIGHT from the upper left corner."
            )


def as_box(name: str, given: Sequence[int]) -> Box:
    if (numbers := check_numbers(name, given, unit="px")).shape != (4,) or (numbers % 1).any():
        raise InputError(f"{name} must be x, y, width and height in whole pixels, not {given}.")
    return Box(*map(int, numbers))


@dataclass(frozen=True, eq=False)
class Mask:
    """The pixels of one piece, as a small array and its place in the frame.

    Parameters
    ----------
    x, y : int
        The column and row of the array's first element [px].
    pixels : ndarray of bool
        By row and column, true on the piece [-].

    Examples
    --------
    >>> import numpy as np
    >>> mask = Mask(10, 20, np.ones((4, 5), bool))
    >>> mask.area, mask.centre.tolist(), mask.iou(mask.moved(0, 2))
    (20, [12.0, 21.5], 0.3333333333333333)
    """

    x: int
    y: int
    pixels: NDArray[np.bool_]

    def __post_init__(self) -> None:
        if getattr(self.pixels, "ndim", 0) != 2 or self.pixels.dtype.kind != "b":
            raise InputError("A mask's pixels must be an array of rows by columns, of booleans.")

    @classmethod
    def of(cls, pixels: Array, x: int = 0, y: int = 0) -> "Mask":
        """The true part of an array, trimmed to its bounds.

        Parameters
        ----------
        pixels : array_like
            By row and column, not zero on the piece [-].
        x, y : int
            Where the array's first element lies in the frame [px].

        Returns
        -------
        Mask
            Of area 0 if no pixel is true.
        """
        pixels = cls(x, y, np.asarray(pixels, dtype=bool)).pixels
        box = Box(*cv2.boundingRect(pixels.view(np.uint8)))
        return cls(x + box.x, y + box.y, pixels[box.window].copy())

    @property
    def box(self) -> Box:
        """The rectangle that `pixels` covers in the frame."""
        return Box(self.x, self.y, self.pixels.shape[1], self.pixels.shape[0])

    @cached_property
    def area(self) -> int:
        """The count of its pixels [px2]."""
        return int(np.count_nonzero(self.pixels))

    @property
    def radius(self) -> float:
        """That of the disc of the same area [px]."""
        return float(np.sqrt(self.area / np.pi))

    @cached_property
    def centre(self) -> Array:
        """The centroid as (x, y) [px]."""
        moments = cv2.moments(self.pixels.view(np.uint8), binaryImage=True)
        return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + (self.x, self.y)

    @cached_property
    def outline(self) -> Array:
        """The (x, y) of the outer boundary's pixels, in order, for the largest connected part."""
        found, _ = cv2.findContours(
            self.pixels.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        return max(found, key=len)[:, 0] + np.array([self.x, self.y], np.int32)

    def moved(self, x: float, y: float) -> "Mask":
        """Shift it by whole pixels.

        Parameters
        ----------
        x, y : float
            To the right and downwards [px]. They are rounded.

        Returns
        -------
        Mask
            It shares its pixels with this one.
        """
        return Mask(self.x + round(x), self.y + round(y), self.pixels)

    def within(self, box: Box) -> NDArray[np.bool_]:
        """The mask as it appears in another rectangle of the frame.

        Parameters
        ----------
        box : Box
            It need not hold the mask.

        Returns
        -------
        ndarray of bool
            By that rectangle's rows and columns [-].
        """
        seen = np.zeros((box.height, box.width), bool)
        here = self.moved(-box.x, -box.y).box.grown(0, seen.shape)
        if here.width > 0 and here.height > 0:
            own = here._replace(x=here.x + box.x - self.x, y=here.y + box.y - self.y)
            seen[here.window] = self.pixels[own.window]
        return seen

    def overlap(self, other: "Mask") -> int:
        """Count the pixels that two masks share.

        Parameters
        ----------
        other : Mask
            Of the same frame.

        Returns
        -------
        int
            The area of the intersection [px2].
        """
        a, b = self.box, other.box
        if not (-b.width < b.x - a.x < a.width and -b.height < b.y - a.y < a.height):
            return 0
        return int(np.count_nonzero(self.pixels & other.within(a)))

    def iou(self, other: "Mask") -> float:
        """Intersection over union.

        Parameters
        ----------
        other : Mask
            Of the same frame.

        Returns
        -------
        float
            From 0 for masks apart to 1 for the same [-].
        """
        shared = self.overlap(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def edge_contact(self, shape: tuple[int, ...]) -> int:
        """Count the pixels of its outline that lie on the frame's border.

        Parameters
        ----------
        shape : tuple of int
            The frame's rows and columns.

        Returns
        -------
        int
            0 for a piece that is wholly in view.
        """
        x, y = self.outline.T
        return int(np.sum((x <= 0) | (y <= 0) | (x >= shape[1] - 1) | (y >= shape[0] - 1)))


def masks_of(labels: Labels) -> dict[int, Mask]:
    """Split a label image into masks.

    Parameters
    ----------
    labels : ndarray of int
        By row and column: 0 for the background, and a number for each piece [-].

    Returns
    -------
    dict of int to Mask
        By each piece's number.

    Examples
    --------
    >>> {number: mask.area for number, mask in masks_of([[1, 1, 0], [0, 0, 3]]).items()}
    {1: 2, 3: 1}
    """
    from scipy import ndimage

    if (labels := np.asarray(labels)).ndim != 2 or labels.dtype.kind not in "iub":
        raise InputError("Labels must be an array of rows by columns, of whole numbers.")
    return {
        number: Mask(window[1].start, window[0].start, labels[window] == number)
        for number, window in enumerate(
            ndimage.find_objects(labels.view(np.uint8) if labels.dtype == bool else labels), 1
        )
        if window
    }


def paint(masks: Iterable[Mask] | dict[int, Mask], shape: tuple[int, ...]) -> Labels:
    """A label image. Masks are numbered by their keys, or else from 1; later ones lie on top."""
    labels = np.zeros(shape[:2], np.int32)
    for number, mask in masks.items() if isinstance(masks, dict) else enumerate(masks, 1):
        box = mask.box.grown(0, shape)
        if box.width > 0 and box.height > 0:
            labels[box.window][mask.within(box)] = number
    return labels


def largest_part(pixels: Array) -> NDArray[np.bool_]:
    count, parts, stats, _ = cv2.connectedComponentsWithStats(pixels.astype(np.uint8))
    return parts == 1 + np.argmax(stats[1:, cv2.CC_STAT_AREA]) if count > 2 else parts > 0


def filled(pixels: NDArray[np.bool_], chosen: Callable[[Array], bool]) -> Array:
    """As 0 and 1, without the holes whose outlines are `chosen`."""
    solid = pixels.astype(np.uint8)
    outlines, tree = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for outline, (*_, parent) in zip(outlines, tree[0] if outlines else (), strict=True):
        if parent >= 0 and chosen(outline):
            cv2.fillPoly(solid, [outline], 1)
    return solid


def disc(radius: int) -> Array:
    """A round kernel for morphology."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def shrunk(image: Image, long_side: int) -> Image:
    """An image whose longer side is at most `long_side`."""
    scale = long_side / max(image.shape[:2])
    if scale >= 1:
        return image
    size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def rescaled(mask: Mask, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Mask:
    """The mask in the same frame at another size, with a smooth outline."""
    if shape[:2] == new_shape[:2]:
        return mask
    sx, sy = new_shape[1] / shape[1], new_shape[0] / shape[0]
    old = mask.box.grown(1, shape)
    new = Box(int(old.x * sx), int(old.y * sy), int(old.width * sx) + 1, int(old.height * sy) + 1)
    new = new.grown(0, new_shape)
    to_old = [
        [1 / sx, 0, (new.x + 0.5) / sx - 0.5 - old.x],
        [0, 1 / sy, (new.y + 0.5) / sy - 0.5 - old.y],
    ]
    cover = cv2.warpAffine(
        mask.within(old).astype(np.float32),
        np.array(to_old),
        (new.width, new.height),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return Mask.of(cover >= 0.5, new.x, new.y)
