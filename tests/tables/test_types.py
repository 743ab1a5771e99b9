"""What a column of text turns out to be."""

import io
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from sevenfold.core.errors import InputError
from sevenfold.tables import as_frame, column_types, find_column, label_key, read_table, row_label

NAN = np.nan


def column(cells, separator="\t", **options):
    lines = [f"x{separator}y", *(f'"{cell}"{separator}a' for cell in cells)]
    return read_table(io.StringIO("\n".join(lines)), **options)["x"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12,345,678", "1,000"], [1234.5, 12345678, 1000]),
        (["1.234,5", "1.000", "0,125"], [1234.5, 1000, 0.125]),
        (["1\xa0234,5", "12 000", "1'000"], [1234.5, 12000, 1000]),
        (["12,34,567.5", "1"], [1234567.5, 1]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1,250", "850"], [1250, 850]),
        (["$1,234", "-$5", "$-6", "($7)", "$ (8)", "9"], [1234, -5, -6, -7, -8, 9]),
        (["5,5 €", "EUR 3"], None),
        (["(1.5)", "2-", "\u22123", "+4", "\uff15"], [-1.5, -2, -3, 4, 5]),
        (["7.3%", "100 %", "0.5"], [0.073, 1, 0.5]),
        (["7", "8", "9%"], [7, 8, 9]),
        (["1e-3", "2.5E+2", ".5", "5."], [0.001, 250, 0.5, 5]),
        (["1.5 kg", "2kg", "3"], [1.5, 2, 3]),
        (["1", "NA", "n/a", "?", "-", "None", "NULL", "#N/A", ""], [1] + [NAN] * 8),
        (["1.5", "-inf", "Infinity"], [1.5, NAN, NAN]),
        (["1.5", "2.5", "<0.1", "3.5"], [1.5, 2.5, NAN, 3.5]),
        (["007", "12"], None),
        (["1", "2", "3+"] * 9, None),
        (["1st", "2nd", "3rd"], None),
        (["1 star", "2 stars"] * 4, None),
        (["5 kg", "300 g", "2 kg", "700 g"], None),
        (["10k", "20k", "500"], None),
        (["1.2.10", "1.3.11"], None),
        (["12345678901234567", "12345678901234568"], None),
        (["None", "NA", "Mild", "-"], None),
    ],
)
def test_numbers_and_what_only_looks_like_them(cells, expected):
    if expected is None:
        assert column(cells).tolist() == cells
    else:
        np.testing.assert_array_equal(column(cells), expected)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-01-31", "2024/1/31", "31/01/2024", "1/31/24", "31.01.2024", "31-01-24"),
        *("31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 January 2024", "31jan2024"),
        *("31. Januar 2024", "2024年1月31日", "2024-01-31T01:00:00+01:00", "1/31/2024 12:00 AM"),
    ],
)
def test_date_spellings_mix_in_one_column(cell):
    assert column([cell, "2024-02-29", "n/a"]).tolist() == [
        pd.Timestamp("2024-01-31"),
        pd.Timestamp("2024-02-29"),
        pd.NaT,
    ]


def test_times_months_and_dates_written_as_numbers():
    assert column(["2024-01-31 1:02:03.25 pm"])[0] == pd.Timestamp("2024-01-31 13:02:03.25")
    assert column(["2024-03", "Mar 2024", "2024 Q2"]).dt.month.tolist() == [3, 3, 4]
    assert column([f"20240{month}15" for month in range(1, 6)]).dt.day.tolist() == [15] * 5
    table = read_table(io.StringIO("start date,price\n45322,45322\n45323,45400\n"))
    assert table.iloc[0].tolist() == [pd.Timestamp("2024-01-31"), 45322]


def test_two_readings_are_named_and_an_option_chooses():
    with pytest.raises(InputError, match=r"'x', row 2: '1,234' is 1234 .* 1\.234 .* --decimal"):
        column(["1,234", "5,678"])
    with pytest.raises(InputError, match="--decimal"):
        column(["1.234", "5.678"], separator=";")
    with pytest.raises(InputError, match=r"2020-04-03 .* 2020-03-04 .* --dates dmy"):
        column(["03/04/2020", "05/06/2020"])
    with pytest.raises(InputError, match="row 4"):
        column(["13/04/2020", "04/13/2020", "05/06/2020"])
    assert column(["1,234"], decimal=",")[0] == 1.234
    assert column(["1,234"], decimal=".")[0] == column(["1.234"], decimal=",")[0] == 1234
    assert column(["03/04/2020"], dates="mdy")[0].month == 3


