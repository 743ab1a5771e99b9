"""A table as a picture: principal components, an autoencoder, or the plane between classes."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import orthogonal_procrustes
from sklearn.base import BaseEstimator

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import clearly_lower
from sevenfold.assess.resampling import Sample
from sevenfold.auto.checks.preparation import prepare
from sevenfold.auto.checks.screening import ColumnUse
from sevenfold.auto.checks.target import read_target
from sevenfold.auto.selection.study import row_names
from sevenfold.auto.structure.unlabelled import TableFeatures, screen
from sevenfold.bayes import LinearDiscriminantAnalysis
from sevenfold.core.errors import InputError
from sevenfold.core.rows import sampled
from sevenfold.core.state import require
from sevenfold.core.types import Array, Task
from sevenfold.core.wording import numbered_columns
from sevenfold.features import PCA, FoleySammon
from sevenfold.features.sizes import HeldOut
from sevenfold.neural import Autoencoder
from sevenfold.tables import Schema
from sevenfold.tables.names import listed

TITLES = {
    "pca": "Principal components",
    "foley-sammon": "The Foley-Sammon plane",
    "autoencoder": "An autoencoder's bottleneck",
}

_SCREE = 10
_FOLDS = 5
_PLANE_CELLS = 10_000_000
_SAMPLE_ROWS = 20_000
_TRAINING_CELLS = 40_000_000  # summed over the autoencoder's passes


class TableProjection(BaseEstimator):
    """Places the rows of any table in the picture of one of `TITLES`."""

    def __init__(self, method: str = "pca", n_components: int = 2, random_state: int = 0) -> None:
        self.method = method
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, features: TableFeatures, X: Array, y: Array | None = None) -> Self:
        """Learn from the rows `X` that `features` made; the plane needs their classes `y`."""
        (n_rows, width), count, seed = X.shape, self.n_components, self.random_state
        if count > min(n_rows, width):
            raise InputError(
                f"{count} components need as many rows and features, but there are "
                f"{n_rows:,} and {width:,}"
            )
        rng = np.random.default_rng(seed)
        projector: Any
        if self.method == "pca":  # further components show how the variance falls off
            projector = PCA(max(count, min(_SCREE, n_rows - 1, width)), random_state=seed).fit(X)
        elif self.method == "autoencoder":
            X = X[sampled(n_rows, _SAMPLE_ROWS, rng)]
            passes = int(np.clip(_TRAINING_CELLS / (len(X) * max(width, 30)), 20, 500))
            settings: Any = {"batch_size": min(64, len(X)), "max_iter": passes, "scale": False}
            projector = Autoencoder(count, 32, random_state=seed, **settings).fit(X)
        else:
            projector = FoleySammon(count, shrinkage="auto").fit(X, y)
        self.features_, self.projector_ = features, projector
        return self

    @property
    def schema_(self) -> Schema:
        return self.features_.schema

    def places(self, X: Array) -> Array:
        """The coordinates of rows that `features_` has made."""
        return self.projector_.transform(X)[:, : self.n_components]

    def transform(self, X: Any) -> Array:
        """The coordinates of the rows of any table that has the columns."""
        return self.places(self.features_.transform(X))

    def answer_columns(self, rows: Any) -> dict[str, Array]:
        """The coordinates, and what is unusual about each row."""
        matrix, unusual = self.schema_.matrix_and_unusual(rows)
        return named_places(self.places(self.features_.of_matrix(matrix))) | {"unusual": unusual}

    def describe(self) -> dict[str, str]:
        """What `sevenfold show` says."""
        return {"Projection": TITLES[self.method], "Components": str(self.n_components)}

    def check_state(self) -> None:
        """Refuse loaded state whose parts do not fit together."""
        require(isinstance(self.features_, TableFeatures), "the features")
        require(self.method in TITLES and isinstance(self.n_components, int), "the method")
        require(self.projector_.n_features_in_ == len(self.features_.weights), "the projection")


def named_places(places: Array) -> dict[str, Array]:
    return numbered_columns("component", places)


@dataclass(frozen=True)
class Separation:
    """How well a linear rule in the plane tells the classes of held-out rows."""

    estimate: Estimate
    baseline: float
    beats_baseline: bool
    scheme: str
    column: str | None


@dataclass(frozen=True)
class Picture:
    """Each row's `places`, and its index into `classes` in `codes`, with -1 for none.

    `loadings` holds each feature's covariance with the standardised coordinates. `shares` are the
    principal components' shares of the variance, and `kept` is the share that the picture holds.
    """

    model: TableProjection
    places: Array
    loadings: Array
    label: str | None
    columns: list[ColumnUse]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)
    target: str | None = None
    classes: list[Any] = field(default_factory=list)
    codes: Array | None = None
    shares: Array | None = None
    kept: float | None = None
    separation: Separation | None = None


def project_unlabelled(
    model: TableProjection, frame: pd.DataFrame, y: pd.Series | None, task: Task, **roles: Any
) -> Picture:
    """The picture of all rows, in which `y` only gives the colours. `roles` are `screen`'s."""
    table = screen(frame, **roles)
    features = _features(table.schema, table.matrix)
    X = features.of_matrix(table.matrix)
    places = model.fit(features, X).places(X)
    linear = model
    if model.method == "autoencoder":
        linear = TableProjection("pca", model.n_components, model.random_state).fit(features, X)
    shares = linear.projector_.explained_variance_ratio_
    kept = shares[: model.n_components].sum()
    rows = _some_rows(X)
    if model.method == "autoencoder":
        misses = model.projector_.inverse_transform(places[rows]) - X[rows]
        kept = 1 - np.mean(misses**2) / (X[rows].var(axis=0).mean() or 1.0)
    loadings = _loadings(X[rows], places[rows])
    picture = Picture(model, places, loadings, table.label, table.columns, table.notes)
    picture = replace(picture, shares=shares, kept=float(kept))
    if y is None:
        return picture
    target = read_target(y, task, table.frame)
    classes, codes = _classes(target.values, target.classes)
    return replace(picture, target=target.name, classes=classes, codes=codes)


