"""A wrong argument gives one InputError that says what to do, before any solver starts."""

from pathlib import Path

import numpy as np
import pytest

from drysim import InputError, cfd, chamber, regions

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(scope="module")
def run():
    return cfd.Run(RELEASED / "run")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda run: cfd.init(["qhx1800"]), "not a built-in case"),
        (lambda run: cfd.check(3), "must be a str or PathLike"),
        (lambda run: cfd.check("qhx1800", mesh="course"), "Did you mean 'coarse'"),
        (lambda run: cfd.run("qhx1800", ranks=1.5), "whole number"),
        (lambda run: cfd.run("qhx1800", out=3), "out must be"),
        (lambda run: cfd.converge("qhx1800", ranks=0), "whole number"),
        (lambda run: cfd.export(run, None), "out must be"),
        (lambda run: cfd.import_results([], run.chamber, "out"), "Name a case"),
        (lambda run: cfd.import_results("a.csv", run.chamber, "o", origin_mm=5), "three numbers"),
        (lambda run: cfd.import_results("a.csv", run.chamber, "o", temperature_c=-300), "C, not"),
        (lambda run: cfd.compare(run, "probes.csv", from_min="ten"), "must be a number"),
        (lambda run: cfd.Run(RELEASED / "sweep"), "not a finished run"),
        (lambda run: cfd.Sweep(run.folder), "not a finished sweep"),
        (lambda run: cfd.Sweep(RELEASED / "sweep").run(99), "design must be a whole number"),
        (lambda run: cfd.sweep("qhx1800", varry={}), "Did you mean 'vary'"),
        (lambda run: cfd.sweep("qhx1800", vary={"heater.power_w": [9]}, workers="2"), "workers"),
        (lambda run: run.sample(0, 350, 0), "100 m, not 350"),
        (lambda run: run.sample(np.inf, 0.1, 0), "not inf"),
        (lambda run: run.sample([0, 0.1], [0.1, 0.2, 0.3], 0), "same shape"),
        (lambda run: run.planes([350]), "outside the chamber"),
        (lambda run: run.regions(trays=[9]), "from 1 to 2"),
        (lambda run: run.regions("3"), "whole number"),
        (lambda run: run.regions(on="temprature"), "Did you mean 'temperature'"),
        (lambda run: run.regions(2).table("patches"), "Did you mean 'patch'"),
        (lambda run: run.region_at(1, "left", 0), "x must be a number"),
        (lambda run: regions.find_regions(run), "must be a Dataset"),
        (lambda run: regions.find_regions(run.fields), "over tray, x and z"),
        (lambda run: regions.find_regions(run.trays - 273.15), "kelvin"),
        (lambda run: regions.WardTree.grow([1, 2, 3]).labels(0), "at least 1"),
        (lambda run: regions.connected_patches([[1, 2]], 2), "from 0 to 1"),
        (lambda run: chamber.Geometry("qhx1800"), "must be a Chamber"),
        (lambda run: chamber.save("mine.toml", run.chamber), "must be a Chamber"),
        (lambda run: run.geometry.zone_of(run.geometry.trays[0], 99), "zone must be"),
    ],
)
def test_it_is_refused_and_nothing_is_written(call, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        call(run)
    assert not list(tmp_path.iterdir())


def test_numpys_values_serve_for_lists(run):
    assert run.regions(2, trays=np.array([2, 1])).table() == run.regions(2).table()
    assert run.regions(2, heights=np.array([0.1, 0.2])).data.sizes["tray"] == 2


def test_a_tree_cut_into_more_clusters_than_values_gives_each_its_own():
    assert regions.WardTree.grow([3, 1, 2, 9]).labels(6).tolist() == [3, 1, 2, 4]
