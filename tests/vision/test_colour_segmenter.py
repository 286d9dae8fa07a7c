import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drysim import synth, vision
from drysim.vision.scoring import compare
from tests.support.photo_sets import avocados, fruit_and_nuts, is_sweet

segment = vision.make_segmenter()


def assert_finds(image, labels, least_iou):
    found = compare(list(vision.masks_of(labels).values()), segment(image), image.shape)
    assert len(found.ious) == found.known == found.predicted
    assert min(found.ious) >= least_iou


@pytest.mark.parametrize(
    ("colour", "tray"),
    [
        ((230, 140, 30), (235, 235, 235)),
        ((230, 140, 30), (0, 0, 0)),
        ((150, 80, 30), (40, 70, 150)),
        ((235, 220, 170), (245, 245, 245)),
        ((225, 190, 130), (45, 45, 48)),
        ((40, 35, 35), (200, 200, 200)),
        ((240, 240, 240), (110, 110, 110)),
        ((120, 120, 120), (240, 240, 240)),
        ((150, 80, 30), (200, 170, 120)),
    ],
)
def test_pieces_on_trays_of_many_colours(draw, colour, tray):
    assert_finds(*draw((80, 80, 40), (220, 150, 25), colour=colour, tray=tray), 0.98)


@given(st.integers(25, 45), st.integers(25, 45), st.floats(0, 2 * np.pi))
def test_touching_pieces_of_one_colour_are_parted(draw, first, second, angle):
    apart = 0.93 * (first + second)
    other = 160 + apart * np.cos(angle), 150 + apart * np.sin(angle), second
    assert_finds(*draw((160, 150, first), other, shape=(300, 320)), 0.92)


def test_a_tray_packed_with_touching_pieces(draw):
    discs = [(50 + 58 * column, 50 + 58 * row, 30) for row in range(4) for column in range(6)]
    assert_finds(*draw(*discs, shape=(275, 390)), 0.9)


def test_rings_and_strips_stay_whole(draw):
    image, labels = draw((90, 90, 60))
    cv2.circle(labels, (90, 90), 20, 0, -1)
    cv2.line(labels, (190, 40), (270, 200), 2, 24)
    assert_finds(np.where(labels[..., None] > 0, image[90, 90], image[0, 0]), labels, 0.97)


@pytest.mark.parametrize("blur", [0.5, 6])
@pytest.mark.parametrize("depth", [0.2, 0.35, 0.5, 0.6])
def test_shadows_are_no_part_of_a_piece(draw, blur, depth):
    image, labels = draw((100, 100, 40))
    # A deep patch that touches no piece is, by its looks, a grey piece.
    shade = cv2.GaussianBlur(
        np.float32(draw((120, 118, 40), (250, 150, 35 * (depth <= 0.35)))[1] > 0), (0, 0), blur
    )
    image = (image * (1 - depth * shade * (labels == 0))[..., None]).astype(np.uint8)
    assert_finds(image, labels, 0.97)


@pytest.mark.parametrize("tray_lab", [(74, -1, -2), (20, 0, 0), (45, 5, -35)])
def test_a_perforated_tray_with_many_small_pieces(tray_lab):
    for shot in synth.timelapse(
        2, scene=synth.Scene(tray_lab=tray_lab), grid=(8, 12), mishaps=False
    ):
        assert_finds(shot.image, shot.labels, 0.88)


def test_a_tray_lying_on_a_table_of_another_colour(draw):
    image, labels = draw((100, 100, 25), (200, 130, 25))
    table = np.pad(np.zeros((180, 240), bool), ((30, 30), (40, 40)), constant_values=True)
    image[table] = 60, 90, 140
    assert_finds(image, labels, 0.97)


def test_an_empty_tray_has_no_pieces():
    assert segment(synth.Scene().render([]).image) == []


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_any_picture_gives_masks_inside_it_that_do_not_overlap(rows, columns, seed):
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), dtype=np.uint8)
    masks = segment(cv2.resize(blocks, (columns, rows), interpolation=cv2.INTER_NEAREST))
    assert np.count_nonzero(vision.masks.paint(masks, (rows, columns))) == sum(
        m.area for m in masks
    )


def test_real_fruit_and_nuts_held_out(images):
    found = vision.score(fruit_and_nuts("test", images), segment, ignore=is_sweet).summary()
    assert min(found["recall"], found["precision"], found["piece_iou"]) > 0.7


def test_real_avocados_stay_whole_as_they_turn_nearly_black(images):
    series = avocados(images)
    for fruit in (139, 161, 218, 246, 296):
        table = vision.measure(series[fruit]).table
        assert table["piece"].tolist() == [1] * series[fruit].total
        assert table["circularity"].min() > 0.6  # A mask that eats into the fruit is ragged.
        assert table["L_mean"].iloc[-1] < table["L_mean"].iloc[0] - 10


def test_a_shadow_larger_than_its_piece_is_left_out(draw):
    image, labels = draw((100, 120, 35))
    shade = np.float32(draw((130, 120, 35), (170, 120, 35))[1] > 0) * (labels == 0)
    assert_finds((image * (1 - 0.4 * shade)[..., None]).astype(np.uint8), labels, 0.97)
