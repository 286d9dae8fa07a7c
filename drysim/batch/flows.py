"""Further flow solutions for a dryer: with other settings, or with a batch's own sources."""

import hashlib
import shutil
import tomllib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from filelock import FileLock

from drysim.arrays import Array
from drysim.cfd.openfoam import installation
from drysim.cfd.results.run import RESPONSE, RESPONSE_VERSION, Run
from drysim.cfd.run_files import describe_flow
from drysim.chamber import Chamber, Geometry
from drysim.chamber.conditions import Conditions
from drysim.chamber.file import merge
from drysim.chamber.mesh import Mesh
from drysim.errors import ConvergenceError, InputError
from drysim.io.cache import cache_folder
from drysim.io.netcdf import read_netcdf, write_netcdf
from drysim.io.output import atomic_file, scratch_folder
from drysim.io.output.scratch import can_write_in, naming_a_full_disk
from drysim.io.toml import check_format_version, validate
from drysim.progress import Progress
from drysim.version import FLOW_VERSION

if TYPE_CHECKING:
    from drysim.cfd.openfoam.solver import Solution


@dataclass(frozen=True)
class Sources:
    """A batch's sources at one time, by port."""

    heat: Array
    """[W]"""
    vapour: Array
    """[kg/s]"""
    stored: Array
    """The heat and the vapour that the air is gaining, which a steady solve must have taken out."""
    inlet_temperature_c: dict[str, float]
    inlet_humidity: float
    mean: Array
    """The chamber's temperature and humidity ratio."""


class SolvedFlow:
    """A chamber with the influence coefficients of one flow. The run's `flows` keeps others."""

    def __init__(self, run: Run, influence: xr.Dataset) -> None:
        file = run.folder / RESPONSE
        check_format_version(int(influence.attrs["format_version"]), RESPONSE_VERSION, file)
        self.run, self.influence = run, influence
        self.chamber = validate(Chamber, tomllib.loads(influence.attrs["chamber"]), file)
        self.ports: list[str] = influence.port.values.tolist()

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.chamber)

    def changed(self, changes: dict[str, Any], may_solve: bool, progress: Progress) -> "SolvedFlow":
        """With `changes`, written as in a chamber file that extends this one."""
        chamber = self._chamber_with(changes)
        if chamber.model_dump() == self.chamber.model_dump():
            return self

        mesh = self._mesh(chamber)
        if not mesh.geometry.trays:
            raise InputError("The changed chamber has no trays to load.")
        Conditions(mesh)
        if not (may_solve or self._file(chamber.model_dump_json()).exists()):
            raise InputError(
                "A changed chamber, or an empty place on a tray that the air passes through, takes "
                "a flow solution of its own. Let OpenFOAM solve it once, with --solve-flow "
                "(solve_flow=True)."
            )

        def solved(folder: Path) -> "Solution":
            from drysim.cfd.openfoam.solver import solve

            return solve(mesh, folder, installation.ensure(progress), progress=progress)

        return self._cached(chamber.model_dump_json(), solved)

    def loaded(self, sources: Sources, progress: Progress) -> "SolvedFlow":
        """The flow that `sources` make."""
        heat, inlets = sources.heat.round(2).tolist(), sources.inlet_temperature_c
        key = f"{self.chamber.model_dump_json()} {heat} {inlets}"
        return self._cached(key, lambda folder: self.solve_with(sources, folder, progress))

    def solve_with(
        self, sources: Sources, folder: Path, progress: Progress, *, vapour: bool = False
    ) -> "Solution":
        """Solve OpenFOAM anew, flow included, with `sources`."""
        from drysim.cfd.influence.ports import Ports
        from drysim.cfd.openfoam.solver import solve_loaded
        from drysim.cfd.results.flow import Loading

        inlets = {name: {"temperature_c": t} for name, t in sources.inlet_temperature_c.items()}
        mesh = self._mesh(self._chamber_with({"inlets": inlets}))
        ports = Ports(mesh)

        def by_cell(by_port: Array, stored: float) -> Array:
            added = by_port[: ports.sources.shape[0]] @ ports.sources
            return (added - stored * ports.whole.toarray()).reshape(mesh.air.shape)

        heat, water = map(by_cell, (sources.heat, sources.vapour), sources.stored)
        humidities = sources.inlet_humidity, float(sources.mean[1])
        loading = Loading(heat, water if vapour else None, *humidities)
        # From the empty chamber's flow, so that where two are possible the same one is found.
        empty = self.run.fields["temperature"]
        start = self.run.fields.assign(temperature=empty - np.nanmean(empty) + sources.mean[0])
        return solve_loaded(mesh, folder, installation.ensure(progress), loading, start, progress)

    def _chamber_with(self, changes: dict[str, Any]) -> Chamber:
        content = merge(self.chamber.model_dump(exclude_none=True), changes)
        return validate(Chamber, content, "changes to the chamber")

    def _mesh(self, chamber: Chamber) -> Mesh:
        return Mesh(Geometry(chamber), self.influence.attrs["mesh"])

    def _file(self, inputs: str) -> Path:
        key = hashlib.sha256(f"{FLOW_VERSION} {self.influence.attrs['mesh']} {inputs}".encode())
        file = self.run.folder / "flows" / f"{key.hexdigest()[:16]}.nc"
        is_usable = file.exists() or can_write_in(file.parent)
        return file if is_usable else cache_folder() / "flows" / file.name

    def _cached(self, inputs: str, solved: Callable[[Path], "Solution"]) -> "SolvedFlow":
        file = self._file(inputs)
        influence = _stored(file)
        if not (influence or can_write_in(file.parent)):
            with scratch_folder() as work:
                influence = _solve_and_store(solved, work, work / file.name)
        if not influence:
            work = file.with_suffix(".partial")
            with naming_a_full_disk(file), FileLock(work / "lock"):
                # Another process may have solved it while this one waited.
                influence = _stored(file) or _solve_and_store(solved, work, file)
            shutil.rmtree(work, ignore_errors=True)
        return SolvedFlow(self.run, influence)


def _stored(file: Path) -> xr.Dataset | None:
    with suppress(InputError):  # Missing or damaged.
        return read_netcdf(file, "")
    return None


def _solve_and_store(solved: Callable[[Path], "Solution"], work: Path, file: Path) -> xr.Dataset:
    solution = solved(work / "solve")
    if not solution.converged:
        raise ConvergenceError(
            "The flow that this batch needs did not converge. Raise solver.max_iterations in the "
            f"chamber file. Its case is in {work}."
        )
    with atomic_file(file) as draft:
        write_netcdf(describe_flow(solution.case.mesh, solution.flow)[0][RESPONSE], draft)
    return read_netcdf(file, "drysim simulate")
