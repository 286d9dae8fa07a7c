"""What a study assumes, and says so: the spread between runs, effects, and no test temperature."""

import pydoc
import re

import numpy as np
import pytest
from scipy.stats import linregress

import drysim
from drysim import InputError, kinetics
from drysim.kinetics import Curve
from drysim.report.kinetics.tables import study_tables
from tests.support.drying_curves import TIME, activation_energies


def run(rate, **conditions):
    ratio = np.exp(-((rate * TIME / 7200) ** 1.2))
    return Curve(f"at {list(conditions.values())}", TIME, ratio, conditions, 4.0)


def arrhenius(kelvin, energy=40e3):
    return np.exp(-energy / 8.314462618 * (1 / kelvin - 1 / 330))


@pytest.mark.parametrize("temperatures", [3, 5])
def test_every_activation_energy_allows_for_spread_between_single_runs(temperatures, monkeypatch):
    monkeypatch.setattr("drysim.kinetics.study.leave_conditions_out", lambda *_: [])
    rng = np.random.default_rng(0)
    found = [activation_energies(rng, temperatures, 0.1, "page", ["page"]) for _ in range(40)]
    _, low, high = np.transpose(found)
    assert np.mean((low <= 30) & (high >= 30), axis=1).min() >= 0.9
    assert np.median(high - low, axis=1).max() < 110 / temperatures


def test_an_assumed_spread_is_labelled_and_replicates_need_none():
    curves = [run(arrhenius(kelvin), temperature=kelvin) for kelvin in (318, 330, 345)]
    study = kinetics.analyse(curves, models=["page"])
    tables = study_tables(study)
    assert "assumed" in tables["activation_energy"].records[0]["intervals_from"]
    assert "assumed" in tables["conditions"].records[0]["remark"]
    energy = study.products[0].material.rate.activation_energy_kj_mol
    assert energy.basis == "fitted" and "assumed" in energy.source and energy.high > 45
    assert any("spread between runs" in note for note in study.notes)
    assert kinetics.fit_conditions(2 * curves).uncertainty.method.startswith("jackknife")


def test_many_runs_outweigh_the_assumed_spread():
    rng, kelvins = np.random.default_rng(0), np.linspace(300, 400, 50)
    rates = arrhenius(kelvins) * rng.lognormal(0, 0.3, 50)
    line = linregress(-1 / (8.314462618 * kelvins), np.log(rates))
    found = kinetics.activation_energy(kelvins, rates).energy
    assert found.high - line.slope == pytest.approx(2.01 * line.stderr, rel=0.05)


@pytest.mark.parametrize(
    ("name", "values", "rates", "reason"),
    [
        ("temperature", (320, 345), (1.5, 1), "unphysical.*slower drying when hotter"),
        ("temperature", (320, 330), (0.2, 3), "unphysical.*above the 150"),
        ("temperature", (330, 335), (1, 1.1), "not determined"),
        ("thickness", (0.003, 0.006), (1, 1.5), "unphysical.*faster drying when thicker"),
        ("speed", (0.5, 2), (1.5, 1), "unphysical.*slower drying in faster air"),
        ("humidity", (0.1, 0.5), (1, 1.5), "unphysical.*faster drying in damper air"),
    ],
)
def test_an_effect_that_cannot_be_believed_stays_assumed(name, values, rates, reason):
    curves = [run(rate, **{name: value}) for value, rate in zip(values, rates, strict=True)]
    study = kinetics.analyse(curves, models=["page"])
    (row,) = (r for r in study_tables(study)["conditions"].records if "curves give" in r["remark"])
    material, apple = study.products[0].material, kinetics.load_material("apple")
    constant, default = (getattr(x, row["effect"]) for x in (material.rate, type(apple.rate)()))
    assert (constant.value, constant.basis, row["basis"]) == (default.value, "assumed", "assumed")
    assert constant.source == row["remark"] and re.match(reason, constant.source)
    assert any(constant.source in note for note in study.notes)
    assert material.diffusion.activation_energy_kj_mol.basis == "assumed"


