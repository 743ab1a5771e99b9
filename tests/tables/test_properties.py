"""A table written in any supported form reads back equal, and no bytes give a traceback."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from sevenfold.core.errors import InputError
from sevenfold.tables import Schema, read_chunks, read_table

NUMBER_STYLES = {
    "plain": repr,
    "grouped": lambda x: f"{x:,.2f}",
    "decimal comma": lambda x: f"{x:,.2f}".translate(str.maketrans(",.", ".,")),
    "spaced": lambda x: f"{x:,.2f} €".replace(",", "\xa0").replace(".", ","),
    "accounting": lambda x: f"${x:,.2f}" if x >= 0 else f"(${-x:,.2f})",
    "exponent": lambda x: f"{x:.10E}",
}
DATE_STYLES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]
LABELS = ["None", "NA", "São Paulo", 'say "hi"', "a, b; c", "two\nlines", "東京"]


def make_table(seed, n_rows):
    rng = np.random.default_rng(seed)
    amount = rng.normal(0, 5_000, n_rows).round(2)
    amount[2:][rng.random(n_rows - 2) < 0.2] = np.nan
    days = pd.Timestamp("2021-01-31") + pd.to_timedelta([0, *rng.integers(0, 900, n_rows - 1)], "D")
    table = pd.DataFrame(
        {
            "amount": amount,
            "count": rng.integers(-50, 50, n_rows),
            "day": days.as_unit("us"),
            "code": rng.choice(["007", "012", "0300"], n_rows),
            "label": ["São Paulo", *rng.choice(LABELS, n_rows - 1)],
            "paid": rng.random(n_rows) < 0.5,
        }
    )
    return table[rng.permutation(table.columns)]


tables = st.builds(make_table, st.integers(0, 10**6), st.integers(3, 30))


@st.composite
def saved_tables(draw):
    table = draw(tables)
    number = NUMBER_STYLES[draw(st.sampled_from(sorted(NUMBER_STYLES)))]
    gap = draw(st.sampled_from(["", "NA", "?", "n/a", "#N/A", "-"]))
    cells = table.assign(
        amount=[gap if np.isnan(x) else number(x) for x in table["amount"].tolist()],
        day=table["day"].dt.strftime(draw(st.sampled_from(DATE_STYLES))),
    )
    rows = [list(cells), *cells.to_numpy().tolist()]
    if draw(st.booleans()):
        rows.insert(draw(st.integers(1, len(rows))), draw(st.sampled_from([[], [""] * 6])))
    above = draw(st.sampled_from([[], [["Sales, 2024"], []], [["By", "Ann"], ["Rows", "30"]]]))
    below = draw(st.sampled_from([[], [[]], [[], ["Source: the ledger"]]]))
    text = io.StringIO(newline="")
    writer = csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    padding = [""] * draw(st.integers(0, 1))
    writer.writerows(row + padding for row in above + rows + below)
    data = text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    return table, gzip.compress(data) if draw(st.booleans()) else data


def assert_reads_back(table, data):
    read = read_table(io.BytesIO(data))
    words = {"code": object, "label": object}
    pd.testing.assert_frame_equal(read.astype(words), table.astype(words), check_exact=True)
    schema = Schema.learn(read)
    streamed = [schema.matrix(chunk) for chunk in read_chunks(io.BytesIO(data), rows=11)]
    np.testing.assert_array_equal(np.vstack(streamed), schema.matrix(table))


@settings(max_examples=80)
@given(saved_tables())
def test_text_files_read_back(saved):
    assert_reads_back(*saved)


@settings(max_examples=10)
@given(tables, st.integers(0, 2), st.integers(0, 2))
def test_workbooks_and_parquet_read_back(table, top, left):
    book = io.BytesIO()
    table.to_excel(book, index=False, startrow=top, startcol=left)
    assert_reads_back(table, book.getvalue())
    assert_reads_back(table, table.to_parquet())


@settings(max_examples=150)
@given(
    st.one_of(
        st.binary(max_size=60),
        st.lists(
            st.sampled_from([*'01a,;\t "\n\n\r.-%\0é', "Total", "1/2/2020", "inf"]), max_size=40
        )
        .map("".join)
        .map(str.encode),
    )
)
def test_any_bytes_give_a_table_or_one_line(data):
    try:
        table = read_table(io.BytesIO(data))
        outcome = len(Schema.learn(table).matrix(table)) == len(table) > 0
    except InputError as error:
        outcome = "\n" not in str(error)
    assert outcome
