"""Cross-validating the discriminants and least squares on many subsets without refitting them.

All four rules are sums over whitened columns. Adding a column adds one row to a Cholesky factor
and one term to each score, so a subset costs only the columns in which it departs from the one
before it. The result is that of a refit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from sevenfold.assess.resampling import Sample
from sevenfold.core.exponential import exp_of_minus
from sevenfold.core.folds import Split
from sevenfold.core.jit import reduction
from sevenfold.core.moments import ClassMoments, as_matrix, class_moments
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, kernel_ready

FISHER, QUADRATIC, CENTROID, LEAST_SQUARES = range(4)

_RULES = {
    "LinearDiscriminantAnalysis": FISHER,
    "QuadraticDiscriminantAnalysis": QUADRATIC,
    "NearestCentroid": CENTROID,
    "LinearRegression": LEAST_SQUARES,
    "Ridge": LEAST_SQUARES,
}
# Any other parameter must have its default for the estimator to be one of the plain rules.
_FREE = {"alpha", "solver", "n_components", "store_covariance", "copy_X", "n_jobs", "random_state"}
# This share of a column's variance is added to it, so that a redundant column adds nothing.
_JITTER = 1e-10
_NO_CHANCE = -1e200
_BLOCK_ROWS = 512
_WORTH_THREADS = 200_000


def rule_of(estimator: Any, scoring: Any) -> int | None:
    """Which rule this estimator is, ours or scikit-learn's; None if it has to be refitted."""
    kind = type(estimator)
    rule = _RULES.get(kind.__name__)
    if rule is None or kind.__module__.partition(".")[0] not in ("sevenfold", "sklearn"):
        return None
    if scoring not in (None, "neg_mean_squared_error" if rule == LEAST_SQUARES else "accuracy"):
        return None
    for name, default in vars(kind()).items():
        if name not in _FREE and not np.array_equal(getattr(estimator, name), default):
            return None
    return rule


class _Fold(NamedTuple):
    """A fold's training rows, as far as the rules need them.

    `covariances` has one entry, or one a class; if `thin`, each is held as (columns, rows) whose
    products give it. For least squares, `means` holds the columns' covariance with the target.
    """

    covariances: Array
    thin: bool
    ridge: Array
    variances: Array
    means: Array
    offsets: Array


class IncrementalCriterion:
    """The mean over the folds of the Brier score, the error rate or the squared error.

    Choice i of a subset stands for the columns `starts[i]:starts[i + 1]` of the sample.
    """

    def __init__(
        self,
        rule: int,
        sample: Sample,
        splits: list[Split],
        starts: Array,
        *,
        alpha: float = 0.0,
        count_errors: bool = False,
    ) -> None:
        check_number("alpha", alpha, at_least=0)
        self.rule, self.count_errors = rule, count_errors
        self.starts, self.widths = kernel_ready(starts, np.int64), np.diff(starts)
        truth = kernel_ready(sample.y if sample.classes is None else sample.codes)

        def blocks_of(split: Split) -> list[tuple[_Fold, Array, Array, float]]:
            fold, centre = _learn(rule, sample, split.train, alpha)
            parts = [split.test[rows] for rows in row_blocks(len(split.test), _BLOCK_ROWS)]
            weight = 1 / (len(splits) * len(split.test))
            return [
                (fold, kernel_ready((sample.X[at] - centre).T), truth[at], weight) for at in parts
            ]

        self.n_tested = sum(len(split.test) for split in splits)
        by_fold = map_threads(blocks_of, splits, None if sample.X.size > _WORTH_THREADS else 1)
        self.blocks = [block for blocks in by_fold for block in blocks]

    def __call__(self, subsets: Array) -> Array:
        subsets = kernel_ready(subsets, np.int64)
        most = int(self.widths[subsets].sum(axis=1).max())

        def of_block(block: tuple[_Fold, Array, Array, float]) -> Array:
            fold, rows, truth, weight = block
            n_spreads, n_scores, n_rows = len(fold.covariances), len(fold.means), len(truth)
            scores, losses = np.empty((most + 1, n_scores, n_rows)), np.empty(len(subsets))
            scores[0] = 0
            _fill_losses(
                subsets, self.starts, self.rule, self.count_errors, *fold, rows, truth,
                np.full(most, -1), np.empty((n_spreads, most, most)),
                np.empty((n_spreads, most, n_rows)), np.empty((most, n_scores)), scores,
                np.empty((4, n_rows)), losses,
            )  # fmt: skip
            return losses * weight

        n_jobs = None if len(subsets) * self.n_tested > _WORTH_THREADS else 1
        return np.sum(map_threads(of_block, self.blocks, n_jobs), axis=0)


def _learn(rule: int, sample: Sample, train: Array, alpha: float) -> tuple[_Fold, Array]:
    """The fold with these training rows, and their centre."""
    X, n_rows = kernel_ready(sample.X[train]), len(train)
    if sample.classes is None:
        codes, n_classes = np.zeros(n_rows, np.int64), 1
    else:
        codes, n_classes = sample.codes[train], len(sample.classes)
    form: Any = {QUADRATIC: "separate", CENTROID: "diagonal"}.get(rule, "pooled")
    moments = class_moments(X, codes, n_classes, form, None)
    shares = moments.counts / n_rows
    centre, variances = moments.centre(shares), moments.squares / n_rows
    means = moments.means_about(centre)
    total = variances + shares @ means**2
    ridge = np.where(total > 0, _JITTER * total, 1.0) + alpha / n_rows
    offsets = np.log(shares, out=np.full(n_classes, _NO_CHANCE), where=shares > 0)
    if rule == CENTROID:
        ridge, offsets = np.ones(len(centre)), np.where(shares > 0, 0.0, _NO_CHANCE)
        variances = np.maximum(variances, _JITTER * total + 1e-100)
    elif rule == LEAST_SQUARES:
        y = sample.y[train]
        offsets = y.mean(keepdims=True)
        means = (y - offsets)[None] @ (X - centre) / n_rows
    return _Fold(*_covariances(moments), ridge, variances, means, offsets), centre


