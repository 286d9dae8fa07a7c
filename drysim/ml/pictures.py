"""Each piece alone on black, and what a pretrained network makes of it. Each is embedded once."""

from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from drysim.errors import DrysimError, InputError
from drysim.ml.experiment import Experiment, Photos
from drysim.ml.experiment.series import Arrays, as_table, frames_of, measure_series, remembered
from drysim.progress import Progress, Step, silent
from drysim.vision import Measured
from drysim.vision.observers import Cropper

RESNET = "resnet18.a1_in1k"
MAX_BYTES = 8_000_000_000
_CHUNK = 32


@dataclass(frozen=True)
class Pictures:
    """Embeddings by the timm model `encoder` or, with none, the RGB crops themselves."""

    encoder: str | None = RESNET
    size: int = 112
    first_only: bool = False
    optional: bool = False
    """Whether the forecaster can do without, where a series has features but no photos."""
    common_scale: bool = False
    """Whether pieces are cropped at a scale set by the photo, so that their own size shows."""

    @property
    def variable(self) -> str:
        """Its name in an experiment, where it is over piece, frame (or not, if `first_only`) and
        its own axes. A frame that is absent holds zeros."""
        kind = "_first" * self.first_only + "_common" * self.common_scale
        return f"{self.encoder or 'crop'}_{self.size}{kind}"

    def of_crops(self, crops: NDArray[np.uint8]) -> NDArray[Any]:
        """From crops by picture, row, column and channel."""
        if self.encoder is None:
            return crops
        import torch

        network = pretrained(self.encoder)
        with torch.inference_mode():
            chunks = torch.from_numpy(crops).split(_CHUNK)
            return torch.cat([network(as_input(chunk, network)) for chunk in chunks]).numpy()

    def blank(self) -> NDArray[Any]:
        """What a black crop gives, which has the shape and type of every picture."""
        return self.of_crops(np.zeros((1, self.size, self.size, 3), np.uint8))[0]

    def added(self, experiment: Experiment, values: NDArray[Any]) -> Experiment:
        leading = ("piece",) if self.first_only else ("piece", "frame")
        own = (f"{self.variable}_{axis}" for axis in range(values.ndim - len(leading)))
        return experiment.assign({self.variable: ((*leading, *own), values)})


def new_encoder(name: str, pretrained: bool = True) -> Any:
    """A timm model without its classifier."""
    import timm

    if not timm.is_model(name):
        raise InputError(f"timm has no model '{name}'. Give one such as {RESNET}.")
    try:
        return timm.create_model(name, pretrained=pretrained, num_classes=0)
    except Exception as error:  # The hub's client has no one base for its network errors.
        raise DrysimError(
            f"Cannot get the weights of '{name}' from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, the connection, and that HF_HOME can be "
            "written to."
        ) from error


@cache
def pretrained(name: str) -> Any:
    import torch

    return new_encoder(name).eval().to(memory_format=torch.channels_last)


def as_input(crops: Any, network: Any) -> Any:
    """A tensor of RGB crops, normalised as the timm `network` was trained."""
    import torch

    mean, sd = (
        torch.tensor(network.pretrained_cfg[key], device=crops.device) for key in ("mean", "std")
    )
    return ((crops / 255 - mean) / sd).permute(0, 3, 1, 2)


def with_pictures(
    experiment: Experiment, pictures: Pictures | None, progress: Progress = silent
) -> Experiment:
    """With `pictures.variable`, from the user's cache where it is there."""
    if pictures is None or pictures.variable in experiment.data:
        return experiment
    names = ("batch", "name", "series", "place", "x_px", "y_px", "first_photo")
    pieces = pd.DataFrame({name: experiment[name] for name in names})
    series = pieces[np.isfinite(experiment["frame_time"]).any(axis=1)].groupby("series")
    if pictures.optional and not (series.groups and series.groups.keys() <= {*experiment.sources}):
        return experiment
    frames = 1 if pictures.first_only else experiment.data.sizes["frame"]
    blank = pictures.blank()
    if len(pieces) * frames * blank.nbytes > MAX_BYTES:
        raise InputError(
            f"The pictures would take over {MAX_BYTES // 10**9} GB. Use smaller ones, or thin the "
            "photos with every_s in [photos]."
        )
    values = np.zeros((len(pieces), frames, *blank.shape), blank.dtype)
    for done, (name, own) in enumerate(series):
        if name not in experiment.sources:
            raise InputError(f"This model looks at the photos, and series '{name}' has none.")
        progress(Step("Embedding photos", name, done, len(series)))
        source = experiment.sources[name]
        make = partial(_pictures_of_series, source, experiment.photos, pictures)
        found = remembered(source, experiment.photos, pictures.variable, make)
        rows = frames_of(own, as_table(found).assign(picture=found["picture"]), source)
        piece, time, picture = (rows[key].to_numpy() for key in ("piece", "time", "picture"))
        frame = experiment.latest_frame(piece, time + 1e-3)
        same = (frame >= 0) & (np.abs(experiment["frame_time"][piece, frame] - time) < 2e-3)
        same &= (frame < frames) & (picture >= 0)
        values[piece[same], frame[same]] = found["values"][picture[same]]
    return pictures.added(experiment, values[:, 0] if pictures.first_only else values)


def _pictures_of_series(source: Path, photos: Photos, pictures: Pictures) -> Arrays:
    """The series' table, and for each of its rows the index of a picture in `values`, or -1."""
    cropper, seen, index = Cropper(pictures.size, pictures.common_scale), set[int](), list[int]()
    waiting: list[NDArray[np.uint8]] = []
    finished: list[NDArray[Any]] = []

    def encode() -> None:
        if waiting:
            finished.append(pictures.of_crops(np.array(waiting)))
            waiting.clear()

    def observe(measured: Measured) -> None:
        wanted = [n for n in measured.masks if not (pictures.first_only and n in seen)]
        crops = cropper(measured) if wanted else {}
        for number in measured.features:
            index.append(sum(map(len, finished)) + len(waiting) if number in wanted else -1)
            waiting.extend([crops[number]] if number in wanted else [])
        seen.update(wanted)
        if len(waiting) >= _CHUNK:
            encode()

    table = measure_series(source, photos, [observe])
    encode()
    return table | {"picture": np.array(index), "values": np.concatenate(finished)}
