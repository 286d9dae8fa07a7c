"""Pieces from a trained UNet."""

from dataclasses import dataclass, field

import cv2
import numpy as np
import torch

from drysim.vision.masks import Image, Mask, check_image, rescaled, shrunk
from drysim.vision.segmenters.base import PieceFilter, without_crumbs
from drysim.vision.segmenters.splitting import separate
from drysim.vision.segmenters.unet_model import UNet
from drysim.vision.weights import mixed_precision


@dataclass(frozen=True)
class UNetSegmenter:
    network: UNet
    pieces: PieceFilter = field(default_factory=PieceFilter)

    def __call__(self, image: Image) -> list[Mask]:
        check_image(image)
        small = shrunk(image, self.network.size)
        with torch.inference_mode(), mixed_precision():
            logits = self.network(torch.from_numpy(np.ascontiguousarray(small))[None])[0].numpy()
        # The logits place an edge more finely than the network's pixels do.
        rows, columns = np.minimum(image.shape[:2], np.multiply(small.shape[:2], 2))
        foreground = cv2.resize(logits, (columns, rows)) > 0
        found = separate(foreground, max(self.pieces.min_area * foreground.size / 2, 4))
        found = without_crumbs([m for m in found if self.pieces.admits(m, foreground.shape)])
        return [rescaled(mask, foreground.shape, image.shape) for mask in found]
