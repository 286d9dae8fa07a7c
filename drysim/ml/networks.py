"""The one training loop, for every network."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from drysim.errors import DrysimError, InputError
from drysim.io.cache import load_arrays, store_arrays
from drysim.ml.forecaster import Context, NetworkOptions
from drysim.progress import Step

Tensors = dict[str, Tensor]
Weights = dict[str, NDArray[Any]]
Batched = Callable[[nn.Module, Tensors, Tensor], Tensor]
"""From a network, the samples' tensors and some rows of them, to a result for those rows."""

_CHUNK = 1024
_WARM_UP = 0.1
_SECONDS_BETWEEN_CHECKPOINTS = 5.0


@dataclass(frozen=True)
class Samples:
    """`count` samples. An array may have a row for each, or be a table that their rows index."""

    count: int
    arrays: Mapping[str, NDArray[Any]]

    def on(self, device: torch.device) -> Tensors:
        return {
            name: torch.tensor(array, dtype=torch.float32 if array.dtype == float else None).to(
                device
            )
            for name, array in self.arrays.items()
        }


def choose_device(name: str) -> torch.device:
    """`auto` is a CUDA GPU if there is one, and else the CPU."""
    if name.lower() == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name.lower().replace("gpu", "cuda"))
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError, NotImplementedError):
        raise InputError(f"This machine has no device '{name}'. Use auto or cpu.") from None
    return device


def fit_network(
    build: Callable[[], nn.Module],
    loss: Batched,
    train: Samples,
    held_out: Samples,
    options: NetworkOptions,
    context: Context,
    name: str = "network",
) -> Weights:
    """The weights of the epoch, the untrained start included, with the least loss on `held_out`.

    `loss` is the mean over the rows. AdamW's rate warms up and then falls along a cosine. A fit
    that finds its checkpoint goes on from there, and ends as if it had never stopped.
    """
    if not (train.count and held_out.count):
        raise InputError("There are too few samples to train a network. Add batches.")
    device = choose_device(context.device)
    fitted, unseen = train.on(device), held_out.on(device)
    per_epoch = options.epoch_samples or train.count
    size = min(options.batch_size, train.count)
    steps = math.ceil(per_epoch / size)
    checkpoint = context.checkpoint / f"{name}.npz" if context.checkpoint else None

    def held_out_loss() -> float:
        with torch.inference_mode():
            chunks = torch.arange(held_out.count, device=device).split(_CHUNK)
            total = sum(float(loss(network.eval(), unseen, rows)) * len(rows) for rows in chunks)
        return total / held_out.count

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(context.seed)
        network = build().to(device)
        learning = [weight for weight in network.parameters() if weight.requires_grad]
        optimiser = torch.optim.AdamW(learning, weight_decay=options.weight_decay, fused=True)
        if checkpoint and (stored := load_arrays(checkpoint)):
            state, best = _resume(stored, network, optimiser)
        else:
            state, best = {"epoch": 0, "best_epoch": 0, "least": held_out_loss()}, _copy(network)
        saved_at = time.monotonic()

        def finished() -> bool:
            waited = state["epoch"] - state["best_epoch"]
            return state["epoch"] >= options.epochs or waited >= options.patience

        while not finished():
            torch.manual_seed(context.seed * 100_003 + state["epoch"] + 1)
            passes = math.ceil(steps * size / train.count)
            order = torch.cat([torch.randperm(train.count) for _ in range(passes)]).to(device)
            network.train()
            for step, rows in enumerate(order[: steps * size].split(size)):
                along = (state["epoch"] + (step + 1) / steps) / options.epochs
                pace = min(along / _WARM_UP, 1) * (1.02 + math.cos(math.pi * along)) / 2
                optimiser.param_groups[0]["lr"] = options.learning_rate * pace
                optimiser.zero_grad()
                loss(network, fitted, rows).backward()
                nn.utils.clip_grad_norm_(learning, 1.0, foreach=True)
                optimiser.step()
            state["epoch"] += 1
            if (found := held_out_loss()) < state["least"]:
                state.update(least=found, best_epoch=state["epoch"])
                best = _copy(network)
            elif not math.isfinite(found):
                raise DrysimError("Training diverged. Lower the model's learning_rate.")
            if checkpoint and (
                finished() or time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            ):
                _save(checkpoint, network, optimiser, best, state)
                saved_at = time.monotonic()
            detail = f"epoch {state['epoch']}, least held-out loss {state['least']:.4g}"
            context.progress(Step("Training", detail, state["epoch"], options.epochs))
    return {key: value.numpy() for key, value in best.items()}


def restored(build: Callable[[], nn.Module], weights: Weights) -> nn.Module:
    """A trained network, on the CPU and ready to predict."""
    with torch.random.fork_rng(devices=[]):
        network = build()
    network.load_state_dict({key: torch.tensor(value) for key, value in weights.items()})
    return network.eval()


def apply_network(network: nn.Module, forward: Batched, samples: Samples) -> NDArray[np.float64]:
    """`forward` for all samples."""
    tensors = samples.on(torch.device("cpu"))
    with torch.inference_mode():
        chunks = torch.arange(samples.count).split(_CHUNK)
        return torch.cat([forward(network, tensors, rows) for rows in chunks]).double().numpy()


def _copy(network: nn.Module) -> Tensors:
    return {key: value.detach().cpu().clone() for key, value in network.state_dict().items()}


def _save(
    path: Path, network: nn.Module, optimiser: Any, best: Tensors, state: dict[str, Any]
) -> None:
    parts = {"now": _copy(network), "best": best, **optimiser.state_dict()["state"]}
    arrays = {
        f"{part}/{key}": value.cpu().numpy()
        for part, values in parts.items()
        for key, value in values.items()
    }
    store_arrays(path, arrays | {"state": np.array(json.dumps(state))})


def _resume(stored: Weights, network: nn.Module, optimiser: Any) -> tuple[dict[str, Any], Tensors]:
    state = json.loads(stored.pop("state").item())
    parts: dict[str, Tensors] = {}
    for name, value in stored.items():
        part, key = name.split("/")
        parts.setdefault(part, {})[key] = torch.tensor(value)
    network.load_state_dict(parts.pop("now"))
    best = parts.pop("best")
    moments = {int(index): values for index, values in parts.items()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return state, best
