"""`drysim regions`."""

from pathlib import Path
from typing import Annotated

import typer

from drysim.cli.cfd import RunArgument, warn_if_unconverged
from drysim.cli.output import JsonOption, print_json, print_notes, print_table


def regions(
    folder: RunArgument,
    on: Annotated[
        str | None,
        typer.Option(help="both (temperature and speed), or temperature alone. [default: both]"),
    ] = None,
    count: Annotated[int | None, typer.Option(help="How many. [default: chosen]")] = None,
    distance: Annotated[float | None, typer.Option(help="Cut the tree at this height.")] = None,
    speed_scale_m_s: Annotated[
        float | None, typer.Option(help="The speed that counts as much as 1 K. [default: 0.2]")
    ] = None,
    tray: Annotated[list[int] | None, typer.Option(help="Only this tray; may be repeated.")] = None,
    height_mm: Annotated[
        list[float] | None, typer.Option(help="A horizontal plane, not trays; may be repeated.")
    ] = None,
    at: Annotated[
        tuple[int, float, float] | None,
        typer.Option(metavar="TRAY X_MM Z_MM", help="Only look up the region at this position."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The folder. [default: RUN-regions]")] = None,
    as_json: JsonOption = False,
) -> None:
    """Group a run's trays into regions of like air."""
    from drysim.cfd.results.run import Run
    from drysim.regions.maps import SPEED_SCALE_M_S

    run = Run(folder)
    out = out or Path(f"{run.folder.resolve()}-regions")
    if not at:
        from drysim.io.output import check_folder
        from drysim.report.cfd.region_page import KIND

        out = check_folder(out, KIND)
    warn_if_unconverged(run.converged)
    print_notes(run.summary["warnings"] if run.imported else (), "warning")
    heights = [height / 1000 for height in height_mm or ()]
    scale = SPEED_SCALE_M_S if speed_scale_m_s is None else speed_scale_m_s
    found = run.regions(
        count, trays=tray or (), heights=heights, distance=distance, on=on, speed_scale_m_s=scale
    )
    if at:
        labels = {by: found.at(at[0], at[1] / 1000, at[2] / 1000, by) for by in ("region", "patch")}
        return (
            print_json(labels)
            if as_json
            else print("Region {region}, patch {patch}".format(**labels))
        )

    from drysim.report.cfd.region_page import write_regions
    from drysim.report.cfd.run_text import region_table

    summary = write_regions(found, out, run.summary["name"], run.converged)
    if as_json:
        return print_json(summary | {"folder": str(out)})
    print_table(*region_table(summary["regions"]), title="Regions of the simulated air")
    explained = summary["explained"]
    of_speed = "" if explained["speed"] is None else f" and {explained['speed']:.0%} in speed"
    print(
        f"They form {len(summary['patches'])} connected patches, and explain "
        f"{explained['temperature']:.0%} of the variance in temperature{of_speed}.\n"
        f"Maps and dendrogram: {out / 'report.html'}"
    )
