"""A whole chamber, and what it leaves to assumption."""

from collections.abc import Iterator
from typing import Annotated, Self, TypeVar

from pydantic import Field, model_validator

from drysim.chamber import parts
from drysim.io.toml import Table

FORMAT_VERSION = 1
MAX_PARTS_OF_A_KIND = 200

_PartT = TypeVar("_PartT")
_Named = Annotated[dict[str, _PartT], Field(max_length=MAX_PARTS_OF_A_KIND)]


class Chamber(Table):
    """A box-shaped tray dryer, as its chamber file describes it.

    y is up, and the origin is at the centre of the floor. The arguments are the file's tables,
    whose keys carry their units; docs/chamber-file.md lists them. Use `load` to read a file.

    Parameters
    ----------
    format_version : int
        Of the file.
    name : str
        Shown in reports.
    size : dict
        The inside's `width_mm`, `height_mm` and `depth_mm`.
    walls : dict
        `temperature_c` or `heat_loss_w_m2k`, for all six walls and for any that differs.
    room : dict, optional
        The air around the dryer.
    inlets, outlets : dict, optional
        Openings in the walls, by name. One with no speed or flow is a vent.
    fans : dict, optional
        By name, each with a pressure step or a curve.
    plenums : dict, optional
        Air spaces behind walls, by name.
    baffles : dict, optional
        Thin plates, solid or porous, by name.
    slots : dict, optional
        Holes in baffles and in the walls of plenums, by name.
    blocks : dict, optional
        Solid boxes, by name.
    trays : dict, optional
        Stacks of like trays, by name.
    heater : dict, optional
        A heated box of air, with or without a thermostat.
    dehumidifier : dict, optional
        A box of air that is dried during a batch.
    probes : dict, optional
        Points to report the air at, by name.
    zones : dict, optional
        How each tray is divided.
    mesh, solver, report : dict, optional
        Cell sizes; turbulence model and iteration limit; planes to draw.

    Examples
    --------
    >>> size = {"width_mm": 600, "height_mm": 400, "depth_mm": 300}
    >>> box = Chamber(size=size, walls={"heat_loss_w_m2k": 2})
    >>> box.room.temperature_c
    25.0
    """

    format_version: int = FORMAT_VERSION
    name: str = "chamber"
    size: parts.Size
    walls: parts.Walls
    room: parts.Room = parts.Room()
    inlets: _Named[parts.Inlet] = Field(default_factory=dict)
    outlets: _Named[parts.Outlet] = Field(default_factory=dict)
    fans: _Named[parts.Fan] = Field(default_factory=dict)
    plenums: _Named[parts.Plenum] = Field(default_factory=dict)
    baffles: _Named[parts.Plate] = Field(default_factory=dict)
    slots: _Named[parts.Hole] = Field(default_factory=dict)
    blocks: _Named[parts.Placed] = Field(default_factory=dict)
    trays: _Named[parts.Trays] = Field(default_factory=dict)
    heater: parts.Heater | None = None
    dehumidifier: parts.Dehumidifier | None = None
    probes: _Named[parts.Probe] = Field(default_factory=dict)
    zones: parts.Zones = parts.Zones()
    mesh: parts.MeshOptions = parts.MeshOptions()
    solver: parts.SolverOptions = parts.SolverOptions()
    report: parts.ReportOptions = parts.ReportOptions()

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        trays = sum(len(stack.heights) for stack in self.trays.values())
        zones = self.zones.along_x * self.zones.along_z
        if trays > parts.MAX_TRAYS or trays * zones > parts.MAX_ZONES:
            raise ValueError(
                f"trays: the limits are {parts.MAX_TRAYS} trays and {parts.MAX_ZONES} zones in all."
            )
        for tray, zone in self.zones.empty:
            if not (1 <= tray <= trays and 1 <= zone <= zones):
                raise ValueError(f"zones.empty: there is no zone {zone} on tray {tray}.")
        for name, inlet in self.inlets.items():
            if not inlet.forced and inlet.temperature_c is not None:
                raise ValueError(
                    f"inlets.{name}: with no speed_m_s or flow_m3_h it is a vent that draws the "
                    "room's air. Give one of those, or remove its temperature_c."
                )
        walls = [self.walls.of(side) for side in parts.SIDES]
        loses_heat = any(wall.heat_loss_w_m2k != 0 for wall in walls)
        if self.heater and not (loses_heat or self.inlets or self.outlets):
            raise ValueError(
                "heater: a closed chamber with insulated walls has no steady temperature. "
                "Give the walls a heat_loss_w_m2k above 0, or add an inlet and an outlet."
            )
        return self

    def _named_parts(self) -> Iterator[tuple[str, parts.Part]]:
        """Every table with its path in the file, such as `fans.upper`."""
        for key, value in self:
            if isinstance(value, parts.Part):
                yield key, value
            if isinstance(value, dict | parts.Walls):
                inner = dict(value).items()
                yield from ((f"{key}.{n}", p) for n, p in inner if isinstance(p, parts.Part))

    def assumptions(self) -> list[str]:
        """What the description takes for granted.

        Returns
        -------
        list of str
            The file's own `assumed` notes, then each physical default that it relies on.
        """
        notes = [f"{path}: {part.assumed}" for path, part in self._named_parts() if part.assumed]
        defaults: list[tuple[str, parts.Part, tuple[str, ...]]] = [
            ("room", self.room, ("temperature_c", "humidity_percent", "pressure_pa")),
            *((f"inlets.{n}", i, ("turbulence_percent",)) for n, i in self.inlets.items()),
            *((f"trays.{n}", t, ("skin_friction",)) for n, t in self.trays.items() if t.loss),
        ]
        return notes + [
            f"{path}.{key} = {getattr(part, key):g} is drysim's default."
            for path, part, keys in defaults
            for key in keys
            if key not in part.model_fields_set
        ]