def project_classes(
    model: TableProjection, frame: pd.DataFrame, y: pd.Series, task: Task, **roles: Any
) -> Picture:
    """Each labelled row is placed by a plane found without it. `roles` are `prepare`'s."""
    table = prepare(frame, y, task=task, **roles)
    features = _features(table.schema, table.matrix)
    classes, codes = _classes(table.y, table.classes)
    X, rng = features.of_matrix(table.matrix), np.random.default_rng(model.random_state)
    rows = _enough_rows(X, codes, np.arange(len(X)), rng)
    own = model.fit(features, X[rows], codes[rows]).places(X)
    apparent = 1 - LinearDiscriminantAnalysis().fit(own[rows], codes[rows]).score(own, codes)
    sample = Sample(X, codes, np.arange(len(classes)), replace(table.plan, strata=codes), False)
    held, held_out = _held_out_places(sample, own, rng)
    naive, score = map(held_out.score, held_out.errors)
    separation = Separation(
        held_out.estimate(score, apparent),
        naive.value,
        clearly_lower(score, naive, held_out.units),
        table.plan.scheme,
        table.plan_column,
    )
    places = model.transform(frame) if len(X) < len(frame) else held
    all_codes, rows = np.full(len(frame), -1), _some_rows(X)
    places[table.rows], all_codes[table.rows] = held, codes
    return Picture(
        model,
        places,
        _loadings(X[rows], held[rows]),
        next(iter(row_names(table.columns)), None),
        table.columns,
        table.notes,
        table.warnings + _fixed_within_classes(features, X[rows], codes[rows]),
        table.target,
        classes,
        all_codes,
        separation=separation,
    )


