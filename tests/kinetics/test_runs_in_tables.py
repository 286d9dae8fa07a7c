"""Where one run ends and the next begins, and which runs are replicates."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from drysim import InputError, kinetics
from drysim.kinetics.grouping import group_curves

MINUTES = np.arange(0, 401, 10)
DAYS = np.array([1440 * day + 150 * step for day in range(3) for step in range(4)])


def ratio(minutes=MINUTES, k=0.008):
    return np.exp(-k * minutes)


def mass(minutes=MINUTES, k=0.008):
    return 6 + 24 * ratio(minutes, k)


def clock(minutes, form="%H:%M"):
    return (pd.Timestamp("2026-05-08 08:15") + pd.to_timedelta(minutes, "min")).strftime(form)


def one_curve(table, minutes=MINUTES, k=0.008, **options):
    (curve,) = kinetics.read_curves(table, dry_mass_g=6, **options)
    assert curve.time / 60 == pytest.approx(minutes)
    assert curve.moisture_ratio == pytest.approx(ratio(minutes, k), abs=1e-4)
    return curve


def workbook(path, **sheets):
    book = Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path


@pytest.mark.parametrize("reading", [0, 0.4, 75])
@pytest.mark.parametrize("rows", [[4], [4, 5], [12, 13]])
def test_a_lifted_pan_on_a_clock_does_not_start_another_run(rows, reading):
    weighed = mass()
    weighed[rows] = reading
    table = pd.DataFrame({"Time": clock(MINUTES), "Mass (g)": weighed})
    assert "left out" in " ".join(one_curve(table, np.delete(MINUTES, rows)).notes)


@pytest.mark.parametrize("k", [0.002, 0.008, 0.05])
def test_a_fresh_sample_on_a_clock_does(k):
    times = clock(np.r_[MINUTES, 420 + MINUTES])
    table = pd.DataFrame({"Time": times, "Mass (g)": np.tile(mass(k=k), 2)})
    assert [len(curve.time) for curve in kinetics.read_curves(table)] == [len(MINUTES)] * 2


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Day", [f"Day {1 + minute // 1440}" for minute in DAYS]),
        ("Drying day", 1 + DAYS // 1440),
        ("Day", clock(DAYS, "%A")),
        ("Date", clock(DAYS, "%d %B")),
        ("Date", clock(DAYS, "%d/%m")),
        ("Datum", clock(DAYS, "%d.%m.")),
    ],
)
def test_a_run_over_several_days(header, cells):
    table = pd.DataFrame({header: cells, "Time": clock(DAYS), "Mass (g)": mass(DAYS, 7e-4)})
    one_curve(table, DAYS, 7e-4)


def test_parts_of_one_run_are_not_taken_for_runs(tmp_path):
    days = {"Giorno": clock(DAYS, "g%dx"), "Time": clock(DAYS), "Mass (g)": mass(DAYS, 7e-4)}
    rows = [*zip(MINUTES.tolist(), mass(), strict=True)]
    halves = {"one": [("t (min)", "m (g)"), *rows[:9]], "two": [("t (min)", "m (g)"), *rows[9:]]}
    for table in pd.DataFrame(days), workbook(tmp_path / "halves.xlsx", **halves):
        with pytest.raises(InputError, match="parts of one run"):
            kinetics.read_curves(table)


@pytest.mark.parametrize(
    "columns",
    [
        {"Hours": MINUTES // 60, "Minutes": MINUTES % 60},
        {"Time": [f"{m // 60} h {m % 60} min".removeprefix("0 h ") for m in MINUTES]},
        {"Time": clock(MINUTES, "%I.%M %p")},
        {"Tiempo de secado (min)": MINUTES},
        {"Dehydration period (h)": MINUTES / 60},
        {"Δt (min)": np.diff(MINUTES, prepend=0)},
    ],
    ids=lambda columns: next(iter(columns)),
)
def test_more_ways_to_write_the_time(columns):
    one_curve(pd.DataFrame(columns | {"Mass (g)": mass()}))


def test_intervals_that_are_headed_as_times_are_asked_about():
    minutes = np.array([0, 10, 20, 30, 50, 70, 90, 130, 170, 210])
    table = pd.DataFrame({"Time (min)": np.diff(minutes, prepend=0), "Mass (g)": mass(minutes)})
    with pytest.raises(InputError, match="row above") as refusal:
        kinetics.read_curves(table)
    one_curve(table, minutes, **refusal.value.options)


@pytest.mark.parametrize(
    "columns",
    [
        {"Tare (g)": 3, "Tared weight (g)": mass()},
        {"Tare (g)": 3, "Mass less tare (g)": mass()},
        {"Mass (g)": mass(), "Mass (kg)": mass() / 1000, "% mass": mass() / 0.3},
        {"Mass (g)": mass(), "Mass, Page (g)": mass(k=0.009)},
    ],
    ids=lambda columns: [*columns][-1],
)
def test_net_and_derived_columns(columns):
    one_curve(pd.DataFrame({"t (min)": MINUTES} | columns))


def test_a_weight_loss_that_is_formatted_in_percent(tmp_path):
    rows = [("t (min)", "Weight loss (%)"), *zip(MINUTES.tolist(), 1 - mass() / 30, strict=True)]
    one_curve(workbook(tmp_path / "loss.xlsx", loss=rows), initial_mass_g=30)


@pytest.mark.parametrize(
    ("titles", "treatments"),
    [
        ([["Shade"], ["Kiln"], ["Tunnel"]], 3),
        ([["Dip:", "none"], ["Dip:", "citric acid"], ["Dip:", "none"]], 2),
        ([["Infrared (W)", watts] for watts in (250, 500, 750)], 3),
        ([["Date", f"2026-05-0{day}"] for day in (4, 5, 6)], 1),
        ([["Dry mass (g)", grams] for grams in (6, 6.01, 5.99)], 1),
    ],
)
def test_titles_tell_numbered_sheets_apart(tmp_path, titles, treatments):
    rows = [("t (min)", "Mass (g)"), *zip(MINUTES.tolist(), mass(), strict=True)]
    sheets = {f"Sheet{n}": [["Quince"], title, *rows] for n, title in enumerate(titles, 1)}
    curves = kinetics.read_curves(workbook(tmp_path / "runs.xlsx", **sheets))
    assert (len(curves), len(group_curves(curves))) == (3, treatments)


@pytest.mark.parametrize(("levels", "treatments"), [("aba", 1), ("aabb", 2)])
def test_what_one_numbered_replicate_alone_has_is_no_treatment(levels, treatments):
    table = pd.concat(
        pd.DataFrame({"Replicate": number, "Dip": level, "t (min)": MINUTES, "MR": ratio()})
        for number, level in enumerate(levels, 1)
    )
    assert len(group_curves(kinetics.read_curves(table))) == treatments


def test_headers_of_several_rows_under_a_merged_time(tmp_path):
    masses = [mass(k=k) for k in (0.004, 0.0041, 0.008, 0.0081)]
    rows = [*zip(MINUTES.tolist(), *masses, strict=True)]
    top = [("Time (min)", "Mass (g)"), (None, "Raw", None, "Steamed"), (None, *["R1", "R2"] * 2)]
    curves = kinetics.read_curves(workbook(tmp_path / "a.xlsx", a=top + rows))
    assert [len(each.curves) for each in group_curves(curves)] == [2, 2]
    top = [("Time (min)", "45 °C", None, "65 °C"), (None, *["Mass (g)", "MR"] * 2)]
    rows = [*zip(MINUTES.tolist(), masses[0], ratio(k=0.004), masses[2], ratio(), strict=True)]
    curves = kinetics.read_curves(workbook(tmp_path / "b.xlsx", b=top + rows))
    assert [c.mean_conditions["temperature"] for c in curves] == pytest.approx([318.15, 338.15])


def test_stacked_isotherm_branches_are_not_pooled(tmp_path):
    activity = np.linspace(0.1, 0.8, 8)
    text = ""
    for title, level in ("Adsorption at 30 °C", 0.1), ("Desorption at 30 °C", 0.13):
        table = {"aw": activity, "moisture_db": level * (activity / (1 - activity)) ** 0.5}
        text += f"{title}\n{pd.DataFrame(table).to_csv(index=False)}\n"
    (tmp_path / "sorption.csv").write_text(text, encoding="utf-8")
    found = kinetics.read_isotherms(tmp_path / "sorption.csv")
    assert [(each.branch, each.temperature) for each in found] == [
        ("adsorption", 303.15),
        ("desorption", 303.15),
    ]
    assert [each.best.moisture(0.5) for each in found] == pytest.approx([0.1, 0.13], rel=0.02)


@pytest.mark.parametrize("header", ["Netto (g)", "Peso neto (g)", "Mass w/o dish (g)"])
def test_net_in_other_words(header):
    one_curve(pd.DataFrame({"t (min)": MINUTES, "Tare (g)": 2, header: mass()}))


def test_any_unknown_word_beside_a_tare_is_asked_about():
    with pytest.raises(InputError, match="may or may not include"):
        kinetics.read_curves(pd.DataFrame({"t (min)": MINUTES, "Tare (g)": 2, "Fig (g)": mass()}))


@pytest.mark.parametrize(("row", "shown"), [(0, "00:00:00"), (0, "02:41:07"), (-1, "23:59:59")])
def test_a_glitch_at_either_end_of_a_clock_is_left_out(row, shown):
    times = [*clock(MINUTES, "%H:%M:%S")]
    times[row] = shown
    table = pd.DataFrame({"Time": times, "Mass (g)": mass()})
    assert "left out" in " ".join(one_curve(table, MINUTES[:-1]).notes)


def test_a_night_before_the_last_weighing_is_kept():
    minutes = np.append(MINUTES, 1400)
    one_curve(pd.DataFrame({"Time": clock(minutes), "Mass (g)": mass(minutes)}), minutes)


RIPPLE = np.random.default_rng(0).normal(0, 4, (4, len(MINUTES)))
STEP = np.where(MINUTES < 150, 700, 250)


@pytest.mark.parametrize(
    ("header", "settings", "sizes"),
    [
        ("Power (W)", RIPPLE + np.c_[[700, 350, 700, 350]], [2, 2]),
        ("Power (W)", RIPPLE + 700, [4]),
        ("Power (W)", [STEP, STEP[::-1]] * 2, [2, 2]),
        ("Lamp", [np.where(MINUTES % 40 < 20, "on", "off"), "on"] * 2, [2, 2]),
        ("Core colour", RIPPLE + 60 - MINUTES / 10, [4]),
        ("Treatment", [1, 2, 1, 2], [2, 2]),
        ("Group", ["raw", "dipped"] * 2, [2, 2]),
        ("Operator", ["JK", "LM"] * 2, [4]),
    ],
)
def test_a_setting_tells_runs_apart_also_if_it_moves(header, settings, sizes):
    table = pd.concat(
        pd.DataFrame({"Run": run, header: setting, "t (min)": MINUTES, "MR": ratio()})
        for run, setting in enumerate(settings, 1)
    )
    assert [len(each.curves) for each in group_curves(kinetics.read_curves(table))] == sizes


@pytest.mark.parametrize(
    ("stem", "slower", "count"), [("Variety", 1, 2), ("US", 3, 2), ("US", 1.2, 1)]
)
def test_numbers_in_names_count_replicates_only_if_they_may(stem, slower, count):
    ratios = {f"MR {stem} 1": ratio(), f"MR {stem} 2": ratio(k=0.008 / slower)}
    curves = kinetics.read_curves(pd.DataFrame({"t (min)": MINUTES} | ratios))
    assert len(group_curves(curves)) == count
