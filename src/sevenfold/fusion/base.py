"""Training the members and their combiner, for classes and numbers alike."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import Bunch, Tags, get_tags, indexable
from sklearn.utils.validation import check_is_fitted, validate_data

from sevenfold.assess.resampling import plan_for, splits_for
from sevenfold.core.errors import InputError
from sevenfold.core.paths import PathEstimator
from sevenfold.core.rows import take_rows
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Grid, Seed
from sevenfold.core.validation import check_choice, check_number, generator, row_weights
from sevenfold.fusion.combiners import KnowledgeSpace, learn_weights, median, weighted_mean
from sevenfold.fusion.gating import Gate
from sevenfold.fusion.members import NamedMembers, fit_member

_FIXED_RULES = ("mean", "vote", "median", "product")
_WEIGHTED_RULES = ("weighted_mean", "weighted_vote")
_VOTING_RULES = ("vote", "weighted_vote", "bks")


class _Lessons(NamedTuple):
    """What a combiner learns from. `answers` is keyed by whether they are votes."""

    X: Any
    truth: Array
    row_weights: Array
    answers: dict[bool, Array]


class Fusion(NamedMembers, PathEstimator):
    """Every rule is a step of the path: all are learnt from one set of out-of-fold answers."""

    path_params = ("rule",)
    rules: ClassVar[tuple[str, ...]]

    def __init__(
        self,
        estimators: Any = None,
        rule: str = "weighted_mean",
        *,
        weights: Any = None,
        final_estimator: Any = None,
        n_regions: int = 8,
        cv: Any = 5,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimators = estimators
        self.rule = rule
        self.weights = weights
        self.final_estimator = final_estimator
        self.n_regions = n_regions
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, **row_params: Any) -> Self:
        """Fit the members to all rows, and the combiner to their out-of-fold answers.

        Rows with the same value in `groups` stay in one fold. Further arguments hold one value a
        row and go to every member; `sample_weight` also weighs the rows for the combiner.
        """
        self._learn_rule(self._fit_members(X, y, groups, row_params, [self.rule]))
        return self

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name."""
        return Bunch(**dict(zip(self.names_, self.estimators_, strict=True)))

    def _default_members(self) -> dict[str, Any]:
        raise NotImplementedError

    def _read_target(self, y: Any, row_params: dict[str, Array]) -> tuple[Array, Array]:
        """The target for the members, and as (rows, outputs) for the combiner."""
        raise NotImplementedError

    def _answer(self, model: Any, X: Any, vote: bool) -> Array:
        """A fitted model's answer as (rows, outputs)."""
        raise NotImplementedError

    def _losses(self, answers: Array, truth: Array) -> Array:
        """(members, rows): the loss by which the best single member is chosen."""
        raise NotImplementedError

    def _stacked(self, answers: Array, truth: Array, params: dict[str, Array]) -> Any:
        """The combiner of the rule "stacking", fitted."""
        raise NotImplementedError

    def _is_trained(self, rule: str) -> bool:
        return rule not in _FIXED_RULES and not (
            rule in _WEIGHTED_RULES and self.weights is not None
        )

    def _fit_members(
        self, X: Any, y: Any, groups: Any, row_params: dict[str, Any], rules: list[str]
    ) -> _Lessons | None:
        for rule in rules:
            check_choice("rule", rule, self.rules)
            if self.weights is not None and rule not in _WEIGHTED_RULES:
                raise InputError(f"weights apply to the weighted rules, not to rule={rule!r}")
        check_number("n_regions", self.n_regions, at_least=2, whole=True)
        members = self._default_members() if self.estimators is None else self._checked_members()
        params = {name: np.asarray(v) for name, v in row_params.items() if v is not None}
        validate_data(self, X, y, skip_check_array=True)
        y, truth = self._read_target(y, params)
        X = indexable(X, y)[0]
        weights = row_weights(params.get("sample_weight"), len(y))
        kinds = {rule in _VOTING_RULES for rule in rules if self._is_trained(rule)}
        strata = truth.argmax(axis=1) if is_classifier(self) else None
        splits = []
        if kinds:
            plan = plan_for(len(y), strata, groups)
            splits = splits_for(self.cv, plan, X, y, generator(self.random_state))

        def train(job: tuple[Any, Any]) -> Any:
            member, split = job
            model = fit_member(member, X, y, split and split.train, params)
            if split is None:
                return model
            return {vote: self._answer(model, take_rows(X, split.test), vote) for vote in kinds}

        jobs = [(member, split) for split in [None, *splits] for member in members.values()]
        results = map_threads(train, jobs, self.n_jobs)
        self.names_, self.estimators_ = list(members), results[: len(members)]
        if not splits:
            return None
        folds = [results[at : at + len(members)] for at in range(0, len(jobs), len(members))][1:]
        answers = {
            vote: np.concatenate([[given[vote] for given in fold] for fold in folds], axis=1)
            for vote in kinds
        }
        rows = np.concatenate([split.test for split in splits])
        tested = take_rows(X, rows) if "gating" in rules else None
        return _Lessons(tested, truth[rows], weights[rows], answers)

    def _learn_rule(self, lessons: _Lessons | None) -> None:
        self.rule_, self.weights_ = self.rule, self._given_weights()
        self.combiner_: Any = None
        self.cv_losses_: Array | None = None
        if lessons is None or not self._is_trained(self.rule):
            return
        X, truth, weights, _ = lessons
        answers = lessons.answers[self.rule in _VOTING_RULES]
        self.cv_losses_ = self._losses(answers, truth) @ weights / weights.sum()
        if self.rule == "best":
            self.weights_ = np.eye(len(answers))[self.cv_losses_.argmin()]
        elif self.rule == "stacking":
            params = {} if (weights == 1).all() else {"sample_weight": weights}
            self.combiner_ = self._stacked(answers, truth, params)
        else:
            self.weights_ = learn_weights(answers, truth, weights)
        if self.rule == "bks":
            self.combiner_ = KnowledgeSpace.learn(answers, truth, self.weights_, weights)
        elif self.rule == "gating":
            self.combiner_ = Gate.learn(X, answers, truth, weights, self.n_regions)

    def _given_weights(self) -> Array:
        n_members = len(self.estimators_)
        weights = np.ones(n_members) if self.weights is None else np.asarray(self.weights, float)
        if (
            self.weights is not None
            and self.estimators
            and weights.shape == (len(self.estimators),)
        ):
            weights = weights[[name in self.names_ for name, _ in self.estimators]]
        if weights.shape != (n_members,) or not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
            raise InputError("weights must hold a number for each member, none below 0, not all 0")
        return weights / weights.sum()

    def _final_estimator(self, default: Any) -> Any:
        return default if self.final_estimator is None else clone(self.final_estimator)

    def _answers(self, X: Any) -> Array:
        check_is_fitted(self)
        vote = self.rule_ in _VOTING_RULES
        return np.array([self._answer(member, X, vote) for member in self.estimators_])

    def _combined(self, X: Any) -> Array:
        return self._combine(self._answers(X), X)

    def _combine(self, answers: Array, X: Any) -> Array:
        if self.rule_ == "median":
            return median(answers)
        if self.rule_ == "stacking":
            return self._answer(self.combiner_, side_by_side(answers), False)
        if self.rule_ == "bks":
            return self.combiner_.combine(answers, self.weights_)
        if self.rule_ == "gating":
            return self.combiner_.combine(answers, X)
        return weighted_mean(answers, self.weights_)

    def _scores(self, X: Any) -> Array:
        """Probabilities, or the predicted numbers."""
        raise NotImplementedError

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        lessons = self._fit_members(X, y, None, {}, [step["rule"] for step in steps])
        path = []
        for step in steps:
            self.rule = step["rule"]
            self._learn_rule(lessons)
            path.append(self._scores(X_test))
        return path

    def check_state(self) -> None:
        """Refuse a damaged model file. The members check their own state and inputs."""
        require(self.rule_ in self.rules, "the rule")
        require(len(self.names_) == len(self.estimators_) > 0, "the list of members")
        require_array(self.weights_, "the members' weights", np.float64, len(self.estimators_))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        members = [member for member in self._named().values() if hasattr(member, "fit")]
        inputs = [get_tags(member).input_tags for member in members]
        tags.input_tags.allow_nan = bool(inputs) and all(each.allow_nan for each in inputs)
        tags.input_tags.sparse = bool(inputs) and all(each.sparse for each in inputs)
        tags.input_tags.sparse &= self.rule != "gating"
        return tags


def side_by_side(answers: Array) -> Array:
    """The answers as the feature matrix of a trained combiner."""
    if answers.shape[2] == 2:
        return answers[:, :, 1].T  # of two classes, one probability says it all
    return answers.transpose(1, 0, 2).reshape(answers.shape[1], -1)
