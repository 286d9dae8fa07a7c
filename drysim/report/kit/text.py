"""Tables of text, for the terminal and the report alike."""

from typing import Any

Table = tuple[list[str], list[list[str]]]
Rows = list[dict[str, Any]]


def shown(value: float | None, form: str) -> str:
    """A dash for what is not known."""
    return "-" if value is None or value != value else format(value, form)
