"""Simulated data with known truth, for tests and examples. None of it is a measurement."""

from drysim.synth.design import lab_chambers
from drysim.synth.lab import write_lab
from drysim.synth.rendering import Piece, Scene, Shot
from drysim.synth.series import timelapse, write_timelapse

__all__ = ["Piece", "Scene", "Shot", "lab_chambers", "timelapse", "write_lab", "write_timelapse"]
