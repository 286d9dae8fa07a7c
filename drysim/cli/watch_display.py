"""A watch on the screen: a table that is kept current, or lines for a pipe."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from drysim.live import Watch
from drysim.live.log import Line, as_json
from drysim.progress import Step
from drysim.report.ml import watch_text

_LINES_BESIDE_PIECES = 8


class Display:
    """With `lines`, standard output holds them alone, and news goes to standard error."""

    def __init__(self, lines: bool) -> None:
        self._lines, self._status = lines, ""
        self._console = Console(width=None if sys.stdout.isatty() else 160)
        self._live: Live | None = None
        self._drawn: object = None

    @contextmanager
    def showing(self, watch: Watch) -> Iterator[None]:
        self._watch = watch
        if self._lines or not sys.stdout.isatty():
            yield
        else:
            with Live(console=self._console, auto_refresh=False, transient=True) as self._live:
                yield
        if watch.pieces and not self._lines:
            self._console.print(self._table(len(watch.pieces)))

    def show(self, line: Line) -> None:
        if self._lines:
            print(as_json(line), flush=True)
        said = watch_text.sentence(self._watch, line)
        if line["event"] == "ready" and self._live:
            self._console.print(Text(said, "bold green"))
            self._console.bell()
        elif said:
            is_result = line["event"] == "ready" and not self._lines
            print(said, file=sys.stdout if is_result else sys.stderr, flush=True)
        self._draw()

    def progress(self, step: Step) -> None:
        count = f" ({step.done + 1:.0f} of {step.total:.0f})" if step.total else ""
        status = f"{step.stage}: {step.detail}{count}"
        if not self._live and not self._status and not step.total:
            print(status, file=sys.stderr)
        self._status = status
        self._draw()

    def _draw(self) -> None:
        if not self._live:
            return
        if self._drawn is not self._watch.pieces:
            self._drawn, self._shown = self._watch.pieces, ""
            most = max((self._console.height - _LINES_BESIDE_PIECES) // 2, 3)
            self._body = self._table(most) if self._watch.pieces else Group()
        elif self._shown == self._status:
            return
        self._shown = self._status
        self._live.update(Group(self._body, Text(self._status, "dim")), refresh=True)

    def _table(self, most: int) -> Group:
        header, rows = watch_text.piece_table(self._watch)
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for index, name in enumerate(header):
            is_number = 0 < index < len(header) - 1
            table.add_column(Text(name), justify="right" if is_number else "left", overflow="fold")
        for row, piece in zip(rows[:most], self._watch.pieces, strict=False):
            cells = [Text(cell) for cell in row]
            for cell in cells:
                cell.highlight_regex("\n.*", "dim")
            table.add_row(*cells, style="green" if piece["ready"] else None)
        below = [f"And {len(rows) - most} more pieces."] * (len(rows) > most)
        below += filter(None, [watch_text.outside_line(self._watch)])
        return Group(Text(watch_text.headline(self._watch), "bold"), table, *map(Text, below))
