"""The main job as two scikit-learn estimators."""

from typing import Any, ClassVar

from sklearn.base import ClassifierMixin, RegressorMixin

from sevenfold.auto.bands import Band
from sevenfold.auto.base import AutoBase
from sevenfold.auto.checks.preparation import Prepared
from sevenfold.auto.goal import Answers, ClassGoal, Goal, class_goal, number_goal
from sevenfold.auto.study import Study
from sevenfold.bayes.decisions import labels_or_dont_know
from sevenfold.core.state import require
from sevenfold.core.types import Array, Seed, Task

_COVERAGE = 0.95


class AutoClassifier(ClassifierMixin, AutoBase):
    """An accurate classifier for any table, with an error figure that holds on new rows.

    `X` may be an array, a pandas or a Polars frame, with categories, dates, text and gaps.

    Parameters
    ----------
    metric : {"error", "balanced_error", "log_loss", "auc", "f1"}, default="error"
        What to minimise and estimate. The loss of "auc" and "f1" is one minus the score.
    costs : matrix or dict, default=None
        `costs[true][predicted]` in the order of `classes_`, or `{(true, predicted): cost}`, in
        which other mistakes cost 1. The metric becomes the mean cost.
    priors : sequence or dict, default=None
        The classes' shares among future rows, where they differ from the table's.
    reject : float, default=None
        Answer "don't know" (-1 among numeric classes) when no class is this probable. The
        estimate then covers the answered rows.
    ignore, keep : column or columns, default=()
        Columns to leave out, and columns to use although they look like identifiers or leaks.
    group, time : column, "auto" or None, default="auto"
        The column whose rows stay together in validation, and the one that orders it in time.
        "auto" looks for such a column, and None says that there is none.
    lags : int, default=None
        Forecast each row from this many earlier rows instead of from its own columns.
    families : name or names, default=None
        The families to try; None picks them by the size of the table.
    effort : {"quick", "normal", "thorough"}, default="normal"
        How much work the search does. Work is counted, not timed, so results repeat.
    max_seconds : float, default=None
        Finish with the families that are complete at about this time.
    random_state : int, Generator or None, default=0
    n_jobs : int, default=None
        Threads; None is all cores. The result does not depend on it.

    Attributes
    ----------
    estimate_ : Estimate
        The loss to expect on new rows, its 95% interval, and the winner's uncorrected score.
    baseline_ : float
        The loss of the naive rule.
    leaderboard_ : DataFrame
        The best variant of each family, its uncorrected loss and its weight in the model.
    summary_ : Summary
        All of the above, with the use of each column, the validation and any warnings.
    classes_ : ndarray of shape (n_classes,)

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sevenfold import AutoClassifier
    >>> model = AutoClassifier().fit(*load_wine(return_X_y=True))
    >>> model.estimate_.high < 0.1 < model.baseline_
    True
    """

    task: ClassVar[Task] = "classification"

    def __init__(
        self,
        metric: str = "error",
        *,
        costs: Any = None,
        priors: Any = None,
        reject: float | None = None,
        ignore: Any = (),
        keep: Any = (),
        group: str | int | None = "auto",
        time: str | int | None = "auto",
        lags: int | None = None,
        families: Any = None,
        effort: str = "normal",
        max_seconds: float | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.costs = costs
        self.priors = priors
        self.reject = reject
        self.ignore = ignore
        self.keep = keep
        self.group = group
        self.time = time
        self.lags = lags
        self.families = families
        self.effort = effort
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The class that best serves the metric or the costs."""
        return self._labels(self._answers(X))

    def predict_proba(self, X: Any) -> Array:
        """Calibrated probabilities, a column for each of `classes_`."""
        probabilities = self._answers(X).probabilities
        assert probabilities is not None
        return probabilities

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        super().check_state()
        goal = self.ensemble_.goal
        require(isinstance(goal, ClassGoal) and len(goal.counts) == len(self.classes_), "classes_")

    def _goal(self, prepared: Prepared) -> Goal:
        assert prepared.classes is not None
        wishes = self.costs, self.priors, self.reject
        return class_goal(self.metric, prepared.classes, prepared.y, *wishes)

    def _labels(self, answers: Answers) -> Array:
        rejected = self.ensemble_.goal.rejected(answers)
        if rejected.any():
            return labels_or_dont_know(self.classes_, answers.values, rejected)
        return self.classes_[answers.values]

    def _keep(self, study: Study) -> None:
        super()._keep(study)
        assert study.prepared.classes is not None
        self.classes_ = study.prepared.classes


class AutoRegressor(RegressorMixin, AutoBase):
    """An accurate regressor for any table, with an error figure that holds on new rows.

    Parameters
    ----------
    metric : {"rmse", "mae"}, default="rmse"
        What to minimise and estimate.
    ignore, keep, group, time, lags, families, effort, max_seconds, random_state, n_jobs
        As in `AutoClassifier`.

    Attributes
    ----------
    estimate_, baseline_, leaderboard_, summary_
        As in `AutoClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sevenfold import AutoRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> low, high = AutoRegressor().fit(X[:300], y[:300]).predict_interval(X[300:])
    >>> bool(((low < y[300:]) & (y[300:] < high)).mean() > 0.9)
    True
    """

    task: ClassVar[Task] = "regression"

    def __init__(
        self,
        metric: str = "rmse",
        *,
        ignore: Any = (),
        keep: Any = (),
        group: str | int | None = "auto",
        time: str | int | None = "auto",
        lags: int | None = None,
        families: Any = None,
        effort: str = "normal",
        max_seconds: float | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.metric = metric
        self.ignore = ignore
        self.keep = keep
        self.group = group
        self.time = time
        self.lags = lags
        self.families = families
        self.effort = effort
        self.max_seconds = max_seconds
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Array:
        """The predicted number for each row."""
        return self._answers(X).values

    def predict_interval(self, X: Any, coverage: float = _COVERAGE) -> tuple[Array, Array]:
        """Bounds that hold the true value for about this share of new rows."""
        predicted = self.predict(X)
        return self.band_.around(predicted, coverage)

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        super().check_state()
        require(isinstance(self.band_, Band), "the prediction interval")

    def _goal(self, prepared: Prepared) -> Goal:
        return number_goal(self.metric)

    def _labels(self, answers: Answers) -> Array:
        return answers.values

    def _bounds(self, answers: Answers) -> tuple[Array, Array]:
        return self.band_.around(answers.values, _COVERAGE)

    def _keep(self, study: Study) -> None:
        super()._keep(study)
        self.band_ = Band.learn(study.honest_in_full.values, study.prepared.y[study.judged_rows])
