"""The command line. Commands parse, call and print; they import their work when they run."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from drysim.cli import batch, calibrate, cfd, doctor, fit, ml, regions, sweep, synth, vision, watch
from drysim.cli.table_options import command_with
from drysim.errors import DrysimError, InputError
from drysim.version import __version__

# Plain help: loading rich would triple the time that `--help` takes.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cfd.app.command()(sweep.sweep)
app.add_typer(cfd.app, name="cfd")
app.add_typer(vision.app, name="vision")
for _command in (
    regions.regions,
    fit.fit,
    batch.simulate,
    batch.plan,
    calibrate.calibrate,
    synth.synth,
    ml.experiment,
    ml.train,
    ml.evaluate,
    ml.predict,
    watch.watch,
    doctor.doctor,
):
    app.command()(_command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"drysim {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Airflow, tray regions and drying kinetics for tray dryers."""


@contextmanager
def _matplotlib_folder() -> Iterator[None]:
    """With a read-only home, matplotlib complains, and leaves a folder behind if it is killed."""
    if "MPLCONFIGDIR" in os.environ or os.access(os.path.expanduser("~/."), os.W_OK):  # noqa: PTH111
        yield
        return
    from drysim.io.output import scratch_folder

    with scratch_folder() as folder:
        os.environ["MPLCONFIGDIR"] = str(folder)
        yield


def main() -> None:
    """Exit 2 on bad input and 1 on any other foreseen failure, each with one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Imports make many objects and no garbage, and at exit nothing is left worth collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)
    try:
        with _matplotlib_folder():
            app(prog_name="drysim")
    except (DrysimError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        if options := getattr(error, "options", None):
            command = command_with(sys.argv[1:], options)
            print(f"This reads it; check that its options are true:\n  {command}", file=sys.stderr)
        bad_path = FileExistsError | FileNotFoundError | NotADirectoryError | PermissionError
        sys.exit(2 if isinstance(error, InputError | bad_path) else 1)
