"""Writing results so that a failure or an interruption loses nothing."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drysim.errors import InputError

MARKER = ".drysim"
"""Marks a folder that drysim made; holds the folder's kind and the entries that drysim wrote."""


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".drysim-") as scratch:
        yield Path(scratch)


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a path to write. It and any sidecar files move beside `path` if the block succeeds."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    with _scratch_beside(path) as scratch:
        yield scratch / path.name
        for written in scratch.iterdir():
            written.replace(path.with_name(written.name))


def check_file_name(path: Path, *suffixes: str) -> None:
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(
            f"Cannot write to '{path}'. Name a file ending in {' or '.join(suffixes)}."
        )


def write_json(path: Path, content: Any) -> None:
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def mark_folder(folder: Path, kind: str) -> None:
    """Record that drysim made `folder` and all that it now holds."""
    entries = sorted({MARKER, *(entry.name for entry in folder.iterdir())})
    write_json(folder / MARKER, {"kind": kind, "entries": entries})


def check_replaceable(folder: Path, kind: str) -> list[str]:
    """Refuse a folder unless it is new, empty or an earlier `kind`; return drysim's entries."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return []
    try:
        marker = json.loads((folder / MARKER).read_bytes())
        if marker["kind"] == kind:
            return list(marker["entries"])
    except (OSError, ValueError, KeyError, TypeError):
        pass
    raise InputError(
        f"{folder} exists and is not a {kind} folder made by drysim, so it is left alone. "
        "Choose a new or empty folder."
    )


def publish_folder(draft: Path, folder: Path, kind: str) -> None:
    """Move a finished `draft` to `folder`, keeping whatever the user added to an earlier one."""
    ours = check_replaceable(folder, kind)
    mark_folder(draft, kind)
    folder = folder.resolve()
    if not folder.exists():
        draft.rename(folder)
        return
    # Entries move one by one, so a shell that stands in the folder stays valid. The old ones all
    # leave before a new one arrives, so results of two runs are never mixed.
    fresh = sorted(entry.name for entry in draft.iterdir())
    if clashes := [name for name in fresh if name not in ours and (folder / name).exists()]:
        raise InputError(f"{folder / clashes[0]} was not written by drysim. Move it away first.")
    write_json(folder / MARKER, {"kind": kind, "entries": sorted({*ours, *fresh})})
    with _scratch_beside(folder / MARKER) as old:
        for entry in list(folder.iterdir()):
            if entry.name in ours and entry.name != MARKER:
                entry.rename(old / entry.name)
        for name in [*(name for name in fresh if name != MARKER), MARKER]:
            shutil.move(draft / name, folder / name)
    draft.rmdir()


@contextmanager
def atomic_folder(folder: Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder to fill. It is published as `folder` if the block succeeds."""
    check_replaceable(folder, kind)
    with _scratch_beside(folder.resolve()) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        publish_folder(draft, folder, kind)
