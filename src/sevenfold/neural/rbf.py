"""Radial basis function networks: centres from clustering, then everything trained by gradient."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin

from sevenfold.core.distances import squared_distances
from sevenfold.core.state import require, require_array
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, class_codes, numeric_target
from sevenfold.linear import Ridge
from sevenfold.neural.base import SupervisedNetwork, Targets
from sevenfold.neural.centres import class_centres, cluster_centres
from sevenfold.neural.class_targets import class_targets, output_activation, probabilities, winners
from sevenfold.neural.costs import SQUARED
from sevenfold.neural.examples import Examples, Sample, scaled_source, thinned
from sevenfold.neural.network import Layer, check_layers, last_sums
from sevenfold.neural.scaling import NetworkScaling

_MOST_CENTRES = 150
# Widths and output weights start from at most this many rows a centre.
_ROWS_A_CENTRE = 30
# A neuron starts out wide enough to reach the rows of about this many clusters.
_CLUSTERS_IN_REACH = 4
_FIRST_RIDGE = 0.1
# Least squares on 0 and 1 gives outputs near them; as logits they need to be further apart.
_LOGIT_GAIN = 6.0


class RadialNetwork(SupervisedNetwork):
    """A layer of Gaussian neurons, exp(-(distance / width)²), and a linear layer on top."""

    _usual_step = 0.005

    def __init__(
        self,
        n_centers: int | str = "auto",
        *,
        width: float = 1.0,
        normalize: bool = False,
        train_centers: bool = True,
        train_widths: bool = True,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str | None = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float | str = "auto",
        max_iter: int = 100,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        noise: float = 0.0,
        n_init: int = 1,
        scale: bool = True,
        search_options: Mapping[str, Any] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_centers = n_centers
        self.width = width
        self.normalize = normalize
        self.train_centers = train_centers
        self.train_widths = train_widths
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.noise = noise
        self.n_init = n_init
        self.scale = scale
        self.search_options = search_options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def check_state(self) -> None:
        require(isinstance(self.scaling_, NetworkScaling), "the scaling")
        require(len(self.scaling_.mean) == self.n_features_in_, "the scaling")
        require_array(self.centers_, "centers_", np.float64, None, self.n_features_in_)
        check_layers(self._layers(), self.n_features_in_, len(self.intercept_))

    def _centres(self, examples: Examples, count: int, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def _output_layer(self, responses: Array, wanted: Array, weights: Array) -> Layer:
        ridge = Ridge(_FIRST_RIDGE).fit(responses, wanted, sample_weight=weights)
        matrix = np.reshape(ridge.coef_, (wanted.shape[1], -1)).T
        return Layer(matrix, np.reshape(ridge.intercept_, -1), "identity")

    def _first_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        check_number("width", self.width, above=0, at_most=1e6)
        count: Any = self.n_centers
        if count == "auto":
            count = min(_MOST_CENTRES, math.ceil(3 * math.sqrt(len(examples.rows))))
        check_number("n_centers", count, at_least=1, whole=True)
        centres = self._centres(examples, min(count, len(examples.rows)), rng)
        rows = thinned(examples.rows, _ROWS_A_CENTRE * max(len(centres), 30))
        points = examples.scaled(rows)
        distances = squared_distances(centres, points)
        reach = min(len(rows) * _CLUSTERS_IN_REACH // len(centres), len(rows) // 2)
        # Copies of one row must not shrink a neuron to nothing.
        least = 1e-3 * distances.mean() or 1.0
        squared_widths = np.maximum(np.partition(distances, reach)[:, reach], least)
        hidden = self._hidden_layer(centres, self.width * np.sqrt(squared_widths))
        hidden = hidden._replace(
            frozen_matrix=not self.train_centers, frozen_biases=not self.train_widths
        )
        table, lookup, mean, factor = examples.targets
        responses, wanted = hidden.activated(hidden.sums(points)), table[lookup[rows]]
        output = self._output_layer(responses, (wanted - mean) * factor, examples.weights[rows])
        return [hidden, output]

    def _hidden_layer(self, centres: Array, widths: Array) -> Layer:
        activation = "softmax" if self.normalize else "exponential"
        return Layer(centres.T, -2 * np.log(widths), activation, radial=True)

    def _keep(self, layers: list[Layer]) -> None:
        hidden, output = layers
        self.centers_ = self.scaling_.restore(np.ascontiguousarray(hidden.matrix.T))
        self.widths_ = np.exp(-hidden.biases.clip(-600, 600) / 2)
        self.coef_, self.intercept_ = output.matrix.T.copy(), output.biases.copy()

    def _layers(self) -> list[Layer]:
        hidden = self._hidden_layer(self.scaling_.transform(self.centers_), self.widths_)
        return [hidden, Layer(self.coef_.T, self.intercept_, "identity")]

    def _sums(self, X: Array) -> Array:
        return last_sums(self._layers(), X, self.n_jobs, self.scaling_.transform)


class RBFClassifier(ClassifierMixin, RadialNetwork):
    """A radial basis function network for classes, trained on the log loss.

    Centres start from k-means within each class and output weights from least squares.

    Parameters
    ----------
    n_centers : int or "auto", default="auto"
        Radial neurons, shared out among the classes, each of which gets at least one. "auto" is
        three times the root of the number of rows, up to 150.
    width : float, default=1.0
        Multiplies the starting widths, which follow the density of the rows around each centre.
    normalize : bool, default=False
        Divide the neurons' responses by their sum, so that the output is a weighted mean.
    train_centers, train_widths : bool, default=True
        Whether training changes these as well as the output weights.
    solver : str, default="adam"
        Any solver of `MLPClassifier`, but "sgd" has no momentum here.
    alpha : float, default=0.0001
        The decay of the output weights.
    learning_rate_init : float or "auto", default="auto"
        As for `MLPClassifier`, but "auto" is 0.005 for Adam.
    max_iter : int, default=100
        The most epochs. `predict_path` passes through its values.
    batch_size, learning_rate, tol, n_iter_no_change, early_stopping, validation_fraction
        As for `MLPClassifier`.
    noise, n_init, search_options, random_state, n_jobs
        Likewise.
    scale : bool, default=True
        Measure distances in standardised columns. False keeps the columns' proportions.

    Attributes
    ----------
    classes_ : ndarray
    centers_ : ndarray of shape (n_centers, n_features)
        In the units of the data.
    widths_ : ndarray of shape (n_centers,)
        In standardised units.
    coef_, intercept_ : ndarray of shape (n_outputs, n_centers) and (n_outputs,)
        Two classes share one output.
    loss_curve_, loss_, best_loss_, validation_scores_, best_validation_score_, n_iter_, converged_
        As for `MLPClassifier`.

    Examples
    --------
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> RBFClassifier(6, random_state=0).fit(X, y).score(X, y)
    1.0
    """

    def predict(self, X: Any) -> Array:
        """The most probable class."""
        sums = self._sums(self._new_rows(X))
        return self.classes_.take(winners(sums, len(self.classes_)))

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class."""
        return self._scores(self._new_rows(X))

    def check_state(self) -> None:
        super().check_state()
        n_classes = len(self.classes_)
        require(len(self.intercept_) == (1 if n_classes == 2 else n_classes), "classes_")

    @property
    def _out_activation(self) -> str:
        return output_activation(len(self.classes_), "log_loss")

    def _scores(self, X: Array) -> Array:
        return probabilities(self._sums(X), len(self.classes_), self._out_activation)

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        self.classes_, codes = class_codes(y, len(X))
        return class_targets(codes, len(self.classes_), self._out_activation)

    def _centres(self, examples: Examples, count: int, rng: np.random.Generator) -> Array:
        sizes = np.bincount(examples.targets.lookup[examples.rows])
        counts = np.minimum(sizes, 1)
        # A rare class needs more than its share of the rows, so the rest go by their roots.
        portions = np.sqrt(sizes - counts)
        if (spare := count - counts.sum()) > 0:
            ends = np.rint(spare * portions.cumsum() / portions.sum()).astype(np.int64)
            counts += np.diff(ends, prepend=0)
        return class_centres(examples, np.minimum(counts, sizes), rng)

    def _output_layer(self, responses: Array, wanted: Array, weights: Array) -> Layer:
        layer = super()._output_layer(responses, _LOGIT_GAIN * (wanted - 0.5), weights)
        return layer._replace(activation=self._out_activation)


