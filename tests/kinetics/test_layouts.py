"""Tables as labs keep them. Each holds a curve that is known, and must give that one or ask."""

import shlex
import zipfile

import numpy as np
import pandas as pd
import pytest

from drysim import InputError, TableSource, kinetics
from drysim.kinetics.grouping import group_curves

MINUTES = np.arange(0, 301, 25)
RATIO, SLOW = np.exp(-0.012 * MINUTES), np.exp(-0.005 * MINUTES)
MASS = 8 + 32 * RATIO  # 8 g dry
BASE = {"time_min": MINUTES, "mass_g": MASS}


def table(columns, above="", **options):
    return above + pd.DataFrame(columns).to_csv(index=False, float_format="%.7g", **options)


def with_line(text, number, line):
    lines = text.splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


def clock(start, minutes=MINUTES, form="%H:%M"):
    return (pd.Timestamp(start) + pd.to_timedelta(minutes, "min")).strftime(form)


def stacked(**runs):
    return pd.concat(pd.DataFrame({"sample": name} | run) for name, run in runs.items())


@pytest.fixture
def read(tmp_path):
    def read(text, encode="utf-8", **options):
        (tmp_path / "run.csv").write_bytes(text.encode(encode))
        return kinetics.read_curves(tmp_path / "run.csv", **options)

    return read


def check(curve, ratio=RATIO, minutes=MINUTES):
    assert curve.time / 60 == pytest.approx(minutes, abs=1e-3)
    assert curve.moisture_ratio == pytest.approx(ratio, abs=2e-3)


