"""The cookie paper's model: a clip of masked frames and the settings, fused by a transformer.

References
----------
.. [1] "Multi-Modal Fusion of In-Situ Video Data and Process Parameters for Online Forecasting of
   Cookie Drying Readiness".
.. [2] Deep residual learning for image recognition. arXiv:1512.03385. Second hand, from
   torchvision.
"""

from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn import functional

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.ml.experiment.dataset import Experiment, settings_of
from drysim.ml.forecaster import Context, Moments, Samples, latest_readable
from drysim.ml.networks import Batch, Dataset, NetworkForecaster, NetworkOptions
from drysim.ml.pictures import RESNET, Pictures, as_input, new_encoder
from drysim.ml.readiness.samples import PAPER_WINDOW_S, Start, before_ready, in_window, window
from drysim.ml.scaling import fit_scaling, scaled

TOKEN = 32
SMALL_CNN = "cnn"
_SMALL_CNN_SIZE = 32
_PICTURES_AT_ONCE = 256
_TRAINING = {"epochs": 16, "batch_size": 32, "epoch_samples": 512}


class PaperOptions(Start, NetworkOptions):
    """The paper states the clip's length, the token's width and the GRU's layers. The transformer's
    size is assumed."""

    frames: Annotated[int, Field(ge=1, le=100)] = 7
    window: Literal["whole", "last"] = "whole"
    """What it is trained on: every frame before ready, or only the paper's last 120 s."""
    encoder: str = RESNET
    """A timm model, or `cnn` for a small one that is trained from nothing."""
    size: Annotated[int, Field(ge=16, le=512)] | None = None
    common_scale: bool = False
    """Crops that keep the pieces' sizes, as the paper's do. It did better on crops scaled to each
    piece's first frame, so it gets those unless the start is unknown."""
    fine_tune: bool = False
    gru: bool = True
    settings: bool = True
    """Without them it is the video-only model, which has no transformer."""
    layers: Annotated[int, Field(ge=1, le=12)] = 1
    heads: Annotated[int, Field(ge=1, le=TOKEN)] = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0

    @model_validator(mode="after")
    def _check(self) -> Self:
        if TOKEN % self.heads:
            raise ValueError(f"heads must divide the token's width of {TOKEN}.")
        return self

    @property
    def pictures(self) -> Pictures:
        small = self.encoder == SMALL_CNN
        size = self.size or (_SMALL_CNN_SIZE if small else Pictures.size)
        common = self.common_scale or self.start == "unknown"
        encoder = None if small or self.fine_tune else self.encoder
        return Pictures(encoder, size, common_scale=common)


class _SmallCnn(nn.Sequential):
    num_features = 32 * 2 * 2

    def __init__(self) -> None:
        blocks = [
            layer
            for before, after in ((3, 8), (8, 16), (16, 32))
            for layer in (nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU())
        ]
        super().__init__(*blocks, nn.AdaptiveAvgPool2d(2), nn.Flatten())

    def forward(self, crops: Tensor) -> Tensor:
        return super().forward(crops.permute(0, 3, 1, 2) / 255 - 0.5)


class _FineTuned(nn.Module):
    def __init__(self, name: str, pretrained: bool, size: int) -> None:
        super().__init__()
        self.network = new_encoder(name, pretrained)
        with torch.no_grad():
            self.num_features = self.network.eval()(torch.zeros(1, 3, size, size)).shape[1]

    def forward(self, crops: Tensor) -> Tensor:
        return self.network(as_input(crops, self.network))


class ClipNetwork(nn.Module):
    def __init__(self, shape: PaperOptions, width: int, settings: int, pretrained: bool) -> None:
        """`width` is that of the cached embeddings, where it is given those and not crops."""
        super().__init__()
        self.encoder: Any = None
        if shape.encoder == SMALL_CNN:
            self.encoder = _SmallCnn()
        elif shape.fine_tune:
            self.encoder = _FineTuned(shape.encoder, pretrained, shape.pictures.size)
        width = width if self.encoder is None else self.encoder.num_features
        self.dropout = nn.Dropout(shape.dropout)
        self.tokens = (
            nn.GRU(width, TOKEN, 2, batch_first=True) if shape.gru else nn.Linear(width, TOKEN)
        )
        self.tabular = _two_layers(max(settings, 1), TOKEN) if shape.settings else None
        if shape.settings:
            self.places = nn.Parameter(0.02 * torch.randn(shape.frames + 1, TOKEN))
            layer = nn.TransformerEncoderLayer(TOKEN, shape.heads, 2 * TOKEN, 0, batch_first=True)
            self.decoder = nn.TransformerEncoder(layer, shape.layers, enable_nested_tensor=False)
        else:
            self.decoder = nn.Sequential(
                nn.Flatten(), nn.Linear(shape.frames * TOKEN, TOKEN), nn.ReLU()
            )
        self.output = _two_layers(TOKEN, 1)

    def forward(self, pictures: Tensor, clips: Tensor, settings: Tensor) -> Tensor:
        """`clips` is by sample and frame, and indexes `pictures`."""
        if self.encoder is not None:
            distinct, clips = clips.unique(return_inverse=True)
            chunks = distinct.split(len(distinct) if self.training else _PICTURES_AT_ONCE)
            pictures = torch.cat([self.encoder(pictures[chunk]) for chunk in chunks])
        tokens = self.tokens(self.dropout(pictures[clips]))
        tokens = tokens[0] if isinstance(tokens, tuple) else tokens
        if self.tabular is None:
            return self.output(self.decoder(tokens))[:, 0]
        fused = torch.cat([self.tabular(settings)[:, None], tokens], dim=1) + self.places
        return self.output(self.decoder(fused).mean(dim=1))[:, 0]


