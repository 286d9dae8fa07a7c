"""`drysim calibrate`."""

import json
import os
from pathlib import Path
from typing import Annotated

import typer

from drysim.cli import table_options as table
from drysim.cli.batch import BatchArgument, OutOption, SolveOption
from drysim.cli.cfd import TemperatureUnitOption
from drysim.cli.output import JsonOption, print_json, print_table
from drysim.cli.progress_display import live_progress


def calibrate(
    file: BatchArgument,
    measurements: Annotated[
        list[Path],
        typer.Argument(metavar="DATA...", help="Logs and weighings of that batch: CSV or Excel."),
    ],
    out: OutOption = None,
    start: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="When the batch began. [default: the first weighing]"),
    ] = None,
    skip_min: Annotated[
        float, typer.Option(help="Leave out the air and meters while the dryer warms up.")
    ] = 0,
    probe_accuracy_k: Annotated[
        float, typer.Option(help="The standard deviation of a thermometer's offset.")
    ] = 0.3,
    temperature_unit: TemperatureUnitOption = None,
    sheets: table.Sheets = None,
    cell_range: table.CellRange = None,
    header_row: table.HeaderRow = None,
    headers: table.Headers = None,
    units: table.Units = None,
    ignore: table.Ignore = None,
    encoding: table.Encoding = None,
    solve_flow: SolveOption = False,
    as_json: JsonOption = False,
) -> None:
    """Fit wall loss, heat transfer and drying rate to a measured batch.

    The options of layout, such as --range, apply to the first file of data.
    """
    from drysim import batch
    from drysim.batch.calibration.constants import FILE_NAME
    from drysim.batch.file import BatchFile
    from drysim.io.output import check_folder
    from drysim.report.calibration import text
    from drysim.report.calibration.page import KIND, write_calibration

    described = BatchFile.read(file).uncalibrated()
    folder = out or described.path.with_name(f"{described.path.stem}-calibration")
    folder = check_folder(folder, KIND, [described.path, *measurements])
    with live_progress() as progress:
        fit = batch.calibrate(
            described.simulate(solve_flow=solve_flow, progress=progress),
            [table.laid_out(measurements[0], locals()), *measurements[1:]],
            start=start,
            skip_min=skip_min,
            probe_accuracy_k=probe_accuracy_k,
            temperature_unit=temperature_unit,
            encoding=encoding,
            progress=progress,
        )
    write_calibration(folder, fit)
    summary = fit.summary
    if as_json:
        return print_json(summary | {"folder": str(folder)})
    print_table(*text.series_table(summary["series"]), title=summary["dryer"])
    print_table(*text.constant_table(summary["constants"]))
    from_batch = Path(os.path.relpath(folder / FILE_NAME, described.path.parent)).as_posix()
    quoted = json.dumps(from_batch, ensure_ascii=False)
    print(
        *summary["notes"],
        *text.gaps(summary),
        *summary["warnings"],
        f"To use it, add at the top of the batch file: calibration = {quoted}",
        f"Report, with what was assumed: {folder / 'report.html'}",
        sep="\n",
    )
