"""Any table in memory as a pandas frame, with its cells left as they are."""

from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.tables.names import default_names, unique_names


def _as_matrix(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.ma.filled(X.astype(object), np.nan)
    # As objects, or NumPy would turn the numbers of a mixed list into text.
    matrix = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a table of rows of equal length, got {matrix.ndim}D data. Reshape your "
            "data with reshape(-1, 1) if it is one column or reshape(1, -1) if it is one row"
        )
    return matrix


def _from_other_library(X: Any) -> pd.DataFrame:
    """Polars and Arrow tables, by way of NumPy so that pyarrow is not needed."""
    import narwhals as nw

    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        table = table.collect()
    if not isinstance(table, nw.DataFrame):
        return pd.DataFrame(_as_matrix(X), columns=list(X.columns))
    schema = table.schema
    if set(schema.values()) == {nw.Float64()}:
        return pd.DataFrame(table.to_numpy(), columns=table.columns, copy=False)
    columns = {}
    for column in table.iter_columns():
        dtype = schema[column.name]
        if dtype in (nw.Categorical, nw.Enum):
            columns[column.name] = pd.Categorical(column.to_list())
        elif dtype.is_nested():
            columns[column.name] = pd.Series(column.to_list(), dtype=object)
        else:
            columns[column.name] = column.to_numpy()
    return pd.DataFrame(columns)


def _to_pandas(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "toarray"):
        raise InputError("A sparse matrix is not supported; pass X.toarray()")
    if isinstance(X, dict):
        return pd.DataFrame([X] if all(map(pd.api.types.is_scalar, X.values())) else X)
    is_records = isinstance(X, list) and X and isinstance(X[0], dict)
    if is_records or (isinstance(X, np.ndarray) and X.dtype.names):
        return pd.DataFrame(X)
    if hasattr(X, "collect_schema") or hasattr(X, "columns"):
        return _from_other_library(X)
    matrix = _as_matrix(X)
    dtype = object if matrix.dtype.kind in "OUS" else None
    names = pd.Index(default_names(matrix.shape[1]), dtype=object)
    return pd.DataFrame(matrix, columns=names, dtype=dtype, copy=False)


def untyped_frame(X: Any) -> tuple[pd.DataFrame, list[str]]:
    """`X` as a frame, which may be `X` itself, and the text name of each column."""
    frame = _to_pandas(X)
    return frame, unique_names(frame.columns.tolist())


def dtype_kinds(frame: pd.DataFrame) -> Array:
    """NumPy's letter for each column's kind of data."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes.tolist()], dtype="U1")
    if (kinds == "c").any():
        raise InputError("Complex data not supported; give the two parts as separate columns")
    return kinds


def number_block(frame: pd.DataFrame, positions: Array) -> Array:
    """Columns that hold numbers already, as float64. Never write to the result."""
    if not np.array_equal(positions, np.arange(frame.shape[1])):
        frame = frame.take(positions, axis=1)
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes.tolist())):
        return frame.to_numpy(dtype=np.float64)
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def with_plain_times(column: pd.Series) -> pd.Series:
    """Periods as their first moment and durations as seconds; any other column as it is."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype.kind == "m" or pd.api.types.infer_dtype(column) == "timedelta":
        return pd.to_timedelta(column).dt.total_seconds()
    return column


def with_columns(frame: pd.DataFrame, columns: dict[str, Any]) -> pd.DataFrame:
    """`frame` with some columns replaced. Assigning them one by one takes quadratic time."""
    if not columns:
        return frame
    new = pd.DataFrame(columns, index=frame.index, copy=False)
    return pd.concat([frame.drop(columns=list(columns)), new], axis=1)[frame.columns]


def column_types(frame: pd.DataFrame) -> list[str]:
    """number, category, date or text for each column of a frame that `as_frame` has typed."""
    return [_type_of(dtype) for dtype in frame.dtypes.tolist()]


def _type_of(dtype: Any) -> str:
    if dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype):
        return "category"
    return {"i": "number", "u": "number", "f": "number", "M": "date"}.get(dtype.kind, "text")
