"""What the user wants from the model: the metric, and any costs, priors or rejection."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sevenfold.assess import metrics
from sevenfold.assess.metrics import Score
from sevenfold.auto.checks.target import code_target
from sevenfold.bayes.decisions import cheapest_class, checked_costs, checked_priors
from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import check_choice, check_number
from sevenfold.tables.names import listed


class Answers(NamedTuple):
    """Predicted numbers; or class codes, with probabilities as (rows, classes)."""

    values: Array
    probabilities: Array | None = None

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        values, probabilities = zip(*parts, strict=True)
        classified = probabilities[0] is not None
        return cls(np.concatenate(values), np.concatenate(probabilities) if classified else None)

    def take(self, rows: Array) -> "Answers":
        return Answers(*(None if part is None else part[rows] for part in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class NumberGoal:
    metric: str

    def score(self, truth: Array, answers: Answers) -> Score:
        residuals = answers.values - truth
        if self.metric == "mae":
            return metrics.mean_loss(np.abs(residuals))
        return metrics.root_mean_square(residuals)

    def rejected(self, answers: Answers) -> Array:
        return np.zeros(len(answers.values), bool)

    def answering_all(self) -> Self:
        return self

    def naive(self, y: Array) -> Answers:
        """The best answer, for one row, that ignores the inputs."""
        return Answers(np.array([np.median(y) if self.metric == "mae" else y.mean()]))


@dataclass(frozen=True)
class ClassGoal:
    """`counts` are the table's rows of each class; `positive` is the class that F1 is about."""

    metric: str
    counts: Array
    priors: Array | None
    costs: Array | None
    reject: float | None
    positive: int

    def score(self, truth: Array, answers: Answers) -> Score:
        """The loss on the rows that are answered, as if the classes had the priors' shares."""
        answered = ~self.rejected(answers)
        weights = self._row_weights(truth) * answered
        if self.costs is not None:
            # A class never seen in training costs as much as the worst known mistake.
            paid = np.where(truth >= 0, self.costs[truth, answers.values], self.costs.max())
            return metrics.mean_loss(paid, weights, ceiling=float(self.costs.max()))
        if self.metric in ("error", "balanced_error"):
            return metrics.error_rate(truth, answers.values, weights)
        assert answers.probabilities is not None
        if self.metric == "log_loss":
            return metrics.mean_loss(metrics.log_losses(truth, answers.probabilities), weights)
        present = np.flatnonzero(np.bincount(truth[truth >= 0], minlength=1))
        judged = present if len(self.counts) > 2 and len(present) else [self.positive]
        if self.metric == "f1":
            scores = [metrics.f1_loss(truth == c, answers.values == c, weights) for c in judged]
        else:
            scores = [metrics.auc_loss(truth == c, answers.probabilities[:, c]) for c in judged]
        return metrics.average(scores)

    def rejected(self, answers: Answers) -> Array:
        if self.reject is None or answers.probabilities is None:
            return np.zeros(len(answers.values), bool)
        return answers.probabilities.max(axis=1) < self.reject

    def answering_all(self) -> Self:
        return replace(self, reject=None)

    def naive(self, y: Array) -> Answers:
        """The best answer, for one row, that ignores the inputs."""
        shares = (self.counts / self.counts.sum() if self.priors is None else self.priors)[None]
        if self.metric == "f1" and len(self.counts) == 2:
            return Answers(np.array([self.positive]), shares)
        return Answers(cheapest_class(shares, self.costs), shares)

    def shares(self, counts: Array) -> Array:
        """The classes' shares among new rows, given their rows in training (the last axis).

        Differences that chance explains are evened out, so that a coin which came up heads 22
        times in 40 does not earn a rule "always heads".
        """
        if self.priors is not None:
            return np.broadcast_to(self.priors, counts.shape)
        n_classes = counts.shape[-1]
        even = counts.mean(axis=-1, keepdims=True)
        chi_square = ((counts - even) ** 2).sum(axis=-1, keepdims=True) / even
        kept = 1 - (n_classes - 1) / np.maximum(chi_square, n_classes - 1)
        return (even + kept * (counts - even)) / (even * n_classes)

    def stakes(self) -> Array:
        """How much a row of each class matters, relative to its share of the table."""
        observed = self.counts / self.counts.sum()
        if self.metric == "balanced_error":
            return 1 / observed
        stakes = np.ones(len(observed)) if self.priors is None else self.priors / observed
        if self.costs is not None:
            return stakes * (np.ptp(self.costs, axis=1) + 1e-6 * self.costs.max())
        return stakes / np.sqrt(observed) if self.metric in ("auc", "f1") else stakes

    def cost_options(self) -> list[Array | None]:
        """Costs under which the cheapest class serves the metric; several if it takes a search."""
        mistakes, shares = 1 - np.eye(len(self.counts)), self.shares(self.counts).clip(min=1e-12)
        if self.metric == "balanced_error":
            return [mistakes / shares[:, None]]
        if self.metric != "f1":
            return [self.costs]
        if len(self.counts) > 2:
            return [mistakes / shares[:, None] ** power for power in (0, 0.25, 0.5, 0.75)]
        # The best threshold for F1 is half the best F1, so never above one half.
        positive = np.arange(2)[:, None] == self.positive
        thresholds = (0.5, 0.45, 0.4, 0.35, 0.3, 0.25, 0.2, 0.15, 0.1, 0.05, 0.02)
        return [mistakes * np.where(positive, 1 - cut, cut) for cut in thresholds]

    def _row_weights(self, truth: Array) -> Array:
        balanced = self.metric == "balanced_error"
        if self.priors is None and not balanced:
            return np.ones(len(truth))
        wanted = np.ones(len(self.counts)) if balanced or self.priors is None else self.priors
        # Codes are moved up by one to make room for classes never seen in training.
        return np.append(wanted.mean(), wanted)[truth + 1] / np.bincount(truth + 1)[truth + 1]


