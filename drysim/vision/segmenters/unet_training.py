"""Fitting a UNet to random crops of labelled photos."""

import time

import cv2
import numpy as np
import torch
from torch.nn import functional

from drysim.arrays import Array
from drysim.progress import Progress, Step
from drysim.training_loop import Steps, Trainer, cosine_schedule
from drysim.vision.masks import Image
from drysim.vision.segmenters.unet_model import UNet
from drysim.vision.weights import mixed_precision

_BATCH = 4
_CROP = 128
_DECODER_RATE = 2e-3
_ENCODER_RATE = {"vgg16": 1e-4, "vgg16-untrained": 1e-4, "plain": 2e-3}
"""VGG16 has no normalisation, so it keeps the paper's low rate even when untrained."""
_WARM_UP = 0.05


def fit_unet(
    network: UNet, examples: list[Image], steps: int, seconds: float, seed: int, progress: Progress
) -> list[float]:
    """Each step's loss: cross-entropy plus Dice. An example's fourth channel is its mask."""
    random, losses = np.random.default_rng(seed), list[float]()

    def until_done() -> Steps:
        along, started = 0.0, time.monotonic()
        while along < 1:
            chosen = random.integers(len(examples), size=_BATCH)
            batch = torch.from_numpy(np.stack([_random_crop(examples[i], random) for i in chosen]))
            with mixed_precision():
                logits = network(batch[..., :3])
            target, chance = batch[..., 3] / 255, logits.sigmoid()
            dice = (2 * (chance * target).sum() + 1) / (chance.sum() + target.sum() + 1)
            loss = functional.binary_cross_entropy_with_logits(logits, target) + 1 - dice
            yield loss, cosine_schedule(along, (along + 1 / steps) / _WARM_UP)
            losses.append(loss.item())
            along = max(len(losses) / steps, (time.monotonic() - started) / seconds)
            detail = f"step {len(losses)}, loss {np.mean(losses[-20:]):.3f}"
            progress(Step("Training", detail, along, 1))

    rates = {network.decoder: _DECODER_RATE, network.head: _DECODER_RATE}
    rates[network.features] = _ENCODER_RATE[network.variant]
    Trainer(network, rates).descend(until_done())
    return losses


def _random_crop(example: Image, random: np.random.Generator) -> Array:
    """A square from anywhere, turned, mirrored, scaled and lit at random."""
    centre = random.uniform(0, 1, 2) * example.shape[1::-1]
    move = cv2.getRotationMatrix2D(tuple(centre), random.uniform(0, 360), random.uniform(0.8, 1.25))
    move[:, 2] = move[:, 2] + _CROP / 2 - centre
    crop = cv2.warpAffine(example, move, (_CROP, _CROP), borderMode=cv2.BORDER_REFLECT)
    light = np.append(random.uniform(0.75, 1.2) * random.uniform(0.92, 1.08, 3), 1)
    return (crop[:, :: random.choice([1, -1])] * light).clip(0, 255).astype(np.float32)