class RBFRegressor(MultiOutputMixin, RegressorMixin, RadialNetwork):
    """A radial basis function network for one numeric target or several.

    Centres start from k-means and output weights from least squares.

    Parameters
    ----------
    n_centers, width, normalize, train_centers, train_widths
        The radial layer, as for `RBFClassifier`.
    solver, alpha, batch_size, learning_rate, learning_rate_init, search_options, noise, n_init
        Training, likewise.
    max_iter, tol, n_iter_no_change, early_stopping, validation_fraction
        When to stop, likewise.
    scale, random_state, n_jobs
        Likewise.

    Attributes
    ----------
    centers_, widths_, coef_, intercept_
        As for `RBFClassifier`; the weights are in the units of the target.
    loss_curve_, loss_, best_loss_, validation_scores_, best_validation_score_, n_iter_, converged_
        As for `MLPRegressor`.

    Examples
    --------
    >>> X = np.linspace(-3, 3, 100)[:, None]
    >>> y = np.exp(-X[:, 0] ** 2)
    >>> model = RBFRegressor(1, solver="lm", alpha=0, random_state=0).fit(X, y)
    >>> model.predict([[0], [1]]).round(3)
    array([1.   , 0.368])
    """

    def predict(self, X: Any) -> Array:
        """A number a row, or a row of numbers for several targets."""
        return self._scores(self._new_rows(X))

    def _scores(self, X: Array) -> Array:
        sums = self._sums(X)
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        table = numeric_target(y, len(X), multi_output=True).reshape(len(X), -1)
        self.target_scaling_ = NetworkScaling.learn(table, sample.rows, scale=True)
        return Targets(scaled_source(table, self.target_scaling_), SQUARED)

    def _centres(self, examples: Examples, count: int, rng: np.random.Generator) -> Array:
        return cluster_centres(examples, examples.rows, count, rng)

    def _keep(self, layers: list[Layer]) -> None:
        super()._keep([layers[0], self.target_scaling_.writing_raw(layers[1])])
