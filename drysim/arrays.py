"""The array types that annotations share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""Of floats, in double precision except in images."""
Index = NDArray[np.intp]
