"""Starting a chamber file from a built-in case, and checking one without solving it."""

from os import PathLike
from pathlib import Path
from typing import Any

from drysim import chamber as chambers
from drysim.cfd.results.datasets import tray_axes
from drysim.chamber import Chamber, Geometry
from drysim.chamber.conditions import Conditions
from drysim.chamber.file import FILE_NAME, find_chamber_file, source_files
from drysim.chamber.grid import check_level
from drysim.chamber.mesh import Mesh
from drysim.errors import InputError, suggest
from drysim.io.output import FileKind

CaseLike = str | PathLike[str] | Chamber


def init(name: str = "qhx1800", out: str | PathLike[str] | None = None) -> Path:
    """Copy a built-in case into the folder `out` (by default `name`), and return its file."""
    builtins = chambers.builtin_cases()
    if name not in builtins:
        raise InputError(
            f"'{name}' is not a built-in case. {suggest(name, builtins)} To name the new folder, "
            "use --out."
        )
    file = Path(name if out is None else out).expanduser() / FILE_NAME
    with FileKind(f"the case {name}").writing(file) as draft:
        draft.write_bytes(builtins[name].read_bytes())
    return file


def meshed(case: CaseLike, level: str) -> Mesh:
    """A chamber on its mesh, after every check that needs no solver."""
    check_level(level)
    chamber = case if isinstance(case, Chamber) else chambers.load(case)
    try:
        mesh = Mesh(Geometry(chamber), level)
        Conditions(mesh)
        tray_axes(mesh.geometry)
    except InputError as error:
        source = chamber.name if isinstance(case, Chamber) else find_chamber_file(case)
        raise InputError(f"{source}: {error}") from None
    return mesh


def check(
    case: CaseLike, *, mesh: str = "standard", picture: str | PathLike[str] | None = None
) -> dict[str, Any]:
    """Validate a chamber and say what would be solved. `picture` names a PNG or SVG to draw."""
    cells = meshed(case, mesh)
    conditions = Conditions(cells)
    if picture is not None:
        from drysim.report.cfd.chamber_view import chamber_figure
        from drysim.report.kit.page import FIGURE_FILE, save_figure

        file = FIGURE_FILE.check(picture, source_files(case))
        save_figure(chamber_figure(cells.geometry), file)
    return {
        "name": cells.chamber.name,
        "mesh": mesh,
        "cells": cells.cell_count,
        "shape": list(cells.air.shape),
        "trays": len(cells.geometry.trays),
        "driven_by": "buoyancy" if conditions.buoyant else "fans and inlets",
        "assumptions": cells.chamber.assumptions(),
    }
