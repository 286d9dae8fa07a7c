"""Pieces as whatever differs from the tray's colour by more than light and shade explain."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.vision.colorimetry import to_lab
from drysim.vision.masks import Image, Mask, check_image, disc, rescaled, shrunk
from drysim.vision.segmenters.base import PieceFilter, without_crumbs
from drysim.vision.segmenters.edges import snap_to_edges
from drysim.vision.segmenters.splitting import separate

_WORKING_SIDE = 640
_SAMPLES = 4000
_LEAST_TINT = 6.0
"""The least difference from the tray in a* and b* that makes a piece."""
_SHADOW_TINT = 8.0
"""What a wholly dark shadow may add to that, since pieces throw their colour into it."""
# Below, tint is in units of that least difference.
_TRAY_TINT = 0.5
_FLAT_TINT = 0.15
_TINTED_SHARE = 0.6
# Shade is L* + 16 over the bare tray's, which is the cube root of the share of light.
_DARKEST_SHADOW = 0.4
_SURE_TRAY = 0.55
_DIM = 0.7
_BRIGHTEST_SHEEN = 1.35
_MARGIN = 0.1
# A step is the greatest change in an 8-bit channel over three pixels.
_FLAT = 4
_SHARP = 20
"""Half of a piece's edge is at least this steep."""
_CRISP = 25
_ALL_ROUND = 0.8


@dataclass(frozen=True)
class ColourSegmenter:
    """For trays of one colour, plain or perforated. It needs no model and keeps no state."""

    pieces: PieceFilter = field(default_factory=PieceFilter)

    def __call__(self, image: Image) -> list[Mask]:
        check_image(image)
        small = shrunk(image, _WORKING_SIDE)
        smooth = cv2.medianBlur(small, 5)
        found = _foreground(smooth)
        if (on_tray := _tray_alone(smooth, found)) is not None:
            found = inner if (inner := _foreground(on_tray)).any() else found
        rough = separate(found, max(self.pieces.min_area * found.size / 2, 9))
        rough = without_crumbs([mask for mask in rough if self.pieces.admits(mask, small.shape)])
        reach = 1 + round(image.shape[1] / small.shape[1])
        return snap_to_edges(image, [rescaled(m, small.shape, image.shape) for m in rough], reach)


