"""What was measured in a real dryer: spot readings, logs and weighings, as people save them."""

from drysim.runs.measured.places import Place
from drysim.runs.measured.reading import Measurements, Series, read_measurements

__all__ = ["Measurements", "Place", "Series", "read_measurements"]
