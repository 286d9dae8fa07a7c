import numpy as np
import pytest

from drysim.ml.conformal import calibrate, half_width


@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_new_errors_at_every_conformal_scale(level):
    random = np.random.default_rng(0)
    features = random.uniform(0, 1, (2, 20_000, 1))
    errors = random.standard_t(4, features.shape) * np.exp(2 * features)
    reach = half_width(calibrate(errors[0], features[0]), features[1], level)
    covered = np.abs(errors[1]) <= reach
    for part in (features[1] < 0.2, features[1] > 0.8):
        assert covered[part].mean() == pytest.approx(level, abs=0.025)


def test_few_errors_give_an_interval_that_holds_them_all():
    errors, features = np.array([[0.1], [-0.3], [0.2]]), np.ones((3, 1))
    reach = half_width(calibrate(errors, features), np.array([[1.0], [1e9]]), 0.9)
    np.testing.assert_allclose(reach, 0.3)
