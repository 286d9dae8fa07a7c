"""Pieces from Segment Anything, with a few dozen prompts where its own generator uses 1,024."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.checks import check_number, check_numbers
from drysim.errors import InputError
from drysim.io.cache import cache_folder
from drysim.vision.colorimetry import to_lab
from drysim.vision.masks import (
    Box,
    Image,
    Mask,
    as_box,
    check_image,
    disc,
    filled,
    largest_part,
    paint,
    rescaled,
    shrunk,
)
from drysim.vision.segmenters.base import PieceFilter, without_crumbs
from drysim.vision.segmenters.colour import ColourSegmenter
from drysim.vision.segmenters.key_frames import flow_sources, for_flow
from drysim.vision.segmenters.sam_model import LOGIT_STRIDE, PATCH, SIDE, Embedding, SamModel
from drysim.vision.weights import weights_file

DEFAULT_WEIGHTS = "facebook/sam-vit-base"
DEFAULT_QUALITY = 0.88
_BATCH = 8
_MOST_ROUNDS = 40
_FRUITLESS_ROUNDS = 2
_STABLE = 0.9
"""The mask's area at a logit of 1 over that at -1."""
_HINT_BONUS = 0.1
"""Added to the quality of a mask that the colour segmenter drew too: a piece, not a spot on it."""
_LEAST_CONTRAST = 8.0
"""In CIELAB, between a mask's pixels and those around it, with lightness at half weight."""


@dataclass(frozen=True)
class _Candidate:
    mask: Mask
    """In the pixels of the resized photo."""
    quality: float
    bonus: float = 0


