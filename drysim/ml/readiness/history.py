"""How a piece has looked so far, in a few numbers that do not depend on the frame rate."""

import numpy as np

from drysim.ml.experiment.dataset import Array, Index

PARTS = 4


def carried_forward(looks: Array, time: Array) -> Array:
    """By piece, frame and feature. A value that is missing in a frame is the one before it."""
    if not (missing := np.isnan(looks))[np.isfinite(time)].any():
        return looks
    frames = np.where(missing, 0, np.arange(looks.shape[1])[:, None])
    return np.take_along_axis(looks, np.maximum.accumulate(frames, axis=1), axis=1)


def histories(looks: Array, time: Array, piece: Index, first: Index, last: Index) -> Array:
    """By question, feature and number, from the frames `first` to `last` of each one's piece.

    The numbers are the mean over that time, and how far from it lie the first frame, the mean of
    each of `PARTS` equal parts, and the last frame. Values change linearly between frames.
    """
    areas = np.diff(time)[..., None] * (looks[:, 1:] + looks[:, :-1]) / 2
    integral = np.concatenate([np.zeros_like(looks[:, :1]), areas.cumsum(axis=1)], axis=1)
    begin, span = time[piece, first], time[piece, last] - time[piece, first]
    edges = begin[:, None] + span[:, None] * (np.arange(PARTS + 1) / PARTS)
    # Complex numbers sort by their real part first, so one search serves every piece.
    keys = np.empty(time.shape, complex)
    keys.real, keys.imag = np.arange(len(time))[:, None], np.where(np.isnan(time), np.inf, time)
    own, newest = piece[:, None], last[:, None]
    before = np.searchsorted(keys.ravel(), own + 1j * edges, "right") - own * time.shape[1] - 1
    before = np.minimum(before, newest)
    after = np.minimum(before + 1, newest)
    into, gap = edges - time[own, before], time[own, after] - time[own, before]
    rise = (looks[own, after] - looks[own, before]) * (into / np.maximum(gap, 1e-3))[..., None]
    up_to = integral[own, before] + into[..., None] * (looks[own, before] + rise / 2)
    oldest, latest = looks[piece, first][:, None], looks[piece, last][:, None]
    length = (span / PARTS)[:, None, None]
    parts = np.where(length > 1e-3, np.diff(up_to, axis=1) / np.maximum(length, 1e-3), latest)
    mean = parts.mean(axis=1, keepdims=True)
    numbers = np.concatenate([mean, oldest - mean, parts - mean, latest - mean], axis=1)
    return numbers.transpose(0, 2, 1)
