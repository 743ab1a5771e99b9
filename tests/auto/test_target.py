"""The task, the classes and the rows that the target column gives."""

import numpy as np
import pandas as pd
import pytest

from sevenfold.auto.checks.preparation import prepare
from sevenfold.auto.checks.target import code_target, infer_task
from sevenfold.core.errors import InputError

rng = np.random.default_rng(0)


def prepared(y, task="classification"):
    return prepare(np.random.default_rng(0).normal(size=(len(y), 3)), y, task=task)


@pytest.mark.parametrize(
    ("y", "task", "reason"),
    [
        (["ill", "well"] * 10, "classification", "labels"),
        ([True, False] * 10, "classification", "labels"),
        (pd.Series(np.arange(60) % 20, dtype="category"), "classification", "labels"),
        ([0.5, 1.5, np.nan] * 10, "classification", "only 2 values"),
        (rng.integers(1, 4, 60) * 1.0, "classification", "class codes"),
        (rng.integers(0, 10, 500), "classification", "class codes"),
        (rng.integers(1, 27, 2000), "classification", "class codes"),
        (np.repeat([1, 2, 3, 5, 6, 7], [70, 76, 17, 13, 9, 45]), "classification", "class codes"),
        (rng.poisson(1.5, 500), "regression", "counts"),
        (rng.poisson(12, 120), "regression", "counts"),
        (rng.integers(20, 80, 3000), "regression", "counts"),
        (rng.normal(size=30), "regression", "decimals"),
    ],
)
def test_the_task_is_inferred_with_a_reason(y, task, reason):
    assert infer_task(y)[0] == task
    assert reason in infer_task(y)[1]


def test_spellings_are_merged_and_unlabelled_rows_counted():
    result = prepared(["ill", "well", "Ill ", "ill", None, " WELL", "well", " "] * 3)
    assert result.classes.tolist() == ["ill", "well"]
    assert result.y.tolist() == [0, 1, 0, 0, 1, 1] * 3
    assert result.rows[:6].tolist() == [0, 1, 2, 3, 5, 6]
    assert "Merged spellings" in result.notes[0]
    assert "6 rows without" in result.notes[1]


def test_none_is_a_class():
    assert prepared(["None", "NA", "Severe"] * 5).classes.tolist() == ["NA", "None", "Severe"]


def test_an_alphabet_in_both_cases_keeps_both():
    assert len(prepared(list("abcdefghijklABCDEFGHIJKL") * 5).classes) == 24


@pytest.mark.parametrize(
    ("y", "kind"),
    [
        ([3, 7] * 5, "i"),
        (np.array([3.0, 7.0] * 5), "f"),
        ([3, 7, None] * 5, "i"),
        (pd.array([3, 7, None] * 5), "i"),
        (pd.Categorical([7, 3] * 5), "i"),
        ([True, False, None] * 5, "b"),
        (pd.array([True, False, None] * 5), "b"),
    ],
)
def test_labels_keep_their_type(y, kind):
    assert prepared(y).classes.dtype.kind == kind


def test_a_rare_class_is_noted_and_never_copied():
    result = prepared(["a", "b"] * 10 + ["other", "few", "few"])
    assert len(result.y) == 23
    assert "class 'other' cannot be estimated from one row" in result.notes[0]
    assert "class 'few' rests on fewer" in result.notes[1]


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        (["well", "Well"] * 10, "classification", "only one value"),
        ([2.5] * 20, "regression", "only one value"),
        ([0, 1] * 3, "classification", "too few rows"),
        ([None] * 20, "classification", "too few rows"),
        (np.arange(2002) % 1001, "classification", "the limit is 1,000"),
        ([f"n{row}" for row in range(6000)], "classification", "the limit is 1,000"),
        ([f"n{row}" for row in range(50)], "classification", "50 classes in 50 rows"),
        (rng.normal(size=20), "classification", "Unknown label type"),
        ([1.5] * 9 + ["high"], "regression", "'high' in row 9"),
    ],
)
def test_a_hopeless_target_gets_one_line(y, task, message):
    with pytest.raises(InputError, match=message):
        prepared(y, task)


def test_new_labels_are_matched_as_in_training():
    codes = code_target([" ILL", "well", "other", None, ""], np.array(["ill", "well"], object))
    np.testing.assert_array_equal(codes, [0, 1, -1, np.nan, np.nan])
    np.testing.assert_array_equal(code_target(["7.0", "3"], np.array([3, 7])), [1, 0])
    np.testing.assert_array_equal(code_target(["true", "False"], np.array([False, True])), [1, 0])
