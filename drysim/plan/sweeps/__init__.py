"""Design sweeps: many variants of one chamber, solved side by side and ranked."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from drysim.cfd.cases import CaseLike
from drysim.plan.sweeps.result import Sweep
from drysim.progress import Progress, silent

__all__ = ["Sweep", "sweep"]


def sweep(
    source: CaseLike,
    out: str | PathLike[str] | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    tied: Mapping[str, Mapping[str, Any]] | None = None,
    choices: Mapping[str, Mapping[str, Any]] | None = None,
    fixed: Mapping[str, Any] | None = None,
    samples: int | Sequence[int] | None = None,
    seed: int | None = None,
    mesh: str | None = None,
    confirm: str | None = None,
    batch: str | PathLike[str] | Mapping[str, Any] | None = None,
    rank_by: str | None = None,
    limits: Mapping[str, float | str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Sweep:
    """Solve variants of a chamber, dry one batch in each, and rank them.

    `source` is a sweep file, or else a chamber as for `run`. The arguments from `vary` to `limits`
    are that file's keys, and replace them:

        sweep("qhx1800", vary={"fans.*.pressure_pa": [8, 12, 16]})
        sweep("qhx1800", vary={"trays.rack.spacing_mm": {"from": 60, "to": 85}}, samples=10)

    Work runs on `workers` local processes, by default one for each core, or on the Dask
    `scheduler` at that address. A design that `out` already holds is not solved again, and one
    that is invalid, diverges or fails is recorded with its reason.
    """
    from drysim.plan.sweeps.workflow import run_sweep  # numba and matplotlib are slow to import

    arguments = {
        "vary": vary,
        "tied": tied,
        "choices": choices,
        "fixed": fixed,
        "samples": samples,
        "seed": seed,
        "mesh": mesh,
        "confirm": confirm,
        "batch": batch,
        "rank_by": rank_by,
        "limits": limits,
    }
    return run_sweep(source, out, arguments, workers, scheduler, progress)
