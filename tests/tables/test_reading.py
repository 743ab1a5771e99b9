"""Files as people save them give the table that a clean file gives."""

import bz2
import gzip
import io
import lzma
import sys
import zipfile
from datetime import date, datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sevenfold.core.errors import InputError
from sevenfold.tables import column_types, read_chunks, read_table, row_label

ROWS = ["1.5,10,ill", "2.25,20,well", "0.5,35,ill", "4.0,7,well", "3.5,12,ill", "6.5,9,well"]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "dose,count,y\n" + BODY
EXPECTED = {
    "dose": [1.5, 2.25, 0.5, 4.0, 3.5, 6.5],
    "count": [10, 20, 35, 7, 12, 9],
    "y": ["ill", "well"] * 3,
}


def read(text, **options):
    return read_table(io.BytesIO(text if isinstance(text, bytes) else text.encode()), **options)


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("table.csv", data)
    return packed.getvalue()


FORMS = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace(".", ","),
    "aligned with spaces": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "bars": CLEAN.replace(",", "|"),
    "spaces around cells": CLEAN.replace(",", " , "),
    "quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN.splitlines()),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Ward 3, spring\n\n" + CLEAN,
    "title with a comma": "Ward 3, spring\n" + CLEAN.replace(",", ";").replace(".", ","),
    "export details": "Exported,2024-01-31\nRows,6\nBy,Ann\n\n" + CLEAN,
    "comments": "# ward 3\n# spring, summer, autumn\n" + CLEAN,
    "numpy": "# " + CLEAN.replace(",", " "),
    "group names": "Measured,,Outcome\n" + CLEAN,
    "units": "dose,count,y\nmg,cells,\n" + BODY,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the body": "dose,count,y\n" + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("ill\n", "ill\n,,\n  \n"),
    "totals": CLEAN + "Total,93,\n",
    "totals without a label": CLEAN + "18.25,93,\n",
    "totals and footnotes": CLEAN + "Sum,93,\nMean,15.5,\n\nSource: ward 3, 2024\n* in mg\n",
    "joined files": "dose,count,y\n" + "\n".join([*ROWS[:4], "dose,count,y", *ROWS[4:]]),
    "markdown": "|dose|count|y|\n|---|--:|---|\n"
    + "".join(f"|{r}|\n" for r in ROWS).replace(",", "|"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 5),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_as_the_clean_file(form):
    table = read(FORMS[form])
    assert table.to_dict("list") == EXPECTED
    assert [str(dtype) for dtype in table.dtypes] == ["float64", "int64", "category"]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("rows", [1, 100])
def test_chunks_hold_the_same_rows(form, rows):
    data = FORMS[form] if isinstance(FORMS[form], bytes) else FORMS[form].encode()
    cells = pd.concat(read_chunks(io.BytesIO(data), rows=rows))
    assert cells["y"].str.strip().tolist() == EXPECTED["y"]


def test_chunks_keep_cells_as_typed_and_know_their_rows():
    text = "Title\nid;x\n" + "007;1,50\nNA;\n\n" * 200
    chunks = list(read_chunks(io.StringIO(text), rows=90))
    assert len(chunks) > 5
    assert pd.concat(chunks).to_numpy().tolist() == [["007", "1,50"], ["NA", ""]] * 200
    assert row_label(chunks[-1], len(chunks[-1]) - 1) == "row 601"


def test_notes_say_what_was_done_and_where():
    text = "Ward\n\nx,y\n1.5,Ill \n\ninf,ill\n2.5,ill\nabout 3,well\n3.5,well\n4.5,ill\nTotal,\n"
    notes = read(text).attrs["notes"]
    assert notes == [
        "Skipped the row above the table, starting with 'Ward'.",
        "Left out the footnote in row 11: 'Total'.",
        "Column 'y': spellings merged: 'Ill ' as 'ill'.",
        "Column 'x': 'about 3' in row 8 is not a number and counts as a gap.",
        "Column 'x': infinity in row 6 counts as a gap.",
    ]
    assert read(CLEAN).attrs["notes"] == []


