from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from drysim import InputError
from drysim.vision import Frame, Skipped, open_frames, read_image
from drysim.vision.frames import capture_frames


@pytest.fixture
def photo(draw):
    return draw((80, 60, 30))[0]


@pytest.fixture
def folder(tmp_path, photo):
    def write(*names, taken=()):
        for index, name in enumerate(names):
            exif = Image.Exif()
            if taken:
                exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken[index]
            Image.fromarray(photo).save(tmp_path / name, exif=exif)
        return tmp_path

    return write


def timed(frames):
    return [(frame.name, frame.time_s) for frame in frames if isinstance(frame, Frame)]


def test_every_kind_of_file_gives_the_plain_picture(tmp_path, photo):
    sideways = Image.Exif()
    sideways[ExifTags.Base.Orientation] = 6
    turned = Image.fromarray(np.rot90(photo))
    turned.save(tmp_path / "é.jpg", exif=sideways, quality=100, subsampling=0)
    turned.save(tmp_path / "turned.tif", exif=sideways)
    turned.save(tmp_path / "turned.png", exif=sideways)
    Image.fromarray(photo).convert("RGBA").save(tmp_path / "alpha.png")
    Image.fromarray(photo).quantize().save(tmp_path / "palette.png")
    for name in ("deep.png", "deep.tiff"):
        cv2.imwrite(str(tmp_path / name), photo[..., ::-1].astype(np.uint16) * 257)
    frames = list(open_frames(tmp_path, interval_s=1))
    assert len(frames) == 7
    for frame in frames:
        assert np.abs(frame.image.astype(int) - photo).max() <= 4, frame.name


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_files(tmp_path, photo, scale):
    Image.fromarray(photo[..., 1] * scale).save(tmp_path / "grey.png")
    assert np.array_equal(read_image(tmp_path / "grey.png"), photo[..., [1, 1, 1]])


def test_a_colour_profile_is_applied(tmp_path, photo):
    from PIL import ImageCms

    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # The same primaries with red and blue exchanged, under another name.
    swapped = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    Image.fromarray(photo[..., ::-1]).save(tmp_path / "other.png", icc_profile=swapped)
    assert np.abs(read_image(tmp_path / "other.png").astype(int) - photo).max() <= 1


@pytest.mark.parametrize(
    ("names", "seconds"),
    [
        (("peel_0min.png", "peel_20min.png", "peel_100min.png"), [0, 1200, 6000]),
        (("5mm_0.5h.png", "5mm_1h30m.png", "5mm_1d.png"), [1800, 5400, 86400]),
        (("IMG_20250314_235930.png", "IMG_20250315_000030.png"), [0, 60]),
        (("2025-03-14 11.30.00 AM.png", "2025-03-14 1.30.00 PM.png"), [0, 7200]),
    ],
)
def test_times_in_names(folder, names, seconds):
    frames = open_frames(folder(*names))
    assert "file names" in frames.time_source
    assert timed(frames) == list(zip(names, seconds, strict=True))


def test_exif_orders_the_photos(folder):
    frames = open_frames(
        folder("a.jpg", "b.jpg", taken=("2025:03:14 10:20:00", "2025:03:14 10:00:00"))
    )
    assert (frames.time_source, timed(frames)) == ("EXIF", [("b.jpg", 0), ("a.jpg", 1200)])


def test_an_interval_follows_natural_order_and_notes_a_gap(folder):
    frames = open_frames(folder("1.jpg", "2.jpg", "10.jpg", "._1.jpg"), interval_s=60)
    assert timed(frames) == [("1.jpg", 0), ("2.jpg", 60), ("10.jpg", 120)]
    assert "2.jpg to 10.jpg" in frames.notes[0]


def test_no_unit_is_guessed(folder):
    with pytest.raises(InputError, match="--interval-s"):
        open_frames(folder("t_20.png", "t_40.png"))


def test_damaged_photos_are_reported_and_keep_their_turn(folder, photo):
    path = folder(*(f"{n}.jpg" for n in range(6)))
    (path / "1.jpg").write_bytes(b"")
    (path / "2.jpg").write_bytes((path / "2.jpg").read_bytes()[:-600])
    Image.fromarray(photo[:100]).save(path / "3.jpg")
    frames = list(open_frames(path, interval_s=10))
    assert timed(frames) == [("0.jpg", 0), ("4.jpg", 40), ("5.jpg", 50)]
    assert {f.name for f in frames if isinstance(f, Skipped)} == {"1.jpg", "2.jpg", "3.jpg"}


