"""Which columns of a table are enough, with an error that allows for the search."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import clearly_lower
from sevenfold.assess.resampling import repeated_folds
from sevenfold.auto.checks.preparation import Prepared
from sevenfold.auto.checks.screening import ROW_NUMBER, ColumnUse
from sevenfold.auto.selection.judges import JUDGES, Labelled
from sevenfold.auto.selection.model import SelectedModel
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Split
from sevenfold.core.rows import sampled
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.features import SizeCurve
from sevenfold.features.sizes import HeldOut

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100)
_FOLDS = 5
_FEW_ROWS = 200
_STUDY_ROWS, _STUDY_CELLS = (2_000, 16_000), 3_000_000
_FINAL_CELLS = 2_000_000


@dataclass(frozen=True)
class Selection:
    """The selected columns, the most needed first, and the evidence for them.

    `curves` has one entry for each kind of model, and `shown` names the one whose `subsets`, one
    for each size of its curve, are given. `stability` is the share of the `n_searches` repeated
    searches that took a column. `tested_rows` stand behind `estimate` and `baseline`.
    """

    table: Prepared
    model: SelectedModel
    selected: list[str]
    estimate: Estimate
    baseline: float
    baseline_rule: str
    beats_baseline: bool
    curves: dict[str, SizeCurve]
    shown: str
    method: str
    subsets: list[list[str]]
    stability: dict[str, float]
    n_searches: int
    searched_rows: int
    tested_rows: int


class _Study:
    """Each kind of model's search, repeated without each fold.

    Candidate 0 is the naive rule; then come all sizes of each kind of model in turn.
    """

    def __init__(
        self, table: Labelled, kinds: list[str], method: str | None, size: int | None, seed: int
    ) -> None:
        n_columns, rng = len(table.schema.names), np.random.default_rng(seed)
        self.table, self.method, self.seed = table, method, seed
        self.sizes = sorted({min(n, n_columns) for n in (*_SIZES, size or 1, n_columns)})
        self.judges = {kind: JUDGES[kind](table, seed) for kind in kinds}
        self.candidates = [("naive", 0), *product(kinds, self.sizes)]
        wanted = [size in (None, count) for _, count in self.candidates]
        self.allowed = np.flatnonzero(wanted)
        self.splits = repeated_folds(table.plan, _FOLDS, 1 + (len(table.y) <= _FEW_ROWS), rng)

    def search(self, kind: str, rows: Array, run: int) -> list[Array]:
        rng = np.random.default_rng([self.seed, run])
        return self.judges[kind].subsets(rows, self.method, self.sizes, rng)

    def validate(self, progress: Callable[[int, int], None]) -> HeldOut:
        runs = list(product(self.judges, range(len(self.splits))))
        self.found: dict[tuple[str, int], list[Array]] = {}

        def tests_of(run: tuple[str, int]) -> list[Array]:
            kind, split = run[0], self.splits[run[1]]
            subsets = self.search(kind, split.train, 1 + run[1])
            tests = [self.judges[kind].test(subset, split) for subset in subsets]
            self.found[run] = subsets
            progress(len(self.found), len(runs) + 1)
            return tests

        by_split = [[self.table.naive_test(split)] for split in self.splits]
        for (_, at), tests in zip(runs, map_threads(tests_of, runs, None), strict=True):
            by_split[at] += tests
        sizes = np.array([size for _, size in self.candidates])
        return HeldOut(self.table.sample(self.table.matrix), self.splits, sizes, by_split)

    def curves(self, held_out: HeldOut, shown: str, subsets: list[Array]) -> dict[str, SizeCurve]:
        def flattered(split: Split) -> list[Array]:
            return [self.judges[shown].test(subset, split) for subset in subsets]

        kinds = np.array([kind for kind, _ in self.candidates])
        apparent = {shown: map_threads(flattered, self.splits, None)}
        return {
            kind: held_out.curve(np.flatnonzero(kinds == kind), apparent.get(kind))
            for kind in self.judges
        }

    def stability(self, kind: str, size: int) -> dict[str, float]:
        n_runs, at = len(self.splits), self.sizes.index(size)
        picks = Counter(column for run in range(n_runs) for column in self.found[kind, run][at])
        return {self.table.schema.names[column]: n / n_runs for column, n in picks.most_common()}


def select_columns(
    prepared: Prepared,
    *,
    kinds: list[str],
    method: str | None = None,
    size: int | None = None,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Selection:
    """Search with each kind of model in `JUDGES`, and take the fewest columns that do as well.

    A long table is searched on a sample, and the outcome is tested on rows kept apart from it.
    """
    n_classes = 0 if prepared.classes is None else len(prepared.classes)
    table = Labelled(prepared.schema, prepared.matrix, prepared.y, n_classes, prepared.plan)
    names, rng = table.schema.names, np.random.default_rng(seed)
    if size is not None and size > len(names):
        raise InputError(f"--size is {size}, but only {len(names)} of the columns can be used")
    searched, apart = _rows_to_search(table, rng)
    study = _Study(table.take(searched), kinds, method, size, seed)
    held_out = study.validate(progress)
    kind, count = study.candidates[held_out.choose(study.allowed)]
    shown = kind if count else kinds[0]
    subsets = study.search(shown, np.arange(len(searched)), 0)
    curves = study.curves(held_out, shown, subsets)
    columns = subsets[study.sizes.index(count)] if count else np.arange(0)
    narrow, tested = table.narrow(columns), searched[held_out.rows]
    most_rows = max(len(searched), _FINAL_CELLS // max(20, narrow.matrix.shape[1]))
    if apart is None:
        score = held_out.honest(study.allowed)
    else:
        apart = Split(*(rows[sampled(len(rows), most_rows, rng)] for rows in apart))
        held_out, tested = _test_apart(narrow, kind, apart, seed), apart.test
        score = held_out.score(held_out.errors[-1])
    naive = {"the naive rule": held_out.score(held_out.errors[0])}
    if prepared.last_value is not None:
        misses = held_out.sample.losses(held_out.rows, prepared.last_value[tested])
        naive["repeating the last value"] = held_out.score(misses)
    rule = min(naive, key=lambda rule: naive[rule].value)
    model = SelectedModel(prepared.target, kind, seed)
    model.fit(narrow.take(sampled(len(table.y), most_rows, rng)), prepared.classes)
    appearances = np.bincount(np.concatenate(subsets), minlength=len(names))
    return Selection(
        table=prepared,
        model=model,
        selected=[names[at] for at in columns[np.argsort(-appearances[columns], kind="stable")]],
        estimate=held_out.estimate(score, float(curves[shown].apparent.min())),
        baseline=naive[rule].value,
        baseline_rule=rule,
        beats_baseline=count > 0 and clearly_lower(score, naive[rule], held_out.units),
        curves=curves,
        shown=shown,
        method=method or study.judges[shown].usual_method,
        subsets=[[names[at] for at in subset] for subset in subsets],
        stability=study.stability(shown, count or min(len(names), 5)),
        n_searches=len(study.splits),
        searched_rows=len(searched),
        tested_rows=len(np.unique(tested)),
    )


def row_names(columns: list[ColumnUse]) -> list[str]:
    """The columns that were left out because they name the rows; words before numbers."""
    found = [use for use in columns if use.reason == ROW_NUMBER or "identifier" in use.reason]
    return [use.name for use in sorted(found, key=lambda use: use.type == "number")]


def _rows_to_search(table: Labelled, rng: np.random.Generator) -> tuple[Array, Split | None]:
    """All rows; or a sample from the training part of a split, whose test part stays unseen."""
    n_rows, width = table.matrix.shape
    most = int(np.clip(_STUDY_CELLS // width, *_STUDY_ROWS))
    if n_rows > 1.25 * most:
        folds = table.plan.fold_of_rows(_FOLDS, rng)
        apart = table.plan.split(folds, folds.max())
        searched = apart.train[sampled(len(apart.train), most, rng)]
        if table.plan.subset(searched).n_units >= _FOLDS:
            return searched, apart
    return np.arange(n_rows), None


def _test_apart(table: Labelled, kind: str, apart: Split, seed: int) -> HeldOut:
    """The naive rule, and then the model of all of this table's columns, on one split."""
    table, n_trained = table.take(np.concatenate(apart)), len(apart.train)
    split = Split(np.arange(n_trained), np.arange(n_trained, len(table.y)))
    tests = [table.naive_test(split)]
    if kind in JUDGES:
        tests.append(JUDGES[kind](table, seed).test(np.arange(len(table.schema.names)), split))
    return HeldOut(table.sample(table.matrix), [split], np.arange(len(tests)), [tests])
