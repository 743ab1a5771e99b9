"""The quick checks of frames and labels must agree with scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from sevenfold.core.validation import (
    class_codes,
    fit_features,
    generator,
    numeric_target,
    predict_features,
)

FRAME = pd.DataFrame({"a": [1.5, 2, 3], "b": [True, False, True], "c": np.int8([7, 8, 9])})


class Model(BaseEstimator):
    pass


@pytest.mark.parametrize(
    "frame", [FRAME, FRAME.set_axis(range(3), axis=1), FRAME.astype("f4"), FRAME.convert_dtypes()]
)
def test_a_frame_is_read_as_scikit_learn_reads_it(frame):
    ours, theirs = Model(), Model()
    rows = fit_features(ours, frame)
    assert_array_equal(rows, validate_data(theirs, frame, dtype=np.float64), strict=True)
    assert rows.flags.c_contiguous
    assert rows.flags.writeable
    np.testing.assert_equal(vars(ours), vars(theirs))
    assert_array_equal(predict_features(ours, frame, dtype=None), rows)


def test_other_columns_and_gaps_are_refused():
    model = Model()
    fit_features(model, FRAME)
    with pytest.raises(ValueError, match="same order"):
        predict_features(model, FRAME[["b", "a", "c"]])
    with pytest.raises(ValueError, match="NaN"):
        predict_features(model, FRAME.assign(a=[1, np.nan, 3]))
    with pytest.warns(UserWarning, match="feature names"):
        predict_features(model, np.ones((1, 3)))


@pytest.mark.parametrize(
    "wrap",
    [np.array, pd.Series, lambda y: np.array(y, object), lambda y: pd.Series(y, dtype="category")],
)
def test_text_labels_are_sorted_in_any_container(wrap):
    classes, codes = class_codes(wrap(["oak", "ash", "yew", "ash"]), 4)
    assert classes.tolist() == ["ash", "oak", "yew"]
    assert_array_equal(codes, np.array([1, 0, 2, 0]), strict=True)


@pytest.mark.parametrize("labels", [["a", np.nan, "b"], [0.5, 1, 2], [0, np.inf, 1], ["a", "b"]])
def test_gaps_fractions_and_too_few_labels_are_refused(labels):
    with pytest.raises(ValueError, match=r"NaN|continuous|infinity|inconsistent"):
        class_codes(pd.Series(labels), 3)


def test_a_numeric_series_keeps_its_order_whatever_its_index():
    assert numeric_target(pd.Series([3, 1, 2], index=[2, 0, 1]), 3).tolist() == [3, 1, 2]


@pytest.mark.parametrize("row", [0, 700, 2999])
def test_a_gap_is_found_anywhere_in_a_long_table(row):
    X = np.full((3000, 7), 1e200)
    assert fit_features(Model(), X) is X
    X[:], X[row, 3] = 1, np.nan
    with pytest.raises(ValueError, match="NaN"):
        fit_features(Model(), X)


def test_numpys_global_seed_fixes_an_estimator_without_one():
    draws = []
    for seed in (1, 1, 2):
        np.random.seed(seed)  # noqa: NPY002
        draws.append(generator(None).random())
    assert draws[0] == draws[1] != draws[2]
