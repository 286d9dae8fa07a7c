import csv
import json
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from drysim.kinetics import load_material

EXAMPLE = Path(__file__).parents[2] / "examples" / "simulated_weighings.csv"
HOSTILE = "=1+1 <b>$x^$ \\input{a} & 5%"


@pytest.fixture(scope="module")
def isotherm(tmp_path_factory):
    path = tmp_path_factory.mktemp("sorption") / "sorption.csv"
    rows = [f"{aw},{100 * 0.12 * (aw / (1 - aw)) ** 0.5:.4f}" for aw in np.arange(1, 9) / 10]
    path.write_text("\n".join(["Water activity,Moisture (% d.b.)", *rows]))
    return path


@pytest.fixture(scope="module")
def written(cli, tmp_path_factory, isotherm):
    """The example with a hostile name for one treatment, fitted into the default folder."""
    folder = tmp_path_factory.mktemp("o'brien 陈皮")
    (folder / "runs.csv").write_text(EXAMPLE.read_text().replace("\nA", f"\n{HOSTILE} "))
    options = ["--isotherm", isotherm, "--target-water-activity", 0.5, "--json"]
    done = cli("fit", "runs.csv", *options, cwd=folder)
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    return folder / "runs-fit", json.loads(done.stdout)


def test_the_simulated_truth_is_found(written):
    folder, results = written
    assert results == json.loads((folder / "results.json").read_text())
    effect = results["conditions"][0]
    assert effect["basis"] == "fitted" and effect["low"] < 30 < effect["high"]
    finish = results["time_to_target"][1]  # 60 C; at a water activity of 0.5, M is 0.12
    assert finish["low"] < 110 * (-np.log(0.12 / 5)) ** (1 / 1.15) < finish["high"]
    material = load_material(folder / "material.toml")
    assert material.isotherm.moisture(0.5) == pytest.approx(0.12, rel=1e-3)


def test_every_table_and_figure_is_written(written):
    folder, results = written
    tables = set(results) - {"format_version", "notes", "target"}
    assert set(load_workbook(folder / "tables.xlsx").sheetnames) == tables
    names = {path.name for path in folder.glob("*/*")}
    figures = ("curves", "rate", "residuals", "arrhenius", "isotherm")
    assert names == {f"{n}.{e}" for n in tables for e in ("csv", "tex")} | {
        f"{n}.{e}" for n in figures for e in ("svg", "png")
    }
    assert (folder / "report.html").read_text().count("data:image/svg+xml") == len(figures)


def test_a_users_text_stays_text(written):
    folder = written[0]
    assert "<b>" not in (folder / "report.html").read_text()
    cell = load_workbook(folder / "tables.xlsx")["curves"]["A2"]
    assert (cell.value, cell.data_type) == (f"{HOSTILE} 1", "s")
    with (folder / "tables" / "curves.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["curve"] == f"'{HOSTILE} 1"
    latex = (folder / "tables" / "curves.tex").read_text()
    assert r"\$x\textasciicircum{}\$ \textbackslash{}input\{a\} \& 5\%" in latex


def test_the_terminal_shows_what_was_understood_and_a_usable_model(cli, tmp_path):
    done = cli("fit", EXAMPLE, "--model", "midilli", "--no-save", cwd=tmp_path)
    assert "'mass_g' is mass" in done.stderr and "is recommended" in done.stderr
    assert "does not start at 1" in done.stdout and "Time to ratio 0.1" in done.stdout
    assert not list(tmp_path.iterdir())


def test_an_isotherm_alone(cli, isotherm):
    rows = json.loads(cli("fit", "--isotherm", isotherm, "--no-save", "--json").stdout)["isotherms"]
    used = {row["parameter"]: row["value"] for row in rows if row["used"]}
    assert used == pytest.approx({"a": 0.12, "n": 0.5}, rel=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name a file"),
        (["absent.csv"], "does not exist"),
        ([EXAMPLE, "--out", "."], "left alone"),
        ([EXAMPLE, "--target-moisture-wb", 12], "12 % is 0.12"),
        ([EXAMPLE, "--target-water-activity", 0.6], "--isotherm"),
        ([EXAMPLE, "--shape", "cube"], "'slab', 'cylinder' or 'sphere'"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, tmp_path, arguments, message):
    (tmp_path / "mine.txt").write_text("keep")
    done = cli("fit", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]
