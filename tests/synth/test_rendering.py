import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import InputError, synth, vision
from drysim.vision.colorimetry import to_linear

SCENE = synth.Scene(240, 200, vignetting=0)


@given(st.floats(20, 55), st.floats(0, 0.15), st.integers(0, 50))
def test_a_piece_has_the_area_and_colour_asked_for(radius, raggedness, seed):
    shot = SCENE.render([None, synth.Piece(120, 100, radius, (55, 20, 40), 0, raggedness, seed)])
    assert np.unique(shot.labels).tolist() == [0, 2]
    found = vision.piece_features(shot.image, vision.Mask.of(shot.labels))
    assert found["area_px"] == pytest.approx(np.pi * radius**2, rel=0.02)
    assert [found[f"{name}_mean"] for name in "Lab"] == pytest.approx([55, 20, 40], abs=3)


def test_light_shift_and_wrinkles_do_what_they_say():
    def photo(wrinkles=0.0, **options):
        shot = SCENE.render([synth.Piece(120, 100, 50, (55, 20, 40), wrinkles)], **options)
        return shot.image, vision.piece_features(shot.image, vision.Mask.of(shot.labels))

    image, plain = photo()
    assert to_linear(photo(light=0.8)[0]).mean() / to_linear(image).mean() == pytest.approx(
        0.8, 0.01
    )
    moved = photo(shift=(10, -5))[1]
    assert (moved["x_px"], moved["y_px"]) == pytest.approx((plain["x_px"] + 10, plain["y_px"] - 5))
    assert photo(wrinkles=1)[1]["glcm_contrast"] > 2 * plain["glcm_contrast"]


def test_a_seed_fixes_the_series():
    first, same, other = (list(synth.timelapse(2, scene=SCENE, seed=s))[-1] for s in (1, 1, 2))
    assert np.array_equal(first.image, same.image)
    assert not np.array_equal(first.labels, other.labels)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: SCENE.render([synth.Piece(10, 10, -5, (55, 20, 40))]), "radius"),
        (lambda: SCENE.render([synth.Piece(10, 10, 5, (255, 128, 0))]), "lab"),
        (lambda: SCENE.render(synth.Piece(10, 10, 5, (55, 20, 40))), "must be a list"),
        (lambda: synth.Scene(shadow=45), "from 0 to 1"),
        (lambda: SCENE.render([synth.Piece(900, 10, 5, (55, 20, 40))]), "outside the frame"),
        (lambda: SCENE.render([], light=(1, 1)), "three"),
        (lambda: next(synth.timelapse(final_area=55)), "final_area"),
        (lambda: next(synth.timelapse(grid=9)), "rows, columns"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