@pytest.mark.parametrize(
    ("text", "names", "n_rows"),
    [
        (BODY, ["x0", "x1", "x2"], 6),
        (BODY * 3, ["x0", "x1", "x2"], 18),
        ("p,x,s\ne,x,y\ne,b,s\np,x,y\ne,x,s\np,b,y\n", ["x0", "x1", "x2"], 6),
        ("country,2019,2020\nPeru,1.5,2\nChad,3,4\n", ["country", "2019", "2020"], 2),
        ("0,1,2\n5.5,3,1\n2.5,4,0\n", ["0", "1", "2"], 2),
        ("400,402,404,y\n5.5,3,1,a\n2.5,4,0,b\n", ["400", "402", "404", "y"], 2),
        (",a,b\n0,u,v\n1,w,v\n", ["x0", "a", "b"], 2),
        (",a\nfirst,u\nsecond,w\n", ["x0", "a"], 2),
        ('"a" "b"\n"1" 5.5 3\n"2" 2.5 4\n', ["x0", "a", "b"], 2),
        ("a,a,A, b \n1,2,3,4\n", ["a", "a_2", "A", "b"], 1),
        ("name,city\nAnn,Oslo\n", ["name", "city"], 1),
        ("Report\n\nname,city\nAnn,Oslo\n\nBob,Rome\n", ["name", "city"], 2),
        ("a,b,c\n,,1\n", ["a", "b", "c"], 1),
        ("city\nNew York\nSan Juan\nOslo\n", ["city"], 3),
        ("full name\nAnn Lee\nBob\nCy van Dyk\n", ["full name"], 3),
        ("status\n" + "less than 0\nno account\nfrom 0 up\n" * 3, ["status"], 9),
        ("x,loss\n1,Partial\n2,None\n4,Total\n", ["x", "loss"], 3),
        ("x\n1,5\n2,25\n", ["x"], 2),
        ("tags,n\na;b,1\nc;d,2\ne;f,3\n", ["tags", "n"], 3),
        ('"two\nlines",y\n"a\nb",1\nc,2\n', ["two lines", "y"], 2),
        ("rating,x\ngood,1\npoor,2\naverage,4\n", ["rating", "x"], 3),
        ("firm,city,x\nShell,London,1\nEni,Rome,2\nTotal,Paris,7\n", ["firm", "city", "x"], 3),
        ("id,x,z\nA1,1,2\nA2,2,5\nA3,,\n", ["id", "x", "z"], 3),
        ("x,y\nunclear,a\n1.5,a\n2.5,b\n3.5,b\n4.5,a\n", ["x", "y"], 5),
    ],
)
def test_header_and_rows_are_found(text, names, n_rows):
    table = read(text)
    assert (table.columns.tolist(), len(table)) == (names, n_rows)


