"""Photo files as upright 8-bit sRGB, whatever the camera or editor made of them."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from PIL import ExifTags, ImageCms, ImageOps
from PIL import Image as pillow

from drysim.errors import InputError
from drysim.vision.masks import Image

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
MAX_PIXELS = 120_000_000
_UNREAD_SUFFIXES = (".heic", ".heif", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf")
_START_OF_SCAN, _END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"
_MADE_UP_GREY = 128


class UnreadableImage(InputError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} cannot be used: {reason}.")
        self.reason = reason


@dataclass(frozen=True)
class Header:
    """What a file says before it is decoded: rows and columns when upright, and EXIF times."""

    shape: tuple[int, int]
    taken_s: float | None
    changed_s: float | None


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """A sort key that puts 2.jpg before 10.jpg."""
    parts = re.split(r"(\d+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def is_photo(path: Path) -> bool:
    return not path.name.startswith(".") and path.suffix.lower() in SUFFIXES and path.is_file()


def list_photos(folder: Path) -> list[Path]:
    """The photos directly in a folder, in natural order. There is at least one."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    photos = [entry for entry in entries if is_photo(entry)]
    if photos:
        return sorted(photos, key=natural_order)
    advice = f"Photos end in {', '.join(SUFFIXES)}."
    if unread := [entry for entry in entries if entry.suffix.lower() in _UNREAD_SUFFIXES]:
        advice = f"Export its {unread[0].suffix} files as JPEG or TIFF."
    elif inner := sorted(entry for entry in entries if entry.is_dir()):
        advice = f"Name the folder that holds them, such as {' or '.join(map(str, inner[:3]))}."
    raise InputError(f"{folder} holds no photos. {advice}")


@contextmanager
def opened(path: Path) -> Iterator[pillow.Image]:
    """A file in Pillow, with any failure to decode it as one kind of error."""
    too_large = UnreadableImage(path, f"it is over the limit of {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings(action="ignore"), pillow.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise too_large
            yield picture
    except InputError:
        raise
    except pillow.DecompressionBombError:
        raise too_large from None
    except FileNotFoundError:
        raise UnreadableImage(path, "it does not exist") from None
    except (OSError, SyntaxError, ValueError, EOFError):
        raise UnreadableImage(path, "it is damaged, cut short or not a picture") from None


def read_header(path: Path) -> Header:
    with opened(path) as picture:
        # For a PNG, Pillow's own method decodes every pixel in search of a late EXIF chunk.
        exif = pillow.Image.getexif(picture)
        turned = picture.format != "TIFF" and exif.get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        shape = picture.size if turned else (picture.height, picture.width)
        tags, tag = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}, ExifTags.Base
        taken = tag.DateTimeOriginal, tag.OffsetTimeOriginal, tag.SubsecTimeOriginal
        changed = tag.DateTime, tag.OffsetTime, tag.SubsecTime
        return Header(shape, _exif_seconds(tags, taken), _exif_seconds(tags, changed))


def _exif_seconds(tags: dict[int, object], which: tuple[int, int, int]) -> float | None:
    stamp, zone, fraction = (str(tags.get(tag, "")).strip("\0 ") for tag in which)
    try:
        moment = datetime.fromisoformat(stamp.replace(":", "-", 2) + zone.strip(": "))
    except ValueError:
        return None
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return seconds + (float(f"0.{fraction}") if fraction.isdecimal() else 0)


def read_image(path: str | Path) -> Image:
    """Read a photo as upright 8-bit sRGB.

    It is turned as EXIF says, converted from its colour profile, and put on white where
    transparent.

    Parameters
    ----------
    path : str or Path
        A JPEG, PNG, TIFF, BMP or WebP file.

    Returns
    -------
    ndarray
        Rows by columns by red, green and blue [0 to 255].

    Raises
    ------
    InputError
        If the file is missing, damaged, cut short or over 120 megapixels.
    """
    with opened(Path(path)) as picture:
        if picture.format in ("JPEG", "MPO") and _is_cut_jpeg(Path(path).read_bytes(), picture):
            raise EOFError
        ImageOps.exif_transpose(picture, in_place=True)
        profile = picture.info.get("icc_profile")
        if picture.mode.startswith("I"):
            picture = pillow.fromarray(np.uint8(np.clip(np.asarray(picture) / 257 + 0.5, 0, 255)))
        elif picture.mode == "F":
            raise UnreadableImage(Path(path), "its pixels are floats. Save it with 8 or 16 bits")
        if picture.has_transparency_data:
            white = pillow.new("RGBA", picture.size, "white")
            picture = pillow.alpha_composite(white, picture.convert("RGBA")).convert("RGB")
        if profile and picture.mode in ("RGB", "CMYK"):
            picture = _to_srgb(picture, profile)
        return np.array(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _is_cut_jpeg(content: bytes, picture: Any) -> bool:
    """The decoder makes up the rest of a file that was filled out with zeros, or closed early."""
    past_thumbnails = sum(len(segment) + 4 for _, segment in picture.applist)
    if content.find(_END_OF_IMAGE, content.find(_START_OF_SCAN, past_thumbnails)) < 0:
        return True
    if np.any(np.subtract(picture.getpixel((-1, -1)), _MADE_UP_GREY)):
        return False
    import av

    # The corner may truly be that grey. FFmpeg, unlike Pillow, tells when the data ran out.
    strict = av.CodecContext.create("mjpeg", "r")
    strict.options = {"err_detect": "explode"}
    try:
        strict.decode(av.Packet(content))
    except av.InvalidDataError:
        return True
    return False


def _to_srgb(picture: pillow.Image, profile: bytes) -> pillow.Image:
    own = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    name, space = own.profile.profile_description or "", own.profile.xcolor_space.strip()
    if "sRGB" in name or space != picture.mode:
        return picture
    return ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), space, "RGB").apply(picture)


def write_image(path: Path, pixels: Image) -> None:
    pillow.fromarray(pixels).save(path, compress_level=1)
