"""Pure functions of numbers or arrays, in SI units: moist air, moisture, transfer and rates."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
