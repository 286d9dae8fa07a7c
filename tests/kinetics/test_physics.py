from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from drysim import InputError, kinetics
from drysim.kinetics import Curve
from drysim.kinetics.constants import DIMENSIONS, Isotherm

TIME = np.linspace(0, 6 * 3600, 25)
R = 8.314462618


def finite_volume_ratio(fourier, shape, cells=300):
    """Fick's law solved on a mesh, which shares nothing with the series."""
    power, faces = DIMENSIONS[shape], np.sin(np.linspace(0, np.pi / 2, cells + 1))
    volumes, centres = np.diff(faces**power), (faces[1:] + faces[:-1]) / 2
    links = power * faces[1:] ** (power - 1) / np.diff(np.append(centres, 1))
    inner = np.diag(links[:-1], 1)
    operator = (inner + inner.T - np.diag(links + np.append(0, links[:-1]))) / volumes[:, None]
    return np.array([volumes @ expm(operator * number).sum(axis=1) for number in fourier])


@pytest.mark.parametrize("shape", DIMENSIONS)
def test_the_series_solves_ficks_law(shape):
    fourier = [0, 1e-4, 0.0019, 0.0021, 0.05, 0.5]
    expected = finite_volume_ratio(fourier, shape)
    assert kinetics.fick_series(fourier, shape) == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("shape", DIMENSIONS)
def test_a_known_diffusivity_is_recovered(shape):
    ratio = finite_volume_ratio(1e-10 * TIME / 0.002**2, shape, cells=80)
    noisy = ratio + np.random.default_rng(0).normal(0, 0.002, len(TIME))
    found = kinetics.effective_diffusivity(TIME, noisy, 0.004, shape)
    assert found.series.value == pytest.approx(1e-10, rel=0.01)
    assert found.series.low < 1e-10 < found.series.high
    late = kinetics.effective_diffusivity(TIME[8:], ratio[8:], 0.004, shape)
    assert late.slope == pytest.approx(1e-10, rel=0.01)


def test_a_slab_drying_from_one_face_needs_four_times_the_diffusivity():
    one, two = (
        kinetics.effective_diffusivity(TIME, np.exp(-TIME / 9e3), 0.005, faces=n) for n in (1, 2)
    )
    assert one.series.value == pytest.approx(4 * two.series.value)


def test_activation_energy_of_replicates_matches_linear_regression():
    from scipy.stats import linregress, t

    kelvin, rates = np.array([313.0, 313, 343, 343]), np.array([2.1, 2.4, 5.7, 6.3]) * 1e-10
    line, found = (
        linregress(-1 / (R * kelvin), np.log(rates)),
        kinetics.activation_energy(kelvin, rates),
    )
    assert found.energy.value == pytest.approx(line.slope)
    assert found.energy.high - line.slope == pytest.approx(t.ppf(0.975, 2) * line.stderr)
    with pytest.raises(InputError, match="kelvin"):
        kinetics.activation_energy(kelvin - 273, rates)


def simulated(temperature=333.0, thickness=0.005, speed=1.0, humidity=0.2, rng=None, spread=0.0):
    rate = np.exp(-35e3 / R * (1 / temperature - 1 / 333)) * (0.005 / thickness) ** 1.5
    rate = rate * speed**0.4 * ((1 - humidity) / 0.8) ** 0.9 / 7200
    reduced = np.append(0, np.cumsum(np.broadcast_to(rate, TIME.shape)[:-1] * np.diff(TIME)))
    ratio = np.exp(-(reduced**1.2))
    if rng:
        ratio = ratio ** rng.lognormal(0, spread) + rng.normal(0, 0.005, len(TIME))
    conditions = {
        "temperature": temperature,
        "thickness": thickness,
        "speed": speed,
        "humidity": humidity,
    }
    return Curve("simulated", TIME, ratio, conditions)


