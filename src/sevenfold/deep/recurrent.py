"""Recurrent networks that give one answer for a whole sequence."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, check_number, generator, numeric_target
from sevenfold.deep.arrays import Sequences, Standardiser
from sevenfold.deep.base import Budget, DeepClassifier, DeepEstimator, hold_out

_BUDGET = Budget(updates=1500, fewest_epochs=10, most_epochs=150, largest_batch=64)
_STEPS_AT_ONCE = 2**15


class RecurrentBase(DeepEstimator):
    def __init__(
        self,
        hidden_size: int = 64,
        *,
        n_layers: int = 1,
        cell: str = "lstm",
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.01,
        validation_fraction: float = 0.1,
        patience: int | None = None,
        device: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.hidden_size = hidden_size
        self.n_layers = n_layers
        self.cell = cell
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _train(self, sequences: Sequences, targets: Array, strata: Array, n_outputs: int) -> Self:
        from sevenfold.deep.runtime import running, weights_of
        from sevenfold.deep.training import learn

        check_choice("cell", self.cell, ("lstm", "gru"))
        check_number("hidden_size", self.hidden_size, at_least=1, whole=True)
        check_number("n_layers", self.n_layers, at_least=1, whole=True)
        rng = generator(self.random_state)
        self.n_features_in_ = sequences.steps.shape[1]
        sizes = self.n_features_in_, int(self.hidden_size), int(self.n_layers), n_outputs
        self.layout_ = (self.cell, *sizes)
        self.scaling_ = Standardiser.learn(sequences.steps)
        split = hold_out(strata, self.validation_fraction, rng)
        schedule = self._schedule(_BUDGET, len(split.training))
        with running(self.device, self.n_jobs) as machine:
            network, inputs = machine.create(self._build, rng), self._inputs(sequences)
            network.spread_memory(sequences.lengths.max(), rng)
            outcome = learn(
                network, inputs, targets, split, self.learning_rate, schedule, machine, rng
            )
        self._keep(outcome, weights_of(network))
        return self

    def _outputs(self, X: Any) -> Array:
        self._begin_answer()
        from sevenfold.deep.runtime import running

        sequences = Sequences.of(X)
        if sequences.steps.shape[1] != self.n_features_in_:
            raise InputError(
                f"The number of features in each step must be {self.n_features_in_} as in "
                f"training, not {sequences.steps.shape[1]}"
            )
        by_length = np.argsort(sequences.lengths, kind="stable")  # so that little is padded
        batch_size = max(1, _STEPS_AT_ONCE // sequences.lengths.max())
        with running(self.device, self.n_jobs) as machine:
            network = machine.restore(self._build, self.weights_)
            outputs = machine.outputs(network, self._inputs(sequences), by_length, batch_size)
        return outputs[np.argsort(by_length)]

    def _inputs(self, sequences: Sequences) -> Any:
        return lambda rows: (self.scaling_.apply(sequences.padded(rows)), sequences.lengths[rows])

    def _build(self) -> Any:
        from sevenfold.deep.networks import RecurrentNet

        return RecurrentNet(*self.layout_)


class RecurrentClassifier(DeepClassifier, RecurrentBase):
    """An LSTM or GRU that gives each sequence a class.

    Sequences are an array of the shape (n, steps) or (n, steps, features), or a list of
    sequences of any lengths.

    Parameters
    ----------
    hidden_size : int, default=64
    n_layers : int, default=1
    cell : {"lstm", "gru"}, default="lstm"
    learning_rate : float, default=0.01
        The peak of AdamW's rate.
    epochs, batch_size, validation_fraction, patience, device, random_state, n_jobs
        As in `ConvNetClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
        The features of one step.
    weights_, loss_curve_, validation_curve_, n_iter_, best_epoch_
        As in `ConvNetClassifier`.

    Examples
    --------
    >>> from sevenfold.deep import RecurrentClassifier
    >>> X, y = [[1, 2, 3], [2, 5], [4, 2, 1], [3, 0]], ["up", "up", "down", "down"]
    >>> RecurrentClassifier(epochs=40, random_state=0).fit(X, y).predict([[1, 3, 4]]).tolist()
    ['up']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on sequences and their classes."""
        self._begin_fit()
        sequences = Sequences.of(X)
        codes = self._codes(y, len(sequences.lengths))
        return self._train(sequences, codes, codes, len(self.classes_))


class RecurrentRegressor(RegressorMixin, RecurrentBase):
    """An LSTM or GRU that gives each sequence one number, or several.

    Parameters
    ----------
    hidden_size, n_layers, cell, epochs, batch_size, learning_rate, validation_fraction
        As in `RecurrentClassifier`.
    patience, device, random_state, n_jobs
        As in `RecurrentClassifier`.

    Attributes
    ----------
    n_features_in_, weights_, loss_curve_, validation_curve_, n_iter_, best_epoch_
        As in `RecurrentClassifier`; the losses are squared errors of the standardised target.

    Examples
    --------
    >>> import numpy as np
    >>> from sevenfold.deep import RecurrentRegressor
    >>> X = np.random.default_rng(0).normal(size=(400, 6))
    >>> model = RecurrentRegressor(epochs=15, random_state=0).fit(X[:300], X[:300].sum(axis=1))
    >>> model.score(X[300:], X[300:].sum(axis=1)) > 0.9
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on sequences and their targets, of the shape (n,) or (n, targets)."""
        self._begin_fit()
        sequences = Sequences.of(X)
        y = numeric_target(y, len(sequences.lengths), multi_output=True)
        columns, self.target_shape_ = y.reshape(len(y), -1), y.shape[1:]
        self.target_scaling_ = Standardiser.learn(columns)
        targets = self.target_scaling_.apply(columns)
        return self._train(sequences, targets, np.zeros(len(y), np.int64), targets.shape[1])

    def predict(self, X: Any) -> Array:
        """The target of each sequence."""
        outputs = self._outputs(X)
        return self.target_scaling_.undo(outputs).reshape(-1, *self.target_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
