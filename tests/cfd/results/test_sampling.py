import numpy as np
import pytest

from drysim import chamber
from drysim.cfd.results.sampling import Cells, interpolate, lattice
from drysim.cfd.results.zone_weights import zone_weights
from drysim.chamber.mesh import Mesh


@pytest.fixture(scope="module")
def mesh():
    return Mesh(chamber.Geometry(chamber.load("crossflow-cabinet")), "coarse")


def sample(mesh, field, points):
    return interpolate(Cells.of_mesh(mesh).weights(points), np.where(mesh.air, field, np.nan))


def test_a_linear_field_is_exact_in_open_air(mesh):
    slope = np.array([2.0, -3.0, 5.0])
    points = np.random.default_rng(0).uniform((-0.3, 0.1, -0.2), (0.3, 0.14, 0.2), (200, 3))
    assert sample(mesh, lattice(*mesh.centres) @ slope, points) == pytest.approx(points @ slope)


def test_nothing_leaks_through_a_tray(mesh):
    above = (lattice(*mesh.centres)[..., 1] > 0.16).astype(float)
    assert sample(mesh, above, [(0, 0.1599, 0), (0, 0.1601, 0)]) == pytest.approx([0, 1])


def test_outside_the_air_is_nan_and_beside_a_block_is_not(mesh):
    points = [(0, 2, 0), (0.5, 0.1, 0.2), (np.nan, 0, 0), (0.469, 0.161, 0.099), (-0.55, 0, -0.3)]
    assert sample(mesh, 7.0, points) == pytest.approx([np.nan] * 3 + [7, 7], nan_ok=True)


def test_zones_run_left_to_right_then_back_to_front_20_mm_over_each_tray(mesh):
    centres = interpolate(zone_weights(mesh.geometry, Cells.of_mesh(mesh)), lattice(*mesh.centres))
    first_tray = [(x, 0.1, z) for z in (-0.15, 0.15) for x in (-0.22, 0, 0.22)]
    assert centres[:6] == pytest.approx(np.array(first_tray), abs=1e-3)
    assert centres[-1, 1] == pytest.approx(0.58)
