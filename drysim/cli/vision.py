"""`drysim vision`."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer

from drysim.cli.output import JsonOption, print_json, print_notes, print_table
from drysim.cli.progress_display import live_progress
from drysim.cli.table_options import Encoding, option
from drysim.errors import InputError

app = typer.Typer(no_args_is_help=True, help="Measure pieces in photos or video of a tray.")

_BOX = "X,Y,W,H"
_MOST_PIECES_SHOWN = 30
_SCORES = {
    "miou": "mIoU",
    "f1": "F1",
    "recall": "Recall",
    "precision": "Precision",
    "piece_iou": "Piece IoU",
}


PhotosArgument = Annotated[Path, typer.Argument(metavar="PHOTOS", help="A folder of photos.")]
SegmenterOption = Annotated[str, typer.Option(metavar="NAME", help="colour, sam or unet.")]
WeightsOption = Annotated[
    str | None, option("The UNet's file, or SAM's checkpoint or name on the hub.", "FILE")
]
MinAreaOption = Annotated[float, typer.Option(help="Smallest piece, as a share of the frame.")]
MaxAreaOption = Annotated[float, typer.Option(help="Largest piece, as a share of the frame.")]
MaxAspectOption = Annotated[float, typer.Option(help="Greatest length over width of a piece.")]
QualityOption = Annotated[float | None, option("sam: least predicted IoU.  [default: 0.88]")]


def _pixels(text: str, flag: str, form: str = _BOX) -> Any:
    parts = re.split(r"\s*[,;\s]\s*", text.strip("()[] "))
    if len(parts) != len(form.split(",")) or not all(re.fullmatch(r"[0-9]{1,6}", p) for p in parts):
        raise InputError(f"{flag} takes {form} in whole pixels, not '{text}'.")
    return tuple(map(int, parts))


@app.command()
def measure(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A folder of photos, a video, or camera:0.")
    ],
    out: Annotated[Path, typer.Option(help="The table to write.")] = Path("features.csv"),
    segmenter: SegmenterOption = "colour",
    weights: WeightsOption = None,
    interval_s: Annotated[float | None, option("The real time between frames.")] = None,
    times: Annotated[Path | None, option("A table of file names and times.")] = None,
    encoding: Encoding = None,
    every_s: Annotated[float | None, option("Measure only one frame in this time.")] = None,
    max_frames: Annotated[int | None, option("Stop after this many frames.")] = None,
    mm_per_px: Annotated[float | None, option("The scale, for sizes in mm.")] = None,
    region: Annotated[str | None, option("Look for pieces only here.", _BOX)] = None,
    grey_patch: Annotated[str | None, option("Correct light drift from it.", _BOX)] = None,
    colour_card: Annotated[str | None, option("The same, from 6 x 4 patches.", _BOX)] = None,
    min_area: MinAreaOption = 0.0005,
    max_area: MaxAreaOption = 0.8,
    max_aspect: MaxAspectOption = 10.0,
    min_quality: QualityOption = None,
    point: Annotated[list[str] | None, option("sam: on a piece; repeat it.", "X,Y")] = None,
    box: Annotated[list[str] | None, option("sam: around a piece; repeat it.", _BOX)] = None,
    key_every: Annotated[
        int | None, option("Segment afresh after this many frames.  [default: 24 for sam, else 1]")
    ] = None,
    cache: Annotated[bool, typer.Option(help="sam: keep embeddings for the next run.")] = True,
    report: Annotated[Path | None, option("An HTML page of masks and plots.")] = None,
    sheet: Annotated[Path | None, option("A picture of masks on frames.")] = None,
    plot: Annotated[Path | None, option("A picture of features over time.")] = None,
    crops: Annotated[Path | None, option("A folder for each piece's masked crops.")] = None,
    crop_px: Annotated[int, typer.Option(help="The side of a crop.")] = 224,
    masks: Annotated[Path | None, option("A folder for each frame's masks.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write each piece's colour, shape and texture in every frame."""
    from drysim import vision
    from drysim.io.output import output_folder, write_json
    from drysim.report.vision.text import headline, piece_table
    from drysim.vision.feature_table import FEATURES_FILE, FORMAT_VERSION

    # Refuse now a name that would fail, or overwrite something, after the work.
    _check_distinct(Path(source), out, times, report, sheet, plot, crops, masks)
    inputs = [source, times, weights]
    FEATURES_FILE.check(out, inputs)
    if report or sheet or plot:
        from drysim.report.kit.page import FIGURE_FILE, PAGE_FILE, save_figure

        for path, kind in ((report, PAGE_FILE), (sheet, FIGURE_FILE), (plot, FIGURE_FILE)):
            if path:
                kind.check(path, inputs)
    if region and (point or box):
        raise InputError("--point and --box already say where the pieces are. Leave out --region.")
    places = {"region": region, "grey_patch": grey_patch, "colour_card": colour_card}
    boxes = {k: _pixels(text, f"--{k.replace('_', '-')}") for k, text in places.items() if text}
    frames = vision.open_frames(
        source, interval_s=interval_s, times=times, every_s=every_s, encoding=encoding
    )
    sampler = vision.OverlaySampler()
    with ExitStack() as stack:

        def draft(folder: Path, kind: str) -> Path:
            made = stack.enter_context(output_folder(folder, kind, inputs))
            write_json(made / "about.json", {"format_version": FORMAT_VERSION, "kind": kind})
            return made

        observers: list[Any] = [sampler] if report or sheet else []
        observers += [vision.CropWriter(draft(crops, "crops"), crop_px)] if crops else []
        observers += [vision.MaskWriter(draft(masks, "masks"))] if masks else []
        chosen = vision.make_segmenter(
            segmenter,
            weights=weights,
            pieces=vision.PieceFilter(min_area, max_area, max_aspect),
            key_every=key_every,
            points=[_pixels(text, "--point", "X,Y") for text in point or ()],
            boxes=[_pixels(text, "--box") for text in box or ()],
            min_quality=min_quality,
            cache=cache,
        )
        with live_progress() as progress:
            measurement = vision.measure(
                frames,
                chosen,
                max_frames=max_frames,
                observers=observers,
                progress=progress,
                mm_per_px=mm_per_px,
                **boxes,
            )
    measurement.save(out)

    if report or sheet or plot:
        from drysim.report.vision import page as pictures

        if report:
            title = Path(source).resolve().name
            pictures.write_report(report, measurement, sampler.overlays, title)
        if sheet:
            save_figure(pictures.contact_sheet(sampler.overlays), sheet)
        if plot:
            save_figure(pictures.feature_plots(measurement), plot)
    print_notes(measurement.notes)
    written = [str(path) for path in (out, report, sheet, plot, crops, masks) if path]
    if as_json:
        return print_json(measurement.summary() | {"written": written})
    print("\n".join(headline(measurement)))
    header, rows = piece_table(measurement)
    if len(rows) <= _MOST_PIECES_SHOWN:
        print_table(header, rows)
    print(f"Wrote {', '.join(written)}.")


