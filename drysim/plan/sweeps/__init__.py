"""Design sweeps: many variants of one chamber, solved side by side and ranked.

`file` and `settings` read what to vary, `designs` makes the chambers, and `workflow` has a `worker`
solve each that the `store` lacks. `ranking` and `effects` judge them, for `result_files` to write.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from drysim.chamber.file import CaseLike
from drysim.checks import checks_keywords
from drysim.io.toml import keys_of
from drysim.plan.sweeps.file import Study, SweepTables
from drysim.plan.sweeps.result import Sweep
from drysim.progress import Progress, silent

__all__ = ["Sweep", "sweep"]


@checks_keywords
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

    The arguments from `vary` to `limits` are the keys of a sweep file (docs/sweeps.md), and replace
    them. A setting is named by its path in the chamber file, whose last word carries its unit; `*`
    stands for every part of a kind. A design that `out` already holds is not solved again, and one
    that is invalid, diverges or fails is recorded with its reason.

    Parameters
    ----------
    source : str, path or Chamber
        A sweep file or its folder, or else a chamber as for `run`.
    out : str or path, optional
        The sweep's folder. By default `<file>-results`, or `sweeps/<case>` for a chamber.
    vary : dict, optional
        For each setting a list of values, or a range such as ``{"from": 8, "to": 16, "steps": 3}``.
    tied : dict, optional
        Named groups, each like `vary`, of settings that move together.
    choices : dict, optional
        Named sets of alternatives, each a name with its changes to the chamber.
    fixed : dict, optional
        Changes made in every design but the unchanged chamber.
    samples : int or sequence of int, optional
        The size of a Latin hypercube [1]_, or the sizes that it grows through. By default every
        combination is solved.
    seed : int, optional
        Of the hypercube; 0 by default.
    mesh : {"coarse", "standard", "fine"}, optional
        By default coarse.
    confirm : {"standard", "fine"}, optional
        A finer mesh on which to solve the best design and the unchanged chamber again.
    batch : str, path or dict, optional
        A batch file, or its tables. By default 0.6 kg/m2 of tangerine peel.
    rank_by : {"evenness", "time", "energy", "moisture"}, optional
        By default evenness, the variation of air speed between trays.
    limits : dict, optional
        For any metric, such as `slowest_tray_m_s`, the worst value allowed, or "baseline" for the
        unchanged chamber's.
    workers : int, optional
        Local processes. By default one for each core, or one without the extra `cluster`.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead.
    progress : callable, optional
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Sweep
        Every design's metrics and rank, and the best design.

    References
    ----------
    .. [1] McKay, M. D., Beckman, R. J., and Conover, W. J. (1979). A comparison of three methods
       for selecting values of input variables in the analysis of output from a computer code.
       Technometrics 21(2), 239-245. Second hand, from scipy.stats.qmc and other programs.

    Examples
    --------
    >>> sweep("qhx1800", vary={"fans.*.pressure_pa": [8, 12, 16]}).table  # doctest: +SKIP
    >>> spacing = {"trays.rack.spacing_mm": {"from": 60, "to": 85}}
    >>> sweep("qhx1800", vary=spacing, samples=10).save("best.toml")  # doctest: +SKIP
    """
    tables = keys_of(SweepTables, locals())
    from drysim.plan.sweeps.workflow import run_sweep  # numba is slow to import

    return run_sweep(Study.read(source, tables), out, workers, scheduler, progress)
