import json
import tomllib

import numpy as np
import pandas as pd
import pytest

import drysim
from drysim import InputError, synth, vision
from drysim.synth.foods import FOODS
from drysim.vision.colorimetry import to_linear
from drysim.vision.images import read_image

TINY = {
    "peel": {"batches": 2, "interval_s": 7200},
    "apple": {"batches": 9, "interval_s": 1500},
    "cookie": {"conditions": [1, 8], "batches": 2, "interval_s": 90},
}
KEYS = ["batch", "piece"]


def table(folder, name):
    return pd.read_csv(folder / f"{name}.csv")


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def labs(small_run, tmp_path_factory):
    root = tmp_path_factory.mktemp("labs")
    return {
        kind: synth.write_lab(kind, root / kind, small_run if FOODS[kind].piece else (), **options)
        for kind, options in TINY.items()
    }


@pytest.mark.parametrize("kind", TINY)
def test_every_piece_is_found_in_every_photo_with_its_true_colour(labs, kind):
    folder = labs[kind]
    about = tomllib.loads((folder / "experiment.toml").read_text())
    assert about["simulated"] is True
    truth = table(folder, "truth").groupby(KEYS)
    for series, pieces in table(folder, "pieces").groupby("series"):
        photos = folder / "photos" / series
        seen = vision.measure(photos, **about["photos"]).table
        assert len(seen) == len(pieces) * len(list(photos.iterdir()))
        for piece, (_, rows) in zip(pieces.itertuples(), seen.groupby("piece"), strict=True):
            assert np.hypot(rows.x_px.iloc[0] - piece.x_px, rows.y_px.iloc[0] - piece.y_px) < 1
            true = truth.get_group((piece.batch, piece.piece)).set_index("time_min")
            assert rows.delta_e.values == pytest.approx(
                true.delta_e[rows.time_s / 60].values, abs=3
            )


@pytest.mark.parametrize("kind", TINY)
def test_weighings_and_ready_times_agree_with_the_truth(labs, kind):
    folder = labs[kind]
    pieces = table(folder, "pieces").merge(table(folder, "hidden")).merge(table(folder, "batches"))
    pieces["wet"] = pieces.initial_moisture_wb + pieces.moisture_offset_wb
    truth = table(folder, "truth").astype({"time_min": float}).merge(pieces)
    truth["moisture"] = truth.moisture_ratio * truth.wet / (1 - truth.wet)
    weighed = table(folder, "weighings").astype({"time_min": float}).merge(truth, how="left")
    error = weighed.mass_g / (weighed.dry_mass_g * (1 + weighed.moisture)) - 1
    assert np.all(error.abs() < 0.03)
    if kind != "cookie":  # Too few weighings.
        assert error.groupby([weighed.batch, weighed.piece]).var().mean() ** 0.5 == pytest.approx(
            0.005, rel=0.2
        )
    is_dry = truth.moisture / (1 + truth.moisture) <= FOODS[kind].ready_moisture_wb
    assert is_dry.any()
    assert (is_dry == (truth.time_min >= truth.ready_min)).all()


def test_a_lab_follows_its_runs_trays_and_equipment(labs, small_run):
    pieces, batches = table(labs["peel"], "pieces"), table(labs["peel"], "batches")
    assert pieces.groupby(["batch", "series"]).size().tolist() == [9, 3, 9, 3]
    assert "humidity_percent" not in batches
    copy = drysim.Dryer.open(labs["peel"] / "run")
    assert not (labs["peel"] / "run" / "openfoam").exists()
    first = pieces[pieces.batch == "c1r01"]
    heights = np.array([0.09, 0.18])[first.tray - 1] + 0.02
    at_pieces = small_run.sample(first.x_mm / 1000, heights, first.z_mm / 1000)["speed"]
    assert np.corrcoef(at_pieces, copy.network.speed)[0, 1] > 0.9
    assert first[["tray", "x_mm", "z_mm"]].values[[0, 1, -1]].tolist() == [
        [1, -133.3, -75],
        [1, 0, -75],
        [2, 133.3, 75],
    ]


