"""From frames to one table: correct the light, segment, track, and measure each piece."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from drysim.arrays import Array
from drysim.checks import check_integer, check_number, check_type, checks_keywords
from drysim.errors import InputError
from drysim.progress import Progress, Step, silent
from drysim.vision.colorimetry import delta_e_1976, delta_e_2000
from drysim.vision.feature_table import COLUMNS, Measurement, Rows
from drysim.vision.features import piece_features
from drysim.vision.frames import Frame, Frames, Skipped, open_frames
from drysim.vision.light import LightCorrection, ReferenceHidden
from drysim.vision.masks import Box, Image, Mask, as_box
from drysim.vision.segmenters import KeyFrames, Segmenter, make_segmenter
from drysim.vision.tracking import Tracker


@dataclass(frozen=True)
class Measured:
    """One frame's pieces, from a `Measurer`.

    Attributes
    ----------
    frame : Frame
        After any correction of the light.
    masks : dict of int to Mask
        By each piece's number, which it keeps from frame to frame.
    features : dict of int to dict
        Likewise, each piece's row of the table of features.
    """

    frame: Frame
    masks: dict[int, Mask]
    features: dict[int, dict[str, float]]


class Measurer:
    """Measures the frames of one series as they come. No result depends on a later frame.

    Parameters
    ----------
    segmenter : str or Segmenter
        A name for `make_segmenter`, or a segmenter that serves only this series.
    mm_per_px : float, optional
        The scale, which adds `area_mm2` and `perimeter_mm` [mm/px].
    region : Box, optional
        Look for pieces only here.
    grey_patch : Box, optional
        A grey card that stays in view, from which drift in the light is corrected.
    colour_card : Box, optional
        The same from a card of 6 x 4 colours, in place of a grey patch.
    """

    def __init__(
        self,
        segmenter: str | Segmenter = "colour",
        *,
        mm_per_px: float | None = None,
        region: Box | None = None,
        grey_patch: Box | None = None,
        colour_card: Box | None = None,
    ) -> None:
        if mm_per_px is not None:
            mm_per_px = check_number("--mm-per-px", mm_per_px, 0, above=True)
        if grey_patch and colour_card:
            raise InputError("Give --grey-patch or --colour-card, not both.")
        self.segmenter = segmenter if callable(segmenter) else make_segmenter(segmenter)
        self.mm_per_px, self._region = mm_per_px, as_box("region", region) if region else None
        box = as_box("The patch or card", given) if (given := colour_card or grey_patch) else None
        self.light = LightCorrection(box, bool(colour_card)) if box else None
        self._tracker = Tracker()
        self._first: dict[int, Array] = {}
        """Each piece's first L*, a*, b* and area."""

    def fork(self) -> "Measurer":
        """Branch off, so that the series can be taken up again from this frame.

        Returns
        -------
        Measurer
            It goes on from here on its own. A segmenter's network is shared.
        """
        twin = copy(self)
        for part in ("segmenter", "light", "_tracker", "_first"):
            setattr(twin, part, copy(getattr(self, part)))
        return twin

    def __call__(self, frame: Frame) -> Measured | Skipped:
        """Correct the light, then find, number and measure the pieces.

        Parameters
        ----------
        frame : Frame
            The next of the series.

        Returns
        -------
        Measured or Skipped
            Skipped if the patch or card is covered or overexposed.
        """
        check_type("frame", frame, Frame)
        try:
            image = self.light(frame.image) if self.light else frame.image
        except ReferenceHidden as error:
            return Skipped(frame.name, str(error))
        sightings = self._tracker.update(self._find(image))
        masks = {piece: sighting.mask for piece, sighting in sightings.items()}
        features = {piece: piece_features(image, mask) for piece, mask in masks.items()}
        for piece, row in features.items():
            row["doubtful"] = (
                sightings[piece].doubtful or masks[piece].edge_contact(image.shape) > 0
            )
            if self.mm_per_px:
                row["area_mm2"] = row["area_px"] * self.mm_per_px**2
                row["perimeter_mm"] = row["perimeter_px"] * self.mm_per_px
        if features:
            self._add_changes(features)
        return Measured(Frame(frame.name, frame.time_s, image), masks, features)

    def _find(self, image: Image) -> list[Mask]:
        region = self._region or Box(0, 0, image.shape[1], image.shape[0])
        region.check_inside(image.shape, "region")
        found = list(self.segmenter(np.ascontiguousarray(image[region.window])))
        if not all(isinstance(mask, Mask) for mask in found):
            raise InputError("A segmenter must return a list of Mask. Make each with Mask.of.")
        masks = [mask.moved(region.x, region.y) for mask in found if mask.area]
        if self.light:  # The patch or card is no piece.
            masks = [mask for mask in masks if not mask.within(self.light.box).any()]
        return masks

    def _add_changes(self, features: dict[int, dict[str, float]]) -> None:
        names = "L_mean", "a_mean", "b_mean", "area_px"
        now = np.array([[row[name] for name in names] for row in features.values()])
        first = np.array([self._first.setdefault(p, v) for p, v in zip(features, now, strict=True)])
        changes = {
            "delta_e": delta_e_1976(first[:, :3], now[:, :3]),
            "delta_e_2000": delta_e_2000(first[:, :3], now[:, :3]),
            "shrinkage": 1 - now[:, 3] / first[:, 3],
        }
        for index, row in enumerate(features.values()):
            row.update({name: values[index] for name, values in changes.items()})


