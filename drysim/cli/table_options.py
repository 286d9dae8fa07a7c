"""The options that say where a table's data are, which every command that reads one shares."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.errors import InputError

_FLAGS = {"cell_range": "--range", "sheets": "--sheet", "headers": "--column", "units": "--unit"}


def option(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


Sheets = Annotated[
    list[str] | None, option("Read only this sheet; repeat for more.", "NAME", "--sheet")
]
CellRange = Annotated[str | None, option("Read only these cells.", "B3:F40", "--range")]
HeaderRow = Annotated[int | None, option("The header's row, or 0 if there is none.", "N")]
Headers = Annotated[
    list[str] | None, option("Head a column so; repeat for more.", "COLUMN=HEADER", "--column")
]
Units = Annotated[
    list[str] | None, option("A column's unit; repeat for more.", "COLUMN=UNIT", "--unit")
]
Ignore = Annotated[list[str] | None, option("Leave out this column; repeat for more.", "COLUMN")]
Encoding = Annotated[
    str | None, option("Of text that is not UTF-8, UTF-16 or Windows-1252.", "NAME")
]


def laid_out(path: Path, given: Mapping[str, Any]) -> Any:
    """A `TableSource` with those of these options that are among a command's arguments."""
    from drysim.io.tables.source import with_layout

    names = (*_FLAGS, "header_row", "ignore", "time_across")
    options = {name: given.get(name) for name in names}
    for name in ("headers", "units"):
        if wrong := [pair for pair in options[name] or () if "=" not in pair]:
            raise InputError(f"{_FLAGS[name]} '{wrong[0]}' needs a column and '=', as in B=g.")
        options[name] = dict(pair.rsplit("=", 1) for pair in options[name] or ())
    return with_layout(path, **options)


def command_with(arguments: Sequence[str], options: Mapping[str, Any]) -> str:
    """The command that was typed, with further options that are given as Python's keywords."""
    words = ["drysim", *arguments]
    for name, value in options.items():
        flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if isinstance(value, dict):
            value = [f"{column}={text}" for column, text in value.items()]
        for each in value if isinstance(value, list) else [value]:
            words += [flag] if each is True else [flag, str(each).removesuffix(".0")]
    return shlex.join(words)
