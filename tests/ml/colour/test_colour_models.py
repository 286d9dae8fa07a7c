import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, ml
from drysim.ml.experiment.dataset import FEATURES
from drysim.ml.forecaster import Context
from drysim.ml.pictures import with_pictures
from tests.support.measured_experiments import write_avocados

task = pytest.importorskip("drysim.ml.colour.task")
FIRST, LATE, REST, TASK, THIRD = task.FIRST, task.LATE, task.REST, task.TASK, task.THIRD

HOUR = 3600.0
QUICK = ("default", "prior", "mean", "nearest", "tabular:epochs=20", "lstm:epochs=2")


def errors(model, experiment, trial):
    samples = TASK.trials(experiment)[trial]
    return model.answer(experiment, samples.queries)["delta_e"] - samples.truth[:, 0]


def rmse(*arguments):
    return np.sqrt(np.mean(errors(*arguments) ** 2))


def changed(experiment, change, names=FEATURES):
    return experiment.assign({name: change(experiment.data[name]) for name in names})


@pytest.fixture(scope="module")
def cookies(cookie_lab):
    return ml.read_experiment(cookie_lab)


@pytest.fixture(scope="module")
def cookie_models(cookies):
    return {spec: ml.train("colour", cookies, spec) for spec in (*QUICK, "paper:epochs=20,area=1")}


def test_the_prior_finds_the_activation_energy_and_an_unseen_curve(browning):
    model = ml.train("colour", browning((50, 70), scatter=0), "prior")
    assert model.members[0].learned["effects"][0] == pytest.approx(80e3, rel=0.03)
    for celsius in (45, 60):
        table = model.predict(browning([celsius], 1), until_s=0).table
        expected = browning.delta_e(celsius, table["time_s"].to_numpy())
        assert table["delta_e"].to_numpy() == pytest.approx(expected, abs=0.5)


def test_the_default_sharpens_and_its_bands_cover_each_output(browning, browning_model):
    fresh = browning((55, 65), batches=20, seed=1)
    before, after = rmse(browning_model, fresh, REST), rmse(browning_model, fresh, THIRD)
    assert rmse(browning_model, fresh, LATE) < after < before / 3
    widths = {}
    for trial in (FIRST, REST, THIRD):
        samples = TASK.trials(fresh)[trial]
        answers = browning_model.answer(fresh, samples.queries)
        for name, truth in zip(("delta_e", *"Lab"), samples.truth.T, strict=True):
            covered = (answers[f"{name}_low"] <= truth) & (truth <= answers[f"{name}_high"])
            assert 0.75 < covered.mean() <= 0.99
        widths[trial] = (answers["delta_e_high"] - answers["delta_e_low"]).mean()
    assert widths[THIRD] < widths[REST] / 2


def test_the_default_learns_that_darker_pieces_have_less_far_to_go(browning):
    def to_one_end(experiment):
        light = experiment.data["L_mean"]
        first = light.isel(frame=0)
        return experiment.assign({"L_mean": first + (light - first) * (first - 65) / 10})

    known, fresh = (to_one_end(browning(scatter=0.02, seed=seed)) for seed in (0, 1))
    default, blind = (ml.train("colour", known, m) for m in ("default", "default:looks=false"))
    assert rmse(default, fresh, FIRST) < rmse(blind, fresh, FIRST) / 2


@pytest.mark.parametrize("spec", ["tabular-similar", "lstm:epochs=6"])
def test_the_papers_models_learn_the_effect_of_a_setting(browning, spec):
    known, fresh = browning(scatter=0.02), browning(scatter=0.02, seed=1)
    assert rmse(ml.train("colour", known, spec), fresh, FIRST) < 1.5  # One curve for all has 6.


def test_each_unseen_condition_gets_a_network_from_those_like_it(browning):
    known = browning((40, 50, 60, 70), 2)
    held = np.char.endswith(known["batch"], "0")
    spoilt = changed(known, lambda v: v.where(known.data["temperature"] > 330, 2 * v), ["L_mean"])
    asked = browning((75, 35), 1)
    queries = TASK.trials(asked)[FIRST].queries
    hot = asked["temperature"][queries.piece] > 330

    def answers(experiment, aim):
        model = TASK.make("tabular-similar:epochs=10")
        model.fit(experiment.take(~held), experiment.take(held), Context(aim=aim))
        return model.predict(asked, queries)

    same = np.isclose(answers(known, asked.conditions), answers(spoilt, asked.conditions))
    assert same[hot].all() and not same[~hot].any()
    assert not np.allclose(answers(known, None)[hot], answers(spoilt, None)[hot])


@pytest.mark.parametrize("until", [-1, 0, 250])
def test_no_model_reads_a_later_frame_or_their_number(cookies, cookie_models, until):
    queries = ml.Moments.of(np.tile([0, 100, 400, 700.0], (len(cookies), 1)), until)
    for model in cookie_models.values():
        whole = with_pictures(cookies, model.pictures)
        past = whole.data["frame_time"] <= until
        other = changed(whole, lambda values, past=past: values.where(past, 1.5 * values + 3))
        expected = model.answer(whole, queries)
        assert np.isfinite(expected.select_dtypes(float)).all(axis=None)
        for experiment in (other, whole.until(until), whole.until(until + 100)):
            pd.testing.assert_frame_equal(model.answer(experiment, queries), expected, atol=1e-6)


