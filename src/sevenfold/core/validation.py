"""Checks of data and parameters, leaving arrays in the one form that kernels compile for."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed

_SERIAL_DOT = 8192
# The abstract types come last, since testing for them takes longer than a small prediction.
_WHOLE_TYPES = int, Integral
_REAL_TYPES = float, int, Real
_CHOICE_TYPES = str, type(None), *_REAL_TYPES


def kernel_ready(array: Any, dtype: Any = np.float64) -> Array:
    """C-contiguous and writable: Numba would compile again for any other kind of array."""
    array = np.ascontiguousarray(array, dtype=dtype)
    return array if array.flags.writeable else array.copy()


def _is_plain(array: Any, ndim: int) -> bool:
    shaped = type(array) is np.ndarray and array.ndim == ndim and array.size > 0
    return shaped and array.dtype.kind in "fiub"


def _is_clean(array: Any, ndim: int, allow_nan: bool = False) -> bool:
    """Whether scikit-learn's checks, which cost more than a small fit, would find nothing."""
    if not _is_plain(array, ndim):
        return False
    if array.dtype.kind != "f":
        return True
    if array.flags.forc and math.isfinite(_sum_of_squares(array.ravel("K"))):
        return True
    return not np.isinf(array).any() if allow_nan else bool(np.isfinite(array).all())


def _sum_of_squares(flat: Array) -> float:
    """The quickest pass over an array, in pieces too short to wake the threads of BLAS."""
    if len(flat) <= _SERIAL_DOT:
        return float(np.vdot(flat, flat))
    pieces = flat[len(flat) % _SERIAL_DOT :].reshape(-1, _SERIAL_DOT)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.vecdot(pieces, pieces).sum() + _sum_of_squares(flat[:_SERIAL_DOT])


def _unwrapped(X: Any) -> tuple[Any, list[str] | None]:
    """A pandas frame of plain numbers as its array and column names; anything else as it is."""
    if type(X) is not pd.DataFrame:
        return X, None
    names, dtypes = X.columns.tolist(), set(X.dtypes.tolist())
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes):
        return X, None
    kinds = set(map(type, names))
    if kinds not in ({str}, {int}) or len(set(names)) < len(names):
        return X, None
    return X.to_numpy(np.result_type(*dtypes)), names if str in kinds else None


def fit_features(
    estimator: Any,
    X: Any,
    *,
    dtype: Any = np.float64,
    allow_nan: bool = False,
    check_finite: bool = True,
) -> Array:
    """Check training rows and note their columns on `estimator`. Never write to the result.

    `check_finite` and `dtype` are as in `predict_features`.
    """
    rows, names = _unwrapped(X)
    if not (_is_clean(rows, 2, allow_nan) if check_finite else _is_plain(rows, 2)):
        return _validated(estimator, X, dtype, allow_nan, reset=True)
    vars(estimator).pop("feature_names_in_", None)
    if names is not None:
        estimator.feature_names_in_ = np.array(names, object)
    estimator.n_features_in_ = rows.shape[1]
    return rows if dtype is None else kernel_ready(rows, dtype)


def check_fitted(estimator: Any) -> None:
    if not hasattr(estimator, "n_features_in_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet; call fit first")


def predict_features(
    estimator: Any,
    X: Any,
    *,
    dtype: Any = np.float64,
    allow_nan: bool = False,
    check_finite: bool = True,
) -> Array:
    """Check that `estimator` is fitted and that new rows have its columns.

    A caller whose output shows any NaN or infinity in the input may save a pass over it with
    `check_finite=False`, and call again with the check if the output is not finite.
    One that makes each block of rows `kernel_ready` itself may save a copy with `dtype=None`,
    which leaves numbers in the type and order that they came in.
    """
    check_fitted(estimator)
    rows, names = _unwrapped(X)
    known = getattr(estimator, "feature_names_in_", None)
    if (
        (_is_clean(rows, 2, allow_nan) if check_finite else _is_plain(rows, 2))
        and rows.shape[1] == estimator.n_features_in_
        and names == (None if known is None else known.tolist())
    ):
        return rows if dtype is None else kernel_ready(rows, dtype)
    return _validated(estimator, X, dtype, allow_nan, reset=False)


