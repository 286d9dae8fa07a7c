"""sRGB, CIELAB (D65, 2 degree observer) and colour differences. Channels are the last axis."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array
from drysim.checks import check_numbers
from drysim.errors import InputError
from drysim.vision.masks import Image

_XYZ = np.array(
    [
        [0.4124564, 0.3575761, 0.1804375],
        [0.2126729, 0.7151522, 0.0721750],
        [0.0193339, 0.1191920, 0.9503041],
    ]
)
_XYZ_OVER_WHITE = _XYZ / _XYZ.sum(axis=1, keepdims=True)
_LAB = np.array([[0, 116, 0, -16], [500, -500, 0, 0], [0, 200, -200, 0]], dtype=float)
_KNEE = 6 / 29


def _decoded(codes: Array) -> Array:
    share = codes / 255
    light = np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


_LINEAR = _decoded(np.arange(256))


def to_linear(rgb: ArrayLike) -> Array:
    """8-bit sRGB as light, from 0 to 1."""
    codes = np.asarray(rgb, dtype=np.uint8)
    return cv2.LUT(codes.reshape(1, -1), _LINEAR).reshape(codes.shape)


def from_linear(light: Array) -> Image:
    """Light as 8-bit sRGB, clipped to what that can show."""
    light = np.clip(light, 0, 1)
    coded = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * coded + 0.5).astype(np.uint8)


def to_lab(rgb: ArrayLike) -> Array:
    """Convert 8-bit sRGB to CIELAB, under D65 for the 2 degree observer.

    It uses the formula, and not OpenCV's coarser table.

    Parameters
    ----------
    rgb : array_like
        Red, green and blue on the last axis. A mean colour need not be whole [0 to 255].

    Returns
    -------
    ndarray
        L* (0 to 100), a* and b* on that axis, in single precision [-].

    Examples
    --------
    >>> [round(value) for value in to_lab([255, 0, 0]).tolist()]
    [53, 80, 67]
    """
    if np.shape(rgb)[-1:] == (3,) and getattr(rgb, "dtype", None) == np.uint8:
        light = to_linear(rgb)
    else:
        codes = _triples("rgb", check_numbers("rgb", rgb, 0, 255))
        if (codes % 1).any() and codes.max() <= 1:
            raise InputError("rgb runs from 0 to 255, not to 1. Multiply it by 255.")
        light = _decoded(codes)
    xyz = cv2.transform(light.reshape(1, -1, 3), _XYZ_OVER_WHITE)
    roots = np.cbrt(xyz)
    dark = xyz < _KNEE**3
    roots[dark] = xyz[dark] / (3 * _KNEE**2) + 4 / 29
    return cv2.transform(roots, _LAB).reshape(light.shape)


def lab_to_linear(lab: ArrayLike) -> Array:
    """CIELAB as linear sRGB, which may lie outside 0 to 1."""
    roots = (np.asarray(lab, dtype=float) - _LAB[:, 3]) @ np.linalg.inv(_LAB[:, :3]).T
    xyz = np.where(roots > _KNEE, roots**3, 3 * _KNEE**2 * (roots - 4 / 29))
    return xyz @ np.linalg.inv(_XYZ_OVER_WHITE).T


def hue_deg(a: ArrayLike, b: ArrayLike) -> Array:
    """0 is red and 90 is yellow."""
    return np.degrees(np.arctan2(b, a)) % 360


def browning_index(lab: ArrayLike) -> Array:
    """100 (x - 0.31) / 0.172, with x = (a + 1.75 L) / (5.645 L + a - 3.012 b).

    NaN where the denominator is not positive, which only nearly black colours reach.
    """
    light, a, b = np.moveaxis(np.asarray(lab, dtype=float), -1, 0)
    below = 5.645 * light + a - 3.012 * b
    return 100 * ((a + 1.75 * light) / np.where(below > 0, below, np.nan) - 0.31) / 0.172


def delta_e_1976(lab: ArrayLike, other: ArrayLike) -> Array:
    """The CIE 1976 colour difference, which is the distance in CIELAB.

    Parameters
    ----------
    lab, other : array_like
        L*, a* and b* on the last axis [-]. They are broadcast together, and NaN gives NaN.

    Returns
    -------
    ndarray
        Delta E, without that axis [-].

    Examples
    --------
    >>> float(delta_e_1976([50, 0, 0], [50, 3, 4]))
    5.0
    """
    return np.linalg.norm(np.subtract(*_pair(lab, other)), axis=-1)


def delta_e_2000(lab: ArrayLike, other: ArrayLike) -> Array:
    """The CIEDE2000 colour difference, with all three parametric factors at 1.

    Parameters
    ----------
    lab, other : array_like
        L*, a* and b* on the last axis [-]. They are broadcast together, and NaN gives NaN.

    Returns
    -------
    ndarray
        Delta E, without that axis [-].

    References
    ----------
    .. [1] Sharma, G., Wu, W. and Dalal, E. N. (2005). The CIEDE2000 color-difference formula:
       implementation notes, supplementary test data, and mathematical observations. Color Research
       and Application 30(1), 21-30. Second hand, from code on GitHub that cites it.

    Examples
    --------
    >>> round(float(delta_e_2000([50, 2.6772, -79.7751], [50, 0, -82.7485])), 4)
    2.0425
    """
    light, a, b = np.moveaxis(np.stack(_pair(lab, other)), -1, 0)

    def vividness(chroma: Array) -> Array:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    def cos(degrees: Array) -> Array:
        return np.cos(np.radians(degrees))

    a = a * (1.5 - vividness(np.hypot(a, b).mean(axis=0)) / 2)
    chroma, hue = np.hypot(a, b), hue_deg(a, b)
    # The short way round. A grey has no hue, but then the hue term is zero whatever the mean.
    turn = hue[1] - hue[0]
    turn = turn - 360 * np.sign(turn) * (np.abs(turn) > 180 + 1e-9)
    mean_hue, mean_chroma = (hue[0] + turn / 2) % 360, chroma.mean(axis=0)
    off_middle = (light.mean(axis=0) - 50) ** 2
    hue_weight = (
        1
        - 0.17 * cos(mean_hue - 30)
        + 0.24 * cos(2 * mean_hue)
        + 0.32 * cos(3 * mean_hue + 6)
        - 0.20 * cos(4 * mean_hue - 63)
    )
    in_light = (light[1] - light[0]) / (1 + 0.015 * off_middle / np.sqrt(20 + off_middle))
    in_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    in_hue = 2 * np.sqrt(chroma[0] * chroma[1]) * np.sin(np.radians(turn / 2))
    in_hue = in_hue / (1 + 0.015 * mean_chroma * hue_weight)
    blue = np.radians(60 * np.exp(-(((mean_hue - 275) / 25) ** 2)))
    rotation = -2 * vividness(mean_chroma) * np.sin(blue)
    return np.sqrt(in_light**2 + in_chroma**2 + in_hue**2 + rotation * in_chroma * in_hue)


def _triples(name: str, colours: ArrayLike) -> Array:
    if (values := check_numbers(name, colours, missing=True)).shape[-1:] != (3,):
        raise InputError(f"{name} must have 3 channels on its last axis, not {values.shape}.")
    return values


def _pair(lab: ArrayLike, other: ArrayLike) -> tuple[Array, ...]:
    first, second = _triples("lab", lab), _triples("other", other)
    try:
        return np.broadcast_arrays(first, second)
    except ValueError:
        raise InputError(f"Colours of {first.shape} and {second.shape} cannot be paired.") from None
