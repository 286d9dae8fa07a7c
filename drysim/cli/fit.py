"""`drysim fit`."""

import sys
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from drysim.cli.output import JsonOption, print_json, print_table
from drysim.cli.table_options import (
    CellRange,
    Encoding,
    HeaderRow,
    Headers,
    Ignore,
    Sheets,
    Units,
    laid_out,
    option,
)
from drysim.errors import InputError

if TYPE_CHECKING:
    from drysim.report.kit.result_table import ResultTable

_MODELS_PRINTED = 5
# For each table on screen: the keys that go into its title, and the columns that fit in 80 places.
_SCREEN = {
    "curves": (
        "treatment ratio",
        "curve points temperature_c thickness_mm speed_m_s humidity_pct initial_moisture_db",
    ),
    "models": ("treatment", "model rmse r2 aicc remark"),
    "recommended": ("treatment model formula", "parameter unit value standard_error low high"),
    "residuals": ("", "treatment lag1 runs_p normality_p"),
    "time_to_target": ("unit", "treatment time low high remark"),
    "diffusivity": ("shape", "treatment series_m2_s low high slope_m2_s"),
    "activation_energy": ("product conditions", "curves activation_energy_kj_mol low high r2"),
    "conditions": ("product model", "effect value low high basis"),
    "left_out": ("product", "condition model rmse page_rmse"),
    "isotherms": ("temperature_c branch", "model parameter value low high rmse used"),
}


def _given(text: str) -> Any:
    return option(text, "NUMBER|COLUMN")


