"""At prediction the stored types decide."""

import csv
import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from sevenfold.core.errors import InputError
from sevenfold.tables import Schema, as_frame, read_as, read_chunks, read_table, write_csv

TRAINING = """size;code;grade;day;weight;ok
5,35;007;1;31/01/2020;1.200 kg;true
6,125;012;2;03/04/2020;950 kg;false
;007;x;05/06/2021;1.100 kg;true
4,5;7A;1;13/12/2022;;false
"""
TABLE = read_table(io.StringIO(TRAINING + "5;7A;x;13/12/2022;990 kg;true\n"))
SCHEMA = Schema.learn(TABLE)
MATRIX = SCHEMA.matrix(TABLE)


def cells(text):
    (chunk,) = read_chunks(io.StringIO(text))
    return chunk


def test_features_of_each_type():
    assert SCHEMA.feature_names == [
        *("size", "code", "grade", "day (days)", "day (season sine)", "day (season cosine)"),
        *("weight", "ok"),
    ]
    assert SCHEMA.feature_column.tolist() == [0, 1, 2, 3, 3, 3, 4, 5]
    assert np.flatnonzero(SCHEMA.categorical).tolist() == [1, 2, 7]
    assert MATRIX[1, [0, 1, 2, 3, 6, 7]].tolist() == [6.125, 1, 1, 18355, 950, 0]
    assert not any(SCHEMA.unusual(TABLE))


def test_each_row_alone_gives_what_the_batch_gives():
    header, *rows = TRAINING.splitlines()
    for at, row in enumerate(rows):
        assert_array_equal(SCHEMA.matrix(cells(f"{header}\n{row}")), MATRIX[[at]])


@pytest.mark.parametrize(
    "X",
    [
        cells("OK,Weight,Day,Grade,Code,Size,more\nFALSE,950,2020-04-03,2.0,012,6.125,z\n"),
        pd.read_csv(io.StringIO("size,code,grade,day,weight,ok\n6.125,012,2,3 Apr 2020,950,0\n")),
        [["6,125", 12.0, 2, 43924, "950 KG", False]],
        np.array([[6.125, 12, 2, 20200403, 950, 0]]),
        {"size": 6.125, "code": "012", "grade": "2", "day": "3/4/20", "weight": 950, "ok": False},
        TABLE.iloc[[1]].set_axis(range(6), axis=1),
        pl.from_pandas(TABLE.iloc[[1]]),
        pl.from_pandas(TABLE.iloc[[1]]).lazy(),
    ],
)
def test_other_spellings_and_containers(X):
    matrix, unusual = SCHEMA.matrix_and_unusual(X)
    assert_array_equal(matrix, MATRIX[[1]])
    assert unusual.tolist() == [""]


@pytest.mark.parametrize("gap", [None, np.nan, "", pd.NA, pd.NaT])
def test_empty_columns_are_gaps(gap):
    matrix, unusual = SCHEMA.matrix_and_unusual(pd.DataFrame({n: [gap] for n in SCHEMA.names}))
    assert np.isnan(matrix).all()
    assert unusual.tolist() == [""]


def test_the_training_range_settles_a_lone_doubt_or_else_it_is_named():
    schema = Schema.learn(as_frame({"x": [4.5, 6.5], "wide": [0.5, 9000]}))
    assert schema.matrix({"x": "5,125", "wide": "1.250"}).tolist() == [[5.125, 1.25]]
    with pytest.raises(InputError, match=r"'wide'.*--decimal"):
        schema.matrix({"x": "5", "wide": "1,250"})


def test_unusual_rows_are_marked_by_column():
    X = TABLE.iloc[[0] * 6].astype(object).reset_index(drop=True)
    X.loc[0, "size"], X.loc[1, "code"], X.loc[2, "size"] = 5350.0, "999", "large"
    X.loc[3, "weight"], X.loc[4, "size"] = "2600 lb", np.inf
    matrix, unusual = SCHEMA.matrix_and_unusual(X)
    assert unusual.tolist() == [
        "column size: 5350 is far outside the training range 4.5 to 6.125",
        "column code: '999' is an unseen category",
        "column size: 'large' is not a number",
        "column weight: '2600 lb' is not a number in 'kg'",
        "column size: inf is far outside the training range 4.5 to 6.125",
        "",
    ]
    assert np.isnan(matrix).sum(axis=1).tolist() == [0, 1, 1, 1, 1, 0]


def test_missing_columns_are_named():
    with pytest.raises(InputError, match=r"lacks the column 'size'.*did you mean 'sizes'"):
        SCHEMA.matrix(TABLE.rename(columns={"size": "sizes"}))
    assert SCHEMA.select(["OK"]).matrix(TABLE[["ok"]]).shape == (5, 1)


def test_arrays_go_by_position_and_are_never_changed():
    X = np.array([[1.0, 2.0, np.inf], [4.0, 5.0, 6.0]])
    X.flags.writeable = False
    schema = Schema.learn(as_frame(X)).select(["x2", "x0"])
    for same in (
        X,
        X.tolist(),
        pd.DataFrame(X),
        pd.DataFrame(X, columns=list("abc")),
        pl.DataFrame(X),
    ):
        assert_array_equal(schema.matrix(same), [[np.nan, 1], [6, 4]])
    with pytest.raises(InputError, match="X has 2 features"):
        schema.matrix(X[:, :2])


