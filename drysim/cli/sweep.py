"""`drysim cfd sweep`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.cli.cfd import NOT_CONVERGED
from drysim.cli.output import JsonOption, print_json, print_table
from drysim.cli.progress_display import resumable_progress

_DESIGNS_SHOWN = 4
_PROBLEMS_SHOWN = 5


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sweep file, or its folder.")],
    out: Annotated[
        Path | None, typer.Option(help="The sweep's folder. [default: FILE-results]")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(help="Local processes. [default: one a core, with Dask]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers.")
    ] = None,
    mesh: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="[default: the file's, or coarse]")
    ] = None,
    confirm: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Check the best design on this finer mesh.")
    ] = None,
    rank_by: Annotated[
        str | None,
        typer.Option(help="evenness, time, energy or moisture. [default: the file's, or evenness]"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Solve many variants of a chamber, and rank them.

    Finished designs are never solved again, so after Ctrl-C the same command goes on. Exits with 1
    if a design failed and is worth another try, and with 3 if none can be ranked.
    """
    from drysim import cfd
    from drysim.report.sweep import text

    options: dict[str, Any] = {"mesh": mesh, "confirm": confirm, "rank_by": rank_by}
    with resumable_progress() as progress:
        result = cfd.sweep(
            file, out, workers=workers, scheduler=scheduler, progress=progress, **options
        )
    summary = result.summary
    rows = summary["designs"]
    if as_json:
        print_json(summary | {"folder": str(result.folder)})
    else:
        print(
            f"{summary['name']} (simulated; {summary['solved']} solved, {summary['reused']} reused)"
        )
        print(text.headline(summary))
        print_table(*text.leaders_table(summary, _DESIGNS_SHOWN))
        problems = text.problems(summary)
        more = ["The report lists more such designs."] * (len(problems) > _PROBLEMS_SHOWN)
        lines = [*problems[:_PROBLEMS_SHOWN], *more, *summary["warnings"], text.verdict(summary)]
        print(*filter(None, [*lines, text.confirmation(summary)]), sep="\n")
        if result.best:
            print(f"Its chamber file: {result.best_file}")
        print(f"Report, with what each setting does: {result.report}")
    finer = (summary["confirmation"] or {}).get("designs", [])
    if failed := sum(row["status"] == "failed" for row in rows + finer):
        print(f"error: {failed} failed. Run the same command again to retry.", file=sys.stderr)
        raise typer.Exit(1)
    if not any(row["rank"] for row in rows):
        raise typer.Exit(NOT_CONVERGED)