def _foreground(image: Image) -> Array:
    """Flood from what is surely piece and surely tray, and let the sharpest edge between decide.

    A shadow's edge is soft and a piece's is sharp, so the tray floods its shadows.
    """
    red, green, blue = cv2.split(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3))))
    steps = cv2.dilate(cv2.max(cv2.max(red, green), blue), disc(1))
    piece, tray = _seeds(image, steps)
    count, markers = cv2.connectedComponents(piece)
    markers[tray > 0] = count
    # OpenCV spends the outermost pixels on a boundary, so give it some to spend.
    flooded = cv2.watershed(np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge"), np.pad(markers, 1))
    flooded = flooded[1:-1, 1:-1].clip(0)

    rim = cv2.dilate((flooded == count).view(np.uint8), disc(2)) > (flooded == count)
    votes = np.where(steps[rim] > _SHARP, 1, -1)
    is_piece = np.bincount(flooded[rim], votes, count + 1) >= 0
    is_piece[[0, count]] = False
    found = cv2.morphologyEx(is_piece.view(np.uint8)[flooded], cv2.MORPH_CLOSE, disc(1))
    return cv2.medianBlur(found, 3)


def _seeds(image: Image, steps: Array) -> tuple[Array, Array]:
    """Pixels that are surely piece, and those that are surely tray."""
    light, a, b = cv2.split(to_lab(image))
    light += 16
    (tray_light, tray_a, tray_b), tint_noise, light_noise = _fit_tray(light, a, b)
    shade = light / tray_light
    tint = cv2.magnitude(a - tray_a * light, b - tray_b * light)
    tint /= max(_LEAST_TINT, 4 * tint_noise) + _SHADOW_TINT * np.clip(1 - shade, 0, 1)
    sheen = max(_BRIGHTEST_SHEEN, 1 + 5 * light_noise)

    # Near a vivid piece, a faint tint is its reflection on the tray.
    vivid = cv2.dilate(cv2.blur(tint, (5, 5)), np.ones((29, 29), np.uint8))
    tinted = (tint > np.maximum(1, 0.45 * vivid)) | (shade > sheen)
    piece = cv2.erode(tinted.view(np.uint8), disc(2))
    dim, darkest = _dim_pieces(shade, tinted, tint, steps)
    piece |= cv2.erode((shade < _DARKEST_SHADOW).view(np.uint8), disc(6))

    tray = (tint < _TRAY_TINT) & (shade > _SURE_TRAY) & (shade < (1 + sheen) / 2) & (dim == 0)
    _, islands, stats, _ = cv2.connectedComponentsWithStats(cv2.erode(tray.view(np.uint8), disc(1)))
    is_tray = stats[:, cv2.CC_STAT_AREA] > 1e-3 * tray.size  # Smaller islands are highlights.
    is_tray[0] = False
    return piece | cv2.erode(darkest, disc(2)), is_tray.view(np.uint8)[islands]


def _dim_pieces(shade: Array, tinted: Array, tint: Array, steps: Array) -> tuple[Array, Array]:
    """Dim pixels that are no shadow of a tinted piece, and those of them that are surely piece."""
    patch = cv2.medianBlur(((shade < _DIM) | tinted).view(np.uint8), 5)
    count, patches = cv2.connectedComponents(patch)
    on_patch = patch > 0
    sizes = np.maximum(np.bincount(patches[on_patch], minlength=count), 1)
    mean_shade = (np.bincount(patches[on_patch], shade[on_patch], count) / sizes).astype(np.float32)

    # A patch with little tint in it is a dark piece, though its lighter parts may be its shadow.
    # Vivid pixels count threefold, so that a piece may throw a shadow larger than itself.
    untinted = np.bincount(patches[tinted], tint[tinted].clip(1, 3), count) < _TINTED_SHARE * sizes
    dim = on_patch & untinted[patches]
    core = dim & (shade < mean_shade[patches] + _MARGIN)

    # A patch that is sharp all round has no soft shadow, and a hard one is flat and untinted.
    outlines, _ = cv2.findContours(patch, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rim = cv2.polylines(np.zeros_like(patch), outlines, True, 1) > 0
    crisp = np.bincount(patches[rim], (steps[rim] > _CRISP) - _ALL_ROUND, count) > 0
    flat = (on_patch & (tint < _FLAT_TINT) & (steps <= _FLAT)).view(np.uint8)
    marked = on_patch & crisp[patches] & (cv2.dilate(cv2.erode(flat, disc(1)), disc(7)) == 0)
    dim, core = dim | marked, core | (marked & ((shade < _SURE_TRAY) | (tint > _TRAY_TINT)))
    opened = (cv2.morphologyEx(m.view(np.uint8), cv2.MORPH_OPEN, disc(4)) for m in (dim, core))
    return next(opened), next(opened)


def _tray_alone(image: Image, found: Array) -> Image | None:
    """If what was found is a tray lying on a table, the image with the table painted over.

    A tray is a rectangle around the middle that fills a fifth of the frame or more.
    """
    outlines, _ = cv2.findContours(found, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    for outline in outlines:
        area, (_, sides, _) = cv2.contourArea(outline), cv2.minAreaRect(outline)
        is_straight = cv2.arcLength(outline, True) < 1.15 * 2 * sum(sides)  # Packed pieces are not.
        if is_straight and area > max(0.2 * found.size, 0.92 * sides[0] * sides[1]):
            tray = cv2.fillPoly(np.zeros_like(found), [outline], 1)
            tray = cv2.erode(tray, disc(4))
            rim = tray > cv2.erode(tray, disc(4))
            if tray[len(tray) // 2, tray.shape[1] // 2] and rim.any():
                return np.where(
                    tray[..., None], image, np.median(image[rim], axis=0).astype(np.uint8)
                )
    return None


def _fit_tray(light: Array, a: Array, b: Array) -> tuple[list[Array], float, float]:
    """The bare tray's L* + 16, and a* and b* over that, at each pixel; and their scatter.

    Dimming the light scales L* + 16, a* and b* alike, so a shadow keeps the two ratios.
    """
    rows, columns = light.shape
    step = max(round(np.sqrt(light.size / _SAMPLES)), 1)
    grid = np.s_[step // 2 :: step, step // 2 :: step]
    y, x = (
        v[grid].ravel() for v in np.meshgrid(_span(rows), _span(columns), indexing="ij", copy=False)
    )
    level = light[grid].ravel()
    values = np.stack([np.log(level), a[grid].ravel() / level, b[grid].ravel() / level], axis=1)

    # The tray is the commonest colour, with more say for the rim, where pieces are fewer.
    weight = np.where(np.maximum(np.abs(x), np.abs(y)) > 0.85, 3.0, 1.0)
    scaled = values / (0.25, 0.05, 0.05)
    tries = scaled[:: max(len(scaled) // 150, 1)]
    near = (tries**2).sum(axis=1)[:, None] - 2 * tries @ scaled.T + (scaled**2).sum(axis=1) < 1
    bare = near[np.argmax(near @ weight)]

    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=1)
    for _ in range(4):
        known = terms[bare]
        stiffness = np.diag([0, 1, 1, 1, 1, 1]) * 2e-3 * len(known)
        surface = np.linalg.solve(known.T @ known + stiffness, known.T @ values[bare])
        off = values - terms @ surface
        tint = np.hypot(off[:, 1], off[:, 2]) * level
        tint_noise = float(np.median(tint[bare]))
        light_noise = 1.48 * float(np.median(np.abs(off[bare, 0])))
        bare = (tint <= max(3 * tint_noise, 2)) & (np.abs(off[:, 0]) <= max(3 * light_noise, 0.1))

    x, y = _span(columns)[None], _span(rows)[:, None]
    fields = [
        (c[0] + c[1] * x + c[3] * x * x) + (c[2] * y + c[5] * y * y) + (c[4] * y) * x
        for c in surface.T.astype(np.float32)
    ]
    return [np.exp(fields[0]), *fields[1:]], tint_noise, light_noise


def _span(count: int) -> Array:
    return np.linspace(-1, 1, count, dtype=np.float32)
