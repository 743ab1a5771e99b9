"""Learning vector quantisation: a few prototypes a class, moved until they classify well."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from sevenfold.core.errors import InputError
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, class_codes
from sevenfold.neural.base import SupervisedNetwork, Targets
from sevenfold.neural.centres import class_centres
from sevenfold.neural.costs import GLVQ, LVQ1
from sevenfold.neural.examples import Examples, Sample, class_source
from sevenfold.neural.network import Layer, last_sums
from sevenfold.neural.scaling import NetworkScaling
from sevenfold.optim.descent import SCIPY_METHODS
from sevenfold.optim.rules import RULES

_MOST_PROTOTYPES = 16


class LVQClassifier(ClassifierMixin, SupervisedNetwork):
    """Gives each row the class of its nearest prototype. Prototypes start from k-means.

    Parameters
    ----------
    prototypes_per_class : int, sequence of int or "auto", default="auto"
        One number for all classes, or one for each. "auto" is half the root of a class's rows,
        up to 16. No class gets more prototypes than it has rows.
    method : {"glvq", "lvq1"}, default="glvq"
        LVQ1 moves the nearest prototype towards a row of its class and away from any other.
        Generalised LVQ descends the mean of logistic(steepness * (a - b) / (a + b)), where a and b
        are the squared distances to the nearest right and the nearest wrong prototype.
    steepness : float, default=10.0
        The larger, the more generalised LVQ attends only to rows near the boundary.
    solver : str, default="adam"
        An update rule of `MLPClassifier`; for "glvq" also "lbfgs" or "cg". "sgd" has no momentum
        here, and with `batch_size=1` makes Kohonen's own moves.
    learning_rate : {"constant", "invscaling", "adaptive", "success"}, default="invscaling"
        As for `MLPClassifier`. By default the step falls with the root of the epoch.
    learning_rate_init : float or "auto", default="auto"
        As for `MLPClassifier`, but "auto" is 0.02 for Adam.
    max_iter : int, default=50
        The most epochs. `predict_path` passes through its values.
    batch_size, shuffle, tol, n_iter_no_change, early_stopping, validation_fraction
        As for `MLPClassifier`.
    n_init, random_state, n_jobs
        Likewise.
    scale : bool, default=True
        Measure distances in standardised columns. False keeps the columns' proportions.

    Attributes
    ----------
    classes_ : ndarray
    prototypes_ : ndarray of shape (n_prototypes, n_features)
        In the units of the data, class after class.
    prototype_counts_ : ndarray of shape (n_classes,)
    prototype_classes_ : ndarray of shape (n_prototypes,)
    loss_curve_, loss_, best_loss_ : list of float, float, float
        The cost of generalised LVQ, or the share of errors of LVQ1.
    validation_scores_, best_validation_score_, n_iter_, converged_
        As for `MLPClassifier`.

    Examples
    --------
    >>> X, y = [[0], [1], [5], [6], [10], [11]], ["out", "out", "in", "in", "out", "out"]
    >>> LVQClassifier([1, 2], random_state=0).fit(X, y).predict([[2], [5], [9]]).tolist()
    ['out', 'in', 'out']
    """

    _usual_step = 0.02

    def __init__(
        self,
        prototypes_per_class: Any = "auto",
        *,
        method: str = "glvq",
        steepness: float = 10.0,
        solver: str = "adam",
        batch_size: int | str | None = "auto",
        learning_rate: str = "invscaling",
        learning_rate_init: float | str = "auto",
        max_iter: int = 50,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_init: int = 1,
        scale: bool = True,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.method = method
        self.steepness = steepness
        self.solver = solver
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_init = n_init
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def prototype_classes_(self) -> Array:
        return np.repeat(self.classes_, self.prototype_counts_)

    def predict(self, X: Any) -> Array:
        """The class of the nearest prototype."""
        nearest = self._from_nearness(self._new_rows(X), lambda nearness: nearness.argmax(axis=1))
        return self.prototype_classes_.take(nearest)

    def decision_function(self, X: Any) -> Array:
        """(b - a) / (b + a) for each class, or for the second of two: from -1 to 1.

        a is the squared distance to the class's nearest prototype, b to that of any other class.
        """
        return self._scores(self._new_rows(X))

    def check_state(self) -> None:
        require(isinstance(self.scaling_, NetworkScaling), "the scaling")
        require(len(self.scaling_.mean) == self.n_features_in_, "the scaling")
        counts = self.prototype_counts_
        require_array(counts, "prototype_counts_", np.int64, len(self.classes_))
        require(counts.min() >= 0 and 0 < counts.max() <= len(self.prototypes_), "the counts")
        require_array(
            self.prototypes_, "prototypes_", np.float64, counts.sum(), self.n_features_in_
        )

    def _from_nearness(self, X: Array, finish: Callable[[Array], Array]) -> Array:
        layers = [_prototype_layer(self.scaling_.transform(self.prototypes_))]
        return last_sums(layers, X, self.n_jobs, self.scaling_.transform, finish)

    def _scores(self, X: Array) -> Array:
        return self._from_nearness(X, self._contrasts)

    def _contrasts(self, nearness: Array) -> Array:
        counts = self.prototype_counts_
        # A class whose rows all weigh nothing has no prototype, and is as good as infinitely far.
        own = np.full((len(nearness), len(counts) + 1), 1e300)
        present = np.flatnonzero(counts)
        firsts = (counts.cumsum() - counts)[present]
        own[:, present] = -np.maximum.reduceat(nearness, firsts, axis=1)
        nearest, second = np.partition(own, 1)[:, :2].T[:, :, None]
        own = own[:, :-1]
        other = np.where(own == nearest, second, nearest)
        scores = (other - own) / np.maximum(other + own, np.finfo(np.float64).tiny)
        return scores[:, 1] if len(counts) == 2 else scores

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        check_choice("method", self.method, ("glvq", "lvq1"))
        exact = SCIPY_METHODS if self.method == "glvq" else ()
        check_choice("solver", self.solver, (*RULES, *exact))
        self.classes_, codes = class_codes(y, len(X))
        counted = codes if sample.rows is None else codes[sample.rows]
        self.prototype_counts_ = self._counts(np.bincount(counted, minlength=len(self.classes_)))
        owners = np.repeat(np.eye(len(self.classes_)), self.prototype_counts_, axis=1)
        return Targets(class_source(owners, codes), GLVQ if self.method == "glvq" else LVQ1)

    def _counts(self, sizes: Array) -> Array:
        wanted = self.prototypes_per_class
        if isinstance(wanted, str) and wanted == "auto":
            return np.ceil(np.sqrt(sizes) / 2).clip(max=_MOST_PROTOTYPES).astype(np.int64)
        wanted = list(wanted) if np.ndim(wanted) else [wanted] * len(sizes)
        if len(wanted) != len(sizes):
            raise InputError(f"prototypes_per_class has {len(wanted)} for {len(sizes)} classes")
        for count in wanted:
            check_number("prototypes_per_class", count, at_least=1, whole=True)
        return np.minimum(wanted, sizes).astype(np.int64)

    def _first_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        return [_prototype_layer(class_centres(examples, self.prototype_counts_, rng))]

    def _keep(self, layers: list[Layer]) -> None:
        self.prototypes_ = self.scaling_.restore(np.ascontiguousarray(layers[0].matrix.T))


def _prototype_layer(prototypes: Array) -> Layer:
    """Radial neurons of width 1, whose sums are minus the squared distances."""
    biases = np.zeros(len(prototypes))
    return Layer(prototypes.T, biases, "identity", radial=True, frozen_biases=True)
