"""Training an estimator on some rows and testing it on others, under a validation plan."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import column_or_1d, get_tags, indexable

from sevenfold.assess.intervals import independent_units
from sevenfold.assess.metrics import Score, mean_loss, root_of
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan, Split
from sevenfold.core.rows import take_rows
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, class_codes, numeric_target


class Sample(NamedTuple):
    """Rows in the form that the user gave, with their targets and how they may be split."""

    X: Any
    y: Array
    classes: Array | None
    plan: Plan
    pairwise: bool

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, groups: Any = None, time: Any = None) -> "Sample":
        tags = get_tags(estimator)
        if tags.estimator_type not in ("classifier", "regressor"):
            raise InputError(f"{type(estimator).__name__} is neither a classifier nor a regressor")
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows < 2:
            raise InputError(f"an error estimate needs at least two rows, not {n_rows}")
        if tags.estimator_type == "classifier":
            classes, codes = class_codes(y, n_rows)
            y = classes[codes]
        else:
            classes, codes, y = None, None, numeric_target(y, n_rows)
        plan = plan_for(n_rows, codes, groups, time)
        X = X if isinstance(X, np.ndarray) else indexable(X)[0]
        return cls(X, y, classes, plan, tags.input_tags.pairwise)

    @property
    def metric(self) -> str:
        return "rmse" if self.classes is None else "error"

    @property
    def codes(self) -> Array:
        """Each row's index into `classes`."""
        return np.asarray(self.plan.strata)

    def units_of(self, rows: Array) -> Array | None:
        """The independent units of the distinct `rows`, as an interval needs them."""
        if self.plan.scheme == "folds":
            return None
        return independent_units(self.plan.subset(np.unique(rows)))

    def parts(self, split: Split) -> tuple[Any, Array, Any]:
        """The training rows, their targets, and the test rows."""
        train, test = (take_rows(self.X, rows) for rows in split)
        if self.pairwise:  # the columns of a precomputed kernel are rows too
            train, test = np.asarray(train)[:, split.train], np.asarray(test)[:, split.train]
        return train, self.y[split.train], test

    def answers(self, estimator: Any, split: Split) -> Array:
        """What a fresh fit to the training rows predicts for the test rows."""
        X, y, X_test = self.parts(split)
        return np.ravel(clone(estimator).fit(X, y).predict(X_test))

    def losses(self, rows: Array, answers: Array) -> Array:
        """For each of `rows`, 1 for a wrong class, or the squared error."""
        if self.classes is None:
            return (answers - self.y[rows]) ** 2
        return (answers != self.y[rows]).astype(np.float64)

    def score(self, rows: Array, losses: Array) -> Score:
        """The error rate or RMSE. A row may be tested many times, and is still one row."""
        times = np.bincount(rows)
        tested = times > 0
        means, weights = np.bincount(rows, losses)[tested] / times[tested], times[tested] * 1.0
        if self.classes is not None:
            return mean_loss(means, weights, ceiling=1.0)
        return root_of(mean_loss(means, weights))


def plan_for(n_rows: int, strata: Array | None, groups: Any = None, time: Any = None) -> Plan:
    """The plan that a user's `groups` or `time` asks for."""
    if groups is not None and time is not None:
        raise InputError("give groups or time, not both")
    if time is not None:
        return Plan("time", _unit_codes("time", time, n_rows), strata)
    if groups is not None:
        return Plan("groups", _unit_codes("groups", groups, n_rows), strata)
    return Plan.independent(n_rows, strata)


def _unit_codes(name: str, values: Any, n_rows: int) -> Array:
    values = column_or_1d(values, input_name=name)
    if len(values) != n_rows:
        raise InputError(f"{name} has {len(values)} entries for {n_rows} rows")
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError:
        raise InputError(f"{name} has gaps or mixes text with numbers") from None
    if (distinct != distinct).any():
        raise InputError(f"{name} has gaps")
    if name == "time" and isinstance(distinct[0], str):
        raise InputError("time must hold numbers or dates; text may not sort in time order")
    if len(distinct) < 2:
        raise InputError(f"{name} needs at least two distinct values")
    return codes


def splits_for(cv: Any, plan: Plan, X: Any, y: Array, rng: np.random.Generator) -> list[Split]:
    """That many shuffled folds of the plan, or the splits of a scikit-learn splitter or a list."""
    if isinstance(cv, Integral):
        check_number("the number of folds in cv", cv, at_least=2)
        if plan.n_units < 2:
            raise InputError("validation needs two rows or groups, but there is 1 sample")
        return plan.splits(int(cv), rng)
    from sklearn.model_selection import check_cv  # slow to import, and seldom needed

    splitter = check_cv(cv, y, classifier=plan.strata is not None)
    groups = plan.units if plan.scheme == "groups" else None
    return [Split(*map(np.asarray, split)) for split in splitter.split(X, y, groups)]


def repeated_folds(
    plan: Plan, n_folds: int, n_repeats: int, rng: np.random.Generator
) -> list[Split]:
    """Several rounds of cross-validation; forward validation has only one."""
    rounds = range(1 if plan.scheme == "time" else n_repeats)
    return [split for _ in rounds for split in plan.splits(n_folds, rng)]


def hold_out(plan: Plan, test_size: float, rng: np.random.Generator) -> Split:
    """Test on a random share of the units, spread evenly over the classes."""
    n_units = plan.n_units
    n_tested = min(max(round(test_size * n_units), 1), n_units - 1)
    place = plan.fold_of_rows(n_units, rng)  # with a fold for each unit, class follows class
    tested = (place * n_tested + rng.integers(n_units)) % n_units < n_tested
    return Split(np.flatnonzero(~tested), np.flatnonzero(tested))