def test_a_piece_is_answered_alike_alone_and_from_a_file(cookies, cookie_models, tmp_path):
    early = cookies.until(np.linspace(0, 600, len(cookies)))
    for model in cookie_models.values():
        ml.save_model(model, tmp_path / "model.safetensors")
        alone = ml.predict(tmp_path / "model.safetensors", early.take([5]), max_delta_e=15).outlook
        among = model.outlook(early, max_delta_e=15)[5:6].reset_index(drop=True)
        pd.testing.assert_frame_equal(alone, among, atol=1e-3, rtol=1e-4)


def test_the_outlook_before_any_photo_and_the_time_of_a_limit(browning, browning_model):
    unseen = browning([65], 1).until(-1)
    row = browning_model.outlook(unseen, end_min=240, max_delta_e=15).iloc[0]
    assert row["delta_e_at_end"] == pytest.approx(browning.delta_e(65, 4 * HOUR), abs=1)
    assert row["L_at_end"] == pytest.approx(75 - row["delta_e_at_end"] * 2 / 3, abs=1)
    assert browning.delta_e(65, row["limit_time_s"]) == pytest.approx(15, abs=1)
    assert row["limit_time_s_low"] < row["limit_time_s"] < row["limit_time_s_high"]
    assert row["outside"] == "no photo"
    assert np.isnan(browning_model.outlook(unseen, max_delta_e=50)["limit_time_s"]).all()


def test_past_its_training_a_curve_levels_off_and_is_flagged(browning, browning_model):
    hot = browning([80], 1).until(0)
    assert (browning_model.outlook(hot)["end_s"] < 4 * HOUR).all()
    far = browning_model.outlook(hot, end_min=60_000)
    assert far["delta_e_at_end"].between(27, 36).all()
    assert set(far["outside"][0].split(", ")) == {"local_temperature", "time"}
    assert "time" in browning_model.outlook(hot, end_min=355)["outside"][0]


def test_a_late_first_photo_and_gaps_in_the_colours(browning, browning_model):
    whole = browning([60], 2, frames=40, scatter=0, seed=2)
    kept = (whole.data["frame_time"] > 2 * HOUR) & (whole.data["frame"] % 3 > 0)
    late = changed(whole, lambda values: values.where(kept))
    assert rmse(browning_model, late, FIRST) < 1.5 and rmse(browning_model, late, THIRD) < 1
    assert rmse(ml.train("colour", late, "prior"), late, FIRST) < 0.4


@pytest.mark.parametrize("spec", QUICK)
def test_thin_experiments_train_and_predict(browning, spec):
    full = browning((50, 70), 3)
    no_settings = changed(full, lambda v: v * np.nan, ["temperature", "local_temperature"])
    thin = {
        "two frames": browning((50, 70), 3, frames=2),
        "one batch": browning([60], 1),
        "only delta E": changed(full, lambda v: v * np.nan, ["L_mean", "a_mean", "b_mean"]),
        "names alone": replace(no_settings, settings=()),
        "no change": changed(full, lambda values: 0 * values),
    }
    for name, experiment in thin.items():
        model = ml.train("colour", experiment, spec)
        table = model.predict(experiment, until_s=HOUR).table
        assert table[["delta_e", "delta_e_low", "delta_e_high"]].stack().between(0, 90).all(), name
        if spec == "default":
            assert rmse(model, experiment, FIRST) < 2.5, name


def test_one_photo_of_each_piece_is_refused(browning):
    with pytest.raises(InputError, match="two times or more"):
        ml.train("colour", browning().until(0))


def test_on_real_avocados_the_default_beats_the_groups_mean_curve(public_data, tmp_path):
    write_avocados(public_data / "images" / "avocado-ripening", tmp_path / "fruit")
    # A part of the two warm groups, whose series are short, keeps this quick.
    batches = pd.read_csv(tmp_path / "fruit" / "batches.csv")
    batches[batches["temperature_c"] > 15][:20].to_csv(tmp_path / "fruit/batches.csv", index=False)
    options = {"models": ["default", "mean"], "seeds": 1, "workers": 1}
    scores = ml.evaluate("colour", tmp_path / "fruit", **options).scores["rmse"]
    assert scores[FIRST, "default"] < scores[FIRST, "mean"]
    assert scores[THIRD, "default"] < scores[THIRD, "mean"]


def test_evaluate_from_the_command_line(cli, cookie_lab, tmp_path):
    options = ["--split", "condition", "--folds", 4, "--seeds", 1, "--workers", 1, "--json"]
    done = cli("evaluate", "colour", cookie_lab, *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    models = json.loads(done.stdout)["models"]
    assert max(models["default"]["rmse"], models["paper"]["rmse"]) < models["mean"]["rmse"]
