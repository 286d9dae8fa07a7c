import json

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import color

from drysim.vision import Mask, colorimetry, masked_crop, piece_features, texture
from drysim.vision.features import shape_features
from tests.support.reference_features import with_drysim, with_scikit_image

colours = st.tuples(*[st.integers(0, 255)] * 3)


def test_ciede2000_of_sharmas_34_pairs(images):
    pairs = pd.read_csv(images / "reference-values" / "ciede2000_sharma.csv")
    first, second = pairs[["L1", "a1", "b1"]].to_numpy(), pairs[["L2", "a2", "b2"]].to_numpy()
    assert len(pairs) == 34
    for a, b in ((first, second), (second, first)):
        assert colorimetry.delta_e_2000(a, b) == pytest.approx(pairs["dE00"].to_numpy(), abs=1e-4)


def test_haralicks_example(images):
    example = json.loads((images / "reference-values" / "haralick_glcm_example.json").read_text())
    counts = texture.cooccurrence(np.array(example["image"]), levels=4)
    for (down, right), found in zip(texture.OFFSETS, counts, strict=True):
        assert found.tolist() == example["counts_by_offset_drow_dcol"][f"{down},{right}"]
    known = example["features_symmetric_normed_offset_0_1"]
    assert texture.texture_measures(counts[:1]) == pytest.approx(
        {
            "mean": known["mean"],
            "contrast": example["recomputed_here"]["contrast"],
            "asm": known["energy"] ** 2,
            "correlation": known["correlation"],
            "entropy": known["entropy_nats"],
            "idm": known["homogeneity"],
        },
        abs=1e-8,
    )


def test_fresh_and_dried_peel_are_35_5_apart_and_both_yellowish():
    fresh, dried = colorimetry.to_lab([(230, 140, 30), (150, 80, 30)])
    assert colorimetry.delta_e_1976(fresh, dried) == pytest.approx(35.5, abs=0.05)
    assert min(fresh[2], dried[2]) > 30


@given(colours)
def test_lab_agrees_with_scikit_image_and_converts_back(rgb):
    lab = colorimetry.to_lab(rgb)
    assert lab == pytest.approx(color.rgb2lab(np.uint8(rgb)), abs=0.03)
    assert tuple(colorimetry.from_linear(colorimetry.lab_to_linear(lab))) == rgb


@given(colours, colours)
def test_ciede2000_agrees_with_scikit_image(one, other):
    a, b = colorimetry.to_lab([one, other]).astype(float)
    assert colorimetry.delta_e_2000(a, b) == pytest.approx(color.deltaE_ciede2000(a, b), abs=1e-5)


def test_browning_index_is_zero_for_grey_and_rises_with_brown():
    grey, pale, brown = colorimetry.browning_index([(60, 0, 0), (75, 2, 20), (45, 15, 30)])
    assert grey == pytest.approx(0, abs=0.01)
    assert 20 < pale < brown


@pytest.mark.parametrize("radius", [20, 21, 27.5, 35, 50, 100, 233, 500])
def test_a_drawn_disc_is_round(radius):
    side = round(2 * radius) + 9
    y, x = np.indices((side, side)) - side // 2
    drawn = cv2.circle(np.zeros((side, side), np.uint8), (side // 2,) * 2, round(radius), 1, -1)
    for pixels in (drawn, np.hypot(x, y) <= radius, np.hypot(x - 0.3, y - 0.5) <= radius):
        found = shape_features(Mask.of(pixels))
        assert found["circularity"] == pytest.approx(1, abs=0.02)
        assert found["compactness"] == pytest.approx(4 * np.pi, rel=0.02)


@given(st.floats(0, np.pi / 2))
def test_a_rectangles_perimeter_does_not_depend_on_its_angle(angle):
    y, x = np.indices((260, 260)) - 129.5
    turned = (x + 1j * y) * np.exp(1j * angle)
    mask = Mask.of((np.abs(turned.real) < 100) & (np.abs(turned.imag) < 50))
    assert shape_features(mask)["perimeter_px"] == pytest.approx(600, rel=0.02)


def test_features_agree_with_scikit_image(shots):
    image, labels = shots[-1].image, shots[-1].labels
    ours, theirs = (pd.DataFrame(f(image, labels)) for f in (with_drysim, with_scikit_image))
    assert len(theirs) == 9
    for name in theirs:
        tolerance = {"perimeter_px": 0.02, "circularity": 0.04}.get(name, 2e-3)  # Two estimators.
        assert ours[name].to_numpy() == pytest.approx(theirs[name].to_numpy(), rel=tolerance), name


@given(st.integers(0, 1000))
def test_nothing_outside_the_mask_counts(seed):
    random = np.random.default_rng(seed)
    image, other = random.integers(0, 256, (2, 24, 24, 3), dtype=np.uint8)
    inside = random.random((24, 24)) < 0.7
    other[inside] = image[inside]
    mask = Mask.of(inside)
    assert piece_features(image, mask) == pytest.approx(piece_features(other, mask), nan_ok=True)
    assert np.array_equal(masked_crop(image, mask, 32), masked_crop(other, mask, 32))


def test_a_flat_colour_has_its_own_values_and_no_texture(draw):
    image, labels = draw((100, 120, 40))
    found = piece_features(image, Mask.of(labels))
    expected = {"x_px": 100, "y_px": 120, "red_mean": 230, "r_norm": 230 / 400, "blue_std": 0}
    expected |= {"glcm_contrast": 0, "glcm_asm": 1, "glcm_entropy": 0, "glcm_correlation": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected)
    _, chroma, hue = color.lab2lch(color.rgb2lab(np.uint8([230, 140, 30])))
    assert (found["chroma"], found["hue_deg"]) == pytest.approx((chroma, np.degrees(hue)), abs=0.02)
