"""Every public drying set, as it is, against values that were fitted elsewhere."""

import numpy as np
import pytest
from scipy.optimize import curve_fit

from drysim import InputError, kinetics

SETS = {
    "apple-50c": ({}, 1, 1),
    "apple-royen": ({}, 2, 1),
    "banana-cucumber-ntua": ({"time_unit": "min", "basis": "db"}, 8, 8),
    "catfish-80c": ({"time": "tempo_min", "values": "massa_peixe_kg"}, 1, 1),
    "potato-oven": ({}, 4, 1),
    "rice-nadu-samba": ({"time_unit": "s"}, 6, 2),
}
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def read(public_data):
    def read(name, **options):
        files = sorted((public_data / "kinetics" / name).iterdir())
        return kinetics.read_curves(files, **SETS[name][0] | options)

    return read


@pytest.mark.parametrize("name", SETS)
def test_each_set_gives_materials_that_follow_its_curves(read, name):
    study = kinetics.analyse(read(name))
    assert (len(study.treatments), len(study.products)) == SETS[name][1:]
    assert all(result.recommended.rmse < 0.02 for result in study.treatments)
    for product in study.products:
        assert product.material
        if product.name == "Samba":  # Its curve at 55 C repeats the one at 45 C.
            assert product.across.assumed["temperature"].startswith("not determined")
        else:
            assert product.across.rmse < 0.03


@pytest.mark.parametrize(
    ("model", "parameters", "rmse"),
    [
        ("newton", {"k": 0.01582}, 0.01888),
        ("page", {"k": 0.01317, "n": 1.0424}, 0.01765),
        ("henderson-pabis", {"a": 1.0041, "k": 0.01589}, 0.01883),
    ],
)
def test_apple(read, model, parameters, rmse):
    (curve,) = read("apple-50c")
    fit = kinetics.fit(curve.time / 60, curve.moisture_ratio, model)
    assert fit.parameters == pytest.approx(parameters, rel=4e-4)
    assert fit.rmse == pytest.approx(rmse, abs=5e-6)


def test_midilli_beats_the_recommended_model_on_the_apple_but_goes_negative(read):
    ranking = kinetics.analyse(read("apple-50c")).treatments[0].ranking
    assert ranking["midilli"].aicc < ranking.recommended.aicc
    assert 190 < ranking["midilli"].faults["goes negative"] <= 210
    ratio = ranking.recommended.predict(np.linspace(0, 5000, 500))
    assert ratio[0] == 1 and ratio.min() >= 0 and np.all(np.diff(ratio) <= 0)


def test_catfish(read):
    (curve,) = read("catfish-80c")
    fit = kinetics.fit(
        curve.time / 60, curve.moisture_ratio, "modified-page", free_equilibrium=True
    )
    assert fit.parameters == pytest.approx({"k": 0.002416, "n": 1.421, "equilibrium": 0}, rel=4e-4)
    assert fit.unidentifiable == ["equilibrium"]


def test_a_time_with_no_unit_is_not_guessed(read):
    with pytest.raises(InputError, match=r"'t' has no unit.*--time-unit"):
        read("rice-nadu-samba", time_unit=None)


def page_arrhenius_errors(curves):
    def model(x, log_k, n, energy):
        return np.exp(-np.exp(log_k - energy * (1e3 / x[1] - 3)) * (x[0] / 3600) ** n)

    points = np.hstack([[c.time, c.condition("temperature"), c.moisture_ratio] for c in curves])
    for temperature in np.unique(points[1]):
        seen, unseen = points[:, points[1] != temperature], points[:, points[1] == temperature]
        values = curve_fit(model, seen[:2], seen[2], [0, 1, 3])[0]
        yield np.sqrt(np.mean((model(unseen[:2], *values) - unseen[2]) ** 2))


@pytest.mark.parametrize("name", ["rice-nadu-samba", "potato-oven"])
def test_left_out_temperatures_are_no_worse_than_page_arrhenius(read, name):
    curves = [c for c in read(name, initial_moisture_wb=0.8) if c.product != "Samba"]
    folds, plain = kinetics.leave_conditions_out(curves), list(page_arrhenius_errors(curves))
    first = name.startswith("rice")  # 55 and 65 C alone do not determine its activation energy.
    assert [fold.page_rmse for fold in folds[first:]] == pytest.approx(plain[first:], abs=1e-5)
    assert np.mean([fold.rmse for fold in folds]) <= np.mean(plain) + 1e-5
    if name.startswith("rice"):
        assert plain == pytest.approx([0.050, 0.030, 0.050], abs=5e-4)


@pytest.mark.parametrize(
    ("material", "name", "options"),
    [("apple", "apple-royen", {}), ("potato", "potato-oven", {"initial_moisture_wb": 0.8})],
)
def test_a_shipped_material_follows_the_data_that_it_cites(read, material, name, options):
    shipped = kinetics.load_material(material)
    for curve in read(name, **options):
        errors = shipped.moisture_ratio(curve.time, **curve.conditions) - curve.moisture_ratio
        assert np.sqrt(np.mean(errors**2)) < 0.03
