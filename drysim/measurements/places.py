"""Where a reading was taken: from its row's columns, or from the words of its name."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from drysim.chamber.geometry import Geometry
from drysim.chamber.shapes import in_mm
from drysim.chamber.zones import sample_height, zone_at
from drysim.errors import InputError
from drysim.io.tables import Column, Sheet, words
from drysim.io.tables.headers import coordinate, read_header
from drysim.io.tables.spelling import word_set
from drysim.measurements.quantities import PRODUCT_WORDS

MAX_PLACES = 10_000
_NAME_WORDS = {"probe", "name", "sensor", "channel", "point", "id", "label", "location", "position"}
_FILLER = {"no", "nr", "number", "id"}
# Words of a header that say what was measured, and not where.
_DESCRIBING = PRODUCT_WORDS | word_set(
    "temperature speed air t v u deg degrees rh relative humidity mass net gross probe sensor "
    "mean measured reading value in at smp"
)
_MEASURES = {"measures", "quantity", "kind", "type", "what", "medium"}


@dataclass(frozen=True)
class Place:
    """A point [m], a tray or one of its zones, or a point over a tray. A `port` is the thermostat
    or an opening."""

    point: tuple[float, ...] | None = None
    tray: int | None = None
    zone: int | None = None
    port: str | None = None
    in_product: bool = False

    def __bool__(self) -> bool:
        return bool(self.point or self.tray is not None or self.port)

    def __str__(self) -> str:
        if self.tray is not None and not self.point:
            return f"tray {self.tray}" + ("" if self.zone is None else f", zone {self.zone}")
        return self.port or (in_mm(self.point) if self.point else "")


def places_of(geometry: Geometry | None) -> dict[str, Place]:
    """Those that a chamber file names."""
    if geometry is None:  # well mixed, so all its air is alike
        names = ("thermostat", "air", "chamber", "outlet", "exhaust")
        return dict.fromkeys(names, Place(port="thermostat"))
    known = {"thermostat": Place(geometry.sensor, port="thermostat")}
    for kind, openings in (("inlet", geometry.inlets), ("outlet", geometry.outlets)):
        for name, shape in openings.items():
            place = Place(tuple(shape.centre.tolist()), port=shape.name)
            known |= dict.fromkeys([name, *[kind] * (len(openings) == 1)], place)
    return known | {name: Place(point) for name, point in geometry.probes.items()}


def place_in(text: str, known: Mapping[tuple[str, ...], Place]) -> Place:
    """From a header or a label, as in `top (C)`, `tray 3 zone 2 core` or a logger's `LBL: top`."""
    label = re.search(r"LBL: ?([^),]+)", text)
    said = words(label[1] if label else text)
    in_product = bool({*said} & PRODUCT_WORDS)
    spans = ((i, j) for i in range(len(said)) for j in range(i + 1, len(said) + 1))
    for start, end in sorted(spans, key=lambda span: span[0] - span[1]):
        rest = " ".join(said[:start] + said[end:])
        if said[start:end] in known and read_header(f"({rest})").said <= _DESCRIBING:
            place = known[said[start:end]]
            return replace(place, in_product=place.in_product or in_product)
    phrase = " ".join(said)
    tray, zone = (re.search(rf"\b(?:{w}) (?:no )?(\d+)\b", phrase) for w in ("tray|shelf", "zone"))
    return Place(None, tray and int(tray[1]), zone and int(zone[1]), in_product=in_product)


