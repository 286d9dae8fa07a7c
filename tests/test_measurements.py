import numpy as np
import pandas as pd
import pytest

from drysim import InputError, TableSource
from drysim.measurements import read_measurements


def celsius(source, **options):
    series = read_measurements(source, None, **options).series
    return {each.place.tray: round(each.values.mean() - 273.15, 6) for each in series}


@pytest.mark.parametrize(
    "headers",
    [
        ("tray 1 sensor B", "tray 2 sensor F"),
        ("tray 1 D", "tray 2 K"),
        ("tray 1 temp A", "tray 2 temp F"),
    ],
)
def test_a_probes_letter_is_no_unit(headers):
    log = pd.DataFrame({"time_s": [0, 60, 120]} | dict.fromkeys(headers, 52))
    assert celsius(log, temperature_unit="c") == {1: 52, 2: 52}
    with pytest.raises(InputError) as refusal:
        celsius(log)
    assert refusal.value.options == {"temperature_unit": "c"}


def test_a_stated_unit_beats_the_option():
    log = pd.DataFrame({"time_s": [0, 60], "tray 1": 50, "tray 2 (°F)": 122, "tray_3_temp_f": 122})
    assert celsius(log, temperature_unit="c") == {1: 50, 2: 50, 3: 50}


def test_a_log_is_reached_with_the_same_options_as_weighings(tmp_path):
    (tmp_path / "log.txt").write_text("v2 7 7 7\n0 1 122 9\n60 1 122 9\n120 1 122 9\n")
    layout = {"cell_range": "A2:C", "header_row": 0, "headers": {1: "time_s", "C": "tray 4"}}
    assert celsius(TableSource(tmp_path / "log.txt", units={3: "F"}, **layout)) == {4: 50}


def test_bad_rows_of_a_log_are_listed_and_the_clock_passes_noon():
    stamps = pd.date_range("2026-03-02 11:00", periods=12, freq="15min").strftime("%I:%M")
    log = pd.DataFrame({"Time": stamps, "tray 1 (C)": 50.0, "tray 1 (g)": 900.0 - np.arange(12)})
    log.iloc[3, 1], log.iloc[5, 2] = -999, 0.1
    found = read_measurements(log, None)
    assert [(len(each.values), np.ptp(each.time)) for each in found.series] == [(11, 9900)] * 2
    assert "row 5" in found.notes[0] and "row 7" in found.notes[1]