def test_short_rows_end_in_gaps_and_are_noted():
    table = read(CLEAN + "7.5,3\n8.5,4,ill\n")
    assert table["y"].isna().tolist() == [False] * 6 + [True, False]
    assert "row 8" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("\n,,\n", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "1,5,10,ill\n" + BODY, "Row 8 has more cells"),
        (CLEAN + BODY * 6_000 + "1,5,10,ill\n" + BODY * 100, "Row 36008 has more cells"),
        (CLEAN + '1,"5,ill\n' + BODY, "Row 8 opens a quotation mark"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PK\x03\x04 nothing more", "cannot be unpacked"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "damaged"),
        (b"PAR1\x15" + bytes(50), "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_bad_files_get_one_line(text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(text)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "no text encoding"),
        ({"encoding": "utf-8"}, "--encoding"),
        ({"separator": ";;"}, "one character"),
        ({"decimal": "x"}, "decimal must be"),
        ({"sheet": "a"}, "not a workbook"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        read("x,y\n1,café\n".encode("cp1252"), **options)


def test_missing_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="Cannot open"):
            read_table(path)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    assert read_table("-").to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_late_in_a_long_file(encoding):
    table = read((CLEAN + BODY * 6_000 + "1.5,3,Café\n" * 50).encode(encoding))
    assert table["y"].iloc[-1] == "Café"


def test_encoding_and_separator_can_be_named():
    table = read("x:y\n1:Москва\n".encode("koi8-r"), encoding="koi8-r", separator=":")
    assert table.to_dict("list") == {"x": [1], "y": ["Москва"]}


def test_surprises_beyond_the_sample():
    text = "a,b,c,d,e\n" + "".join(f"{i},{i % 90 + 10},{i},{i},x\n" for i in range(40_000))
    table = read(text + '2.5,07,"1,234.5",unclear,X\n1,11,1,1,x\nTotal,,9,9,\n')
    assert column_types(table) == ["number", "category", "number", "number", "category"]
    assert table.iloc[-2, :3].tolist() == [2.5, "07", 1234.5]
    assert (len(table), table["d"].isna().sum(), table["e"].nunique()) == (40_002, 1, 1)


@pytest.mark.parametrize("ending", ["", "\nSource: made up, today, here, by us, all\n"])
def test_a_long_file_on_disk_reads_as_its_first_rows_do(tmp_path, ending):
    """At this size pandas reads on threads, and columns without repeats take a short cut."""
    n_rows = 70_000
    moments = (np.datetime64("2020-01-01T00:00:00") + 61 * np.arange(n_rows)).astype(str)
    lines = [f"{i},A-{i:045},{moment},0{i % 3},{i % 2 == 0}" for i, moment in enumerate(moments)]
    lines[1:3] = ["NA,n/a,?,,", ""]
    path = tmp_path / "long.csv"
    path.write_text("Title\nn,id,time,code,even\n" + "\n".join(lines) + "\n" + ending)
    table, short = read_table(path), read("n,id,time,code,even\n" + "\n".join(lines[:100]))
    pd.testing.assert_frame_equal(table.iloc[:99], short)
    assert (len(table), row_label(table, len(table) - 1)) == (n_rows - 1, f"row {n_rows + 2}")
    path.write_text("Title\na,b\n" + "1,2\n" * n_rows + "1,2,3\n" + "1,2\n" * 600)
    with pytest.raises(InputError, match=f"Row {n_rows + 3} has more"):
        read_table(path)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_workbook_cells_keep_their_meaning():
    book = workbook(
        Data=[
            [],
            [None, "Results"],
            [None, "site", "code", "x", "day", "ok", 2020],
            [None, "north", "007", 1.234, date(2020, 3, 4), True, 1],
            [None, None, "012", "2,5", datetime(2020, 3, 5, 6, 30), "false", 2],
            [None, "south", "007", "#DIV/0!", "13/03/2020", False, 4],
        ]
    )
    book["Data"].merge_cells("B4:B5")
    table = read(saved(book))
    assert table["site"].tolist() == ["north", "north", "south"]
    assert table["code"].tolist() == ["007", "012", "007"]
    np.testing.assert_array_equal(table["x"], [1.234, 2.5, np.nan])
    assert table["day"].dt.strftime("%m-%d %H").tolist() == ["03-04 00", "03-05 06", "03-13 00"]
    assert table["ok"].tolist() == [True, False, False]
    assert table["2020"].dtype == np.int64
    assert row_label(table, 0) == "row 4"


def test_sheets_by_default_by_name_and_by_number():
    data = saved(workbook(Notes=[["About"]], Train=[["a", "b"], [1, 2]], Test=[["c", "d"], [3, 4]]))
    assert list(read(data)) == ["a", "b"]
    assert "'Train'" in read(data).attrs["notes"][0]
    assert list(read(data, sheet="test")) == list(read(data, sheet="3")) == ["c", "d"]
    with pytest.raises(InputError, match="did you mean 'Train'"):
        read(data, sheet="Trian")


def test_a_stray_cell_at_the_end_of_a_sheet_is_refused():
    book = workbook(Data=[["a", "b"], [1, 2]])
    book["Data"]["XFD1048576"] = 1
    with pytest.raises(InputError, match="stray value"):
        read(saved(book))


def test_parquet(tmp_path, monkeypatch):
    path = tmp_path / "table.parquet"
    read(CLEAN).set_index("dose").to_parquet(path)
    assert read_table(path).to_dict("list") == EXPECTED
    assert [len(chunk) for chunk in read_chunks(path, rows=4)] == [4, 2]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"sevenfold\[parquet\]"):
        read_table(path)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ("a," * 100_000 + "y\n") * 2,
        lambda: "x,y\n1," + "a" * 1_000_001,
        lambda: "x,y\n" + "1,a\n" * 100_000 + "1," + "a" * 1_000_001,
        lambda: "x,y\n" + "1,a\n" * 100_000 + "1," + "a" * 17_000_000,
        lambda: ",".join(f"c{index}" for index in range(2_000)) + "\n1,2" * 10_000,
    ],
    ids=["columns", "early cell", "late cell", "line", "omitted cells"],
)
def test_limits(make):
    with pytest.raises(InputError, match="limit"):
        read(make())


def test_limit_on_unpacked_size(monkeypatch):
    monkeypatch.setattr("sevenfold.tables.limits.FREE_UNPACKED_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks to more"):
        read(bz2.compress((CLEAN + BODY * 10_000).encode()))


