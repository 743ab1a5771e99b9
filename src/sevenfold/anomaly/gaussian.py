"""Anomalies as rows of low density under one Gaussian."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags

from sevenfold.anomaly.base import Detector, searched_rows
from sevenfold.anomaly.bulk import Bulk, blocks_of, find_bulk, held_out_squares
from sevenfold.anomaly.thresholds import Yardstick
from sevenfold.core.errors import InputError
from sevenfold.core.moments import merge_blocks
from sevenfold.core.state import require
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number, fit_features, predict_features

# Until it has seen this many rows, the detector cannot tell which of a new chunk to leave out.
_FEWEST_TO_JUDGE = 30
_REMEMBERED = 4_000


class GaussianAnomalyDetector(Detector):
    """Flags rows whose density is low under the Gaussian of the normal rows.

    Gaps (NaN) are allowed: a row is judged by the values that it has.

    Parameters
    ----------
    covariance_type : {"auto", "full", "diag"}, default="auto"
        "diag" treats the columns as independent. "full" also notices unusual combinations of
        usual values. "auto" is "full" if there are more than twice as many rows as columns.
    false_alarm_rate : float, default=0.01
        The share of normal rows to flag. `choose_threshold` uses labelled rows instead.
    robust : bool, default=True
        Leave far rows out of the moments, so that up to a fifth of the training rows may be
        anomalies. False gives the plain mean and covariance, with the number of rows as divisor.
    shrinkage : float, default=0.0
        Shrink the correlations by at least this share. With few rows they are shrunk anyway.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    mean_, variances_ : ndarray of shape (n_features,)
    covariance_ : ndarray
        A matrix, or the variances for independent columns.
    offset_, threshold_ : float
        The log-density, and the density, below which a row is an anomaly.
    f1_ : float or None
        The F1 that `choose_threshold` reached.
    bulk_ : Bulk
        The moments, with the `count` of the rows in them.
    recent_squares_ : ndarray
        The squared distances of some normal rows from moments that did not include them.
    yardstick_ : Yardstick
        Their distribution, from which `false_alarm_rate` gives the threshold.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> detector = GaussianAnomalyDetector().fit(X)
    >>> detector.predict([[0, 1, 0], [0, 6, 0]])
    array([ 1, -1])
    >>> int(detector.contributions([[0, 6, 0]]).argmax())
    1
    """

    def __init__(
        self,
        covariance_type: str = "auto",
        *,
        false_alarm_rate: float = 0.01,
        robust: bool = True,
        shrinkage: float = 0.0,
        n_jobs: int | None = None,
    ) -> None:
        self.covariance_type = covariance_type
        self.false_alarm_rate = false_alarm_rate
        self.robust = robust
        self.shrinkage = shrinkage
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn what normal rows look like. `y` is ignored."""
        self._check_shared_parameters()
        check_choice("covariance_type", self.covariance_type, ("auto", "full", "diag"))
        check_number("shrinkage", self.shrinkage, at_least=0, at_most=1)
        X = _with_values(fit_features(self, X, allow_nan=True))
        if not len(X):
            raise InputError("X holds nothing but gaps")
        full = self.covariance_type == "full"
        full |= self.covariance_type == "auto" and len(X) > 2 * X.shape[1]
        searched = searched_rows(X)
        with thread_budget(self.n_jobs):
            start = Bulk.rough(X[searched], full, float(self.shrinkage))
            self.bulk_, squares, kept = find_bulk(X[searched], start, self.robust)
            self._remember(squares[kept])
            if not searched.all():
                self._absorb(X, ~searched)
        return self._with_threshold()

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Fit the first chunk; after it, add the rows that do not lie far off.

        The threshold follows `false_alarm_rate` again afterwards.
        """
        if not hasattr(self, "bulk_"):
            return self.fit(X)
        X = _with_values(predict_features(self, X, allow_nan=True))
        if len(X):
            with thread_budget(self.n_jobs):
                self._absorb(X, np.ones(len(X), bool))
        return self._with_threshold()

    def mahalanobis(self, X: Any) -> Array:
        """Each row's squared Mahalanobis distance from the mean."""
        X = predict_features(self, X, allow_nan=True)
        return self.bulk_.squares(X, self.n_jobs)

    def score_samples(self, X: Any) -> Array:
        """The log-density at each row."""
        return self.mahalanobis(X) / -2 + self.bulk_.log_peak

    def contributions(self, X: Any) -> Array:
        """Each column's part of each row's squared distance; the largest make the row odd."""
        X = predict_features(self, X, allow_nan=True)
        whitened, gaps = self.bulk_.whitened(X)
        return np.where(gaps, 0.0, whitened**2)

    def check_state(self) -> None:
        require(len(self.bulk_.mean) == vars(self)["n_features_in_"], "the mean")

    @property
    def mean_(self) -> Array:
        return self.bulk_.mean

    @property
    def variances_(self) -> Array:
        return self.bulk_.variances

    @property
    def covariance_(self) -> Array:
        return self.bulk_.covariance

    @property
    def yardstick_(self) -> Yardstick:
        return Yardstick.of(self.recent_squares_, self.false_alarm_rate)

    @property
    def threshold_(self) -> float:
        return float(np.exp(self.offset_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _with_threshold(self) -> Self:
        self.offset_ = self.bulk_.log_peak - self.yardstick_.limit(self.false_alarm_rate) / 2
        self.f1_ = None
        return self

    def _absorb(self, X: Array, fresh: Array) -> None:
        bulk = self.bulk_
        squares = bulk.squares(X, self.n_jobs)
        if self.robust and bulk.count >= _FEWEST_TO_JUDGE:
            fresh = fresh & (squares <= bulk.reach(self.recent_squares_))
        if not fresh.any():
            return

        def of_block(block: slice) -> Bulk:
            return bulk.refitted(X[rows[block]])

        rows = np.flatnonzero(fresh)
        blocks = blocks_of(len(rows), X.shape[1])
        self.bulk_ = bulk.merged(merge_blocks(of_block, Bulk.merged, blocks, self.n_jobs))
        if len(rows) > bulk.count and bulk.is_scant:  # the earlier distances are outdated
            self._remember(held_out_squares(X, self.bulk_, fresh)[fresh])
        else:
            self._remember(squares[fresh], self.recent_squares_)

    def _remember(self, squares: Array, earlier: Any = ()) -> None:
        spread_out = squares[:: 1 + len(squares) // _REMEMBERED]
        self.recent_squares_: Array = np.concatenate([earlier, spread_out])[-_REMEMBERED:]


def _with_values(X: Array) -> Array:
    """The rows that are not all gaps."""
    doubtful = np.flatnonzero(np.isnan(X[:, 0]))
    empty = doubtful[np.isnan(X[doubtful]).all(axis=1)]
    return np.delete(X, empty, axis=0) if len(empty) else X
