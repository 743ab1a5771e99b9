"""The two kinds of model by which `sevenfold select` judges whole columns."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sevenfold.assess.resampling import Sample, hold_out
from sevenfold.bayes import LinearDiscriminantAnalysis
from sevenfold.core.folds import Plan, Split
from sevenfold.core.rows import sampled
from sevenfold.core.types import Array
from sevenfold.features.incremental import FISHER, LEAST_SQUARES, IncrementalCriterion
from sevenfold.features.refitting import Refitter
from sevenfold.features.searches import Criterion, Search
from sevenfold.linear import Ridge
from sevenfold.tables import DenseEncoder, Schema
from sevenfold.trees import RandomForestClassifier, RandomForestRegressor

_LEVELS_A_CATEGORY = 12
_PENALTY = 1.0
_RANKING_ROWS = 4000
_SEARCH_ROWS = 2000
_TREE_SHORTLIST = 10


@dataclass(frozen=True)
class Labelled:
    """Rows with their targets. `n_classes` is 0 where `y` holds numbers."""

    schema: Schema
    matrix: Array
    y: Array
    n_classes: int
    plan: Plan

    def take(self, rows: Array) -> Self:
        return replace(self, matrix=self.matrix[rows], y=self.y[rows], plan=self.plan.subset(rows))

    def narrow(self, columns: Array) -> Self:
        schema = self.schema.select(self.schema.names[at] for at in np.sort(columns))
        features = np.isin(self.schema.feature_column, columns)
        return replace(self, schema=schema, matrix=self.matrix.compress(features, axis=1))

    def sample(self, X: Array) -> Sample:
        if not self.n_classes:
            return Sample(X, self.y, None, self.plan, False)
        return Sample(
            X, self.y, np.arange(self.n_classes), replace(self.plan, strata=self.y), False
        )

    def naive_answer(self, rows: Array) -> Array:
        """The classes' shares among these rows, or their mean."""
        y = self.y[rows]
        return (
            np.bincount(y, minlength=self.n_classes) / len(y) if self.n_classes else y.mean()[None]
        )

    def naive_test(self, split: Split) -> Array:
        """As `Refitter.test`, for the rule that looks at no column."""
        answer, truth = self.naive_answer(split.train), self.y[split.test]
        if not self.n_classes:
            return np.tile((truth - answer) ** 2, (2, 1))
        return np.array([truth != answer.argmax(), 1 + answer @ answer - 2 * answer[truth]])


class Judge:
    """A kind of model on one table. Choice i of a subset is the table's column i."""

    usual_method: str
    encoder: DenseEncoder | None = None

    def __init__(self, table: Labelled, X: Array, column_of: Array, seed: int) -> None:
        self.table, self.seed, self.n_columns = table, seed, len(table.schema.names)
        starts = np.searchsorted(column_of, np.arange(self.n_columns + 1))
        self.refitter = Refitter(self.model_for, table.sample(X), starts)

    def model_for(self, features: Array) -> Any:
        raise NotImplementedError

    def _search(
        self, rows: Array, method: str, largest: int, rng: np.random.Generator
    ) -> tuple[dict[int, Array], Array]:
        """The subsets that a search of affordable length finds, and a ranking of all columns."""
        raise NotImplementedError

    def subsets(
        self, rows: Array, method: str | None, sizes: list[int], rng: np.random.Generator
    ) -> list[Array]:
        """A subset of each size, from these rows. Beyond the search, the ranking adds columns."""
        found: dict[int, Array] = {0: np.arange(0)}
        ranking = np.arange(self.n_columns)
        if self._can_learn(rows) and self.table.plan.subset(rows).n_units > 1:
            found, ranking = self._search(rows, method or self.usual_method, sizes[-1], rng)
        longest = found[max(found)]
        ranking = np.concatenate([longest, ranking[~np.isin(ranking, longest)]])
        return [found.get(size, ranking[:size]) for size in sizes]

    def test(self, subset: Array, split: Split) -> Array:
        if not self._can_learn(split.train):
            return self.table.naive_test(split)
        return self.refitter.test(subset, split)

    def _can_learn(self, rows: Array) -> bool:
        return bool(np.ptp(self.table.y[rows]))

    def _folds(self, rows: Array, n_folds: int, rng: np.random.Generator) -> list[Split]:
        plan = self.table.plan.subset(rows)
        splits = plan.splits(n_folds, rng) if n_folds > 1 else [hold_out(plan, 1 / 3, rng)]
        return [Split(rows[train], rows[test]) for train, test in splits]


class LinearJudge(Judge):
    """Fisher's rule or least squares: quick enough to try every column at every step."""

    usual_method = "pairs"

    def __init__(self, table: Labelled, seed: int) -> None:
        self.encoder = encoder = _encoder(table)
        column_of = table.schema.feature_column[encoder.source]
        order = np.argsort(column_of, kind="stable")
        super().__init__(table, encoder.transform(table.matrix)[:, order], column_of[order], seed)

    def model_for(self, features: Array) -> Any:
        if not self.table.n_classes:
            return Ridge(_PENALTY)
        is_crowded = 10 * len(features) > len(self.table.y)
        return LinearDiscriminantAnalysis(shrinkage="auto" if is_crowded else None)

    def _search(
        self, rows: Array, method: str, largest: int, rng: np.random.Generator
    ) -> tuple[dict[int, Array], Array]:
        n_classes, refitter = self.table.n_classes, self.refitter
        rule, alpha = (FISHER, 0.0) if n_classes else (LEAST_SQUARES, _PENALTY)
        folds = self._folds(rows, 5, rng)
        criterion = IncrementalCriterion(rule, refitter.sample, folds, refitter.starts, alpha=alpha)
        ranking = Search(criterion, self.n_columns, range(1, 2), rng).ranking()
        width = refitter.starts[-1] / self.n_columns
        budget = np.clip(3e7 / (len(rows) * max(2, n_classes) * width), 500, 12_000)
        room = {"pairs": math.isqrt(2 * int(budget)), "backward": 40}
        room["exhaustive"] = room["pairs"]
        pool = ranking[: room.get(method, len(ranking))]
        return _searched(criterion, pool, method, min(largest, 20), budget, 1000, rng), ranking


