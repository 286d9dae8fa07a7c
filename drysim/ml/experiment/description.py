"""`experiment.toml`: what holds for all of an experiment's batches."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from drysim.io.toml import Table, read_toml, validate
from drysim.vision import Measurer, PieceFilter, make_segmenter

FORMAT_VERSION = 1
FILE_NAME = "experiment.toml"
Positive = Annotated[float, Field(gt=0)]
Rectangle = tuple[int, int, int, int]


class Photos(Table):
    """How photos are timed and measured, as by the options of `drysim vision measure`."""

    segmenter: str = "colour"
    weights: str | None = None
    key_every: Annotated[int, Field(ge=1)] | None = None
    interval_s: Positive | None = None
    every_s: Positive | None = None
    mm_per_px: Positive | None = None
    region: Rectangle | None = None
    grey_patch: Rectangle | None = None
    colour_card: Rectangle | None = None
    min_area: Positive | None = None
    max_area: Positive | None = None
    max_aspect: Positive | None = None

    def measurer(self) -> Measurer:
        """For one series."""
        limits = self.model_dump(include={"min_area", "max_area", "max_aspect"}, exclude_none=True)
        segmenter = make_segmenter(
            self.segmenter,
            weights=self.weights,
            pieces=PieceFilter(**limits),
            key_every=self.key_every,
        )
        places = self.model_dump(include={"region", "grey_patch", "colour_card"})
        return Measurer(segmenter, mm_per_px=self.mm_per_px, **places)


class Description(Table):
    format_version: int = FORMAT_VERSION
    name: str = ""
    simulated: bool = False
    run: str | None = None
    settings: tuple[str, ...] = ()
    """Further columns of the table of batches that the models may read."""
    encoding: str | None = None
    photos: Photos = Photos()


def read_description(folder: Path) -> Description:
    path = folder / FILE_NAME
    content = read_toml(path, FORMAT_VERSION) if path.exists() else {}
    described = validate(Description, content, path)
    photos = described.photos
    if photos.weights and (folder / photos.weights).exists():
        photos = photos.model_copy(update={"weights": str((folder / photos.weights).resolve())})
    name = described.name or folder.resolve().name
    return described.model_copy(update={"name": name, "photos": photos})
