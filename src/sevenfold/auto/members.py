"""A family's variants on one split, and the chosen variant as a member of the saved model.

Both answer with (outputs, rows): a score for each class, or one row of numbers.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from sevenfold.auto import relevance
from sevenfold.auto.levels import LevelEffects
from sevenfold.auto.sample import Sample
from sevenfold.auto.views import InputView, Sight, TargetView
from sevenfold.core.convergence import unconverged_allowed
from sevenfold.core.paths import class_scores, predict_path
from sevenfold.core.rows import sampled
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.types import Array, Grid
from sevenfold.linear import Ridge

# Added to all probabilities together before their logarithm: a forest's zero is no certainty.
_DOUBT = 0.01
_TREND_PENALTY = 0.01  # of a feature's mean sum of squares


@dataclass(frozen=True)
class Family:
    """An estimator with the variants to try; the naive rule has no estimator.

    In `grid` the parameter `complexity` runs from the simplest model up. At most `most_rows`
    rows are trained on, and the `most_features` that are most correlated with the target.
    """

    name: str
    estimator: Any
    grid: Grid
    complexity: str
    sight: Sight
    most_rows: int | None = None
    most_features: int | None = None

    def path_of_variants(self) -> Array:
        """A code for each variant, shared by those that differ only in complexity."""
        settings = [repr({**entry, self.complexity: None}) for entry in self.grid]
        return np.unique(settings, return_inverse=True)[1]


@dataclass(frozen=True)
class Member:
    """`estimator` is None where the answer is a constant.

    After any `effects` are added, it sees only the `features` (None for all). It knows only the
    classes `present`. Its answer is added to that of the `trend`, if there is one.
    """

    features: Array | None
    inputs: InputView
    target: TargetView | None
    present: Array
    n_outputs: int
    estimator: Any
    trend: Ridge | None = None
    effects: LevelEffects | None = None

    @classmethod
    def fit(cls, family: Family, variant: int, sample: Sample) -> Self:
        member, X, y = cls._unfitted(family, sample)
        if member.estimator is None:
            return member
        estimator = clone(member.estimator).set_params(**family.grid[variant])
        with unconverged_allowed():
            return replace(member, estimator=estimator.fit(X, y))

    @classmethod
    def path(cls, family: Family, sample: Sample, matrix: Array) -> Array:
        """The outputs for `matrix` of each variant that `fit` could make."""
        member, X, y = cls._unfitted(family, sample)
        if member.estimator is None:
            return member._outputs(np.zeros((len(family.grid), len(matrix))))
        X_test = member.see(matrix)
        with unconverged_allowed():  # a variant that stops short is judged by its answers
            path = predict_path(member.estimator, X, y, X_test, family.grid, scores=True)
        return member._outputs(member._with_trend(np.array(path, np.float64), X_test))

    def outputs(self, matrix: Array) -> Array:
        if self.estimator is None:
            return self._outputs(np.zeros((1, len(matrix))))[0]
        X = self.see(matrix)
        answer = self.estimator.predict(X) if self.target else class_scores(self.estimator, X)
        return self._outputs(self._with_trend(answer[None].astype(np.float64), X))[0]

    def check_state(self) -> None:
        require(isinstance(self.features, np.ndarray | None), "a member's features")
        require(isinstance(self.inputs, InputView), "a member's inputs")
        require(isinstance(self.target, TargetView | None), "a member's target")
        require(isinstance(self.estimator, BaseEstimator | None), "a member's estimator")
        require(isinstance(self.trend, Ridge | None), "a member's trend")
        require(isinstance(self.effects, LevelEffects | None), "a member's effects")
        require_array(self.present, "a member's classes", np.int64, None)
        require_indices(self.present, "a member's classes", self.n_outputs)

    def see(self, matrix: Array) -> Array:
        """Rows as the estimator takes them."""
        matrix = matrix if self.effects is None else self.effects.transform(matrix)
        return self.inputs.transform(matrix if self.features is None else matrix[:, self.features])

    @classmethod
    def _unfitted(cls, family: Family, sample: Sample) -> tuple[Self, Array, Array]:
        effects, n_given = None, len(sample.categorical)
        if family.estimator is not None:
            effects, sample = LevelEffects.learn(sample)
        if family.most_rows is not None and len(sample.y) > family.most_rows:
            sample = sample.take(sampled(len(sample.y), family.most_rows, np.random.default_rng(0)))
        sight, estimator = family.sight, family.estimator
        if sample.n_outputs == 1:
            target, y = TargetView.learn(sight, sample.y)
            present = np.zeros(1, np.int64)
        else:
            target, y, present = None, sample.y, np.flatnonzero(np.bincount(sample.y))
        if estimator is None or y.min() == y.max():
            return cls(None, InputView(None, None), target, present, sample.n_outputs, None), y, y
        features, sample = None, replace(sample, y=y)
        if family.most_features is not None and n_given > family.most_features:
            features = np.sort(np.argsort(-relevance.strengths(sample))[: family.most_features])
            sample = sample.narrow(features)
        if not sight.dense:
            estimator = copy.copy(estimator)
            estimator.categorical_features = sample.categorical
        inputs, X = InputView.learn(sight, sample)
        trend = None
        if sight.detrend:
            trend = Ridge(_TREND_PENALTY * len(X) * float(X.var(axis=0).mean())).fit(X, y)
            y = y - trend.predict(X)
        member = cls(features, inputs, target, present, sample.n_outputs, estimator, trend, effects)
        return member, X, y

    def _with_trend(self, answers: Array, X: Array) -> Array:
        return answers if self.trend is None else answers + self.trend.predict(X)

    def _outputs(self, answers: Array) -> Array:
        """From the estimator's answers for several variants to (variants, outputs, rows)."""
        if self.target is not None:
            return self.target.restore(answers)[:, None]
        if self.estimator is None:
            return np.repeat(answers[:, None], self.n_outputs, axis=1)
        if answers.ndim == 2:
            scores = np.stack([-answers, answers], axis=1) / 2
        elif hasattr(self.estimator, "predict_proba"):
            scores = np.log(answers.mT + _DOUBT / self.n_outputs)
        else:
            scores = answers.mT
        if len(self.present) == self.n_outputs:
            return scores
        outputs = np.repeat(scores.min(axis=1, keepdims=True), self.n_outputs, axis=1)
        outputs[:, self.present] = scores
        return outputs
