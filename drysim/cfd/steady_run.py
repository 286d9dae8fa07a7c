"""From a chamber to a run folder."""

import hashlib
import os
import shutil
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from drysim.cfd.cases import CaseLike, meshed
from drysim.cfd.openfoam import installation
from drysim.cfd.results.run import Run
from drysim.cfd.run_files import write_run
from drysim.chamber import Chamber
from drysim.chamber.file import case_name, find_chamber_file, source_files
from drysim.chamber.mesh import Mesh
from drysim.errors import InputError
from drysim.io.output import check_folder, claimed_folder, is_whole, publish_folder
from drysim.io.output.folders import LOCK
from drysim.io.output.ownership import MARKER
from drysim.progress import Progress, Step, silent
from drysim.version import FLOW_VERSION, __version__

if TYPE_CHECKING:
    from drysim.cfd.openfoam.solver import Solution

KIND, _UNFINISHED_KIND = "run", "partial run"


class NotConvergedWarning(UserWarning):
    """The run reached its iteration limit before its figures settled."""


def run(
    case: CaseLike,
    out: str | PathLike[str] | None = None,
    *,
    mesh: str = "standard",
    ranks: int = 1,
    force: bool = False,
    progress: Progress = silent,
) -> Run:
    """Solve a chamber's steady airflow and temperature, and write its run folder.

    `case` is a chamber file, its folder, a built-in case's name or a `Chamber`. `out` defaults to
    `runs/<case>`. A finished run of the same input is reused unless `force` is set, and an
    interrupted one goes on. An earlier run in `out` stays whole until the new one is complete.
    """
    cores = os.cpu_count() or 1
    if not 1 <= ranks <= cores:
        raise InputError(f"ranks must be from 1 to {cores}, this machine's cores, not {ranks}.")
    cells = meshed(case, mesh)
    folder = Path(out).expanduser() if out is not None else _default_folder(case, mesh)
    fingerprint = _fingerprint(cells)
    result = None if force else _finished_run(folder, fingerprint)
    if result is None:
        inputs = source_files(case)
        check_folder(folder, KIND, inputs)
        openfoam = installation.ensure(progress)
        with _draft_for(folder, fingerprint) as draft:
            _solve_into(draft, cells, openfoam, fingerprint, ranks, progress)
            publish_folder(draft, folder, KIND, inputs)
        result = Run(folder)
    if not result.converged:
        warnings.warn(f"{folder} did not converge.", NotConvergedWarning, stacklevel=2)
    return result


def _default_folder(case: CaseLike, level: str) -> Path:
    name = "chamber" if isinstance(case, Chamber) else case_name(find_chamber_file(case))
    return Path("runs", name if level == "standard" else f"{name}-{level}")


def _fingerprint(mesh: Mesh) -> str:
    chamber = mesh.chamber
    inputs = [FLOW_VERSION, mesh.level, chamber.model_dump_json(), *chamber.assumptions()]
    return hashlib.sha256("\n".join(inputs).encode()).hexdigest()[:32]


def _finished_run(folder: Path, fingerprint: str) -> Run | None:
    if not is_whole(folder, KIND, "*.nc"):
        return None
    try:
        earlier = Run(folder)
    except InputError:
        return None
    earlier.reused = earlier.summary["provenance"]["input_hash"] == fingerprint
    return earlier if earlier.reused else None


def find_finished(mesh: Mesh, folders: Iterable[Path]) -> Run | None:
    """The first of `folders`, whatever else they are, that holds a run of just this input."""
    fingerprint = _fingerprint(mesh)
    for folder in folders:
        with suppress(InputError):
            if found := _finished_run(folder, fingerprint):
                return found
    return None


@contextmanager
def _draft_for(folder: Path, fingerprint: str) -> Iterator[Path]:
    """A folder beside `folder` that outlives an interruption, if the input stays the same."""
    partial = folder.resolve().with_name(f"{folder.resolve().name}.partial")
    with claimed_folder(partial, _UNFINISHED_KIND, folder):
        draft = partial / f"input-{fingerprint[:12]}"
        for stale in set(partial.glob("input-*")) - {draft}:
            shutil.rmtree(stale)
        draft.mkdir(exist_ok=True)
        yield draft
        shutil.rmtree(draft, ignore_errors=True)
        # drysim 0.1 named its lock without the dot.
        if {entry.name for entry in partial.iterdir()} <= {MARKER, LOCK, "lock"}:
            shutil.rmtree(partial)


def _solve_into(
    draft: Path,
    mesh: Mesh,
    openfoam: installation.Installation,
    fingerprint: str,
    ranks: int,
    progress: Progress,
) -> None:
    # Imported here: PyFoam does not load on every system, and a reused run needs no plotting.
    from drysim.cfd.openfoam.solver import solve
    from drysim.report.cfd.run_page import write_run_report

    started = time.monotonic()
    solution = solve(mesh, draft, openfoam, ranks=ranks, progress=progress)
    facts, provenance = record(solution, openfoam, fingerprint, ranks, time.monotonic() - started)
    progress(Step("Finding regions and the air's response, and writing the report"))
    write_run_report(*write_run(draft, mesh, solution.flow, facts, provenance))


def record(
    solution: "Solution",
    openfoam: installation.Installation,
    input_hash: str,
    ranks: int,
    seconds: float,
) -> tuple[dict[str, Any], dict[str, str]]:
    """The facts and the provenance that `write_run` stores with a solution."""
    checkpoint, conditions = solution.checkpoint, solution.case.conditions
    facts = {
        "converged": solution.converged,
        "iterations": checkpoint.iteration,
        "averaged_iterations": solution.averaged_iterations,
        "retries": checkpoint.attempt,
        "settling": solution.distances,
        "history": checkpoint.history,
        "air": {
            "temperature_k": conditions.temperature,
            "density_kg_m3": conditions.density,
            "viscosity_m2_s": conditions.viscosity,
        },
        "buoyant": conditions.buoyant,
        "assumptions": conditions.chamber.assumptions(),
        "ranks": ranks,
        "solve_time_s": seconds,
    }
    provenance = {
        "source": f"drysim {__version__}, OpenFOAM v{openfoam.version} {installation.SOLVER}",
        "turbulence": conditions.chamber.solver.turbulence,
        "input_hash": input_hash,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    return facts, provenance
