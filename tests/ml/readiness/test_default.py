"""The default on pieces whose law is known."""

import numpy as np
import pandas as pd
import pytest

from drysim import ml
from drysim.ml.readiness.history import courses
from drysim.ml.readiness.samples import before_ready, cut_at_random, in_window
from drysim.ml.readiness.stagewise import Rows, apply_stagewise, fit_stagewise


@pytest.fixture(scope="module")
def models(exponential_lab):
    specs = {
        "known": "default:epochs=4",
        "unknown": "default:epochs=4,start=unknown",
        "clock": "clock",
    }
    return {name: ml.train("readiness", exponential_lab(90), spec) for name, spec in specs.items()}


@pytest.fixture(scope="module")
def new(exponential_lab):
    return exponential_lab(150, seed=1)


def scored(model, experiment, ask=before_ready):
    asked = ask(experiment)
    said = model.answer(experiment, asked.queries)
    covered = (said["time_to_ready_s_low"] <= asked.truth) & (
        asked.truth <= said["time_to_ready_s_high"]
    )
    return np.abs(said["time_to_ready_s"] - asked.truth).mean(), covered.mean()


def test_the_shape_of_the_shrinkage_tells_the_rate(models, new):
    error, coverage = scored(models["known"], new)
    assert error < 0.6 * scored(models["clock"], new)[0]
    assert 0.83 < coverage < 0.97
    assert scored(models["known"], new, in_window)[0] < 50


def test_with_the_start_unknown_it_reads_series_cut_at_random(models, new):
    cut = cut_at_random(new, 5)
    error, coverage = scored(models["unknown"], cut)
    assert error < 0.4 * min(scored(models[name], cut)[0] for name in ("clock", "known"))
    assert 0.83 < coverage < 0.97


def test_with_the_start_unknown_the_clocks_origin_does_not_matter(models, new):
    moved = new.assign({"frame_time": new.data["frame_time"] + 777})
    tables = [
        models["unknown"].predict(each).table.filter(like="time_to_ready") for each in (new, moved)
    ]
    pd.testing.assert_frame_equal(*tables, atol=0.1)
    assert models["known"].outlook(moved)["outside"].str.contains("first photo").all()


@pytest.mark.parametrize("name", ["known", "unknown"])
def test_ready_comes_at_about_the_right_time_and_stays(models, new, name):
    left = models[name].predict(new).table["time_to_ready_s"].to_numpy().reshape(len(new), -1)
    quick = new["ready_time"] < 2200
    late = (100 * (left == 0).argmax(axis=1) - new["ready_time"])[quick]
    # Photos come every 100 s, so a faultless model is 50 s late in the median.
    assert -30 < np.median(late) < 130
    assert np.abs(late).mean() < 0.15 * new["ready_time"][quick].mean()
    assert models[name].outlook(new)["ready"][quick].all()
    assert not models[name].outlook(new.until(100))["ready"].any()


def test_a_series_that_begins_long_after_ready_is_soon_called_ready(models, new):
    hot = new.select(condition="343.15")
    late = hot.assign({key: hot.data[key].shift(frame=-20) for key in ("area_px", "L_mean")})
    assert models["unknown"].outlook(late.until(600))["ready"].mean() > 0.9


def test_the_frame_rate_and_gaps_hardly_matter(models, exponential_lab):
    dense = exponential_lab(30, seed=2, interval=5).until(600)
    sparse = ml.Experiment(dense.data.isel(frame=[0, 15, 40, 55, 80, 100, 120]))
    sparse["L_mean"][:, 3] = np.nan
    left = [models["known"].outlook(each)["time_to_ready_s"] for each in (dense, sparse)]
    assert np.abs(left[0] - left[1]).mean() < 0.1 * left[0].mean()


def test_a_piece_with_no_photo_gets_the_prior(models, new):
    outlook = models["known"].outlook(new.until(-1))
    assert outlook["time_to_ready_s"].to_numpy() == pytest.approx(
        models["known"].prior.ready_time(new)
    )
    assert not outlook["ready"].any()


@pytest.mark.parametrize("lack", ["pieces", "photos"])
def test_with_too_little_to_learn_from_it_is_its_prior(exponential_lab, lack):
    lab = exponential_lab(8) if lack == "pieces" else exponential_lab(24).until(-1)
    model = ml.train("readiness", lab)
    assert model.trust == 0
    assert model.predict(lab).outlook["time_to_ready_s_high"].notna().all()


def test_the_course_of_a_straight_line_is_exact_at_uneven_times(exponential_lab):
    lab = exponential_lab(1)
    time = np.sort(np.random.default_rng(0).uniform(0, 900, lab["frame_time"].shape))
    lab = lab.assign({"frame_time": (("piece", "frame"), time)})
    found = courses(lab, lambda *cell: 2 * time[cell][:, None], *np.array([[0], [4], [20]]))
    begin, end = 2 * time[0, [4, 20]]
    along = np.array([0, 1, 3, 5, 7, 8]) / 8
    assert found.ravel() == pytest.approx(begin + along * (end - begin))


def test_the_regression_finds_one_feature_among_thirty_from_forty_pieces():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(540, 30, 3))
    exact = 0.2 * numbers[:, 7, 0] - 0.1 * numbers[:, 7, 2]
    seen, unseen = (
        Rows(np.arange(len(part)), part, np.full(len(part), 0.5), np.zeros(len(part)))
        for part in (numbers[:40], numbers[40:])
    )
    learned = fit_stagewise(seen, exact[:40] + random.normal(0, 0.03, 40), np.zeros(40, bool))
    assert np.std(apply_stagewise(learned, unseen) - exact[40:]) < 0.25 * exact.std()