class SamSegmenter:
    """Automatic, or prompted by `points` (x, y) and `boxes` on the first frame, one to a piece.

    `min_quality` is the least IoU that SAM must predict for a mask that it finds by itself.
    `cache` is a folder for embeddings, True for the user's cache folder, or False for none.
    """

    def __init__(
        self,
        weights: str | Path | None,
        pieces: PieceFilter,
        min_quality: float | None,
        points: Sequence[tuple[float, float]],
        boxes: Sequence[Box],
        cache: Path | bool,
    ) -> None:
        min_quality = DEFAULT_QUALITY if min_quality is None else min_quality
        self.pieces, self.min_quality = pieces, check_number("--min-quality", min_quality, 0, 1)
        if len(points) and check_numbers("points", points, 0, unit="px").shape[1:] != (2,):
            raise InputError("points must be a list of (x, y), one for each piece.")
        self._points, self._boxes = list(points), [as_box("A box", box) for box in boxes]
        folder = cache_folder() / "sam-embeddings" if cache is True else cache or None
        self.model = SamModel(weights_file(weights or DEFAULT_WEIGHTS), folder)
        self._chosen: list[tuple[Mask, Image]] = []
        """Each prompted piece as last seen, and the frame that it was in."""

    def __call__(self, image: Image) -> list[Mask]:
        check_image(image)
        for x, y in self._points:
            Box(int(x), int(y), 1, 1).check_inside(image.shape, "point")
        for box in self._boxes:
            box.check_inside(image.shape, "box")
        embedding = self.model.embed(image)
        if self._chosen:
            masks = self._find_again(image, embedding)
        elif self._points or self._boxes:
            masks, first = self._prompted(image, embedding), for_flow(image)
            self._chosen = [(mask, first) for mask in masks]
        else:
            masks = self._automatic(image, embedding)
        apart = paint(masks[::-1], embedding.shape)  # Where two overlap, the better has the pixel.
        masks = [
            Mask.of(apart[mask.box.window] == len(masks) - index, mask.x, mask.y)
            for index, mask in enumerate(masks)
        ]
        masks = [rescaled(mask, embedding.shape, image.shape) for mask in masks if mask.area]
        return [mask for mask in masks if mask.area]

    def _prompted(self, image: Image, embedding: Embedding) -> list[Mask]:
        scale = embedding.shape[1] / image.shape[1]
        prompts = [{"points": scale * np.array([point])} for point in self._points]
        prompts += [{"boxes": scale * _corners(box)} for box in self._boxes]
        masks = []
        for prompt, given in zip(prompts, [*self._points, *self._boxes], strict=True):
            found = self._candidates(embedding, 0, 0, **prompt)
            if not found:
                raise InputError(
                    f"SAM finds no piece at {','.join(f'{n:g}' for n in given)} in the first "
                    "frame. Move that prompt onto a piece, or widen --min-area and --max-area."
                )
            masks.append(max(found, key=lambda candidate: candidate.quality).mask)
        return masks

    def _find_again(self, image: Image, embedding: Embedding) -> list[Mask]:
        """Each prompted piece, asked for where it has gone. One that is hidden stays remembered."""
        lab, now, masks = _lab_at(image, embedding), for_flow(image), []
        scale = now.shape[1] / embedding.shape[1]
        self._chosen = list(self._chosen)  # A copy of this segmenter keeps its own.
        for index, (last, then) in enumerate(self._chosen):
            x, y = np.minimum(scale * _heart(last), np.subtract(then.shape[1::-1], 1)).astype(int)
            moved = last.moved(*(flow_sources(then, now)[y, x] - (x, y)) / scale)
            prompts = [{"points": _heart(place)[None]} for place in (moved, last)]
            found = (
                candidate.mask
                for prompt in (*prompts, {"boxes": _corners(moved.box)})
                for candidate in sorted(
                    self._candidates(embedding, 0.8, 0.8, **prompt), key=lambda c: -c.quality
                )
                if 0.4 < candidate.mask.area / last.area < 2.5
                and _contrast(lab, candidate.mask) > _LEAST_CONTRAST
            )
            if mask := next(found, None):
                self._chosen[index] = mask, now
                masks.append(mask)
        return masks

    def _automatic(self, image: Image, embedding: Embedding) -> list[Mask]:
        """Prompt where the colour segmenter sees pieces, then wherever looks least explained."""
        lab, small = _lab_at(image, embedding), shrunk(image, SIDE)
        hints = [rescaled(m, small.shape, lab.shape) for m in ColourSegmenter(self.pieces)(small)]
        candidates: list[_Candidate] = []
        asked: set[tuple[float, ...]] = set()

        def ask(points: Sequence[Array]) -> list[Mask]:
            points = [point for point in points if tuple(point) not in asked]
            asked.update(map(tuple, points))
            for start in range(0, len(points), _BATCH):
                batch = np.array(points[start : start + _BATCH])
                for found in self._candidates(embedding, self.min_quality, _STABLE, points=batch):
                    agreement = max((found.mask.iou(hint) for hint in hints), default=0)
                    on_hints = sum(found.mask.overlap(hint) for hint in hints) / found.mask.area
                    if on_hints > 0.6 or _contrast(lab, found.mask) > _LEAST_CONTRAST:
                        candidates.append(replace(found, bonus=_HINT_BONUS * agreement))
            return _best_apart(candidates)

        masks = ask([_heart(hint) for hint in hints])
        for _ in range(3):  # One hint may hold several touching pieces.
            masks = ask(_left_over(hints, masks, lab.shape))
        explorer, fruitless = _Explorer(embedding), 0
        for _ in range(_MOST_ROUNDS):
            points = explorer.next_points(masks)
            if not points:
                break
            known, masks = len(masks), ask(points)
            fruitless = 0 if len(masks) > known else fruitless + 1
            if fruitless == _FRUITLESS_ROUNDS:
                break
        return masks

    def _candidates(
        self, embedding: Embedding, least_quality: float, least_stability: float, **prompts: Array
    ) -> list[_Candidate]:
        """SAM's three masks for each prompt, less those that fail a filter."""
        logits, qualities = self.model.decode(embedding, **prompts)
        found = []
        for logit, quality in zip(
            logits.reshape(-1, *logits.shape[2:]), qualities.flat, strict=True
        ):
            stability = np.count_nonzero(logit > 1) / (np.count_nonzero(logit > -1) or 1)
            if quality >= least_quality and stability >= least_stability and logit.max() > 0:
                mask = _enlarged(logit, embedding.shape)
                if self.pieces.admits(mask, embedding.shape):
                    found.append(_Candidate(mask, float(quality)))
        return found


class _Explorer:
    """Chooses prompts on the patches whose embedding is least like any patch tried so far.

    A bare tray looks much the same everywhere, so it costs only a few prompts.
    """

    def __init__(self, embedding: Embedding) -> None:
        tokens = embedding.tokens[0].numpy()
        self._shape, self._grid = embedding.shape, tokens.shape[1:]
        looks = tokens.reshape(len(tokens), -1).T
        self._looks = looks - np.median(looks, axis=0)
        self._novelty = (self._looks**2).sum(axis=1)
        self._untried = np.zeros(self._grid, bool)
        self._untried[1:-1, 1:-1] = True

    def next_points(self, found: list[Mask]) -> list[Array]:
        rows, columns = self._grid
        taken = cv2.resize(
            (paint(found, self._shape) > 0).astype(np.float32),
            (columns, rows),
            interpolation=cv2.INTER_AREA,
        )
        free = cv2.dilate((taken > 0.3).view(np.uint8), disc(1)) == 0
        points = []
        for _ in range(_BATCH):
            # A piece is novel over several patches, and a speck over one.
            free &= self._untried
            novelty = cv2.blur(self._novelty.reshape(self._grid) * free, (3, 3)) * free
            if not novelty.any():
                break
            row, column = divmod(int(novelty.argmax()), columns)
            points.append((np.array([column, row]) + 0.5) * PATCH)
            self._untried[row - 1 : row + 2, column - 1 : column + 2] = False
            unlike = ((self._looks - self._looks[row * columns + column]) ** 2).sum(axis=1)
            self._novelty = np.minimum(self._novelty, unlike)
        return points