GRAMS = (200 + 1000 * RATIO).round()
DRY = {"dry_mass_g": 8}
READABLE = {
    "hour of the day": (table({"time_h": 8 + MINUTES / 60, "MR": RATIO}), {}),
    "hour of the day, mass": (
        table({"time_h": 8 + MINUTES / 60, "mass_g": MASS}),
        DRY | {"start": 8},
    ),
    "12-hour clock": (table({"Time": clock("10:40", form="%-I:%M"), "MR": RATIO}), {}),
    "12-hour clock, midnight": (table({"Time": clock("22:40", form="%I:%M"), "MR": RATIO}), {}),
    "12-hour clock, date": (
        table({"At": clock("2026-03-02 10:40", form="%d.%m.%Y %I:%M"), "MR": RATIO}),
        {},
    ),
    "am and pm once": (
        table({"Time": ["10:40 am", *clock("10:40", form="%I:%M")[1:]], "MR": RATIO}),
        {},
    ),
    "a clock headed min": (table({"Time (min)": clock("9:00", form="%Hh%M"), "MR": RATIO}), {}),
    "a sample for each row": (
        table({"time_min": MINUTES, "mass_g": MASS * (1 + SLOW), "dry_mass_g": 8 * (1 + SLOW)}),
        {},
    ),
    "g per 100 g": (table({"time_min": MINUTES, "X (g/100 g DM)": 400 * RATIO}), {}),
    "newest first": (table({"Time": clock("22:00")[::-1], "MR": RATIO[::-1]}), {}),
    "intervals": (table({"Interval (min)": np.diff(MINUTES, prepend=0), "MR": RATIO}), {}),
    "net beside tray": (table({"t (min)": MINUTES, "Dish (g)": 5, "Net weight (g)": MASS}), DRY),
    "net by its gap": (
        table({"t (min)": MINUTES, "Lettura (g)": MASS + 5, "Massa (g)": MASS}, "Tara = 5 g\n"),
        DRY,
    ),
    "tare in a title": (table(BASE | {"mass_g": MASS + 3.5}, "Pear 2,Tare = 3.5 g\n"), DRY),
    "constants in one cell": (
        table(BASE | {"mass_g": MASS + 3}, '"tare: 3 g; dry mass 8 g"\n'),
        {},
    ),
    "constants below labels": (
        table(BASE | {"mass_g": MASS + 3}, "Tare (g),Dry mass (g)\n3,8\n\n"),
        {},
    ),
    "constant below the table": (table(BASE) + "Dry mass (g),8\n", {}),
    "gross dry mass": (
        table(BASE | {"mass_g": MASS + 3, "tare_g": 3, "Dry mass + dish (g)": 11}),
        {},
    ),
    "loss in percent": (
        table({"time_min": MINUTES, "Weight loss (%)": 100 - 2.5 * MASS}),
        {"initial_moisture_wb": 0.8},
    ),
    "loss in grams": (
        table({"time_min": MINUTES, "Mass lost (g)": 40 - MASS}),
        DRY | {"initial_mass_g": 40},
    ),
    "loss, no row at 0": (
        table({"time_min": MINUTES[1:], "Loss (g)": 40 - MASS[1:]}, "Initial mass (g),40\n"),
        DRY,
    ),
    "initial mass": (
        table({"time_min": MINUTES[1:], "mass_g": MASS[1:] + 2}),
        DRY | {"initial_mass_g": 40, "tare_g": 2},
    ),
    "no unit of mass": (table({"dry.weight": 8, "time_min": MINUTES, "fresh.weight": MASS}), {}),
    "a unit by option": (
        table({"t": MINUTES, "w": MASS}),
        DRY | {"values": "B", "units": {1: "min", "w": "g"}},
    ),
    "headers by option": (
        table(BASE, header=False),
        DRY | {"headers": {"A": "time_min", 2: "mass_g"}},
    ),
    "no header": (
        table(BASE, "a,b\n", header=False),
        {
            "header_row": 0,
            "time": 1,
            "time_unit": "min",
            "values": 2,
            "basis": "mass",
            "initial_moisture_db": 4,
        },
    ),
    "header row": (table(BASE, "time_h,MR\n1,1\n2,0.5\n"), DRY | {"header_row": 4}),
    "range": (
        table({"time_h": 1, "MR": 1} | BASE, "1,2,3,4\n") + "0,0,400,1",
        DRY | {"cell_range": "C2:D15"},
    ),
    "window": (table(BASE) + "325,40\n350,30\n375,25\n400,22\n", DRY | {"to_min": 300}),
    "start by the clock": (
        "Time,mass_g\n8:20,0\n8:40,0\n" + table({"t": clock("9:00"), "m": MASS}, header=False),
        DRY | {"start": "9:00"},
    ),
    "logger": (
        table(
            {
                "a": clock("2026-03-02 08:00", form="%Y-%m-%d %H:%M:%S"),
                "b": range(13),
                "c": 48,
                "d": MASS,
            },
            "TOA5,rig,CR300,7\nTIMESTAMP,RECORD,AirTC_Avg,Mass_Avg\nTS,RN,Deg C,g\n,,Avg,Smp\n",
            header=False,
        ),
        DRY,
    ),
    "plus or minus": (
        table({"Time (min)": MINUTES, "MR": [f"{r:.3f} ± 0.02a" for r in RATIO]}),
        {},
    ),
    "thousands": (
        table(
            {"time_min": MINUTES, "mass_g": [f"{g:,.0f}".replace(",", ".") for g in GRAMS]}, sep=";"
        ),
        {"dry_mass_g": 200},
    ),
    "another time beside it": (table(BASE | {"soak time (min)": 5}), DRY),
}


@pytest.mark.parametrize("name", READABLE)
def test_one_curve(read, name):
    text, options = READABLE[name]
    (curve,) = read(text, **options)
    check(curve)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_as_excel_saves_text(read, encoding):
    text = table(BASE | {"Oven T (°F)": 122}, sep="\t", lineterminator="\r\n")
    (curve,) = read(text, encoding, **DRY)
    check(curve)
    assert curve.conditions == pytest.approx({"temperature": 323.15})


def test_an_opendocument_workbook(tmp_path):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string" office:string-value="{value}"/>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = [("time_min", "MR"), *zip(MINUTES, RATIO, strict=True)]
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "run.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="a">{body}</table:table>')
    check(*kinetics.read_curves(tmp_path / "run.ods"))


def test_a_dataframe_with_or_without_an_index():
    frame = pd.DataFrame(
        {"when": pd.Timestamp("2026-03-02") + pd.to_timedelta(MINUTES, "min"), "MR": RATIO}
    )
    for source in (
        frame,
        frame.set_index("when"),
        TableSource(frame, headers={"MR": "moisture ratio"}),
    ):
        check(*kinetics.read_curves(source))
    bare = pd.DataFrame(np.c_[MINUTES, RATIO])
    check(*kinetics.read_curves(bare, time=1, time_unit="min", values=2, basis="ratio"))


