"""A chamber's steady airflow and temperature: solved, imported, checked and exported.

The modules here are the workflows. Below them, `openfoam` solves a meshed chamber, `importers`
reads other programs' results, `influence` turns a flow into the coefficients that a batch runs on,
and `results` holds flows, datasets and the `Run` that opens them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