class TreeJudge(Judge):
    """Extremely randomised trees, which see curves and interactions. They search a shortlist."""

    usual_method = "backward"

    def __init__(self, table: Labelled, seed: int) -> None:
        super().__init__(table, table.matrix, table.schema.feature_column, seed)

    def model_for(self, features: Array) -> Any:
        n_rows = len(self.table.y)
        n_trees = int(np.clip(100_000 / n_rows, 25, 80))
        return self._forest(features, n_trees, 2 + n_rows // 4000)

    def _forest(self, features: Array, n_trees: int, leaf_rows: int) -> Any:
        return (RandomForestClassifier if self.table.n_classes else RandomForestRegressor)(
            n_trees,
            splitter="random",
            bootstrap=False,
            min_samples_leaf=leaf_rows,
            max_features=min(len(features), round(3 * len(features) ** 0.5)),
            categorical_features=self.table.schema.categorical[features],
            max_bins=255,
            random_state=self.seed,
        )

    def _search(
        self, rows: Array, method: str, largest: int, rng: np.random.Generator
    ) -> tuple[dict[int, Array], Array]:
        ranking = self._ranking(self._some(rows, _RANKING_ROWS, rng))
        rows = self._some(rows, _SEARCH_ROWS, rng)
        if self.table.plan.subset(rows).n_units < 2:
            return {0: ranking[:0]}, ranking
        is_long = len(rows) > _SEARCH_ROWS / 3 and self.table.plan.scheme != "time"
        small = replace(self.refitter, model_for=lambda features: self._forest(features, 12, 3))
        pool = ranking[:_TREE_SHORTLIST]
        with small.criterion(self._folds(rows, 1 if is_long else 3, rng)) as criterion:
            return _searched(criterion, pool, method, largest, 200, 50, rng), ranking

    def _ranking(self, rows: Array) -> Array:
        """By importance, dropping the weaker columns in stages so that they mask no others."""
        ranking = np.arange(self.n_columns)
        forests = replace(self.refitter, model_for=lambda features: self._forest(features, 50, 4))
        count = self.n_columns
        while True:
            running = ranking[:count]
            column_of = self.table.schema.feature_column[forests.columns(running)]
            gains = np.bincount(column_of, forests.fit(running, rows).feature_importances_)
            ranking[:count] = running[np.argsort(-gains[running], kind="stable")]
            if count <= 2 * _TREE_SHORTLIST:
                return ranking
            count = min(count // 2, 200)

    def _some(self, rows: Array, most: int, rng: np.random.Generator) -> Array:
        """At most `most` rows, among which a rare class keeps enough to be learnt."""
        if len(rows) <= most or not self.table.n_classes:
            return rows[sampled(len(rows), most, rng)]
        y = self.table.y[rows]
        chances = np.bincount(y)[y] ** -0.5
        return np.sort(rng.choice(rows, most, replace=False, p=chances / chances.sum()))


def _searched(
    criterion: Criterion,
    pool: Array,
    method: str,
    largest: int,
    most_subsets: float,
    n_draws: int,
    rng: np.random.Generator,
) -> dict[int, Array]:
    """A search among `pool`; an exhaustive one stops at the size where it would try too many."""
    largest = min(largest, len(pool))
    if method == "exhaustive":
        counts = np.cumsum([float(math.comb(len(pool), size + 1)) for size in range(largest)])
        largest = max(min(2, largest), int(counts.searchsorted(most_subsets, "right")))
    sizes = range(1, largest + 1)
    limits = {"n_candidates": len(pool), "n_draws": n_draws}
    search = Search(lambda subsets: criterion(pool[subsets]), len(pool), sizes, rng, **limits)
    return {size: pool[subset] for size, subset in search.run(method).found.items()}


def _encoder(table: Labelled) -> DenseEncoder:
    """Every feature gets at least one input, and a category only its commonest levels."""
    matrix, categorical = table.matrix, table.schema.categorical
    encoder = DenseEncoder.learn(matrix, categorical)
    is_flagged = np.ones(len(categorical), bool)
    is_flagged[encoder.numbers] = np.isnan(matrix).sum(axis=0)[encoder.numbers] > 1
    flagged, levels = [np.flatnonzero(is_flagged)], [np.full(is_flagged.sum(), np.nan)]
    for feature in np.flatnonzero(categorical):
        codes = matrix[:, feature]
        counts = np.bincount(codes[codes >= 0].astype(np.int64))
        common = np.argsort(-counts, kind="stable")[:_LEVELS_A_CATEGORY]
        levels.append(common[counts[common] > 1])
        flagged.append(np.full(len(levels[-1]), feature))
    return replace(encoder, flagged=np.concatenate(flagged), levels=np.concatenate(levels))


JUDGES = {"linear": LinearJudge, "trees": TreeJudge}