def test_a_schedule_that_the_curve_ignores_gives_no_activation_energy():
    steps = np.where(TIME < 3000, 350.0, 325.0)
    fit = kinetics.fit_conditions([run(1, temperature=340), run(1.05, temperature=steps)])
    assert fit.effects["temperature"] == 30e3 and "unphysical" in fit.assumed["temperature"]


def test_one_bad_effect_leaves_the_others_fitted():
    curves = [
        run(arrhenius(kelvin) * speed**-0.2, temperature=kelvin, speed=speed)
        for kelvin in (318, 345)
        for speed in (0.5, 2)
    ]
    fit = kinetics.fit_conditions(curves)
    assert fit.fitted == ("temperature",)
    assert fit.effect("temperature").low < 40e3 < fit.effect("temperature").high


def test_a_material_with_no_test_temperature_opens_but_is_not_simulated(tmp_path):
    study, path = kinetics.analyse([run(1)], models=["page"]), tmp_path / "pear.toml"
    assert "--temperature-c" in study.notes[-1]
    study.products[0].material.save(path)
    material = kinetics.load_material(path)
    assert material.moisture_ratio(7200) == pytest.approx(np.exp(-1))
    dryer = drysim.Dryer.well_mixed(
        trays=1, tray_width_mm=500, tray_depth_mm=500, speed_m_s=1, fresh_air_m3_h=100
    )
    for use in (
        lambda one: one.rate_factor(temperature=313.15),
        lambda one: one.samples(1)[0].diffusivity(313.15),
        lambda one: dryer.simulate(
            drysim.Load.uniform(dryer, one, 0.1), drysim.Schedule.constant(40, hours=1)
        ),
    ):
        with pytest.raises(InputError, match=r"\[test_air\].*temperature_c = 50"):
            use(material)
        use(material.tested_at(313.15))
    assert material.tested_at(313.15).rate_factor(temperature=313.15) == pytest.approx(1)


def test_the_releases_mark_of_an_unknown_temperature(tmp_path):
    path = tmp_path / "pear.toml"
    start = 'format_version = 1\nname = "pear"\n[curve]\nmodel = "newton"\nparameters = { k = 1 }\n'
    start += "time_scale_s = 60\n[test_air]\ntemperature_c = "
    path.write_text(start + '{ value = 60.0, low = 40.0, high = 80.0, basis = "assumed" }')
    with pytest.raises(InputError, match="cannot be simulated"):
        kinetics.load_material(path).check_simulable()
    path.write_text(start + "{ value = 40, low = 35, high = 45 }")
    assert kinetics.load_material(path).test_temperature == pytest.approx(313.15)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda apple: apple.rate_factor(temperature=60), "kelvin"),
        (lambda apple: apple.moisture_ratio(60, humidity=20), "fraction"),
        (lambda apple: apple.moisture_ratio(60, thickness=5), "0.5 m"),
        (lambda apple: apple.moisture_ratio([-60]), "time"),
        (lambda apple: apple.samples(2.5), "whole number"),
        (lambda _: Curve("a", [0, 60], [1, 0.5], {"temprature": 330}), "Did you mean"),
        (lambda _: Curve("a", [60, 0], [0.5, 1]), "in order"),
        (lambda _: kinetics.fit(TIME, 100 * run(1).moisture_ratio), "percentages"),
        (lambda _: kinetics.effective_diffusivity(TIME, run(1).moisture_ratio, 5), "0.5 m"),
        (lambda _: kinetics.fick_series(-1), "fourier"),
        (lambda _: kinetics.fit_conditions([run(1)]).predict(60, speed=1), "no speed"),
        (lambda _: kinetics.analyse("weighings.csv"), "list"),
        (lambda _: drysim.physics.moisture.dry_basis(80), "fraction"),
    ],
)
def test_a_wrong_argument_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(kinetics.load_material("apple"))


def test_help_shows_a_models_source():
    assert "Purdue" in pydoc.render_doc(kinetics.MODELS["page"])
