"""Results that are a folder, which may also hold whatever the user added to it."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from statistics import median

from filelock import FileLock, Timeout

from drysim.errors import InputError
from drysim.io.output import ownership
from drysim.io.output.ownership import LEDGER, MARKER, Inputs, Marker, checksum, files_under
from drysim.io.output.scratch import (
    SCRATCH_PREFIX,
    check_writable,
    draft_folder,
    naming_a_full_disk,
    remove_abandoned_scratch,
)

LOCK = ".lock"
_NO_CONTENT = (SCRATCH_PREFIX, LEDGER, ".DS_Store", "Thumbs.db", "desktop.ini")
_COPYING_SECONDS = 5
"""By which the times of a folder's files may differ merely because it was copied."""


def check_folder(folder: str | PathLike[str], kind: str, inputs: Inputs = ()) -> Path:
    """Refuse now what `output_folder` would refuse after the work, and return the path."""
    folder = Path(folder).expanduser()
    check_writable(folder, folder)
    _replaceable(folder, _marker(folder, kind), inputs)
    return folder


@contextmanager
def output_folder(folder: str | PathLike[str], kind: str, inputs: Inputs = ()) -> Iterator[Path]:
    """Yield an empty folder to fill. It is published as `folder` if the block succeeds."""
    inputs = list(inputs)
    folder = check_folder(folder, kind, inputs)
    with draft_folder(folder, folder if folder.exists() else folder.resolve().parent) as draft:
        yield draft
        publish_folder(draft, folder, kind, inputs)


@contextmanager
def claimed_folder(folder: Path, kind: str, target: Path | None = None) -> Iterator[None]:
    """Hold a folder in which a long job for `target` keeps what outlives an interruption."""
    check_writable(folder, folder)
    with ExitStack() as stack:
        stack.enter_context(naming_a_full_disk(target or folder))
        if not _marker(folder, kind):
            Marker(kind).write(folder)
        try:
            stack.enter_context(FileLock(folder / LOCK, timeout=0))
        except Timeout:
            raise InputError(
                f"Another drysim is writing {target or folder}. Wait, or choose another --out."
            ) from None
        yield


def is_whole(folder: Path, kind: str, data: tuple[str, ...]) -> bool:
    """Whether `folder` is of `kind`, with all files at its top, those ending in `data` intact."""
    if not (marker := _marker(folder, kind)):
        return False
    if marker.entries is not None:
        return all((folder / name).exists() for name in marker.entries if Path(name).suffix)
    return bool(marker.files) and all(
        checksum(folder / name) in sums if name.endswith(data) else (folder / name).exists()
        for name, sums in marker.files.items()
        if "/" not in name
    )


def publish_folder(draft: Path, folder: Path, kind: str, inputs: Inputs = ()) -> None:
    """Move a finished `draft` to `folder`, in place of drysim's own unchanged files there."""
    drafted = [file for file in files_under(draft) if file.name not in (LEDGER, MARKER)]
    new = {_name(file, draft): [checksum(file)] for file in drafted}
    if not folder.exists():
        for ledger in list(draft.rglob(LEDGER)):
            ledger.unlink()
        Marker(kind, new).write(draft)
        draft.rename(folder.resolve())
        return
    marker = _marker(folder, kind)
    leaving = _replaceable(folder, marker, inputs)
    kept: list[Path] = []
    if marker and marker.entries is not None:
        leaving = _superseded(folder, leaving, new)
        ownership.check_no_input(leaving, inputs, folder)
        kept = [f for f in leaving if [checksum(f)] != new.get(_name(f, folder))]
    _check_free(folder, new, set(leaving), kind)
    aside = ownership.unused_name(folder, "previous")
    old = marker.files if marker else {}
    with draft_folder(folder, folder) as discarded:
        places = {file: discarded / str(number) for number, file in enumerate(leaving)}
        places |= {file: aside / file.relative_to(folder) for file in kept}
        # A folder opens by the files at its top. They leave first and arrive last, so that a kill
        # in between leaves nothing that looks finished.
        with _undone_on_failure() as move:
            for file in sorted(leaving, key=lambda file: len(file.parts)):
                move(file, places[file])
            Marker(kind, {n: old.get(n, []) + new.get(n, []) for n in old | new}).write(folder)
            for name in sorted(new, key=lambda name: -name.count("/")):
                move(draft / name, folder / name)
    Marker(kind, new).write(folder)
    for subfolder in sorted(_subfolders(folder, leaving), reverse=True):
        with suppress(OSError):  # Not empty.
            (folder / subfolder).rmdir()
    if kept:
        ownership.warn_of_kept(folder, aside)