def test_an_apple_batch_ends_at_the_first_photo_past_its_target(labs):
    folder = labs["apple"]
    truth = table(folder, "truth").merge(table(folder, "hidden"))
    wet = 0.85 + truth.moisture_offset_wb
    moisture = truth.moisture_ratio * wet / (1 - wet)
    truth["is_dry"] = moisture / (1 + moisture) <= truth.stop_moisture_wb
    assert set(truth.stop_moisture_wb) == {0.1, 0.2}
    assert set(truth.groupby("batch").piece.nunique()) == {1, 2}
    for _, batch in truth[truth.time_min % 25 == 0].groupby("batch"):
        assert batch.groupby("time_min").is_dry.all().tolist()[-2:] == [False, True]


def test_each_run_is_a_fan_setting(small_run, chamber_file, tmp_path):
    faster = chamber_file("[fans.main]\npressure_pa = 15")
    runs = [small_run, drysim.cfd.run(faster, tmp_path / "fast", mesh="coarse")]
    folder = synth.write_lab("apple", tmp_path / "lab", runs, batches=6, interval_s=3600)
    batches = table(folder, "batches")
    assert batches.temperature_c.tolist() == [60, 60, 70, 70, 80, 80]
    assert batches.speed_m_s[1] > 1.4 * batches.speed_m_s[0]
    pressures = [
        drysim.Dryer.open(folder / r).flow.chamber.fans["main"].pressure_pa for r in batches.run
    ]
    assert pressures == [5, 15] * 3


def test_the_lamp_drifts_by_three_percent(tmp_path):
    folder = synth.write_lab("cookie", tmp_path / "lab", batches=40, pieces=1, interval_s=720)
    light = [to_linear(read_image(f)[8:20, 8:20]).mean() for f in folder.glob("photos/*/*")]
    assert np.std(light) / np.mean(light) == pytest.approx(0.03, rel=0.3)


def test_a_seed_fixes_the_lab_and_fresh_batches_share_its_dryer(labs, small_run, tmp_path):
    def write(**changes):
        return synth.write_lab("peel", tmp_path / "lab", small_run, **TINY["peel"] | changes)

    assert contents(write()) == contents(labs["peel"])
    first = table(labs["peel"], "hidden")
    air = ["speed_factor", "temperature_offset_k"]
    assert (first.groupby("piece")[air].nunique() == 1).all(axis=None)
    fresh, other = table(write(fresh=1), "hidden"), table(write(seed=1), "hidden")
    assert fresh[air].equals(first[air])
    assert not set(fresh.batch) & set(first.batch)
    assert not set(fresh.thickness_factor) & set(first.thickness_factor)
    assert not set(other.speed_factor) & set(first.speed_factor)

    part = write(conditions=[2], batches=1, pieces=3)
    for name in ("truth", "weighings"):
        rows = table(part, name)
        assert len(rows.merge(table(labs["peel"], name))) == len(rows) == 15


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("cokie", {}, "cookie"),
        ("peel", {}, "needs a solved run"),
        ("cookie", {"conditions": [9]}, "1 to 8"),
        ("cookie", {"batches": 0}, "batches"),
        ("cookie", {"seed": -1}, "seed"),
        ("cookie", {"interval_s": 1000}, "from 1 to 720"),
        ("cookie", {"batchs": 1}, "batches"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, kind, options, message):
    with pytest.raises(InputError, match=message):
        synth.write_lab(kind, tmp_path / "lab", **options)
    assert not list(tmp_path.iterdir())


def test_the_usual_chambers():
    assert [len(synth.lab_chambers(kind)) for kind in TINY] == [1, 2, 0]
    slow, fast = synth.lab_chambers("apple")
    assert slow.trays == fast.trays
    assert slow.fans["upper"].pressure_pa < fast.fans["upper"].pressure_pa


def test_the_command_writes_a_lab_and_leaves_a_foreign_folder_alone(cli, labs, small_run, tmp_path):
    out, small = tmp_path / "陈皮 lab", ("--batches", 2, "--interval-s", 7200, "--json")
    done = cli("synth", "Peel", "--out", out, "--run", small_run.folder, *small)
    assert done.returncode == 0, done.stderr
    counts = {"batches": 2, "pieces": 24, "photos": 20}
    assert json.loads(done.stdout) == {"folder": str(out), "simulated": True} | counts
    assert contents(out) == contents(labs["peel"])

    (mine := tmp_path / "mine").mkdir()
    (mine / "batches.csv").write_text("my own")
    refused = cli("synth", "peel", "--out", mine)
    assert refused.returncode == 2
    assert "left alone" in refused.stderr
    assert list(contents(mine).values()) == [b"my own"]
    with pytest.raises(InputError, match="left alone"):
        synth.write_lab("cookie", mine)
