"""One known curve, written in random mixes of layouts, comes back or is refused."""

import csv
from contextlib import suppress

import numpy as np
import pandas as pd
from openpyxl import Workbook

from drysim import InputError, kinetics

TRIALS = 400


def times(pick, minutes):
    """Columns, and options."""
    start = pd.Timestamp("2026-05-12") + pd.Timedelta(minutes=pick(420, 615, 700, 1290, 1410))
    stamps = start + pd.to_timedelta(minutes, "min")
    return pick(
        ({"time_min": minutes}, {}),
        ({"Time (h)": minutes / 60}, {}),
        ({"Zeit [s]": minutes * 60}, {}),
        ({"t": minutes}, {"time_unit": "min"}),
        ({"Aika": minutes}, {"time": "Aika", "time_unit": "min"}),
        ({"Time (h)": 9 + minutes / 60}, {}),
        ({"Interval (min)": np.diff(minutes, prepend=0)}, {}),
        *(({"Time": stamps.strftime(form)}, {}) for form in ("%H:%M", "%I:%M", "%I:%M:%S %p")),
        *(({"Stamp": stamps.strftime(form)}, {}) for form in ("%Y-%m-%d %H:%M", "%m/%d/%y %H:%M")),
        ({"Date": stamps.strftime("%d.%m.%Y"), "Time": stamps.strftime("%H:%M")}, {}),
    )


def values(pick, ratio, dry):
    """Columns, constants and options."""
    mass, tare = dry * (1 + 4 * ratio), pick(3.5, 120.0)
    known = pick({"Dry mass (g)": dry}, {"Initial moisture (% wb)": 80.0})
    return pick(
        ({pick("MR", "Moisture ratio"): ratio}, {}, {}),
        ({"MC (% d.b.)": 400 * ratio}, {}, {}),
        ({"moisture_wb": 1 - dry / mass}, {}, {}),
        ({pick("mass_g", "Weight (g)", "Masse (g)"): mass}, known, {}),
        ({"Mass (kg)": mass / 1000}, {}, {"dry_mass_g": dry}),
        ({pick("Mass (g)", "Sample + tray (g)"): mass + tare}, known | {"Tare (g)": tare}, {}),
        ({pick("Net weight (g)", "Sample weight (g)"): mass}, known | {"Tare (g)": tare}, {}),
        ({"Gross (g)": mass + tare, "Net (g)": mass}, known | {"Tare (g)": tare}, {}),
        ({"Weight loss (%)": 100 - 20 * mass / dry}, {}, {"initial_moisture_db": 4}),
        ({"Weight loss (g)": 5 * dry - mass}, known | {"Initial mass (g)": 5 * dry}, {}),
        ({"Paino": mass}, {}, {"values": "Paino", "basis": "mass", "initial_moisture_wb": 0.8}),
    )


def rows_of(random, pick, minutes, ratio):
    """The cells and options, and the weighings that are left in them."""
    (time, options), (weighed, constants, more) = (
        times(pick, minutes),
        values(pick, ratio, pick(2.0, 310.0)),
    )
    constants |= pick({}, {"Air temperature (°C)": 55.0}, {"Oven T (°F)": 131.0})
    columns, above, below = time | weighed, [], []
    for name, number in constants.items():
        label, unit = name.rstrip(")").split(" (")
        if (where := pick("column", "column", "pair", "text", "below")) == "column":
            columns[name] = [number, *[pick(number, "")] * (len(minutes) - 1)]
        else:
            row = [f"{label} = {number:g} {unit}"] if where == "text" else [name, number]
            (below if where == "below" else above).append(row)
    columns |= pick(
        {},
        {"No.": np.arange(len(minutes)) + 1},
        {"Remarks": ["", "ok"] + [""] * (len(minutes) - 2)},
    )
    names = list(random.permutation(list(columns))) if pick(0, 0, 1) else list(columns)
    body = [list(row) for row in zip(*(columns[name] for name in names), strict=True)]
    kept, at = np.ones(len(body), dtype=bool), int(random.integers(2, len(body) - 2))
    fault = pick("", "", "note", "blank", "value", "lifted", "time")
    header = list(weighed)[-1]
    if fault in ("note", "blank"):
        body.insert(at, ["tray turned"] if fault == "note" else [])
    elif fault == "value" or (fault == "lifted" and "(g)" in header and "loss" not in header):
        body[at][names.index(header)], kept[at] = (
            pick("-", "ERR", "") if fault == "value" else 0.0,
            False,
        )
    elif fault == "time":
        body[at][names.index(list(time)[-1])], kept[at] = "45:165:85", False
    head = [names]
    if pick(0, 0, 1):
        split = [(*name.rstrip(")").split(" ("), "")[:2] for name in names]
        head = [list(row) for row in zip(*split, strict=True)]
    title = pick([], [["Quince, run 3"]], [["Operator", "Ann"], []])
    rows = title + above + head + body + pick([], [[]]) + below
    return rows, options | more, kept


def write(pick, rows, folder):
    indent = [""] * pick(0, 0, 2)
    if pick(0, 0, 0, 1):
        book = Workbook()
        for row in rows:
            book.active.append(indent + row)
        book.save(folder / "run.xlsx")
        return folder / "run.xlsx"
    separator, point = pick(",.", ";,", ";.", "\t.", "\t,")
    with (folder / "run.csv").open(
        "w", newline="", encoding=pick("utf-8", "cp1252", "utf-16")
    ) as file:
        for row in rows:
            cells = [c if isinstance(c, str) else f"{c:.8g}".replace(".", point) for c in row]
            csv.writer(file, delimiter=separator).writerow(indent + cells)
    return folder / "run.csv"


def trial(seed, folder):
    """Whether it was read."""
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    steps = random.choice(pick([20], [10, 15, 30], [30, 60]), random.integers(9, 30))
    minutes = np.append(0, steps.cumsum())
    ratio = np.exp(-3 * (minutes / minutes[-1]) ** random.uniform(0.8, 1.3))
    rows, options, kept = rows_of(random, pick, minutes, ratio)
    with suppress(InputError):
        curves = kinetics.read_curves(write(pick, rows, folder), **options)
        assert len(curves) == 1, seed
        np.testing.assert_allclose(curves[0].time / 60, minutes[kept], atol=1e-3, err_msg=str(seed))
        np.testing.assert_allclose(
            curves[0].moisture_ratio, ratio[kept], atol=1e-5, err_msg=str(seed)
        )
        assert abs(curves[0].conditions.get("temperature", 328.15) - 328.15) < 1e-6, seed
        return True
    return False


def test_a_known_curve_comes_back_or_is_refused_and_refusals_are_rare(tmp_path):
    assert np.mean([trial(seed, tmp_path) for seed in range(TRIALS)]) > 0.85
