"""A video, a camera, and the screen."""

import io
import shutil
import time
from contextlib import redirect_stdout

import av
import cv2
import pytest
from typer.testing import CliRunner

from drysim import DrysimError, InputError, vision
from drysim.cli import app
from drysim.live import watch


def test_a_video_is_watched_to_its_end_and_resumed(oven, models):
    oven.folder.rmdir()
    path = oven.folder.with_suffix(".mkv")
    with av.open(str(path), "w") as video:
        track = video.add_stream("ffv1", rate=25)
        images = [vision.read_image(shot) for shot in oven.shots[:5]]
        track.height, track.width, track.pix_fmt = *images[0].shape[:2], "bgr0"
        for image in images:
            video.mux(track.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        video.mux(track.encode())
    with (oven.experiment / "experiment.toml").open("a") as description:
        description.write("interval_s = 30\n")
    options = {"experiment": oven.experiment, "out": oven.out}
    with watch(path, models.values(), **options) as watcher:
        next(line for line in watcher if line.get("photo") == "frame 3")
    list(watch(path, models.values(), **options))
    told = oven.lines("update")
    assert [update["photo_time_s"] for update in told] == [0, 30, 60, 90, 120]
    for model in models.values():
        oven.assert_as_offline(told[-1], model)


@pytest.fixture
def camera(oven, monkeypatch):
    """A stand-in for OpenCV's capture device, which shows the photos put in this list."""
    queue = []

    class Capture:
        def __init__(self, number):
            self.isOpened, self.release = lambda: number == 0, lambda: queue.clear()

        def grab(self):
            time.sleep(0.002)
            return bool(queue)

        def retrieve(self):
            return True, cv2.imread(str(queue.pop(0)))

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return queue


def test_a_cameras_frames_are_kept_so_that_it_can_restart(oven, models, camera):
    options = {"out": oven.out, "photos": {"interval_s": 0.001}, **oven.conditions}
    for shots in (oven.shots[:3], oven.shots[3:5]):
        camera += shots
        with pytest.raises(DrysimError, match="stopped answering"):
            list(watch("camera:0", models.values(), **options))
    told, kept = oven.lines("update"), oven.out.with_name("lines-photos")
    assert [update["photo"] for update in told] == sorted(path.name for path in kept.glob("*.jpg"))
    assert len(told) == 5
    shutil.copytree(kept, oven.folder, dirs_exist_ok=True)
    for model in models.values():
        oven.assert_as_offline(told[-1], model)

    oven.out.unlink()
    with pytest.raises(InputError, match="photos of another watch"):
        list(watch("camera:0", models.values(), **options))


def test_a_camera_needs_no_folder_and_one_that_is_absent_is_named(oven, models, camera):
    camera += oven.shots[:3]
    lines = list(watch("camera:0", models["moisture"], once=True))
    assert [line["event"] for line in lines].count("update") == 1
    with pytest.raises(InputError, match="Camera 3 cannot be opened"):
        list(watch("camera:3", models["moisture"]))


def arguments(oven, model_files):
    listed = [f"--model={path}" for path in model_files.values()]
    return ["watch", str(oven.folder), *listed, "--once", f"--experiment={oven.experiment}"]


def test_a_pipe_gets_the_lines_and_a_file_leaves_it_the_table(oven, model_files):
    oven.put(0, 1)
    piped = CliRunner().invoke(app, arguments(oven, model_files))
    filed = CliRunner().invoke(app, [*arguments(oven, model_files), f"--out={oven.out}"])
    assert piped.stdout == oven.out.read_text()
    assert "simulated data" in piped.stderr
    assert all(text in filed.stdout for text in ("2 photo(s)", "p03", "Time to ready"))


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_live_table(oven, model_files, monkeypatch):
    oven.put(0, 24)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    command = [*arguments(oven, {"": model_files["moisture"]}), "--target-moisture-ratio=0.99"]
    with redirect_stdout(screen := Terminal()):
        app(command, standalone_mode=False)
    text = screen.getvalue()
    assert "1 photo(s)" in text
    assert "2 photo(s)" in text
    assert text.count("is ready") == text.count("\a") == 3
    assert "format_version" not in text
