"""Simulated photos of pieces on a tray, each with its exact masks. Every constant is assumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.checks import check_integer, check_number, check_numbers, check_type
from drysim.errors import InputError
from drysim.vision.colorimetry import from_linear, lab_to_linear
from drysim.vision.masks import Box, Image, Labels

_PATTERN_SIDE = 256
_PATTERN_RADIUS = 80
_GREY_PATCH_LAB = (50.0, 0.0, 0.0)


@dataclass(frozen=True)
class Piece:
    """One piece as it is to be photographed.

    Parameters
    ----------
    x, y : float
        Its centre, from the upper left corner [px].
    radius : float
        Of the disc of the same area [px].
    lab : tuple of float
        Its colour as CIE L*, a* and b* [-].
    wrinkles : float, optional
        From 0 for smooth to 1 for deeply creased [-].
    raggedness : float, optional
        How far the outline departs from a circle, as a share of the radius [-].
    seed : int, optional
        Fixes its outline and markings, which shrink with it.
    """

    x: float
    y: float
    radius: float
    lab: tuple[float, float, float]
    wrinkles: float = 0.0
    raggedness: float = 0.1
    seed: int = 0


@dataclass(frozen=True)
class Shot:
    """A simulated photo with its exact masks.

    Attributes
    ----------
    image : ndarray
        Rows by columns by red, green and blue, as 8-bit sRGB [-].
    labels : ndarray
        The piece seen at each pixel, by its place in the list from 1; 0 is the tray [-].
    """

    image: Image
    labels: Labels


@dataclass(frozen=True)
class Scene:
    """What stays the same through a series of photos: the camera, the lamp and the tray.

    Parameters
    ----------
    width, height : int, optional
        Of the photo [px].
    tray_lab : tuple of float, optional
        The tray's colour as CIE L*, a* and b* [-].
    hole_pitch : int, optional
        Of the tray's perforation [px]; 0 for a plain tray.
    shadow : float, optional
        The share of the light that a piece's shadow takes [-].
    vignetting : float, optional
        The share of the light that is lost in the corners [-].
    noise : float, optional
        The sensor's standard deviation [8-bit steps].
    grey_patch : drysim.vision.Box, optional
        Where a neutral card with an L* of 50 lies.

    Examples
    --------
    >>> from drysim.synth import Piece
    >>> shot = Scene(160, 120).render([Piece(80, 60, radius=30, lab=(64, 30, 62))])
    >>> shot.image.shape, int(shot.labels[60, 80])
    ((120, 160, 3), 1)
    """

    width: int = 1280
    height: int = 720
    tray_lab: tuple[float, float, float] = (74.0, -1.0, -2.0)
    hole_pitch: int = 12
    shadow: float = 0.45
    vignetting: float = 0.25
    noise: float = 2.0
    grey_patch: Box | None = None

    def __post_init__(self) -> None:
        for name, least in (("width", 2), ("height", 2), ("hole_pitch", 0)):
            object.__setattr__(self, name, check_integer(name, getattr(self, name), least))
        check_numbers("shadow and vignetting", (self.shadow, self.vignetting), 0, 1)
        check_number("noise", self.noise, 0)
        check_type("grey_patch", self.grey_patch, Box | None)
        _check_colours("tray_lab", [self.tray_lab])

    def render(
        self,
        pieces: Sequence[Piece | None],
        *,
        light: float | Sequence[float] = 1.0,
        shift: tuple[float, float] = (0.0, 0.0),
        turn_deg: float = 0.0,
        cover: Box | None = None,
        seed: int = 0,
    ) -> Shot:
        """Photograph pieces on the tray.

        Parameters
        ----------
        pieces : sequence of Piece or None
            None stands for one that is away. A later one covers an earlier one.
        light : float or sequence of float, optional
            A factor on the lamp, or on its red, green and blue [-].
        shift : tuple of float, optional
            Moves the tray with its pieces, right and down [px].
        turn_deg : float, optional
            Turns them anticlockwise [degrees].
        cover : drysim.vision.Box, optional
            Where a dark glove is in front of the camera.
        seed : int, optional
            Fixes the sensor's noise.

        Returns
        -------
        Shot
            The photo and its masks.
        """
        _check_pieces(pieces)
        if check_numbers("light", light, 0).shape not in ((), (3,)):
            raise InputError("light must be one factor, or three: for red, green and blue.")
        size = self.width, self.height
        move = cv2.getRotationMatrix2D((self.width / 2, self.height / 2), turn_deg, 1.0)
        move[:, 2] += shift
        surface = cv2.warpAffine(self._tray, move, size, borderMode=cv2.BORDER_REFLECT)
        labels = np.zeros(surface.shape[:2], np.int32)
        drawn = {n: self._draw(p, move, turn_deg) for n, p in enumerate(pieces, 1) if p}
        for box, _, _, shade in drawn.values():
            surface[box.window] *= 1 - self.shadow * shade[..., None]
        for number, (box, colour, cover_share, _) in drawn.items():
            surface[box.window] += cover_share[..., None] * (colour - surface[box.window])
            labels[box.window][cover_share >= 0.5] = number
        for patch, lab in ((self.grey_patch, _GREY_PATCH_LAB), (cover, (32.0, 8.0, -30.0))):
            if patch:
                surface[patch.window], labels[patch.window] = lab_to_linear(lab), 0
        surface *= self._falloff * np.asarray(light, np.float32)
        sharp = from_linear(cv2.GaussianBlur(surface, (0, 0), 0.6))
        grain = np.random.default_rng(seed).standard_normal(sharp.shape, np.float32) * self.noise
        return Shot(cv2.add(sharp, grain, dtype=cv2.CV_8U), labels)

    @cached_property
    def _tray(self) -> Array:
        shape = self.height, self.width
        brightness = 1 + 0.03 * _blurred_noise(np.random.default_rng(0), shape, 12)
        if pitch := self.hole_pitch:
            y, x = (np.arange(side) % pitch - pitch / 2 for side in shape)
            brightness *= 1 - 0.55 * np.clip(0.2 * pitch - np.hypot(y[:, None], x) + 0.5, 0, 1)
        return (brightness[..., None] * lab_to_linear(self.tray_lab)).astype(np.float32)

    @cached_property
    def _falloff(self) -> Array:
        y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in (self.height, self.width))
        return (1 - self.vignetting * (y[:, None] ** 2 + x**2) / 2)[..., None]

    def _draw(self, piece: Piece, move: Array, turn_deg: float) -> tuple[Box, Array, Array, Array]:
        """A piece's box, and in it the piece's light, its share of each pixel, and its shadow."""
        x, y = move @ (piece.x, piece.y, 1)
        margin = round(piece.radius * (1.4 + 3 * piece.raggedness)) + 2
        box = Box(round(x), round(y), 1, 1).grown(margin, (self.height, self.width))
        if min(box.width, box.height) < 1:
            raise InputError(f"The piece at ({piece.x:g}, {piece.y:g}) lies outside the frame.")
        rows, columns = np.mgrid[box.window]
        place = ((columns - x) + 1j * (rows - y)) * np.exp(1j * np.radians(turn_deg))
        angles, bumps, layers, means = _markings(piece.seed)
        outline = 1 + piece.raggedness * bumps
        outline *= piece.radius / np.sqrt(np.mean(outline**2))
        edge = np.interp(np.angle(place), angles, outline)
        cover = np.clip(edge - np.abs(place) + 0.5, 0, 1).astype(np.float32)

        on_pattern = place * _PATTERN_RADIUS / piece.radius + (1 + 1j) * _PATTERN_SIDE / 2
        at = on_pattern.real.astype(np.float32), on_pattern.imag.astype(np.float32)
        seen = cv2.remap(layers, *at, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        depth = 0.6 * float(piece.wrinkles)
        brightness = (seen[..., 0] - depth * seen[..., 1]) / (means[0] - depth * means[1])
        brightness *= 1.05 - 0.25 * np.minimum(np.abs(place) / edge, 1) ** 8  # The rim curves away.
        colour = brightness[..., None] * lab_to_linear(piece.lab).clip(0).astype(np.float32)

        thrown = np.array([[1, 0, 0.10 * piece.radius], [0, 1, 0.13 * piece.radius]])
        shade = cv2.warpAffine(cover, thrown, (box.width, box.height))
        return box, colour, cover, cv2.GaussianBlur(shade, (0, 0), 0.06 * piece.radius + 0.5)


def _check_pieces(pieces: Sequence[Piece | None]) -> None:
    """All in one go, which costs far less than a check of each."""
    if not (isinstance(pieces, Sequence) and all(isinstance(p, Piece | None) for p in pieces)):
        raise InputError("pieces must be a list, each entry a Piece or None.")
    if present := [piece for piece in pieces if piece]:
        check_numbers("x and y", [(p.x, p.y) for p in present])
        check_numbers("radius", [p.radius for p in present], 0, unit="px", above=True)
        shares = [(p.wrinkles, p.raggedness) for p in present]
        check_numbers("wrinkles and raggedness", shares, 0, 1)
        _check_colours("lab", [p.lab for p in present])


def _check_colours(name: str, colours: Sequence[Sequence[float]]) -> None:
    if check_numbers(name, colours, -150, 150).shape[1:] != (3,):
        raise InputError(f"{name} must be three numbers: L*, a* and b*.")


@lru_cache(maxsize=128)
def _markings(seed: int) -> tuple[Array, Array, Array, Array]:
    """Angles and the outline's bumps at them; then the mottled surface and what its creases take
    from it, as two layers, with their means."""
    random = np.random.default_rng(seed)
    angles, orders = np.linspace(-np.pi, np.pi, 361), np.arange(2, 8)[:, None]
    waves = np.cos(orders * angles + random.uniform(0, 2 * np.pi, orders.shape))
    bumps = (random.uniform(0.3, 1, orders.shape) / orders**1.5 * waves).sum(axis=0)
    shape = _PATTERN_SIDE, _PATTERN_SIDE
    mottle = _blurred_noise(random, shape, 1.2) + 0.7 * _blurred_noise(random, shape, 10)
    creases = np.exp(-((_blurred_noise(random, shape, 6) / 0.3) ** 2))
    layers = np.dstack([1 + 0.06 * mottle, (1 + 0.06 * mottle) * creases]).astype(np.float32)
    return angles, bumps / bumps.std(), layers, np.array(cv2.mean(layers)[:2], np.float32)


def _blurred_noise(random: np.random.Generator, shape: tuple[int, int], blur: float) -> Array:
    noise = cv2.GaussianBlur(random.standard_normal(shape, np.float32), (0, 0), blur)
    return noise / noise.std()
