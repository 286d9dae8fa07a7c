"""Airflow, tray regions and drying kinetics for tray dryers."""

from importlib import import_module
from typing import Any

from drysim.errors import DrysimError, InputError

__version__ = "0.1.0"
__all__ = ["DrysimError", "InputError", "__version__"]

_SUBPACKAGES = (
    "air",
    "batch",
    "plan",
    "cfd",
    "chamber",
    "kinetics",
    "ml",
    "regions",
    "report",
    "runs",
    "synth",
    "vision",
)
_FROM_BATCH = ("Dryer", "Load", "Schedule")


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `drysim --help` does not pay for numpy.
    if name in _SUBPACKAGES:
        return import_module(f"drysim.{name}")
    if name in _FROM_BATCH:
        return getattr(import_module("drysim.batch"), name)
    raise AttributeError(f"module 'drysim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES, *_FROM_BATCH]
