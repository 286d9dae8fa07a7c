import shutil

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, cfd, ml, vision
from drysim.cfd.results.run import Run
from drysim.live.pieces import Conditions, found_pieces
from drysim.ml import read_experiment, train

TABLES = {
    "batches.csv": "batch,temperature_c,speed_m_s,initial_moisture_wb\n"
    "A,45,0.5,0.8\nB,55,0.5,0.8\n",
    "pieces.csv": "batch,piece,dry_mass_g,ready_min\nA,a,2,300\nA,b,,\nB,a,1,200\n",
    "weighings.csv": "batch,piece,time_min,mass_g\nA,a,0,10\nA,a,60,6\nA,a,130,4\n"
    "A,b,0,5\nA,b,65,3.5\nB,a,0,6\nB,a,60,3\n",
}
RATIOS = [[1, 0.5, 0.25], [1, 0.625, np.nan], [1, 0.4, np.nan]]


@pytest.fixture
def folder(tmp_path):
    def write(**changed):
        for name, text in (TABLES | {f"{k}.csv": v for k, v in changed.items()}).items():
            if text is not None:
                (tmp_path / name).parent.mkdir(exist_ok=True)
                (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path

    return write


def test_a_folder_filled_by_hand_loads_in_si_units(folder):
    data = read_experiment(folder()).data
    assert data["piece"].values.tolist() == ["A/a", "A/b", "B/a"]
    assert data["condition"].values.tolist() == ["45 C, 0.5 m/s"] * 2 + ["55 C, 0.5 m/s"]
    np.testing.assert_allclose(data["moisture_ratio"], RATIOS)
    np.testing.assert_allclose(data["weighing_time"].sel(piece="A/a"), [0, 3600, 7800])
    np.testing.assert_allclose(data["local_temperature"], [318.15, 318.15, 328.15])
    np.testing.assert_allclose(data["ready_time"], [18000, np.nan, 12000])
    assert data["weighing_time"].units == "s"


@pytest.mark.parametrize(
    "weighings",
    [
        "Peel trial\n\nBatch;Piece no.;Time (h);Weight [g]\na;A;0;10\n;;1;6\n;;2,2;4\n\n"
        "a;b;0;5\n;;1,1;3,5\nb;a;0;6\n;;1;3\n",
        "batch,piece,time_min,MR\nA,a,130,0.25\nA,a,0,1\nA,a,60,0.5\nA,b,0,1\nA,b,65,0.625\n"
        "A,b,90,\nB,a,0,1\nB,a,60,0.4\n",
        "batch,piece,time_min,moisture_db\nA,a,0,4\nA,a,60,2\nA,a,130,1\nA,b,0,4\nA,b,65,2.5\n"
        "B,a,0,5\nB,a,60,2\n",
        "batch,piece,time,mass_g,tare_g\nA,a,9:00,11,1\nA,a,10:00,7,1\nA,a,11:10,5,1\n"
        "A,b,9:02,6,1\nA,b,10:07,4.5,1\nB,a,14:00,7,1\nB,a,15:00,4,1\n",
    ],
)
def test_weighings_as_people_write_them_give_the_same_ratios(folder, weighings):
    np.testing.assert_allclose(
        read_experiment(folder(weighings=weighings))["moisture_ratio"], RATIOS
    )


def test_a_piece_sampled_once_takes_its_start_from_the_batch(folder):
    once = "batch,piece,time_min,moisture_wb_percent\nA,a,60,50\nA,b,120,20\n"
    ratios = read_experiment(folder(weighings=once))["moisture_ratio"]
    np.testing.assert_allclose(ratios[:2, 0], [1 / 4, 0.25 / 4])


def test_pieces_need_no_table_or_no_numbers(folder):
    assert len(read_experiment(folder(pieces=None))) == 3
    assert len(read_experiment(folder(pieces="batch,piece\nA,a\nA,b\nB,a\nB,c\n"))) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"pieces": "batch,piece\nA,a\nA,b\nC,a\n"},
            "row 4: batch 'C' is not in the table of batches",
        ),
        ({"pieces": "batch,piece\nA,a\nA,bb\nB,a\n"}, "row 5: piece 'A/b' is not in.*'A/bb'"),
        ({"pieces": "batch,piece\nA,a\nA,A\n"}, "row 3: piece 'A/a' comes twice"),
        (
            {"pieces": "batch,piece,series\nA,a,s1\nA,b,\nB,a,\n"},
            "'A/a' is in series 's1', which is",
        ),
        ({"pieces": "batch,piece,x,z\nA,a,1,2\n"}, "'x' has no unit"),
        ({"batches": "batch,temperature\nA,180\nB,190\n"}, "'temperature' has no unit"),
        ({"batches": "batch,temperature_c\nA,45\nB,\nC,50\n"}, "batch 'B' has no temperature"),
        ({"batches": "batch,temperature_c\nA,45\nB,55\n"}, "'A/b', which has no dry mass"),
        ({"weighings": "batch,piece,time,mass_g\nA,a,0,10\n"}, "'time' has no unit"),
        ({"weighings": "batch,piece,time_min,mass\nA,a,0,10\n"}, "'mass' has no unit"),
        ({"weighings": "batch,piece,time_h,mass_g\nA,a,0,10\nA,a,1,60\n"}, "row 3.*outside"),
    ],
)
def test_a_mistake_is_named_with_its_place(folder, change, message):
    with pytest.raises(InputError, match=message):
        read_experiment(folder(**change))


