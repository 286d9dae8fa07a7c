import weakref

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import InputError, synth, vision
from drysim.vision import Box, Frame, Frames
from drysim.vision.colorimetry import from_linear, lab_to_linear, to_linear
from drysim.vision.tracking import Tracker
from tests.support.tracking import best_ious, follow

GRID = [(70 + 90 * column, 50 + 70 * row) for row in range(3) for column in range(3)]


def series(images):
    return Frames((Frame(str(i), 60.0 * i, image) for i, image in enumerate(images)), "a test")


@pytest.mark.parametrize("key_every", [1, 24])
def test_identities_survive_drying_a_glove_and_a_moved_tray(shots, key_every):
    measurement, masks, switches = follow(shots, vision.make_segmenter(key_every=key_every))
    assert (switches, measurement.summary()["pieces"]) == (0, 9)
    assert len(measurement.table) == sum(len(np.unique(shot.labels)) - 1 for shot in shots) < 270
    for shot, found in zip(shots, masks, strict=True):
        assert min(best_ious(vision.masks_of(shot.labels).values(), found)) > 0.95
    assert measurement.data["shrinkage"].isel(time=-1).values == pytest.approx(0.45, abs=0.015)
    assert measurement.notes == ["Not seen in every frame: piece 9."]
    assert measurement.key_frames <= (5 if key_every > 1 else 30)


@given(
    st.floats(-30, 30), st.floats(-25, 25), st.floats(-6, 6), st.sets(st.integers(0, 8), max_size=4)
)
def test_hidden_pieces_move_with_the_tray(draw, x, y, turn, hidden):
    def masks(places, radius):
        labels = draw(*((z.real, z.imag, radius) for z in places), shape=(320, 400))[1]
        return list(vision.masks_of(labels).values())

    before = np.array(GRID) @ (1, 1j) + 40 + 40j
    after = (before - before[4]) * np.exp(1j * np.radians(turn)) + before[4] + complex(x, y)
    shown = [index for index in range(9) if index not in hidden]
    tracker = Tracker()
    tracker.update(masks(before, 20))
    assert list(tracker.update(masks(after[shown], 17))) == [index + 1 for index in shown]
    found = tracker.update(masks(after[::-1], 15))
    centres = np.array([sighting.mask.centre for sighting in found.values()]) @ (1, 1j)
    assert np.abs(centres - after).max() < 1


def test_cookies_that_spread_into_each_other_stay_two(draw):
    photos = [draw((120, 120, r), (190, 120, r))[0] for r in range(28, 68, 4)]
    data = vision.measure(series(photos)).data
    assert data["piece"].values.tolist() == [1, 2]
    assert data["area_px"].sel(piece=1).values == pytest.approx(data["area_px"][1].values, rel=0.05)
    assert (data["shrinkage"].isel(time=-1) < -2).all()


def test_a_half_covered_piece_is_doubtful_and_a_new_one_gets_a_new_number(draw):
    whole = draw(*((x, y, 22) for x, y in GRID[:8]))[0]
    covered = whole.copy()
    covered[:50, :110] = whole[0, 0]
    measurement = vision.measure(series([whole, covered, draw(*((x, y, 22) for x, y in GRID))[0]]))
    table = measurement.table
    assert table.loc[table["doubtful"], ["piece", "frame"]].values.tolist() == [[1, 2]]
    assert table.query("piece == 9")[["frame", "delta_e"]].values.tolist() == [[3, 0]]
    assert len(measurement.notes) == 2


def test_change_and_scale(draw):
    photos = draw((160, 120, 80))[0], draw((160, 120, 40), colour=(150, 80, 30))[0]
    measurement = vision.measure(series(photos), mm_per_px=0.5)
    last = measurement.table.iloc[-1]
    assert last["delta_e"] == pytest.approx(35.5, abs=0.1)
    assert last[["shrinkage", "area_mm2", "perimeter_mm"]].tolist() == pytest.approx(
        [0.75, np.pi * 20**2, 2 * np.pi * 20], rel=0.01
    )
    assert measurement.data["area_mm2"].attrs["units"] == "mm2"


