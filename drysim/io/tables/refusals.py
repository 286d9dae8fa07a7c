"""Refusing a table: the cause, its top as it was seen, and options with which it is read."""

from collections.abc import Callable
from typing import Any, TypeVar

from drysim.errors import InputError

T = TypeVar("T")
_MOST_TRIES = 8


class TableError(InputError):
    """`fix` are keywords that may settle this cause. `options` are those with which the whole
    table was then read, if `advised` found any."""

    def __init__(self, message: str, fix: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.fix, self.options = fix or {}, dict[str, Any]()


class NoSuchColumn(TableError):
    """An option names a column that this table lacks."""


def _merged(options: dict[str, Any], more: dict[str, Any]) -> dict[str, Any]:
    nested = {k: {**(options.get(k) or {}), **v} for k, v in more.items() if isinstance(v, dict)}
    return options | more | nested


def advised(read: Callable[..., T], **options: Any) -> T:
    """`read(**options)`. If it refuses, its fixes are tried out, so that only one which works is
    offered. They are guesses, so their result is never returned."""
    try:
        return read(**options)
    except TableError as error:
        first, fix = error, error.fix
    for _ in range(_MOST_TRIES if fix else 0):
        try:
            read(**_merged(options, fix))
        except InputError as error:
            if fix == (fix := _merged(fix, getattr(error, "fix", {}))):
                break
        else:
            first.options = fix
            keywords = ", ".join(f"{key}={value!r}" for key, value in fix.items())
            first.add_note(f"It is read with these keywords; check that they are true: {keywords}")
            break
    raise first
