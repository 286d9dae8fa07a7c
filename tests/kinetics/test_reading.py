import numpy as np
import pytest
from openpyxl import Workbook

from drysim import InputError, kinetics
from drysim.kinetics.grouping import group_curves

SECONDS, RATIO = [0, 1800, 3600, 7200], [1, 0.75, 0.5, 0.25]
MINUTES, MASS = "0 30 60 120", "10 8 6 4"  # with 2 g dry


@pytest.fixture
def read(tmp_path):
    """Read a table given as columns of space-separated cells; ~ is a space and _ an empty cell."""

    def read(columns, above="", **options):
        rows = [columns, *zip(*map(str.split, columns.values()), strict=True)]
        lines = [",".join("" if c == "_" else c.replace("~", " ") for c in row) for row in rows]
        (tmp_path / "run.csv").write_text(above + "\n".join(lines), encoding="utf-8")
        return kinetics.read_curves(tmp_path / "run.csv", **options)

    return read


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"mass_g": MASS}, {"dry_mass_g": 2}),
        ({"Weight (kg)": ".01 .008 .006 .004"}, {"dry_mass_g": "2"}),
        ({"Weight (g)": MASS}, {"initial_moisture_wb": 0.8}),
        ({"mass_g": MASS, "initial moisture (% w.b.)": "80 _ _ _"}, {}),
        ({"mass_g": "15 13 11 9", "tare_g": "5 5 5 5", "dry_mass_mg": "_ _ _ 2000"}, {}),
        ({"Sample + tray (g)": "15 13 11 9"}, {"tare_g": 5, "initial_moisture_db": 4}),
        (
            {"gross_mass_g": "15 13 11 9", "tare_g": "5 5 5 5", "net_mass_g": MASS},
            {"dry_mass_g": 2},
        ),
        ({"mass_g": MASS, "weight loss (g)": "0 2 4 6"}, {"dry_mass_g": 2}),
        (
            {"Tray + sample (g)": "15 13 11 9", "Tray (g)": "5 5 5 5", "Weight (g)": MASS},
            {"dry_mass_g": 2},
        ),
        ({"Mass at time t (g)": MASS, "moisture_wb": ".8 _ _ _"}, {}),
        ({"moisture_db": "4 3 2 1", "moisture_db_sd": ".1 .1 .1 .1"}, {}),
        ({"MC (% d.b.)": "400 300 200 100"}, {}),
        ({"X (kg water/kg dry matter)": "4 3 2 1"}, {}),
        ({"Moisture (% wet basis)": "80 75 66.666667 50"}, {}),
        ({"moisture_wb": ".8 .75 .66666667 .5"}, {}),
        ({"Feuchte": "4 3 2 1"}, {"basis": "db"}),
        (
            {"peso_g": MASS, "seco": "2 2 2 2"},
            {"values": "peso_g", "basis": "mass", "dry_mass_g": "seco"},
        ),
        ({"MR": "1 .75 .5 .25", "ln MR": "0 -.29 -.69 -1.39"}, {"initial_moisture_db": 4}),
    ],
)
def test_every_way_to_give_moisture(read, columns, options):
    (curve,) = read({"time_min": MINUTES, **columns}, **options)
    assert curve.moisture_ratio == pytest.approx(RATIO)
    assert curve.initial_moisture_db == pytest.approx(4)


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"Time (h)": "0 .5 1 2"}, {}),
        ({"minutes": MINUTES}, {}),
        ({"time_min": MINUTES, "time_h": "0 .5 1 2"}, {}),
        ({"Day": "1 1 2 2", "Time": "23:00 23:30 00:00 01:00"}, {}),
        ({"Day": "1 1 2 2", "time_min": MINUTES}, {}),
        ({"Zeit": MINUTES}, {"time": "zeit", "time_unit": "min"}),
        ({"Time": "9:15 9:45 10:15 11:15"}, {}),
        ({"Time": "11:30~AM 12:00~PM 12:30~PM 1:30~PM"}, {}),
        ({"Time": "23:00 23:30 00:00 01:00"}, {}),
        ({"Time (mm:ss)": "0:00 30:00 60:00 120:00"}, {}),
        ({"Time": "9:15 9:45 10:15 11:15", "Elapsed (min)": MINUTES}, {}),
        ({"Date": "01/02/2024 _ 02/02/2024 _", "Time": "23:00 23:30 00:00 01:00"}, {}),
        ({"when": "2/1/24~23:00 2/1/24~23:30 2/2/24~0:00 2/2/24~1:00"}, {}),
        ({"timestamp_s": "1700000000 1700001800 1700003600 1700007200"}, {}),
    ],
)
def test_every_way_to_give_time(read, columns, options):
    (curve,) = read({**columns, "MR": "1 .75 .5 .25"}, **options)
    assert curve.time == pytest.approx(SECONDS)


