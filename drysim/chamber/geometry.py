"""A chamber's parts as shapes in metres, refused by name where they cannot be built."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, product

from drysim.chamber import parts
from drysim.chamber.description import Chamber
from drysim.chamber.shapes import AXES, TOLERANCE, Shape, Vector, hull, in_mm, metres
from drysim.checks import check_integer, check_type
from drysim.errors import InputError

SENSOR = "heater.sensor_mm"


@dataclass(frozen=True)
class Tray:
    """One tray of a stack."""

    number: int
    """Counted from 1 at the bottom."""
    shape: Shape
    stack: parts.Trays


class Geometry:
    """Where each part of a chamber is, as boxes, rectangles and discs in metres.

    Parameters
    ----------
    chamber : Chamber
        The description.

    Attributes
    ----------
    inside, bounds : Shape
        The chamber without its plenums, and the box around it with them.
    plenums, blocks, baffles, slots, fans, inlets, outlets : dict of str to Shape
        By the part's name in the file.
    partitions : list of Shape
        The wall in front of each plenum.
    trays : list of Tray
        From the lowest, each with its `number` and `shape`.
    heater, dehumidifier : Shape or None
        Their boxes of air.
    sensor : tuple of float or None
        The thermostat's position [m].
    probes : dict of str to tuple of float
        Positions [m].
    planes : list of float
        The heights that a report draws [m].

    Raises
    ------
    InputError
        If a part lies outside the chamber or collides with another. It names the part.

    Examples
    --------
    >>> from drysim.chamber import load
    >>> geometry = Geometry(load("qhx1800"))
    >>> len(geometry.trays)
    12
    >>> geometry.zone_of(geometry.trays[0], 1).extent.round(3).tolist()
    [0.22, 0.0, 0.235]
    """

    def __init__(self, chamber: Chamber) -> None:
        check_type("chamber", chamber, Chamber)
        self.chamber = chamber
        size = chamber.size
        half_x, half_z = metres(size.width_mm / 2), metres(size.depth_mm / 2)
        self.inside = Shape(
            "size", (-half_x, 0.0, -half_z), (half_x, metres(size.height_mm), half_z)
        )
        self.plenums = {n: self._plenum(f"plenums.{n}", p) for n, p in chamber.plenums.items()}
        self.partitions = [self._on_wall(f"plenums.{n}", p) for n, p in chamber.plenums.items()]
        self.bounds = hull("chamber", self.spaces)

        self.blocks = {n: self._box(f"blocks.{n}", p) for n, p in chamber.blocks.items()}
        self.baffles = {n: self._sheet(f"baffles.{n}", p) for n, p in chamber.baffles.items()}
        self.slots = {n: self._slot(f"slots.{n}", p) for n, p in chamber.slots.items()}
        self.fans = {n: self._fan(f"fans.{n}", p) for n, p in chamber.fans.items()}
        self.inlets = {n: self._opening(f"inlets.{n}", p) for n, p in chamber.inlets.items()}
        self.outlets = {n: self._opening(f"outlets.{n}", p) for n, p in chamber.outlets.items()}
        self.trays = self._trays()
        heater, dehumidifier = chamber.heater, chamber.dehumidifier
        self.heater = self._box("heater", heater) if heater else None
        self.dehumidifier = self._box("dehumidifier", dehumidifier) if dehumidifier else None
        self.sensor = self._point(SENSOR, heater.sensor_mm) if heater and heater.sensor_mm else None
        self.probes = {
            n: self._point(f"probes.{n}", (p.x_mm, p.y_mm, p.z_mm))
            for n, p in chamber.probes.items()
        }
        heights = chamber.report.planes_y_mm or [size.height_mm * k / 4 for k in (1, 2, 3)]
        self.planes = [metres(height) for height in heights]
        if not all(self.inside.holds((0, height, 0)) for height in self.planes):
            raise InputError(f"report.planes_y_mm must lie from 0 to {size.height_mm:g} mm.")
        self._check_collisions()
        self._check_headroom()
        if chamber.mesh.two_dimensional:
            self._check_two_dimensional()

    @property
    def spaces(self) -> list[Shape]:
        """The boxes that hold air."""
        return [self.inside, *self.plenums.values()]

    @property
    def openings(self) -> list[Shape]:
        """The inlets and outlets."""
        return [*self.inlets.values(), *self.outlets.values()]

    @property
    def holes(self) -> list[Shape]:
        """The sheets that air is meant to pass through."""
        return [*self.openings, *self.fans.values(), *self.slots.values()]

    @property
    def plates(self) -> list[Shape]:
        """The baffles and trays."""
        return [*self.baffles.values(), *(tray.shape for tray in self.trays)]

    @property
    def sources(self) -> list[Shape]:
        """The boxes of the heater and the dehumidifier."""
        return [shape for shape in (self.heater, self.dehumidifier) if shape]

    @property
    def shapes(self) -> list[Shape]:
        """Every box and sheet."""
        return [*self.spaces, *self.blocks.values(), *self.plates, *self.holes, *self.sources]

    def zone_of(self, tray: Tray, zone: int) -> Shape:
        """The rectangle of one zone of a tray.

        Parameters
        ----------
        tray : Tray
            One of `trays`.
        zone : int
            From 1, left to right along the back row and then row by row to the front.

        Returns
        -------
        Shape
            Its corners are `low` and `high` [m].
        """
        check_type("tray", tray, Tray)
        zones, shape = self.chamber.zones, tray.shape
        zone = check_integer("zone", zone, 1, zones.along_x * zones.along_z)
        row, column = divmod(zone - 1, zones.along_x)
        for axis, index, count in ((0, column, zones.along_x), (2, row, zones.along_z)):
            low, step = shape.low[axis], float(shape.extent[axis]) / count
            shape = shape.spanning(axis, low + index * step, low + (index + 1) * step)
        return shape

    def _placed(self, name: str, part: parts.Placed, normal: int | None = None) -> Shape:
        """The part as written. A disc needs its `normal`."""
        shape = Shape(name, self.inside.low, self.inside.high, _is_round(part))
        for axis, place in enumerate(_places(part)):
            if shape.round and axis != normal:
                if not isinstance(place, float):
                    raise InputError(
                        f"{name} is round: give {AXES[axis]}_mm as its centre, one number."
                    )
                radius = getattr(part, "diameter_mm") / 2  # noqa: B009
                place = (place - radius, place + radius)
            if place is not None:
                low, high = place if isinstance(place, tuple) else (place, place)
                shape = shape.spanning(axis, metres(low), metres(high))
        return shape

    def _within_bounds(self, shape: Shape) -> Shape:
        for axis, letter in enumerate(AXES):
            low, high = self.bounds.low[axis], self.bounds.high[axis]
            if shape.low[axis] < low - TOLERANCE or shape.high[axis] > high + TOLERANCE:
                reach = shape.low[axis] if shape.low[axis] < low else shape.high[axis]
                raise InputError(
                    f"{shape.name} reaches {letter} = {reach * 1000:g} mm, outside the chamber "
                    f"({low * 1000:g} to {high * 1000:g} mm). The origin is at the centre of the "
                    "floor, and y is up."
                )
        return shape

    def _box(self, name: str, part: parts.Placed) -> Shape:
        shape = self._placed(name, part)
        if shape.flat_axes:
            raise InputError(f"{name} is a box: give {AXES[shape.normal]}_mm as a span [from, to].")
        return self._within_bounds(shape)

    def _sheet(self, name: str, part: parts.Placed, normal: int | None = None) -> Shape:
        shape = self._placed(name, part, normal)
        if len(shape.flat_axes) != 1 or normal not in (None, shape.normal):
            plane = "one of x_mm, y_mm, z_mm" if normal is None else f"{AXES[normal]}_mm"
            raise InputError(
                f"{name} is flat: give {plane} as one number, its plane, and the others as spans "
                "[from, to]."
            )
        axis = self._within_bounds(shape).normal
        if shape.low[axis] in (self.bounds.low[axis], self.bounds.high[axis]):
            raise InputError(
                f"{name} lies in an outer wall. Move it inside or put a plenum behind it; air "
                "enters and leaves by inlets and outlets."
            )
        return shape

    def _on_wall(self, name: str, part: parts.Outlet | parts.Plenum) -> Shape:
        axis, is_high = parts.axis_and_end(part.wall)
        if _places(part)[axis] is not None:
            raise InputError(f"{name} is on the {part.wall} wall: remove its {AXES[axis]}_mm.")
        plane = (self.inside.high if is_high else self.inside.low)[axis]
        shape = self._placed(name, part, axis).spanning(axis, plane, plane)
        if extra := [AXES[other] for other in shape.flat_axes if other != axis]:
            or_round = ", or add diameter_mm" if isinstance(part, parts.Hole) else ""
            raise InputError(f"{name}: give {extra[0]}_mm as a span [from, to]{or_round}.")
        return shape

    def _plenum(self, name: str, part: parts.Plenum) -> Shape:
        face = self._on_wall(name, part)
        if not self.inside.encloses(face):
            raise InputError(f"{name} is larger than the {part.wall} wall. Shorten its spans.")
        plane = face.low[face.normal]
        depth = part.depth_mm if parts.axis_and_end(part.wall)[1] else -part.depth_mm
        return face.spanning(face.normal, *sorted((plane, metres(plane * 1000 + depth))))

    def _opening(self, name: str, part: parts.Outlet) -> Shape:
        shape = self._within_bounds(self._on_wall(name, part))
        axis, is_high = parts.axis_and_end(part.wall)
        for partition in self.partitions:
            if partition.normal == axis and partition.overlaps(shape):
                plenum = next(p for p in self.plenums.values() if p.name == partition.name)
                if not partition.encloses(shape):
                    raise InputError(f"{name} is only partly on {plenum.name}. Move it on or off.")
                plane = (plenum.high if is_high else plenum.low)[axis]
                return shape.spanning(axis, plane, plane)
        return shape

    def _fan(self, name: str, part: parts.Fan) -> Shape:
        return self._sheet(name, part, parts.DIRECTIONS.index(part.blows) // 2)

    def _slot(self, name: str, part: parts.Hole) -> Shape:
        for host in (*self.partitions, *self.baffles.values()):
            if isinstance(_places(part)[host.normal], float):
                shape = self._sheet(name, part, host.normal if _is_round(part) else None)
                if shape.normal == host.normal and shape.overlaps(host):
                    return shape
        raise InputError(
            f"{name} cuts no baffle and no plenum's wall. Give it the same plane as one of them."
        )

    def _trays(self) -> list[Tray]:
        found = []
        for name, stack in self.chamber.trays.items():
            for height in stack.heights:
                level = stack.model_copy(update={"y_mm": float(height)})
                shape = self._sheet(f"trays.{name} (at {height:g} mm)", level, normal=1)
                found.append((shape, stack))
        found.sort(key=lambda item: (item[0].low[1], item[0].low[0], item[0].low[2]))
        return [Tray(number, *item) for number, item in enumerate(found, start=1)]

    def _point(self, name: str, point_mm: parts.Point) -> Vector:
        point = tuple(map(metres, point_mm))
        if not any(space.holds(point) for space in self.spaces):
            raise InputError(f"{name} at {in_mm(point)} is outside the chamber. Move it inside.")
        for block in self.blocks.values():
            if block.holds(point):
                raise InputError(f"{name} at {in_mm(point)} is inside {block.name}. Move it out.")
        return point

    def _check_collisions(self) -> None:
        trays, blocks = [tray.shape for tray in self.trays], list(self.blocks.values())
        fans = list(self.fans.values())
        baffles = [[b for b in self.baffles.values() if b.normal == axis] for axis in range(3)]
        apart = [list(self.plenums.values()), self.holes, trays, *baffles]
        pairs: list[Iterable[tuple[Shape, Shape]]] = [
            *(combinations(shapes, 2) for shapes in apart),
            product(trays, [*baffles[1], *fans, *blocks, *self.partitions]),
            product([*fans, *self.sources], blocks),
        ]
        for first, second in (pair for group in pairs for pair in group):
            if first.overlaps(second):
                raise InputError(
                    f"{first.name} overlaps {second.name}. Move or resize one of them."
                )

    def _check_headroom(self) -> None:
        height = metres(self.chamber.zones.sample_height_mm)
        lids = [plate for plate in self.plates if plate.normal == 1]
        top = self.inside.high[1]
        for tray in self.trays:
            level = tray.shape.low[1]
            above = tray.shape.spanning(1, level, level + height + 2 * TOLERANCE)
            lid = next((plate.name for plate in lids if plate.overlaps(above)), None)
            if lid or level < top < above.high[1]:
                raise InputError(
                    f"{tray.shape.name} is too close under {lid or 'the ceiling'}: its air is "
                    f"sampled {height * 1000:g} mm above it. Lower it, or lower "
                    "zones.sample_height_mm."
                )

    def _check_two_dimensional(self) -> None:
        depth = (self.inside.low[2], self.inside.high[2])
        for shape in self.shapes:
            if shape.round or (shape.low[2], shape.high[2]) != depth:
                raise InputError(
                    f"{shape.name} must span the whole depth, since mesh.two_dimensional is true. "
                    "Remove its z_mm and diameter_mm."
                )


def _places(part: parts.Placed) -> tuple[float | tuple[float, float] | None, ...]:
    return part.x_mm, part.y_mm, part.z_mm


def _is_round(part: parts.Placed) -> bool:
    return isinstance(part, parts.Hole) and part.diameter_mm is not None
