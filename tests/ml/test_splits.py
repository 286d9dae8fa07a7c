import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import InputError
from drysim.ml import Experiment
from drysim.ml.experiment.dataset import build_dataset
from drysim.ml.splits import inner_folds, outer_folds

designs = st.lists(st.integers(1, 4), min_size=2, max_size=12)


def design(repeats):
    """Two pieces a batch, and so many batches of each condition."""
    rows = [
        (f"c{c}", f"c{c}r{r}", p) for c, n in enumerate(repeats) for r in range(n) for p in "ab"
    ]
    return Experiment(build_dataset(pd.DataFrame(rows, columns=["condition", "batch", "name"])))


@given(designs, st.sampled_from(["batch", "condition"]))
def test_each_piece_is_tested_once_and_no_group_is_on_both_sides(repeats, by):
    experiment = design(repeats)
    folds = outer_folds(experiment, by)
    assert (sum(fold.test.astype(int) for fold in folds) == 1).all()
    for fold in folds:
        assert (fold.train ^ fold.test).all()
        assert not set(experiment[by][fold.train]) & set(experiment[by][fold.test])


@given(designs, st.integers(0, 5))
def test_inner_folds_hold_out_whole_batches(repeats, seed):
    experiment = design(repeats)
    folds = inner_folds(experiment, 3, seed)
    assert (np.sum(folds, axis=0) == 1).all()
    assert all((held[::2] == held[1::2]).all() for held in folds)


def test_several_groups_out_and_few_groups_in():
    experiment = design([1] * 8)
    folds = outer_folds(experiment, "condition", groups_out=3, train_groups=2)
    assert [(fold.test.sum(), fold.train.sum()) for fold in folds] == [(6, 4)] * 3
    assert np.any([fold.test for fold in folds], axis=0).all()


def test_a_single_condition_cannot_be_left_out():
    with pytest.raises(InputError, match="one condition"):
        outer_folds(design([4]), "condition")