def test_many_levels_keep_the_commonest():
    levels = [f"z{i}" for i in range(400)]
    schema = Schema.learn(as_frame({"zip": levels * 2 + levels[150:]}))
    matrix, unusual = schema.matrix_and_unusual({"zip": [*levels, "new"]})
    assert sorted(matrix[150:400, 0]) == list(range(250))
    assert np.isnan(matrix[:150]).all()
    assert np.flatnonzero(unusual).tolist() == [400]


def test_free_text_gives_few_telling_features():
    rng = np.random.default_rng(0)
    late = rng.random(600) < 0.4
    filler = [" ".join(f"w{word}" for word in rng.integers(0, 300, 8)) for _ in late]
    frame = as_frame(
        {
            "remark": [
                f"The {f}{', LATE!' * is_late}"
                for f, is_late in zip(filler, late.tolist(), strict=True)
            ]
        }
    )
    schema = Schema.learn(frame)
    assert len(schema.feature_names) == 65
    assert_array_equal(schema.matrix(frame)[:, schema.feature_names.index("remark has late")], late)


def test_date_parts_match_the_calendar():
    moments = pd.date_range("1969-12-01", periods=100, freq="7h")
    schema = Schema.learn(as_frame({"t": moments}))
    assert schema.feature_names == ["t (days)", "t (weekday)", "t (hour)"]
    assert_array_equal(
        schema.matrix({"t": moments.astype(str)})[:, 1:].T, [moments.day_of_week, moments.hour]
    )


def test_one_column_of_untyped_rows():
    chunk = cells(TRAINING)
    assert_array_equal(read_as(chunk, "Weight", "number"), [1200, 950, 1100, np.nan])
    assert_array_equal(read_as(chunk, "day", "date"), TABLE["day"][:4])


@pytest.mark.parametrize(
    "change", [{"type": "x"}, {"position": 9}, {"parts": ("x",)}, {"low": "x"}]
)
def test_damaged_state_is_refused(change):
    SCHEMA.check_state()
    with pytest.raises(InputError):
        replace(SCHEMA, columns=(replace(SCHEMA.columns[3], **change),)).check_state()


def test_all_but_parquet_works_without_pyarrow():
    script = f"""
import io, sys
sys.modules["pyarrow"] = None
import datetime, polars
from sevenfold.tables import Schema, as_frame, read_table
table = read_table(io.StringIO({TRAINING!r}))
assert Schema.learn(table).matrix(table).shape[0] == 4
X = polars.DataFrame({{"a": [1, None], "b": ["u", None], "c": [datetime.date(2020, 1, 2), None]}})
X = X.with_columns(d=polars.col("b").cast(polars.Categorical), e=polars.col("a") > 0)
print(Schema.learn(as_frame(X)).matrix(X).tolist())
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout.strip() == str([[1.0, 0.0, 18263.0, 0.0, 0.0], [np.nan] * 5]), run.stderr


def test_output_keeps_formulas_as_text_and_negative_numbers_as_numbers():
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
    harmless = ["-1.5", "-1,5", "-5%", "-1e-3", "a=b", "-", "x\ny", ""]
    frame = pd.DataFrame({"=name": formulas + harmless, "n": -2.5})
    frame["class"] = pd.Categorical(frame["=name"])
    file = io.StringIO(newline="")
    write_csv(frame, file)
    header, *rows = csv.reader(io.StringIO(file.getvalue(), newline=""))
    expected = ["'" + formula for formula in formulas] + harmless
    assert header == ["'=name", "n", "class"]
    assert rows == [[cell, "-2.5", cell] for cell in expected]


def test_output_reads_back_as_the_cells_of_every_type():
    frame = pd.DataFrame(
        {
            "text": pd.Series(['a,"b"', "c\rd", None], dtype=object),
            "double": [0.1 + 0.2, -1e-7, np.nan],
            "single": np.float32([0.1, 2, np.nan]),
            "whole": pd.array([2**60 + 1, -2, None]),
            "flag": [True, False, True],
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
        }
    )
    file = io.StringIO(newline="")
    write_csv(frame, file, header=False)
    assert list(csv.reader(io.StringIO(file.getvalue(), newline=""))) == [
        ['a,"b"', "0.30000000000000004", "0.1", str(2**60 + 1), "True", "2024-01-31"],
        ["c\rd", "-1e-07", "2.0", "-2", "False", ""],
        ["", "", "", "", "True", "2024-02-01"],
    ]


@pytest.mark.parametrize("decimal", [".", ",", None])
@pytest.mark.parametrize(
    "cell",
    ["", " ", "NA", "-7", " 8 ", "007", "1e3", "1_0", "0x1f", "inf", "True", "2.5", "2,5", "1\n2"],
)
def test_a_cell_among_many_reads_as_it_does_alone(decimal, cell):
    schema = Schema.learn(as_frame({"x": [1.0, 2000.0]}))
    rows = pd.DataFrame({"x": [cell] + ["12"] * 2_000 + [cell]}, dtype=object)
    rows.attrs["decimal"] = decimal
    many, marks = schema.matrix_and_unusual(rows)
    alone, mark = schema.matrix_and_unusual(rows.iloc[:1])
    np.testing.assert_array_equal(many[[0, -1]], alone[[0, 0]])
    assert marks[0] == mark[0]
