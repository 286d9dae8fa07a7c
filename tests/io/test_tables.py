import datetime as dt
from unicodedata import normalize

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from drysim import InputError
from drysim.io.tables import cells, read_sheets, words
from drysim.io.tables.times import read_timeline

TIME, MASS = [0, 600, 1200, 1800], [1250.5, 1100.25, 990.125, 900]
CLEAN = "time_s,mass_g\n0,1250.5\n600,1100.25\n1200,990.125\n1800,900\n"
ROWS = CLEAN.partition("\n")[2]


@pytest.fixture
def read(tmp_path):
    def read(text, name="table.csv", **options):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return read_sheets(tmp_path / name, **options)[0]

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "  ").replace("\n", "\r   "),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        "time_s;mass_g\n0;1.250,5\n600;1.100,25\n1.200;990,125\n1.800;900\n",
        "time_s;mass_g\n0;1 250,5\n600;1 100,25\n1 200;990,125\n1 800;900\n",
        'time_s,mass_g\n0,"1,250.5"\n600,"1,100.25"\n"1,200",990.125\n"1,800",900\n',
        "Apple, second run\nOperator,Ann\nOven,3\n\n" + CLEAN,
        "# logger 7\n" + CLEAN + "# end\n",
        CLEAN.replace("\n600", "\n\n,\n600") + "Total,4240.875\n\nChecked by Ann\n",
        "Time,Mass\ns,g\n" + ROWS,
        "Time,Mass\n[s],(g)\n" + ROWS,
        "TIME (S),Mass\n0,1250.5 g\n600,1100.25 g\n1200,990.125g\n1800,900 g\n",
        CLEAN.replace("\n1200", "\ntime_s,mass_g\n1200"),
        ",,\n" + "".join(f",{line},\n" for line in CLEAN.splitlines()),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, text):
    sheet = read(text)
    assert sheet.column("time s").numbers.tolist() == TIME
    assert sheet.column("Mass (g)").numbers.tolist() == MASS


