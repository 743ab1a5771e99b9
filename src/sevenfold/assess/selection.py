"""How much the best of many variants is flattered by its own score."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.assess.resampling import Sample
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Split
from sevenfold.core.paths import grid_of, predict_path
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator

_HALVINGS = 32
_ORDERS = 8  # of the variants, for each half
_MOST_POINTS = 30


@dataclass(frozen=True)
class SelectionCurves:
    """The winner's loss as more variants are tried.

    Attributes
    ----------
    n_variants : ndarray
    apparent : ndarray
        The winner's loss on the half of the rows that chose it.
    actual : ndarray
        Its loss on the other half.
    metric : str
    """

    n_variants: Array
    apparent: Array
    actual: Array
    metric: str = "loss"

    @property
    def flattery(self) -> float:
        """By how much the best of all variants seems better than it is."""
        return float(self.actual[-1] - self.apparent[-1])


def curves_from_losses(
    losses: Array,
    units: Array | None = None,
    *,
    root: bool = False,
    shuffle: bool = True,
    metric: str = "loss",
    random_state: Seed = None,
) -> SelectionCurves:
    """Choose on one half of the rows, score on the other, swap; averaged over many halvings.

    `losses` (rows, variants) holds each variant's loss on rows that it was not trained on, and
    rows with the same value in `units` stay together. With `root` they are squared errors and
    the curves are RMSE. With `shuffle` the variants are tried in random orders.
    """
    losses, rng = np.asarray(losses), generator(random_state)
    if losses.ndim != 2 or not losses.size or not np.isfinite(losses).all():
        raise InputError("losses must be a finite array of rows by variants")
    n_rows, n_variants = losses.shape
    codes = np.arange(n_rows) if units is None else np.unique(units, return_inverse=True)[1]
    if codes.shape != (n_rows,) or codes.max() == 0:
        raise InputError("choosing and scoring need at least two rows, from different units")
    odd_units = np.tile(np.arange(codes.max() + 1) % 2 == 1, (_HALVINGS, 1))
    halves = rng.permuted(odd_units, axis=1)[:, codes]
    sizes = halves.sum(axis=1, keepdims=True)
    sums = halves.astype(np.float64) @ losses
    others = losses.sum(axis=0, dtype=np.float64) - sums
    means = np.concatenate((sums / sizes, others / (n_rows - sizes)))
    means = np.sqrt(means.clip(min=0)) if root else means

    turns = np.tile(np.arange(n_variants), (len(means) * (_ORDERS if shuffle else 1), 1))
    order = rng.permuted(turns, axis=1) if shuffle else turns
    half = np.arange(len(turns))[:, None] % len(means)
    chosen_on, scored_on = means[half, order], means[half - _HALVINGS, order]
    untied = chosen_on + rng.random(turns.shape) * 1e-12 * (np.abs(means).min() or 1.0)
    record = untied == np.minimum.accumulate(untied, axis=1)
    winners = np.maximum.accumulate(np.where(record, turns, 0), axis=1)
    counts = np.unique(np.geomspace(1, n_variants, _MOST_POINTS + 1).round().astype(np.int64))
    apparent, actual = (
        np.take_along_axis(side, winners[:, counts - 1], axis=1).mean(axis=0)
        for side in (chosen_on, scored_on)
    )
    return SelectionCurves(counts, apparent, actual, metric)


def selection_curves(
    estimator: Any,
    X: Any,
    y: Any,
    grid: Any = None,
    *,
    groups: Any = None,
    n_folds: int = 5,
    shuffle: bool = True,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> SelectionCurves:
    """The apparent and the actual error rate or RMSE of the winner, as more variants are tried.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor, or a list of them
    X, y : whatever the estimators accept, and one target a row
    grid : dict of lists, list of dicts or None, default=None
        The variants of each estimator: every combination of the listed values, or one set of
        parameters in each dict. An estimator with a path gives them all from one fit a fold.
    groups : array of shape (n_rows,) or None, default=None
        Rows with the same value are never separated.
    n_folds : int, default=5
        Of the cross-validation that gives each variant's loss on each row.
    shuffle : bool, default=True
        Average over random orders of the variants, rather than try them as given.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Examples
    --------
    >>> from sevenfold import KNeighborsClassifier
    >>> X, y = np.random.default_rng(0).normal(size=(100, 5)), np.arange(100) % 2
    >>> grid = {"n_neighbors": range(1, 40)}
    >>> selection_curves(KNeighborsClassifier(), X, y, grid, random_state=0).flattery > 0.03
    True
    """
    estimators = list(estimator) if isinstance(estimator, list | tuple) else [estimator]
    if isinstance(grid, Mapping):
        grid = grid_of(**grid)
    entries = [{}] if grid is None else list(grid)
    if len(estimators) * len(entries) < 2:
        raise InputError("selection needs at least two variants: give a grid or a list")
    check_number("n_folds", n_folds, at_least=2, whole=True)
    sample, rng = Sample.of(estimators[0], X, y, groups), generator(random_state)
    splits = sample.plan.splits(n_folds, rng)

    def losses_of(split: Split) -> Array:
        parts = sample.parts(split)
        paths = (answers for one in estimators for answers in predict_path(one, *parts, entries))
        return np.column_stack([sample.losses(split.test, np.ravel(answers)) for answers in paths])

    return curves_from_losses(
        np.concatenate(map_threads(losses_of, splits, n_jobs)),
        sample.plan.units[np.concatenate([split.test for split in splits])],
        root=sample.classes is None,
        shuffle=shuffle,
        metric=sample.metric,
        random_state=rng,
    )
