"""Boxes, rectangles and discs that are aligned with the axes. Lengths are in m."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

AXES = "xyz"
TOLERANCE = 1e-6

Vector = tuple[float, ...]


@dataclass(frozen=True)
class Shape:
    """A box. With no extent along one axis it is a sheet, and a round sheet is a disc."""

    name: str
    low: Vector
    high: Vector
    round: bool = False

    @property
    def extent(self) -> NDArray[np.float64]:
        return np.subtract(self.high, self.low)

    @property
    def centre(self) -> NDArray[np.float64]:
        return np.add(self.low, self.high) / 2

    @property
    def flat_axes(self) -> list[int]:
        return [axis for axis in range(3) if self.extent[axis] < TOLERANCE]

    @property
    def normal(self) -> int:
        return self.flat_axes[0]

    @property
    def in_plane(self) -> list[int]:
        return [axis for axis in range(3) if axis != self.normal]

    @property
    def area(self) -> float:
        return float(self.extent[self.in_plane].prod()) * (math.pi / 4 if self.round else 1)

    def spanning(self, axis: int, low: float, high: float) -> "Shape":
        """This shape with other bounds along one axis."""
        return replace(
            self,
            low=(*self.low[:axis], low, *self.low[axis + 1 :]),
            high=(*self.high[:axis], high, *self.high[axis + 1 :]),
        )

    def holds(self, point: ArrayLike) -> bool:
        inside = np.abs(np.asarray(point) - self.centre) <= self.extent / 2 + TOLERANCE
        return bool(inside.all())

    def encloses(self, other: "Shape") -> bool:
        return self.holds(other.low) and self.holds(other.high)

    def overlaps(self, other: "Shape") -> bool:
        """Whether the two cut into each other. Touching is not overlapping."""
        shared_plane = set(self.flat_axes) & set(other.flat_axes)
        apart = np.abs(self.centre - other.centre)
        reach = (self.extent + other.extent) / 2
        for axis in range(3):
            if apart[axis] > reach[axis] + (TOLERANCE if axis in shared_plane else -TOLERANCE):
                return False
        if self.round and other.round and shared_plane:
            return math.hypot(*apart) < reach.max() - TOLERANCE
        for disc, box in ((self, other), (other, self)):
            if disc.round:
                nearest = np.clip(disc.centre, box.low, box.high)
                return math.dist(nearest, disc.centre) < disc.extent.max() / 2 - TOLERANCE
        return True


def hull(name: str, shapes: list[Shape]) -> Shape:
    """The smallest box around `shapes`."""
    corners = np.array([corner for shape in shapes for corner in (shape.low, shape.high)])
    return Shape(name, tuple(corners.min(axis=0).tolist()), tuple(corners.max(axis=0).tolist()))


def metres(millimetres: float) -> float:
    # Rounded, so that edges which the user meant to coincide are equal.
    return round(millimetres / 1000, 6)


def in_mm(point: ArrayLike) -> str:
    return "(" + ", ".join(f"{value * 1000:.0f}" for value in np.asarray(point)) + ") mm"
