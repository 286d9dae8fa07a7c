"""With real pretrained weights, from the hub."""

import json
import os

import numpy as np
import pytest

from drysim import InputError, synth, vision
from drysim.vision.weights import weights_file
from tests.support.photo_sets import coffee_leaves, fruit_and_nuts, is_sweet
from tests.support.tracking import best_ious, follow

pytestmark = pytest.mark.usefixtures("ml")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


def test_sam_finds_real_fruit_and_nuts_unprompted(images, cache):
    sam = vision.make_segmenter("sam", key_every=1, cache=cache)
    found = vision.score(fruit_and_nuts("test", images)[::3], sam, ignore=is_sweet).summary()
    assert found["recall"] >= 0.95
    assert found["piece_iou"] >= 0.85
    assert found["precision"] >= 0.9


def test_sam_follows_a_time_lapse_from_few_key_frames(shots, cache):
    measurement, masks, switches = follow(shots[:14], vision.make_segmenter("sam", cache=cache))
    assert (switches, measurement.summary()["pieces"]) == (0, 9)
    assert measurement.key_frames <= 3
    for shot, found in zip(shots[:14], masks, strict=True):
        assert min(best_ious(vision.masks_of(shot.labels).values(), found)) > 0.94


def test_prompts_choose_pieces_and_find_them_again_after_hiding(shots, cache):
    known = vision.masks_of(shots[0].labels)
    prompts = {"points": [tuple(known[2].centre)], "boxes": [known[9].box]}
    sam = vision.make_segmenter("sam", key_every=1, cache=cache, **prompts)
    for shot, pieces in ((shots[0], (2, 9)), (shots[9], (2,)), (shots[29], (2, 9))):
        found, known = sam(shot.image), vision.masks_of(shot.labels)
        assert len(found) == len(pieces)
        assert min(best_ious([known[piece] for piece in pieces], found)) > 0.94
    with pytest.raises(InputError, match="not inside the frame"):
        vision.make_segmenter("sam", points=[(5000, 5)], cache=False)(shots[0].image)


def test_the_cache_gives_the_same_embedding_and_mends_itself(shots, tmp_path):
    model = vision.make_segmenter("sam", key_every=1, cache=tmp_path).model
    strip = shots[0].image[:60]
    fresh = model.embed(strip).tokens
    (file,) = tmp_path.iterdir()
    written = file.stat().st_ino
    assert model.embed(strip).tokens.equal(fresh)
    assert file.stat().st_ino == written
    file.write_bytes(b"cut short")
    assert model.embed(strip).tokens.equal(fresh)


def test_the_encoder_agrees_with_the_packages_own(shots):
    import cv2
    from segment_anything import SamPredictor

    model = vision.make_segmenter("sam", key_every=1, cache=False).model
    square = cv2.resize(shots[0].image, (1024, 1024))
    predictor = SamPredictor(model.sam)
    predictor.set_image(square)
    error = (model.embed(square).tokens - predictor.features).norm() / predictor.features.norm()
    assert error < 0.03


class _RunsCode:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (str(self.folder),)


def test_a_users_checkpoint_is_read_as_weights_only(tmp_path):
    import torch

    from drysim.vision.segmenters.sam_model import load_sam

    weights = load_sam(weights_file("facebook/sam-vit-base")).state_dict()
    torch.save(weights, tmp_path / "sam_vit_b.pth")
    own = vision.make_segmenter("sam", weights=tmp_path / "sam_vit_b.pth", key_every=1).model.sam
    assert all(value.equal(weights[name]) for name, value in own.state_dict().items())
    (tmp_path / "sam_vit_b.pth").unlink()

    torch.save({"weight": _RunsCode(tmp_path / "ran")}, tmp_path / "code.pth")
    torch.save({"weight": torch.ones(1)}, tmp_path / "other.pth")
    for name, message in (("code", "plain weights"), ("other", "ViT-B"), ("absent", "not exist")):
        with pytest.raises(InputError, match=message):
            vision.make_segmenter("sam", weights=tmp_path / f"{name}.pth")
    assert not (tmp_path / "ran").exists()


def test_a_pretrained_unet_learns_real_leaves_and_is_the_same_when_loaded(images, tmp_path):
    validation = coffee_leaves("val", images)[::7]
    out = tmp_path / "leaves.safetensors"
    training = vision.train(
        coffee_leaves("train", images)[::4], out, validation=validation, size=256, steps=60
    )
    assert training.validation["miou"] > 0.97
    loaded = vision.make_segmenter("unet", weights=out)
    assert vision.score(validation, loaded).summary() == training.validation


@pytest.mark.parametrize("variant", ["plain", "vgg16-untrained"])
def test_the_papers_other_networks_learn(images, tmp_path, variant):
    photos = coffee_leaves("train", images)[:4]
    losses = vision.train(
        photos, tmp_path / "a.safetensors", variant=variant, size=128, steps=10
    ).losses
    assert np.mean(losses[-3:]) < 0.8 * losses[0]


def test_a_user_who_labels_nothing_trains_scores_and_measures(cli, shots, tmp_path):
    photos = synth.write_timelapse(tmp_path / "lab", iter(shots[::29]))
    unseen = synth.timelapse(3, scene=synth.Scene(800, 450, hole_pitch=8), seed=6)
    other, model = synth.write_timelapse(tmp_path / "other", unseen), tmp_path / "u.safetensors"
    environment = os.environ | {"HF_HOME": str(_hub_home()), "XDG_CACHE_HOME": str(tmp_path)}
    done = cli(
        "vision", "train", photos, "--out", model, "--steps", 50, "--size", 400, env=environment
    )
    assert done.returncode == 0, done.stderr
    unet = "--segmenter", "unet", "--weights", model, "--json"
    scores = json.loads(
        cli("vision", "score", other, "--labels", other.parent / "masks", *unet).stdout
    )
    assert scores["recall"] == scores["precision"] == 1
    assert scores["piece_iou"] > 0.9
    measured = vision.measure(other, vision.make_segmenter("unet", weights=model))
    assert (measured.segmenter, len(measured.table)) == ("unet", 27)


def _hub_home():
    from huggingface_hub import constants

    return constants.HF_HOME


def test_what_is_no_model_is_refused(tmp_path):
    import torch
    from safetensors.torch import save_file

    (tmp_path / "text.safetensors").write_text("no model")
    about = {"drysim_unet": json.dumps({"format_version": 99})}
    save_file({"w": torch.ones(1)}, tmp_path / "later.safetensors", about)
    for name, message in (
        ("text", "not a whole model"),
        ("later", "Upgrade"),
        ("absent", "not exist"),
    ):
        with pytest.raises(InputError, match=message):
            vision.make_segmenter("unet", weights=tmp_path / f"{name}.safetensors")