class Layout:
    """The columns of a sheet that say where each row's readings are from."""

    def __init__(self, sheet: Sheet, geometry: Geometry | None) -> None:
        self._sheet, self._geometry = sheet, geometry
        self.columns: dict[str, Column] = {}
        names = []
        for column in sheet.columns:
            said = set(column.words) - _FILLER or set(column.words)
            if axis := coordinate(re.sub(r"(?i)^height", "y", column.header)):
                self.columns.setdefault(axis[0], column)
            elif said and said <= {"tray", "shelf"}:
                self.columns.setdefault("tray", column)
            elif said == {"zone"}:
                self.columns.setdefault("zone", column)
            elif said and said <= _MEASURES and column.kind == "text":
                self.columns.setdefault("measures", column)
            elif said and said <= _NAME_WORDS | _FILLER and not _is_reading(column):
                names.append(column)
        for column in sorted(names, key=lambda column: {*column.words} <= _FILLER):
            # A logger's running number names nothing.
            counts_rows = {*column.words} <= _FILLER and column.kind == "number"
            if self.columns or not counts_rows or len(set(column.sample)) < len(column.sample):
                self.columns.setdefault("name", column)

    def groups(self) -> Iterator[tuple[str, Place, np.ndarray]]:
        """Each name and place that the rows hold, with those rows."""
        count = len(self._sheet.columns[0].cells)
        table = pd.DataFrame({key: self._values(key) for key in self.columns}, range(count))
        if not self.columns:
            yield "", Place(), np.arange(count)
            return
        if "name" in table and (axes := [axis for axis in "xyz" if axis in table]):
            table[axes] = table.groupby("name", dropna=False)[axes].ffill()
        numbers = table.groupby(list(table), dropna=False, sort=False).ngroup().to_numpy()
        if numbers.max() >= MAX_PLACES:
            raise InputError(
                f"{self._sheet.source} has readings at over {MAX_PLACES:,} places, which is the "
                "limit. If it is a computed field, use 'drysim cfd import'."
            )
        order = np.argsort(numbers, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        firsts = table.iloc[[rows[0] for rows in groups]].to_dict("records")
        for rows, first in zip(groups, firsts, strict=True):
            row = {key: value for key, value in first.items() if not pd.isna(value)}
            yield str(row.get("name", "")), self._place(row, rows[0]), rows

    def _values(self, key: str) -> np.ndarray:
        # A place that is in doubt is never passed over, as a bad reading may be.
        column = replace(self.columns[key], grid=replace(self._sheet.grid, is_log=False))
        if key in ("name", "measures"):
            values = np.asarray(column.labels, dtype=object)
            return values if key == "name" else np.where(column.cells == "", np.array(None), values)
        if key in ("tray", "zone"):
            numbers = pd.Series(_numbers(column, key))
            # With no names, an empty cell repeats the tray above, as merged cells do.
            return (
                numbers.ffill() if key == "tray" and "name" not in self.columns else numbers
            ).values
        axis = coordinate(re.sub(r"(?i)^height", "y", column.header))
        if not (unit := (axis and axis[1]) or column.unit("length")):
            column.ask(f"has no unit. Add one, as in '{key}_mm'.", units={column.name: "mm"})
        return unit.to_si(column.numbers)

    def _place(self, row: dict, index: int) -> Place:
        tray, zone = (int(row[key]) if key in row else None for key in ("tray", "zone"))
        place = Place(
            None, tray, zone, None, bool({*words(row.get("measures", ""))} & PRODUCT_WORDS)
        )
        geometry, given = self._geometry, [axis for axis in "xyz" if axis in row]
        if not given or (tray is not None and (geometry is None or given == ["y"])):
            return place
        column = self.columns[given[0]]
        if geometry is None:
            column.refuse(index, "is a position, and a well-mixed dryer has none. Give its tray.")
        if geometry.chamber.mesh.two_dimensional:
            row = {"z": 0.0} | row
        if tray is not None and {"x", "z"} <= row.keys() and 1 <= tray <= len(geometry.trays):
            under = geometry.trays[tray - 1]
            if not under.shape.holds((row["x"], under.shape.low[1], row["z"])):
                column.refuse(index, f"with its z is not over tray {tray}.")
            row = {"y": sample_height(geometry, under)} | row
            place = replace(
                place, zone=int(zone_at(geometry, under, *np.array([row["x"], row["z"]])))
            )
        if not {*"xyz"} <= row.keys():
            column.refuse(index, "needs all of x, y and z, or x and z with a tray of the chamber.")
        point = tuple(float(row[axis]) for axis in "xyz")
        in_air = any(space.holds(point) for space in geometry.spaces)
        if not in_air or any(block.holds(point) for block in geometry.blocks.values()):
            column.refuse(
                index,
                f"puts a probe at {in_mm(point)}, which is not in the chamber's air. The origin is "
                "at the centre of the floor, and y is up.",
            )
        return replace(place, point=point)


def _numbers(column: Column, what: str) -> np.ndarray:
    """Whole numbers, which may follow a word, as in `Tray 3`."""
    codes, cells = pd.factorize(column.cells)
    bare = np.array([re.sub(r"^\D*?(?=-?\d)", "", cell) for cell in cells], dtype=object)
    numbers = replace(column, cells=bare[codes]).numbers
    if (broken := numbers % 1 > 0).any():
        column.refuse(broken.argmax(), f"is no {what}'s number.")
    return numbers


def _is_reading(column: Column) -> bool:
    """A bare `probe` or `sensor` may head one's readings, which are not whole numbers."""
    return column.kind == "number" and any(re.search(r"[.,]\d*[1-9]", c) for c in column.sample)
