"""Grey-level co-occurrence inside a mask, and the six measures of the peel paper.

References
----------
.. [1] Haralick, R. M., Shanmugam, K. and Dinstein, I. (1973). Textural features for image
   classification. IEEE Transactions on Systems, Man, and Cybernetics SMC-3(6), 610-621. Second
   hand, from code on GitHub that cites it.
.. [2] "Prediction Method of Tangerine Peel Drying Moisture Ratio Based on KAN-BiLSTM and Multimodal
   Feature Fusion".
"""

from collections.abc import Sequence

import cv2
import numpy as np

from drysim.arrays import Array

LEVELS = 64
OFFSETS = ((0, 1), (1, 1), (1, 0), (1, -1))
"""(rows down, columns right) to the neighbour, for the four directions."""
MEASURES = ("mean", "contrast", "asm", "correlation", "entropy", "idm")


def cooccurrence(
    grey: Array,
    inside: Array | None = None,
    levels: int = LEVELS,
    offsets: Sequence[tuple[int, int]] = OFFSETS,
) -> Array:
    """Counts by offset, level and neighbour's level, of the pairs with both pixels `inside`.

    `grey` holds levels from 0 to `levels` - 1, and `levels` is at most 255.
    """
    grey = np.asarray(grey, dtype=np.uint8)
    if inside is not None:
        grey = np.where(inside, grey, np.uint8(levels))  # Past the histogram's last bin.
    rows, columns = grey.shape
    counts = np.zeros((len(offsets), levels, levels))
    for index, (down, right) in enumerate(offsets):
        first = grey[: rows - down, max(-right, 0) : columns - max(right, 0)]
        second = grey[down:, max(right, 0) : columns - max(-right, 0)]
        if first.size:
            counts[index] = cv2.calcHist(
                [first, second], [0, 1], None, [levels, levels], [0, levels, 0, levels]
            )
    return counts


def texture_measures(counts: Array) -> dict[str, float]:
    """Each measure of the symmetric, normalised matrices, averaged over the offsets.

    Entropy is in nats. A surface of one level has correlation 1.
    """
    counts = counts[counts.any(axis=(1, 2))]
    if not len(counts):
        return dict.fromkeys(MEASURES, np.nan)
    share = counts + counts.transpose(0, 2, 1)
    share /= share.sum(axis=(1, 2), keepdims=True)
    level = np.arange(share.shape[1], dtype=float)
    gap = ((level[:, None] - level) ** 2).ravel()
    marginal, flat = share.sum(axis=2), share.reshape(len(share), -1)
    mean, contrast = marginal @ level, flat @ gap
    variance = marginal @ level**2 - mean**2
    present = flat[flat > 0]
    return {
        "mean": mean.mean(),
        "contrast": contrast.mean(),
        "asm": present @ present / len(share),
        # In a symmetric matrix, contrast = 2 variance (1 - correlation).
        "correlation": np.mean(1 - contrast / (2 * np.maximum(variance, 1e-12))),
        "entropy": -(present @ np.log(present)) / len(share),
        "idm": np.mean(flat @ (1 / (1 + gap))),
    }