def _fixed_within_classes(features: TableFeatures, X: Array, codes: Array) -> list[str]:
    """A warning of columns that draw whole classes into single points."""
    _, first, place = np.unique(codes, return_index=True, return_inverse=True)
    varies = (X[first[place]] != X).any(axis=0) | (np.ptp(X, axis=0) == 0)
    fixed = np.setdiff1d(features.columns, features.columns[varies])
    if not len(fixed):
        return []
    names = listed([features.schema.names[at] for at in fixed])
    return [
        f"The rows of a class never differ in {names}, so they fall on one another in the "
        "picture; --ignore shows what the other columns say."
    ]


def _held_out_places(sample: Sample, own: Array, rng: np.random.Generator) -> tuple[Array, HeldOut]:
    """Places like `own` for all rows; the errors of the naive rule and of a linear one on them."""
    X, codes, held = sample.X, sample.y, np.zeros_like(own)

    def answers(train: Array, test: Array) -> Array:
        train = _enough_rows(X, codes, train, rng)
        if not np.ptp(codes[train]):
            return codes[train[0]]
        plane = FoleySammon(own.shape[1], shrinkage="auto").fit(X[train], codes[train])
        seen, unseen = plane.transform(X[train]), plane.transform(X[test])
        # Turning or mirroring lines the folds' planes up, and cannot separate anything.
        held[test] = unseen @ orthogonal_procrustes(seen, own[train])[0]
        return LinearDiscriminantAnalysis().fit(seen, codes[train]).predict(unseen)

    splits = sample.plan.splits(_FOLDS, rng)
    tested = np.concatenate([split.test for split in splits])
    commonest = np.array(np.bincount(codes[tested]).argmax())
    tests = [
        [np.tile(sample.losses(test, one), (2, 1)) for one in (commonest, answers(train, test))]
        for train, test in splits
    ]
    if len(tested) < len(X):  # the start of a series is never tested, but it needs a place too
        answers(tested, splits[0].train)
    return held, HeldOut(sample, splits, np.arange(2), tests)


def _features(schema: Schema, matrix: Array) -> TableFeatures:
    """Standardised with divisor n - 1, as principal components customarily are."""
    features = TableFeatures.learn(schema, matrix)
    return replace(features, weights=features.weights * np.sqrt(1 - 1 / len(matrix)))


def _some_rows(X: Array) -> Array:
    return sampled(len(X), _SAMPLE_ROWS, np.random.default_rng(0))


def _enough_rows(X: Array, codes: Array, rows: Array, rng: np.random.Generator) -> Array:
    """As many of `rows` as a plane needs, with every class among them."""
    most = max(5_000, _PLANE_CELLS // X.shape[1])
    is_taken = np.zeros(len(rows), bool)
    is_taken[sampled(len(rows), most, rng)] = True
    is_taken[np.unique(codes[rows], return_index=True)[1]] = True
    return rows[is_taken]


def _loadings(X: Array, places: Array) -> Array:
    deviations = places - places.mean(axis=0)
    lengths = np.linalg.norm(deviations, axis=0) * np.sqrt(len(X) - 1)
    return X.T @ (deviations / np.where(lengths > 1e-9 * lengths.max(), lengths, np.inf))


def _classes(values: Array, classes: Array | None) -> tuple[list[Any], Array]:
    """The classes and each row's code, -1 for a gap. A number is cut into thirds."""
    known = ~np.isnan(values)
    if classes is not None:
        return classes.tolist(), np.where(known, values, -1).astype(np.int64)
    numbers = values[known]
    cuts = np.unique(np.quantile(numbers, (1 / 3, 2 / 3), method="lower"))
    cuts = cuts[cuts < numbers.max()]
    if not len(cuts):
        cuts = numbers[numbers < numbers.max()].max(keepdims=True)
    between = [f"{low:.6g} to {high:.6g}" for low, high in pairwise(cuts)]
    bands = [f"up to {cuts[0]:.6g}", *between, f"above {cuts[-1]:.6g}"]
    return bands, np.where(known, cuts.searchsorted(values), -1)
