"""Figures, tables and self-contained HTML pages: a part for each feature, on one kit."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
