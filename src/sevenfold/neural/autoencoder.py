"""The auto-associative network, which learns to pass its inputs through a bottleneck."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number
from sevenfold.neural.base import NetworkEstimator, Targets
from sevenfold.neural.costs import SQUARED
from sevenfold.neural.dense import DenseLayers
from sevenfold.neural.examples import Examples, Sample, scaled_source
from sevenfold.neural.network import Layer, check_layers, last_sums
from sevenfold.neural.starts import first_layers


class Autoencoder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DenseLayers, NetworkEstimator):
    """Features from the bottleneck of a network that is trained to reproduce its inputs.

    The features are the bottleneck's sums before its activation. With one hidden layer they are
    linear in the inputs, much like principal components; with three they can follow a curve.

    Parameters
    ----------
    n_components : int, default=2
        Neurons in the bottleneck.
    hidden_size : int, optional
        Neurons in a further hidden layer on each side of the bottleneck. None has neither.
    activation : str or sequence of str, default="tanh"
        As for `MLPRegressor`. The outputs are linear.
    solver : str, default="adam"
        Any solver of `MLPRegressor`, but "sgd" has no momentum here.
    learning_rate_init : float or "auto", default="auto"
        As for `MLPRegressor`, but "auto" is 0.005 for Adam.
    noise : float, default=0.0
        Noise on the standardised inputs, which the network learns to remove.
    alpha, batch_size, learning_rate, max_iter, tol, n_iter_no_change, search_options
        As for `MLPRegressor`.
    early_stopping, validation_fraction, init, n_init, random_state, n_jobs
        Likewise.
    scale : bool, default=True
        Measure errors in standardised columns. False keeps the columns' proportions.

    Attributes
    ----------
    coefs_, intercepts_, slopes_
        As for `MLPRegressor`, in the units of the data.
    loss_curve_, loss_, best_loss_, validation_scores_, best_validation_score_, n_iter_, converged_
        Likewise.

    Examples
    --------
    >>> angle = np.linspace(0, 3, 200)
    >>> arc = np.column_stack([np.cos(angle), np.sin(angle)])
    >>> model = Autoencoder(1, 8, solver="lm", n_init=4, random_state=0).fit(arc)
    >>> model.transform(arc).shape
    (200, 1)
    >>> bool(abs(model.inverse_transform(model.transform(arc)) - arc).mean() < 0.01)
    True
    """

    _usual_step = 0.005

    def __init__(
        self,
        n_components: int = 2,
        hidden_size: int | None = None,
        *,
        activation: Any = "tanh",
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str | None = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float | str = "auto",
        max_iter: int = 200,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        noise: float = 0.0,
        init: str | float = "xavier",
        n_init: int = 1,
        scale: bool = True,
        search_options: Mapping[str, Any] | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.hidden_size = hidden_size
        self.activation = activation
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
        self.init = init
        self.n_init = n_init
        self.scale = scale
        self.search_options = search_options
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train on the rows of `X`; `y` is ignored."""
        next(self._stages(X, None, sample_weight, [self.max_iter]))
        return self

    def transform(self, X: Any) -> Array:
        """The bottleneck's sums."""
        X = self._new_rows(X)
        return last_sums(self._layers()[: len(self.coefs_) // 2], X, self.n_jobs)

    def inverse_transform(self, X: Any) -> Array:
        """The rows that these features stand for."""
        check_is_fitted(self)
        features = check_array(X, dtype=np.float64, order="C", force_writeable=True)
        if features.shape[1] != self._n_features_out:
            raise InputError(f"X has {features.shape[1]} features, not {self._n_features_out}")
        layers, middle = self._layers(), len(self.coefs_) // 2
        return last_sums(layers[middle:], features, self.n_jobs, layers[middle - 1].activated)

    def reconstruction_error(self, X: Any) -> Array:
        """Each row's mean squared difference from its reproduction, in standardised columns."""
        X = self._new_rows(X)
        errors = (last_sums(self._layers(), X, self.n_jobs) - X) / self.scaling_.unit
        return np.mean(errors**2, axis=1)

    def score(self, X: Any, y: Any = None) -> float:
        """Minus the mean `reconstruction_error`."""
        return -float(self.reconstruction_error(X).mean())

    def check_state(self) -> None:
        require(len(self.coefs_) in (2, 4), "the number of layers")
        check_layers(self._layers(), self.n_features_in_, self.n_features_in_)

    @property
    def _n_features_out(self) -> int:
        return len(self.intercepts_[len(self.coefs_) // 2 - 1])

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        return Targets(scaled_source(X, self.scaling_), SQUARED)

    def _first_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        check_number("n_components", self.n_components, at_least=1, whole=True)
        hidden = [self.n_components]
        if self.hidden_size is not None:
            check_number("hidden_size", self.hidden_size, at_least=1, whole=True)
            hidden = [self.hidden_size, self.n_components, self.hidden_size]
        sizes = [self.n_features_in_, *hidden, self.n_features_in_]
        activations = self._activations(len(hidden))
        return first_layers(sizes, activations, examples.scaling.varies, self.init, 1.0, rng)

    def _keep(self, layers: list[Layer]) -> None:
        layers[0] = self.scaling_.reading_raw(layers[0])
        layers[-1] = self.scaling_.writing_raw(layers[-1])
        self._adopt_layers(layers)
