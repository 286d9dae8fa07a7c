import io
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from drysim import InputError
from drysim.vision import Frame, Measurer, Skipped, growing_folder, make_segmenter, open_frames
from drysim.vision.growing_folder import GrowingFolder
from drysim.vision.images import UnreadableImage, read_image

NOISE = np.random.default_rng(0).integers(256, size=(96, 128, 3), dtype=np.uint8)


def encoded(kind="JPEG", pixels=NOISE, taken=None, **options):
    content, exif = io.BytesIO(), Image.Exif()
    if taken is not None:
        stamp = f"2025:03:14 10:{taken:02d}:00"
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = stamp
    Image.fromarray(pixels).save(content, kind, exif=exif, **options)
    return content.getvalue()


def series(folder):
    frames = filter(None, map(folder.frame, range(len(folder))))
    return [(frame.name, frame.time_s) for frame in frames]


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

    monkeypatch.setattr(growing_folder, "time", clock := Clock())
    return clock


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9, 0.98])
@pytest.mark.parametrize("rest", [b"", b"\xff\xd9", bytes(200_000)], ids=["cut", "closed", "zeros"])
def test_no_part_of_a_jpeg_passes_for_the_whole(tmp_path, share, rest):
    # Its thumbnail has an end mark of its own.
    thumbnail = encoded(pixels=NOISE[:8, :8])
    whole = encoded()
    whole = b"\xff\xd8\xff\xe3" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + whole[2:]
    (path := tmp_path / "a.jpg").write_bytes(whole + b"a phone's trailer \xff\xda")
    assert read_image(path).shape == NOISE.shape
    path.write_bytes(whole[: int(share * len(whole))] + rest)
    with pytest.raises(UnreadableImage, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0}])
def test_a_jpeg_that_is_truly_mid_grey_is_read(tmp_path, options):
    grey = np.full_like(NOISE, 128)
    (tmp_path / "a.jpg").write_bytes(encoded(pixels=grey, **options))
    assert np.array_equal(read_image(tmp_path / "a.jpg"), grey)


@given(
    order=st.permutations(range(8)) | st.just(list(range(8))),
    count=st.integers(2, 8),
    timing=st.sampled_from(["names", "dates", "exif", "interval"]),
    every_s=st.sampled_from([None, 150]),
)
def test_in_any_order_of_arrival_the_series_is_that_of_the_finished_folder(
    tmp_path_factory, order, count, timing, every_s
):
    path = tmp_path_factory.mktemp("photos")
    options = {"every_s": every_s, "interval_s": 60 if timing == "interval" else None}
    folder, before = GrowingFolder(path, **options), []
    for minute in order[:count]:
        name = {"names": f"t{minute + 8}min", "dates": f"20250314_10{minute:02d}00"}
        content = encoded(pixels=NOISE[:8, :8], taken=minute if timing == "exif" else None)
        (path / f"{name.get(timing, minute * 3 % 8 + 7)}.jpg").write_bytes(content)
        unchanged, now = folder.look(settled=True), series(folder)
        assert now == [(frame.name, frame.time_s) for frame in open_frames(path, **options)]
        assert now[:unchanged] == before[:unchanged]
        assert unchanged == len(before) or now[: unchanged + 1] != before[: unchanged + 1]
        before = now


def test_a_file_is_left_alone_while_it_grows(tmp_path, clock):
    folder, content = GrowingFolder(tmp_path), encoded()
    for size in (0, 100, 2000, len(content)):
        (tmp_path / "0s.jpg").write_bytes(content[:size])
        clock.now += 1
        folder.look()
        assert not len(folder)
    clock.now += 1
    folder.look()
    assert (series(folder), folder.news()) == ([("0s.jpg", 0)], [])


def test_a_stalled_file_is_reported_once_and_taken_when_whole(tmp_path, clock):
    folder = GrowingFolder(tmp_path)
    for second in range(12):
        (tmp_path / f"{second}s.jpg").write_bytes(encoded()[: 3000 if second == 1 else None])
    folder.look(settled=True)
    assert len(series(folder)) == 11
    assert folder.news() == []
    clock.now += 11
    assert folder.news() == [Skipped("1s.jpg", "it is damaged, cut short or not a picture")]
    assert folder.news() == []
    (tmp_path / "1s.jpg").write_bytes(encoded())
    assert folder.look(settled=True) == 1
    assert len(series(folder)) == 12


