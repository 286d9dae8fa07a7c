"""Teaching a UNet to find pieces, within a time that suits a laptop."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.extras import require_extra
from drysim.progress import Progress, Step, silent
from drysim.vision.images import list_photos
from drysim.vision.labels import Labelled
from drysim.vision.masks import Image, paint, shrunk
from drysim.vision.scoring import score
from drysim.vision.segmenters import make_segmenter
from drysim.vision.weights import UNET_FILE, mixed_precision

if TYPE_CHECKING:
    from drysim.vision.segmenters.unet_model import UNet

MAX_TRAINING_PIXELS = 1_500_000_000
"""Of all photos once shrunk. They are held in memory, at 4 bytes each."""
_BATCH = 4
_CROP = 128
_DECODER_RATE = 2e-3
_PRETRAINED_RATE = 1e-4
_UNTRAINED_RATE = {"vgg16-untrained": 1e-4, "plain": 2e-3}
"""VGG16 has no normalisation, so it keeps the paper's low rate."""
_WARM_UP = 0.05


@dataclass(frozen=True)
class Training:
    """A model's file, how it was trained, and its scores on the photos held out, if any were."""

    path: Path
    about: dict[str, Any]
    losses: list[float]
    validation: dict[str, Any] | None

    def summary(self) -> dict[str, Any]:
        return {"model": str(self.path), **self.about, "validation": self.validation}


def sam_labelled(
    photos: str | Path, most: int = 20, weights: str | Path | None = None
) -> list[Labelled]:
    """Up to `most` photos, spread evenly through a folder, each to be labelled by SAM."""
    if not Path(photos).is_dir():
        raise InputError(f"{photos} is not a folder. Give the folder of photos.")
    if most < 1:
        raise InputError(f"SAM needs 1 photo or more to label, not {most}.")
    files = list_photos(Path(photos))
    chosen = np.unique(np.linspace(0, len(files) - 1, min(most, len(files))).round().astype(int))
    sam = make_segmenter("sam", weights=weights, key_every=1)
    return [Labelled(files[index], sam) for index in chosen]


def hold_out(photos: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Every fifth photo for validation, and the others for training."""
    return [p for i, p in enumerate(photos) if i % 5 != 2], list(photos[2::5])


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
    """Train for `steps` or `minutes`, whichever ends first, and write the model to `out`.

    The last weights are kept, so the `validation` photos choose nothing and score fairly.
    """
    out = Path(out)
    if steps < 1 or not minutes > 0 or not 0 <= seed < 2**32:
        raise InputError("--steps and --minutes must be above 0, and --seed from 0 to 4294967295.")
    if out.suffix.lower() != ".safetensors":
        raise InputError(f"Cannot write to '{out}'. Name a file ending in .safetensors.")
    out = UNET_FILE.kind.check(out, [encoder_weights])
    if shared := {p.photo.resolve() for p in photos} & {p.photo.resolve() for p in validation}:
        raise InputError(f"{shared.pop()} is given for both training and validation. Keep one.")
    require_extra("ml", "Training")
    import torch

    from drysim.vision.segmenters.unet import UNetSegmenter
    from drysim.vision.segmenters.unet_model import UNet, save_unet

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = UNet(variant, size)
    if variant == "vgg16":
        network.load_pretrained_encoder(encoder_weights)
    examples = _read_examples(photos, size, progress)
    started = time.monotonic()
    losses = _optimise(network, examples, steps, 60 * minutes, seed, progress)
    about = {
        "variant": variant,
        "size": size,
        "photos": len(photos),
        "steps": len(losses),
        "seconds": round(time.monotonic() - started, 1),
        "seed": seed,
        "loss": float(np.mean(losses[-20:])),
    }
    save_unet(network.eval(), out, about)
    if not validation:
        return Training(out, about, losses, None)
    held_out = score(validation, UNetSegmenter(network), progress=progress)
    return Training(out, about, losses, held_out.summary())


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


def _optimise(
    network: "UNet",
    examples: list[Image],
    steps: int,
    seconds: float,
    seed: int,
    progress: Progress,
) -> list[float]:
    import torch
    from torch.nn import functional

    rates = _UNTRAINED_RATE.get(network.variant, _PRETRAINED_RATE), _DECODER_RATE
    parts = (
        network.features.parameters(),
        [*network.decoder.parameters(), *network.head.parameters()],
    )
    optimiser = torch.optim.Adam([{"params": part} for part in parts], fused=True)
    random, started = np.random.default_rng(seed), time.monotonic()
    losses: list[float] = []
    along = 0.0
    while along < 1:
        pace = min((along + 1 / steps) / _WARM_UP, 1) * (1 + np.cos(np.pi * along)) / 2
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = float(rate * pace)
        chosen = random.integers(len(examples), size=_BATCH)
        batch = torch.from_numpy(np.stack([_random_crop(examples[i], random) for i in chosen]))
        with mixed_precision():
            logits = network(batch[..., :3])
        target, chance = batch[..., 3] / 255, logits.sigmoid()
        dice = (2 * (chance * target).sum() + 1) / (chance.sum() + target.sum() + 1)
        loss = functional.binary_cross_entropy_with_logits(logits, target) + 1 - dice
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        along = max(len(losses) / steps, (time.monotonic() - started) / seconds)
        progress(
            Step("Training", f"step {len(losses)}, loss {np.mean(losses[-20:]):.3f}", along, 1)
        )
    return losses


def _random_crop(example: Image, random: np.random.Generator) -> Array:
    """A square from anywhere, turned, mirrored, scaled and lit at random."""
    centre = random.uniform(0, 1, 2) * example.shape[1::-1]
    move = cv2.getRotationMatrix2D(tuple(centre), random.uniform(0, 360), random.uniform(0.8, 1.25))
    move[:, 2] = move[:, 2] + _CROP / 2 - centre
    crop = cv2.warpAffine(example, move, (_CROP, _CROP), borderMode=cv2.BORDER_REFLECT)
    light = np.append(random.uniform(0.75, 1.2) * random.uniform(0.92, 1.08, 3), 1)
    return (crop[:, :: random.choice([1, -1])] * light).clip(0, 255).astype(np.float32)
