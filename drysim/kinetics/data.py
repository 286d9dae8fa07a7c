"""The points of a fit, and the starts of samples that were not weighed at time 0."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from drysim.arrays import Array, Index
from drysim.checks import check_numbers
from drysim.errors import InputError
from drysim.kinetics.curves import Curve, start_offset
from drysim.kinetics.search import block_means, drying_time
from drysim.kinetics.uncertainty import Linearised

MAX_FITTED_POINTS = 4000
"""A longer curve is fitted through this many block means. Its statistics still use every row."""


@dataclass(frozen=True)
class LateStart:
    """Of a sample whose value + offset is an unknown multiple, its start, of ratio + offset."""

    first: float
    offset: float = 0.0
    bias: float = 0.0
    """As `Curve.start_bias`."""

    @property
    def least(self) -> float:
        """The start at which the first weighing is a ratio of 1."""
        return (self.first + self.offset) / (1 + self.offset)


def late_starts(curves: Sequence[Curve]) -> dict[int, LateStart]:
    return {
        index: LateStart(float(curve.fitted_ratio[0]), start_offset(curve), curve.start_bias)
        for index, curve in enumerate(curves)
        if curve.free_start
    }


@dataclass(frozen=True)
class Data:
    """Points, and the rows of each sample among them, in order of time."""

    time: Array
    values: Array
    samples: tuple[Index, ...]
    normalised: bool = False
    """Whether each sample's values were divided by the first of them."""
    late: Mapping[int, LateStart] = field(default_factory=dict)
    """By the sample's position."""

    @classmethod
    def of(
        cls,
        time: ArrayLike,
        values: ArrayLike,
        replicate: ArrayLike | None = None,
        normalised: bool = False,
        free_start: bool = False,
    ) -> "Data":
        """Checked, and sorted by time."""
        x, y = (check_numbers(*each, missing=True) for each in [("time", time), ("values", values)])
        labels = None if replicate is None else np.asarray(replicate)
        if x.ndim != 1 or x.shape != y.shape or (labels is not None and labels.shape != x.shape):
            raise InputError("Times, values and any replicate labels must be lists of one length.")
        if (missing := ~np.isfinite(x + y)).any():
            raise InputError(f"Point {missing.argmax()} is not a number. Leave it out.")
        order = np.argsort(x, kind="stable")
        x, y = x[order], y[order]
        if len(x) < 2 or x[0] == x[-1] or y.min() == y.max():
            raise InputError("A fit needs at least two different times and two different values.")
        if x[0] < 0:
            raise InputError(f"Time {x[0]:g} is negative. Count time from the start of drying.")
        samples: tuple[Index, ...] = (np.arange(len(x)),)
        if labels is not None:
            samples = tuple(np.flatnonzero(labels[order] == one) for one in np.unique(labels))
        firsts = enumerate(rows[0] for rows in samples)
        late = {index: LateStart(y[row]) for index, row in firsts if free_start and x[row]}
        return cls(x, y, samples, normalised and not late, late)

    @classmethod
    def of_curves(cls, curves: Sequence[Curve], time_unit: float = 1) -> "Data":
        """Replicates, with time in units of `time_unit` seconds."""
        data = cls.of(
            np.concatenate([curve.time for curve in curves]) / time_unit,
            np.concatenate([curve.fitted_ratio for curve in curves]),
            np.repeat(np.arange(len(curves)), [len(curve.time) for curve in curves]),
            all(curve.normalised for curve in curves),
        )
        return replace(data, late=late_starts(curves))

    @cached_property
    def thinned(self) -> "Data":
        if len(self.time) <= MAX_FITTED_POINTS:
            return self
        share = MAX_FITTED_POINTS / len(self.time)
        parts = [
            block_means(np.stack([self.time[r], self.values[r]]), math.ceil(share * len(r)))
            for r in self.samples
        ]
        labels = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
        time, values = np.concatenate(parts, axis=1)
        return replace(Data.of(time, values, labels, self.normalised), late=self.late)

    @cached_property
    def drying_time(self) -> float:
        return drying_time(self.time, self.values)

    def starts(self, ratio: Array) -> dict[int, float]:
        """Each late sample's least-squares start for a model's `ratio` at these points."""
        found = {}
        for index, late in self.late.items():
            rows = self.samples[index]
            shape, weighed = ratio[rows] + late.offset, self.values[rows] + late.offset
            with np.errstate(all="ignore"):
                found[index] = float(np.maximum(shape @ weighed / (shape @ shape), late.least))
        return found

    def scaled(self, values: Array, factors: Mapping[int, float]) -> Array:
        """`values` with each late sample's start multiplied by its factor."""
        values = values.copy() if factors else values
        for index, factor in factors.items():
            rows, offset = self.samples[index], self.late[index].offset
            values[rows] = factor * (values[rows] + offset) - offset
        return values

    def as_ratios(self, starts: Mapping[int, float], factor: float = 1.0) -> "Data":
        """With the late starts taken as known, at `factor` times these values."""
        values = self.scaled(self.values, {i: 1 / (factor * start) for i, start in starts.items()})
        return replace(self, values=values, late={})

    @property
    def start_bias(self) -> float:
        return float(np.mean([late.bias for late in self.late.values()] or 0))

    @property
    def start_offset(self) -> float:
        return max((late.offset for late in self.late.values()), default=0)

    def without_bias(self) -> "Data":
        return replace(self, late={i: replace(late, bias=0) for i, late in self.late.items()})

    def residuals(self, ratio: Array) -> Array:
        return self.values - self.scaled(ratio, self.starts(ratio))

    def linearised(self, ratio: Array, jacobian: Array) -> Linearised:
        """A fit near its optimum, with the starts eliminated as in variable projection."""
        jacobian, by_start, slopes = jacobian.copy(), np.zeros(len(ratio)), []
        with np.errstate(all="ignore"):
            for index, start in self.starts(ratio).items():
                rows = self.samples[index]
                column = by_start[rows] = start * (ratio[rows] + self.late[index].offset)
                slopes.append(start * column @ jacobian[rows] / (column @ column))
                jacobian[rows] = start * jacobian[rows] - np.outer(column, slopes[-1])
        late = (by_start, np.mean(slopes, axis=0)) if slopes else None
        shared = ratio if self.normalised else None
        residuals = self.residuals(ratio)
        return Linearised(jacobian, residuals, self.samples, shared, late, self.start_bias)