def test_reference_cases(shared):
    def case(name):
        return read_table(shared / "cases" / name)

    for name in ("semicolons_title.csv", "utf16_tabs.txt"):
        pd.testing.assert_frame_equal(case(name), case("clean.csv"), check_exact=True)
    labels = case("label_spellings.csv")["y"]
    assert (labels.nunique(), labels.isna().sum()) == (2, 3)
    assert case("gaps_in_numbers.csv")["m1"].isna().sum() == 3
    assert "None" in case("none_is_a_class.csv")["y"].tolist()
    assert "'m2': infinity in row 19" in case("infinity.csv").attrs["notes"][0]


def test_a_lone_late_code_is_found_beside_other_leading_zeros():
    rows = [f"{n % 9:03},2020-01-01 0{n % 9}:30,{n}" for n in range(30_000)]
    rows[20_000] = "001,2020-01-01 01:30,007"
    assert read("shop,time,item\n" + "\n".join(rows))["item"][20_000] == "007"


@pytest.mark.parametrize("name", ["OrderDate", "week", "created_at", "sale_dt", "日期", "Дата"])
def test_serial_numbers_under_the_name_of_a_date_are_dates(name):
    table = read(f"{name},update,sales_month\n45292,45292,45292\n45299,45299,45299\n")
    assert column_types(table) == ["date", "number", "number"]
    assert table[name][0] == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize(("separator", "end"), [(",", "\n"), (";", "\r\n"), (", ", "\r")])
@pytest.mark.parametrize("row", ["007,1", "1,007"])
def test_a_lone_code_is_found_anywhere_in_a_large_file(separator, end, row):
    filler = "".join(f"{n},{n},{'x' * 500}\n" for n in range(5_000))
    text = f"a,b,c\n{filler}{filler}{row},x\n{filler[:-1]}"
    table = read(text.replace(",", separator).replace("\n", end))
    assert list(map(str, table.iloc[10_000, :2])) == row.split(",")


def test_a_long_run_of_codes_below_words_keeps_its_zeros():
    rows = "A,1\nB,2\n" * 150_000 + "007,3\n" * 300_000
    assert set(read(f"code,n\n{rows}").code) == {"A", "B", "007"}


def test_numbers_among_lettered_codes_are_codes():
    cells = [*map(str, range(100, 300)), "207a", "207b"] * 3
    assert column_types(read("subject\n" + "\n".join(cells))) == ["category"]
    assert column_types(read("pay\n" + "\n".join([*cells[:200], "10k", "12k"]))) == ["number"]


@pytest.mark.parametrize(("off_by", "n_rows"), [(0, 500), (40, 501)])
def test_chunks_lack_a_row_of_sums_as_the_table_does(off_by, n_rows):
    values = np.random.default_rng(0).integers(1, 100, (500, 2))
    lines = [f"{a};{b},5 €" for a, b in values]
    sums = values.sum(axis=0)
    text = "\n".join(["a;b", *lines, f"{sums[0] + off_by};{sums[1] + 250} €"])
    chunks = list(read_chunks(io.StringIO(text), rows=90))
    assert sum(map(len, chunks)) == len(read(text)) == n_rows
    assert any("row 502" in note for note in chunks[-1].attrs["notes"]) == (n_rows == 500)


def test_a_row_that_equals_the_sums_by_chance_stays():
    assert len(read("x,y\n1,-1\n-1,1\n1,1\n-1,-1\n1,1\n1,1\n")) == 6
    assert len(read("n,a,b,c,d\n" + "2,u,v,w,x\n" * 4 + "8,u,v,w,\n")) == 5


def test_an_empty_column_does_not_make_a_row_one_of_sums():
    assert len(read("x,y\n1,\n2,\n1,\n3,\n7,\n")) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + BODY * 6_000 + "1,5,10,ill\n" + BODY * 100, "Row 36008 has more cells"),
        (CLEAN + '1,"5,ill\n' + BODY, "Row 8 opens a quotation mark"),
        (CLEAN + BODY * 6_000 + '1,"5,ill\n' + BODY * 20_000, "row 36008 .* never closed"),
    ],
    ids=["cells", "quotation", "quotation in a long file"],
)
def test_chunks_name_the_bad_row(text, message):
    with pytest.raises(InputError, match=message):
        list(read_chunks(io.StringIO(text)))
