"""What was measured in a real dryer: spot readings, logs and weighings, as people save them."""

from drysim.measurements.places import Place
from drysim.measurements.series import Measurements, Series, read_measurements

__all__ = ["Measurements", "Place", "Series", "read_measurements"]
