"""Scratch folders, in which a result is drafted so that it appears whole or not at all."""

import errno
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from drysim.errors import InputError, OutputError

SCRATCH_PREFIX = ".drysim-scratch-"
_LOCK = ".owner.lock"
_SECONDS_TO_LOCK = 10
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_NEARLY_FULL_BYTES = 2**16


def nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))


def can_write_in(folder: Path) -> bool:
    """Whether files can be made in `folder`, which need not exist yet."""
    there = nearest_existing(folder)
    return os.access(there, os.W_OK | os.X_OK) and there.is_dir()


def check_writable(target: Path, folder: Path) -> None:
    if not can_write_in(folder):
        there = nearest_existing(folder)
        problem = "a file" if os.path.isfile(there) else "read-only"  # noqa: PTH113 (never raises)
        raise InputError(f"Cannot write {target}: {there} is {problem}. Choose another place.")


@contextmanager
def naming_a_full_disk(target: Path) -> Iterator[None]:
    """netCDF, HDF5 and OpenFOAM each fail in their own way on a full disk, and none says why."""
    try:
        yield
    except Exception as error:
        free = shutil.disk_usage(nearest_existing(target)).free
        is_full = free < _NEARLY_FULL_BYTES and not isinstance(error, InputError)
        if is_full or getattr(error, "errno", None) in _NO_ROOM or isinstance(error, OutputError):
            raise OutputError(
                f"Cannot write {target}: there is no room on its disk. Free some space, or choose "
                "another place."
            ) from error
        raise


def remove_abandoned_scratch(parent: Path) -> None:
    """Remove what killed processes left in `parent`. A living owner holds its folder's lock."""
    with suppress(OSError):
        for folder in parent.glob(f"{SCRATCH_PREFIX}*"):
            with suppress(OSError):  # Which a lock's timeout is too.
                is_old = time.time() - folder.lstat().st_mtime > _SECONDS_TO_LOCK
                if not folder.is_symlink() and (is_old or len(list(folder.iterdir())) > 1):
                    with FileLock(folder / _LOCK, timeout=0):
                        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def scratch_folder(parent: str | Path | None = None, *, tidy: bool = True) -> Iterator[Path]:
    """An empty folder in `parent`, or in the system's temporary folder, that goes afterwards."""
    parent = Path(parent or tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    if tidy:
        remove_abandoned_scratch(parent)
    folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
    try:
        with FileLock(folder / _LOCK):
            (folder / "draft").mkdir()
            yield folder / "draft"
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def draft_folder(target: Path, parent: Path, *, tidy: bool = True) -> Iterator[Path]:
    """A scratch folder in `parent`, whose failures name `target`."""
    check_writable(target, parent)
    # Inside, to see the disk while the draft still fills it; outside, for making the folder.
    with (
        naming_a_full_disk(target),
        scratch_folder(parent, tidy=tidy) as draft,
        naming_a_full_disk(target),
    ):
        yield draft


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """A path to write, which replaces `path` unasked: for drysim's own bookkeeping only."""
    with draft_folder(path, path.parent) as draft:
        yield draft / path.name
        (draft / path.name).replace(path)


def write_json(path: Path, content: Any) -> None:
    """Write a file of a draft, or of drysim's own bookkeeping."""
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
