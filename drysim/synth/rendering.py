"""Simulated photos of pieces on a tray, each with its exact masks. Every constant is assumed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.vision.colorimetry import from_linear, lab_to_linear
from drysim.vision.masks import Box, Image, Labels

_PATTERN_SIDE = 256
_PATTERN_RADIUS = 80
_GREY_PATCH_LAB = (50.0, 0.0, 0.0)


@dataclass(frozen=True)
class Piece:
    """One piece at one moment. Its `seed` fixes its outline and markings, which shrink with it."""

    x: float
    y: float
    radius: float
    """Of the disc of the same area [px]."""
    lab: tuple[float, float, float]
    wrinkles: float = 0.0
    """From 0 for smooth to 1 for deeply creased."""
    raggedness: float = 0.1
    """How far the outline departs from a circle, as a share of the radius."""
    seed: int = 0


@dataclass(frozen=True)
class Shot:
    """A photo, and the number of the piece seen at each pixel: its place in the list, from 1."""

    image: Image
    labels: Labels


@dataclass(frozen=True)
class Scene:
    """What stays the same through a series: the camera, the lamp and the tray."""

    width: int = 1280
    height: int = 720
    tray_lab: tuple[float, float, float] = (74.0, -1.0, -2.0)
    hole_pitch: int = 12
    """Of the tray's perforation [px]; 0 for a plain tray."""
    shadow: float = 0.45
    """The share of the light that a piece's shadow takes."""
    vignetting: float = 0.25
    """The share of the light lost in the corners."""
    noise: float = 2.0
    """The sensor's standard deviation, in 8-bit steps."""
    grey_patch: Box | None = None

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
        """Photograph the pieces; None is one that is away.

        `light` scales the lamp, or its red, green and blue. `shift` and `turn_deg` move the tray
        with its pieces. `cover` is a dark glove in front of the camera. `seed` is for the noise.
        """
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
            raise ValueError(f"The piece at ({piece.x:g}, {piece.y:g}) lies outside the frame.")
        rows, columns = np.mgrid[box.window]
        place = ((columns - x) + 1j * (rows - y)) * np.exp(1j * np.radians(turn_deg))
        angles, bumps, layers, means = _markings(piece.seed)
        outline = 1 + piece.raggedness * bumps
        outline *= piece.radius / np.sqrt(np.mean(outline**2))
        edge = np.interp(np.angle(place), angles, outline)
        cover = np.clip(edge - np.abs(place) + 0.5, 0, 1).astype(np.float32)

        on_pattern = (place * _PATTERN_RADIUS / piece.radius + (1 + 1j) * _PATTERN_SIDE / 2).astype(
            np.complex64
        )
        depth = 0.6 * float(piece.wrinkles)
        seen = cv2.remap(
            layers,
            on_pattern.real.copy(),
            on_pattern.imag.copy(),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REFLECT,
        )
        brightness = (seen[..., 0] - depth * seen[..., 1]) / (means[0] - depth * means[1])
        brightness *= 1.05 - 0.25 * np.minimum(np.abs(place) / edge, 1) ** 8  # The rim curves away.
        colour = brightness[..., None] * lab_to_linear(piece.lab).clip(0).astype(np.float32)

        thrown = np.array([[1, 0, 0.10 * piece.radius], [0, 1, 0.13 * piece.radius]])
        shade = cv2.warpAffine(cover, thrown, (box.width, box.height))
        return box, colour, cover, cv2.GaussianBlur(shade, (0, 0), 0.06 * piece.radius + 0.5)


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
