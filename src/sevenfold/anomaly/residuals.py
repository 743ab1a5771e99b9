"""Anomalies as indicators that disagree with what the other indicators predict."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sevenfold.anomaly.base import Detector, searched_rows
from sevenfold.anomaly.bulk import Bulk, find_bulk, folds_of
from sevenfold.anomaly.thresholds import Yardstick
from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads, thread_budget
from sevenfold.core.types import Array
from sevenfold.core.validation import fit_features, predict_features

# A residual under this share of an indicator's deviation is rounding error.
_LEAST_SCALE = 1e-6


class ResidualMonitor(Detector):
    """Predicts each indicator from the others, and raises an alarm on a large residual.

    A row whose indicators are all high, but agree with each other, raises no alarm.

    Parameters
    ----------
    estimator : regressor or None, default=None
        Cloned for each indicator. None is least squares, for all indicators from one covariance.
    false_alarm_rate : float, default=0.01
        The share of normal rows with an alarm, however many indicators there are.
    robust : bool, default=True
        Leave far training rows out, as `GaussianAnomalyDetector` does.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    residual_scales_ : ndarray of shape (n_features,)
        The root mean square of each indicator's residual on held-out rows.
    offset_ : float
        Minus the size of the residual, in those units, that raises an alarm.
    f1_ : float or None
        The F1 that `choose_threshold` reached.
    estimators_ : list of regressors or None
    bulk_ : Bulk
        The moments of the training rows.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 1)) + 0.1 * rng.normal(size=(500, 4))
    >>> monitor = ResidualMonitor().fit(X)
    >>> monitor.alarms([[2, 2, 2, 2], [1, 1, 0, 1]]).tolist()
    ['', 'x2']
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        false_alarm_rate: float = 0.01,
        robust: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.false_alarm_rate = false_alarm_rate
        self.robust = robust
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn how the indicators go together. `y` is ignored."""
        self._check_shared_parameters()
        X = fit_features(self, X)
        if min(X.shape) < 2 or len(X) <= 2 * X.shape[1] * (self.estimator is None):
            raise InputError(
                "two or more indicators are needed, and for least squares more than twice as many "
                f"rows; X has n_samples={len(X)} and n_features={X.shape[1]}"
            )
        X = X[searched_rows(X)]
        with thread_budget(self.n_jobs):
            self.bulk_, _, kept = find_bulk(X, Bulk.rough(X, True, 0.0), self.robust)
            X = X[kept]
            self.estimators_, residuals = self._regressors(X), np.zeros_like(X)
            for training, test in folds_of(np.arange(len(X))):
                models = self.bulk_.refitted(X[training]), self._regressors(X[training])
                residuals[test] = X[test] - _expected(X[test], *models)
        scales = np.sqrt(np.mean(residuals**2, axis=0))
        self.residual_scales_ = np.maximum(scales, _LEAST_SCALE * self.bulk_.scale)
        largest = ((residuals / self.residual_scales_) ** 2).max(axis=1)
        limit = Yardstick.of(largest, self.false_alarm_rate).limit(self.false_alarm_rate)
        self.offset_, self.f1_ = -(limit**0.5), None
        return self

    def expected(self, X: Any) -> Array:
        """Each indicator as predicted from the others."""
        return _expected(predict_features(self, X), self.bulk_, self.estimators_)

    def residuals(self, X: Any) -> Array:
        """Each indicator less its prediction, in units of `residual_scales_`."""
        X = predict_features(self, X)
        return (X - _expected(X, self.bulk_, self.estimators_)) / self.residual_scales_

    def score_samples(self, X: Any) -> Array:
        """Minus the size of each row's largest residual."""
        return -np.abs(self.residuals(X)).max(axis=1)

    def alarms(self, X: Any) -> Array:
        """For each row, the name of the indicator with the largest residual; "" if no alarm."""
        sizes = np.abs(self.residuals(X))
        unnamed = [f"x{at}" for at in range(sizes.shape[1])]
        names = np.array(getattr(self, "feature_names_in_", unnamed), object)
        return np.where(sizes.max(axis=1) > -self.offset_, names[sizes.argmax(axis=1)], "")

    def check_state(self) -> None:
        width = vars(self)["n_features_in_"]
        require_array(self.residual_scales_, "residual_scales_", np.float64, width)
        require(len(self.bulk_.mean) == width, "the mean")

    def _regressors(self, X: Array) -> list[Any] | None:
        def of_indicator(at: int) -> Any:
            return clone(self.estimator).fit(np.delete(X, at, axis=1), X[:, at])

        if self.estimator is None:
            return None
        return map_threads(of_indicator, range(X.shape[1]), self.n_jobs)


def _expected(X: Array, bulk: Bulk, regressors: list[Any] | None) -> Array:
    if regressors is not None:
        return np.column_stack(
            [model.predict(np.delete(X, at, axis=1)) for at, model in enumerate(regressors)]
        )
    # Column j of the precision, over its diagonal entry, is minus the regression of indicator j.
    slopes = np.eye(X.shape[1]) - bulk.precision / bulk.precision.diagonal()
    return bulk.mean + bulk.standardised(X)[0] @ slopes * bulk.scale
