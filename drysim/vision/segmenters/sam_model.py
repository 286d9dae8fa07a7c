"""Segment Anything's ViT-B on a CPU: loading it, embedding a photo once, and answering prompts.

References
----------
.. [1] Kirillov, A. et al. (2023). Segment Anything. arXiv:2304.02643. Second hand, from the README
   of its code.
"""

import hashlib
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from segment_anything import sam_model_registry
from segment_anything.modeling.image_encoder import window_partition, window_unpartition
from torch.nn import functional

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.cache import load_arrays, store_arrays
from drysim.vision.masks import Image
from drysim.vision.weights import mixed_precision, read_weights

SIDE = 1024
PATCH = 16
LOGIT_STRIDE = 4
CACHE_VERSION = 1
CACHE_ENTRIES = 500
"""At up to 2 MB each. The ones unused for longest go first."""

_HUB_TO_PACKAGE = (
    (r"^vision_encoder\.layers", "image_encoder.blocks"),
    (r"^vision_encoder", "image_encoder"),
    (r"patch_embed\.projection", "patch_embed.proj"),
    (r"neck\.conv1", "neck.0"),
    (r"neck\.layer_norm1", "neck.1"),
    (r"neck\.conv2", "neck.2"),
    (r"neck\.layer_norm2", "neck.3"),
    (r"mask_embed\.conv1", "mask_downscaling.0"),
    (r"mask_embed\.layer_norm1", "mask_downscaling.1"),
    (r"mask_embed\.conv2", "mask_downscaling.3"),
    (r"mask_embed\.layer_norm2", "mask_downscaling.4"),
    (r"mask_embed\.conv3", "mask_downscaling.6"),
    (r"upscale_conv1", "output_upscaling.0"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"upscale_conv2", "output_upscaling.3"),
    (r"\.layer_norm", ".norm"),
    (r"\.point_embed\.", ".point_embeddings."),
    (r"(mlps\.\d|prediction_head)\.layers\.0", r"\1.layers.1"),
    (r"\.proj_in", ".layers.0"),
    (r"\.proj_out", ".layers.2"),
    (r"^.*positional_embedding$", "prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
)


@lru_cache(maxsize=1)
def load_sam(path: Path) -> Any:
    """segment-anything's `vit_b`, from its own checkpoint or from the hub's file of it."""
    weights = read_weights(path)
    if "vision_encoder.pos_embed" in weights:
        for pattern, name in _HUB_TO_PACKAGE:
            weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    sam = sam_model_registry["vit_b"]()
    try:
        sam.load_state_dict(weights)
    except RuntimeError:
        raise InputError(
            f"{path} does not hold SAM ViT-B weights. Use sam_vit_b_01ec64.pth, or leave out "
            "--weights to download them."
        ) from None
    return sam.requires_grad_(False)


@dataclass(frozen=True)
class Embedding:
    """`tokens` (1, 256, rows, columns) of a photo resized to `shape`, one to each 16 pixels."""

    tokens: torch.Tensor
    shape: tuple[int, int]


class SamModel:
    """Embeddings are kept in `cache`, if one is given, under a hash of pixels and weights."""

    def __init__(self, weights: Path, cache: Path | None) -> None:
        self.sam, self._cache = load_sam(weights), cache
        sample = (p.flatten()[:256].numpy().tobytes() for p in self.sam.image_encoder.parameters())
        self._identity = b"".join(sample)
        self._positions = self.sam.prompt_encoder.get_dense_pe()

    def embed(self, image: Image) -> Embedding:
        scale = SIDE / max(image.shape[:2])
        rows, columns = (max(round(side * scale), 1) for side in image.shape[:2])
        smoothing = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        resized = cv2.resize(image, (columns, rows), interpolation=smoothing)
        return Embedding(self._tokens(resized).float(), (rows, columns))

    def _tokens(self, resized: Image) -> torch.Tensor:
        if self._cache is None:
            return self._encode(resized)
        key = hashlib.sha256(self._identity + repr(resized.shape).encode() + resized.tobytes())
        file = self._cache / f"v{CACHE_VERSION}-{key.hexdigest()[:32]}.npz"
        if stored := load_arrays(file):
            with suppress(OSError):
                os.utime(file)
            return torch.from_numpy(stored["tokens"])
        store_arrays(file, stored := {"tokens": self._encode(resized).numpy()})
        with suppress(OSError):
            entries = self._cache.glob(f"v*-{'[0-9a-f]' * 32}.*")
            by_use = sorted(entries, key=lambda entry: entry.stat().st_mtime)
            for old in by_use[:-CACHE_ENTRIES]:
                old.unlink()
        return torch.from_numpy(stored["tokens"])

    @torch.inference_mode()
    def _encode(self, resized: Image) -> torch.Tensor:
        """The package's encoder, less the padding to a square, which is 44 % of a 16:9 frame."""
        encoder = self.sam.image_encoder
        pixels = torch.from_numpy(resized).permute(2, 0, 1)
        pixels = (pixels - self.sam.pixel_mean) / self.sam.pixel_std
        pixels = functional.pad(pixels, (0, -pixels.shape[2] % PATCH, 0, -pixels.shape[1] % PATCH))
        x = encoder.patch_embed(pixels[None])
        rows, columns = x.shape[1:3]
        x = x + encoder.pos_embed[:, :rows, :columns]
        with mixed_precision():
            for block in encoder.blocks:
                if size := block.window_size:
                    windows, padded = window_partition(block.norm1(x), size)
                    attended = _attend(block.attn, windows)
                    x = x + window_unpartition(attended, size, padded, (rows, columns))
                else:
                    x = x + _attend(block.attn, block.norm1(x))
                x = x + block.mlp(block.norm2(x))
        return encoder.neck(x.permute(0, 3, 1, 2)).half().contiguous()

    @torch.inference_mode()
    def decode(
        self, embedding: Embedding, points: Array | None = None, boxes: Array | None = None
    ) -> tuple[Array, Array]:
        """Logits (prompt, 3, rows, columns), one to each 4 pixels, and their predicted IoU.

        Each prompt is a point (x, y) or a box (x0, y0, x1, y1), in the resized photo's pixels.
        """
        clicks = corners = None
        if points is not None:
            clicks = torch.tensor(points, dtype=torch.float32)[:, None], torch.ones(len(points), 1)
        if boxes is not None:
            corners = torch.tensor(boxes, dtype=torch.float32)
        sparse, dense = self.sam.prompt_encoder(points=clicks, boxes=corners, masks=None)
        rows, columns = embedding.tokens.shape[2:]
        # Not in bfloat16, which spoils the decoder's estimates of quality.
        logits, quality = self.sam.mask_decoder(
            image_embeddings=embedding.tokens,
            image_pe=self._positions[..., :rows, :columns],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense[..., :rows, :columns],
            multimask_output=True,
        )
        rows, columns = (int(np.ceil(side / LOGIT_STRIDE)) for side in embedding.shape)
        return logits[..., :rows, :columns].numpy(), quality.numpy()


def _attend(attention: Any, x: torch.Tensor) -> torch.Tensor:
    """The package's attention, through torch's fused kernel and for any size up to its own."""
    count, rows, columns, _ = x.shape
    heads = attention.qkv(x).reshape(count, rows * columns, 3, attention.num_heads, -1)
    query, key, value = heads.permute(2, 0, 3, 1, 4)

    def by_offset(table: torch.Tensor, size: int) -> torch.Tensor:
        place = torch.arange(size)
        return table[place[:, None] - place + len(table) // 2]

    grid = query.unflatten(2, (rows, columns))
    down = torch.einsum("bnhwc,hkc->bnhwk", grid, by_offset(attention.rel_pos_h, rows))
    across = torch.einsum("bnhwc,wkc->bnhwk", grid, by_offset(attention.rel_pos_w, columns))
    bias = down.contiguous()[..., None] + across.contiguous()[..., None, :]
    bias = bias.reshape(count, -1, rows * columns, rows * columns)
    mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask=bias)
    return attention.proj(mixed.transpose(1, 2).reshape(count, rows, columns, -1))