@checks_keywords
def measure(
    source: str | Path | Frames,
    segmenter: str | Segmenter = "colour",
    *,
    interval_s: float | None = None,
    times: str | Path | None = None,
    every_s: float | None = None,
    max_frames: int | None = None,
    mm_per_px: float | None = None,
    region: Box | None = None,
    grey_patch: Box | None = None,
    colour_card: Box | None = None,
    observers: Sequence[Callable[[Measured], None]] = (),
    progress: Progress = silent,
) -> Measurement:
    """Measure the colour, shape and texture of every piece in every frame.

    Ctrl-C ends a camera's series, and keeps it.

    Parameters
    ----------
    source : str, Path or Frames
        A folder of photos, one photo, a video, or "camera:N". Or frames that are timed already.
    segmenter : str or Segmenter
        A name for `make_segmenter`, or a segmenter that serves only this series.
    interval_s : float, optional
        The real time between frames, which overrides their own stamps [s].
    times : str or Path, optional
        For photos: a table of file names and times. Only the photos that it lists are used.
    every_s : float, optional
        Thin the frames to one in this time [s].
    max_frames : int, optional
        Stop after this many.
    mm_per_px : float, optional
        The scale, which adds `area_mm2` and `perimeter_mm` [mm/px].
    region : Box, optional
        Look for pieces only here.
    grey_patch : Box, optional
        A grey card that stays in view, from which drift in the light is corrected.
    colour_card : Box, optional
        The same from a card of 6 x 4 colours, in place of a grey patch.
    observers : sequence of callable
        Each is called with every frame's `Measured`, as are `CropWriter`, `MaskWriter` and
        `OverlaySampler`.
    progress : callable
        Called with a `drysim.progress.Step` as the work goes on.

    Returns
    -------
    Measurement
        The table of features.

    Raises
    ------
    InputError
        If the frames cannot be read or timed, or no piece is found in any.

    Examples
    --------
    >>> from drysim import synth
    >>> photos = synth.write_timelapse("simulated", synth.timelapse(3, mishaps=False))
    >>> result = measure(photos, mm_per_px=0.4)
    >>> result.data["area_mm2"].shape, result.time_source
    ((9, 3), 'elapsed time in the file names')
    """
    if max_frames is not None:
        max_frames = check_integer("--max-frames", max_frames, 1)
    if not isinstance(source, Frames):
        source = open_frames(source, interval_s=interval_s, times=times, every_s=every_s)
    elif interval_s or times or every_s:
        raise InputError("These frames are timed already. Give the times to open_frames.")
    places = {"region": region, "grey_patch": grey_patch, "colour_card": colour_card}
    measurer = Measurer(segmenter, mm_per_px=mm_per_px, **places)
    observers = [observers] if callable(observers) else list(observers)
    return measure_with(measurer, source, max_frames, observers, progress)


def measure_with(
    measurer: Measurer,
    frames: Frames,
    max_frames: int | None = None,
    observers: Sequence[Callable[[Measured], None]] = (),
    progress: Progress = silent,
) -> Measurement:
    rows = Rows([name for name in COLUMNS if measurer.mm_per_px or "_mm" not in name])
    skipped: list[Skipped] = []
    try:
        for done, frame in enumerate(islice(frames, max_frames)):
            progress(Step("Measuring", frame.name, done, frames.total))
            measured = measurer(frame) if isinstance(frame, Frame) else frame
            if isinstance(measured, Skipped):
                skipped.append(measured)
                continue
            rows.add(frame.name, measured.frame.time_s, measured.features)
            for observe in observers:
                observe(measured)
    except KeyboardInterrupt:
        if not frames.live:
            raise
    if not rows.frames:
        why = f"{skipped[0].name}: {skipped[0].reason}" if skipped else "There is none"
        raise InputError(f"No frame could be measured. {why}.")
    table = rows.table()
    if table.empty:
        raise InputError(
            "No piece was found in any frame. Pieces must stand out from the tray and lie inside "
            "the frame. Try --region for the tray alone, a lower --min-area, or --segmenter sam."
        )
    used = measurer.segmenter
    return Measurement(
        table,
        frames=rows.frames,
        time_source=frames.time_source,
        segmenter=_name(used.segmenter if isinstance(used, KeyFrames) else used),
        key_frames=used.key_frames if isinstance(used, KeyFrames) else rows.frames,
        light_correction=measurer.light.name if measurer.light else None,
        mm_per_px=measurer.mm_per_px,
        skipped=tuple(skipped),
        source_notes=frames.notes,
    )


def _name(segmenter: Segmenter) -> str:
    name = getattr(segmenter, "__name__", type(segmenter).__name__)
    return name.removesuffix("Segmenter").lower()
