"""Teaching a UNet to find pieces, within a time that suits a laptop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from drysim.checks import check_integer, check_number
from drysim.errors import InputError
from drysim.extras import require_extra
from drysim.progress import Progress, Step, silent
from drysim.vision.images import list_photos
from drysim.vision.labels import Labelled, checked_photos
from drysim.vision.masks import Image, paint, shrunk
from drysim.vision.scoring import score
from drysim.vision.segmenters import make_segmenter
from drysim.vision.weights import UNET_FILE

MAX_TRAINING_PIXELS = 1_500_000_000
"""Of all photos once shrunk. They are held in memory, at 4 bytes each."""


@dataclass(frozen=True)
class Training:
    """A trained UNet's file and how it came about, from `train`.

    Attributes
    ----------
    path : Path
        The file, for ``make_segmenter("unet", weights=path)``.
    about : dict
        `variant`, `size`, `photos`, `steps`, `seconds`, `seed` and the final `loss`.
    losses : list of float
        Each step's cross-entropy plus Dice loss [-].
    validation : dict or None
        `Score.summary` on the validation photos, if there were any.
    """

    path: Path
    about: dict[str, Any]
    losses: list[float]
    validation: dict[str, Any] | None

    def summary(self) -> dict[str, Any]:
        """The training as plain values, fit for JSON.

        Returns
        -------
        dict
            The `model`'s file, all of `about`, and `validation`.
        """
        return {"model": str(self.path), **self.about, "validation": self.validation}


def sam_labelled(
    photos: str | Path, most: int = 20, weights: str | Path | None = None
) -> list[Labelled]:
    """Choose photos for Segment Anything to label. Their masks are model-labelled.

    Parameters
    ----------
    photos : str or Path
        A folder of photos.
    most : int
        How many to choose at most, spread evenly through the folder.
    weights : str or Path, optional
        SAM's, as in `make_segmenter`.

    Returns
    -------
    list of Labelled
        SAM runs on each when it is read.
    """
    if not Path(photos).is_dir():
        raise InputError(f"{photos} is not a folder. Give the folder of photos.")
    most = check_integer("The count of photos for SAM", most, 1)
    files = list_photos(Path(photos))
    chosen = np.unique(np.linspace(0, len(files) - 1, min(most, len(files))).round().astype(int))
    sam = make_segmenter("sam", weights=weights, key_every=1)
    return [Labelled(files[index], sam) for index in chosen]


def hold_out(photos: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Set every fifth photo aside for validation, from the third on.

    Parameters
    ----------
    photos : sequence of Labelled
        From `read_labelled` or `sam_labelled`.

    Returns
    -------
    training : list of Labelled
        The others.
    validation : list of Labelled
        Empty with under three photos.
    """
    photos = checked_photos(photos)
    return [p for i, p in enumerate(photos) if i % 5 != 2], photos[2::5]


def train(
    photos: Sequence[Labelled],
    out: str | Path,
    *,
    validation: Sequence[Labelled] = (),
    variant: str = "vgg16",
    size: int = 512,
    steps: int = 400,
    minutes: float = 10.0,
    encoder_weights: str | Path | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> Training:
    """Train a U-Net to find pieces, as in the tangerine-peel study, and write its file.

    Training ends after `steps` or `minutes`, whichever comes first. It needs the extra `ml`.

    Parameters
    ----------
    photos : sequence of Labelled
        To learn from.
    out : str or Path
        The model's file, ending in .safetensors.
    validation : sequence of Labelled
        To score on. The last weights are kept, so these choose nothing and score fairly.
    variant : {"vgg16", "vgg16-untrained", "plain"}
        The encoder: VGG16 pretrained on ImageNet, the same untrained, or a plain U-Net's.
    size : int
        Photos are shrunk to this longer side, from 64 to 2048 [px].
    steps : int
        The most mini-batches to learn from, each of four random crops.
    minutes : float
        The most time to take over those [min].
    encoder_weights : str or Path, optional
        VGG16's checkpoint. By default it is downloaded from the Hugging Face hub.
    seed : int
        Of the first weights and the crops.
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Training
        The file, the losses and the scores.

    References
    ----------
    .. [1] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and
       Multimodal Feature Fusion".
    .. [2] Ronneberger, O., Fischer, P. and Brox, T. (2015). U-Net: Convolutional networks for
       biomedical image segmentation. arXiv:1505.04597. Second hand, from reference lists on GitHub.
    .. [3] Very Deep Convolutional Networks for Large-Scale Image Recognition. arXiv:1409.1556.
       Second hand, from timm.
    """
    out = Path(out)
    steps, seed = check_integer("--steps", steps, 1), check_integer("--seed", seed, 0, 2**32 - 1)
    minutes = check_number("--minutes", minutes, 0, above=True)
    photos, validation = checked_photos(photos), checked_photos(validation, least=0)
    if out.suffix.lower() != ".safetensors":
        raise InputError(f"Cannot write to '{out}'. Name a file ending in .safetensors.")
    out = UNET_FILE.kind.check(out, [encoder_weights])
    if shared := {p.photo.resolve() for p in photos} & {p.photo.resolve() for p in validation}:
        raise InputError(f"{shared.pop()} is given for both training and validation. Keep one.")
    require_extra("ml", "Training")
    from drysim.training_loop import seeded
    from drysim.vision.segmenters.unet import UNetSegmenter
    from drysim.vision.segmenters.unet_model import UNet, save_unet
    from drysim.vision.segmenters.unet_training import fit_unet

    with seeded(seed):
        network = UNet(variant, size)
    if network.variant == "vgg16":
        network.load_pretrained_encoder(encoder_weights)
    examples = _read_examples(photos, size, progress)
    started = time.monotonic()
    losses = fit_unet(network, examples, steps, 60 * minutes, seed, progress)
    about = {
        "variant": network.variant,
        "size": network.size,
        "photos": len(photos),
        "steps": len(losses),
        "seconds": round(time.monotonic() - started, 1),
        "seed": seed,
        "loss": float(np.mean(losses[-20:])),
    }
    save_unet(network.eval(), out, about)
    scored = score(validation, UNetSegmenter(network), progress=progress) if validation else None
    return Training(out, about, losses, scored.summary() if scored else None)


def _read_examples(photos: Sequence[Labelled], size: int, progress: Progress) -> list[Image]:
    """Each photo shrunk, with the share of each pixel that is piece as a fourth channel."""
    if len(photos) * size**2 > MAX_TRAINING_PIXELS:
        most = MAX_TRAINING_PIXELS // size**2
        raise InputError(f"At size {size} the limit is {most:,} photos. Lower --size.")
    examples = []
    for done, photo in enumerate(photos):
        progress(Step("Reading labels", photo.photo.name, done, len(photos)))
        image, masks = photo.read()
        labels = paint(masks, image.shape).astype(np.uint16)
        # A gap where two pieces meet teaches the network to part them.
        gap = np.ones((2 * max(round(max(image.shape) / size), 1) + 1,) * 2, np.uint8)
        alone = cv2.dilate(labels, gap) - 1 == cv2.erode(labels - 1, gap)
        target = ((labels > 0) & alone).view(np.uint8) * np.uint8(255)
        examples.append(np.dstack([shrunk(image, size), shrunk(target, size)]))
    if not any(example[..., 3].any() for example in examples):
        raise InputError(
            "The labels show no piece in any photo. Pieces must not be black in masks."
        )
    return examples
