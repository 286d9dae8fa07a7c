"""One self-contained HTML page from a template and figures."""

import base64
import io
import math
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from drysim.io.output import FileKind
from drysim.version import __version__

RED = "#c4382d"
"""Of what needs attention, as in the pages' warnings."""
_DPI = 110
_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_type": zlib.Z_RLE}},  # a third faster, and a tenth larger
    "svg": {"metadata": {"Date": None}},
    "pdf": {},
}
FIGURE_FILE = FileKind("a figure", tuple(f".{kind}" for kind in _OPTIONS), rb"Matplotlib")
PAGE_FILE = FileKind("a report", (".html", ".htm"), rb"<footer>Made by drysim ")


def new_figure(width_in: float, height_in: float) -> Figure:
    """A figure that needs no display and leaves pyplot's state alone."""
    return Figure(figsize=(width_in, height_in), layout="constrained")


def panel_grid(figure: Figure, count: int, columns: int, **shared: Any) -> list[Axes]:
    """`count` panels, row by row. The rest of the last row is left blank."""
    grid = figure.subplots(math.ceil(count / columns), columns, squeeze=False, **shared).ravel()
    for axes in grid[count:]:
        axes.set_visible(False)
    return list(grid[:count])


def legend_above(figure: Figure, axes: Axes) -> None:
    """One legend for the whole figure, from the lines of one panel."""
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3)


def plain(text: str) -> str:
    """A user's text for a figure, where matplotlib would read dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _draw(figure: Figure, target: Path | BinaryIO, kind: str, dpi: int) -> None:
    """Write a finished figure as `png`, `svg` or `pdf`."""
    # Laid out here and once: with its engine left on, a figure is drawn twice for every file.
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
    figure.savefig(target, format=kind, dpi=dpi, **_OPTIONS[kind])


def save_figure(figure: Figure, path: Path, dpi: int = 200) -> None:
    with FIGURE_FILE.writing(path) as draft:
        _draw(figure, draft, path.suffix.lower()[1:], dpi)


def _data_uri(picture: Figure | Path) -> str:
    """Of a figure, or of an SVG file that holds one already."""
    if isinstance(picture, Path):
        kind, content = "svg+xml", picture.read_bytes()
    else:
        _draw(picture, image := io.BytesIO(), "png", _DPI)
        kind, content = "png", image.getvalue()
    return f"data:image/{kind};base64,{base64.b64encode(content).decode('ascii')}"


def write_page(path: Path, template: str, **content: Any) -> None:
    """Render, say, `sweep/page.html`, which extends `kit/base.html`. Text is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("drysim.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["data_uri"] = _data_uri
    page = environment.get_template(template).render(version=__version__, **content)
    with PAGE_FILE.writing(path) as draft:
        draft.write_text(page, encoding="utf-8")
