"""How a piece has looked so far, in a few numbers whose meaning and cost are the same at any frame
rate."""

from collections.abc import Callable

import numpy as np

from drysim.arrays import Array, Index
from drysim.ml.experiment import Experiment

Reader = Callable[[Index, Index], Array]
"""From pieces and a frame of each, to those frames' features."""

PARTS = 4
_POINTS_IN_A_PART = 8
_POINTS = PARTS * _POINTS_IN_A_PART
_ALONG = np.r_[0, (np.arange(_POINTS) + 0.5) / _POINTS, 1]
_AVERAGES = np.eye(PARTS + 2).repeat([1, *[_POINTS_IN_A_PART] * PARTS, 1], axis=1)
_AVERAGES /= _AVERAGES.sum(axis=1, keepdims=True)
_AT_ONCE = 4096


def courses(experiment: Experiment, read: Reader, piece: Index, first: Index, last: Index) -> Array:
    """By query, point and feature, from the frames `first` to `last` of each one's piece.

    The points are the first frame, the mean over each of `PARTS` equal times, and the last frame.
    Values change linearly between frames, and one that is missing counts as the mean of the rest.
    """
    time, own = experiment["frame_time"], piece[:, None]
    begin, end = time[piece, first][:, None], time[piece, last][:, None]
    at = begin + (end - begin) * _ALONG
    before = np.minimum(experiment.latest_frame(own, at), last[:, None])
    after = np.minimum(before + 1, last[:, None])
    share = (at - time[own, before]) / np.maximum(time[own, after] - time[own, before], 1e-3)
    cells, wanted = own * time.shape[1] + np.array([before, after]), np.zeros(time.size, bool)
    wanted[cells] = True
    distinct = np.flatnonzero(wanted)
    looks, row = read(*np.divmod(distinct, time.shape[1])), np.empty(time.size, np.intp)
    row[distinct] = np.arange(len(distinct))
    parts = []
    for start in range(0, len(piece), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        earlier, later = looks[row[cells[:, rows]]]
        values = earlier + share[rows, :, None] * (later - earlier)
        if np.isnan(values).any():
            known = np.ma.masked_invalid(values)
            values = np.where(known.mask, known.mean(axis=1, keepdims=True).filled(np.nan), values)
        parts.append(_AVERAGES @ values)
    return np.concatenate(parts)


def course_sd(course: Array) -> Array:
    """By query and feature: how much it has moved."""
    return course.std(axis=1)


def described(course: Array, least_sd: Array) -> Array:
    """By query, feature and number: where it began and is, how far it moved, and by what path.

    Pieces differ in how much they shrink or darken in all, whatever their rate. The rate shows in
    the path's shape, so that is given free of its size.
    """
    sd = (course_sd(course) + least_sd)[:, None]
    path = (course - course.mean(axis=1, keepdims=True)) / sd
    first, last = course[:, :1], course[:, -1:]
    numbers = [first, last, last - first, np.log(sd), path]
    return np.concatenate(numbers, axis=1).transpose(0, 2, 1)
