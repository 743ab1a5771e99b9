"""What `AutoClassifier` and `AutoRegressor` share."""

from dataclasses import asdict
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import independent_units, interval
from sevenfold.auto.checks.forecasting import History
from sevenfold.auto.checks.preparation import Prepared, prepare
from sevenfold.auto.checks.target import code_target
from sevenfold.auto.diagnostics import diagnose
from sevenfold.auto.ensemble import Ensemble
from sevenfold.auto.families import choose_families
from sevenfold.auto.findings import LAST_VALUE, Diagnostics, Evaluation, Summary
from sevenfold.auto.goal import Answers, Goal
from sevenfold.auto.scheduling import plan_schedule
from sevenfold.auto.search import Progress
from sevenfold.auto.size import EFFORTS, Size
from sevenfold.auto.stopping import Stop
from sevenfold.auto.study import Study, conduct
from sevenfold.auto.verdict import summarise
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan
from sevenfold.core.state import require
from sevenfold.core.threads import thread_budget
from sevenfold.core.types import Array, Seed, Task
from sevenfold.core.validation import check_choice, check_fitted, check_number, generator
from sevenfold.core.wording import counted
from sevenfold.tables import Schema
from sevenfold.tables.frames import untyped_frame
from sevenfold.tables.names import locate


class Reply(NamedTuple):
    """Classes have `probabilities`; numbers have `bounds`, the ends of their 95% intervals."""

    prediction: Array
    probabilities: Array | None
    bounds: tuple[Array, Array] | None
    unusual: Array