def fit(
    files: Annotated[
        list[Path] | None, typer.Argument(help="CSV, TSV, Excel or .ods files.", show_default=False)
    ] = None,
    out: Annotated[Path | None, option("Folder of results [default: NAME-fit].", "DIR")] = None,
    save: Annotated[bool, typer.Option(help="Write the folder, or only print.")] = True,
    as_json: JsonOption = False,
    name: Annotated[
        str | None, option("The material's name [default: the file's].", "TEXT")
    ] = None,
    model: Annotated[
        list[str] | None, option("Fit only this model; repeat for more.", "NAME")
    ] = None,
    target_moisture_wb: Annotated[float | None, option("Target, as a fraction.", "0..1")] = None,
    target_water_activity: Annotated[
        float | None, option("Target; needs --isotherm.", "0..1")
    ] = None,
    target_ratio: Annotated[float | None, option("Target M / M0 [default: 0.1].", "0..1")] = None,
    isotherm: Annotated[
        Path | None, option("Table of water activity and moisture.", "FILE")
    ] = None,
    activity: Annotated[str | None, option("Its water activity or humidity.", "COLUMN")] = None,
    moisture: Annotated[
        list[str] | None, option("Its moisture, on no stated branch.", "COLUMN")
    ] = None,
    adsorption: Annotated[list[str] | None, option("Its moisture on wetting.", "COLUMN")] = None,
    desorption: Annotated[list[str] | None, option("Its moisture on drying.", "COLUMN")] = None,
    isotherm_unit: Annotated[
        str | None, option("Of that moisture: db, wb, '% db' or '% wb'.", "UNIT")
    ] = None,
    isotherm_range: Annotated[str | None, option("Read only these cells of it.", "B3:F40")] = None,
    time: Annotated[str | None, option("Column of time.", "COLUMN")] = None,
    time_unit: Annotated[str | None, option("If its header has none.", "s|min|h|d")] = None,
    values: Annotated[
        list[str] | None, option("Column of mass or moisture; repeat for more.", "COLUMN")
    ] = None,
    basis: Annotated[str | None, option("What the values are.", "mass|loss|db|wb|ratio")] = None,
    sample: Annotated[str | None, option("Column that names each sample.", "COLUMN")] = None,
    replicate: Annotated[
        str | None, option("Column that tells replicates apart.", "COLUMN")
    ] = None,
    product: Annotated[str | None, option("Column that names the product.", "COLUMN")] = None,
    start: Annotated[str | None, option("When drying began, on the table's clock.", "TIME")] = None,
    from_min: Annotated[float | None, option("Keep weighings from this minute.", "NUMBER")] = None,
    to_min: Annotated[float | None, option("Keep weighings up to this minute.", "NUMBER")] = None,
    sheets: Sheets = None,
    cell_range: CellRange = None,
    header_row: HeaderRow = None,
    no_header: Annotated[bool, typer.Option("--no-header", help="As --header-row 0.")] = False,
    time_across: Annotated[
        bool, typer.Option("--time-across", help="Times run along the top row.")
    ] = False,
    headers: Headers = None,
    units: Units = None,
    ignore: Ignore = None,
    encoding: Encoding = None,
    tare_g: Annotated[str | None, _given("Mass of the dish, to take off each weighing.")] = None,
    dry_mass_g: Annotated[str | None, _given("Bone-dry mass, without the dish.")] = None,
    initial_mass_g: Annotated[str | None, _given("Mass at time 0, without the dish.")] = None,
    initial_moisture_wb: Annotated[str | None, _given("As a fraction: 80 % is 0.8.")] = None,
    initial_moisture_db: Annotated[str | None, _given("In kg of water per kg dry.")] = None,
    equilibrium_moisture_db: Annotated[
        str | None, _given("Me, to fit (M - Me) / (M0 - Me).")
    ] = None,
    temperature_c: Annotated[str | None, _given("Air temperature.")] = None,
    speed_m_s: Annotated[str | None, _given("Air speed.")] = None,
    humidity_pct: Annotated[str | None, _given("Relative humidity.")] = None,
    thickness_mm: Annotated[str | None, _given("Whole thickness or diameter of a piece.")] = None,
    shape: Annotated[str, option("Of a piece [default: slab].", "slab|cylinder|sphere")] = "slab",
    faces: Annotated[int, option("A slab's faces that dry [default: 2].", "1|2")] = 2,
    density_kg_m3: Annotated[float | None, option("Of a fresh piece.", "NUMBER")] = None,
    bulk_density_kg_m3: Annotated[float | None, option("Of a fresh bed.", "NUMBER")] = None,
) -> None:
    """Fit drying models to weighings; write the tables, figures and material.

    A COLUMN is a header, a number from 1 or a letter. The options of layout apply to the weighings
    or, if there are none, to the isotherm.
    """
    given = locals() | {"header_row": 0 if no_header else header_row}
    if not (sources := files or ([isotherm] if isotherm else [])):
        raise InputError("Name a file of weighings, as in: drysim fit weighings.xlsx")
    folder = out or Path(f"{sources[0].stem}-fit")
    if save:
        from drysim.io.output import check_folder

        folder = check_folder(folder, "fit", [*sources, isotherm])

    from drysim import kinetics
    from drysim.report.kinetics.tables import study_json, study_tables

    def read(reader: Any, source: Any) -> Any:
        """With each option that the reader has as a keyword, but for those of layout."""
        names = signature(reader).parameters.keys() & given.keys() - {"headers", "units"}
        return reader(source, **{name: given[name] for name in names})

    curves = read(kinetics.read_curves, [laid_out(file, given) for file in files]) if files else []
    sorption = []
    if isotherm:
        layout = ({} if files else given) | (
            {"cell_range": isotherm_range} if isotherm_range else {}
        )
        sorption = read(kinetics.read_isotherms, laid_out(isotherm, layout))
    study = kinetics.analyse(
        curves, name=name or sources[0].stem, models=model, shape=shape, faces=faces,
        density_kg_m3=density_kg_m3, bulk_density_kg_m3=bulk_density_kg_m3,
        sorption=sorption,
        target_moisture_wb=target_moisture_wb, target_water_activity=target_water_activity,
        target_ratio=target_ratio,
    )  # fmt: skip
    tables = study_tables(study)
    if save:
        from drysim.report.kinetics.page import write_study

        write_study(study, folder, tables)
    if as_json:
        print_json(study_json(study, tables))
    else:
        print(*study.notes, sep="\n", end="\n\n", file=sys.stderr)
        _print_tables(tables, len(study.treatments))
    if save:
        print(f"Wrote {folder / 'report.html'}, with all tables and figures.", file=sys.stderr)


def _print_tables(tables: "dict[str, ResultTable]", treatments: int) -> None:
    for name in (name for name in _SCREEN if name in tables):
        table = tables[name]
        if name == "models" and treatments > 1:
            best = [
                r
                for r in table.records
                if (r["rank"] or 0) <= _MODELS_PRINTED or "recommended" in r["remark"]
            ]
            table = replace(table, title=f"Best {_MODELS_PRINTED} models by AICc", records=best)
        for part in table.split(*map(str.split, _SCREEN[name])):
            print_table(part.header, part.rows, part.title)
