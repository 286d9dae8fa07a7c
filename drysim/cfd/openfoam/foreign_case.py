"""Reading someone else's OpenFOAM case.

VTK's reader does it, and no OpenFOAM program is started. So `#codeStream`, coded boundaries and
the case's `libs` never run, and a file that is included is only read.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from drysim.cfd.importers.meshes import mesh_points, reading
from drysim.cfd.importers.points import Names, Points
from drysim.errors import InputError

_FIELDS = ("T", "TMean", "U", "UMean")
_SI: dict[str, str | None] = {"length": "m", "temperature": "k", "speed": "m/s"}


def find_case(path: Path) -> Path | None:
    """The case that `path` means: a folder, its `.foam` file or its `controlDict`."""
    if path.is_dir():
        cases = (path, path / "openfoam")
        return next((case for case in cases if (case / "system/controlDict").is_file()), path)
    if path.suffix.lower() in (".foam", ".openfoam"):
        return path.parent
    return path.absolute().parent.parent if path.name == "controlDict" else None


def _last_time(folder: Path, fields: set[str]) -> float:
    """Of those that hold a wanted field, in any region; 0 if there is none."""
    times = [0.0]
    for entry in folder.glob("*"):
        if re.fullmatch(r"\d+\.?\d*(e[-+]?\d+)?", entry.name):
            files = (*entry.glob("*"), *entry.glob("*/*"))
            if fields & {file.name.removesuffix(".gz") for file in files}:
                times.append(float(entry.name))
    return max(times)


def read_case(case: Path, named: Names) -> Points:
    """The cells at the last time, from the whole case or its processors, whichever is later."""
    import pyvista

    control = case / "system" / "controlDict"
    if not control.is_file():
        raise InputError(
            f"{case} is not an OpenFOAM case: it has no system/controlDict. Give the case's "
            "folder, a mesh file or a table."
        )
    fields = {*_FIELDS, *filter(None, [named.temperature, named.velocity])}
    whole, parts = (_last_time(folder, fields) for folder in (case, case / "processor0"))
    if any(_last_time(folder, fields) > max(whole, parts) for folder in case.glob("processors*")):
        raise InputError(f"{case} is stored collated. Run 'reconstructPar -latestTime' in it.")
    if not (time := max(whole, parts)):
        raise InputError(
            f"{case} holds no T or U after time 0. Solve it first, or name its fields with "
            "--temperature and --velocity."
        )
    with reading(case) as errors:
        reader = pyvista.POpenFOAMReader(control)
        reader.case_type = "decomposed" if parts > whole else "reconstructed"
        reader.cell_to_point_creation = False
        reader.reader.SetListTimeStepsByControlDict(False)
        reader.set_active_time_value(min(reader.time_values, key=lambda t: abs(t - time)))
        reader.disable_all_patch_arrays()
        for name in reader.patch_array_names:
            if name.endswith("internalMesh"):
                reader.enable_patch_array(name)
        for name in set(reader.cell_array_names) - fields:
            reader.disable_cell_array(name)
        blocks: list[Any] = list(reader.read().recursive_iterator())
        regions = [block for block in blocks if block.n_cells]
    if len(regions) == 1 and whole >= parts:
        _restore_digits(regions[0], case / f"{time:g}")
    fluids = [region for region in regions if {"U", "UMean"} & {*region.cell_data.keys()}]
    points = mesh_points(pyvista.MultiBlock(fluids or regions), str(case), named, errors)
    layout = "its processors' folders" if parts > whole else "the whole case"
    return replace(points, units=_SI, notes=(*points.notes, f"Time {time:g}, from {layout}."))


def _restore_digits(cells: Any, time: Path) -> None:
    """VTK rounds to single precision, which is enough to move a boundary between regions. Where a
    plain binary field agrees with what it read, take that."""
    for name, rounded in cells.cell_data.items():
        with suppress(ImportError, OSError, ValueError, KeyError):
            from drysim.cfd.openfoam.files import read_field  # PyFoam does not load on every system

            exact = read_field(time / name)["internalField"]
            if np.array_equal(exact.astype(np.float32), rounded):
                cells.cell_data[name] = exact.copy()
