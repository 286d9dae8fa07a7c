"""A trained model as one safetensors file: arrays, JSON that says what they are, and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.output import FileKind
from drysim.io.toml import check_format_version

_BLANK = "0" * 64
"""The checksum is the SHA-256 of the whole file, with these in place of its own digits."""


class ModelFile:
    """The files that `command` makes. Their JSON is the metadata `key`."""

    def __init__(self, key: str, format_version: int, command: str) -> None:
        self._key, self._version, self._command = key, format_version, command
        self.kind = FileKind(f"a model from '{command}'", signature=f'"{key}":'.encode())

    def write(
        self, path: str | PathLike[str], about: Mapping[str, Any], named: Mapping[str, Array] = {}
    ) -> None:
        """Store the `named` arrays, and `about`, which may hold further arrays at any depth."""
        from safetensors.numpy import save

        arrays = dict(named)

        def set_aside(value: Any) -> Any:
            if not isinstance(value, np.ndarray):
                return value.item()
            arrays[name := str(len(arrays))] = np.array(value, order="C")
            return {"$array": name}

        about = {"sha256": _BLANK, "format_version": self._version, **about}
        content = save(arrays, {self._key: json.dumps(about, default=set_aside)})
        digits = hashlib.sha256(content).hexdigest()
        with self.kind.writing(path) as draft:
            draft.write_bytes(content.replace(_BLANK.encode(), digits.encode(), 1))

    def read(self, path: str | PathLike[str]) -> tuple[dict[str, Any], dict[str, Array]]:
        """`about` and all arrays. A file from drysim 0.1 has no checksum, and is trusted."""
        from safetensors import SafetensorError, safe_open

        path = Path(path).expanduser()
        try:
            with safe_open(path, "np") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                about = json.loads(
                    file.metadata()[self._key],
                    object_hook=lambda item: arrays[item["$array"]] if "$array" in item else item,
                )
            version = about["format_version"]
        except (SafetensorError, OSError, KeyError, TypeError, ValueError):
            problem = "is not a whole model file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Make one with '{self._command}'.") from None
        check_format_version(version, self._version, path)
        if digits := about.pop("sha256", None):
            blanked = path.read_bytes().replace(str(digits).encode(), _BLANK.encode(), 1)
            if hashlib.sha256(blanked).hexdigest() != digits:
                raise self.damaged(path)
        return about, arrays

    def damaged(self, path: str | PathLike[str]) -> InputError:
        return InputError(f"{path} is damaged. Restore a copy, or delete it and train again.")
