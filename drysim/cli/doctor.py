"""`drysim doctor`."""

import os
import platform

from drysim import extras
from drysim.cli.output import JsonOption, print_json
from drysim.version import __version__

_LIBRARIES = ("numpy", "scipy", "xarray", "netCDF4", "PyFoam", "pyvista", "meshio", "matplotlib")


def doctor(as_json: JsonOption = False) -> None:
    """Report what drysim finds on this machine. Installs nothing."""
    from importlib.metadata import version

    from drysim.cfd.openfoam import installation
    from drysim.io.cache import cache_folder

    found = list(installation.survey())
    chosen = next((each for each in found if not each.problem), None)
    report = {
        "drysim": __version__,
        "python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "cache": str(cache_folder()),
        "libraries": {name: version(name) for name in _LIBRARIES},
        "extras": {name: not extras.missing(name) for name in extras.EXTRAS},
        "openfoam": [
            {"path": str(each.root), "found_by": each.origin, "version": each.version or None}
            | {"problem": each.problem or None, "used": each is chosen, "mpi": each.has_mpi}
            for each in found
        ],
        "advice": None if chosen else installation.advice(),
    }
    if as_json:
        return print_json(report)
    print(
        "drysim {drysim}, Python {python}, {system}, {cores} cores\nCache: {cache}".format(**report)
    )
    print("Libraries:", ", ".join(f"{name} {version(name)}" for name in _LIBRARIES))
    for name in extras.EXTRAS:
        absent = f"missing. To add it, run: {extras.install_command(name)}"
        print(f"Extra '{name}': {absent if extras.missing(name) else 'installed.'}")
    for each in found:
        mpi, use = "with" if each.has_mpi else "no", "used" if each is chosen else "not used"
        state = f"v{each.version}, {mpi} MPI, {use}"
        print(f"OpenFOAM at {each.root} ({each.origin}): {each.problem or state}.")
    if not chosen:
        print(f"No suitable OpenFOAM found. {report['advice']}")
