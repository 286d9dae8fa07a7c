"""What the forecasters that are neural networks share: hyperparameters, data and fitting."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from drysim.arrays import Array
from drysim.errors import InputError
from drysim.io.toml import Table
from drysim.ml.forecaster import Context, Forecaster
from drysim.training_loop import Steps, Trainer, Weights, cosine_schedule, load_weights, seeded

Batch = dict[str, Tensor]
"""A mini-batch: some rows of a `Dataset`, and its tables."""
OnBatch = Callable[[nn.Module, Batch], Tensor]

_CHUNK = 1024
_WARM_UP = 0.1
_RATE_FLOOR = 0.01


class NetworkOptions(Table):
    """The hyperparameters of the training loop."""

    epochs: Annotated[int, Field(ge=1, le=100_000)] = 20
    patience: PositiveInt = 6
    """Training stops after this many epochs with no gain on the validation batches."""
    batch_size: PositiveInt = 128
    epoch_samples: PositiveInt | None = None
    """The samples that count as an epoch. By default, all once."""
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 3e-3
    weight_decay: Annotated[float, Field(ge=0, le=100)] = 0.01


@dataclass(frozen=True)
class Dataset:
    """`rows` has arrays with a row for each sample. `tables` are shared by all samples."""

    rows: Mapping[str, Array]
    tables: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def on(self, device: torch.device) -> Callable[[Tensor], Batch]:
        """From the indices of samples to their mini-batch."""
        rows, tables = (
            {name: _tensor(array).to(device) for name, array in arrays.items()}
            for arrays in (self.rows, self.tables)
        )
        return lambda indices: {name: each[indices] for name, each in rows.items()} | tables


class NetworkForecaster(Forecaster):
    """A forecaster with one network, whose weights are among what it has `learned`."""

    averaged = True

    @abstractmethod
    def _build(self) -> nn.Module:
        """The untrained network."""

    @abstractmethod
    def _loss(self, network: nn.Module, batch: Batch) -> Tensor:
        """The mean over the mini-batch."""

    def _train(self, train: Dataset, validation: Dataset, context: Context) -> None:
        self.learned["weights"] = fit_network(
            self._build, self._loss, train, validation, self.options, context
        )

    def _apply(self, forward: OnBatch, samples: Dataset) -> Array:
        return apply_network(self._network, forward, samples)

    @cached_property
    def _network(self) -> nn.Module:
        return restored(self._build, self.learned["weights"])


def fit_network(
    build: Callable[[], nn.Module],
    loss: OnBatch,
    train: Dataset,
    validation: Dataset,
    options: NetworkOptions,
    context: Context,
    name: str = "network",
) -> Weights:
    """The weights with the least `loss` on `validation`, from shuffled mini-batches of `train`."""
    if not (len(train) and len(validation)):
        raise InputError("There are too few samples to train a network. Add batches.")
    device = _choose_device(context.device)
    train_batch, validation_batch = train.on(device), validation.on(device)
    size = min(options.batch_size, len(train))
    steps = math.ceil((options.epoch_samples or len(train)) / size)

    def steps_of_epoch(epoch: int) -> Steps:
        torch.manual_seed(context.seed * 100_003 + epoch + 1)
        passes = math.ceil(steps * size / len(train))
        order = torch.cat([torch.randperm(len(train)) for _ in range(passes)]).to(device)
        for step, indices in enumerate(order[: steps * size].split(size), 1):
            along = (epoch + step / steps) / options.epochs
            share = cosine_schedule(along, along / _WARM_UP, _RATE_FLOOR)
            yield loss(network, train_batch(indices)), share

    @torch.inference_mode()
    def validation_loss() -> float:
        chunks = torch.arange(len(validation), device=device).split(_CHUNK)
        total = sum(float(loss(network.eval(), validation_batch(c))) * len(c) for c in chunks)
        return total / len(validation)

    checkpoint = context.checkpoint / f"{name}.npz" if context.checkpoint else None
    with seeded(context.seed):
        network = build().to(device)
        trainer = Trainer(network, {network: options.learning_rate}, options.weight_decay, 1.0)
        limits = options.epochs, options.patience
        return trainer.descend_with_early_stopping(
            steps_of_epoch, validation_loss, *limits, checkpoint, context.progress
        )


def restored(build: Callable[[], nn.Module], weights: Weights) -> nn.Module:
    """A trained network, on the CPU and ready to predict."""
    with torch.random.fork_rng(devices=[]):
        return load_weights(build(), weights).eval()


def apply_network(network: nn.Module, forward: OnBatch, samples: Dataset) -> Array:
    """`forward` for all samples."""
    batch, chunks = samples.on(torch.device("cpu")), torch.arange(len(samples)).split(_CHUNK)
    with torch.inference_mode():
        return torch.cat([forward(network, batch(indices)) for indices in chunks]).double().numpy()


def zeroed(layer: nn.Linear) -> nn.Linear:
    """As a last layer, it makes an untrained network give zero."""
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


def _tensor(array: Array) -> Tensor:
    return torch.tensor(array, dtype=torch.float32 if array.dtype == float else None)


def _choose_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one, and else the CPU."""
    if name.lower() == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name.lower().replace("gpu", "cuda"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, NotImplementedError):
        raise InputError(f"This machine has no device '{name}'. Use auto or cpu.") from None
    return device
