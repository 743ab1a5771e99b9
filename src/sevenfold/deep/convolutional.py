"""A convolutional network that is sized to its images."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_number, generator
from sevenfold.deep.arrays import Standardiser, image_array
from sevenfold.deep.base import Budget, DeepClassifier, DeepEstimator, hold_out

_BUDGET = Budget(updates=800, fewest_epochs=5, most_epochs=60, largest_batch=64)
_PIXELS_AT_ONCE = 2**16


class ConvNetClassifier(DeepClassifier, DeepEstimator):
    """A convolutional network, trained from scratch.

    Images have the shape (n, height, width), (n, channels, height, width) or
    (n, height, width, channels), and any scale of values.

    Parameters
    ----------
    channels : sequence of int, default=None
        The width of each block. None is 32, 64, 128, and more blocks for larger images.
    epochs : int, default=None
        The most passes over the data. None gives a small set more passes than a large one.
    batch_size : int, default=None
        None grows with the data.
    learning_rate : float, default=0.004
        The peak of AdamW's rate.
    validation_fraction : float, default=0.1
        The share held out to choose the best epoch: at most 2,000 examples, and none if that
        would be fewer than 10. With 0, all epochs run on all examples.
    patience : int, default=None
        After so many epochs without progress, training winds down. None is a third of `epochs`.
    mixed_precision : bool, default=True
        Train in bfloat16 where the hardware has it. Predictions are always made in float32.
    device : str, default=None
        As in PyTorch. None is a GPU where there is one.
    random_state : int, Generator or None, default=None
    n_jobs : int, default=None
        The most threads; None leaves PyTorch its own number.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    image_shape_ : tuple
        Channels, height and width.
    channels_ : tuple of int
    weights_ : dict of ndarray
    loss_curve_ : list of float
        The training loss of each epoch.
    validation_curve_ : dict
        The held-out Brier score by epoch; 0 stands for the start.
    n_iter_, best_epoch_ : int
        The epochs that ran, and the one whose weights were kept.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sevenfold.deep import ConvNetClassifier
    >>> images, y = load_digits().images, load_digits().target
    >>> model = ConvNetClassifier(epochs=4, random_state=0).fit(images[::3], y[::3])
    >>> model.score(images[1::3], y[1::3]) > 0.9
    True
    """

    def __init__(
        self,
        channels: Sequence[int] | None = None,
        *,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 0.004,
        validation_fraction: float = 0.1,
        patience: int | None = None,
        mixed_precision: bool = True,
        device: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.channels = channels
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.mixed_precision = mixed_precision
        self.device = device
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train on images and their classes."""
        self._begin_fit()
        from sevenfold.deep.runtime import running, weights_of
        from sevenfold.deep.training import learn

        images, rng = image_array(X), generator(self.random_state)
        codes = self._codes(y, len(images))
        self.image_shape_, self.channels_ = images.shape[1:], self._widths(max(images.shape[2:]))
        self.scaling_ = Standardiser.learn(images)
        split = hold_out(codes, self.validation_fraction, rng)
        schedule = self._schedule(_BUDGET, len(split.training))
        with running(self.device, self.n_jobs, self.mixed_precision) as machine:
            network, inputs = machine.create(self._build, rng), self._inputs(images)
            outcome = learn(
                network, inputs, codes, split, self.learning_rate, schedule, machine, rng
            )
        self._keep(outcome, weights_of(network))
        return self

    def _outputs(self, X: Any) -> Array:
        self._begin_answer()
        from sevenfold.deep.runtime import running

        images = image_array(X)
        if images.shape[1:] != self.image_shape_:
            raise InputError(
                f"The model takes images whose channels, height and width are {self.image_shape_}, "
                f"not {images.shape[1:]}"
            )
        batch_size = math.ceil(_PIXELS_AT_ONCE / images[0, 0].size)
        with running(self.device, self.n_jobs) as machine:
            network, rows = machine.restore(self._build, self.weights_), np.arange(len(images))
            return machine.outputs(network, self._inputs(images), rows, batch_size)

    def _inputs(self, images: Array) -> Any:
        return lambda rows: (self.scaling_.apply(images[rows]),)

    def _widths(self, side: int) -> tuple[int, ...]:
        if self.channels is None:
            halvings = math.ceil(math.log2(side / 4)) - (side > 64)
            return tuple(min(32 * 2**block, 256) for block in range(max(3, halvings)))
        widths = np.atleast_1d(self.channels).tolist()
        for width in widths or [self.channels]:
            check_number("each of channels", width, at_least=1, whole=True)
        return tuple(widths)

    def _build(self) -> Any:
        from sevenfold.deep.networks import ConvNet

        return ConvNet(self.image_shape_, self.channels_, len(self.classes_))
