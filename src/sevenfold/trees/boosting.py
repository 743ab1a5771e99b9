"""What gradient boosting does alike for classes and for numbers."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_number
from sevenfold.trees.base import Training, TreeModel, limit, shares
from sevenfold.trees.objectives import Objective, mean_loss
from sevenfold.trees.rounds import Booster
from sevenfold.trees.storage import joined
from sevenfold.trees.traversal import add_predictions, find_leaves, sums_after
from sevenfold.trees.workspace import GRADIENTS, Rules

# In ordering categories, each counts as if it had this many more rows of the node's mean.
_CATEGORY_SMOOTHING = 10.0
_LEAST_CURVATURE = 1e-3


class Boosting(TreeModel):
    """A sum of trees, each fitted to what the trees before it got wrong."""

    path_params = ("n_estimators",)
    n_estimators: int
    _multi_output = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add trees for `n_estimators` rounds, or until held-out rows stop improving."""
        check_number("n_estimators", self.n_estimators, at_least=1, whole=True)
        check_number("learning_rate", self.learning_rate, at_least=0, at_most=1e6)
        check_number("subsample", self.subsample, above=0, at_most=1)
        data, held_out, seed = self._read(X, y, sample_weight), None, self._seed()
        if self.n_iter_no_change is not None:
            data, held_out = self._hold_out(data, seed)
        baseline = self._baseline(data)
        rules, objective = self._gradient_rules(data), self._objective(data, baseline)
        rates = float(self.learning_rate), float(self.subsample)
        booster = Booster(self._bins(data, rules), rules, objective, *rates, seed, self.n_jobs)
        if held_out is None:
            while len(booster.losses) < self.n_estimators:
                booster.advance(self.n_estimators - len(booster.losses))
        else:
            self._advance_while_improving(booster, held_out, baseline)
        trees = joined(booster.parts)
        trees.value[:] *= data.scale
        if not np.isfinite(trees.value).all():
            raise InputError(f"boosting diverged; lower learning_rate from {self.learning_rate}")
        self.trees_, self.baseline_ = trees, baseline * data.scale
        self.n_estimators_, self.n_trees_per_iteration_ = (
            len(booster.losses),
            booster.trees_per_round,
        )
        self.train_score_ = self._reported_loss(np.array(booster.losses), data.scale)
        self.feature_importances_ = shares(booster.gains)
        return self

    def check_state(self) -> None:
        """Refuse fitted state that the traversal could not safely use."""
        require_array(self.baseline_, "baseline_", np.float64, None)
        super().check_state()
        require(self.n_estimators_ > 0, "n_estimators_")
        require(self.n_estimators_ * self.n_trees_per_iteration_ == self.trees_.n_trees, "trees_")

    def _baseline(self, data: Training) -> Array:
        """The constant scores that boosting starts from."""
        raise NotImplementedError

    def _objective(self, data: Training, baseline: Array) -> Objective:
        raise NotImplementedError

    def _reported_loss(self, loss: Any, scale: float) -> Any:
        """The objective's loss in the units of `train_score_` and `tol`."""
        raise NotImplementedError

    def _from_scores(self, scores: Array) -> Array:
        """Probabilities or predictions from the sums of the trees."""
        raise NotImplementedError

    def _outputs_per_tree(self, data: Training) -> int:
        return 1

    def _n_sums(self) -> int:
        return len(self.baseline_)

    def _gradient_rules(self, data: Training) -> Rules:
        check_number("l2_regularization", self.l2_regularization, at_least=0, at_most=1e100)
        rules = self._rules(data, GRADIENTS, self._outputs_per_tree(data))
        return rules._replace(
            min_weight=_LEAST_CURVATURE * float(data.weights.min()),
            min_gain=rules.min_gain * float(self.subsample),
            l2=float(self.l2_regularization),
            category_smoothing=_CATEGORY_SMOOTHING,
        )

    def _hold_out(self, data: Training, seed: int) -> tuple[Training, Training]:
        """Training rows and held-out rows, each class in proportion."""
        check_number("validation_fraction", self.validation_fraction, above=0, at_most=0.99)
        n_rows = len(data.X)
        strata = data.targets[:, 0] if data.n_classes else np.zeros(n_rows)
        order = np.lexsort((np.random.default_rng(seed).random(n_rows), strata))
        held = np.zeros(n_rows, bool)
        held[order] = np.diff(np.floor(np.arange(n_rows + 1) * self.validation_fraction)) > 0
        held[order[np.unique(strata[order], return_index=True)[1]]] = False  # no class is lost
        if not held.any():
            raise InputError(f"{n_rows} samples are too few to hold some out for n_iter_no_change")
        return data.subset(~held), data.subset(held)

    def _advance_while_improving(self, booster: Booster, held: Training, baseline: Array) -> None:
        patience = limit("n_iter_no_change", self.n_iter_no_change, 1)
        check_number("tol", self.tol, at_least=0)
        objective, per_round = self._objective(held, baseline), booster.trees_per_round
        best, deadline, done = np.inf, patience + 1, 0
        while done < min(deadline, self.n_estimators):
            booster.advance(min(deadline, self.n_estimators) - done)
            trees = booster.parts[-1]
            for first in range(0, trees.n_trees, per_round):
                span = range(first, first + per_round)
                add_predictions(trees, held.X, objective.scores, span, self.n_jobs)
                loss = self._reported_loss(mean_loss(objective), held.scale)
                done += 1
                if loss + self.tol < best:
                    best, deadline = loss, done + patience

    def _leaves(self, X: Any) -> Array:
        X = self._rows(X)
        return find_leaves(self.trees_, X, self.n_jobs)

    def _scores(self, X: Any) -> Array:
        X = self._rows(X)
        scores = np.empty((len(X), len(self.baseline_)))
        scores[:] = self.baseline_
        add_predictions(self.trees_, X, scores, range(self.trees_.n_trees), self.n_jobs)
        return scores

    def _staged_scores(self, X: Any) -> Iterator[Array]:
        X = self.encode(X)
        scores = np.tile(self.baseline_, (len(X), 1))
        for first in range(0, self.trees_.n_trees, self.n_trees_per_iteration_):
            span = range(first, first + self.n_trees_per_iteration_)
            add_predictions(self.trees_, X, scores, span, self.n_jobs)
            yield scores.copy()

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        rounds = [step["n_estimators"] for step in steps]
        for count in rounds:
            check_number("n_estimators", count, at_least=1, whole=True)
        self.n_estimators = max(rounds)
        X_test = self.fit(X, y)._rows(X_test)
        counts = [min(count, self.n_estimators_) * self.n_trees_per_iteration_ for count in rounds]
        sums = sums_after(self.trees_, X_test, self.baseline_, counts, self.n_jobs)
        return [self._from_scores(sums[count]) for count in counts]