class AutoBase(BaseEstimator):
    task: ClassVar[Task]
    transient: ClassVar[tuple[str, ...]] = ("study_",)  # holds the training table

    ignore: Any
    keep: Any
    group: str | int | None
    time: str | int | None
    lags: int | None
    families: Any
    effort: str
    max_seconds: float | None
    random_state: Seed
    n_jobs: int | None

    def fit(self, X: Any, y: Any, progress: Progress | None = None) -> Self:
        """Check the table, search the families, fuse the best and estimate the loss.

        `progress(done, total, family)` is called after each step, from any thread.
        """
        check_choice("effort", self.effort, EFFORTS)
        if self.max_seconds is not None:
            check_number("max_seconds", self.max_seconds, above=0)
        stop, rng = Stop(self.max_seconds), generator(self.random_state)
        with thread_budget(self.n_jobs):
            roles = {name: getattr(self, name) for name in ("ignore", "keep", "group", "time")}
            prepared = prepare(X, y, task=self.task, lags=self.lags, **roles)
            goal, size = self._goal(prepared), Size.of(prepared, self.effort)
            families = choose_families(self.families, size, int(rng.integers(2**31)))
            schedule = plan_schedule(prepared.plan, size, families, rng)
            with stop.on_ctrl_c():
                study = conduct(
                    prepared,
                    goal,
                    families,
                    schedule,
                    stop,
                    progress or _quiet,
                    rng,
                    may_race=self.families is None and not size.thorough,
                )
                self.summary_ = summarise(study)
        self._keep(study)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in getattr(X, "columns", [0])):
            self.feature_names_in_ = np.array([use.name for use in prepared.columns], object)
        return self

    @property
    def estimate_(self) -> Estimate:
        return self.summary_.estimate

    @property
    def baseline_(self) -> float:
        return self.summary_.baseline

    @property
    def leaderboard_(self) -> pd.DataFrame:
        return pd.DataFrame([asdict(standing) for standing in self.summary_.leaderboard])

    def unusual(self, X: Any) -> Array:
        """For each row, what in it lies outside the training data; "" if nothing does."""
        check_fitted(self)
        return (self.history_ or self.schema_).unusual(X)

    def answer(self, X: Any) -> Reply:
        """All that the model can say of each row, from one pass over the table."""
        check_fitted(self)
        if self.history_ is None:
            matrix, unusual = self.schema_.matrix_and_unusual(X)
        else:
            matrix, unusual = self._matrix(X), self.unusual(X)
        answers = self._answers_to(matrix)
        return Reply(self._labels(answers), answers.probabilities, self._bounds(answers), unusual)

    def evaluate(self, X: Any, y: Any) -> Evaluation:
        """Test on labelled rows that the model has not seen, in the metric it was made for."""
        matrix = self._matrix(X, y)
        answers = self._answers_to(matrix)
        coded = code_target(y, getattr(self, "classes_", None))
        if len(coded) != len(answers.values):
            raise InputError(f"X has {len(answers.values)} rows, but y has {len(coded)}")
        rows = np.flatnonzero(~np.isnan(coded))
        if len(rows) == 0:
            raise InputError(f"no row has a value of {self.summary_.target!r} to compare with")
        goal, answers = self.ensemble_.goal, answers.take(rows)
        truth = coded[rows].astype(answers.values.dtype)
        score = goal.score(truth, answers)
        naive, rule = self.naive_.take(np.zeros_like(rows)), Evaluation.baseline_rule
        if self.history_ is not None and self.summary_.baseline_rule == LAST_VALUE:
            last = matrix[rows, self.history_.last_feature]
            naive = Answers(np.where(np.isnan(last), naive.values, last).astype(truth.dtype))
            rule = LAST_VALUE
        baseline = goal.answering_all().score(truth, naive).value
        notes = []
        if unlabelled := len(coded) - len(rows):
            notes.append(f"Left out {counted(unlabelled, 'row')} without a value of the target.")
        if self.task == "classification" and (unseen := int((truth < 0).sum())):
            notes.append(f"Counted as wrong: {counted(unseen, 'row')} of a class never trained on.")
        units = independent_units(self._plan_of(X, len(coded)).subset(rows))
        estimate = Estimate(score.value, *interval(score, units), self.estimate_.value)
        rejected = float(goal.rejected(answers).mean())
        return Evaluation(estimate, baseline, len(rows), rejected, notes, rule)

    def diagnose(self) -> Diagnostics:
        """Out-of-fold answers, column importance and curves. Model files do not hold these."""
        check_fitted(self)
        if not hasattr(self, "study_"):
            raise InputError("a loaded model has no training table to diagnose; fit it again")
        with thread_budget(self.n_jobs):
            return diagnose(self.study_, self._labels)

    def check_state(self) -> None:
        """Refuse fitted state that prediction could not trust."""
        require(isinstance(self.schema_, Schema), "the list of columns")
        require(isinstance(self.history_, History | None), "the history")
        require(isinstance(self.ensemble_, Ensemble), "the ensemble")
        require(isinstance(self.summary_, Summary), "the summary")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in self.transient}

    def _goal(self, prepared: Prepared) -> Goal:
        raise NotImplementedError

    def _labels(self, answers: Answers) -> Array:
        """The answers as `predict` gives them."""
        raise NotImplementedError

    def _bounds(self, answers: Answers) -> tuple[Array, Array] | None:
        return None

    def _keep(self, study: Study) -> None:
        prepared = study.prepared
        self.study_ = study
        self.ensemble_ = study.ensemble
        self.naive_ = study.ensemble.goal.naive(prepared.y)
        self.schema_, self.history_ = prepared.schema, prepared.history
        self.n_features_in_ = len(prepared.columns)

    def _plan_of(self, X: Any, n_rows: int) -> Plan:
        """Test rows depend on each other as the training rows did: by group, or by their order."""
        scheme, column = self.summary_.scheme, self.summary_.plan_column
        if scheme == "time":
            return Plan("time", np.arange(n_rows))
        if scheme == "groups" and column is not None:
            frame, names = untyped_frame(X)
            if (at := locate(names, [column])[0]) is not None:
                groups = pd.factorize(frame.iloc[:, at])[0]
                return Plan("groups", np.where(groups < 0, n_rows + np.arange(n_rows), groups))
        return Plan.independent(n_rows)

    def _answers(self, X: Any) -> Answers:
        return self._answers_to(self._matrix(X))

    def _matrix(self, X: Any, y: Any = None) -> Array:
        check_fitted(self)
        if self.history_ is None:
            return self.schema_.matrix(X)
        return self.history_.matrix(X, y, lambda rows: self._answers_to(rows).values)

    def _answers_to(self, matrix: Array) -> Answers:
        with thread_budget(self.n_jobs):
            return self.ensemble_.answer(matrix)


def _quiet(done: int, total: int, family: str) -> None:
    pass
