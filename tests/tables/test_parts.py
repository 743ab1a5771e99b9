"""A folder of Parquet parts reads as one table."""

import numpy as np
import pandas as pd
import pytest

from sevenfold.core.errors import InputError
from sevenfold.tables import read_chunks, read_table, row_numbers

TABLE = pd.DataFrame({"x": np.arange(36) / 8, "kind": ["a", "b", "c", None] * 9})


def test_parts_are_joined_in_the_order_of_their_numbers(tmp_path):
    for part in range(12):
        rows = TABLE[3 * part : 3 * part + 3]
        rows.iloc[:, :: 1 - 2 * (part % 2)].to_parquet(tmp_path / f"part.{part}.parquet")
    TABLE[:0].to_parquet(tmp_path / "empty.parquet")
    TABLE.to_parquet(tmp_path / "_metadata.parquet")
    pd.testing.assert_frame_equal(read_table(tmp_path), read_table(tmp_path / "_metadata.parquet"))
    chunks = list(read_chunks(tmp_path, rows=2))
    numbers = np.concatenate([row_numbers(chunk, np.arange(len(chunk))) for chunk in chunks])
    assert numbers.tolist() == list(range(1, 37))
    assert pd.concat(chunks).x.tolist() == TABLE.x.tolist()


def test_subfolders_stand_for_a_column(tmp_path):
    TABLE.replace({"c": "c/d e"}).to_parquet(tmp_path, partition_cols=["kind"])
    table = read_table(tmp_path).sort_values("x")
    assert table.kind.astype(object).fillna("gap").tolist() == ["a", "b", "c/d e", "gap"] * 9


def test_a_part_that_differs_or_is_damaged_is_named(tmp_path):
    TABLE.to_parquet(tmp_path / "1.parquet")
    TABLE[["x"]].to_parquet(tmp_path / "2.parquet")
    with pytest.raises(InputError, match=r"2\.parquet.*'kind'"):
        read_table(tmp_path)
    (tmp_path / "2.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"2\.parquet is damaged"):
        read_table(tmp_path)
