"""Splits that keep a batch, or a condition, wholly on one side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drysim.errors import InputError, suggest
from drysim.ml.experiment.dataset import Experiment

Chosen = NDArray[np.bool_]
USUAL_FOLDS = {"batch": 4, "condition": 10}
"""With more groups than this, several are left out at a time."""


@dataclass(frozen=True)
class Fold:
    left_out: list[str]
    train: Chosen
    test: Chosen


def _dealt(experiment: Experiment, by: str, seed: int) -> list[Any]:
    """The groups in an order that, dealt in turn, spreads each condition over the folds."""
    conditions = dict(zip(experiment[by].tolist(), experiment["condition"].tolist(), strict=True))
    random = np.random.default_rng(seed)
    turn = {name: random.random() for name in sorted(set(conditions.values()))}
    return sorted(
        random.permutation(sorted(conditions)).tolist(), key=lambda g: turn[conditions[g]]
    )


def outer_folds(
    experiment: Experiment,
    by: str = "batch",
    folds: int | None = None,
    groups_out: int | None = None,
    train_groups: int | None = None,
) -> list[Fold]:
    """Folds that leave out each group at least once, and are the same for every seed and model.

    `groups_out` leaves out that many at a time. `train_groups` trains on only so many of the rest.
    """
    if by not in USUAL_FOLDS:
        raise InputError(f"There is no split '{by}'. {suggest(by, USUAL_FOLDS)}")
    groups = _dealt(experiment, by, 0)
    if len(groups) < 2:
        other = " or --split batch" if by == "condition" else ""
        raise InputError(
            f"{experiment.name} has one {by}, so none can be left out. Add another, or use --test"
            f"{other}."
        )
    if folds is not None and groups_out is not None:
        raise InputError("Give --folds or --groups-out, not both.")
    if folds is not None and not 2 <= folds <= len(groups):
        raise InputError(f"--folds must be from 2 to the {len(groups)} groups, not {folds}.")
    if groups_out is None:
        count = folds or min(len(groups), USUAL_FOLDS[by])
        tests = [groups[first::count] for first in range(count)]
    elif 1 <= groups_out < len(groups):
        tests = [(2 * groups)[i : i + groups_out] for i in range(0, len(groups), groups_out)]
    else:
        raise InputError(f"--groups-out must be from 1 to {len(groups) - 1}, not {groups_out}.")
    found = []
    for test in tests:
        start = groups.index(test[0])
        rest = [group for group in groups[start:] + groups[:start] if group not in test]
        if train_groups is not None and not 1 <= train_groups <= len(rest):
            raise InputError(f"--train-groups must be from 1 to {len(rest)}, not {train_groups}.")
        masks = (np.isin(experiment[by], chosen) for chosen in (rest[:train_groups], test))
        found.append(Fold(sorted(test), *masks))
    return found


def inner_folds(experiment: Experiment, folds: int, seed: int) -> list[Chosen]:
    """The pieces that each fold holds out: whole batches or, in a single batch, some pieces."""
    by = "batch" if len(set(experiment["batch"])) > 1 else "piece"
    groups = _dealt(experiment, by, seed)
    count = min(folds, len(groups)) if len(groups) > 1 else 0
    return [np.isin(experiment[by], groups[first::count]) for first in range(count)]