def _check_distinct(*paths: Path | None) -> None:
    named = [path.resolve() for path in paths if path]
    if twice := next((path for path in named if named.count(path) > 1), None):
        raise InputError(f"{twice} is named for two purposes. Give each its own name.")


@app.command()
def train(
    photos: PhotosArgument,
    labels: Annotated[
        str,
        typer.Option(metavar="SOURCE", help="A folder of masks, a COCO file, or sam for its own."),
    ] = "sam",
    out: Annotated[Path, typer.Option(help="The model to write.")] = Path("unet.safetensors"),
    val_photos: Annotated[Path | None, option("To validate on.  [default: every fifth]")] = None,
    val_labels: Annotated[str | None, option("Their labels.  [default: as --labels]")] = None,
    network: Annotated[
        str, typer.Option(metavar="NAME", help="vgg16 (pretrained), vgg16-untrained or plain.")
    ] = "vgg16",
    size: Annotated[int, typer.Option(help="Shrink photos to this longer side.")] = 512,
    steps: Annotated[int, typer.Option(help="Batches to learn from.")] = 400,
    minutes: Annotated[float, typer.Option(help="Finish within this time.")] = 10.0,
    sam_photos: Annotated[int, typer.Option(help="How many photos SAM labels.")] = 20,
    sam_weights: Annotated[str | None, option("SAM's checkpoint.", "FILE")] = None,
    encoder_weights: Annotated[str | None, option("VGG16's checkpoint.", "FILE")] = None,
    seed: int = 0,
    as_json: JsonOption = False,
) -> None:
    """Train a UNet to find your pieces. With no --labels, SAM labels the photos."""
    from drysim import vision
    from drysim.vision.weights import UNET_FILE

    def labelled(folder: Path, source: str) -> list[vision.Labelled]:
        if source == "sam":
            return vision.sam_labelled(folder, sam_photos, sam_weights)
        return vision.read_labelled(folder, source)

    if val_labels and not val_photos:
        raise InputError("--val-labels needs --val-photos.")
    UNET_FILE.kind.check(out, [encoder_weights, sam_weights])  # Before SAM labels the photos.
    taught = labelled(photos, labels)
    if val_photos:
        held_out = labelled(val_photos, val_labels or labels)
    else:
        taught, held_out = vision.hold_out(taught)
    with live_progress() as progress:
        training = vision.train(
            taught,
            out,
            validation=held_out,
            variant=network.lower(),
            size=size,
            steps=steps,
            minutes=minutes,
            encoder_weights=encoder_weights,
            seed=seed,
            progress=progress,
        )
    by_sam = (val_labels or labels) == "sam"
    if as_json:
        return print_json(training.summary() | {"validation_is_model_labelled": by_sam})
    print(
        "Trained {variant} on {photos} photos: {steps} steps in {seconds:.0f} s.".format(
            **training.about
        )
    )
    if training.validation:
        against = "SAM's masks (model-labelled)" if by_sam else "the labels"
        print(f"Agreement with {against} on photos held out:")
        _print_scores({}, training.validation)
    print(f"Wrote {out}. Measure with: --segmenter unet --weights {out}")


