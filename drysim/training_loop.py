"""The one training loop, for the forecasters' networks and the UNet. It needs the extra `ml`."""

import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from drysim.arrays import Array
from drysim.errors import DrysimError
from drysim.io.cache import load_arrays, store_arrays
from drysim.progress import Progress, Step

Weights = dict[str, Array]
Steps = Iterable[tuple[Tensor, float]]
"""Each mini-batch's loss, and the share of the peak learning rate at which to descend it."""

_SECONDS_BETWEEN_CHECKPOINTS = 5.0


def cosine_schedule(along: float, warmed: float, floor: float = 0.0) -> float:
    """The share of the peak learning rate, `along` the training and `warmed` along its warm-up."""
    return min(warmed, 1) * (1 + 2 * floor + math.cos(math.pi * along)) / 2


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Torch's random numbers from `seed`, leaving the caller's own stream as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        yield


def weights_of(network: nn.Module) -> Weights:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Weights) -> nn.Module:
    network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})
    return network


class Trainer:
    """AdamW on a network. `peak_rates` has the learning rate of each of its parts that learns.

    With `max_norm`, the gradient is clipped to that length.
    """

    def __init__(
        self,
        network: nn.Module,
        peak_rates: Mapping[nn.Module, float],
        weight_decay: float = 0.0,
        max_norm: float | None = None,
    ) -> None:
        groups = [{"params": part.parameters(), "peak": rate} for part, rate in peak_rates.items()]
        self._optimiser = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
        self._network, self._max_norm = network, max_norm

    def descend(self, steps: Steps) -> None:
        """Take the steps. They are drawn one by one, so each loss is that of the latest weights."""
        weights = list(self._network.train().parameters())
        for loss, share in steps:
            for group in self._optimiser.param_groups:
                group["lr"] = group["peak"] * share
            self._optimiser.zero_grad()
            loss.backward()
            if self._max_norm:
                nn.utils.clip_grad_norm_(weights, self._max_norm, foreach=True)
            self._optimiser.step()

    def descend_with_early_stopping(
        self,
        steps_of_epoch: Callable[[int], Steps],
        validation_loss: Callable[[], float],
        epochs: int,
        patience: int,
        checkpoint: Path | None,
        progress: Progress,
    ) -> Weights:
        """The weights of the epoch, the untrained start included, with the least validation loss.

        A training that finds its `checkpoint` goes on from there, and ends as if never stopped.
        """
        if checkpoint and (stored := load_arrays(checkpoint)):
            (epoch, best_epoch, least), best = self._resume(stored)
        else:
            epoch, best_epoch, least, best = 0, 0, validation_loss(), weights_of(self._network)
        saved_at = time.monotonic()
        while epoch < min(epochs, best_epoch + patience):
            self.descend(steps_of_epoch(epoch))
            epoch += 1
            if (loss := validation_loss()) < least:
                best_epoch, least, best = epoch, loss, weights_of(self._network)
            elif not math.isfinite(loss):
                raise DrysimError("Training diverged. Lower the model's learning_rate.")
            is_last = epoch == min(epochs, best_epoch + patience)
            is_due = time.monotonic() - saved_at > _SECONDS_BETWEEN_CHECKPOINTS
            if checkpoint and (is_last or is_due):
                self._save(checkpoint, [epoch, best_epoch, least], best)
                saved_at = time.monotonic()
            detail = f"epoch {epoch}, least validation loss {least:.4g}"
            progress(Step("Training", detail, epoch, epochs))
        return best

    def _save(self, path: Path, counters: list[float], best: Weights) -> None:
        parts = {"now": weights_of(self._network), "best": best}
        for index, state in self._optimiser.state_dict()["state"].items():
            parts[index] = {name: value.cpu().numpy() for name, value in state.items()}
        arrays = {f"{part}/{name}": own[name] for part, own in parts.items() for name in own}
        store_arrays(path, arrays | {"counters": np.array(json.dumps(counters))})

    def _resume(self, stored: Weights) -> tuple[tuple[int, int, float], Weights]:
        counters, parts = json.loads(stored.pop("counters").item()), dict[str, Weights]()
        for key, value in stored.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        load_weights(self._network, parts.pop("now"))
        best = parts.pop("best")
        state = {int(i): {k: torch.tensor(v) for k, v in own.items()} for i, own in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        return counters, best
