"""The optional libraries: which are missing, and how to add them. Nothing here imports one."""

import shlex
import sys
from importlib.util import find_spec

from drysim.errors import DrysimError

EXTRAS = {
    "ml": {
        "torch": "torch",
        "torchvision": "torchvision",
        "timm": "timm",
        "segment_anything": "segment-anything",
        "safetensors": "safetensors",
        "huggingface_hub": "huggingface-hub",
        "sklearn": "scikit-learn",
    },
    "cluster": {"distributed": "dask[distributed]"},
}
"""Each extra's modules, and the names that they are installed by."""


def missing(extra: str) -> list[str]:
    return [library for module, library in EXTRAS[extra].items() if find_spec(module) is None]


def install_command(extra: str) -> str:
    # The libraries and not "drysim[extra]": drysim is on no index, and its clone may be gone.
    return shlex.join([sys.executable, "-m", "pip", "install", *missing(extra)])


def require_extra(extra: str, purpose: str) -> None:
    if missing(extra):
        raise DrysimError(
            f"{purpose} needs the extra '{extra}'. To add it, run: {install_command(extra)}"
        )
