"""`FeatureSelector`: the search for a subset of columns, around any estimator."""

from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import check_scoring
from sklearn.utils import Tags, get_tags

from sevenfold.assess.resampling import Sample, splits_for
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Split
from sevenfold.core.state import require_array
from sevenfold.core.threads import map_threads, thread_budget
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    fit_features,
    generator,
)
from sevenfold.features.incremental import IncrementalCriterion, rule_of
from sevenfold.features.refitting import Refitter
from sevenfold.features.searches import METHODS, Criterion, Search
from sevenfold.features.sizes import HeldOut

_OUTER_FOLDS = 5


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """The columns with which an estimator does best in cross-validation.

    The discriminants and least squares, ours or scikit-learn's, are updated column by column
    instead of being refitted, unless they have shrinkage, priors or the like.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor
        It is cloned, and left as it is.
    method : str, default="forward"
        "individual" takes the columns that are best alone. "forward" adds the best column at
        each step, "backward" drops the worst, and "floating" adds but drops again where that
        gains. "pairs" tries all pairs, and may add one in a step. "exhaustive" tries all subsets
        and "random" some. "reinforced" draws the columns of the best random subsets more often,
        and "genetic" breeds subsets.
    n_features : int, float or "auto", default="auto"
        A count or a share of the columns. "auto" takes the fewest whose held-out loss is within
        a standard error of the lowest.
    max_features : int, default=20
        The most columns that "auto" tries.
    scoring : str, callable or None, default=None
        What the search maximises, as in scikit-learn. By default it minimises the Brier score,
        the error rate of a classifier without probabilities, or the squared error.
    cv : int, splitter or list of splits, default=5
        The folds that judge a subset. A number gives shuffled, stratified ones.
    outer_cv : int, splitter, "auto" or None, default="auto"
        Repeat the whole search without each of these folds, which gives `estimate_`, `curve_`
        and `stability_`. "auto" is five folds if `n_features` is "auto", and otherwise none.
    n_candidates : int or None, default=None
        Search only among this many columns, those that are best alone. By default 100 for
        "pairs" and "backward", and all for the other methods.
    n_draws : int, default=1000
        The subsets of one size that "random", "reinforced" and "genetic" try.
    random_state : int, Generator or None, default=0
        Seeds the folds and the random searches.
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Attributes
    ----------
    support_ : ndarray of shape (n_features_in_,)
        Whether each column is selected.
    n_features_ : int
    subsets_, losses_ : dict
        By size, the best columns found and their loss in the search, which flatters them.
    n_evaluations_ : int
        The subsets that the search on all rows judged.
    estimate_ : Estimate or None
        The error rate or RMSE to expect on new rows, allowing for the search and for the choice
        of the size. This and the next two are None without an outer loop.
    curve_ : SizeCurve or None
        The error against the number of columns.
    stability_ : ndarray of shape (n_features_in_,) or None
        The share of the outer searches that had each column among their `n_features_`.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sevenfold import LinearDiscriminantAnalysis
    >>> X, y = load_wine(return_X_y=True)
    >>> selector = FeatureSelector(LinearDiscriminantAnalysis(), n_features=3).fit(X, y)
    >>> selector.get_support(indices=True).tolist()
    [0, 6, 12]
    >>> FeatureSelector(LinearDiscriminantAnalysis()).fit(X, y).estimate_.value < 0.06
    True
    """

    def __init__(
        self,
        estimator: Any,
        method: str = "forward",
        n_features: float | str = "auto",
        *,
        max_features: int = 20,
        scoring: Any = None,
        cv: Any = 5,
        outer_cv: Any = "auto",
        n_candidates: int | None = None,
        n_draws: int = 1000,
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.n_features = n_features
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.outer_cv = outer_cv
        self.n_candidates = n_candidates
        self.n_draws = n_draws
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the columns of `X`. Rows with the same value in `groups` are never separated."""
        outer_cv = self._checked_outer_cv()
        with thread_budget(self.n_jobs):
            X = fit_features(self, X, allow_nan=get_tags(self.estimator).input_tags.allow_nan)
            if len(X) < 4:
                raise InputError(f"A search needs at least 4 rows, but X has {len(X)} sample(s)")
            sample, rng = Sample.of(self.estimator, X, y, groups), generator(self.random_state)
            if sample.pairwise:
                raise InputError("The columns of a precomputed kernel cannot be selected")
            if sample.classes is not None and (np.bincount(sample.codes) > 1).sum() < 2:
                raise InputError("y has at most one class with several rows; two are needed")
            largest, rows = self._largest_size(X.shape[1]), np.arange(len(X))
            sizes = range(largest if outer_cv is None else 1, largest + 1)
            refitter = Refitter(lambda _: clone(self.estimator), sample, np.arange(X.shape[1] + 1))
            search = self._search(refitter, rows, sizes, rng)
            self.subsets_ = search.found
            self.losses_ = {size: search.losses[size] for size in self.subsets_}
            self.n_evaluations_, self.n_features_ = search.n_evaluations, largest
            self.estimate_: Any = None
            self.curve_: Any = None
            self.stability_: Any = None
            if outer_cv is not None:
                self._validate(refitter, _splits(outer_cv, sample, rows, rng), sizes, rng)
        self.support_ = np.isin(np.arange(X.shape[1]), self.subsets_[self.n_features_])
        return self

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require_array(self.support_, "support_", bool, vars(self)["n_features_in_"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.estimator).input_tags.allow_nan
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _get_support_mask(self) -> Array:
        check_fitted(self)
        return self.support_

    def _checked_outer_cv(self) -> Any:
        check_choice("method", self.method, METHODS)
        check_number("max_features", self.max_features, at_least=1, whole=True)
        check_number("n_draws", self.n_draws, at_least=1, whole=True)
        if self.n_candidates is not None:
            check_number("n_candidates", self.n_candidates, at_least=1, whole=True)
        outer_cv, chooses_size = self.outer_cv, self.n_features == "auto"
        if outer_cv == "auto":
            outer_cv = _OUTER_FOLDS if chooses_size else None
        if outer_cv is None and chooses_size:
            raise InputError("n_features='auto' needs an outer_cv to choose by")
        if outer_cv is not None and not (
            isinstance(self.cv, Integral) or hasattr(self.cv, "split")
        ):
            raise InputError("Inside an outer loop, cv must be a number or a splitter")
        return outer_cv

    def _largest_size(self, n_columns: int) -> int:
        wanted: Any = self.n_features
        if wanted == "auto":
            return min(self.max_features, self.n_candidates or n_columns, n_columns)
        if isinstance(wanted, Integral):
            check_number("n_features", wanted, at_least=1, at_most=n_columns)
            return int(wanted)
        check_number("n_features, as a share,", wanted, above=0, at_most=1)
        return max(1, int(wanted * n_columns))

    def _search(
        self, refitter: Refitter, rows: Array, sizes: range, rng: np.random.Generator
    ) -> Search:
        limits: Any = {"n_candidates": self.n_candidates, "n_draws": self.n_draws}
        with self._criterion(refitter, _splits(self.cv, refitter.sample, rows, rng)) as criterion:
            return Search(criterion, len(refitter.starts) - 1, sizes, rng, **limits).run(
                self.method
            )

    def _criterion(
        self, refitter: Refitter, splits: list[Split]
    ) -> AbstractContextManager[Criterion]:
        rule = rule_of(self.estimator, self.scoring)
        if rule is None:
            scorer = None if self.scoring is None else check_scoring(self.estimator, self.scoring)
            return refitter.criterion(splits, scorer)
        criterion = IncrementalCriterion(
            rule,
            refitter.sample,
            splits,
            refitter.starts,
            alpha=getattr(self.estimator, "alpha", 0.0),
            count_errors=self.scoring == "accuracy",
        )
        if self.scoring == "accuracy":  # minus the score, as for any other estimator
            return nullcontext(lambda subsets: criterion(subsets) - 1)
        return nullcontext(criterion)

    def _validate(
        self, refitter: Refitter, splits: list[Split], sizes: range, rng: np.random.Generator
    ) -> None:
        seeds = rng.integers(2**31, size=len(splits))

        def search(at: int) -> dict[int, Array]:
            own_rng = np.random.default_rng(seeds[at])
            return self._search(refitter, splits[at].train, sizes, own_rng).found

        def tests(by_split: list[dict[int, Array]]) -> list[list[Array]]:
            def of_split(at: int) -> list[Array]:
                return [refitter.test(by_split[at][size], splits[at]) for size in sizes]

            return map_threads(of_split, range(len(splits)), None)

        found = map_threads(search, range(len(splits)), None)
        held_out = HeldOut(refitter.sample, splits, np.array(sizes), tests(found))
        candidates = np.arange(len(sizes))
        allowed = candidates if self.n_features == "auto" else candidates[-1:]
        chosen = held_out.choose(allowed)
        self.n_features_ = sizes[chosen]
        self.curve_ = held_out.curve(candidates, tests([self.subsets_] * len(splits)))
        apparent = float(self.curve_.apparent[chosen])
        self.estimate_ = held_out.estimate(held_out.honest(allowed), apparent)
        picks = np.concatenate([subsets[self.n_features_] for subsets in found])
        self.stability_ = np.bincount(picks, minlength=len(refitter.starts) - 1) / len(found)


def _splits(cv: Any, sample: Sample, rows: Array, rng: np.random.Generator) -> list[Split]:
    """Splits of some of the sample's rows, as positions in the whole sample."""
    pairs = splits_for(cv, sample.plan.subset(rows), rows[:, None], sample.y[rows], rng)
    return [Split(rows[train], rows[test]) for train, test in pairs]