def _validated(estimator: Any, X: Any, dtype: Any, allow_nan: bool, reset: bool) -> Array:
    finite, dtype = "allow-nan" if allow_nan else True, dtype or np.float64
    X = validate_data(estimator, X, reset=reset, dtype=dtype, ensure_all_finite=finite)
    return kernel_ready(X, dtype)


def _check_length(y: Array, n_rows: int) -> None:
    if len(y) != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}")


def _given_target(y: Any) -> Any:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")
    return y.to_numpy() if type(y) is pd.Series and isinstance(y.dtype, np.dtype) else y


def class_codes(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's index into them (int64)."""
    y = _given_target(y)
    if (text := _text_codes(y)) is not None:
        _check_length(text[1], n_rows)
        return text
    if not _are_plain_labels(y):
        y = column_or_1d(y, warn=True)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    _check_length(y, n_rows)
    if y.dtype.kind == "i" and y.min() >= 0 and y.max() < n_rows:  # counting beats sorting
        present = np.bincount(y) > 0
        return np.flatnonzero(present).astype(y.dtype), (np.cumsum(present) - 1)[y]
    classes, codes = np.unique(y, return_inverse=True)
    return classes, kernel_ready(codes, np.int64)


def _are_plain_labels(y: Any) -> bool:
    if _is_clean(y, 1):
        return y.dtype.kind != "f" or np.array_equal(y, np.rint(y))
    return type(y) is np.ndarray and y.ndim == 1 and y.size > 0 and y.dtype.kind == "U"


def _text_codes(y: Any) -> tuple[Array, Array] | None:
    """`class_codes` of strings held as objects, which are far quicker hashed than sorted."""
    if type(y) not in (np.ndarray, pd.Series) or y.ndim != 1 or y.dtype.kind != "O":
        return None
    codes, distinct = pd.factorize(y)
    labels = np.asarray(distinct, object)
    if set(map(type, labels)) != {str} or codes.min() < 0:
        return None
    classes, places = np.unique(labels, return_inverse=True)
    return classes, places[codes]


def numeric_target(y: Any, n_rows: int, *, multi_output: bool = False) -> Array:
    """A finite float64 target: one column, or several if `multi_output`."""
    y = _given_target(y)
    if not _is_clean(y, 1):
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if not multi_output:
            y = column_or_1d(y, warn=True)
    _check_length(y, n_rows)
    return kernel_ready(y)


def row_weights(sample_weight: Any, n_rows: int) -> Array:
    """One non-negative float64 weight a row; ones if none are given."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = kernel_ready(np.asarray(sample_weight))
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, expected ({n_rows},)")
    if not (np.isfinite(weights).all() and weights.min() >= 0):
        raise InputError("sample_weight must be finite and not negative")
    if not weights.any():
        raise InputError("sample_weight must contain at least one non-zero weight")
    return weights


def check_choice(name: str, value: Any, options: Collection[Any]) -> None:
    """Refuse a parameter that is not one of `options`."""
    if not (isinstance(value, _CHOICE_TYPES) and value in options):
        listed = ", ".join(repr(option) for option in options)
        raise InputError(f"{name} must be one of {listed}, not {value!r}")


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float = -math.inf,
    above: float | None = None,
    at_most: float = math.inf,
    whole: bool = False,
) -> None:
    """Refuse a parameter that is not a number in the given range."""
    number: Any = value if isinstance(value, _WHOLE_TYPES if whole else _REAL_TYPES) else math.nan
    if at_least <= number <= at_most and (above is None or number > above):
        return
    bounds = {"at least": at_least, "above": above, "at most": at_most}
    wanted = " and ".join(
        f"{words} {bound:g}"
        for words, bound in bounds.items()
        if bound is not None and math.isfinite(bound)
    )
    kind = "a whole number" if whole else "a number"
    raise InputError(f"{name} must be {f'{kind} {wanted}'.strip()}, not {value!r}")


def generator(random_state: Seed) -> np.random.Generator:
    """A generator from anything that scikit-learn accepts as `random_state`.

    As there, None draws from NumPy's global state, so that `np.random.seed` fixes the result.
    """
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(check_random_state(random_state).randint(2**31))
    return np.random.default_rng(random_state)