@pytest.mark.parametrize("kind", ["BMP", "TIFF"])
def test_a_file_that_was_made_full_size_first_is_waited_for(tmp_path, clock, kind):
    content, path = encoded(kind), tmp_path / f"0s.{kind.lower()}"
    path.write_bytes(content[:9000].ljust(len(content), b"\0"))
    folder = GrowingFolder(tmp_path)
    for clock.now in (0, 1, 5):
        folder.look()
        assert not len(folder)
    path.write_bytes(content)
    for clock.now in (6, 7):
        folder.look()
    assert np.array_equal(folder.frame(0).image, NOISE)


def test_strays_are_named_and_end_nothing(tmp_path):
    for name in ("0s.jpg", "5s.jpg", "9s.jpg", "copy of 9s.jpg", "latest.jpg", ".1s.jpg"):
        (tmp_path / name).write_bytes(encoded())
    (tmp_path / "3s.jpg").write_bytes(encoded(pixels=NOISE[:50]))
    (tmp_path / "4s.jpg.part").write_bytes(encoded())
    (folder := GrowingFolder(tmp_path)).look(settled=True)
    assert series(folder) == [("0s.jpg", 0), ("5s.jpg", 5), ("9s.jpg", 9)]
    reasons = {skipped.name: skipped.reason for skipped in folder.news(settled=True)}
    assert reasons.keys() == {"3s.jpg", "copy of 9s.jpg", "latest.jpg"}
    assert "same time as 9s.jpg" in reasons["copy of 9s.jpg"]


def test_photos_with_no_time_are_refused(tmp_path):
    for name in ("1.jpg", "2.jpg"):
        (tmp_path / name).write_bytes(encoded())
    with pytest.raises(InputError, match="--interval-s"):
        GrowingFolder(tmp_path).look(settled=True)


def test_a_gap_in_the_numbering_is_noted(tmp_path):
    folder = GrowingFolder(tmp_path, interval_s=5)
    for number in (1, 2, 3, 5):
        (tmp_path / f"{number}.jpg").write_bytes(encoded())
        folder.look(settled=True)
    assert "from 3.jpg to 5.jpg" in folder.news()[0]


def test_a_table_of_times_may_lag_behind_its_photos(tmp_path, clock):
    folder, table = GrowingFolder(tmp_path, own_tables=["times.csv"]), tmp_path / "Times.csv"
    for name in "ab":
        (tmp_path / f"{name}.jpg").write_bytes(encoded())
    for rows, expected in (("", 0), ("a.jpg,0\n", 1), ("a.jpg,0\nb.jpg,", 1), ("a,0\nb,2\n", 2)):
        table.write_text("file,time_min\n" + rows)
        for _ in range(2):
            clock.now += 1
            folder.look()
        assert series(folder) == [("a.jpg", 0), ("b.jpg", 120)][:expected]
    table.write_text("file,time\na,0\nb,2\n")
    with pytest.raises(InputError, match="no unit"):
        folder.look(settled=True)


def test_deleted_photos_and_a_folder_that_drops_out_change_nothing(tmp_path):
    (path := tmp_path / "share").mkdir()
    folder = GrowingFolder(path, interval_s=1)
    for number in range(3):
        (path / f"{number}.jpg").write_bytes(encoded())
    folder.look(settled=True)
    shutil.rmtree(path)
    assert folder.look(settled=True) == 3
    path.mkdir()
    (path / "3.jpg").write_bytes(encoded())
    assert folder.look(settled=True) == 3
    assert folder.frame(3).time_s == 3


@pytest.mark.parametrize("key_every", [1, 3])
def test_a_forked_measurer_is_not_disturbed_by_the_other(draw, key_every):
    def frame(*pieces):
        return Frame("", 0, draw(*pieces)[0])

    first, other = frame((80, 60, 30), (200, 60, 30)), frame((90, 70, 25), (250, 180, 30))
    last = frame((80, 60, 28), (200, 60, 28), (80, 180, 30))
    disturbed, alone = (Measurer(make_segmenter(key_every=key_every)) for _ in range(2))
    disturbed(first), alone(first)
    fork = disturbed.fork()
    disturbed(other)
    assert fork(last).features == alone(last).features