def test_only_declared_columns_become_settings(folder):
    batches = "batch,temperature_c,initial_moisture_wb,sugar_pct,final_mass_g\n"
    batches += "A,45,0.8,0,3\nB,45,0.8,5,2\n"
    assert read_experiment(folder(batches=batches)).settings == ("temperature",)
    (folder(batches=batches) / "experiment.toml").write_text('settings = ["sugar_pct"]')
    experiment = read_experiment(folder(batches=batches))
    assert experiment.conditions["setting_sugar_pct"].tolist() == [0, 5]
    assert "final_mass_g" in experiment.notes[0]


def test_a_twelve_hour_clock_passes_noon(folder):
    rows = "batch,piece,time,MR\nA,a,11:30,1\nA,a,12:30,0.5\nA,a,1:40,0.25\n"
    assert read_experiment(folder(weighings=rows))["weighing_time"][0].tolist() == [0, 3600, 7800]


def test_a_noisy_weighing_and_a_note_do_not_sink_an_experiment(folder):
    rows = [f"A,a,{minute},{2 + 8 * 0.99**minute}" for minute in range(0, 300, 20)]
    rows[4], rows[9:9] = "A,a,80,0.4", ["door opened,,,"]
    experiment = read_experiment(
        folder(weighings="\n".join(["batch,piece,time_min,mass_g", *rows]))
    )
    minutes = experiment["weighing_time"][0] / 60
    assert len(minutes) == 14
    np.testing.assert_allclose(experiment["moisture_ratio"][0], 0.99**minutes)
    assert "row 6" in experiment.notes[0] and "row 11" in experiment.notes[1]


def varieties(folder, rates):
    """Simulated: three batches of each variety, all at one temperature."""
    folder.mkdir()
    batches = pd.DataFrame(
        [(f"{v}{n}", 50, v) for v in rates for n in range(3)],
        columns=["batch", "temperature_c", "Variety"],
    )
    batches.to_csv(folder / "batches.csv", index=False)
    weighings = batches.merge(pd.DataFrame({"time_min": np.arange(0, 240, 20)}), how="cross")
    weighings["MR"] = np.exp(-weighings["Variety"].map(rates) * weighings["time_min"])
    weighings[["batch", "time_min", "MR"]].to_csv(folder / "weighings.csv", index=False)
    (folder / "experiment.toml").write_text('settings = ["variety"]')
    return read_experiment(folder)


def test_a_text_setting_tells_conditions_apart_and_reaches_a_saved_model(tmp_path):
    both = varieties(tmp_path / "both", {"Gala": 0.008, "Fuji": 0.016})
    assert set(both["condition"]) == {"50 C, variety=gala", "50 C, variety=fuji"}
    ml.save_model(train("moisture", both, "prior"), tmp_path / "model.safetensors")
    model = ml.load_model(tmp_path / "model.safetensors")
    for variety, rate, flag in (("FUJI", 0.016, ""), ("Gala", 0.008, ""), ("Cox", 0.0113, "=cox")):
        table = model.predict(varieties(tmp_path / variety, {variety: 1})).table
        expected = np.exp(-rate * table["time_s"] / 60)
        np.testing.assert_allclose(table["moisture_ratio"], expected, atol=0.03)
        assert table["outside"].str.endswith(flag).all() and table["outside"].any() == bool(flag)


def test_a_watch_takes_a_text_setting():
    further = {"variety": "setting_variety=gala", "belt": "setting_belt"}
    given = Conditions(settings={"Variety": "Fuji", "belt": "2"})
    experiment = found_pieces(given, "now", further).known
    names = ("setting_variety=gala", "setting_variety=fuji", "setting_belt")
    assert [experiment[name][0] for name in names] == [0, 1, 2]


def test_a_later_format_is_refused(folder):
    (folder() / "experiment.toml").write_text("format_version = 2")
    with pytest.raises(InputError, match="Upgrade"):
        read_experiment(folder())


