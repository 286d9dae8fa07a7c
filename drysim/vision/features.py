"""A piece's colour, shape and texture in one frame, from the pixels inside its mask only."""

import cv2
import numpy as np

from drysim.checks import check_integer, check_number, check_type
from drysim.errors import InputError
from drysim.vision import texture
from drysim.vision.colorimetry import browning_index, hue_deg, to_lab
from drysim.vision.masks import Image, Mask, check_image

_OUTLINE_SMOOTHING = cv2.getGaussianKernel(9, 1.5).ravel()
_INSET = np.sqrt(2) / np.pi
"""How far inside the true edge the centres of boundary pixels lie, over all directions [px]."""


def perimeter(mask: Mask) -> float:
    """The length of the outer edge [px]. Counting pixel steps would make a disc's 5 % too long."""
    points = mask.outline @ np.array([1, 1j])
    closed = points.take(np.arange(-4, len(points) + 5), mode="wrap")
    smooth = np.convolve(closed, _OUTLINE_SMOOTHING, mode="valid")
    return float(np.abs(np.diff(smooth)).sum() + 2 * np.pi * _INSET)


def shape_features(mask: Mask) -> dict[str, float]:
    length = perimeter(mask)
    return {
        "x_px": mask.centre[0],
        "y_px": mask.centre[1],
        "area_px": mask.area,
        "perimeter_px": length,
        "circularity": 4 * np.pi * mask.area / length**2,
        "compactness": length**2 / mask.area,
    }


def colour_features(image: Image, mask: Mask) -> dict[str, float]:
    rgb = image[mask.box.window].reshape(-1, 3).compress(mask.pixels.ravel(), axis=0)[None]
    found: dict[str, float] = {}
    for names, values in ((("red", "green", "blue"), rgb), (("L", "a", "b"), to_lab(rgb))):
        means, sds = cv2.meanStdDev(values)
        for name, mean, sd in zip(names, means.flat, sds.flat, strict=True):
            found[f"{name}_mean"], found[f"{name}_std"] = float(mean), float(sd)
    total = found["red_mean"] + found["green_mean"] + found["blue_mean"]
    for name in ("red", "green", "blue"):
        found[f"{name[0]}_norm"] = found[f"{name}_mean"] / total if total else 1 / 3
    light, a, b = found["L_mean"], found["a_mean"], found["b_mean"]
    return found | {
        "chroma": np.hypot(a, b),
        "hue_deg": float(hue_deg(a, b)),
        "browning_index": float(browning_index((light, a, b))),
    }


def texture_features(image: Image, mask: Mask) -> dict[str, float]:
    grey = cv2.cvtColor(image[mask.box.window], cv2.COLOR_RGB2GRAY) // (256 // texture.LEVELS)
    measures = texture.texture_measures(texture.cooccurrence(grey, mask.pixels))
    return {f"glcm_{name}": value for name, value in measures.items()}


def piece_features(image: Image, mask: Mask) -> dict[str, float]:
    """Measure one piece's shape, colour and texture, from the pixels inside its mask only.

    Parameters
    ----------
    image : ndarray
        Rows by columns by red, green and blue, as 8-bit sRGB [0 to 255].
    mask : Mask
        The piece in that image.

    Returns
    -------
    dict
        The columns of `measure`'s table that need no scale and no earlier frame, such as `area_px`,
        `L_mean` and `glcm_contrast`. The features follow [1]_, and those of texture are from [2]_.

    References
    ----------
    .. [1] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and
       Multimodal Feature Fusion".
    .. [2] Haralick, R. M., Shanmugam, K. and Dinstein, I. (1973). Textural features for image
       classification. IEEE Transactions on Systems, Man, and Cybernetics SMC-3(6), 610-621. Second
       hand, from code on GitHub that cites it.

    Examples
    --------
    >>> import numpy as np
    >>> from drysim import vision
    >>> y, x = np.indices((240, 320))
    >>> disc = np.hypot(x - 150, y - 100) < 40
    >>> image = np.where(disc[..., None], (230, 140, 30), 235).astype(np.uint8)
    >>> features = piece_features(image, vision.Mask.of(disc))
    >>> round(features["circularity"], 1), features["red_mean"]
    (1.0, 230.0)
    """
    _check_piece(image, mask)
    return shape_features(mask) | colour_features(image, mask) | texture_features(image, mask)


def masked_crop(image: Image, mask: Mask, size: int = 224, span_px: float | None = None) -> Image:
    """A square picture of one piece alone on black, about its centroid.

    Parameters
    ----------
    image : ndarray
        Rows by columns by red, green and blue, as 8-bit sRGB [0 to 255].
    mask : Mask
        The piece in that image.
    size : int
        The picture's side [px].
    span_px : float, optional
        The side of the part of the frame that it covers [px]. By default, the piece with room to
        spread by half. With one span for a whole series, shrinkage shows.

    Returns
    -------
    ndarray
        `size` by `size` by red, green and blue [0 to 255].
    """
    _check_piece(image, mask)
    size = check_integer("size", size, 1)
    side = max(round(check_number("span_px", span_px or crop_span(mask), 0, unit="px")), 1)
    x, y = np.round(mask.centre - side / 2).astype(int)
    square = mask.box._replace(x=x, y=y, width=side, height=side)
    crop = np.zeros((side, side, 3), np.uint8)
    rows, columns = np.nonzero(mask.within(square))
    crop[rows, columns] = image[rows + y, columns + x]
    smoothing = cv2.INTER_AREA if side > size else cv2.INTER_LINEAR
    return cv2.resize(crop, (size, size), interpolation=smoothing)


def _check_piece(image: Image, mask: Mask) -> None:
    check_image(image)
    check_type("mask", mask, Mask)
    if not mask.area or mask.box.grown(0, image.shape) != mask.box:
        raise InputError("The mask is empty or lies outside the image. Give one of this image.")


def crop_span(mask: Mask) -> float:
    """The side of a square that holds the piece with room to spread by half [px]."""
    return float(3 * np.abs(mask.outline - mask.centre).max() + 2)