Goal = NumberGoal | ClassGoal


def number_goal(metric: str) -> NumberGoal:
    check_choice("for a numeric target, metric", metric, ("rmse", "mae"))
    return NumberGoal(metric)


def class_goal(
    metric: str, classes: Array, codes: Array, costs: Any, priors: Any, reject: float | None
) -> ClassGoal:
    """Check the user's wishes against the table's classes."""
    check_choice(
        "for classes, metric", metric, ("error", "balanced_error", "log_loss", "auc", "f1")
    )
    if costs is not None and metric != "error":
        raise InputError(f"costs replace the metric, so they cannot be combined with {metric!r}")
    if reject is not None:
        check_number("reject", reject, above=0, at_most=1)
        if metric == "auc":
            raise InputError(
                "the metric 'auc' ranks all rows, so it cannot be combined with reject"
            )
    counts = np.bincount(codes, minlength=len(classes)).clip(min=1)
    zero_and_one = classes.dtype.kind in "biuf" and classes.tolist() == [0, 1]
    return ClassGoal(
        metric if costs is None else "cost",
        counts,
        None if priors is None else _priors(priors, classes, counts),
        None if costs is None else _costs(costs, classes),
        None if reject is None else float(reject),
        1 if zero_and_one or counts[0] == counts[-1] else int(counts.argmin()),
    )


def _code(label: Any, classes: Array) -> int:
    code = code_target([label], classes)[0]
    if not code >= 0:
        known = listed([str(name) for name in classes])
        raise InputError(f"there is no class {str(label)!r}; the classes are {known}")
    return int(code)


def _costs(given: Any, classes: Array) -> Array:
    if isinstance(given, Mapping):
        named, given = given, 1 - np.eye(len(classes))
        for pair, cost in named.items():
            if not isinstance(pair, tuple) or len(pair) != 2:
                raise InputError(f"a key of costs must be (true, predicted), not {pair!r}")
            check_number("a cost", cost, at_least=0)
            given[_code(pair[0], classes), _code(pair[1], classes)] = cost
    costs = checked_costs(given, len(classes))
    if costs.min() < 0 or not costs.any():
        raise InputError("costs must not be negative or all zero; a gain is a cost saved")
    return costs


def _priors(given: Any, classes: Array, counts: Array) -> Array:
    """Classes that a mapping leaves out share the rest as they share the table."""
    if isinstance(given, Mapping):
        named, given = given, np.full(len(classes), np.nan)
        for label, share in named.items():
            check_number(f"the prior of {str(label)!r}", share, at_least=0, at_most=1)
            given[_code(label, classes)] = share
        others, rest = np.isnan(given), 1 - np.nansum(given)
        if rest < -0.015 or (rest > 0.015 and not others.any()):  # 0.33 three times will do
            raise InputError(f"the priors add up to {1 - rest:g}, not 1")
        given[others] = max(rest, 0) * counts[others] / max(counts[others].sum(), 1)
    return checked_priors(given, len(classes))
