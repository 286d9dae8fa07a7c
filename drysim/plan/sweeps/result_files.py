"""A sweep's results as files: the dataset, its summary, a table, the best design and the report."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from drysim import chamber as chambers
from drysim.cfd.results.run import REPORT, SUMMARY, Run
from drysim.io.netcdf import write_netcdf
from drysim.io.output import output_folder, write_json
from drysim.plan.sweeps import result
from drysim.plan.sweeps.designs import FAN_LAW
from drysim.plan.sweeps.effects import main_effects
from drysim.plan.sweeps.file import Study
from drysim.plan.sweeps.metrics import METRICS, OBJECTIVES
from drysim.plan.sweeps.ranking import Judged, ranked_dataset
from drysim.plan.sweeps.store import KIND, Store
from drysim.version import __version__


def best_design(data: xr.Dataset, objective: str) -> int | None:
    first = (data["rank"].sel(objective=objective) == 1) & data["within_limits"]
    return next(iter(data["design"].values[first.values].tolist()), None)


def write_sweep(
    folder: Path,
    study: Study,
    judged: Mapping[int, Judged],
    confirmed: Mapping[int, Judged],
    facts: dict[str, Any],
) -> result.Sweep:
    from drysim.report.sweep.page import write_design_table, write_sweep_report

    tables = study.tables
    data = _dataset(study, judged)
    finer = _dataset(study, confirmed) if confirmed else None
    best = best_design(data, tables.rank_by)
    designs = [row.design for row in judged.values()]
    remarked = judged[best or 0]
    summary = {
        "format_version": result.FORMAT_VERSION,
        "name": study.chamber.name,
        "mesh": tables.mesh,
        **facts,
        "rank_by": tables.rank_by,
        "limits": tables.limits,
        "fixed": study.fixed,
        "best": best,
        "counts": dict(Counter(data["status"].values.tolist())),
        "settings": list(designs[0].settings),
        "objectives": OBJECTIVES,
        "figures": {name: vars(metric) for name, metric in METRICS.items()},
        "designs": _rows(data, judged, tables.rank_by),
        "confirmation": None
        if finer is None
        else {"mesh": tables.confirm, "designs": _rows(finer, confirmed, tables.rank_by)},
        "effects": main_effects(study.settings, designs, data, is_grid=not tables.samples),
        "warnings": remarked.flow.get("warnings", []) + remarked.batch.get("warnings", []),
        "assumptions": _assumptions(study, judged, remarked),
    }
    with output_folder(folder, KIND, study.inputs) as draft:
        for name, dataset in ((result.DATA, data), (result.CONFIRMATION, finer)):
            if dataset is not None:
                write_netcdf(dataset, draft / name)
        write_json(draft / SUMMARY, summary)
        if best is not None:
            run = Run(Store(folder).place(judged[best].design.key))
            chambers.save(result.named_chamber(run, study.chamber.name, best), draft / result.BEST)
        write_design_table(draft / result.TABLE, summary)
        write_sweep_report(draft / REPORT, summary, data, finer)
    return result.Sweep(folder)


def _dataset(study: Study, judged: Mapping[int, Judged]) -> xr.Dataset:
    return ranked_dataset(judged, study.tables.limits).assign_attrs(
        title=study.chamber.name,
        format_version=result.FORMAT_VERSION,
        mesh=judged[0].design.mesh,
        source=f"drysim {__version__}",
        comment="Simulated. Design 0 is the unchanged chamber.",
    )


def _rows(data: xr.Dataset, judged: Mapping[int, Judged], objective: str) -> list[dict[str, Any]]:
    ranks = data["rank"].sel(objective=objective).values
    flags = {n: data[n].values.tolist() for n in ("within_limits", "pareto", "status", "problem")}
    rows = [
        {"design": number, "rank": None if np.isnan(ranks[index]) else int(ranks[index])}
        | row.design.settings
        | {name: row.figures.get(name) for name in METRICS}
        | {name: values[index] for name, values in flags.items()}
        | {"key": row.design.key}
        for index, (number, row) in enumerate(judged.items())
    ]
    return [rows[index] for index in np.argsort(ranks, kind="stable")]


def _assumptions(study: Study, judged: Mapping[int, Judged], remarked: Judged) -> list[str]:
    chamber = remarked.design.chamber or study.chamber
    notes = [f"Chamber: {note}" for note in chamber.assumptions()]
    notes += [n for n in remarked.batch.get("assumptions", []) if not n.startswith("Chamber: ")]
    fans = [
        (fan, study.chamber.fans.get(name))
        for row in judged.values()
        for name, fan in (row.design.chamber.fans if row.design.chamber else {}).items()
    ]
    if any(was and was.power_w and fan.pressure_pa != was.pressure_pa for fan, was in fans):
        notes.append(
            f"Unless a design gives it, a fan's electric power goes as its pressure to the power "
            f"{FAN_LAW:g}."
        )
    if any(fan.power_w is None for fan, _ in fans):
        notes.append("A fan with no power_w costs no energy.")
    return notes
