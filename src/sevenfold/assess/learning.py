"""Loss against the number of training rows: would more rows help, and how many?"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sevenfold.assess.intervals import CROSS_VALIDATION_STRETCH, interval
from sevenfold.assess.resampling import Sample, repeated_folds
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan, Split
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator

# Theory gives rate 1 for parametric rules, and about 1/2 or less for flexible ones.
_RATES = np.geomspace(0.15, 2.0, 200)
_USUAL_RATE, _RATE_SPREAD = 0.6, 0.6
_CLEAR_FALL = 0.8
_LEAST_NOISE = 0.002  # as a share of the loss


@dataclass(frozen=True)
class Extrapolation:
    """The curve `floor + excess * (rows / reference_rows) ** -rate`."""

    floor: float
    excess: float
    rate: float
    reference_rows: float

    def loss_at(self, rows: Any) -> Any:
        """The loss to expect after training on this many rows (a number or an array)."""
        return self.floor + self.excess * (np.asarray(rows) / self.reference_rows) ** -self.rate

    def rows_for(self, loss: float) -> float:
        """The training rows that this loss needs; infinite if the curve levels off above it."""
        if loss <= self.floor:
            return math.inf
        return self.reference_rows * (self.excess / (loss - self.floor)) ** (1 / self.rate)


def extrapolate(rows: Any, losses: Any) -> Extrapolation:
    """The falling power law that best continues these measurements.

    Misses count relative to the loss, and more at larger sizes, which are nearer to what is
    asked. A few noisy points hardly determine the rate, so it is drawn towards the usual one.

    >>> curve = extrapolate([100, 200, 400, 800], [0.30, 0.20, 0.15, 0.125])
    >>> round(float(curve.loss_at(1600)), 2)
    0.11
    """
    rows, losses = np.asarray(rows, np.float64), np.asarray(losses, np.float64)
    if rows.ndim != 1 or rows.shape != losses.shape or len(np.unique(rows)) < 2:
        raise InputError("an extrapolation needs one loss for each of two or more sizes")
    if not (np.isfinite(rows + losses).all() and rows.min() > 0 and losses.min() >= 0):
        raise InputError("sizes must be positive, and losses finite and not negative")
    # An unregularised rule is at its worst where rows equal features; only the fall counts.
    falling = rows >= rows[losses.argmax()]
    if len(np.unique(rows[falling])) >= 3 and losses[rows.argmax()] < _CLEAR_FALL * losses.max():
        rows, losses = rows[falling], losses[falling]
    weights = (rows / (losses / (losses.mean() or 1.0) + 0.1)) ** 2
    weights, shapes = weights / weights.sum(), (rows / rows.max()) ** -_RATES[:, None]
    mean_loss, mean_shapes = weights @ losses, shapes @ weights
    centred = shapes - mean_shapes[:, None]
    excesses = (centred @ (weights * losses) / (centred**2 @ weights)).clip(min=0)
    floors = mean_loss - excesses * mean_shapes
    through_zero = shapes @ (weights * losses) / (shapes**2 @ weights)
    excesses, floors = np.where(floors < 0, through_zero, excesses), floors.clip(min=0)
    misfits = (floors[:, None] + excesses[:, None] * shapes - losses) ** 2 @ weights
    noise = max(misfits.min() / max(len(rows) - 3, 1), (_LEAST_NOISE * mean_loss) ** 2) or 1.0
    best = np.argmin(misfits / noise + (np.log(_RATES / _USUAL_RATE) / _RATE_SPREAD) ** 2)
    return Extrapolation(*map(float, (floors[best], excesses[best], _RATES[best], rows.max())))


@dataclass(frozen=True)
class LearningCurve:
    """The measured loss at several numbers of training rows.

    Attributes
    ----------
    rows, losses : ndarray
    low, high : ndarray
        The ends of each loss's 95% interval.
    metric : str
    n_rows : int or None
        The rows of the whole table; None stands for the largest of `rows`.
    """

    rows: Array
    losses: Array
    low: Array
    high: Array
    metric: str
    n_rows: int | None = None

    @cached_property
    def extrapolation(self) -> Extrapolation:
        return extrapolate(self.rows, self.losses)

    @property
    def rows_at_hand(self) -> int:
        return int(self.n_rows or np.max(self.rows))

    @property
    def loss_now(self) -> float:
        """The fitted loss after training on the whole table."""
        return float(self.extrapolation.loss_at(self.rows_at_hand))

    @property
    def loss_at_twice(self) -> float:
        """The loss to expect after training on twice as many rows."""
        return float(self.extrapolation.loss_at(2 * self.rows_at_hand))


def learning_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    train_sizes: Any = None,
    groups: Any = None,
    n_folds: int = 5,
    n_repeats: int | None = None,
    random_state: Seed = None,
    n_jobs: int | None = None,
) -> LearningCurve:
    """Measure the error rate or RMSE at several training sizes, and continue the curve.

    Every size is tested on the same rows and trains on a part of the next, so that the steps
    of the curve are steadier than its points.

    Parameters
    ----------
    estimator : any scikit-learn classifier or regressor
    X, y : whatever the estimator accepts, and one target a row
    train_sizes : sequence or None, default=None
        Numbers of rows, or shares (none above 1) of the most that the folds allow. By default
        six sizes, from an eighth of that most.
    groups : array of shape (n_rows,) or None, default=None
        Rows with the same value never stand on both sides of a split.
    n_folds : int, default=5
    n_repeats : int or None, default=None
        Rounds of cross-validation: by default from 5 for a short table to 1 for a long one.
    random_state : int, generator or None, default=None
    n_jobs : int or None, default=None
        Threads; None is all cores.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sevenfold import LinearDiscriminantAnalysis
    >>> X, y = load_digits(return_X_y=True)
    >>> curve = learning_curve(LinearDiscriminantAnalysis(), X, y, random_state=0)
    >>> curve.loss_at_twice < curve.loss_now < float(curve.losses[0])
    True
    """
    sample, rng = Sample.of(estimator, X, y, groups), generator(random_state)
    if n_repeats is None:
        n_repeats = min(math.ceil(3000 / len(sample.y)), 5)
    check_number("n_folds", n_folds, at_least=2, whole=True)
    check_number("n_repeats", n_repeats, at_least=1, whole=True)
    splits = [
        Split(train[_growing_order(sample.plan.subset(train), rng)], test)
        for train, test in repeated_folds(sample.plan, n_folds, n_repeats, rng)
    ]
    sizes = _sizes(train_sizes, min(len(split.train) for split in splits), sample)

    def losses_of(split: Split) -> list[Array]:
        shortened = (Split(np.sort(split.train[:size]), split.test) for size in sizes)
        return [sample.losses(split.test, sample.answers(estimator, part)) for part in shortened]

    rows = np.concatenate([split.test for split in splits])
    losses = np.concatenate(map_threads(losses_of, splits, n_jobs), axis=1)
    scores, units = [sample.score(rows, at_size) for at_size in losses], sample.units_of(rows)
    low, high = np.transpose([interval(score, units, CROSS_VALIDATION_STRETCH) for score in scores])
    values = np.array([score.value for score in scores])
    return LearningCurve(sizes, values, low, high, sample.metric, len(sample.y))


def _growing_order(plan: Plan, rng: np.random.Generator) -> Array:
    """A random order whose beginnings hold every class, and whole groups or the classes' shares."""
    order = np.argsort(rng.random(plan.units.max() + 1)[plan.units], kind="stable")
    if plan.strata is None:
        return order
    progress = np.linspace(1, 2, len(order))
    for code in np.unique(plan.strata):
        own = np.flatnonzero(plan.strata[order] == code)
        if plan.scheme == "folds":
            progress[own] = np.arange(len(own)) / len(own)
        progress[own[0]] = 0
    return order[np.argsort(progress, kind="stable")]


def _sizes(train_sizes: Any, most: int, sample: Sample) -> Array:
    if train_sizes is None:
        fewest = max(most // 8, 10, 0 if sample.classes is None else 2 * len(sample.classes))
        if fewest + 2 > most:
            raise InputError(f"{len(sample.y)} rows are too few for a learning curve")
        train_sizes = np.geomspace(fewest, most, 6)
    wanted = np.ravel(train_sizes).astype(np.float64)
    sizes = np.unique(np.rint(wanted * most if (wanted <= 1).all() else wanted))
    if len(sizes) < 2 or not 2 <= sizes[0] <= sizes[-1] <= most:
        raise InputError(f"train_sizes must give two or more sizes from 2 to {most} rows")
    return sizes.astype(np.int64)
