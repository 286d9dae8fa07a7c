"""Splits that keep a batch, or a condition, wholly on one side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from drysim.checks import check_integer
from drysim.errors import InputError
from drysim.ml.experiment import Experiment

Chosen = NDArray[np.bool_]
USUAL_FOLDS = {"batch": 4, "condition": 10}
"""With more groups than this, several are left out at a time."""


@dataclass(frozen=True, eq=False)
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
    groups = _dealt(experiment, by, 0)
    if len(groups) < 2:
        other = " or --split batch" if by == "condition" else ""
        raise InputError(
            f"{experiment.name} has one {by}, so none can be left out. Add another, or use --test"
            f"{other}."
        )
    if folds is not None and groups_out is not None:
        raise InputError("Give --folds or --groups-out, not both.")
    if groups_out is None:
        count = min(len(groups), USUAL_FOLDS[by]) if folds is None else folds
        count = check_integer("--folds", count, 2, len(groups))
        tests = [groups[first::count] for first in range(count)]
    else:
        groups_out = check_integer("--groups-out", groups_out, 1, len(groups) - 1)
        tests = [(2 * groups)[i : i + groups_out] for i in range(0, len(groups), groups_out)]
    found = []
    for test in tests:
        start = groups.index(test[0])
        rest = [group for group in groups[start:] + groups[:start] if group not in test]
        if train_groups is not None:
            train_groups = check_integer("--train-groups", train_groups, 1, len(rest))
        masks = (np.isin(experiment[by], chosen) for chosen in (rest[:train_groups], test))
        found.append(Fold(sorted(test), *masks))
    return found


def fold_unit(experiment: Experiment) -> str:
    """What nested cross-validation leaves out: whole batches or, in a single batch, pieces."""
    return "batch" if len(set(experiment["batch"])) > 1 else "piece"


def inner_folds(experiment: Experiment, folds: int, seed: int) -> list[Chosen]:
    """The pieces that each fold of the nested cross-validation leaves out."""
    by = fold_unit(experiment)
    groups = _dealt(experiment, by, seed)
    count = min(folds, len(groups)) if len(groups) > 1 else 0
    return [np.isin(experiment[by], groups[first::count]) for first in range(count)]
