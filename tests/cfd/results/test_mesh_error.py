import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import InputError
from drysim.cfd.results.mesh_error import mesh_error


# Table 1 of Celik et al. (2008): values, ratios, order, extrapolated value and index in percent.
@pytest.mark.parametrize(
    ("values", "ratios", "behaviour", "order", "extrapolated", "percent"),
    [
        ((6.063, 5.972, 5.863), (1.5, 1.333), "monotone", 1.53, 6.1685, 2.2),
        ((10.7880, 10.7250, 10.6050), (2.0, 2.143), "monotone", 0.75, 10.8801, 1.1),
        ((6.0042, 5.9624, 6.0909), (2.0, 2.143), "oscillatory", 1.51, 6.0269, 0.5),
    ],
)
def test_the_published_worked_values(values, ratios, behaviour, order, extrapolated, percent):
    found = mesh_error(*values, *ratios)
    assert found.behaviour == behaviour
    assert found.order == pytest.approx(order, abs=0.01)
    assert found.extrapolated == pytest.approx(extrapolated, abs=3e-4)
    assert 100 * found.gci / values[0] == pytest.approx(percent, abs=0.05)


ratios = st.floats(1.2, 2.5)


@given(st.floats(0.3, 4), ratios, ratios, st.sampled_from([-0.2, 0.05]))
def test_a_power_law_gives_back_its_order_and_limit(order, r21, r32, size):
    values = [3 + size * h**order for h in (1, r21, r21 * r32)]
    found = mesh_error(*values, r21, r32)
    assert found.behaviour == "monotone"
    assert (found.order, found.extrapolated) == pytest.approx((order, 3))
    assert found.gci == pytest.approx(1.25 * abs(size)) and found.error >= found.gci * (1 - 1e-9)


@given(st.floats(0.3, 4), ratios, ratios)
def test_an_oscillation_that_dies_away_is_oscillatory_and_its_band_holds_the_limit(order, r21, r32):
    values = [3 + sign * 0.1 * h**order for sign, h in ((1, 1), (-1, r21), (1, r21 * r32))]
    found = mesh_error(*values, r21, r32)
    assert found.behaviour == "oscillatory" and found.order == pytest.approx(order)
    assert abs(values[0] - 3) <= found.error


@given(st.floats(0.05, 2), ratios, ratios, st.sampled_from([1, -1]))
def test_an_error_that_grows_is_divergent_and_gets_no_order(order, r21, r32, sign):
    values = [s * h**-order for s, h in ((1, 1), (sign, r21), (1, r21 * r32))]
    found = mesh_error(*values, r21, r32)
    assert found.behaviour == "divergent" and found.order is found.gci is None


def test_changes_within_the_iterations_noise_are_too_small_to_tell():
    assert mesh_error(1, 1, 1, 1.6, 1.6).behaviour == "too small to tell"
    found = mesh_error(45.00, 45.01, 44.99, 1.6, 1.6, noise=0.03)
    assert (found.behaviour, found.order, found.error) == ("too small to tell", None, 0.03)
    assert mesh_error(45.00, 45.01, 46, 1.6, 1.6, noise=0.03).error > 0.1


def test_meshes_that_are_alike_are_refused():
    with pytest.raises(InputError, match="finer than the last"):
        mesh_error(1, 2, 4, 1, 1.6)