def test_a_clock_that_steps_back_is_a_new_day_or_a_row_out_of_order(read):
    (overnight,) = read({"Time": "9:00 13:00 17:00 8:00 12:00", "MR": "1 .8 .6 .3 .2"})
    (shuffled,) = read({"Time": "9:00 13:00 17:00 8:00 12:00", "MR": ".9 .5 .2 1 .6"})
    assert (overnight.time / 3600).tolist() == [0, 4, 8, 23, 27]
    assert (shuffled.time / 3600).tolist() == [0, 1, 4, 5, 9]


def test_unsorted_repeated_and_empty_rows(read):
    (curve,) = read({"time_min": "60 0 120 90 60 30", "moisture_db": "2 4 1 _ 2.2 3"})
    assert (curve.time / 60).tolist() == [0, 30, 60, 60, 120]
    assert curve.moisture_ratio.tolist() == [1, 0.75, 0.5, 0.55, 0.25]


@pytest.mark.parametrize("n", [0.8, 1.0, 1.3])
def test_a_missing_start_is_extrapolated_not_taken_from_the_first_row(read, n):
    minutes = np.arange(20, 400, 20)
    moisture = " ".join(map(str, 5 * np.exp(-((minutes / 100) ** n))))
    (curve,) = read({"time_min": " ".join(map(str, minutes)), "moisture_db": moisture})
    assert curve.initial_moisture_db == pytest.approx(5, rel=1e-4)
    assert "extrapolated" in curve.notes[-1]


def test_mass_alone_stays_a_mass_ratio(read):
    (curve,) = read({"time_min": MINUTES, "mass_g": MASS})
    assert curve.is_mass_ratio
    assert curve.moisture_ratio == pytest.approx([1, 0.8, 0.6, 0.4])


def test_the_public_ratio_is_m_over_m0_and_the_fitted_one_takes_off_equilibrium(read):
    (curve,) = read({"time_min": MINUTES, "moisture_db": "4 3 2 1"}, equilibrium_moisture_db=1)
    assert curve.moisture_ratio == pytest.approx(RATIO)
    assert curve.fitted_ratio == pytest.approx([1, 2 / 3, 1 / 3, 0])


def test_conditions_from_columns_titles_and_options(read):
    columns = {"time_min": MINUTES, "MR": "1 .7 .5 .2", "Air temp (°F)": "122 _ 158 _"}
    columns |= {"surface_temp_c": "20 30 35 40", "RH (%)": "20 20 20 20"}
    (curve,) = read(columns, above="Thickness (cm),0.5\n", speed_m_s=2)
    assert curve.conditions["temperature"] == pytest.approx([323.15, 323.15, 343.15, 343.15])
    assert curve.changing == ("temperature",)
    assert [curve.conditions[k] for k in ("humidity", "thickness", "speed")] == [0.2, 0.005, 2]


TWO = {"time_min": "0 30 60 0 30 60", "MR": "1 .7 .5 1 .6 .4"}
WIDE = {"time_min": "0 30 60"}


