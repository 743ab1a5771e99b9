"""What all networks share: from data to examples, through training, to a path over epochs."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from sevenfold.core.paths import PathEstimator
from sevenfold.core.types import Array, Grid
from sevenfold.core.validation import check_number, fit_features, generator, predict_features
from sevenfold.neural.course import Outcome
from sevenfold.neural.examples import Examples, Sample, arrange, scaled_source, weighted_sample
from sevenfold.neural.network import Layer, with_weights
from sevenfold.neural.objective import Objective
from sevenfold.neural.propagation import Source
from sevenfold.neural.scaling import NetworkScaling
from sevenfold.neural.settings import Settings
from sevenfold.neural.solvers import train

_SETTINGS = Settings.__dataclass_fields__.keys() - {"usual_step"}


class Targets(NamedTuple):
    """What the outputs should be, and the code of the loss that compares them."""

    source: Source
    loss: int


def working_type(X: Any) -> type:
    """float32 for data that it holds exactly, so that none is copied at twice its size."""
    dtype = getattr(X, "dtype", None)
    narrow = isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32)
    return np.float32 if narrow else np.float64


class NetworkEstimator(BaseEstimator):
    """A subclass says what the targets are, how layers start, and how trained ones are kept."""

    _usual_step: ClassVar[float]
    max_iter: int
    scale: bool | str
    random_state: Any
    n_jobs: int | None
    n_features_in_: int

    def _targets(self, X: Array, y: Any, sample: Sample) -> Targets:
        raise NotImplementedError

    def _first_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        """Layers that read scaled inputs, and give scaled targets."""
        raise NotImplementedError

    def _keep(self, layers: list[Layer]) -> None:
        """Set the fitted attributes from such layers."""
        raise NotImplementedError

    def _is_warm(self) -> bool:
        return False

    def _stages(self, X: Any, y: Any, sample_weight: Any, limits: Sequence[int]) -> Iterator[int]:
        """Train once, then become the model of each limit on the epochs in turn."""
        for limit in limits:
            check_number("max_iter", limit, at_least=1, whole=True)
        settings, rng, warm = self._settings(), generator(self.random_state), self._is_warm()
        X = self._new_rows(X) if warm else fit_features(self, X, dtype=working_type(X))
        sample = weighted_sample(sample_weight, len(X))
        whiten = getattr(self, "whiten", False)
        self.scaling_ = NetworkScaling.learn(X, sample.rows, self.scale, whiten)
        targets = self._targets(X, y, sample)
        examples = self._examples(X, targets, sample, settings, rng)
        objectives = [
            self._objective(self._first_layers(examples, rng), examples, targets, settings)
            for _ in range(1 if warm else settings.n_init)
        ]
        checkpoints = sorted(set(limits))
        outcomes = train(objectives, settings, checkpoints, rng)
        for limit, outcome in zip(checkpoints, outcomes, strict=True):
            self._keep(with_weights(objectives[0].layers, outcome.weights))
            self._keep_curves(outcome)
            yield limit

    def _settings(self) -> Settings:
        given = {name: value for name, value in vars(self).items() if name in _SETTINGS}
        return Settings(self._usual_step, **given)

    def _examples(
        self, X: Array, targets: Targets, sample: Sample, settings: Settings, rng: Any
    ) -> Examples:
        inputs = scaled_source(X, self.scaling_)
        share = settings.validation_fraction if settings.early_stopping else 0.0
        rows, held_out = arrange(
            inputs,
            targets.source,
            sample,
            keep_order=not settings.shuffle,
            held_out_share=share,
            rng=rng,
        )
        return Examples(inputs, targets.source, self.scaling_, sample.weights, rows, held_out)

    @staticmethod
    def _objective(
        layers: list[Layer], examples: Examples, targets: Targets, settings: Settings
    ) -> Objective:
        decay = settings.decay(len(examples.rows))
        return Objective(layers, examples, targets.loss, decay, settings.steepness)

    def _keep_curves(self, outcome: Outcome) -> None:
        self.loss_curve_, self.n_iter_ = outcome.costs, len(outcome.costs)
        self.loss_, self.best_loss_ = outcome.costs[-1], min(outcome.costs)
        self.validation_scores_ = outcome.scores or None
        self.best_validation_score_ = max(outcome.scores, default=None)
        self.converged_ = outcome.converged

    def _new_rows(self, X: Any) -> Array:
        return predict_features(self, X, dtype=working_type(X))


class SupervisedNetwork(NetworkEstimator, PathEstimator):
    """A network that predicts a target, and passes through every `max_iter` in one run."""

    path_params = ("max_iter",)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on the rows of `X`. Small whole `sample_weight`s act as repeated rows."""
        next(self._stages(X, y, sample_weight, [self.max_iter]))
        return self

    def _scores(self, X: Array) -> Array:
        """A path's entry for checked rows."""
        raise NotImplementedError

    def _path(self, X: Any, y: Any, X_test: Any, steps: Grid) -> list[Array]:
        limits = [step["max_iter"] for step in steps]
        scores, rows = {}, None
        for limit in self._stages(X, y, None, limits):
            rows = self._new_rows(X_test) if rows is None else rows
            scores[limit] = self._scores(rows)
        return [scores[limit] for limit in limits]