def _left_over(hints: list[Mask], found: list[Mask], shape: tuple[int, ...]) -> list[Array]:
    """A point in each hint that still has room for a piece."""
    taken = paint(found, shape) > 0
    least = 0.3 * min((mask.area for mask in found), default=0)
    rests = [Mask.of(hint.pixels & ~taken[hint.box.window], hint.x, hint.y) for hint in hints]
    return [
        _heart(r)
        for r, h in zip(rests, hints, strict=True)
        if max(least, 0.15 * h.area) < r.area < h.area
    ]


def _best_apart(candidates: list[_Candidate]) -> list[Mask]:
    """One mask to a piece, best first: neither a part of a piece nor a group of them."""
    ranked = sorted(candidates, key=lambda c: -c.quality - c.bonus)
    kept: list[_Candidate] = []
    for candidate in ranked:
        if _is_clear(candidate, kept):
            parts: list[_Candidate] = []
            for other in ranked:
                inside = 0.15 < other.mask.area / candidate.mask.area < 0.85 and (
                    other.mask.overlap(candidate.mask) > 0.85 * other.mask.area
                )
                if inside and other.quality > candidate.quality - 0.02 and _is_clear(other, parts):
                    parts.append(other)
            is_group = sum(part.mask.area for part in parts) > 0.85 * candidate.mask.area
            kept += [part for part in parts if _is_clear(part, kept)] if is_group else [candidate]
    # A small mask that the colour segmenter did not draw is most often a stalk or a glint.
    masks = [candidate.mask for candidate in kept]
    large = without_crumbs(masks, 0.125)
    return without_crumbs([c.mask for c in kept if c.mask in large or c.bonus > _HINT_BONUS / 2])


def _is_clear(candidate: _Candidate, others: list[_Candidate]) -> bool:
    mask = candidate.mask
    return all(mask.overlap(o.mask) < 0.3 * min(mask.area, o.mask.area) for o in others)


def _enlarged(logit: Array, shape: tuple[int, int]) -> Mask:
    """The largest part of a mask, at the resized photo's size and without pinholes."""
    box = Mask.of(largest_part(logit > 0)).box.grown(2, logit.shape)
    fine = cv2.resize(logit[box.window], None, fx=LOGIT_STRIDE, fy=LOGIT_STRIDE)
    x, y = box.x * LOGIT_STRIDE, box.y * LOGIT_STRIDE
    pixels = largest_part(fine[: shape[0] - y, : shape[1] - x] > 0)
    least = 0.01 * np.count_nonzero(pixels)
    return Mask.of(filled(pixels, lambda hole: cv2.contourArea(hole) < least), x, y)


def _lab_at(image: Image, embedding: Embedding) -> Array:
    resized = cv2.resize(image, embedding.shape[::-1], interpolation=cv2.INTER_AREA)
    return to_lab(cv2.blur(resized, (7, 7))) * np.array([0.5, 1, 1], np.float32)


def _contrast(lab: Array, mask: Mask) -> float:
    """The median distance of the mask's surroundings from its own mean colour."""
    box = mask.box.grown(12, lab.shape)
    inside = mask.within(box).view(np.uint8)
    around = cv2.dilate(inside, np.ones((25, 25), np.uint8)) > inside
    if not around.any():
        return 0.0
    colours = lab[box.window]
    own = np.array(cv2.mean(colours, inside)[:3])
    return float(np.median(np.linalg.norm(colours[around] - own, axis=1)))


def _heart(mask: Mask) -> Array:
    """The (x, y) deepest inside, since the centroid of a ring or a crescent is not on it."""
    depth = cv2.distanceTransform(np.pad(mask.pixels, 1).view(np.uint8), cv2.DIST_L2, 3)
    return np.add(cv2.minMaxLoc(depth)[3], (mask.x - 1, mask.y - 1))


def _corners(box: Box) -> Array:
    return np.array([[box.x, box.y, box.x + box.width, box.y + box.height]])