@pytest.mark.parametrize(
    ("columns", "replicates", "products"),
    [
        ({**TWO, "sample": "A1 A1 A1 A2 A2 A2"}, [2], 1),
        ({**TWO, "replicate": "x _ _ y _ _"}, [2], 1),
        (TWO, [2], 1),
        ({**TWO, "Power (W)": "180 180 180 360 360 360"}, [1, 1], 2),
        ({**TWO, "amostra": "figo _ _ pera _ _"}, [1, 1], 2),
        ({**TWO, "heater": "on off on on on off"}, [2], 1),
        ({**TWO, "sample": "1 1 1 2 2 2", "initial_mass_g": "9 9 9 8 8 8"}, [2], 1),
        ({**TWO, "temperature_c": "50 50 50 70 70 70", "dial": "3 3 3 5 5 5"}, [1, 1], 1),
        ({**TWO, "sample": "x7 _ _ q9 _ _", "replicate": "1 _ _ 2 _ _"}, [2], 1),
        ({**TWO, "id": "1 2 3 4 5 6"}, [2], 1),
        ({**TWO, "sample": "raw raw raw blanched blanched blanched"}, [1, 1], 2),
        ({**TWO, "temperature_c": "50 50 50 70 70 70"}, [1, 1], 1),
        ({**TWO, "temperature_c": "50 50 50 70 70 70", "rep": "1 1 1 1 1 1"}, [1, 1], 1),
        ({**TWO, "temperature_c": "50 50 50 70 70 70", "variety": "a a a b b b"}, [1, 1], 2),
        (
            {"time_min": "0 0 30 30 60 60", "temp_c": "50 70 50 70 50 70", "MR": "1 1 .7 .6 .5 .4"},
            [1, 1],
            1,
        ),
        ({**WIDE, "MR rep1": "1 .7 .5", "MR rep2": "1 .6 .4"}, [2], 1),
        ({**WIDE, "MR_50C": "1 .7 .5", "MR_70C": "1 .6 .4"}, [1, 1], 1),
        ({**WIDE, "MR_50C_1": "1 .7 .5", "MR_50C_2": "1 .6 .4"}, [2], 1),
        ({**WIDE, "MR 50": "1 .7 .5", "MR 70": "1 .6 .4"}, [1, 1], 2),
        ({**WIDE, "apple (g)": "10 7 5", "pear (g)": "10 6 4"}, [1, 1], 2),
        (
            {
                **WIDE,
                "MR 1": "1 .7 .5",
                "time_h": "0 .5 1",
                "MR 2": "1 .6 .4",
                "MR mean": "1 .65 .45",
            },
            [2],
            1,
        ),
    ],
)
def test_long_and_wide_tables_group_into_replicates_and_products(
    read, columns, replicates, products
):
    curves = read(columns)
    treatments = group_curves(curves)
    assert [curve.time.tolist() for curve in curves] == [[0, 1800, 3600]] * 2
    assert [curve.moisture_ratio[1] for curve in curves] == pytest.approx([0.7, 0.6])
    assert [len(treatment.curves) for treatment in treatments] == replicates
    assert len({treatment.product for treatment in treatments}) == products


def test_an_early_step_in_temperature_is_one_run(read):
    columns = {
        "time_min": "0 10 20 30 200 400",
        "MR": "1 .9 .8 .7 .3 .1",
        "temp_c": "70 _ _ 50 _ _",
    }
    (curve,) = read(columns)
    assert curve.changing == ("temperature",)


def test_products_are_told_apart_by_what_headers_say_besides_conditions(read):
    names = [f"MR {food}_{celsius}C" for food in ("fig", "pear") for celsius in (50, 70)]
    treatments = group_curves(read({**WIDE, **dict.fromkeys(names, "1 .7 .5")}))
    assert sorted(treatment.product for treatment in treatments) == ["fig", "fig", "pear", "pear"]


def test_a_weighing_far_off_the_curve_is_pointed_out(read):
    columns = {"time_min": "0 10 20 30 40 50 60 70", "MR": "1 .8 .64 .15 .41 .33 .26 .21"}
    assert "the weighing at 30 min" in " ".join(kinetics.analyse(read(columns)).notes)