def test_other_columns_settle_a_doubt():
    text = "a;b;c;d\n1.234;0,5;03/04/2020;31/01/2020\n"
    assert read_table(io.StringIO(text)).iloc[0, ::2].tolist() == [1234, pd.Timestamp("2020-04-03")]


def test_spellings_merge_into_the_commonest():
    cells = ["Café", "cafe\u0301 ", "CAFÉ.", "Café", "New  York", "new york", "new york", "?"]
    assert column(cells).tolist()[:-1] == ["Café"] * 4 + ["new york"] * 3
    assert column(cells).isna().sum() == 1
    assert column(list("abcdefghijklABCDEFGHIJKL") * 2).nunique() == 24
    assert column(["TRUE", "false", "True"]).tolist() == [True, False, True]


def test_frames_of_every_dtype_are_typed_and_left_unchanged():
    X = pd.DataFrame(
        {
            0: pd.array([1, None, 3], dtype="Int64"),
            1: np.array([1, np.inf, 3], dtype=np.float32),
            2: [Decimal("1.5"), None, 2],
            3: pd.to_timedelta([1, None, 3], unit="min"),
            4: [timedelta(1), None, timedelta(2)],
            5: pd.arrays.SparseArray([0.0, 1.0, 0.0]),
            6: pd.Categorical([3, 1, None]),
            7: pd.array([True, None, False]),
            8: pd.cut([1, 2, 3], 2),
            9: [[1], {"a": 1}, None],
            10: pd.array(["a", None, "b"], dtype="string"),
            11: pd.date_range("2020-01-01", periods=3, tz="Europe/Oslo"),
            12: pd.period_range("2020-01", periods=3, freq="M"),
            13: [date(2020, 1, 2), None, date(2021, 1, 2)],
        }
    ).set_axis(["r", "r", "s"])
    before = X.copy()
    frame = as_frame(X)
    assert column_types(frame) == ["number"] * 6 + ["category"] * 5 + ["date"] * 3
    assert frame["3"].iloc[0] == 60
    assert frame.attrs["notes"] == ["Column '1': infinity in row 'r' counts as a gap."]
    pd.testing.assert_frame_equal(X, before)
    assert X.attrs == {}
    again = as_frame(frame)
    pd.testing.assert_frame_equal(again, frame)
    assert again.attrs == frame.attrs


@pytest.mark.parametrize("X", [np.zeros(3), [[1, 2], [3]], np.ones((2, 2)) * 1j, "table.csv"])
def test_what_is_no_table_is_refused(X):
    with pytest.raises(InputError, match=r"Reshape|Complex"):
        as_frame(X)


def test_names_and_labels():
    names = ["Bill Length", "age", "Age"]
    assert find_column(names, "bill_length ") == "Bill Length"
    assert find_column(names, "Age") == "Age"
    with pytest.raises(InputError, match="did you mean 'Bill Length'"):
        find_column(names, "bil lenght")
    with pytest.raises(InputError, match="it has 'Bill Length', 'age', 'Age'"):
        find_column(names, "zzz")
    assert label_key(1.0) == label_key("1") == label_key(" 1.0") != label_key(10)


def test_rows_keep_their_number_in_the_file_when_shuffled():
    table = read_table(io.StringIO("Title\n\nx,y\n1,a\n\n2,b\n3,c\n")).iloc[::-1]
    assert [row_label(table, at) for at in range(3)] == ["row 7", "row 6", "row 4"]


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["0:36", "13:42", "07:05"], [2160, 49320, 25500]),
        (["12:30 AM", "1:42 pm", "12:00 p.m."], [1800, 49320, 43200]),
        (["1:02:03.5", "100:00:00", "0:00:09"], [3723.5, 360_000, 9]),
        ([time(0, 36), time(13, 42), time(7, 5)], [2160, 49320, 25500]),
    ],
)
def test_times_and_durations_are_seconds(cells, seconds):
    assert as_frame({"x": cells})["x"].tolist() == seconds


@pytest.mark.parametrize("cells", [["59:10", "58:00", "1:02:03", "1:10:00"], ["8:00", "16:00"] * 9])
def test_times_of_two_forms_and_a_few_shifts_stay_categories(cells):
    assert as_frame({"x": cells})["x"].dtype == "category"
