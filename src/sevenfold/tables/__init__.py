"""Tables as people save them: reading, column types, features and safe output."""

from sevenfold.tables.cells import label_key
from sevenfold.tables.columns import Column
from sevenfold.tables.encoding import DenseEncoder
from sevenfold.tables.frames import column_types
from sevenfold.tables.inference import as_frame
from sevenfold.tables.names import find_column, row_label, row_numbers
from sevenfold.tables.reading import read_chunks, read_table
from sevenfold.tables.schema import Schema
from sevenfold.tables.stored import read_as
from sevenfold.tables.writing import write_csv

RECORDS = (Column, DenseEncoder, Schema)

__all__ = [
    "Column",
    "Schema",
    "as_frame",
    "column_types",
    "find_column",
    "label_key",
    "read_as",
    "read_chunks",
    "read_table",
    "row_label",
    "row_numbers",
    "write_csv",
]