@pytest.mark.parametrize(
    ("header", "value", "options", "condition"),
    [
        ("Half thickness (mm)", 3, {}, {"thickness": 0.006}),
        ("semi-thickness_cm", 0.3, {}, {"thickness": 0.006}),
        ("Thickness/2 (mm)", 3, {}, {"thickness": 0.006}),
        ("Humidity (g/kg)", 12, {}, {}),
        ("Air speed (ft/s)", 5, {}, {"speed": 1.524}),
        ("Anemometer (ft/s)", 5, {"speed_m_s": "C"}, {"speed": 1.524}),
        ("Oven (°F)", 122, {"temperature_c": "C"}, {"temperature": 323.15}),
        ("Core temperature (C)", 30, {}, {}),
    ],
)
def test_every_word_and_a_stated_unit_count(read, header, value, options, condition):
    (curve,) = read(table(BASE | {header: value}), **options)
    assert curve.conditions == pytest.approx(condition)


def test_a_twelve_hour_clock_on_two_days(read):
    clock = {
        "Date": ["2026-03-02"] * 4 + ["2026-03-03"] * 3,
        "Time": ["9:00", "11:00", "1:00", "3:00", "9:00", "11:00", "1:00"],
    }
    (curve,) = read(table(clock | {"MR": RATIO[:7]}))
    assert (curve.time / 3600).tolist() == [0, 2, 4, 6, 24, 26, 28]


def test_a_row_above_the_samples_tells_them_apart(read):
    wide = {"time_min": MINUTES, "MR 1": RATIO, "MR 2": RATIO, "MR 3": SLOW, "MR 4": SLOW}
    treatments = group_curves(read(table(wide, "Power (W),600,600,200,200\nT (C),50,50,50,50\n")))
    assert [(each.name, len(each.curves)) for each in treatments] == [("600", 2), ("200", 2)]


def test_time_across_with_columns_of_labels(read):
    rows = [[n, "raw" if n < 3 else "brined", 50, *(RATIO if n < 3 else SLOW)] for n in range(1, 5)]
    frame = pd.DataFrame(
        rows, columns=["id", "treatment", "temp_c", *(f"{m} min" for m in MINUTES)]
    )
    raw, brined = group_curves(read(table(frame), time_across=True, basis="ratio"))
    assert (raw.name, len(raw.curves), raw.mean_condition("temperature")) == ("raw", 2, 323.15)
    check(brined.curves[1], SLOW)


def test_numbers_around_the_table_are_used_or_listed(read):
    (curve,) = read(table(BASE, "Blanched at 90 °C\nAir temperature,55,°C\nLoad: 3 kg\n"))
    assert curve.conditions == pytest.approx({"temperature": 328.15})
    assert "row 1 ('Blanched at 90 °C'), row 3 ('Load: 3 kg')" in " ".join(curve.notes)


BY_CLOCK = table({"Time": clock("9:00", form="%H:%M:%S"), "mass_g": MASS})
BY_DATE = table({"Time": clock("2026-03-02 9:00", form="%Y-%m-%d %H:%M"), "mass_g": MASS})


@pytest.mark.parametrize(
    ("text", "row", "line"),
    [
        (table(BASE), 6, "door opened,"),
        (table(BASE), 6, "90,-0.2"),
        (table(BASE), 6, "90,0.9"),
        (table(BASE), 6, "90,190"),
        (table(BASE), 6, "90,OVER"),
        (table(BASE), 6, "90,/"),
        (table(BASE), 6, "900,19"),
        (table(BASE), 6, "90,18,9"),
        (table(BASE), 15, "325,0"),
        (BY_CLOCK, 2, "71:145:85,0"),
        (BY_CLOCK, 6, "00:00:00,19"),
        (BY_DATE, 2, "2000-01-01 00:00,40"),
        (BY_DATE, 6, "2026-03-02 25:85,19"),
    ],
)
def test_a_bad_row_is_listed_and_left_out(read, text, row, line):
    (curve,) = read(with_line(text, row, line), **DRY)
    check(curve)
    assert f"row {row}" in " ".join(curve.notes)


def test_a_clock_counts_from_a_first_weighing_that_cannot_be_read(read):
    (curve,) = read(BY_CLOCK.replace(",40\n", ",ERR\n"), initial_moisture_db=4, **DRY)
    check(curve, RATIO[1:], MINUTES[1:])


def test_many_bad_rows_are_an_error(read):
    with pytest.raises(InputError, match="4 of its 13 rows are bad"):
        read(table(BASE | {"mass_g": np.where(MINUTES % 75 == 25, "ERR", MASS.astype(str))}))