def test_a_colorimeters_table_stands_in_for_photos(folder):
    pieces = "batch,piece,series,place,first_photo_min\nA,a,s,2,5\nA,b,s,1,5\nB,a,,,\n"
    table = "piece,time_min,L*,a*,b*\n1,0,60,10,30\n2,0,70,10,30\n2,30,67,14,30\n"
    experiment = read_experiment(folder(pieces=pieces, **{"features/s": table}))
    np.testing.assert_allclose(experiment["delta_e"], [[0, 5], [0, np.nan], [np.nan] * 2])
    np.testing.assert_allclose(experiment["frame_time"][0], [300, 2100])
    pieces, times = np.array([0, 0, 0, 1, 2]), np.array([299, 300, np.inf, 9999, 9999])
    assert experiment.latest_frame(pieces, times).tolist() == [-1, 0, 1, 0, -1]


def test_each_piece_gets_the_air_and_region_at_its_position(peel_lab):
    experiment, run = read_experiment(peel_lab), Run(peel_lab / "run")
    solved = experiment.select(batch="c1r01").data
    heights = run.trays["y"].sel(tray=solved["tray"].values).values
    air = run.sample(solved["x"], heights, solved["z"])
    np.testing.assert_allclose(solved["local_speed"], air["speed"], rtol=0.1)
    np.testing.assert_allclose(solved["local_temperature"], air["temperature"], atol=0.05)
    places = zip(*(solved[key].values for key in ("tray", "x", "z")), strict=True)
    assert solved["region"].values.tolist() == [run.region_at(t, x, z) for t, x, z in places]
    # The room is at 25 C, so at 50 C each place is a quarter further above it than at 45 C.
    hotter = experiment.select(batch="c5r01")["local_temperature"]
    np.testing.assert_allclose(hotter - 298.15, 1.25 * (solved["local_temperature"] - 298.15))


def test_photos_are_matched_to_their_pieces(cookie_lab):
    experiment = read_experiment(cookie_lab)
    truth = pd.read_csv(cookie_lab / "truth.csv").groupby(["batch", "piece"], sort=False).last()
    assert np.abs(experiment["delta_e"][:, -1] - truth["delta_e"]).max() < 2.5
    assert truth["delta_e"].std() > 5


def test_saved_features_and_gaps_give_what_the_photos_give(cookie_lab, tmp_path):
    lab = shutil.copytree(cookie_lab, tmp_path / "lab")
    whole = read_experiment(cookie_lab)
    first, second = list(whole.sources)[:2]
    options = whole.photos.model_dump(include={"grey_patch"})
    vision.measure(lab / "photos" / first, **options).save(lab / "features" / f"{first}.csv")
    shutil.rmtree(lab / "photos" / first)
    sorted((lab / "photos" / second).iterdir())[3].write_bytes(b"cut")
    for other in list(whole.sources)[2:]:
        shutil.rmtree(lab / "photos" / other)
    pieces = pd.read_csv(lab / "pieces.csv")
    pieces.assign(series=pieces["series"].where(pieces.index < 6)).to_csv(lab / "pieces.csv")
    changed = read_experiment(lab)
    np.testing.assert_allclose(changed["L_mean"][:3], whole["L_mean"][:3], atol=1e-5)
    np.testing.assert_allclose(changed["L_mean"][3:6, :-1], np.delete(whole["L_mean"][3:6], 3, 1))
    assert any("skipped" in note for note in changed.notes)


def test_the_command_lists_the_batches(cli, folder):
    done = cli("experiment", folder())
    assert done.returncode == 0 and "55 C, 0.5 m/s" in done.stdout
    assert cli("experiment", folder() / "nowhere").returncode == 2


def test_an_imported_run_gives_the_same_regions_and_air_to_a_model(builtin_run, folder, tmp_path):
    run = builtin_run("qhx1800-heated")
    cfd.export(run, tmp_path / "trays.csv", trays=True)
    cfd.import_results(tmp_path / "trays.csv", "qhx1800-heated", tmp_path / "imported")
    lab = folder(pieces="batch,piece,tray,x_mm,z_mm\nA,a,1,-200,50\nA,b,6,0,0\nB,a,12,90,-100\n")
    found = []
    for source in (run.folder, "imported"):
        (lab / "experiment.toml").write_text(f"run = '{source}'")
        found.append(read_experiment(lab))
    for name in ("region", "local_speed", "local_temperature"):
        np.testing.assert_allclose(found[1][name], found[0][name], rtol=1e-5)
    assert train("moisture", found[1], "prior").inputs[-1] == "region"


def test_places_are_refused_when_something_unlisted_could_shift_them(cookie_lab, folder, tmp_path):
    shutil.copytree(next((cookie_lab / "photos").iterdir()), tmp_path / "photos" / "A")
    with pytest.raises(InputError, match="2 are listed, so their places are in doubt"):
        read_experiment(folder(pieces="batch,piece,place\nA,a,1\nA,b,2\nB,a,\n"))