def test_no_row_depends_on_a_later_frame(shots):
    whole, start = (
        vision.measure(series(s.image for s in part)).table for part in (shots, shots[:12])
    )
    pd.testing.assert_frame_equal(whole[: len(start)], start)


def test_frames_are_let_go_as_they_pass(draw):
    alive = []

    def photos():
        for _ in range(120):
            image = draw((160, 120, 40), shape=(200, 700))[0]
            alive.append(weakref.ref(image))
            assert sum(reference() is not None for reference in alive) <= 3
            yield image

    sampler = vision.OverlaySampler(most=5)
    vision.measure(series(photos()), observers=[sampler])
    assert [o.time_s / 60 for o in sampler.overlays] == pytest.approx([0, 30, 60, 90, 119], abs=5)


def test_a_region_leaves_out_the_rest_and_keeps_the_frames_coordinates(draw):
    photos = series([draw((60, 60, 30), (220, 150, 30))[0]])
    table = vision.measure(photos, region=(150, 80, 150, 140)).table
    assert table[["x_px", "y_px"]].values.tolist() == [pytest.approx([220, 150], abs=0.2)]


def test_a_grey_patch_undoes_drift_and_a_covered_one_is_reported():
    patch = Box(20, 20, 40, 40)
    scene, pieces = (
        synth.Scene(400, 300, grey_patch=patch),
        [synth.Piece(220, 160, 60, (55, 25, 45))],
    )
    photos = [scene.render(pieces, light=light).image for light in (1, 0.7, (1.15, 1, 0.85))]
    assert vision.measure(series(photos)).table["delta_e"][1:].min() > 4
    photos.append(scene.render(pieces, cover=Box(0, 0, 80, 80)).image)
    corrected = vision.measure(series(photos), grey_patch=patch)
    assert corrected.table["piece"].tolist() == [1, 1, 1]
    assert corrected.table["delta_e"].max() < 0.5
    assert corrected.skipped == (vision.Skipped("3", "the grey patch is covered or has moved"),)


def test_a_grey_card_that_is_taken_for_a_piece_is_pointed_out(draw):
    image, _ = draw((200, 140, 50))
    assert not vision.measure(series([image])).notes
    image[30:80, 30:80] = 120
    (note,) = vision.measure(series([image])).notes
    assert note.endswith("--grey-patch: piece 1.")


def test_a_colour_card_undoes_a_mixing_of_channels(draw, images):
    chart = pd.read_csv(images / "reference-values" / "colorchecker24_lab_d50.csv")[:24]
    patches = from_linear(lab_to_linear(chart[["L", "a", "b"]].to_numpy())).reshape(4, 6, 3)
    photo, card = draw((230, 150, 50), tray=(190, 190, 190))[0], Box(10, 10, 120, 80)
    photo[card.window] = patches.repeat(20, axis=0).repeat(20, axis=1)
    mixing = np.array([[0.7, 0.1, 0], [0.15, 0.75, 0.1], [0, 0.05, 0.8]])
    photos = photo, from_linear(to_linear(photo) @ mixing)
    table = vision.measure(series(photos), colour_card=card).table
    assert table["piece"].tolist() == [1, 1]
    assert table["delta_e"].max() < 1
    with pytest.raises(InputError, match="no card"):
        vision.measure(series(photos), colour_card=Box(10, 140, 120, 80))


def test_an_interrupted_camera_keeps_what_it_measured(draw):
    def camera():
        yield Frame("frame 1", 0, draw((100, 100, 30))[0])
        raise KeyboardInterrupt

    assert vision.measure(Frames(camera(), "a clock", live=True)).frames == 1
    with pytest.raises(KeyboardInterrupt):
        vision.measure(Frames(camera(), "a clock"))


def test_pieces_taken_for_one_get_their_own_numbers_once_they_shrink_apart(draw):
    photos = [draw((135, 120, r), (185, 120, r))[0] for r in (50, 40, 30, 21, 20, 19, 18)]
    table = vision.measure(series(photos)).table
    assert table["piece"].tolist() == [1, 1, 1, 1, 1, 2, 3, 2, 3]
    assert table.loc[table["doubtful"], "frame"].tolist() == [4, 5]
