"""What the estimators share: their settings, the held-out rows and the record of training."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from sevenfold.core.errors import InputError
from sevenfold.core.extras import import_extra
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, class_codes

if TYPE_CHECKING:
    from sevenfold.deep.training import Outcome

_FEWEST_HELD_OUT = 10
_MOST_HELD_OUT = 2000
_FEWEST_BATCHES = 8
_SMALLEST_BATCH = 16


def need(*modules: str) -> None:
    """Say what to install, before a module that imports these would fail."""
    for module in modules:
        import_extra(module, "deep", "Learning from images or sequences")


class Budget(NamedTuple):
    """The defaults of one kind of network: about `updates` updates, within bounds on the epochs."""

    updates: int
    fewest_epochs: int
    most_epochs: int
    largest_batch: int


@dataclass(frozen=True)
class Schedule:
    """How long the training loop runs, and in what portions."""

    epochs: int
    batch_size: int
    patience: int

    @classmethod
    def within(
        cls,
        budget: Budget,
        n_rows: int,
        epochs: int | None = None,
        batch_size: int | None = None,
        patience: int | None = None,
    ) -> "Schedule":
        """Fill in from `budget` what is not given."""
        usual_batch = min(max(n_rows // _FEWEST_BATCHES, _SMALLEST_BATCH), budget.largest_batch)
        batch_size = min(batch_size or usual_batch, n_rows)
        enough = math.ceil(budget.updates / (n_rows // batch_size))
        epochs = epochs or min(max(enough, budget.fewest_epochs), budget.most_epochs)
        return cls(epochs, batch_size, patience or max(3, epochs // 3))


class Split(NamedTuple):
    """The rows to learn from, and those that judge each epoch."""

    training: Array
    held_out: Array


def hold_out(strata: Array, fraction: float, rng: np.random.Generator) -> Split:
    """Hold out a share of each stratum, never all of one; nothing if too few rows would judge."""
    check_number("validation_fraction", fraction, at_least=0, at_most=0.9)
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    sizes = np.bincount(strata)
    quota = (sizes * min(fraction, _MOST_HELD_OUT / len(strata))).astype(np.int64)
    if quota.sum() < _FEWEST_HELD_OUT:
        quota[:] = 0
    held = np.arange(len(strata)) < np.repeat(np.cumsum(sizes) - sizes + quota, sizes)
    return Split(order[~held], order[held])


class DeepEstimator(BaseEstimator):
    takes_tables: ClassVar[bool] = False
    transient = ("device",)  # a model from a GPU must answer on a machine without one

    epochs: int | None
    batch_size: int | None
    learning_rate: float
    patience: int | None
    device: str | None
    random_state: Seed
    n_jobs: int | None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = self.takes_tables, True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def _begin_fit(self) -> None:
        """Forget any earlier fit, so that a failure cannot leave half of each."""
        need("torch")
        for name, least in ("epochs", 1), ("batch_size", 2), ("patience", 1):
            if (value := getattr(self, name)) is not None:
                check_number(name, value, at_least=least, whole=True)
        check_number("learning_rate", self.learning_rate, above=0, at_most=1e6)
        if hasattr(self, "mixed_precision"):
            check_choice("mixed_precision", self.mixed_precision, (True, False))
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def _begin_answer(self) -> None:
        check_is_fitted(self)
        need("torch")

    def _schedule(self, budget: Budget, n_rows: int) -> Schedule:
        return Schedule.within(budget, n_rows, self.epochs, self.batch_size, self.patience)

    def _keep(self, outcome: "Outcome", weights: dict[str, Array]) -> None:
        self.loss_curve_, self.validation_curve_, self.best_epoch_ = outcome
        self.n_iter_ = len(outcome.losses)
        self.weights_ = weights


class DeepClassifier(ClassifierMixin):
    """Classes and probabilities from a network's `_outputs`."""

    _outputs: Callable[..., Array]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return softmax(self._outputs(X).astype(np.float64), axis=1)

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def _codes(self, y: Any, n_rows: int) -> Array:
        self.classes_, codes = class_codes(y, n_rows)
        if len(self.classes_) < 2:
            raise InputError(f"y has only one class, {self.classes_.tolist()[0]!r}")
        return codes
