"""The records of what drysim wrote, and what becomes of a file that they do not vouch for."""

import hashlib
import json
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from os import PathLike
from pathlib import Path

from drysim.errors import InputError, KeptWarning
from drysim.io.output.scratch import write_json

MARKER = ".drysim"
"""In a folder of results: its kind, and the SHA-256 of each file that drysim wrote in it."""
LEDGER = ".drysim.written"
"""Beside single files: a line for each that was written, with its name, kind and SHA-256."""

Inputs = Iterable[str | PathLike[str] | None]
"""The files and folders that a job reads."""


def checksum(file: Path) -> str:
    """Empty for a link or a folder, which drysim does not replace."""
    if file.is_symlink() or not file.is_file():
        return ""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@dataclass(frozen=True)
class Marker:
    kind: str
    files: dict[str, list[str]] = field(default_factory=dict)
    """Checksums by relative path. While a result is replaced, a file has the old and the new."""
    entries: list[str] | None = None
    """In place of `files`, drysim 0.1 kept only the names at the folder's top."""

    @classmethod
    def read(cls, folder: Path) -> "Marker | None":
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads((folder / MARKER).read_bytes())
            if "files" not in stored:
                return cls(stored["kind"], entries=list(stored["entries"]))
            files = {name: list(sums) for name, sums in stored["files"].items()}
            # A folder may come from someone else, and must not list what lies outside it.
            if not any(Path(name).anchor or ".." in Path(name).parts for name in files):
                return cls(stored["kind"], files)
        return None

    def write(self, folder: Path) -> None:
        write_json(folder / MARKER, {"format_version": 1, "kind": self.kind, "files": self.files})

    def lists(self, relative: Path) -> bool:
        return relative.as_posix() in self.files or relative.parts[0] in (self.entries or ())


def files_under(path: Path) -> Iterator[Path]:
    """A link counts as a file, and is not followed."""
    if path.is_dir() and not path.is_symlink():
        for entry in sorted(path.iterdir()):
            yield from files_under(entry)
    elif os.path.lexists(path):
        yield path


def check_no_input(replaced: Iterable[Path], inputs: Inputs, target: Path) -> None:
    """Refuse if one of the `replaced` files is an input, or lies in an input within `target`."""
    given = (Path(each).expanduser() for each in inputs if each)
    inside = [path for path in map(Path.resolve, given) if path.is_relative_to(target.resolve())]
    for file in replaced if inside else ():
        if any(map(file.resolve().is_relative_to, inside)):
            raise InputError(f"{file} is an input, so it is left alone. Choose another output.")


def changed_error(file: Path) -> InputError:
    return InputError(
        f"{file} has changed since drysim wrote it, so it is left alone. Move or delete it, or "
        "choose another output."
    )


def foreign_error(file: Path, kind: str) -> InputError:
    return InputError(
        f"{file} exists and was not written by drysim as {kind}, so it is left alone. Move it, or "
        "choose another output."
    )


def unused_name(folder: Path, stem: str, suffix: str = "") -> Path:
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return next(folder / name for name in names if not os.path.lexists(folder / name))


def warn_of_kept(target: Path, kept: Path) -> None:
    warnings.warn(
        f"No checksum tells whether {target} was edited, so what it held is kept in {kept}, as far "
        "as it differs. Delete that if it holds nothing of yours.",
        KeptWarning,
        stacklevel=2,
    )
