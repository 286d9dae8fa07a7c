"""The one way to write a result.

A file is replaced only if drysim wrote it, it is unchanged since, and it is no input. A result of
one file has a `FileKind`; a folder of results is filled inside `output_folder`. Each has a check,
to call before the work starts.
"""

from drysim.io.output.files import FileKind
from drysim.io.output.folders import (
    check_folder,
    claimed_folder,
    is_whole,
    output_folder,
    publish_folder,
)
from drysim.io.output.scratch import atomic_file, scratch_folder, write_json

__all__ = [
    "FileKind",
    "atomic_file",
    "check_folder",
    "claimed_folder",
    "is_whole",
    "output_folder",
    "publish_folder",
    "scratch_folder",
    "write_json",
]
