"""Results that are one file, or a file and its sidecars."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from drysim.errors import InputError
from drysim.io.output import ownership
from drysim.io.output.ownership import LEDGER, Inputs, Marker, checksum
from drysim.io.output.scratch import (
    SCRATCH_PREFIX,
    check_writable,
    draft_folder,
    remove_abandoned_scratch,
)

_SIGNATURE_BYTES = 4096


@dataclass(frozen=True)
class FileKind:
    """A kind of file that drysim writes.

    A file that has the kind's `signature` but is in no ledger was written by drysim 0.1, or was
    moved since. It may have been edited, so it is renamed and not replaced.
    """

    name: str
    """With its article, for messages; the ledger stores it too."""
    suffixes: tuple[str, ...] = ()
    """Those that a name may end in; any, if there are none."""
    signature: bytes | None = None
    """A pattern found in the first and last 4 kB of each such file, and of its sidecars."""
    sidecars: tuple[str, ...] = ()
    """The suffixes of the files that are written beside it."""

    def check(self, path: str | PathLike[str], inputs: Inputs = ()) -> Path:
        """Refuse now what `writing` would refuse after the work, and return the path."""
        files = self._files(path, inputs)
        for file in files:
            self._must_be_kept(file)
        remove_abandoned_scratch(files[0].parent)
        return Path(path).expanduser()

    @contextmanager
    def writing(
        self, path: str | PathLike[str], inputs: Inputs = (), *, tidy: bool = True
    ) -> Iterator[Path]:
        """Yield a path to write. It and its sidecars move to `path` if the block succeeds.

        `tidy` looks through the folder for abandoned scratch, which is slow among many files.
        """
        if any(part.startswith(SCRATCH_PREFIX) for part in Path(path).parts):
            # In a draft, which holds nothing of the user's and is published whole.
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            yield Path(path)
            return
        files = self._files(path, inputs)
        folder = files[0].parent
        with draft_folder(Path(path), folder, tidy=tidy) as draft:
            yield draft / files[0].name
            sums = {file: checksum(draft / file.name) for file in files}
            kept = [f for f in files if checksum(f) != sums[f] and self._must_be_kept(f)]
            # Recorded first, and by appending: a kill or a second process then loses no record.
            with (folder / LEDGER).open("a", encoding="ascii") as ledger:
                ledger.write("".join(f"{self._record(f)}{sums[f]}\n" for f in files))
            for file in kept:
                aside = ownership.unused_name(folder, f"{file.stem}.previous", file.suffix)
                ownership.warn_of_kept(file, file.rename(aside))
            for file in reversed(files):
                (draft / file.name).replace(file)

    def _files(self, path: str | PathLike[str], inputs: Inputs) -> list[Path]:
        file, inputs = Path(path).expanduser(), list(inputs)
        check_writable(file, file.parent)
        if file.is_dir():
            raise InputError(f"{file} is a folder. Give the name of a file.")
        if self.suffixes and file.suffix.lower() not in self.suffixes:
            raise InputError(
                f"Cannot write to '{file}'. Name a file ending in {' or '.join(self.suffixes)}."
            )
        files = [file, *map(file.with_suffix, self.sidecars)]
        for each in files:
            ownership.check_no_input([each], inputs, each)
        return files

    def _record(self, file: Path) -> str:
        return json.dumps([file.name, self.name]) + " "

    def _must_be_kept(self, file: Path) -> bool:
        """Whether a file in the way is to be renamed. One that must stay there is refused."""
        if file.is_symlink():
            raise InputError(f"{file} is a link, so it is left alone. Name the file itself.")
        if not file.exists():
            return False
        ledger = file.with_name(LEDGER)
        records = ledger.read_text("ascii", "replace") if ledger.exists() else ""
        if self._record(file) in records:
            if f"{self._record(file)}{checksum(file)}\n" in records:
                return False
            raise ownership.changed_error(file)
        for folder in file.resolve().parents:
            if (marker := Marker.read(folder)) and marker.lists(file.resolve().relative_to(folder)):
                raise InputError(
                    f"{file} belongs to the {marker.kind} folder that holds it, so it is left "
                    "alone. Choose another output."
                )
        if self.signature and file.is_file() and re.search(self.signature, _ends(file)):
            return True
        raise ownership.foreign_error(file, self.name)


def _ends(file: Path) -> bytes:
    with file.open("rb") as stream:
        head = stream.read(_SIGNATURE_BYTES)
        stream.seek(max(len(head), file.stat().st_size - _SIGNATURE_BYTES))
        return head + stream.read()