@app.command()
def score(
    photos: PhotosArgument,
    labels: Annotated[Path, typer.Option(help="A folder of masks, or a COCO file.")],
    segmenter: SegmenterOption = "colour",
    weights: WeightsOption = None,
    min_area: MinAreaOption = 0.0005,
    max_area: MaxAreaOption = 0.8,
    max_aspect: MaxAspectOption = 10.0,
    min_quality: QualityOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare a segmenter with labelled photos: mIoU, F1, and recall by piece."""
    from drysim import vision

    labelled = vision.read_labelled(photos, labels)
    pieces = vision.PieceFilter(min_area, max_area, max_aspect)
    chosen = vision.make_segmenter(
        segmenter, weights=weights, pieces=pieces, key_every=1, min_quality=min_quality
    )
    with live_progress() as progress:
        result = vision.score(labelled, chosen, progress=progress)
    by_photo = {name: agreement.summary() for name, agreement in result.by_photo.items()}
    if as_json:
        return print_json({"segmenter": segmenter, **result.summary(), "by_photo": by_photo})
    worst = sorted(by_photo, key=lambda name: by_photo[name]["miou"])[:5]
    print("The photos of lowest mIoU, and all together:")
    _print_scores({name: by_photo[name] for name in worst}, result.summary())


def _print_scores(by_photo: dict[str, dict[str, Any]], overall: dict[str, Any]) -> None:
    rows = [
        [
            name,
            *("-" if scores[key] is None else f"{scores[key]:.3f}" for key in _SCORES),
            f"{scores['pieces_found']} of {scores['pieces_known']}",
        ]
        for name, scores in (by_photo | {f"All {overall['photos']}": overall}).items()
    ]
    print_table(["Photo", *_SCORES.values(), "Pieces found"], rows)
