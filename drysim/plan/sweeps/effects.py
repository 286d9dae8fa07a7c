"""What each setting does to a figure, with the other settings' effects taken out.

A figure is fitted as a sum with one term for each setting: a value for each level, or a parabola
over a sampled range. On a whole grid that gives the plain mean at each level, and unlike that mean
it is not misled by missing designs or by a hypercube's chance pairings.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from drysim.arrays import Array
from drysim.plan.sweeps.designs import Design
from drysim.plan.sweeps.metrics import OBJECTIVES
from drysim.plan.sweeps.settings import Setting

_CURVE_POINTS = 9


def main_effects(
    settings: Sequence[Setting], designs: Sequence[Design], data: xr.Dataset, *, is_grid: bool
) -> dict[str, Any]:
    """By objective, the share of the variance that the sum explains and each setting's curve.
    An objective is left out if too few designs have its figure to tell the settings apart."""
    sampled = np.array([design.positions is not None for design in designs])
    positions = np.array([d.positions or (0,) * len(settings) for d in designs], dtype=float)
    effects = {}
    for objective, name in OBJECTIVES.items():
        used = sampled & (data["status"].values == "ok") & np.isfinite(data[name].values)
        # A parabola needs designs to spare, or it would follow the noise.
        degree = 2 if used.sum() >= 4 * len(settings) + 1 else 1
        degrees = [degree if setting.is_range and not is_grid else 0 for setting in settings]
        if fitted := _fitted(settings, degrees, positions[used], data[name].values[used]):
            effects[objective] = fitted
    return effects


def _fitted(
    settings: Sequence[Setting], degrees: list[int], positions: Array, values: Array
) -> dict[str, Any] | None:
    if len(values) < 2:
        return None
    terms = [_terms(at, at, degree) for at, degree in zip(positions.T, degrees, strict=True)]
    matrix, centred = np.hstack(terms), values - values.mean()
    weights, _, rank, _ = np.linalg.lstsq(matrix, centred)
    if rank < matrix.shape[1]:
        return None
    curves, start = {}, 0
    for setting, at, degree in zip(settings, positions.T, degrees, strict=True):
        points = np.unique(at)
        if degree and len(points) > _CURVE_POINTS:
            points = np.linspace(at.min(), at.max(), _CURVE_POINTS)
        own = _terms(points, at, degree)
        curve = values.mean() + own @ weights[start : start + own.shape[1]]
        start += own.shape[1]
        shown = [setting.shown(point) for point in points.tolist()]
        column = next(iter(shown[0]))
        curves[setting.name] = {
            "column": column,
            "is_range": setting.is_range,
            "at": [row[column] for row in shown],
            "mean": curve.tolist(),
        }
    left = np.sum((centred - matrix @ weights) ** 2) / max(np.sum(centred**2), 1e-30)
    return {"explained": 1 - float(left), "settings": curves}


def _terms(points: Array, seen: Array, degree: int) -> Array:
    """A setting's columns at `points`, each with a mean of zero over the designs `seen`."""
    levels = np.unique(seen)

    def columns(at: Array) -> Array:
        if degree:
            return at[:, None] ** np.arange(1, min(degree, len(levels) - 1) + 1)
        return (at[:, None] == levels[1:]).astype(float)

    return columns(points) - columns(seen).mean(axis=0)
