"""Starting a chamber file from a built-in case, and checking one without solving it."""

from os import PathLike
from pathlib import Path
from typing import Any

from drysim import chamber as chambers
from drysim.cfd.results.datasets import tray_axes
from drysim.chamber import Chamber, Geometry
from drysim.chamber.conditions import Conditions
from drysim.chamber.file import FILE_NAME, CaseLike, find_chamber_file, source_files
from drysim.chamber.grid import check_level
from drysim.chamber.mesh import Mesh
from drysim.checks import check_path
from drysim.errors import InputError, naming, suggest
from drysim.io.output import FileKind


def init(name: str = "qhx1800", out: str | PathLike[str] | None = None) -> Path:
    """Copy out a built-in chamber file, to edit.

    Parameters
    ----------
    name : str, optional
        One of `drysim.chamber.builtin_cases`.
    out : str or path, optional
        The folder to put `chamber.toml` in. By default it is `name`.

    Returns
    -------
    pathlib.Path
        The new file.

    Examples
    --------
    >>> init("qhx1800", "my-dryer").as_posix()
    'my-dryer/chamber.toml'
    """
    builtins = chambers.builtin_cases()
    if str(name) not in builtins:
        raise InputError(
            f"'{name}' is not a built-in case. {suggest(str(name), builtins)} To name the new "
            "folder, use --out."
        )
    file = check_path("out", name if out is None else out) / FILE_NAME
    with FileKind(f"the case {name}").writing(file) as draft:
        draft.write_bytes(builtins[str(name)].read_bytes())
    return file


def meshed(case: CaseLike, level: str) -> Mesh:
    """A chamber on its mesh, after every check that needs no solver."""
    level, chamber = check_level(level), chambers.load(case)
    with naming(chamber.name if isinstance(case, Chamber) else find_chamber_file(case)):
        mesh = Mesh(Geometry(chamber), level)
        Conditions(mesh)
        tray_axes(mesh.geometry)
    return mesh


def check(
    case: CaseLike, *, mesh: str = "standard", picture: str | PathLike[str] | None = None
) -> dict[str, Any]:
    """Validate and mesh a chamber, and say what would be solved. It needs no OpenFOAM.

    Parameters
    ----------
    case : str, path or Chamber
        A chamber file, its folder, the name of a built-in case, or a description in memory.
    mesh : {"coarse", "standard", "fine"}, optional
        Each is 1.6 times finer than the last, in every direction.
    picture : str or path, optional
        A PNG, SVG or PDF file to draw the chamber in.

    Returns
    -------
    dict
        `name`, `mesh`, `cells`, `shape` (cells along x, y and z), `trays`, `driven_by` and
        `assumptions`.

    Raises
    ------
    InputError
        If the chamber cannot be solved. It names the key or the part.

    Examples
    --------
    >>> found = check("qhx1800", mesh="coarse")
    >>> found["trays"], found["driven_by"]
    (12, 'fans and inlets')
    """
    cells = meshed(case, mesh)
    if picture is not None:
        from drysim.report.cfd.chamber_view import chamber_figure
        from drysim.report.kit.page import FIGURE_FILE, save_figure

        file = FIGURE_FILE.check(check_path("picture", picture), source_files(case))
        save_figure(chamber_figure(cells.geometry), file)
    return {
        "name": cells.chamber.name,
        "mesh": cells.level,
        "cells": cells.cell_count,
        "shape": list(cells.air.shape),
        "trays": len(cells.geometry.trays),
        "driven_by": "buoyancy" if Conditions(cells).buoyant else "fans and inlets",
        "assumptions": cells.chamber.assumptions(),
    }
