import json

import numpy as np
import pytest
from PIL import Image

from drysim import InputError, vision
from drysim.vision.scoring import compare


def rectangle(x, y, width, height):
    return vision.Mask(x, y, np.ones((height, width), bool))


def test_scores_of_a_case_worked_by_arithmetic():
    known = [rectangle(0, 0, 10, 10), rectangle(20, 0, 10, 10)]
    predicted = [rectangle(0, 2, 10, 10), rectangle(26, 0, 10, 10), rectangle(0, 30, 5, 4)]
    assert compare(known, predicted, (40, 50)).summary() == pytest.approx(
        {
            "miou": (120 / 300 + 1700 / 1880) / 2,
            "f1": 240 / 420,
            "recall": 1 / 2,
            "precision": 1 / 3,
            "piece_iou": 80 / 120,
            "pieces_known": 2,
            "pieces_found": 1,
            "pieces_predicted": 3,
        }
    )


def test_coco_polygons_have_the_areas_that_the_public_file_states(images):
    folder = images / "dried-fruit-nuts-masks"
    photos = vision.read_labelled(folder / "images", folder / "trainval.json")
    areas = sorted(mask.area for photo in photos for mask in photo.read()[1])
    stated = json.loads((folder / "trainval.json").read_text())["annotations"]
    assert (len(photos), len(areas)) == (18, 165)
    assert areas == pytest.approx(sorted(note["area"] for note in stated), rel=0.01)


@pytest.fixture
def photos(tmp_path, draw):
    (tmp_path / "photos").mkdir()
    (tmp_path / "masks").mkdir()
    image, labels = draw((80, 80, 30), (200, 150, 40))
    Image.fromarray(image).save(tmp_path / "photos" / "a.jpg")
    return tmp_path / "photos", labels


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("a.png", lambda labels: np.uint8(labels > 0)),
        ("A_mask.png", lambda labels: np.uint8([[0, 0, 0], [0, 0, 1], [200, 0, 0]])[labels]),
        (
            "mask_a.png",
            lambda labels: np.uint8([[255, 255, 255, 0], [9, 9, 9, 255]])[labels.clip(0, 1)],
        ),
        ("a.jpg", lambda labels: np.uint8(labels > 0) * 255),
        ("a.jpg.png", lambda labels: np.uint16(labels)),
    ],
)
def test_masks_as_editors_save_them(photos, name, pixels):
    folder, labels = photos
    Image.fromarray(pixels(labels)).save(folder.parent / "masks" / name)
    (photo,) = vision.read_labelled(folder, folder.parent / "masks")
    assert [mask.area for mask in photo.read()[1]] == np.bincount(labels.ravel())[1:].tolist()


def test_a_missing_mask_and_one_of_another_size_are_refused(photos):
    folder, labels = photos
    Image.fromarray(np.uint8(labels.T)).save(folder.parent / "masks" / "b.png")
    with pytest.raises(InputError, match=r"a\.jpg has no mask"):
        vision.read_labelled(folder, folder.parent / "masks")
    (folder.parent / "masks" / "b.png").rename(folder.parent / "masks" / "a.png")
    with pytest.raises(InputError, match="240 x 320 pixels, but the upright photo has 320 x 240"):
        vision.read_labelled(folder, folder.parent / "masks")[0].read()


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ({"image_id": 1, "bbox": [1, 1, 5, 5]}, "no polygon"),
        ({"image_id": 1, "segmentation": {"counts": "abc"}}, "no polygon"),
        ({"image_id": 1, "segmentation": [[1, 1, 5, 5]]}, "three corners"),
        ({"image_id": 2, "segmentation": [[1, 1, 5, 5, 1, 5]]}, "has the id 2"),
        ({"segmentation": [[1, 1, 5, 5, 1, 5]]}, "'image_id' is missing"),
    ],
)
def test_a_wrong_coco_file_is_refused(photos, tmp_path, note, message):
    entry = {"id": 1, "file_name": "a.jpg", "width": 320, "height": 240}
    (tmp_path / "coco.json").write_text(json.dumps({"images": [entry], "annotations": [note]}))
    with pytest.raises(InputError, match=message):
        vision.read_labelled(photos[0], tmp_path / "coco.json")
