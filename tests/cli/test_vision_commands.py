import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from drysim import synth, vision
from drysim.vision.feature_table import FEATURES_FILE


@pytest.fixture
def photos(tmp_path):
    shots = synth.timelapse(4, scene=synth.Scene(480, 270, hole_pitch=0), mishaps=False)
    return synth.write_timelapse(tmp_path / "陈皮 <b>$1$", shots, interval_s=1200)


def test_measure_writes_everything_and_reports_a_damaged_photo(cli, photos, tmp_path):
    (photos / "simulated_001200s.png").write_bytes(b"damaged")
    (photos / "simulated_003600s.png").rename(photos / "=<i>$x$ 3600s.png")
    extras = (
        "--report r.html --sheet s.png --plot p.svg --crops crops --masks masks --mm-per-px 0.5"
    )
    done = cli("vision", "measure", photos, *extras.split(), "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    assert (summary["pieces"], summary["frames"]) == (9, 3)
    assert summary["time_source"] == "elapsed time in the file names"
    assert "Skipped simulated_001200s.png" in done.stderr
    assert all((tmp_path / name).exists() for name in summary["written"])
    assert json.loads((tmp_path / "features.about.json").read_text())["format_version"] == 1

    table = pd.read_csv(tmp_path / "features.csv")
    assert {"piece", "time_s", "area_px", "L_mean", "a_mean", "b_mean", "delta_e"} < {*table}
    assert table["time_s"].unique().tolist() == [0, 2400, 3600]
    assert table["source"].iloc[-1] == "'=<i>$x$ 3600s.png"
    assert table["area_mm2"].tolist() == pytest.approx(table["area_px"] / 4)

    first, last = (
        np.count_nonzero(vision.read_image(tmp_path / f"crops/piece_005/frame_00000{n}.png").any(2))
        for n in (1, 3)
    )
    assert last / first == pytest.approx(0.55, abs=0.03)

    (photos / "simulated_001200s.png").unlink()
    scores = json.loads(
        cli("vision", "score", photos, "--labels", tmp_path / "masks", "--json").stdout
    )
    assert scores["miou"] == scores["recall"] == 1


def test_plain_output_says_where_the_times_are_from(cli, photos, tmp_path):
    done = cli("vision", "measure", photos, "--interval-s", 600, cwd=tmp_path)
    assert "9 pieces in 4 frames over 30 min" in done.stdout
    assert "Times are from a stated interval of 600 s." in done.stdout
    done = cli("vision", "score", photos, "--labels", photos.parent / "masks")
    assert "36 of 36" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--segmenter colur", "Did you mean 'colour'?"),
        ("--segmenter unet", "needs --weights"),
        ("--interval-s 0", "above 0"),
        ("--mm-per-px nan", "above 0"),
        ("--region 1,2,3", "X,Y,W,H"),
        ("--grey-patch 470,0,40,40", "not inside the frame"),
        ("--point 10,10", "--segmenter sam"),
        ("--min-area 0.5", "No piece was found"),
        ("--sheet sheet.doc", "ending in .png"),
        ("--times features.csv", "two purposes"),
        ("--crops mine", "left alone"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(cli, photos, tmp_path, options, message):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("kept")
    with FEATURES_FILE.writing(tmp_path / "features.csv") as earlier:
        earlier.write_text("kept")
        earlier.with_suffix(".about.json").write_text("kept")
    before = sorted(tmp_path.rglob("*"))
    done = cli("vision", "measure", photos, *options.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr.splitlines()[-1]
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / "features.csv").read_text() == "kept"


def test_without_torch_colour_works_and_sam_says_what_to_install(photos, tmp_path):
    script = "import sys, drysim.cli; sys.modules['torch'] = None; drysim.cli.main()"
    command = [sys.executable, "-c", script, "vision", "measure", photos, "--segmenter"]
    colour, sam = (
        subprocess.run([*command, name], capture_output=True, text=True, cwd=tmp_path)
        for name in ("colour", "sam")
    )
    assert colour.returncode == 0, colour.stderr
    assert sam.returncode == 1
    assert "-m pip install torch" in sam.stderr
