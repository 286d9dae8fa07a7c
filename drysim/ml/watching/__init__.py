"""Forecasts that follow a folder, a video or a camera while the pieces dry."""

from drysim.ml.watching.loop import Watch
from drysim.ml.watching.starting import watch

__all__ = ["Watch", "watch"]