def _two_layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, TOKEN), nn.ReLU(), nn.Linear(TOKEN, outputs))


class PaperNetwork(NetworkForecaster):
    """It reads no time. A clip that would reach back past the first frame repeats that one."""

    Options = PaperOptions
    defaults = _TRAINING

    @property
    def pictures(self) -> Pictures:
        return self.options.pictures

    @property
    def counts_from_first_photo(self) -> bool:
        return not self.pictures.common_scale

    def fit(self, train: Experiment, validation: Experiment, context: Context) -> None:
        if not train.has("frame_time"):
            raise InputError(f"The paper's models need photos, and {train.name} has none.")
        ask = in_window if self.options.window == "last" else before_ready
        seen, unseen = ask(train), ask(validation)
        if not (len(seen.queries) and len(unseen.queries)):
            raise InputError(
                f"Too few batches of {train.name} have photos just before a ready time. Add some."
            )
        names = list(train.settings) if self.options.settings else []
        self.learned = {
            "inputs": names,
            "settings": fit_scaling(settings_of(train, names)),
            "answers": [seen.truth.mean(), max(seen.truth.std(), 0.1 * seen.truth.mean())],
        }
        if self.pictures.encoder:
            self.learned["embeddings"] = fit_scaling(self._clips(train, seen.queries)[0])
        # The paper's loss bends at 1 s of its 120.
        self._bend = float(np.nanmedian(window(train["ready_time"]))) / PAPER_WINDOW_S
        fitted = self._labelled(train, seen, context.seed)
        self._train(fitted, self._labelled(validation, unseen, context.seed), context)

    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        left, sd = self._left(network, batch), self.learned["answers"][1]
        return functional.smooth_l1_loss(left, batch["truth"], beta=self._bend) / sd

    def predict(self, experiment: Experiment, queries: Moments) -> Array:
        latest = latest_readable(experiment, queries)
        left, seen = self.learned["answers"][0] - queries.time, latest >= 0
        if seen.any():
            samples = self._dataset(experiment, queries[seen])
            since = queries.time[seen] - experiment["frame_time"][queries.piece[seen], latest[seen]]
            left[seen] = self._apply(self._left, samples) - since
        return left

    def _labelled(self, experiment: Experiment, samples: Samples, seed: int) -> Dataset:
        data, queries = self._dataset(experiment, samples.queries), samples.queries
        clips = data.rows["clips"]
        if self.options.start == "unknown":  # Or else a short clip would mean the start.
            latest = experiment.latest_frame(queries.piece, queries.time)
            back = np.random.default_rng(seed).integers(latest + 1)[:, None]
            places = np.maximum(np.arange(self.options.frames), self.options.frames - 1 - back)
            clips = np.take_along_axis(clips, places, axis=1)
        return Dataset({**data.rows, "clips": clips, "truth": samples.truth}, data.tables)

    def _clips(self, experiment: Experiment, queries: Moments) -> tuple[Any, Any]:
        """The pictures that the queries' clips hold, and each clip as their indices."""
        latest = latest_readable(experiment, queries)
        frames = (latest[:, None] + np.arange(1 - self.options.frames, 1)).clip(0)
        pictures = experiment[self.pictures.variable]
        cells = queries.piece[:, None] * pictures.shape[1] + frames
        distinct, clips = np.unique(cells, return_inverse=True)
        return pictures[np.divmod(distinct, pictures.shape[1])], clips.reshape(cells.shape)

    def _dataset(self, experiment: Experiment, queries: Moments) -> Dataset:
        pictures, clips = self._clips(experiment, queries)
        if "embeddings" in self.learned:
            pictures = scaled(pictures, self.learned["embeddings"])
        settings = scaled(settings_of(experiment, self.inputs), self.learned["settings"])
        settings = settings if self.inputs else np.zeros((len(experiment), 1), np.float32)
        return Dataset(
            {"clips": clips, "settings": settings[queries.piece]}, {"pictures": pictures}
        )

    def _left(self, network: nn.Module, batch: Batch) -> Tensor:
        mean, sd = map(float, self.learned["answers"])
        output = network(batch["pictures"], batch["clips"], batch["settings"])
        return mean + sd * output

    def _build(self) -> nn.Module:
        width = self.learned["embeddings"].shape[1] if "embeddings" in self.learned else 0
        return ClipNetwork(self.options, width, len(self.inputs), "weights" not in self.learned)
