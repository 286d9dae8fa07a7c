"""Live progress on standard error."""

import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from drysim.progress import Progress, Step

_SECONDS_BETWEEN_LINES = 5
_INTERRUPTED = 130


@contextmanager
def live_progress() -> Iterator[Progress]:
    """One moving bar for each stage on a terminal, and a line now and then in a log."""
    if not sys.stderr.isatty():
        yield _line_printer()
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=12),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False),
    )
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(*columns, console=Console(stderr=True)) as display:

        def finish_all() -> None:
            for task in tasks.values():
                display.update(task, total=1, completed=1)

        def show(step: Step) -> None:
            if step.stage not in tasks:
                finish_all()
                tasks[step.stage] = display.add_task(step.stage, total=None, detail="")
            display.update(
                tasks[step.stage], total=step.total, completed=step.done, detail=step.detail
            )

        yield show
        finish_all()


@contextmanager
def resumable_progress() -> Iterator[Progress]:
    """For a CFD job, which goes on where it stopped. SIGTERM stops it as Ctrl-C does."""
    from drysim.cfd import NotConvergedWarning

    warnings.simplefilter("ignore", NotConvergedWarning)  # Each command's verdict says more.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with live_progress() as progress:
            yield progress
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to go on from here.", file=sys.stderr)
        raise typer.Exit(_INTERRUPTED) from None


def _line_printer() -> Progress:
    printed_at: dict[str, float] = {}

    def show(step: Step) -> None:
        now = time.monotonic()
        if step.stage not in printed_at or now - printed_at[step.stage] > _SECONDS_BETWEEN_LINES:
            printed_at[step.stage] = now
            print(f"{step.stage}: {step.detail}" if step.detail else step.stage, file=sys.stderr)

    return show
