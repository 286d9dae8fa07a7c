"""Every model from photos to a saved file, with the real pretrained encoder."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, ml
from drysim.ml import training as fitting
from drysim.ml.experiment import FEATURES
from drysim.ml.pictures import RESNET, pretrained, with_pictures
from drysim.ml.readiness.samples import before_ready

paper = pytest.importorskip("drysim.ml.readiness.paper")

BRIEFLY = "epochs=1,epoch_samples=64"
SPECS = {
    "default": "default:epochs=2",
    "unknown": "default:epochs=2,start=unknown",
    "paper": "paper:epochs=6,common_scale=true",
    "video": f"video:{BRIEFLY},window=last,frames=3,common_scale=true",
    "resnet": f"resnet:{BRIEFLY},start=unknown",
    "cnn": f"cnn:{BRIEFLY}",
}


@pytest.fixture(scope="module")
def lab(cookie_lab):
    return ml.read_experiment(cookie_lab).take(range(18))


@pytest.fixture(scope="module")
def models(lab):
    with pytest.MonkeyPatch.context() as patch:
        # On so few cookies the correction may go untrusted, and would then go untested.
        patch.setattr(fitting, "_blending_weight", lambda *_: 0.9)
        return {n: ml.train("readiness", lab, spec, inner_folds=2) for n, spec in SPECS.items()}


@pytest.mark.parametrize("name", SPECS)
def test_a_prediction_reads_nothing_later_and_no_ready_time(models, lab, name):
    model, now = models[name], 160
    lab = with_pictures(lab, model.pictures)
    queries = ml.Moments.of(np.tile([0.0, 45, 150, now, 200], (len(lab), 1)))
    queries = ml.Moments(queries.piece, queries.time, np.minimum(queries.time, now))
    random, later = np.random.default_rng(0), lab.data["frame_time"] > now
    scrambled = lab.assign(
        {
            **{
                key: values.where(~later, random.integers(1, 99, values.shape).astype(values.dtype))
                for key, values in lab.data[[*FEATURES, model.pictures.variable]].items()
            },
            "frame_time": lab.data["frame_time"] + 7 * later,
            "ready_time": lab.data["ready_time"] * 0,
        }
    )
    expected = model.answer(lab, queries)
    assert expected["time_to_ready_s"].nunique() > len(lab)
    for changed in (scrambled, lab.until(now).blind()):
        pd.testing.assert_frame_equal(model.answer(changed, queries), expected, atol=1e-3)


@pytest.mark.parametrize("name", SPECS)
def test_a_saved_model_gives_the_same_outlook_with_any_number_of_frames(
    models, lab, name, tmp_path
):
    ml.save_model(models[name], tmp_path / "model.safetensors")
    loaded, batch = ml.load_model(tmp_path / "model.safetensors"), lab.select(batch="c3r01")
    for until in (-1, 0, 150):
        result = loaded.predict(batch, until_s=until)
        expected = models[name].predict(batch, until_s=until).outlook
        pd.testing.assert_frame_equal(result.outlook, expected)
        assert result.outlook["time_to_ready_s"].to_numpy() == pytest.approx(
            result.table.groupby("piece")["time_to_ready_s"].last(), abs=1e-3
        )


def test_the_papers_model_learns_the_stage_from_the_pictures(models, lab):
    asked = before_ready(lab)
    error = np.abs(models["paper"].answer(lab, asked.queries)["time_to_ready_s"] - asked.truth)
    assert error.mean() < 0.7 * np.abs(asked.truth - np.median(asked.truth)).mean()


def test_the_papers_network_has_its_published_shape():
    network = paper.ClipNetwork(paper.PaperOptions(), 512, 2, pretrained=False)
    assert (network.tokens.num_layers, network.tokens.hidden_size) == (2, 32)
    assert network.places.shape == (7 + 1, 32)
    assert [layer.weight.shape for layer in network.tabular[::2]] == [(32, 2), (32, 32)]


def test_a_series_that_starts_late_is_cropped_as_the_whole_one_is(models, lab, tmp_path):
    """Or else scores on cut series would know the true first frame."""
    assert models["resnet"].pictures == models["unknown"].pictures
    batch, crops = lab.select(batch="c1r01"), replace(models["unknown"].pictures, encoder=None)
    for photo in sorted(lab.sources["c1r01-1"].iterdir())[-3:]:
        (tmp_path / photo.name).write_bytes(photo.read_bytes())
    late = replace(
        batch, data=batch.data.isel(frame=slice(-3, None)), sources={"c1r01-1": tmp_path}
    )
    whole, part = (
        with_pictures(each, crops)[crops.variable][:, -3:].any(axis=-1).sum(axis=(2, 3))
        for each in (batch, late)
    )
    assert part == pytest.approx(whole, rel=0.03)


def test_fine_tuning_starts_from_the_pretrained_encoder_and_moves_it(lab):
    spec = "paper:fine_tune=true,size=32,frames=2,epochs=4,epoch_samples=32"
    model = ml.train("readiness", lab, f"{spec},learning_rate=0.001", inner_folds=2)
    first = pretrained(RESNET).conv1.weight.detach().numpy()
    moved = [
        np.abs(member.learned["weights"]["encoder.network.conv1.weight"] - first).mean()
        for member in model.members
    ]
    assert 0 < max(moved) < 0.1 * np.abs(first).mean()
    assert np.isfinite(model.outlook(lab.until(60))["time_to_ready_s"]).all()


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("paper:heads=5", "divide"),
        ("paper:encoder=resnet19", "timm has no model"),
        ("default:start=later", "'known' or 'unknown'"),
    ],
)
def test_a_wrong_option_is_named(lab, spec, said):
    with pytest.raises(InputError, match=said):
        ml.train("readiness", lab, spec)


def test_the_command_line_predicts(cli, models, cookie_lab, tmp_path):
    ml.save_model(models["default"], tmp_path / "model.safetensors")
    done = cli("predict", tmp_path / "model.safetensors", cookie_lab, "--batch", "c1r01", "--json")
    pieces = json.loads(done.stdout)["pieces"]
    assert list(pieces[0])[2:] == [
        *("time_s", "time_to_ready_s", "time_to_ready_s_low", "time_to_ready_s_high"),
        *("ready", "outside"),
    ]
    assert [(piece["ready"], piece["time_to_ready_s"]) for piece in pieces] == [(True, 0)] * 3
