"""A generative adversarial network for images and for numeric tables."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, fit_features, generator
from sevenfold.deep.arrays import Standardiser, has_colours_last, image_array, numbers
from sevenfold.deep.base import Budget, DeepEstimator

_IMAGE_BUDGET = Budget(updates=2800, fewest_epochs=3, most_epochs=200, largest_batch=64)
_TABLE_BUDGET = Budget(updates=3000, fewest_epochs=4, most_epochs=300, largest_batch=128)
_VALUES_AT_ONCE = 2**17
_MOST_QUANTILES = 1000
_CALIBRATING_ROWS = 10_000


class GAN(DeepEstimator):
    """A generative adversarial network: `sample` gives new examples like those it was fitted on.

    It takes a numeric table (n, columns), or images in any shape that `ConvNetClassifier` takes.

    Parameters
    ----------
    latent_size : int, default=64
        The length of the noise from which an example is made.
    width : int, default=32
        The channels of the finest layer for images; a quarter of the hidden units for tables.
    learning_rate : float, default=0.004
        The peak of Adam's rate, for both networks.
    epochs, batch_size, patience, mixed_precision, device, random_state, n_jobs
        As in `ConvNetClassifier`. Tables are always trained in float32.

    Attributes
    ----------
    example_shape_ : tuple
        The shape of one example, as it was given.
    quantiles_ : ndarray of shape (n_columns, n_levels)
        Of a table's columns. Samples follow them.
    weights_ : dict of ndarray
        Of the generator; the discriminator is not kept.
    loss_curve_ : list of float
        The generator's loss in each epoch.
    validation_curve_ : dict
        By epoch, the sliced Wasserstein distance between samples and training examples. It is
        never put below twice the distance between two draws of the latter.
    n_iter_, best_epoch_ : int
        The epochs that ran, and the one of the least distance, whose weights were kept.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sevenfold.deep import GAN
    >>> GAN(epochs=5, random_state=0).fit(load_iris().data).sample(3).shape
    (3, 4)
    """

    takes_tables = True

    def __init__(
        self,
        latent_size: int = 64,
        *,
        width: int = 32,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.004,
        patience: int | None = None,
        mixed_precision: bool = True,
        device: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.latent_size = latent_size
        self.width = width
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.patience = patience
        self.mixed_precision = mixed_precision
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on the examples in `X`; `y` is ignored."""
        self._begin_fit()
        from sevenfold.deep.adversaries import Discriminator, new_generator, play
        from sevenfold.deep.runtime import running, weights_of

        check_number("latent_size", self.latent_size, at_least=1, whole=True)
        check_number("width", self.width, at_least=1, whole=True)
        examples, rng = self._examples(X), generator(self.random_state)
        n_rows, shape, is_table = len(examples), examples.shape[1:], examples.ndim == 2
        if n_rows < 2:
            raise InputError("A GAN cannot learn from one sample")
        self.layout_ = shape, int(self.latent_size), int(self.width)
        schedule = self._schedule(_TABLE_BUDGET if is_table else _IMAGE_BUDGET, n_rows)
        with running(self.device, self.n_jobs, self.mixed_precision and not is_table) as machine:
            forger = machine.create(partial(new_generator, *self.layout_), rng)
            outcome = play(
                forger,
                machine.create(partial(Discriminator, shape, self.width), rng),
                lambda rows: self.scaling_.apply(examples[rows]),
                partial(self._noise, rng),
                n_rows,
                self.learning_rate,
                schedule,
                machine,
                rng,
            )
        self._keep(outcome, weights_of(forger))
        if is_table:
            own = self._forge(_CALIBRATING_ROWS, rng)
            self.raw_quantiles_ = _quantiles(own, self.quantiles_.shape[1])
        return self

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Array:
        """New examples, in the shape and within the range of the training examples.

        Whole numbers stay whole. Without a `random_state`, the estimator's own is used.
        """
        self._begin_answer()
        check_number("n_samples", n_samples, at_least=1, whole=True)
        rng = generator(self.random_state if random_state is None else random_state)
        samples = self._forge(n_samples, rng)
        if samples.ndim == 2:  # each column gets the distribution that it had in training
            columns = map(np.interp, samples.T, self.raw_quantiles_, self.quantiles_)
            samples = np.column_stack(list(columns))
        samples = np.where(self.whole_, samples.round(), samples).clip(self.low_, self.high_)
        if has_colours_last(self.example_shape_):
            samples = np.moveaxis(samples, 1, 3)
        return samples.reshape(n_samples, *self.example_shape_).astype(self.low_.dtype)

    def _forge(self, n_samples: int, rng: np.random.Generator) -> Array:
        from sevenfold.deep.adversaries import new_generator
        from sevenfold.deep.runtime import running

        batch_size = math.ceil(_VALUES_AT_ONCE / math.prod(self.example_shape_))
        with running(self.device, self.n_jobs) as machine:
            forger = machine.restore(partial(new_generator, *self.layout_), self.weights_)
            rows, noise = np.arange(n_samples), lambda rows: (self._noise(rng, len(rows)),)
            return self.scaling_.undo(machine.outputs(forger, noise, rows, batch_size))

    def _examples(self, X: Any) -> Array:
        """Check `X`, and learn the way from its values to the networks' and back."""
        is_table = len(X.shape if hasattr(X, "shape") else numbers(X, "examples").shape) <= 2
        if is_table:
            examples = fit_features(self, X)
            self.example_shape_ = examples.shape[1:]
            self.low_, self.high_ = examples.min(axis=0), examples.max(axis=0)
            self.whole_ = (examples == examples.round()).all(axis=0)
            self.quantiles_ = _quantiles(examples, min(len(examples), _MOST_QUANTILES))
            # A network cannot make long tails, so it learns the ranks as normal variables.
            scores = ndtri((rankdata(examples, axis=0) - 0.5) / len(examples))
            self.scaling_ = Standardiser.learn(scores)
            return scores
        examples, self.example_shape_ = image_array(X), np.shape(X)[1:]
        self.low_, self.high_ = np.array([examples.min()]), np.array([examples.max()])
        self.whole_ = np.array([examples.dtype.kind != "f"])
        half = (self.high_.astype(np.float64) - self.low_) / 2
        self.scaling_ = Standardiser(self.low_ + half, half)  # the range of tanh
        return examples

    def _noise(self, rng: np.random.Generator, n_examples: int) -> Array:
        return rng.standard_normal((n_examples, self.layout_[1]), np.float32)


def _quantiles(table: Array, n_levels: int) -> Array:
    """A row of quantiles for each column."""
    return np.quantile(table, np.linspace(0, 1, n_levels), axis=0).T
