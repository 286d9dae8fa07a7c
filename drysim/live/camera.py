"""A camera's frames go through a folder, so that a restart and `predict` find the same photos."""

import time
from collections.abc import Generator
from datetime import UTC, datetime
from pathlib import Path

from PIL import Image as pillow

from drysim.io.output import FileKind
from drysim.vision import Frame, Skipped, open_frames

_JPEG_QUALITY = 95
_FRAME_FILE = FileKind("a camera's frame")


def shoot(camera: str, folder: Path, interval_s: float) -> Generator[Skipped | None, None, None]:
    """Each turn waits for a frame and saves it, until the camera stops answering."""
    started = None
    for frame in open_frames(camera, interval_s=interval_s):
        if not isinstance(frame, Frame):
            yield Skipped(_name(time.time()), frame.reason)
            continue
        # The frames' own clock is steady, whatever is done to the computer's meanwhile.
        is_first, started = not started, started or time.time() - frame.time_s
        with _FRAME_FILE.writing(folder / _name(started + frame.time_s), tidy=is_first) as draft:
            pillow.fromarray(frame.image).save(draft, quality=_JPEG_QUALITY)
        yield None


def _name(moment: float) -> str:
    """In UTC, which has no summer time."""
    return f"{datetime.fromtimestamp(moment, UTC):%Y%m%d_%H%M%S_%f}"[:-3] + "_utc.jpg"
