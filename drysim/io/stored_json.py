"""The JSON files that drysim stores with a result."""

import json
import math
from pathlib import Path
from typing import Any

from drysim.errors import InputError
from drysim.io.toml import check_format_version


def read_json(file: Path, newest: int, problem: str, *keys: str) -> dict[str, Any]:
    """`problem` is the error for a file that is missing or damaged, or lacks one of `keys`."""
    try:
        content = json.loads(file.read_bytes())
        version = content["format_version"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(problem) from None
    check_format_version(version, newest, file)
    if not content.keys() >= {*keys}:
        raise InputError(problem)
    return content


def known(value: float) -> float | None:
    """None for NaN and infinity, which JSON lacks."""
    return float(value) if math.isfinite(value) else None
