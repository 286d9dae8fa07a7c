"""Values at points as a file gives them, and which of its arrays hold what."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from drysim.arrays import Array
from drysim.errors import InputError, suggest
from drysim.io.tables.headers import read_header

MAX_POINTS = 20_000_000

# Each list is in order of preference, so that a mean over time comes before one moment's value.
_TEMPERATURES = (
    *("tmean", "mean temperature", "mean static temperature", "temperature"),
    *("static temperature", "air temperature", "t", "sv t"),
)
_VELOCITIES = ("umean", "mean velocity", "velocity", "u", "vel")
_SPEEDS = (
    *("mean velocity magnitude", "velocity magnitude", "u magnitude"),
    *("mag u", "spf u", "velocity", "air velocity"),
)
_COMPONENTS = (
    ("mean {} velocity", "xyz"),
    ("umean {}", "012"),
    ("{} velocity", "xyz"),
    ("velocity {}", "xyz"),
    ("velocity {}", "uvw"),
    ("velocity {}", "012"),
    ("u {}", "012"),
    ("u {}", "xyz"),
    ("u{}", "xyz"),
    ("{}", "uvw"),
)


@dataclass(frozen=True)
class Names:
    """The arrays that the user named. `velocity` may be a vector or a speed."""

    temperature: str | None = None
    velocity: str | None = None


@dataclass(frozen=True)
class Points:
    """In the file's own axes and units. `units` holds those that it states, of `length`,
    `temperature` and `speed`."""

    source: str
    positions: Array
    temperature: Array | None
    velocity: Array | None
    speed: Array | None
    units: dict[str, str | None] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def check_count(count: int, source: object) -> None:
    if count > MAX_POINTS:
        raise InputError(
            f"{source} has {count:,} points, past the limit of {MAX_POINTS:,}. Export fewer, or "
            "only a plane over each tray."
        )


def _plain(name: str) -> str:
    """A name without its unit."""
    said = read_header(name).phrase.split()
    return " ".join(word for word in said if word != "deg").replace("speed", "velocity")


def _unit(name: str, dimension: str) -> str | None:
    return next((unit.name for unit in read_header(name).units.get(dimension, [])), None)


def _first(wanted: Iterable[str], names: Iterable[str]) -> str | None:
    plain = {_plain(name): name for name in reversed(list(names))}
    return next((plain[name] for name in wanted if name in plain), None)


def _named(name: str, among: Iterable[str], source: str) -> str:
    names = list(among)
    if found := name if name in names else _first([_plain(name)], names):
        return found
    raise InputError(f"{source} has no '{name}'. {suggest(name, names)}")


def pick_values(
    source: str,
    positions: Array,
    widths: Mapping[str, int],
    read: Callable[[str], Array],
    named: Names,
) -> Points:
    """Find temperature and velocity among arrays with `widths` components each."""
    scalars = [name for name, width in widths.items() if width == 1]
    vectors = [name for name, width in widths.items() if width in (2, 3)]
    if named.temperature:
        temperature: str | None = _named(named.temperature, scalars, source)
    else:
        # A lone `t` may well be the time, and a header may begin with the heading of its group.
        grouped = [name for name in scalars if _plain(name).endswith(" temperature")]
        usual = _first(_TEMPERATURES, (name for name in scalars if name != "t"))
        temperature = usual or (grouped[0] if len(grouped) == 1 else None)

    parts: list[str] = []
    if named.velocity:
        name = _named(named.velocity, [*vectors, *scalars], source)
        parts, speed = ([name], None) if name in vectors else ([], name)
    else:
        speed = _first(_SPEEDS, scalars)
        if vector := _first(_VELOCITIES, vectors):
            parts = [vector]
        for pattern, letters in () if parts else _COMPONENTS:
            found = [_first([pattern.format(letter)], scalars) for letter in letters]
            if all(found[: positions.shape[1]]):
                parts = [name for name in found if name]
                break
    moving = [*parts, *filter(None, [speed])]
    if not (temperature or moving):
        raise InputError(
            f"{source} has no array that is plainly a temperature or a velocity. Name them with "
            f"--temperature and --velocity. It has: {', '.join(list(widths)[:40]) or 'none'}."
        )
    if len(units := {_unit(name, "speed") for name in moving} - {None}) > 1:
        raise InputError(f"{source}: {', '.join(moving)} differ in unit. Name one with --velocity.")
    used = ", ".join(f"'{name}'" for name in filter(None, [temperature, *moving]))
    return Points(
        source,
        positions,
        read(temperature).ravel() if temperature else None,
        np.column_stack([read(name) for name in parts]) if parts else None,
        read(speed).ravel() if speed else None,
        {"temperature": _unit(temperature or "", "temperature"), "speed": next(iter(units), None)},
        (f"Read {used} at {len(positions):,} points of {source}.",),
    )
