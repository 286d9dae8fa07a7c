"""`drysim synth`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.cli.output import JsonOption, print_json
from drysim.cli.progress_display import live_progress


def synth(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="peel, apple or cookie.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The experiment folder to write.")],
    seed: Annotated[int, typer.Option(help="Fixes the dryer and its batches.")] = 0,
    run: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Your own solved chamber; one for each fan setting."),
    ] = None,
    mesh: Annotated[
        str, typer.Option(metavar="LEVEL", help="Of the built-in chamber, with no --run.")
    ] = "coarse",
    condition: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Only this condition. May be repeated.")
    ] = None,
    batches: Annotated[
        int | None, typer.Option(help="This many, taking the conditions in turn.")
    ] = None,
    fresh: Annotated[
        int, typer.Option(metavar="N", help="From 1: other batches in the same dryer.")
    ] = 0,
    pieces: Annotated[int | None, typer.Option(help="The most to record of a batch.")] = None,
    interval_s: Annotated[int | None, typer.Option(help="The time between photos.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write a simulated drying experiment, with photos and weighings."""
    import pandas as pd

    from drysim import cfd
    from drysim.io.output import check_folder, scratch_folder
    from drysim.synth.design import lab_chambers
    from drysim.synth.lab import FOLDER_KIND, checked_options, write_lab

    out = out.expanduser()
    options: dict[str, Any] = {
        "seed": seed,
        "fresh": fresh,
        "conditions": condition or (),
        "batches": batches,
        "pieces": pieces,
        "interval_s": interval_s,
    }
    checked_options(kind, options)  # Refuse before the solve, not after it.
    check_folder(out, FOLDER_KIND, run or ())
    with live_progress() as progress, scratch_folder() as scratch:
        runs = run or [
            cfd.run(chamber, scratch / str(index), mesh=mesh.lower(), progress=progress).folder
            for index, chamber in enumerate(lab_chambers(kind))
        ]
        write_lab(kind, out, runs, progress=progress, **options)
    counts = {name: len(pd.read_csv(out / f"{name}.csv")) for name in ("batches", "pieces")}
    counts["photos"] = sum(1 for _ in out.glob("photos/*/*"))
    if as_json:
        return print_json({"folder": str(out), "simulated": True} | counts)
    print(f"Wrote {out}: " + ", ".join(f"{name} {count:,}" for name, count in counts.items()) + ".")
    print("All of it is simulated, with assumed constants.")
