import json

import pytest
import xarray as xr


def test_init_copies_a_case_that_passes_its_check_and_is_not_overwritten(cli, tmp_path):
    assert cli("cfd", "init", "qhx1800-heated", cwd=tmp_path).returncode == 0
    checked = cli("cfd", "check", "qhx1800-heated/chamber.toml", "--json", cwd=tmp_path)
    assert json.loads(checked.stdout)["trays"] == 12
    (tmp_path / "qhx1800-heated" / "chamber.toml").write_text("# mine")
    again = cli("cfd", "init", "qhx1800-heated", cwd=tmp_path)
    assert again.returncode == 2 and "left alone" in again.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("cfd", "run", "nowhere"), "no chamber file"),
        (("cfd", "run", "qhx1800", "--mesh", "fnie"), "Did you mean 'fine'"),
        (("cfd", "run", "qhx1800", "--ranks", "0"), "ranks must be"),
        (("cfd", "init", "qhx"), "not a built-in case"),
        (("cfd", "export", ".", "--out", "a.vtu"), "not a finished run"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, words, cli, tmp_path):
    done = cli(*arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
    assert done.stderr.count("\n") == 1 and not list(tmp_path.iterdir())


def test_regions_as_in_the_paper(cli, builtin_run, tmp_path):
    options = ("--on", "temperature", "--count", 3, "--height-mm", 535, "--out", tmp_path / "out")
    found = json.loads(cli("regions", builtin_run("qhx1800").folder, *options, "--json").stdout)
    assert found["count"] == 3 <= len(found["patches"])
    assert xr.load_dataset(tmp_path / "out" / "regions.nc")["patch"].max() == len(found["patches"])
    assert (tmp_path / "out" / "dendrogram.png").stat().st_size > 5_000


def test_the_default_regions_are_the_stored_ones(cli, builtin_run):
    run = builtin_run("qhx1800")
    found = json.loads(cli("regions", run.folder, "--at", 4, -201, 51, "--json").stdout)
    assert found["region"] == run.region_at(4, -0.201, 0.051)


def test_a_run_from_a_later_release_is_refused(cli, tmp_path):
    (tmp_path / "summary.json").write_text('{"format_version": 99}')
    assert "Upgrade drysim" in cli("regions", tmp_path).stderr
