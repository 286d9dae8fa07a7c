import subprocess
import sys

import numpy as np
import pytest

from drysim import InputError, kinetics
from drysim.kinetics import Curve, load_material
from drysim.kinetics.constants import Constant
from drysim.kinetics.material import built_in_materials

TIME = np.linspace(0, 8 * 3600, 25)
LEAST = """format_version = 1
name = "pear"
[curve]
model = "Page"
parameters = { k = 1, n = 1.2 }
time_scale_s = 7200
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "pear.toml").write_text(text)
        return load_material(tmp_path / "pear.toml")

    return load


@pytest.fixture(scope="module")
def study():
    rng, curves = np.random.default_rng(0), []
    for kelvin in (323.15, 333.15, 343.15):
        for number in "123":
            rate = np.exp(-4000 * (1 / kelvin - 1 / 333.15) + rng.normal(0, 0.02)) / 7200
            ratio = 0.02 + 0.98 * np.exp(-((rate * TIME) ** 1.2)) + rng.normal(0, 0.002, 25)
            air = {"temperature": kelvin, "thickness": 0.004}
            curves.append(Curve(f"run {number}", TIME, ratio, air, 5.0, equilibrium_ratio=0.02))
    return kinetics.analyse(curves, name='pear "1"\n= x', bulk_density_kg_m3=400)


def test_a_fitted_material_gives_back_its_curves(study):
    material = study.products[0].material
    assert material.activation_energy == pytest.approx(4000 * 8.314, rel=0.05)
    assert material.curve.equilibrium_moisture_db == pytest.approx(0.1)
    assert (material.initial_moisture_db, material.bulk_density) == pytest.approx((5, 400), 1e-5)
    for result in study.treatments:
        mean = np.mean([curve.moisture_ratio for curve in result.treatment.curves], axis=0)
        air = result.treatment.curves[0].conditions
        assert material.moisture_ratio(TIME, **air) == pytest.approx(mean, abs=0.01)


def test_a_fitted_material_marks_what_was_assumed_and_knows_its_range(study):
    material = study.products[0].material
    basis = {key: part.basis for key, part in material.constants()}
    assert basis["rate.activation_energy_kj_mol"] == basis["diffusion.diffusivity_m2_s"] == "fitted"
    assert basis["rate.thickness_exponent"] == basis["test_air.speed_m_s"] == "assumed"
    assert material.outside_range(temperature=[325, 343.15], speed=9) == []
    assert "extrapolated to 80" in material.outside_range(temperature=353.15)[0]


def test_saving_loses_nothing(study, tmp_path):
    for material in (study.products[0].material, load_material("apple")):
        material.save(tmp_path / "saved.toml")
        assert load_material(tmp_path / "saved.toml") == material


def test_samples_reproduce_the_fitted_uncertainty(study):
    material = study.products[0].material
    samples = material.samples(1500, seed=1)
    energy = material.rate.activation_energy_kj_mol
    ends = np.percentile([one.activation_energy / 1e3 for one in samples], [2.5, 97.5])
    assert np.ptp(ends) == pytest.approx(energy.high - energy.low, rel=0.1)
    spread = np.std([one.curve.values for one in samples], axis=0)
    assert spread == pytest.approx(np.diag(material.curve.covariance) ** 0.5, rel=0.1)
    assert material.samples(3, seed=1) == samples[:3] != material.samples(3, seed=2)


def test_the_four_materials_are_shipped():
    assert built_in_materials() == ["apple", "mango", "potato", "tangerine-peel"]
    assert load_material("Tangerine peel").moisture_ratio(480 * 60) == pytest.approx(0.03, abs=1e-3)
    assert load_material("mango").diffusivity([333.15, 353.15]) == pytest.approx(
        [4.97e-10, 10.83e-10], rel=0.01
    )


@pytest.mark.parametrize("name", built_in_materials())
def test_a_shipped_material_is_sourced_or_assumed_and_all_its_samples_are_physical(name):
    material = load_material(name)
    samples = material.samples(60)
    for key, part in material.constants():
        assert part.basis == "assumed" or part.source, key
        if isinstance(part, Constant) and part.basis == "assumed":
            assert len({dict(one.constants())[key].value for one in samples}) > 50, key
    for one in samples:
        ratio = one.moisture_ratio(TIME, temperature=320, speed=0, humidity=0.3)
        assert ratio[0] == pytest.approx(1) and ratio[-1] >= 0 and np.all(np.diff(ratio) <= 0)
        assert one.isotherm.water_activity(one.isotherm.moisture(0.6)) == pytest.approx(0.6)
        assert one.bulk_density <= one.density


def test_stronger_air_and_thinner_pieces_dry_faster(load):
    material = load(LEAST + "[rate]\nthickness_exponent = 2\n[piece]\nthickness_mm = 6")
    material = material.tested_at(333.15)
    assert material.rate_factor(thickness=[0.006, 0.003]) == pytest.approx([1, 4])
    assert min(material.rate_factor(**{k: v}) for k, v in [("temperature", 350), ("speed", 3)]) > 1
    assert material.rate_factor(humidity=1) < 1e-4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST.replace("version = 1", "version = 2"), "Upgrade drysim"),
        (LEAST.replace("format_version = 1", ""), "no format_version"),
        (LEAST.replace("Page", "os.system"), "no model 'os.system'"),
        (LEAST.replace("n = 1.2", "m = 1.2"), "parameters of page are k, n"),
        (LEAST.replace("k = 1", "k = -1"), "page rises"),
        (LEAST + "covariance = [[1, 2], [2, 1]]", "positive semi-definite"),
        (LEAST + "equilibrium_moisture_db = 9", "below the initial moisture"),
        (LEAST + "[piece]\nthicknes_mm = 3", "Did you mean 'thickness_mm'"),
        (LEAST + "[piece]\ninitial_moisture_wb = 80", "piece.initial_moisture_wb.*between"),
        (LEAST + "[piece]\nbulk_density_kg_m3 = 2000", "cannot be above"),
        (LEAST + '[piece]\nshrinkage = { value = 1, basis = "assumed" }', "needs a range"),
    ],
)
def test_a_wrong_file_is_refused(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


def test_a_mistyped_name():
    with pytest.raises(InputError, match="Did you mean 'apple'"):
        load_material("aple")


def test_loading_a_material_imports_nothing_heavy():
    code = (
        "import sys, drysim; drysim.kinetics.load_material('apple').samples(2); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pandas", "matplotlib"} & set(loaded)
