"""Curves with no weighing at time 0."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from drysim import InputError, kinetics
from drysim.kinetics.moisture import as_moisture_ratio
from tests.support.drying_curves import (
    DIFFUSIVITY,
    INITIAL_DB,
    LATE,
    RATE,
    SHAPES,
    TIME,
    TRUTHS,
    as_curve,
    late_start,
    late_times,
    weighings,
)

SPARSE = 60 * np.array([50, 120, 260, 430, 640, 1000, 1500, 2100.0])


def page(time, n, scale=20_000):
    return np.exp(-((time / scale) ** n))


@pytest.mark.parametrize("n", [0.7, 1.0, 1.4])
@pytest.mark.parametrize("kind", LATE)
def test_the_start_and_the_shape_are_found_together(kind, n):
    study = kinetics.analyse([as_curve(page(SPARSE, n), SPARSE, kind)], target_ratio=0.5)
    (curve,), fit = study.treatments[0].treatment.curves, study.treatments[0].recommended
    assert fit.parameters["n"] == pytest.approx(n, rel=1e-5)
    truth = 0.2 + 0.8 * page(SPARSE, n) if kind == "mass alone" else page(SPARSE, n)
    assert curve.moisture_ratio == pytest.approx(truth, abs=1e-6)
    material = study.products[0].material
    assert material.initial_moisture_db == pytest.approx(INITIAL_DB, rel=1e-4)
    assert material.moisture_ratio(SPARSE) == pytest.approx(page(SPARSE, n), abs=1e-5)
    assert any("times the first" in note for note in study.notes)


@pytest.mark.parametrize("known", [{"dry_mass": 0.02}, {"initial_db": 4.0}])
def test_with_an_equilibrium_moisture(known):
    mass = 0.02 * (1 + 0.3 + 3.7 * page(SPARSE, 0.8))
    curve = as_moisture_ratio(
        kinetics.Curve("run", SPARSE, mass), "mass", known | {"equilibrium_db": 0.3}
    )
    assert curve.fitted_ratio == pytest.approx(page(SPARSE, 0.8), abs=1e-6)
    assert (curve.initial_moisture_db, curve.equilibrium_ratio) == pytest.approx((4, 0.075))


@pytest.mark.parametrize("kind", ["dry basis", "mass, initial moisture"])
def test_an_equilibrium_that_nobody_stated_does_not_bend_the_start(kind):
    ratio = 0.06 + 0.94 * page(SPARSE, 0.8)
    (result,) = kinetics.analyse([as_curve(ratio, SPARSE, kind)]).treatments
    assert result.treatment.curves[0].moisture_ratio == pytest.approx(ratio, abs=1e-6)
    assert result.recommended.parameters["n"] == pytest.approx(0.8, rel=1e-5)


def test_a_start_that_is_known_is_not_fitted():
    known = {"dry_mass": 0.02, "initial_db": 4.0}
    raw = kinetics.Curve("run", SPARSE, 0.02 * (1 + 4 * page(SPARSE, 0.8)))
    curve = as_moisture_ratio(raw, "mass", known)
    assert not curve.free_start and curve.moisture_ratio == pytest.approx(page(SPARSE, 0.8))


def test_estimates_and_standard_errors_match_scipy():
    time = TIME[2:] / 3600
    moisture = 4 * weighings(np.random.default_rng(0), "page", TIME[2:])
    values, covariance = curve_fit(
        lambda t, k, n, start: start * np.exp(-k * t**n), time, moisture, [0.5, 1, 4]
    )
    fit = kinetics.fit(time, moisture, free_start=True)
    assert [*fit.parameters.values(), fit.start.value] == pytest.approx(values, rel=1e-5)
    errors = np.sqrt(covariance.diagonal())
    assert list(fit.standard_errors.values()) == pytest.approx(errors[:2], rel=1e-3)
    assert fit.start.high - fit.start.value > 1.96 * errors[2]


def test_replicates_each_have_a_start_and_one_may_have_been_weighed_at_time_0():
    curves = [
        as_moisture_ratio(kinetics.Curve(f"A{i}", time, start * page(time, 1.3)), "db", {})
        for i, (start, time) in enumerate([(3, SPARSE), (5, SPARSE[1:]), (4, np.r_[0, SPARSE])])
    ]
    (result,) = kinetics.analyse(curves, models=["page"]).treatments
    assert [c.initial_moisture_db for c in result.treatment.curves] == pytest.approx([3, 5, 4])
    assert result.recommended.uncertainty.method.startswith("jackknife")


def test_the_start_is_never_below_the_first_weighing():
    time, rng = np.r_[20.0, TIME[1:]], np.random.default_rng(1)
    for _ in range(10):
        moisture = 4 * weighings(rng, "page", time) + np.r_[0.05, np.zeros(11)]
        for fit in kinetics.fit_all(time, moisture, ["page", "silva"], free_start=True).fits:
            assert fit.start.value >= fit.start.low >= moisture[0]


def test_the_series_fits_its_own_start():
    curve = as_curve(SHAPES["fick"](RATE * TIME[2:]), TIME[2:])
    study = kinetics.analyse([curve], models=["page"])
    assert study.treatments[0].diffusivity.series.value == pytest.approx(DIFFUSIVITY, rel=1e-6)
    moisture = study.products[0].material.piece.initial_moisture_wb
    assert moisture.basis == "fitted" and moisture.low < 0.8 < moisture.high
    diffusivity = study.products[0].material.diffusion.diffusivity_m2_s
    assert diffusivity.low < DIFFUSIVITY < diffusivity.high


def test_a_series_that_misfits_does_not_bend_the_start():
    whole, late = (
        kinetics.analyse([as_curve(page(time, 1.3, 7200), time)], models=["page"])
        for time in (TIME, TIME[1:])
    )
    found = late.treatments[0].diffusivity.series.value
    assert found == pytest.approx(whole.treatments[0].diffusivity.series.value, rel=1e-4)
    found = late.products[0].material.diffusivity(333.15)
    assert found == pytest.approx(whole.products[0].material.diffusivity(333.15), rel=1e-4)


def test_too_few_weighings_for_a_start_are_refused():
    with pytest.raises(InputError, match="no weighing at time 0"):
        as_curve(page(SPARSE[:2], 1), SPARSE[:2])


@pytest.mark.parametrize(
    ("kind", "shape"), [("wet basis", "page"), ("mass alone", "page"), ("dry basis", "fick")]
)
def test_intervals_hold_the_truth(kind, shape):
    rng = np.random.default_rng(0)
    held = np.mean([late_start(rng, kind, shape, models=["page"]) for _ in range(25)], axis=0)
    assert np.nanmin(held) >= 0.88


@pytest.mark.parametrize(
    ("kind", "truth"), [("dry basis", "slab"), ("mass, initial moisture", "sphere")]
)
def test_the_time_to_a_ratio_allows_for_water_lost_before_the_first_weighing(kind, truth):
    rng = np.random.default_rng(0)
    low, high = np.transpose([late_times(rng, kind, truth, ["page"]) for _ in range(15)])
    assert np.mean((low <= 1) & (high >= 1), axis=1).min() >= 0.85


@pytest.mark.parametrize("truth", ["slab", "sphere"])
def test_the_confidence_band_holds_a_diffusion_curve_and_starts_at_1(truth):
    ratio = TRUTHS[truth](RATE / 5 * TIME)
    (result,) = kinetics.analyse([as_curve(ratio[1:], TIME[1:])], models=["page"]).treatments
    low, high = result.recommended.band(TIME, "confidence")
    assert (low[0], high[0]) == (1, 1)
    assert np.all((low <= ratio) & (ratio <= high))
