"""Three ways to find the pieces in a frame, behind one interface."""

from collections.abc import Sequence
from pathlib import Path

from drysim.checks import check_choice, check_type
from drysim.errors import InputError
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
    """Make a segmenter for one series of frames.

    Parameters
    ----------
    name : {"colour", "sam", "unet"}
        "colour" finds what stands out from a tray of one colour. "sam" is Segment Anything [1]_,
        and "unet" a U-Net [2]_ from `train`; both need the extra `ml`.
    weights : str or Path, optional
        The UNet's file; or SAM's ViT-B checkpoint or name on the Hugging Face hub, by default
        "facebook/sam-vit-base".
    pieces : PieceFilter, optional
        The size and form that a piece may have.
    key_every : int, optional
        Segment afresh after this many frames, and carry the masks over those between. By default 24
        for SAM, and otherwise 1.
    points : sequence of (x, y)
        For SAM: a point on each piece that is wanted, in the first frame [px].
    boxes : sequence of Box
        For SAM: likewise, a rectangle around each. With neither, it finds the pieces itself.
    min_quality : float, optional
        For SAM: the least IoU that it must predict for a mask that it finds itself [-]. By default
        0.88.
    cache : Path or bool
        For SAM: a folder for embeddings, True for the user's cache folder, or False for none.

    Returns
    -------
    Segmenter
        Call it with each image, for a list of `Mask`.

    References
    ----------
    .. [1] Kirillov, A. et al. (2023). Segment Anything. arXiv:2304.02643. Second hand, from the
       README of its code.
    .. [2] Ronneberger, O., Fischer, P. and Brox, T. (2015). U-Net: Convolutional networks for
       biomedical image segmentation. arXiv:1505.04597. Second hand, from reference lists on GitHub.

    Examples
    --------
    >>> import numpy as np
    >>> from drysim import vision
    >>> y, x = np.indices((240, 320))
    >>> disc = np.hypot(x - 150, y - 100) < 40
    >>> image = np.where(disc[..., None], (230, 140, 30), 235).astype(np.uint8)
    >>> [mask.centre.round().tolist() for mask in make_segmenter("colour")(image)]
    [[150.0, 100.0]]
    """
    name = check_choice("segmenter", str(name).lower().replace("color", "colour"), SEGMENTERS)
    check_type("pieces", pieces := pieces or PieceFilter(), PieceFilter)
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

        segmenter = SamSegmenter(weights, pieces, min_quality, points, boxes, cache)
        key_every = SAM_KEY_EVERY if key_every is None else key_every
    else:
        if not weights:
            raise InputError("The unet segmenter needs --weights: a file from drysim vision train.")
        require_extra("ml", "The unet segmenter")
        from drysim.vision.segmenters.unet import UNetSegmenter
        from drysim.vision.segmenters.unet_model import load_unet

        segmenter = UNetSegmenter(load_unet(Path(weights)), pieces)
    return segmenter if key_every in (None, 1) else KeyFrames(segmenter, key_every)