@given(
    values=st.lists(st.floats(-1e6, 1e6).map(lambda x: round(x, 2)), min_size=1, max_size=12),
    style=st.sampled_from([(",", "", "."), (";", "", ","), (";", ".", ","), ("\t", ",", ".")]),
)
def test_numbers_survive_any_locale(tmp_path_factory, values, style):
    separator, thousands, point = style
    marks = str.maketrans({",": thousands, ".": point})
    rows = [f"{i}{separator}{f'{value:,.2f}'.translate(marks)}" for i, value in enumerate(values)]
    path = tmp_path_factory.mktemp("locale") / "table.csv"
    path.write_text("\n".join([f"row{separator}value", *rows]))
    assert read_sheets(path)[0].column("value").numbers.tolist() == values


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("990.125", "99O"), r"row 4, column 'mass_g': '99O' is not a number"),
        (CLEAN.replace("1250.5", "see notes"), r"row 2, column 'mass_g': 'see notes'"),
        ("mass_g,time_s\nfull,0\n9,1\n8,2\n7,3\n", "row 2, column 'mass_g': 'full'"),
        (CLEAN.replace("990.125", "inf"), "row 4.*'inf' is not a number"),
        (CLEAN.replace(".", ","), "row 2.*decimal comma split a number"),
        ('time_s,mass_g\n0,"1,250"\n1,"1,100"\n', "row 2.*decimal comma or a thousands comma"),
        ("time_s,mass_g\n", "holds no table"),
        ("", "holds no table"),
        (b"\x89PNG\0\0\x81\x8d", "is not text.*--encoding"),
        ("time_s,weight\n0,1\n1,2\n", r"no column 'mass_g'.\n.*A +B\n> 1 +time_s +weight"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(read, text, message):
    with pytest.raises(InputError, match=message):
        assert read(text).column("mass_g").numbers


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("header", ["T (°C)", "Dicke (µm)", "é", "Durée séchée ± €", "Äpfel"])
@pytest.mark.parametrize("rows", [1, 2, 500])
def test_excels_encodings_need_no_option(read, encoding, header, rows):
    text = f"t;{header}\r\n" + "1;2\r\n" * rows
    assert read(text.encode(encoding)).columns[1].header == normalize("NFKC", header)


def test_utf_8_is_not_taken_for_windows_1252(read):
    assert read("x,y\n\u221250,1").columns[0].numbers.tolist() == [-50]


def test_another_encoding_can_be_named(read):
    assert read("t,Яблоко\n0,1".encode("cp1251"), encoding="cp1251").columns[1].header == "Яблоко"


def test_missing_values_are_nan(read):
    values = read("t,m\n0,5\n1,\n2,NA\n3,-\n4,#N/A\n5,4\n").column("m").numbers
    np.testing.assert_equal(values, [5, np.nan, np.nan, np.nan, np.nan, 4])


def test_labels_fill_down_and_ignore_case(read):
    sheet = read("name,t,m\nApple,0,5\n,1,4\nAPPLE ,2,3\nPear,0,5\n")
    assert list(sheet.column("name").labels) == ["Apple", "Apple", "Apple", "Pear"]


def test_a_row_of_groups_joins_the_headers(read):
    sheet = read("Time (min),Mass (g),\n,A,B\n0,5,6\n1,4,5\n")
    assert [c.header for c in sheet.columns] == ["Time (min)", "Mass (g) A", "Mass (g) B"]


def test_headers_may_be_numbers(read):
    sheet = read("Operator,Ann\ntime_min,50,60,70\n0,1,1,1\n9,.8,.7,.6\n")
    assert [column.header for column in sheet.columns] == ["time_min", "50", "60", "70"]


def test_rows_above_the_header_are_kept_as_settings(read):
    settings = read("Temperature (C),50\nDry mass: 1.5 g\n" + CLEAN).settings
    assert [(s.words, *s.numbers) for s in settings] == [
        (("temperature", "c"), 50),
        (("dry", "mass", "g"), 1.5),
    ]


def seconds(sheet, column=0):
    return read_timeline([sheet.columns[column]]).seconds


def test_clock_times(read):
    sheet = read("at,m\n9:05,4\n12:10:30 AM,3\n1:30 pm,2\n25:00,1\n")
    assert seconds(sheet).tolist() == [32700, 630, 48600, 90000]


@pytest.mark.parametrize(
    ("first", "second", "hours"),
    [
        ("01/02/2024 10:00", "02/02/2024 10:00", 24),
        ("02/01/2024 10:00", "02/02/2024 10:00", 24),
        ("03/12/2024 10:00", "03/13/2024 10:00", 24),
        ("2024-03-31T01:30+01:00", "2024-03-31T03:30+02:00", 1),
        ("45700.5", "45700.75", 6),
    ],
)
def test_dates(read, first, second, hours):
    assert np.ptp(seconds(read(f"date,m\n{first},4\n{second},3\n"))) == 3600 * hours


def test_a_workbook_gives_each_visible_table_as_it_is_shown(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    for name, state in (("run", "visible"), ("old", "hidden")):
        sheet = book.create_sheet(name)
        sheet.sheet_state = state
        sheet.append(["clock", "elapsed", "moisture (% wb)", "mass"])
        sheet.append([dt.time(9), dt.timedelta(0), 0.85, 1.234])
        sheet.append([dt.time(9, 30), dt.timedelta(hours=26), 0.5, "1,1"])
        sheet["C2"].number_format = sheet["C3"].number_format = "0%"
    book.save(tmp_path / "book.XLSX")
    (sheet,) = read_sheets(tmp_path / "book.XLSX")
    moisture, mass = sheet.columns[2:]
    assert sheet.name == "run"
    assert "sheet 'Sheet' holds no table" in sheet.notes()[0]
    assert seconds(sheet).tolist() == [32400, 34200]
    assert seconds(sheet, 1).tolist() == [0, 93600]
    assert moisture.si("wb").tolist() == [0.85, 0.5]
    assert mass.numbers.tolist() == [1.234, 1.1]


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "not a readable"), ("a.xls", "not a readable")]
)
def test_other_files_are_refused(read, name, message):
    with pytest.raises(InputError, match=message):
        read(CLEAN, name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 1)
    with pytest.raises(InputError, match="over the limit"):
        read(CLEAN)


def test_words():
    assert words("DryMass (% d.b.) at 1.5m/s") == ("dry", "mass", "%", "db", "at", "1.5", "m", "s")


def test_a_missing_first_value_does_not_make_its_row_the_header(read):
    sheet = read("file,time_min\na.jpg,n/a\nb.jpg,10\nc.jpg,20\nd.jpg,30\n")
    assert sheet.column("time_min").numbers == pytest.approx([np.nan, 10, 20, 30], nan_ok=True)


@pytest.mark.parametrize("unit", ["W", "kWh", "rpm", "lb", "ft/min"])
def test_a_row_of_units_joins_the_header(read, unit):
    sheet = read(f"time,reading\ns,{unit}\n" + ROWS)
    assert [column.header for column in sheet.columns] == ["time (s)", f"reading ({unit})"]


def test_a_row_of_units_may_leave_most_columns_empty(read):
    sheet = read("time_s,air (C),core (C),meter\n,-,,kWh\n0,48,25,4.5\n600,48,34,4.7\n")
    assert [c.header for c in sheet.columns] == ["time_s", "air (C)", "core (C)", "meter (kWh)"]