def _covariances(moments: ClassMoments) -> tuple[Array, bool]:
    scatters, n_features = moments.scatters, len(moments.squares)
    sizes = moments.counts.clip(min=1) if moments.form == "separate" else [moments.n_rows]
    longest = max((len(scatter) for scatter in scatters), default=0)
    if longest == n_features:
        return np.array([as_matrix(one) / n for one, n in zip(scatters, sizes, strict=True)]), False
    columns = np.zeros((len(sizes), n_features, longest))
    for at, rows in enumerate(scatters):
        columns[at, :, : len(rows)] = rows.T / math.sqrt(sizes[at])
    return columns, True


@reduction
def _whiten(
    covariance: Array, thin: bool, ridge: Array, rows: Array, stack: Array, at: int,
    factor: Array, white: Array,
) -> None:  # fmt: skip
    """Extend the Cholesky `factor` and the whitened test rows by the column `stack[at]`."""
    column = stack[at]
    for before in range(at + 1):
        entry = 0.0
        if thin:
            for i in range(covariance.shape[1]):
                entry += covariance[stack[before], i] * covariance[column, i]
        else:
            entry = covariance[stack[before], column]
        for k in range(before):
            entry -= factor[at, k] * factor[before, k]
        if before < at:
            factor[at, before] = entry / factor[before, before]
        else:
            factor[at, at] = math.sqrt(max(entry, 0.0) + ridge[column])
    inverse = 1 / factor[at, at]
    for i in range(rows.shape[1]):
        white[at, i] = rows[column, i] * inverse
    for before in range(at):
        share = factor[at, before] * inverse
        for i in range(rows.shape[1]):
            white[at, i] -= share * white[before, i]


@reduction
def _class_loss(
    scores: Array, sharpness: float, offsets: Array, truth: Array, count_errors: bool, work: Array
) -> float:
    """The number of errors, or the sum of squared misses of the probabilities."""
    n_classes, n_rows = scores.shape
    best, sums, squares, own = work[0], work[1], work[2], work[3]
    for i in range(n_rows):
        best[i], sums[i], squares[i], own[i] = -np.inf, 0.0, 0.0, 0.0
    for code in range(n_classes):
        offset = offsets[code]
        for i in range(n_rows):
            score = scores[code, i] * sharpness + offset
            best[i] = score if score > best[i] else best[i]
    for code in range(n_classes):
        offset = offsets[code]
        for i in range(n_rows):
            behind = best[i] - (scores[code, i] * sharpness + offset)
            weight = exp_of_minus(behind if behind > 0.0 else 0.0)
            sums[i] += weight
            squares[i] += weight * weight
            own[i] += weight if truth[i] == code else 0.0
    total = 0.0
    for i in range(n_rows):
        brier = 1 + (squares[i] / sums[i] - 2 * own[i]) / sums[i]
        total += (1.0 if own[i] < 1 - 1e-9 else 0.0) if count_errors else brier
    return total


@reduction
def _fill_losses(
    subsets: Array, starts: Array, rule: int, count_errors: bool,
    covariances: Array, thin: bool, ridge: Array, variances: Array, means: Array, offsets: Array,
    rows: Array, truth: Array,
    stack: Array, factors: Array, white: Array, white_means: Array, scores: Array, work: Array,
    losses: Array,
) -> None:  # fmt: skip
    """`scores[k]` always belongs to the first k columns of `stack`, as far as `depth`."""
    n_rows, depth = len(truth), 0
    for subset in range(len(subsets)):
        at, variance = 0, 0.0
        for place in range(subsets.shape[1]):
            choice = subsets[subset, place]
            for column in range(starts[choice], starts[choice + 1]):
                if at >= depth or stack[at] != column:
                    stack[at], depth = column, at + 1
                    for own in range(len(covariances)):
                        _whiten(
                            covariances[own], thin, ridge, rows, stack, at, factors[own], white[own]
                        )
                    _add_term(rule, means, column, at, factors, white, white_means, scores)
                at, variance = at + 1, variance + variances[column]
        if rule == LEAST_SQUARES:
            total = 0.0
            for i in range(n_rows):
                total += (truth[i] - offsets[0] - scores[at, 0, i]) ** 2
        else:
            sharpness = at / variance if rule == CENTROID else 1.0
            total = _class_loss(scores[at], sharpness, offsets, truth, count_errors, work)
        losses[subset] = total


@reduction
def _add_term(
    rule: int, means: Array, column: int, at: int, factors: Array, white: Array,
    white_means: Array, scores: Array,
) -> None:  # fmt: skip
    """Make `scores[at + 1]` from `scores[at]` and the newly whitened column."""
    for code in range(len(means)):
        own = code if rule == QUADRATIC else 0
        mean = means[code, column]
        for before in range(at):
            mean -= factors[own, at, before] * white_means[before, code]
        mean /= factors[own, at, at]
        white_means[at, code] = mean
        constant, bend = (0.0 if rule == LEAST_SQUARES else -mean * mean / 2), 0.0
        if rule == QUADRATIC:
            constant, bend = constant - math.log(factors[own, at, at]), -0.5
        old, new, places = scores[at, code], scores[at + 1, code], white[own, at]
        for i in range(len(places)):
            new[i] = old[i] + constant + places[i] * (mean + bend * places[i])
