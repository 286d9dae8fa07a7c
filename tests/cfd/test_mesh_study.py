import json

import pytest

from drysim.cfd import NotConvergedWarning, run
from drysim.cfd.mesh_study import converge

# Laminar flow between plates, whose speed in the middle is 1.5 times the mean.
CHANNEL = """
size = {width_mm = 300, height_mm = 20, depth_mm = 100}
walls.heat_loss_w_m2k = 0
mesh = {two_dimensional = true, cell_mm = 10, wall_cell_mm = 10}
solver.turbulence = "laminar"
inlets.a = {wall = "left", speed_m_s = 0.05}
outlets.b.wall = "right"
probes.middle = {x_mm = 80, y_mm = 10, z_mm = 0}
"""


def test_the_bands_hold_poiseuilles_speed_and_finished_runs_are_reused(
    chamber_file, tmp_path, cli, monkeypatch
):
    file = chamber_file(CHANNEL, extends=None)
    earlier = run(file, tmp_path / "any name", mesh="coarse")
    study = converge(file, tmp_path / "study")
    assert study.runs["coarse"].folder == earlier.folder and not study.runs["fine"].reused
    cells = [mesh["cells"] for mesh in study.summary["meshes"]]
    assert study.ratios == pytest.approx(
        ((cells[2] / cells[1]) ** 0.5, (cells[1] / cells[0]) ** 0.5)
    )
    speed = study.table.loc["speed", "probes.middle"]
    for level in ("fine", "standard"):
        assert abs(speed[level] - 0.075) <= speed[f"error_{level}"] < 0.005
    assert study.table.loc["temperature", "all the air"]["behaviour"] == "too small to tell"
    assert (study.folder / "convergence.png").stat().st_size > 5_000

    monkeypatch.setenv("DRYSIM_OPENFOAM", str(tmp_path / "nowhere"))
    again = json.loads(cli("cfd", "converge", file, "--out", study.folder, "--json").stdout)
    assert all(mesh["reused"] for mesh in again["meshes"])
    assert again["figures"] == study.summary["figures"]


def test_a_mesh_that_does_not_converge_gets_no_index_and_says_so(chamber_file, tmp_path, cli):
    trays = "trays.rack = {x_mm = [-50, 50], heights_mm = [8]}\nzones.sample_height_mm = 6"
    file = chamber_file(f"{CHANNEL}solver.max_iterations = 5\n{trays}", extends=None)
    with pytest.warns(NotConvergedWarning, match="coarse mesh did NOT CONVERGE"):
        study = converge(file, tmp_path / "study")
    assert ("speed", "tray 1") in study.table.index and study.table["gci"].isna().all()
    assert "NOT CONVERGE" in study.report.read_text()
    printed = cli("cfd", "converge", file, "--out", study.folder)
    assert printed.returncode == 3 and "fine mesh did NOT CONVERGE" in printed.stdout
