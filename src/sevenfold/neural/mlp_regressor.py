"""The multilayer perceptron for numbers."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import numeric_target
from sevenfold.neural.base import Targets
from sevenfold.neural.costs import SQUARED
from sevenfold.neural.examples import Sample, scaled_source
from sevenfold.neural.mlp_base import MultilayerPerceptron, has_update_rule
from sevenfold.neural.scaling import NetworkScaling


class MLPRegressor(MultiOutputMixin, RegressorMixin, MultilayerPerceptron):
    """A multilayer perceptron for one numeric target or several, trained on squared error.

    Inputs and targets are standardised inside, so they may come in any units.

    Parameters
    ----------
    hidden_layer_sizes, activation, init, init_scale, n_init, warm_start, frozen_layers
        The layers and their start, as for `MLPClassifier`.
    solver, batch_size, shuffle, learning_rate, learning_rate_init, power_t, search_options
        The solver and its steps, likewise.
    momentum, nesterovs_momentum, beta_1, beta_2, epsilon
        The constants of the update rules, likewise.
    max_iter, tol, n_iter_no_change, early_stopping, validation_fraction
        When to stop, likewise. The validation score is R².
    alpha, dropout, noise, scale, whiten, verbose, random_state, n_jobs
        Likewise.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights (inputs, neurons) and biases, in the units of the data.
    loss_curve_, loss_, best_loss_ : list of float, float, float
        Half the squared error of the standardised targets, plus the weight decay.
    slopes_, out_activation_, validation_scores_, best_validation_score_, n_iter_, converged_
        As for `MLPClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 6000, 50)[:, None]
    >>> y = 1e6 * np.sin(X[:, 0] / 1000)
    >>> MLPRegressor(5, "tanh", solver="lm", random_state=0).fit(X, y).score(X, y) > 0.999
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str | None = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float | str = "auto",
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        tol: float = 1e-4,
        n_iter_no_change: float = 10,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        beta_1: float = 0.9,
        beta_2: float | None = None,
        epsilon: float | None = None,
        init: str | float = "xavier",
        init_scale: float = 1.0,
        n_init: int = 1,
        dropout: float = 0.0,
        noise: float = 0.0,
        scale: bool | str = "auto",
        whiten: bool = False,
        warm_start: bool = False,
        frozen_layers: Sequence[int] = (),
        search_options: Mapping[str, Any] | None = None,
        verbose: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.init = init
        self.init_scale = init_scale
        self.n_init = n_init
        self.dropout = dropout
        self.noise = noise
        self.scale = scale
        self.whiten = whiten
        self.warm_start = warm_start
        self.frozen_layers = frozen_layers
        self.search_options = search_options
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @available_if(has_update_rule)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train for one epoch on a chunk of rows."""
        self._train_on_chunk(X, y, sample_weight)
        return self

    def predict(self, X: Any) -> Array:
        """A number a row, or a row of numbers for several targets."""
        return self._scores(self._new_rows(X))

    def _scores(self, X: Array) -> Array:
        sums = self._sums(X)
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        table = self._columns(y, len(X), self._is_warm())
        self.target_scaling_ = NetworkScaling.learn(table, sample.rows, scale=True)
        return Targets(scaled_source(table, self.target_scaling_), SQUARED)

    def _chunk_targets(self, X: Array, y: Any, sample: Sample, follow: bool) -> Targets:
        table = self._columns(y, len(X), hasattr(self, "coefs_"))
        scaling = getattr(self, "target_scaling_", None) if hasattr(self, "coefs_") else None
        if scaling is None:
            scaling = NetworkScaling.learn(table, sample.rows, scale=True)
        elif follow:
            scaling = scaling.updated(table, sample.rows)
        self.target_scaling_ = scaling
        return Targets(scaled_source(table, scaling), SQUARED)

    def _columns(self, y: Any, n_rows: int, known: bool) -> Array:
        table = numeric_target(y, n_rows, multi_output=True).reshape(n_rows, -1)
        if known and table.shape[1] != self.n_outputs_:
            raise InputError(f"y has {table.shape[1]} columns, but the network {self.n_outputs_}")
        return table
