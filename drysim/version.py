"""The version of drysim."""

__version__ = "0.1.0"