def _marker(folder: Path, kind: str) -> Marker | None:
    """That of an earlier `kind`, or none for a new or empty folder. Any other is refused."""
    remove_abandoned_scratch(folder.resolve().parent)
    remove_abandoned_scratch(folder)
    if (marker := Marker.read(folder)) and marker.kind == kind:
        return marker
    if not folder.exists() or (
        folder.is_dir() and all(entry.name.startswith(_NO_CONTENT) for entry in folder.iterdir())
    ):
        return None
    if marker:
        why = f"holds drysim's {marker.kind} results, not {kind} results"
    elif (folder / MARKER).exists():
        why = f"has a damaged {MARKER}, the record of what drysim wrote in it"
    else:
        why = f"exists, with no {MARKER} to show that drysim made it"
    raise InputError(f"{folder} {why}, so it is left alone. Move it, or choose another output.")


def _replaceable(folder: Path, marker: Marker | None, inputs: Inputs) -> list[Path]:
    """The files that an earlier result left. It is refused if one is an input, or was edited."""
    if marker is None:
        return []
    if marker.entries is None:
        files = [folder / name for name in marker.files if os.path.lexists(folder / name)]
        changed = (f for f in files if checksum(f) not in marker.files[_name(f, folder)])
    else:
        tops = (top for top in folder.iterdir() if top.name in set(marker.entries) - {MARKER})
        files = [file for top in tops for file in files_under(top)]
        # With no checksums, only a file's time can show an edit.
        times = {file: file.lstat().st_mtime for file in files}
        written = max((folder / MARKER).stat().st_mtime, median([*times.values()] or [0]))
        changed = (f for f in files if f.parent == folder and times[f] > written + _COPYING_SECONDS)
    ownership.check_no_input(files, inputs, folder)
    for file in changed:
        raise ownership.changed_error(file)
    for subfolder in _subfolders(folder, files):
        if (folder / subfolder).is_symlink():
            raise ownership.changed_error(folder / subfolder)
    return files


def _subfolders(folder: Path, files: list[Path]) -> set[Path]:
    """Every folder on the way to these files, relative to `folder`."""
    return {each for file in files for each in file.relative_to(folder).parents[:-1]}


def _superseded(folder: Path, listed: list[Path], new: Collection[str]) -> list[Path]:
    """In a folder with no checksums, the files that are in the way or were not added later."""
    written = (folder / MARKER).stat().st_mtime
    stale = (
        file
        for file in listed
        if file.parent == folder or max(file.lstat().st_mtime, file.lstat().st_ctime) <= written
    )
    return sorted({*stale, *(folder / name for name in new if (folder / name).is_file())})


def _check_free(folder: Path, new: Collection[str], leaving: set[Path], kind: str) -> None:
    """Refuse if something of the user's has the name of a new file, or of its folder."""
    for name in new:
        file = folder / name
        taken = [file] if os.path.lexists(file) else []
        subfolders = (folder / each for each in Path(name).parents[:-1])
        taken += [each for each in subfolders if each.is_symlink() or each.is_file()]
        for path in set(taken) - leaving:
            raise ownership.foreign_error(path, f"part of this {kind}")


@contextmanager
def _undone_on_failure() -> Iterator[Callable[[Path, Path], None]]:
    """Yield a function that moves a file. If the block fails, every file moves back."""
    with ExitStack() as undo:

        def move(file: Path, place: Path) -> None:
            place.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(shutil.move, shutil.move(file, place), file)

        yield move
        undo.pop_all()


def _name(file: Path, folder: Path) -> str:
    return file.relative_to(folder).as_posix()