@pytest.mark.parametrize(
    "text",
    [
        "file,time_min\na.png,0\nb.png,90\n",
        "\ufeffBatch 4\n\nPhoto;Time (h)\r\nB.PNG;1,5\r\nC:\\lab\\a.png;0\r\n",
        "minutes\timage\n0\ta\n90\tb\n",
        "file,timestamp,day\na.png,2025-03-14 23:00,1\nb.png,2025-03-15 00:30,2\n",
        "file,date,time\na.png,01/02/2025,23:00\nb.png,02/02/2025,00:30\n",
        "file,time\na.png,23:00\nb.png,00:30\n",
        "file,time\na.png,11:30\nb.png,1:00\n",
        "file,time\na.png,11:30 AM\nb.png,1:00 PM\n",
    ],
)
def test_times_from_a_table(folder, text):
    path = folder("a.png", "b.png", "c.png")
    (path / "times.csv").write_text(text, encoding="utf-8")
    frames = open_frames(path, times=path / "times.csv")
    assert timed(frames) == [("a.png", 0), ("b.png", 5400)]
    assert "c.png" in frames.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,time\na.png,0\nb.png,5\n", "'time' has no unit"),
        ("file,time_s\nx.png,0\ny.png,5\n", "names no photo"),
        ("file,time_s\na.png,0\nb.png,5\na.png,9\n", "row 4.*twice"),
        ("file,time_s\na.png,n/a\nb.png,5\nc.png,9\n", r"a\.png.* time|no time for a"),
        ("file,time_s\na.png,5\nb.png,5\n", "same time"),
        ("file,time_s\na.png,0\nb.png,\nc.png,9\n", "row 3.*no time"),
        ("file,time\na.png,14:00\nb.png,13:50\nc.png,14:10\n", "Add the date"),
    ],
)
def test_a_wrong_table_is_refused(folder, text, message):
    path = folder("a.png", "b.png", "c.png")
    (path / "times.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        open_frames(path, times=path / "times.csv")


def write_video(path, photo, milliseconds, codec="mpeg4", pixels="yuv420p"):
    with av.open(str(path), "w") as video:
        track = video.add_stream(codec, rate=25)
        track.height, track.width, track.pix_fmt = *photo.shape[:2], pixels
        track.codec_context.time_base = Fraction(1, 1000)
        for stamp in milliseconds:
            frame = av.VideoFrame.from_ndarray(photo, format="rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            video.mux(track.encode(frame))
        video.mux(track.encode())
    return path


@pytest.mark.parametrize("name", ["tray é.mp4", "tray.mkv"])
def test_a_video_of_variable_rate_keeps_its_own_times(tmp_path, photo, name):
    video = write_video(tmp_path / name, photo, [0, 40, 1000, 1040, 5000])
    frames = list(open_frames(video))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 1, 1.04, 5])
    assert frames[0].image[60, 80] == pytest.approx(photo[60, 80], abs=4)
    assert [frame.time_s for frame in open_frames(video, every_s=1)] == [0, 1, 5]
    assert [frame.time_s for frame in open_frames(video, interval_s=30)] == [0, 30, 60, 90, 120]


def test_a_damaged_video_frame_is_reported(tmp_path, photo):
    video = write_video(tmp_path / "a.mov", photo, range(0, 200, 40), "mjpeg", "yuvj420p")
    with av.open(str(video)) as opened:
        start, size = [(packet.pos, packet.size) for packet in opened.demux()][2]
    content = bytearray(video.read_bytes())
    content[start : start + size] = bytes(size)
    video.write_bytes(content)
    frames = list(open_frames(video, interval_s=1))
    assert [time for _, time in timed(frames)] == [0, 1, 3, 4]
    assert frames[2] == Skipped("frame 3", "it is damaged")


def test_a_capture_device_is_read_until_it_stops(tmp_path, photo):
    video = write_video(tmp_path / "a.mp4", photo, [0, 40, 80])
    *frames, end = capture_frames(cv2.VideoCapture(str(video)), interval_s=1e-7)
    assert len(frames) == 3
    assert 0 == frames[0].time_s < frames[1].time_s < frames[2].time_s
    assert frames[0].image[60, 80] == pytest.approx(photo[60, 80], abs=4)
    assert end.reason == "the camera stopped"


def test_what_is_no_source_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("no video\n" * 100)
    (tmp_path / "IMG_1.HEIC").write_bytes(b"")
    for source, message in (
        (tmp_path / "notes.txt", "not a video"),
        (tmp_path / "absent", "does not exist"),
        (tmp_path, "Export its .HEIC"),
    ):
        with pytest.raises(InputError, match=message):
            list(open_frames(source))


def test_a_phones_video_is_upright_and_in_its_true_colours(tmp_path, photo):
    with av.open(str(tmp_path / "phone.mp4"), "w") as video:
        track = video.add_stream("libx264", rate=25, options={"crf": "10"})
        track.width, track.height = photo.shape[:2]
        track.codec_context.colorspace = 1  # BT.709
        track.set_display_rotation(-90)  # Players turn it clockwise.
        frame = av.VideoFrame.from_ndarray(np.rot90(photo).copy(), format="rgb24")
        video.mux(track.encode(frame.reformat(format="yuv420p", dst_colorspace="ITU709")))
        video.mux(track.encode())
    (frame,) = open_frames(tmp_path / "phone.mp4")
    assert frame.image.shape == photo.shape
    assert frame.image[60, 80] == pytest.approx(photo[60, 80], abs=3)
