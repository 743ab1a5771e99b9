"""The error of any scikit-learn estimator, with its interval and beside the naive rule."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import (
    CROSS_VALIDATION_STRETCH,
    clearly_lower,
    interval,
)
from sevenfold.assess.metrics import Score
from sevenfold.assess.resampling import Sample, hold_out, repeated_folds
from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, generator

_METHODS = ("kfold", "holdout", "loo", "groups", "time", "resubstitution")


@dataclass(frozen=True)
class ErrorEstimate(Estimate):
    """An `Estimate` of the error rate or RMSE, whose `apparent` is the resubstitution score.

    Attributes
    ----------
    metric : {"error", "rmse"}
    method : str
    baseline : float
        The loss of the naive rule on the tested rows.
    baseline_rule : {"majority", "mean", "last value"}
    beats_baseline : bool
        Whether the estimator is better than that rule by more than chance.
    correlation : float or None
        Regression: between predictions and targets.
    class_errors : dict
        Classification: for each label, the `Estimate` of the share of its rows that are missed.
    classes, confusion : ndarray or None
        Classification: `confusion[true][predicted]` counts the tested rows; one that was tested
        several times is shared out among its answers.
    """

    metric: str
    method: str
    baseline: float
    baseline_rule: str
    beats_baseline: bool
    correlation: float | None = None
    class_errors: dict[Any, Estimate] = field(default_factory=dict, repr=False)
    classes: Array | None = field(default=None, repr=False, compare=False)
    confusion: Array | None = field(default=None, repr=False, compare=False)


def estimate_error(
    estimator: Any,
    X: Any,
    y: Any,
    method: str = "kfold",
    *,
    groups: Any = None,
    time: Any = None,
    n_folds: int = 10,
    n_repeats: int | None = None,
    test_size: float = 0.3,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> ErrorEstimate:
    """Estimate a classifier's error rate, or a regressor's RMSE, on new rows.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor
        It is cloned, and left as it is.
    X, y : whatever the estimator accepts, and one target a row
    method : {"kfold", "holdout", "loo", "groups", "time", "resubstitution"}, default="kfold"
        "loo" leaves one row out at a time, in closed form if the estimator has
        `predict_left_out`. "groups" is "kfold" that insists on `groups`. "time" always trains
        on the past and tests on what follows. "resubstitution" tests on the training rows, so
        it flatters, and so does its interval.
    groups : array of shape (n_rows,) or None, default=None
        Rows with the same value (one patient, or copies of one row) are never separated.
    time : array of shape (n_rows,) or None, default=None
        Each row's moment, as numbers or dates; it makes "kfold" mean "time". Without it,
        "time" takes the rows to be in order.
    n_folds : int, default=10
    n_repeats : int or None, default=None
        The number of random splittings: by default 1 for folds and 20 for "holdout".
    test_size : float, default=0.3
        The share of the rows, or groups, that "holdout" tests on.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sevenfold import LinearDiscriminantAnalysis
    >>> X, y = load_iris(return_X_y=True)
    >>> estimate = estimate_error(LinearDiscriminantAnalysis(), X, y, method="loo")
    >>> estimate.value, estimate.class_errors[1].value, estimate.beats_baseline
    (0.02, 0.04, True)
    """
    check_choice("method", method, _METHODS)
    check_number("n_folds", n_folds, at_least=2, whole=True)
    check_number("test_size", test_size, above=0, at_most=1)
    if n_repeats is None:
        n_repeats = 20 if method == "holdout" else 1
    check_number("n_repeats", n_repeats, at_least=1, whole=True)
    if method == "groups" and groups is None:
        raise InputError("method='groups' needs groups")
    if time is not None and method not in ("kfold", "time"):
        raise InputError(f"method={method!r} would train on the future; use method='time'")
    if method == "time" and time is None:
        time = np.arange(len(y))
    sample = Sample.of(estimator, X, y, groups, time)

    rows = np.arange(len(sample.y))
    answers = own_answers = np.ravel(clone(estimator).fit(sample.X, sample.y).predict(sample.X))
    if method == "loo":
        rows, answers = _left_out(estimator, sample, n_jobs)
    elif method != "resubstitution":
        rng = generator(random_state)
        if method == "holdout":
            splits = [hold_out(sample.plan, test_size, rng) for _ in range(n_repeats)]
        else:
            splits = repeated_folds(sample.plan, n_folds, n_repeats, rng)
        rows = np.concatenate([split.test for split in splits])
        answers = np.concatenate(
            map_threads(lambda s: sample.answers(estimator, s), splits, n_jobs)
        )
    one_model = method == "resubstitution" or (method == "holdout" and n_repeats == 1)
    stretch = 1.0 if one_model else CROSS_VALIDATION_STRETCH
    method = "time" if time is not None else method
    return _summary(sample, rows, answers, own_answers, method, stretch)


def _left_out(estimator: Any, sample: Sample, n_jobs: int | None) -> tuple[Array, Array]:
    plan = sample.plan
    if plan.scheme == "folds" and hasattr(estimator, "predict_left_out"):
        return plan.units, np.ravel(estimator.predict_left_out(sample.X, sample.y))

    def without(unit: int) -> Array:
        return sample.answers(estimator, plan.split(plan.units, unit))

    answers = map_threads(without, range(plan.n_units), n_jobs)
    return np.argsort(plan.units, kind="stable"), np.concatenate(answers)


def _summary(
    sample: Sample, rows: Array, answers: Array, own_answers: Array, method: str, stretch: float
) -> ErrorEstimate:
    if sample.classes is None and not np.isfinite(answers).all():
        raise InputError("the estimator predicted NaN or infinity")
    everyone = np.arange(len(sample.y))
    losses, own_losses = sample.losses(rows, answers), sample.losses(everyone, own_answers)
    score, units = sample.score(rows, losses), sample.units_of(rows)
    rule, naive = min(_naive_rules(sample, rows).items(), key=lambda item: item[1].value)
    extras: dict[str, Any] = {}
    if sample.classes is None:
        extras["correlation"] = _correlation(sample.y[rows], answers)
    else:
        extras = _by_class(sample, rows, answers, own_losses, stretch)
    return ErrorEstimate(
        score.value,
        *interval(score, units, stretch),
        apparent=sample.score(everyone, own_losses).value,
        metric=sample.metric,
        method=method,
        baseline=naive.value,
        baseline_rule=rule,
        beats_baseline=clearly_lower(score, naive, units),
        **extras,
    )


def _naive_rules(sample: Sample, rows: Array) -> dict[str, Score]:
    if sample.classes is None:
        guesses = {"mean": sample.y[rows].mean()}
    else:
        guesses = {"majority": sample.classes[np.bincount(sample.codes[rows]).argmax()]}
    if sample.plan.scheme == "time":
        moments = sample.plan.units
        order = np.argsort(moments, kind="stable")
        guesses["last value"] = sample.y[order[np.searchsorted(moments[order], moments[rows]) - 1]]
    return {rule: sample.score(rows, sample.losses(rows, guess)) for rule, guess in guesses.items()}


def _correlation(truth: Array, answers: Array) -> float:
    return float(np.corrcoef(truth, answers)[0, 1]) if np.ptp(truth) and np.ptp(answers) else 0.0


def _by_class(
    sample: Sample, rows: Array, answers: Array, own_losses: Array, stretch: float
) -> dict[str, Any]:
    labels, codes = np.asarray(sample.classes).tolist(), sample.codes
    shares, truth = 1 / np.bincount(rows)[rows], codes[rows]
    columns = [np.bincount(truth, shares * (answers == label), len(labels)) for label in labels]
    class_errors = {}
    for code, label in enumerate(labels):
        if (own := truth == code).any():
            score = sample.score(rows[own], sample.losses(rows[own], answers[own]))
            ends = interval(score, sample.units_of(rows[own]), stretch)
            apparent = float(own_losses[codes == code].mean())
            class_errors[label] = Estimate(score.value, *ends, apparent)
    return {
        "class_errors": class_errors,
        "classes": sample.classes,
        "confusion": np.array(columns).T,
    }
