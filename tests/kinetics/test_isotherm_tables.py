import json

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, kinetics

AW = np.arange(1, 9) / 10
WETTING, DRYING = (a * (AW / (1 - AW)) ** 0.5 for a in (0.1, 0.13))  # Oswin
BOTH = {"adsorption": 0.1, "desorption": 0.13}


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        (
            {"P/Po (%)": 100 * AW, "Sorption": 100 * WETTING, "Desorption": 100 * DRYING},
            {"isotherm_unit": "% db"},
        ),
        (
            {
                "aw": AW,
                "Desorption (kg/kg db)": DRYING,
                "Adsorption (% wb)": 100 * WETTING / (1 + WETTING),
            },
            {},
        ),
        (
            {"x": AW, "up": WETTING, "down": DRYING},
            {"activity": 1, "adsorption": "B", "desorption": "down", "isotherm_unit": "db"},
        ),
        (
            {
                "aw": [*AW, *AW],
                "branch": ["ads"] * 8 + ["des"] * 8,
                "moisture_db": [*WETTING, *DRYING],
            },
            {},
        ),
    ],
)
def test_two_branches(columns, options):
    found = kinetics.read_isotherms(pd.DataFrame(columns), **options)
    assert {one.branch: one.best.moisture(0.5) for one in found} == pytest.approx(BOTH, rel=1e-3)


def test_a_sweep_up_and_down_has_both_branches():
    sweep = {"RH (%)": 100 * np.r_[AW, AW[::-1]], "moisture_db": np.r_[WETTING, DRYING[::-1]]}
    found = kinetics.read_isotherms(pd.DataFrame(sweep))
    assert {one.branch: one.best.moisture(0.5) for one in found} == pytest.approx(BOTH, rel=1e-3)


def test_a_matrix_with_temperatures_along_the_top(tmp_path):
    pd.DataFrame({30: DRYING, 60: WETTING}, AW).to_csv(tmp_path / "matrix.csv")
    with pytest.raises(InputError) as refusal:
        kinetics.read_isotherms(tmp_path / "matrix.csv")
    found = kinetics.read_isotherms(tmp_path / "matrix.csv", **refusal.value.options)
    expected = {303.15: 0.13, 333.15: 0.1}
    assert {one.temperature: one.best.moisture(0.5) for one in found} == pytest.approx(expected)


def test_products_are_not_pooled():
    with pytest.raises(InputError, match="several products"):
        kinetics.read_isotherms(pd.DataFrame({"aw": AW, "fig (db)": DRYING, "yam (db)": WETTING}))


def test_the_material_takes_desorption(cli, tmp_path):
    pd.DataFrame({"x": AW, "up": WETTING, "down": DRYING}).to_csv(tmp_path / "s.csv", index=False)
    (tmp_path / "w.csv").write_text("time_h,moisture_db\n0,4\n1,2\n2,1\n3,0.5\n4,0.25")
    options = "--activity x --adsorption up --desorption down --isotherm-unit db --temperature-c 50"
    done = cli("fit", "w.csv", "--isotherm", "s.csv", *options.split(), "--json", cwd=tmp_path)
    assert {row["branch"] for row in json.loads(done.stdout)["isotherms"]} == set(BOTH)
    material = kinetics.load_material(tmp_path / "w-fit" / "material.toml")
    assert material.isotherm.moisture(0.5) == pytest.approx(0.13, rel=1e-3)
