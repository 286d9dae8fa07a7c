"""Photos with known pieces, for training and scoring: from mask images or COCO polygons."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import cv2
import numpy as np
from PIL import ImageOps

from drysim.errors import InputError
from drysim.vision.images import list_photos, natural_order, opened, read_image
from drysim.vision.masks import Image, Labels, Mask, masks_of

MAX_COCO_BYTES = 500_000_000
_MASK_WORD = re.compile(r"[-_. ]?(masks?|labels?|seg|gt)$|^(mask|label)[-_. ]?")
_SPECK = 1e-4
"""A labelled blob under this share of the photo is a slip of the brush, and no piece."""


@dataclass(frozen=True)
class Labelled:
    """A photo and the way to its known pieces. Nothing is decoded until `read`.

    Parameters
    ----------
    photo : Path
        The photo's file.
    pieces : callable
        From the photo's image to a list of `Mask`.
    """

    photo: Path
    pieces: Callable[[Image], list[Mask]]

    def read(self) -> tuple[Image, list[Mask]]:
        """Decode the photo and its labels.

        Returns
        -------
        image : ndarray
            Rows by columns by red, green and blue [0 to 255].
        masks : list of Mask
            One for each known piece.
        """
        image = read_image(self.photo)
        return image, self.pieces(image)


def checked_photos(photos: Iterable[Labelled], least: int = 1) -> list[Labelled]:
    listed = list(photos) if isinstance(photos, Iterable) else [photos]
    if len(listed) < least or not all(isinstance(photo, Labelled) for photo in listed):
        raise InputError("Give a list of labelled photos, as from read_labelled or sam_labelled.")
    return listed


def read_labelled(photos: str | Path, labels: str | Path) -> list[Labelled]:
    """Pair a folder of photos with their labels.

    Parameters
    ----------
    photos : str or Path
        The folder of photos.
    labels : str or Path
        A COCO file of polygons, or a folder of mask images, each with its photo's name with or
        without "_mask". Every pixel that is not black is piece. A 16-bit mask numbers its pieces,
        so that they may touch.

    Returns
    -------
    list of Labelled
        In the natural order of the photos' names.

    Raises
    ------
    InputError
        If a photo has no mask, or the COCO file cannot be read.
    """
    photos, labels = Path(photos), Path(labels)
    if not photos.is_dir():
        raise InputError(f"{photos} is not a folder. Give the folder of photos.")
    if labels.is_dir():
        return _from_mask_images(photos, labels)
    if not labels.is_file():
        raise InputError(f"{labels} does not exist. Give a folder of masks or a COCO .json file.")
    return _from_coco(photos, labels)


def _from_mask_images(photos: Path, folder: Path) -> list[Labelled]:
    files, own = list_photos(folder), list_photos(photos)
    by_name = {_bare(file): file for file in files}
    if folder.resolve() == photos.resolve():
        by_name = {name: f for f in files if (name := _bare(f)) != f.stem.casefold()}
        own = [photo for photo in own if photo not in by_name.values()]
    found = []
    for photo in own:
        if not (file := by_name.get(_bare(photo)) or by_name.get(photo.name.casefold())):
            raise InputError(
                f"{photo} has no mask in {folder}. Add {photo.stem}.png or {photo.stem}_mask.png "
                "there, or move the photo away."
            )
        found.append(Labelled(photo, partial(_read_mask, file)))
    return found


def _bare(file: Path) -> str:
    return _MASK_WORD.sub("", file.stem.casefold())


def _read_mask(file: Path, image: Image) -> list[Mask]:
    """Every pixel that is not black. A 16-bit mask numbers its pieces, so that they may touch."""
    with opened(file) as picture:
        upright = ImageOps.exif_transpose(picture)
        numbered = upright.mode.startswith("I")
        if numbered:
            values = np.asarray(upright).astype(np.int32)
        else:
            colours = np.asarray(upright.convert("RGBA"))
            values = cv2.max(cv2.max(colours[..., 0], colours[..., 1]), colours[..., 2])
            values = values * (colours[..., 3] > 0)
            if picture.format == "JPEG":  # Its edges ring.
                values = values > values.max() / 2
    _check_size(file, values.shape, image)
    if not numbered or len(np.unique(values)) <= 2:
        _, values = cv2.connectedComponents((values > 0).view(np.uint8))
    return [mask for mask in masks_of(values).values() if mask.area >= _SPECK * values.size]


def _check_size(source: object, shape: tuple[int, ...], image: Image) -> None:
    if shape != image.shape[:2]:
        raise InputError(
            f"{source} is for {shape[1]} x {shape[0]} pixels, but the upright photo has "
            f"{image.shape[1]} x {image.shape[0]}. Label the photo at its own size and way up."
        )


def _from_coco(photos: Path, file: Path) -> list[Labelled]:
    if file.stat().st_size > MAX_COCO_BYTES:
        raise InputError(f"{file} is over the limit of {MAX_COCO_BYTES // 10**6} MB. Split it.")
    try:
        coco = json.loads(file.read_bytes())
        shapes = defaultdict(list)
        for note in coco["annotations"]:
            shapes[note["image_id"]].append(_polygons(note, file))
        entries = {PureWindowsPath(entry["file_name"]).name: entry for entry in coco["images"]}
        if len(entries) < len(coco["images"]):
            raise InputError(f"{file} lists two photos of the same name. Rename one.")
        if stray := shapes.keys() - {entry["id"] for entry in entries.values()}:
            raise InputError(f"{file}: no entry of 'images' has the id {stray.pop()!r}. Add it.")
        found = [
            Labelled(photos / name, partial(_draw, f"{file}, {name},", size, shapes[entry["id"]]))
            for name, entry in entries.items()
            for size in [(int(entry["height"]), int(entry["width"]))]
        ]
    except InputError:
        raise
    except (ValueError, KeyError, TypeError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{file} is not a COCO file: {cause}. Export it as COCO JSON.") from None
    # One file often covers several folders, such as those for training and validation.
    present = [item for item in found if item.photo.is_file()]
    if not present:
        example = f", such as {found[0].photo.name}" if found else ""
        raise InputError(f"{photos} holds none of the photos that {file} lists{example}.")
    return sorted(present, key=lambda item: natural_order(item.photo))


def _polygons(note: dict[str, Any], file: Path) -> list[Labels]:
    shape = note.get("segmentation")
    if not shape or not isinstance(shape, list):
        raise InputError(
            f"{file}: annotation {note.get('id')} has no polygon. Export polygons or mask images, "
            "not boxes or run lengths."
        )
    polygons = [np.array(corners, dtype=float).reshape(-1, 2) for corners in shape]
    if not all(len(corners) >= 3 and (np.abs(corners) < 1e6).all() for corners in polygons):
        raise InputError(
            f"{file}: annotation {note.get('id')} needs three corners or more, all in numbers."
        )
    return polygons


def _draw(
    source: str, size: tuple[int, int], shapes: list[list[Labels]], image: Image
) -> list[Mask]:
    from matplotlib.path import Path as Polygon

    _check_size(source, size, image)
    masks = []
    for polygons in shapes:
        corners = np.concatenate(polygons).clip(0, size[::-1])
        (left, top), (right, bottom) = np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0))
        # In COCO, the centre of the first pixel is at (0.5, 0.5).
        centres = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), -1) + 0.5
        inside = [Polygon(polygon).contains_points(centres.reshape(-1, 2)) for polygon in polygons]
        if np.any(inside):
            pixels = np.any(inside, axis=0).reshape(centres.shape[:2])
            masks.append(Mask.of(pixels, int(left), int(top)))
    return masks
