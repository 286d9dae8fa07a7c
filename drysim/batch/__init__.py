"""A drying batch from an air response, materials and a schedule."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from drysim.batch.calibration import Weighings, calibrate_diffusion, in_steady_air
from drysim.batch.corrections import Calibration
from drysim.batch.dryer import Dryer
from drysim.batch.load import Load, Product
from drysim.batch.result import Batch
from drysim.batch.schedule import Schedule

if TYPE_CHECKING:
    from drysim.batch.calibrating import CalibrationFit, calibrate

__all__ = [
    "Batch",
    "Calibration",
    "CalibrationFit",
    "Dryer",
    "Load",
    "Product",
    "Schedule",
    "Weighings",
    "calibrate",
    "calibrate_diffusion",
    "in_steady_air",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that a plain batch does not pay for the readers of tables.
    if name in ("CalibrationFit", "calibrate"):
        return getattr(import_module("drysim.batch.calibrating"), name)
    raise AttributeError(f"module 'drysim.batch' has no attribute {name!r}")