FAST, SLOWER = ({"t (min)": MINUTES, "MR": ratio} for ratio in (RATIO, SLOW))
WIDE = {"t (min)": MINUTES, "a": RATIO, "b": SLOW}


def beside(*blocks, gap=1):
    rows = zip(*(block.splitlines() for block in blocks), strict=True)
    return "\n".join(("," * (gap + 1)).join(row) for row in rows)


TWO_CURVES = {
    "titled blocks": (beside(table(FAST, "Fig,\n"), table(SLOWER, "Yam,\n")), {}, ["Fig", "Yam"]),
    "with no gap": (
        beside(table(FAST, "Fig,\n"), table(SLOWER, "Yam,\n"), gap=0),
        {},
        ["Fig", "Yam"],
    ),
    "schedules in titles": (
        beside(table(FAST, "Fig (80°C + 50°C),\n"), table(SLOWER, "Fig (60°C),\n")),
        {},
        ["Fig (80°C + 50°C)", "Fig (60°C)"],
    ),
    "stacked": (table(FAST, "Fig\n") + table(SLOWER, "\nYam\n"), {}, ["Fig", "Yam"]),
    "stacked under one header": (
        with_line(table(FAST), 2, "Fig") + table(SLOWER, "\nYam\n", header=False),
        {},
        ["Fig", "Yam"],
    ),
    "t and T": (
        beside(*(table({"t": MINUTES, "T": c, "XR": r}) for c, r in ((70, RATIO), (50, SLOW)))),
        {"time_unit": "min"},
        ["1", "2"],
    ),
    "a side table": (
        table(
            {
                "t (min)": MINUTES,
                "70°C": RATIO,
                "50°C": SLOW,
                "": "",
                "T (°C)": [70, 50, *[""] * 11],
            }
        ),
        {"basis": "ratio"},
        ["70°C", "50°C"],
    ),
    "time across": (
        pd.DataFrame(WIDE).T.to_csv(header=False),
        {"time_across": True, "basis": "ratio"},
        ["a", "b"],
    ),
    "a dry mass above each": (
        table({"t (min)": MINUTES, "a (g)": MASS, "b (g)": 3 + 9 * SLOW}, "Dry mass (g),8,3\n"),
        {},
        ["a", "b"],
    ),
    "a tare for each block": (
        beside(
            *(
                table({"t (min)": MINUTES, "Mass (g)": 8 + 32 * r + g}, f"{n},Tare = {g} g\n")
                for n, r, g in (("Fig", RATIO, 3), ("Yam", SLOW, 5))
            )
        ),
        DRY,
        ["Fig", "Yam"],
    ),
}


@pytest.mark.parametrize("name", TWO_CURVES)
def test_two_curves_that_are_no_replicates(read, name):
    text, options, names = TWO_CURVES[name]
    curves = read(text, **options)
    assert [curve.name for curve in curves] == names
    check(curves[0])
    check(curves[1], SLOW)
    assert len(group_curves(curves)) == 2


def runs(each, count=4):
    """Runs 1, 3... are fast, and 2, 4... are slow."""
    made = {str(n): each(n, n % 2) | {"MR": RATIO if n % 2 else SLOW} for n in range(1, count + 1)}
    return stacked(**made)


def by_clock(n):
    return {"time": clock(f"2026-03-02 08:0{n}", form="%Y-%m-%d %H:%M")}


TIME = {"time_min": MINUTES}
APART = {
    "percent, by the clock": runs(
        lambda n, fast: by_clock(n) | {"treatment": "2%" if fast else "20%"}
    ),
    "alternating numbers": runs(lambda n, fast: TIME | {"treatment": "brined" if fast else "raw"}),
    "an unknown column": runs(lambda n, fast: by_clock(n) | {"Vorbehandlung": "ab"[fast]}),
    "an unknown number": runs(lambda n, fast: TIME | {"Power (W)": 200 + 400 * fast}),
    "an unknown mass": runs(lambda n, fast: TIME | {"sugar (g)": 20 + 40 * fast}),
    "a blank control": runs(lambda n, fast: TIME | {"pretreatment": "blanched" * fast}),
    "schedules": runs(
        lambda n, fast: TIME | {"temp_c": np.where(MINUTES < 30, 65 + 10 * fast, 55)}
    ),
    "schedules of power": runs(
        lambda n, fast: TIME | {"dial": np.where(MINUTES < 99, 5 + fast, 3)}
    ),
}


