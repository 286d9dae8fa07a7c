"""The report of an imported run."""

from drysim.cfd.results.run import Run
from drysim.regions import Regions
from drysim.report.cfd import run_text as text
from drysim.report.cfd.chamber_view import chamber_figure
from drysim.report.cfd.field_maps import MAX_MAPS, air_maps, sections, spread_over
from drysim.report.cfd.region_page import region_section
from drysim.report.kit.page import write_page


def write_import_report(run: Run, regions: Regions | None) -> None:
    imported, inside = run.summary["imported"], run.geometry.inside
    names = ("speed", "temperature") if imported["has_speed"] else ("temperature",)
    given = [min(max(y / 1000, inside.low[1]), inside.high[1]) for y in imported["planes_y_mm"]]
    planes = spread_over(run.planes(given or run.geometry.planes))
    has_paths = not given and bool(run.fields["velocity"].count())
    write_page(
        run.report,
        "cfd/import_page.html",
        summary=run.summary,
        zones=run.chamber.zones,
        text=text,
        view=chamber_figure(run.geometry, run.fields if has_paths else None),
        sections=sections(run) if imported["has_speed"] and not given else None,
        planes={name: air_maps(planes, name) for name in names if planes[name].count()},
        trays={name: air_maps(spread_over(run.trays), name) for name in names if regions},
        max_maps=MAX_MAPS,
        by_region=region_section(regions) if regions else None,
    )
