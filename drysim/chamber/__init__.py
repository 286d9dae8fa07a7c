"""The validated description of a dryer. It knows nothing of OpenFOAM."""

from drysim.chamber.description import Chamber
from drysim.chamber.file import builtin_cases, load, save
from drysim.chamber.geometry import Geometry

__all__ = ["Chamber", "Geometry", "builtin_cases", "load", "save"]