def test_a_tray_above_the_header_is_the_tare(read):
    columns = {"time_min": MINUTES, "Weight (g)": "22 20 18 16"}
    (curve,) = read(columns, above="Tray (g),12\n", dry_mass_g=2)
    assert curve.moisture_ratio == pytest.approx(RATIO)


@pytest.mark.parametrize("floor", [0, 0.2])
def test_a_curve_that_levels_off_high_is_pointed_out(read, floor):
    minutes = np.arange(0, 400, 25)
    ratio = floor + (1 - floor) * np.exp(-((minutes / 70) ** 1.8))
    columns = {"time_min": " ".join(map(str, minutes)), "MR": " ".join(f"{r:.4f}" for r in ratio)}
    assert ("check the tare" in " ".join(kinetics.analyse(read(columns)).notes)) == bool(floor)


def test_sheets_name_their_conditions_and_notes_are_left_out(tmp_path):
    book = Workbook()
    book.active.append(["operator", "ovens"])
    book.active.append(["Ann", 2])
    for name in ("50 °C", "70C"):
        sheet = book.create_sheet(name)
        for row in [("Time (min)", "MR 1", "MR 2"), (0, 1, 1), (30, 0.7, 0.6), (60, 0.5, 0.4)]:
            sheet.append(row)
    book.save(tmp_path / "runs.xlsx")
    treatments = group_curves(kinetics.read_curves(tmp_path / "runs.xlsx"))
    assert [(len(t.curves), t.mean_condition("temperature")) for t in treatments] == [
        (2, 323.15),
        (2, 343.15),
    ]
    assert len(kinetics.read_curves(tmp_path / "runs.xlsx", sheets="70c")) == 2


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"time": MINUTES, "mass_g": MASS}, {}, "'time' has no unit"),
        ({"time_h": MINUTES, "mass_g": MASS}, {"time_unit": "min"}, "headed as h, not min"),
        ({"Aika": MINUTES, "mass_g": MASS}, {}, "(?s)--time.*Aika +mass_g"),
        ({"time_min": MINUTES, "moisture (%)": "80 70 60 50"}, {}, "--basis"),
        ({"time_min": MINUTES, "MR": "100 75 50 25"}, {}, "row 2.*in percent, say so with --unit"),
        (
            {"time_min": MINUTES, "time_h": "0 2 3 4", "mass_g": MASS},
            {},
            "different times",
        ),
        ({"day": "1 1 2 2", "time_h": "0 8 0 8", "mass_g": MASS}, {}, "again on each day"),
        ({"time_min": MINUTES, "mass_g": "10 0 6 4"}, {}, "row 3.*pan is lifted"),
        ({"time_min": "0 _ 60 120", "mass_g": MASS}, {}, "row 3.*gives no time"),
        ({"time_min": MINUTES, "mass_g": "4 6 8 10"}, {}, "do not fall"),
        ({"time_min": MINUTES, "mass_g": MASS}, {"dry_mass_g": 6}, "below bone dry"),
        ({"time_min": MINUTES, "mass_g": MASS}, {"tare_g": 5}, "tare"),
        ({"time_min": MINUTES, "mass": MASS}, {"dry_mass_g": 2}, "'mass' has no unit"),
        ({"time_min": MINUTES, "mass_g": MASS}, {"initial_moisture_wb": 80}, "80 % is 0.8"),
        ({"time_min": MINUTES, "mass_g": MASS, "temp": "140 140 140 140"}, {}, "has no unit"),
        ({"time_min": MINUTES, "mass_g": MASS, "thickness": "5 5 5 5"}, {}, "has no unit"),
        ({"time_min": MINUTES, "mass_g": MASS, "sample": "a a a b"}, {}, "'b'.*fewer than 3"),
        ({"time_min": MINUTES, "mass_g": MASS}, {"drymass_g": 2}, "Did you mean 'dry_mass_g'"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(read, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(columns, **options)
