"""Three ways to find the pieces in a frame, behind one interface."""

from collections.abc import Sequence
from pathlib import Path

from drysim.errors import InputError, suggest
from drysim.extras import require_extra
from drysim.vision.masks import Box
from drysim.vision.segmenters.base import PieceFilter, Segmenter
from drysim.vision.segmenters.colour import ColourSegmenter
from drysim.vision.segmenters.key_frames import KeyFrames

__all__ = ["SEGMENTERS", "KeyFrames", "PieceFilter", "Segmenter", "make_segmenter"]

SEGMENTERS = ("colour", "sam", "unet")
SAM_KEY_EVERY = 24


def make_segmenter(
    name: str = "colour",
    *,
    weights: str | Path | None = None,
    pieces: PieceFilter | None = None,
    key_every: int | None = None,
    points: Sequence[tuple[float, float]] = (),
    boxes: Sequence[Box] = (),
    min_quality: float | None = None,
    cache: Path | bool = True,
) -> Segmenter:
    """A segmenter for one series of frames.

    `weights` is SAM's checkpoint or name on the hub, or the UNet's file. With `key_every` above 1,
    masks are carried between key frames; it is 24 for `sam` and otherwise 1. The rest are SAM's.
    """
    name, pieces = name.lower().replace("color", "colour"), pieces or PieceFilter()
    if name not in SEGMENTERS:
        raise InputError(f"There is no segmenter '{name}'. {suggest(name, SEGMENTERS)}")
    if name != "sam" and (points or boxes or min_quality is not None):
        raise InputError("--point, --box and --min-quality are for SAM. Add --segmenter sam.")
    segmenter: Segmenter
    if name == "colour":
        if weights:
            raise InputError("The colour segmenter has no weights. Add --segmenter sam or unet.")
        segmenter = ColourSegmenter(pieces)
    elif name == "sam":
        require_extra("ml", "The sam segmenter")
        from drysim.vision.segmenters.sam import SamSegmenter

        segmenter = SamSegmenter(
            weights, pieces=pieces, points=points, boxes=boxes, min_quality=min_quality, cache=cache
        )
        key_every = SAM_KEY_EVERY if key_every is None else key_every
    else:
        if not weights:
            raise InputError("The unet segmenter needs --weights: a file from drysim vision train.")
        require_extra("ml", "The unet segmenter")
        from drysim.vision.segmenters.unet import UNetSegmenter
        from drysim.vision.segmenters.unet_model import load_unet

        segmenter = UNetSegmenter(load_unet(Path(weights)), pieces)
    return segmenter if key_every in (None, 1) else KeyFrames(segmenter, key_every)
