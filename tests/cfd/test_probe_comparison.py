import json

import numpy as np
import pandas as pd
import pytest

from drysim import InputError
from drysim.cfd.probe_comparison import compare


@pytest.fixture
def compared(builtin_run, tmp_path):
    def read(*texts, **options):
        files = [tmp_path / f"{index}.csv" for index in range(len(texts))]
        for file, text in zip(files, texts, strict=True):
            file.write_text(text, encoding="utf-8")
        return compare(builtin_run("qhx1800"), files, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "probe,x_mm,y_mm,z_mm,temperature_c,speed_m_s\nA,0,350,0,25,3.048\nB,0,800,0,30,1.524",
        "Traverse\n\nPoint;X [m];Y [m];Z [m];T [K];Velocity [m/s]\nA;0;0,35;0;298,15;3,048\n"
        "B;0;0,8;0;303,15;1,524",
        "x (cm)\theight (cm)\tz (cm)\tTemp °F\tAir speed (ft/min)\n0\t35\t0\t77\t600\n"
        "0\t80\t0\t86\t300",
        "sensor,air temperature (°C),speed (m/s)\nLower,25,3.048\nupper,30,1.524",
        "time (min),lower (C),upper (C),lower (m/s),upper (m/s)\n0,20,20,0,0\n"
        "50,24,29,3.048,1.524\n60,26,31,3.048,1.524",
        "date,probe,temp_c,speed_m_s\n2025-03-14 09:00,lower,25,3.048\n"
        "2025-03-14 09:00,upper,30,1.524\n2025-03-14 09:10,lower,25,3.048\n"
        "2025-03-14 09:10,upper,30,1.524",
    ],
)
def test_points_and_logs_in_any_spelling_give_the_same(text, compared, builtin_run):
    table = compared(text).table.sort_values("quantity", kind="stable")
    air = builtin_run("qhx1800").sample(0, [0.35, 0.8], 0)
    assert table["measured"].tolist() == pytest.approx([3.048, 1.524, 25, 30])
    assert table["simulated"].values == pytest.approx(np.r_[air.speed, air.temperature - 273.15])
    assert table["difference"].values == pytest.approx(table["simulated"] - table["measured"])


def test_a_loggers_channels_are_placed_by_a_second_table(compared, builtin_run):
    log = "No.,Time,CH1,CH2,CH3,Battery (V)\n" + "".join(
        f"{n},{(23 + n // 2) % 24}:{n % 2 * 30:02},26,27,{20 + n},3.6\n" for n in range(9)
    )
    places = "channel,tray,x_mm,z_mm\nCH1,2,100,-50\nCH2,11,,\nCH3,5,0,0"
    found, run = compared(log, places, temperature_unit="C"), builtin_run("qhx1800")
    assert found.table["position_mm"][0] == [100, 229, -50]
    assert found.table["simulated"][1] == pytest.approx(run.tray_table["temperature_mean_c"][11])
    assert found.table["measured"][2] == 26
    assert ["'CH3' is not steady" in line for line in found.summary["warnings"]] == [True]
    assert any("Battery" in note for note in found.summary["notes"])
    assert (
        compared(log, places, temperature_unit="c", from_min=0, to_min=60).table.measured[2] == 21
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,z,temperature_c\n0,350,0,25\n0,800,0,26", "'x' has no unit"),
        ("x_mm,y_mm,z_mm,temperature\n0,350,0,25\n0,800,0,26", "--temperature-unit"),
        ("x_mm,y_mm,z_mm,speed\n0,350,0,2\n0,800,0,2", "no unit"),
        ("x_mm,y_mm,z_mm,t_c\n0,350,0,25\n600,800,0,26", "row 3.*not in the chamber's air"),
        ("time_s,lower (C)\n0,25\n10,-999\n20,25", "row 3.*out of range for temperature"),
        ("time,lower (C)\n0,25\n10,25", "'time' has no unit"),
        ("time_s,T1 (C)\n0,25\n10,25", "Places with a name: .*'lower'"),
        ("tray,speed_m_s\n1,1\n13,1", "no tray 13"),
    ],
)
def test_what_is_unclear_is_refused_by_name(text, words, compared):
    with pytest.raises(InputError, match=words):
        compared(text)


def test_the_command_scores_a_known_offset_and_draws_it(cli, builtin_run, tmp_path):
    run = builtin_run("qhx1800")
    x, y, z = np.random.default_rng(0).uniform([-0.3, 0.1, -0.2], [0.3, 1, 0.2], (40, 3)).T
    table = {"x_m": x, "y_m": y, "z_m": z, "T (K)": run.sample(x, y, z).temperature + 0.5}
    pd.DataFrame(table).to_excel(tmp_path / "probes.xlsx", index=False)
    done = cli("cfd", "compare", run.folder, "probes.xlsx", "--out", "out", "--json", cwd=tmp_path)
    errors = json.loads(done.stdout)["errors"]["temperature"]
    assert [errors[k] for k in ("bias", "rmse", "correlation")] == pytest.approx([-0.5, 0.5, 1])
    assert (tmp_path / "out" / "comparison.png").stat().st_size > 5_000
