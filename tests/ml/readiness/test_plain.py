"""The samples, the baselines and the prior."""

import numpy as np
import pytest

from drysim import InputError, ml
from drysim.ml.readiness.samples import after_ready, before_ready, cut_at_random, in_window


def with_ready(experiment, times):
    return experiment.assign({"ready_time": ("piece", np.array(times, dtype=float))})


def ready_times(model, experiment):
    start = np.zeros(len(experiment))
    return model.values(experiment, ml.Moments(np.arange(len(start)), start, start))[:, 0]


def test_the_window_is_the_papers_120_s_or_the_same_share_of_a_longer_process(exponential_lab):
    lab = with_ready(exponential_lab(3, interval=10), [300, 2700, np.nan])
    asked = in_window(lab)
    assert asked.truth[asked.queries.piece == 0].tolist() == list(range(120, 0, -10))
    assert asked.truth[asked.queries.piece == 1].max() == 600
    assert np.bincount(before_ready(lab).queries.piece).tolist() == [30, 270]
    assert not after_ready(lab).truth.any()
    assert after_ready(lab).queries.time.min() == 300


def test_a_cut_series_keeps_each_frames_look_and_answer_but_not_its_clock(exponential_lab):
    lab = exponential_lab(40)
    cut = cut_at_random(lab, 3)
    start = lab["ready_time"] - cut["ready_time"]
    assert not cut["frame_time"][:, 0].any()
    assert (cut["ready_time"] > 0).all()
    assert 0.35 < np.mean(start / lab["ready_time"]) < 0.6
    for piece, skipped in enumerate(np.round(start / 100).astype(int)):
        expected = np.r_[lab["area_px"][piece, skipped:], [np.nan] * skipped]
        np.testing.assert_array_equal(cut["area_px"][piece], expected)


def test_the_clock_takes_the_nearest_conditions_and_the_line_extends(exponential_lab):
    lab = with_ready(exponential_lab(12), [900, 900, 600, 600, 300, 300] * 2)
    new = exponential_lab(6, temperatures=(60, 55, 75))
    assert ready_times(ml.train("readiness", lab, "clock"), new)[::2] == pytest.approx(
        [600, 750, 300]
    )
    assert ready_times(ml.train("readiness", lab, "linear"), new)[::2] == pytest.approx(
        [600, 750, 150], rel=1e-4
    )


def test_the_prior_recovers_arrhenius_law_beyond_its_temperatures(exponential_lab):
    model = ml.train("readiness", exponential_lab(1200), "prior")
    exact = 1000 * np.exp(40e3 / 8.314462618 * (1 / np.array([333.15, 353.15]) - 1 / 333.15))
    found = ready_times(model, exponential_lab(4, temperatures=(60, 80)))[::2]
    assert found == pytest.approx(exact, rel=0.06)


@pytest.mark.parametrize("name", ["prior", "default:epochs=2"])
def test_pieces_that_never_got_ready_keep_the_model_from_being_early(exponential_lab, name):
    lab = exponential_lab(160, stop=1000, temperatures=(60,))
    assert 0.4 < np.isnan(lab["ready_time"]).mean() < 0.6
    kept = ml.train("readiness", lab, name)
    dropped = ml.train("readiness", lab.take(np.isfinite(lab["ready_time"])), name)
    assert np.median(ready_times(kept, lab)) == pytest.approx(1000, rel=0.06)
    assert np.median(ready_times(dropped, lab)) < 880


def test_a_ready_time_that_was_not_recorded_is_not_taken_for_never(exponential_lab):
    lab = exponential_lab(120, temperatures=(60,))
    lab = with_ready(lab, np.where(np.arange(120) % 8 < 4, lab["ready_time"], np.nan))
    found = {
        blank: ready_times(ml.train("readiness", lab, f"prior:blank={blank}"), lab)[0]
        for blank in ("auto", "unknown", "never")
    }
    assert found["auto"] == pytest.approx(found["unknown"], rel=0.01)
    assert found["auto"] == pytest.approx(1000, rel=0.1)
    assert found["never"] > 2000


def test_a_condition_that_never_gets_ready_is_learned_from_but_not_scored(exponential_lab):
    lab = exponential_lab(24, stop=1500, temperatures=(30, 60, 70))
    result = ml.evaluate("readiness", lab, split="condition", models=["prior"], seeds=1, workers=1)
    assert len(result.left_out) == 2
    assert "303.15" in result.notes[0]


def test_no_ready_time_is_refused(exponential_lab):
    with pytest.raises(InputError, match="ready_min"):
        ml.train("readiness", exponential_lab(12).blind())


def test_a_few_odd_pieces_do_not_move_the_prior(exponential_lab):
    lab = with_ready(exponential_lab(16, temperatures=(60,)), [980, 1000, 1020] * 4 + [400] * 4)
    assert ready_times(ml.train("readiness", lab, "prior"), lab)[0] == pytest.approx(1000, rel=0.03)
