"""Classifying images with a model that was pretrained on others."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import check_choice, generator
from sevenfold.deep.arrays import Standardiser
from sevenfold.deep.backbone import DEFAULT_MODEL, Backbone
from sevenfold.deep.base import Budget, DeepClassifier, DeepEstimator, Schedule, hold_out
from sevenfold.deep.pictures import Pictures

_HEAD_BUDGET = Budget(updates=500, fewest_epochs=20, most_epochs=200, largest_batch=256)
_TUNING_BUDGET = Budget(updates=60, fewest_epochs=3, most_epochs=10, largest_batch=16)
# Adam moves all weights at the same pace, so the head's rate is this over their number.
_HEAD_PACE = 2.0


class TransferClassifier(DeepClassifier, TransformerMixin, DeepEstimator):
    """A linear head on a pretrained image model, which stays frozen or is fine-tuned.

    Images are a list of files, Pillow images or arrays of any sizes, or one array in any shape
    that `ConvNetClassifier` takes. Arrays have 1 or 3 channels.

    Parameters
    ----------
    model : str or path-like, default="facebook/dinov2-small"
        A name on the Hugging Face Hub, or a folder written by `save_pretrained`.
    fine_tune : bool, default=False
        Once the head is trained, train the whole network. With held-out images, the result is
        kept only if it does better on them.
    image_size : int, default=None
        The side to which images are stretched. None is the model's own; less is faster.
    learning_rate : float, default=2e-5
        The peak of AdamW's rate in fine-tuning.
    epochs, batch_size, patience, mixed_precision
        As in `ConvNetClassifier`, for the fine-tuning. The head needs no settings.
    validation_fraction, device, random_state, n_jobs
        As in `ConvNetClassifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    backbone_ : Backbone
        The pretrained model with all its weights, so that predicting fetches nothing.
    weights_ : dict of ndarray
        Of the head.
    loss_curve_, validation_curve_, n_iter_, best_epoch_
        As in `ConvNetClassifier`, for the fine-tuning if there was one.

    Examples
    --------
    >>> import numpy as np, transformers
    >>> from sevenfold.deep import TransferClassifier
    >>> config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    >>> transformers.ResNetModel(config).save_pretrained("tiny")  # in place of a real model
    >>> images = np.linspace(0, 1, 20)[:, None, None] * np.ones((8, 8))
    >>> model = TransferClassifier("tiny", image_size=8).fit(images, ["dark"] * 10 + ["light"] * 10)
    >>> model.predict(images[[0, -1]]).tolist()
    ['dark', 'light']
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        fine_tune: bool = False,
        image_size: int | None = None,
        epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float = 2e-5,
        validation_fraction: float = 0.1,
        patience: int | None = None,
        mixed_precision: bool = True,
        device: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = os.fspath(model) if isinstance(model, os.PathLike) else model  # to be saved
        self.fine_tune = fine_tune
        self.image_size = image_size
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

        check_choice("fine_tune", self.fine_tune, (True, False))
        pictures, rng = Pictures(X), generator(self.random_state)
        codes = self._codes(y, len(pictures))
        split = hold_out(codes, self.validation_fraction, rng)
        self.value_range_ = pictures.value_range
        self.backbone_ = backbone = Backbone.fetch(self.model, self.image_size)
        features = backbone.features(pictures, self.device, self.n_jobs)
        self.scaling_ = _with_common_scale(Standardiser.learn(features))
        standard, rate = self.scaling_.apply(features), _HEAD_PACE / max(features.shape[1], 50)
        with running(self.device, self.n_jobs) as machine:
            head = machine.create(self._build, rng)
            head.weight.detach().zero_()  # what training never moves would remain as noise
            schedule = Schedule.within(_HEAD_BUDGET, len(split.training))
            outcome = learn(
                head, lambda rows: (standard[rows],), codes, split, rate, schedule, machine, rng
            )
        if self.fine_tune:
            from sevenfold.deep.pretrained import Encoder, Tunable

            with running(self.device, self.n_jobs, self.mixed_precision) as machine:
                encoder = Encoder(backbone)
                outcome = learn(
                    machine.place(Tunable(encoder, self.scaling_, head)),
                    lambda rows: (backbone.pixels(pictures, rows),),
                    codes,
                    split,
                    self.learning_rate,
                    self._schedule(_TUNING_BUDGET, len(split.training)),
                    machine,
                    rng,
                )
            self.backbone_ = replace(backbone, weights=weights_of(encoder.model))
        self._keep(outcome, weights_of(head))
        return self

    def transform(self, X: Any) -> Array:
        """The features that the head sees, a row for each image."""
        self._begin_answer()
        pictures = Pictures(X, self.value_range_)
        return self.backbone_.features(pictures, self.device, self.n_jobs).astype(np.float64)

    def _outputs(self, X: Any) -> Array:
        features = self.transform(X)
        return self.scaling_.apply(features) @ self.weights_["weight"].T + self.weights_["bias"]

    def _build(self) -> Any:
        from torch import nn

        return nn.Linear(len(self.scaling_.mean), len(self.classes_))


def _with_common_scale(scaling: Standardiser) -> Standardiser:
    """One deviation for all features, lest those that hardly vary be blown up."""
    common = np.sqrt(np.mean(scaling.deviation**2)) or 1.0
    return replace(scaling, deviation=np.full_like(scaling.deviation, common))
