"""Forecasts that follow a folder, a video or a camera while the pieces dry."""

from drysim.live.loop import Watch
from drysim.live.setup import watch

__all__ = ["Watch", "watch"]
