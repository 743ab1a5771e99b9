import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sevenfold.core.folds import Plan

units = st.lists(st.integers(0, 15), min_size=4, max_size=60).filter(lambda u: len(set(u)) > 2)


@given(units, st.sampled_from(["folds", "groups", "time"]), st.integers(2, 8))
def test_no_unit_is_on_both_sides_of_a_split(units, scheme, n_folds):
    plan = Plan(scheme, np.array(units))
    for train, test in plan.splits(n_folds, np.random.default_rng(0)):
        assert len(train)
        assert len(test)
        assert not set(plan.units[train]) & set(plan.units[test])
        if scheme == "time":
            assert plan.units[train].max() < plan.units[test].min()


@given(st.lists(st.integers(0, 3), min_size=10, max_size=80), st.integers(2, 6))
def test_each_row_is_tested_once_and_each_class_is_spread_evenly(classes, n_folds):
    classes = np.array(classes)
    splits = Plan.independent(len(classes), classes).splits(n_folds, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(classes)))
    counts = np.array([np.bincount(classes[test], minlength=4) for _, test in splits])
    assert np.ptp(counts, axis=0).max() <= 1