@pytest.mark.parametrize("name", APART)
@pytest.mark.parametrize("by_time", [False, True])
def test_runs_are_pooled_only_when_nothing_tells_them_apart(read, name, by_time):
    frame = APART[name].sort_index(kind="stable") if by_time else APART[name]
    fast, slow = group_curves(read(table(frame)))
    assert len(fast.curves) == len(slow.curves) == 2
    for treatment, ratio in ((fast, RATIO), (slow, SLOW)):
        for curve in treatment.curves:
            check(curve, ratio)


ASKED = {
    "hour of the day": (table({"time_h": 8 + MINUTES / 60, "mass_g": MASS, **DRY}), "--start 8"),
    "net or gross": (
        table({"time_min": MINUTES, "Tray weight (g)": 5, "Sample weight (g)": MASS, **DRY}),
        "--tare-g 0",
    ),
    "hours.minutes": (table({"Time (h)": clock("9:00", form="%H.%M"), "MR": RATIO}), "hh.mm"),
    "hhmm": (table({"Time": clock("9:00", form="%H%M"), "MR": RATIO}), "hhmm"),
    "hours past noon": (table({"Hour": (8 + MINUTES / 60) % 12 + 1, "MR": RATIO}), "12h"),
    "no header": (table(FAST, header=False), "--time A --time-unit min --values B --basis ratio"),
    "time across": (
        pd.DataFrame({"id": MINUTES, "a": RATIO}).T.to_csv(header=False),
        "--time-across",
    ),
    "no unit": (table({"time_min": MINUTES, "mass": MASS, **DRY}), "--unit mass=g"),
    "a strange time": (
        table({"Soak time (min)": MINUTES, "MR": RATIO}),
        "--time 'Soak time (min)'",
    ),
    "interval": (
        table({"Time interval (min)": MINUTES, "MR": RATIO}),
        "--time 'Time interval (min)'",
    ),
    "a strange thickness": (table(FAST | {"Bed thickness (mm)": 40}), "--thickness-mm 'Bed"),
}


@pytest.mark.parametrize("name", ASKED)
def test_a_refusal_offers_keywords_that_work(read, name):
    with pytest.raises(InputError) as refusal:
        read(ASKED[name][0])
    check(*read(ASKED[name][0], **refusal.value.options))


@pytest.mark.parametrize("name", ["net or gross", "no header", "time across", "no unit"])
def test_a_refusal_prints_the_table_and_a_command_that_works(cli, tmp_path, name):
    text, options = ASKED[name]
    (tmp_path / "my run.csv").write_text(text)
    refused = cli("fit", "my run.csv", "--no-save", "--model", "newton", cwd=tmp_path)
    *shown, command = refused.stderr.splitlines()
    assert refused.returncode == 2 and options in command
    assert any(line.split()[:2] == ["A", "B"] for line in shown) and "25" in "".join(shown[2:])
    done = cli(*shlex.split(command)[1:], cwd=tmp_path)
    assert done.returncode == 0 and " 0.012 " in done.stdout


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time_min": MINUTES, "Loss (g)": 40 - MASS}, "--initial-mass-g"),
        ({"time_min": MINUTES, "Weight loss (%)": -np.diff(MASS, prepend=40)}, "since the start"),
        ({"time_min": MINUTES, "Water loss (%)": 100 - 100 * RATIO}, "share of the water"),
        ({"time_min": MINUTES, "Weight change (g)": MASS}, "no header says"),
        ({"time_min": MINUTES, "Drying rate (g/min)": RATIO}, "no header says"),
        ({"time_min": MINUTES, "Vapour (g/m3)": MASS}, "no header says"),
        ({"time_min": MINUTES, "Fuel (kg)": MASS, "Strain": 2 + RATIO}, "no header says"),
        ({"time_min": MINUTES, "Sample + dish (g)": MASS}, "includes its dish"),
        ({"Time": ["8:00", "10:00", "12:00", "8:00", "10:00"], "MR": RATIO[:5]}, "the next day"),
        ({"Time (x 10 min)": MINUTES, "MR": RATIO}, "no header says"),
    ],
)
def test_what_could_be_read_in_two_ways_is_asked_about(read, columns, message):
    with pytest.raises(InputError, match=message):
        read(table(columns))