def test_all_four_effects_are_recovered():
    design = product((323.0, 343.0), (0.004, 0.007), (0.5, 2.0), (0.1, 0.4))
    fit = kinetics.fit_conditions([simulated(*conditions) for conditions in design])
    truth = {"temperature": 35e3, "thickness": 1.5, "speed": 0.4, "humidity": 0.9}
    assert fit.effects == pytest.approx(truth, rel=1e-5)
    unseen = simulated(330.0, 0.005, 1.2, 0.3)
    assert fit.predict(TIME, **unseen.conditions) == pytest.approx(unseen.moisture_ratio, abs=1e-6)


def test_what_is_not_varied_or_varies_in_step_is_assumed():
    curves = [
        simulated(kelvin, humidity=rh) for kelvin, rh in ((313.0, 0.3), (323.0, 0.2), (333.0, 0.1))
    ]
    fit = kinetics.fit_conditions(curves)
    assert fit.fitted == ("temperature",)
    assert fit.effect("speed").low < fit.effect("speed").high
    assert fit.rmse < 0.002


def test_a_temperature_step_within_one_run_gives_the_activation_energy():
    fit = kinetics.fit_conditions([simulated(np.where(TIME < 7200, 318.0, 343.0))])
    assert fit.effects["temperature"] == pytest.approx(35e3, rel=1e-5)


def test_a_controllers_ripple_is_not_a_varied_temperature():
    ripple = 333 + np.random.default_rng(0).normal(0, 0.7, len(TIME))
    assert kinetics.fit_conditions([simulated(ripple)]).fitted == ()


def test_the_activation_energys_interval_allows_for_spread_between_samples():
    rng, hits = np.random.default_rng(5), []
    for _ in range(200):
        curves = [simulated(t, rng=rng, spread=0.1) for t in (323.0, 333.0, 343.0) for _ in "ab"]
        energy = kinetics.fit_conditions(curves, ["page"]).effect("temperature")
        hits.append(energy.low < 35e3 < energy.high)
    assert np.mean(hits) >= 0.88


def test_a_left_out_condition_does_not_reach_its_fit():
    odd = Curve("odd", TIME, simulated(343.0).moisture_ratio, simulated(333.0).conditions)
    fold = kinetics.leave_conditions_out([simulated(323.0), odd, simulated(343.0)])[1]
    gap = odd.moisture_ratio - simulated(333.0).moisture_ratio
    assert fold.rmse == pytest.approx(np.sqrt(np.mean(gap**2)), rel=1e-5)


ACTIVITY = np.linspace(0.1, 0.9, 9)
ISOTHERMS = {
    # Each in the form that gives activity or its own straight line, not the one the code uses.
    "gab": (
        {"xm": 0.1, "c": 8, "k": 0.9},
        ACTIVITY / np.polyval([-7.875, 7.5, 1 / 0.72], ACTIVITY),
    ),
    "henderson": ({"a": 9, "n": 1.4}, np.exp((np.log(-np.log(1 - ACTIVITY)) - np.log(9)) / 1.4)),
    "oswin": ({"a": 0.12, "n": 0.5}, 0.12 / np.sqrt(1 / ACTIVITY - 1)),
}


@pytest.mark.parametrize("name", ISOTHERMS)
def test_an_isotherm_is_told_apart_fitted_and_inverted(name):
    parameters, moisture = ISOTHERMS[name]
    best = kinetics.fit_isotherm(ACTIVITY, moisture).best
    assert (best.model, best.parameters) == (name, pytest.approx(parameters))
    assert best.water_activity(moisture) == pytest.approx(ACTIVITY)
    assert best.water_activity([0, 1e3]) == pytest.approx([0, 1], abs=1e-6)


@given(c=st.floats(0.1, 500), k=st.floats(0.3, 1.05), activity=st.floats(0, 0.9))
def test_gab_inverts_for_any_constants(c, k, activity):
    gab = Isotherm(model="gab", parameters={"xm": 0.1, "c": c, "k": k})
    assert gab.water_activity(gab.moisture(activity)) == pytest.approx(activity, abs=1e-9)
