"""A drying study's folder: the report, tables, figures and materials."""

import re
import warnings
from pathlib import Path

from drysim.checks import check_type
from drysim.io.output import output_folder, write_json
from drysim.kinetics.grouping import unique_names
from drysim.kinetics.study import Study
from drysim.report.kinetics.figures import study_figures
from drysim.report.kinetics.tables import study_json, study_tables
from drysim.report.kit.exports import write_csv, write_latex, write_workbook
from drysim.report.kit.page import save_figure, write_page
from drysim.report.kit.result_table import ResultTable

FOLDER_KIND = "fit"
_PRINT_DPI = 300


def _material_files(study: Study) -> list[str]:
    if len(study.products) == 1:
        return ["material.toml"]
    names = unique_names(
        [re.sub(r"\W+", "-", p.name.lower()).strip("-")[:50] for p in study.products]
    )
    return [f"material-{name}.toml" for name in names]


def write_study(
    study: Study, folder: str | Path, tables: dict[str, ResultTable] | None = None
) -> None:
    """Write a study's folder: the report, tables, figures and materials.

    Parameters
    ----------
    study : Study
        From `drysim.kinetics.analyse`.
    folder : str or Path
        New, empty or from an earlier fit. Nothing of the user's in it is lost.
    tables : dict, optional
        The study's tables, if they are built already.
    """
    check_type("study", study, Study)
    tables = tables or study_tables(study)
    with output_folder(Path(folder), FOLDER_KIND) as draft, warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes in figures, and whole in the tables.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        write_json(draft / "results.json", study_json(study, tables))
        write_workbook(draft / "tables.xlsx", tables.values())
        for subfolder in ("tables", "figures"):
            (draft / subfolder).mkdir()
        for name, table in tables.items():
            write_csv(draft / "tables" / f"{name}.csv", table)
            write_latex(draft / "tables" / f"{name}.tex", table)
        for product, name in zip(study.products, _material_files(study), strict=True):
            if product.material:
                product.material.save(draft / name)
        figures = list(study_figures(study))
        drawn = {one.name: draft / "figures" / f"{one.name}.svg" for one in figures}
        for one in figures:
            for suffix in (".png", ".svg"):
                save_figure(one.figure, drawn[one.name].with_suffix(suffix), _PRINT_DPI)
        content = {"study": study, "tables": tables, "figures": figures, "drawn": drawn}
        write_page(draft / "report.html", "kinetics/page.html", **content)
