import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.fft import dct, idct

from drysim.ml.colour.basis import GRID, basis, nine_functions, smoothed
from drysim.ml.colour.similarity import similar

OVEN = np.array([(f, rpm) for f in (350, 375, 385, 400) for rpm in (1000, 3000)], dtype=float)


@given(st.integers(16, 200), st.integers(0, 99))
def test_smoothing_of_even_stamps_is_the_dct_cut_at_15(count, seed):
    values = np.random.default_rng(seed).normal(size=count).cumsum()
    expected = idct(dct(values) * (np.arange(count) < 15))
    assert smoothed(7 + 10.0 * np.arange(count), values) == pytest.approx(expected, abs=1e-8)


def test_smoothing_follows_uneven_stamps_and_leaves_short_series():
    rng = np.random.default_rng(0)
    time = np.sort(np.r_[rng.uniform(0, 0.2, 150), rng.uniform(0.6, 1, 30)])
    clean = 20 * time**2
    noisy = clean + rng.normal(0, 0.5, len(time))
    assert np.std(smoothed(time, noisy) - clean) < 0.2
    for count in (1, 2, 15):
        assert np.array_equal(smoothed(time[:count], noisy[:count]), noisy[:count])


def test_the_basis_makes_the_papers_curves_and_is_well_conditioned():
    published, ours = nine_functions(GRID), basis(GRID)
    assert np.isfinite(published).all() and np.linalg.cond(published) > 1e4
    assert ours.T @ ours / len(GRID) == pytest.approx(np.eye(9), abs=1e-8)
    assert ours @ np.linalg.lstsq(ours, published)[0] == pytest.approx(published, abs=1e-8)
    assert np.array_equal(basis(np.array([-1, 9.0])), basis(np.array([0, 1.0])))


def test_similar_conditions_share_a_setting_or_else_are_the_nearest():
    known = np.delete(OVEN, 6, axis=0)
    sharing = known[similar(known, OVEN[6])].tolist()
    assert sharing == [[350, 1000], [375, 1000], [385, 1000], [400, 3000]]
    assert OVEN[similar(OVEN, np.array([381, 2900]))].tolist() == [[375, 3000], [385, 3000]]
    one_fan = OVEN[::2]
    assert one_fan[similar(one_fan, np.array([410, 1000]))][:, 0].tolist() == [385, 400]
