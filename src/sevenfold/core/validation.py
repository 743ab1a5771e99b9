"""Checks of data and parameters, leaving arrays in the one form that kernels compile for."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed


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
    if array.flags.c_contiguous and math.isfinite(np.vdot(array, array)):
        return True
    return not np.isinf(array).any() if allow_nan else bool(np.isfinite(array).all())


def fit_features(
    estimator: Any,
    X: Any,
    *,
    dtype: Any = np.float64,
    allow_nan: bool = False,
    check_finite: bool = True,
) -> Array:
    """Check training rows and note their columns on `estimator`. Never write to the result.

    `check_finite` is as in `predict_features`.
    """
    if _is_clean(X, 2, allow_nan) if check_finite else _is_plain(X, 2):
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = X.shape[1]
        return kernel_ready(X, dtype)
    return _validated(estimator, X, dtype, allow_nan, reset=True)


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
    """
    check_fitted(estimator)
    if (
        (_is_clean(X, 2, allow_nan) if check_finite else _is_plain(X, 2))
        and X.shape[1] == estimator.n_features_in_
        and not hasattr(estimator, "feature_names_in_")
    ):
        return kernel_ready(X, dtype)
    return _validated(estimator, X, dtype, allow_nan, reset=False)


def _validated(estimator: Any, X: Any, dtype: Any, allow_nan: bool, reset: bool) -> Array:
    finite = "allow-nan" if allow_nan else True
    X = validate_data(estimator, X, reset=reset, dtype=dtype, ensure_all_finite=finite)
    return kernel_ready(X, dtype)


def _check_length(y: Array, n_rows: int) -> None:
    if len(y) != n_rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {n_rows} and {len(y)}")


def _check_given(y: Any) -> None:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None")


def class_codes(y: Any, n_rows: int) -> tuple[Array, Array]:
    """The sorted classes, and each row's index into them (int64)."""
    _check_given(y)
    if not (_is_clean(y, 1) and y.dtype.kind != "f"):
        y = column_or_1d(y, warn=True)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    _check_length(y, n_rows)
    if y.dtype.kind == "i" and y.min() >= 0 and y.max() < n_rows:  # counting beats sorting
        present = np.bincount(y) > 0
        return np.flatnonzero(present).astype(y.dtype), (np.cumsum(present) - 1)[y]
    classes, codes = np.unique(y, return_inverse=True)
    return classes, kernel_ready(codes, np.int64)


def numeric_target(y: Any, n_rows: int, *, multi_output: bool = False) -> Array:
    """A finite float64 target: one column, or several if `multi_output`."""
    _check_given(y)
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
    if not (isinstance(value, str | Real | None) and value in options):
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
    number: Any = value if isinstance(value, Integral if whole else Real) else math.nan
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
    """A generator from anything that scikit-learn accepts as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31))
    return np.random.default_rng(random_state)
