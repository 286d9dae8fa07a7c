"""Airflow, tray regions and drying kinetics for tray dryers.

Each package, and each name in it, is loaded on first use. A package's `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
