"""How people write numbers, clock times, dates and words in a cell."""

import re
import unicodedata
from collections.abc import Iterable


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


MISSING = word_set("- -- --- \u2013 \u2014 / . ? na n/a n.a. nan nat nd n.d. null none #n/a") | {""}
NUMBER = r"[-+]?(?:\d[\d.,' ]*|[.,]\d+)(?:[eE][-+]?\d+)?"
CLOCK = re.compile(
    r"(\d+)(?:(?:[:h]|\.(?=\d\d ?[ap]))([0-5]\d)|(?= ?[ap]\.?m))"
    r"(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?",
    re.I,
)
DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?([-/.])\d\d?\1\d\d|\d\d?[- ][a-z]{3,9}\.?[- ]\d\d"
    r"|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\.? \d\d?,? \d{4}",
    re.I,
)
_IS_NUMBER = re.compile(NUMBER).fullmatch
_WITH_UNIT = re.compile(rf"({NUMBER}?)\s*((?:[^\W\d]|[%°])(?:[^\W\d]|[%°/ ])*)")
# As papers print numbers: `0.91 ± 0.02a`, and powers of ten whose exponent was raised.
_SPREAD = re.compile(r"(?<=\d) ?(?:±|\+/-) ?[\d.,]+(?:[a-z]{1,3}$)?")
_POWER = re.compile(r"(?<=\d) ?\u00d7 ?10\^?(?=-?\d+$)")
_SURELY_DECIMAL = {
    mark: re.compile(
        rf"^-?(?:0|\d{{4,}})?[{mark}]\d"  # 0,123 and 1234,567
        rf"|[{mark}](?:\d\d?|\d{{4,}})(?!\d)"  # 1,23 and 1,2345
        rf"|[{other} ]\d{{3}}[{mark}]"  # 1.234,567
    )
    for mark, other in (".,", ",.")
}


def tidy(cell: str) -> str:
    """A cell without padding, and with wide and typographic characters in their plain forms."""
    if cell.isascii() and "+/-" not in cell:
        return cell.strip()
    cell = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", cell)).replace("\u2212", "-")
    return _POWER.sub("e", _SPREAD.sub("", cell.strip()))


def words(text: str) -> tuple[str, ...]:
    """A header's words in lower case: `DryMass (g)` gives dry, mass, g, and `d.b.` gives db."""
    text = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", tidy(text)).casefold()
    text = re.sub(r"(?<![a-z])([dwr])[. ]\s?([bh])(?![a-z])", r"\1\2", text)
    return tuple(re.findall(r"[^\W\d_]+|\d+(?:[.,]\d+)?|%", text))


def kind_of(cell: str) -> str:
    """'date', 'clock', 'number' or 'text', for a tidy cell."""
    if DATE.match(cell):
        return "date"
    return "number" if _IS_NUMBER(cell) else "clock" if CLOCK.fullmatch(cell) else "text"


def split_unit(cell: str) -> tuple[str, str]:
    """`12.5 g` as its number and its unit. Any other tidy cell comes back with no unit."""
    match = _WITH_UNIT.fullmatch(cell)
    return (match[1].strip(), match[2]) if match else (cell, "")


def is_measured(cell: str) -> bool:
    """Whether a tidy cell is a date, a clock time, or a number with or without its unit."""
    return kind_of(cell) != "text" or bool(_WITH_UNIT.fullmatch(cell))


def decimal_marks(cells: Iterable[str]) -> str:
    """The marks that some number among `cells` shows to be decimal, as 1,234 cannot."""
    numbers = [cell for cell in cells if kind_of(cell) == "number"]
    return "".join(m for m, sure in _SURELY_DECIMAL.items() if any(map(sure.search, numbers)))


def letter(position: int) -> str:
    """A column's letter in a spreadsheet, where 0 is A."""
    return (letter(position // 26 - 1) if position > 25 else "") + chr(65 + position % 26)
