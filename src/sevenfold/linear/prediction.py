"""Prediction from `coef_` and `intercept_`, in blocks of rows that stay in the cache."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from sevenfold.core.jit import kernel
from sevenfold.core.threads import map_threads, row_blocks
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready, predict_features

_BLOCK_ENTRIES = 2**18
_FEWEST_ROWS = 512  # `@` keeps the GIL for a smaller result


def linear_scores(X: Array, coef: Array, intercept: Array) -> Array:
    """A column of scores for each row of `coef`; a flat array if there is only one."""
    scores = X @ (coef[0] if coef.shape[:-1] == (1,) else coef.T)
    scores += intercept
    return scores


def from_scores(estimator: Any, X: Any, answer: Callable[[Array], Array]) -> Array:
    """The answers for unchecked rows. `answer` gets a block's scores, with a row an output."""
    rows = predict_features(estimator, X, dtype=None, check_finite=False)
    coef = estimator.coef_.reshape(-1, rows.shape[1])
    intercept = np.asarray(estimator.intercept_).reshape(-1, 1)

    @np.errstate(invalid="ignore")
    def of_block(block: slice) -> Array:
        scores = coef @ rows[block].astype(np.float64, copy=False).T
        # A gap or an infinity shows in the scores, which are far fewer to look through than X.
        if not math.isfinite(np.vdot(scores, scores)):
            assert_all_finite(rows[block], input_name="X")
        scores += intercept
        return answer(scores)

    blocks = row_blocks(len(rows), max(_BLOCK_ENTRIES // sum(coef.shape), _FEWEST_ROWS))
    if len(blocks) == 1:
        return np.ascontiguousarray(of_block(blocks[0]))
    coef = np.asfortranarray(coef)  # with few outputs, twice as quick in BLAS
    first = of_block(slice(1))
    answers = np.empty((len(rows), *first.shape[1:]), first.dtype)
    map_threads(lambda block: np.copyto(answers[block], of_block(block)), blocks, estimator.n_jobs)
    return answers


def checked_scores(estimator: Any, X: Any) -> Array:
    """`linear_scores` of a fitted estimator for rows that have not been checked yet."""
    return from_scores(estimator, X, lambda scores: scores[0] if len(scores) == 1 else scores.T)


@kernel
def _fill_winners(scores: Array, winners: Array) -> None:
    """Each column's best row, for winners that start at 0. The first row is overwritten."""
    for code in range(1, len(scores)):
        for i in range(len(winners)):
            is_better = scores[code, i] > scores[0, i]
            winners[i] = code if is_better else winners[i]
            scores[0, i] = scores[code, i] if is_better else scores[0, i]


def winning_classes(estimator: Any, X: Any) -> Array:
    """The class with the highest score. A single score favours the second when it is positive."""

    def best(scores: Array) -> Array:
        if len(scores) == 1:
            return estimator.classes_.take(scores[0] > 0)
        winners = np.zeros(scores.shape[1], np.int64)
        _fill_winners(kernel_ready(scores), winners)
        return estimator.classes_.take(winners)

    return from_scores(estimator, X, best)


def softmax_in_place(scores: Array) -> None:
    """Make probabilities of scores with a row a class.

    With few classes this layout is several times quicker than a row a case.
    """
    scores -= scores.max(axis=0)
    sums = np.exp(scores, out=scores).sum(axis=0)
    scores *= 1 / sums
