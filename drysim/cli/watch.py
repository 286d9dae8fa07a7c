"""`drysim watch`."""

import re
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.cli.ml import EndOption, MaxDeltaEOption, TargetRatioOption, TargetWbOption, given
from drysim.cli.table_options import option
from drysim.cli.vision import _BOX, WeightsOption, _pixels
from drysim.errors import InputError

_AS_TRAINED = "  [default: as in training]"
Number = float | None


def watch(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder of photos, a video, or camera:0.")
    ],
    model: Annotated[list[Path], option("From 'drysim train'; one for each task.", "FILE")],
    out: Annotated[
        Path | None, option("A .jsonl file to add to. A restart goes on from it.", "FILE")
    ] = None,
    experiment: Annotated[Path | None, option("Take pieces and conditions here.", "DIR")] = None,
    series: Annotated[str | None, option("Of it.  [default: SOURCE's name]", "NAME")] = None,
    temperature_c: Annotated[Number, option("With no experiment: the air as set.")] = None,
    speed_m_s: Number = None,
    humidity_percent: Number = None,
    fan_rpm: Number = None,
    load_kg: Number = None,
    thickness_mm: Number = None,
    initial_moisture_wb: Annotated[Number, option("As in 0.82.")] = None,
    setting: Annotated[list[str] | None, option("Any other; repeat it.", "NAME=VALUE")] = None,
    run: Annotated[Path | None, option("The dryer, from 'drysim cfd run'.", "DIR")] = None,
    tray: Annotated[int | None, option("Of that run, from 1 at the bottom.")] = None,
    zone: Annotated[int | None, option("Of that tray.")] = None,
    first_photo_min: Annotated[Number, option("The drying before the first photo.")] = None,
    target_moisture_ratio: TargetRatioOption = None,
    target_moisture_wb: TargetWbOption = None,
    end_min: EndOption = None,
    max_delta_e: MaxDeltaEOption = None,
    once: Annotated[bool, typer.Option("--once", help="End after the photos now there.")] = False,
    idle_s: Annotated[Number, option("End when no photo has come for this long.")] = None,
    until_ready: Annotated[
        bool, typer.Option("--until-ready", help="End when every piece is ready.")
    ] = False,
    keep: Annotated[
        Path | None, option("For a camera's frames.  [default: beside --out]", "DIR")
    ] = None,
    times: Annotated[Path | None, option("A table of file names and times.", "FILE")] = None,
    interval_s: Annotated[Number, option(f"Between frames, or 0.{_AS_TRAINED}")] = None,
    every_s: Annotated[Number, option(f"Use one frame in this time, or 0.{_AS_TRAINED}")] = None,
    segmenter: Annotated[str | None, option(f"colour, sam or unet.{_AS_TRAINED}", "NAME")] = None,
    weights: WeightsOption = None,
    key_every: Annotated[int | None, option("Segment afresh after this many frames.")] = None,
    region: Annotated[str | None, option(f"Look only here, or none.{_AS_TRAINED}", _BOX)] = None,
    grey_patch: Annotated[str | None, option(f"Or none.{_AS_TRAINED}", _BOX)] = None,
    colour_card: Annotated[str | None, option(f"Or none.{_AS_TRAINED}", _BOX)] = None,
    min_area: Annotated[Number, option("Smallest piece, as a share of the frame.")] = None,
    max_area: Annotated[Number, option("Largest piece, as a share of the frame.")] = None,
    max_aspect: Annotated[Number, option("Greatest length over width of a piece.")] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the lines, as is done into a pipe with no --out.")
    ] = False,
) -> None:
    """Follow the pieces as they dry: moisture, colour and time to ready. Ctrl-C ends it."""
    from drysim import live
    from drysim.cli.watch_display import Display

    photos = given(segmenter=segmenter, weights=weights, key_every=key_every)
    photos |= given(min_area=min_area, max_area=max_area, max_aspect=max_aspect)
    photos |= {key: n or None for key, n in given(interval_s=interval_s, every_s=every_s).items()}
    for key, text in given(region=region, grey_patch=grey_patch, colour_card=colour_card).items():
        photos[key] = None if text.lower() == "none" else _pixels(text, _as_option(key))
    options = given(
        temperature_c=temperature_c,
        speed_m_s=speed_m_s,
        humidity_percent=humidity_percent,
        fan_rpm=fan_rpm,
        load_kg=load_kg,
        thickness_mm=thickness_mm,
        initial_moisture_wb=initial_moisture_wb,
        settings=dict(map(_setting, setting)) if setting else None,
        run=run,
        tray=tray,
        zone=zone,
        first_photo_min=first_photo_min,
        target_moisture_ratio=target_moisture_ratio,
        target_moisture_wb=target_moisture_wb,
        end_min=end_min,
        max_delta_e=max_delta_e,
    )
    display = Display(as_json or not (out or sys.stdout.isatty()))
    watcher = live.watch(
        source,
        model,
        out=out,
        experiment=experiment,
        series=series,
        photos=photos,
        times=times,
        keep=keep,
        once=once,
        idle_s=idle_s,
        until_ready=until_ready,
        progress=display.progress,
        **options,
    )
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # As Ctrl-C.
    try:
        with display.showing(watcher), watcher, suppress(KeyboardInterrupt):
            for line in watcher:
                display.show(line)
    finally:
        signal.signal(signal.SIGTERM, before)


def _as_option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _setting(text: str) -> tuple[str, Any]:
    if not (parts := re.fullmatch(r"\s*(.+?)\s*=\s*(.+?)\s*", text)):
        raise InputError(f"--setting takes NAME=VALUE, such as belt_speed=2, not '{text}'.")
    return parts[1], parts[2]
