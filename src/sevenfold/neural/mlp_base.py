"""What the multilayer classifier and regressor share: layers, warm starts and `partial_fit`."""

from numbers import Integral
from typing import Any

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.state import require
from sevenfold.core.types import Array
from sevenfold.core.validation import check_number, fit_features, generator
from sevenfold.neural.base import SupervisedNetwork, Targets, working_type
from sevenfold.neural.course import Course
from sevenfold.neural.dense import DenseLayers
from sevenfold.neural.descent import begin, descend
from sevenfold.neural.examples import Examples, Sample, weighted_sample
from sevenfold.neural.network import Layer, check_layers, last_sums, with_weights
from sevenfold.neural.scaling import NetworkScaling
from sevenfold.neural.solvers import blas_threads, check_trainable
from sevenfold.neural.starts import first_layers
from sevenfold.optim.rules import RULES


def has_update_rule(network: Any) -> bool:
    return network.solver in RULES


class MultilayerPerceptron(DenseLayers, SupervisedNetwork):
    """Keeps its weights in the units of the data, and scales them only while it trains."""

    _usual_step = 0.001
    hidden_layer_sizes: Any
    init: Any
    init_scale: float
    frozen_layers: Any
    warm_start: bool
    whiten: bool
    # A regressor's; a classifier's targets need none.
    target_scaling_: NetworkScaling | None

    def check_state(self) -> None:
        check_layers(self._layers(), self.n_features_in_, self.n_outputs_)
        for name, width in (
            ("scaling_", self.n_features_in_),
            ("target_scaling_", self.n_outputs_),
        ):
            scaling = getattr(self, name, None)
            require(scaling is None or isinstance(scaling, NetworkScaling), "the scaling")
            require(scaling is None or len(scaling.mean) == width, "the scaling")

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and hasattr(self, "coefs_")

    def _sums(self, X: Array) -> Array:
        return last_sums(self._layers(), X, self.n_jobs)

    def _first_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        if self._is_warm():
            return self._with_frozen(self._scaled_layers())
        return self._with_frozen(self._random_layers(examples, rng))

    def _random_layers(self, examples: Examples, rng: np.random.Generator) -> list[Layer]:
        self.__dict__.pop("coefs_", None)  # lest `_keep` take a frozen layer from an earlier fit
        hidden = self.hidden_layer_sizes
        hidden = list(hidden) if np.iterable(hidden) else [hidden]
        for size in hidden:
            check_number("each of hidden_layer_sizes", size, at_least=1, whole=True)
        sizes = [self.n_features_in_, *hidden, len(examples.targets.mean)]
        activations, varies = self._activations(len(hidden)), examples.scaling.varies
        return first_layers(sizes, activations, varies, self.init, self.init_scale, rng)

    def _scaled_layers(self) -> list[Layer]:
        layers = self._layers()
        layers[0] = self.scaling_.reading_scaled(layers[0])
        if self.target_scaling_ is not None:
            layers[-1] = self.target_scaling_.writing_scaled(layers[-1])
        return layers

    def _frozen(self, n_layers: int) -> set[int]:
        indices = self.frozen_layers
        if not np.iterable(indices) or not all(
            isinstance(index, Integral) and -n_layers <= int(index) < n_layers for index in indices
        ):
            raise InputError(
                f"frozen_layers must list layers from 0 to {n_layers - 1}, not {indices!r}"
            )
        return {index % n_layers for index in indices}

    def _with_frozen(self, layers: list[Layer]) -> list[Layer]:
        for index in self._frozen(len(layers)):
            layers[index] = layers[index]._replace(frozen_matrix=True, frozen_biases=True)
        return layers

    def _keep(self, layers: list[Layer]) -> None:
        layers[0] = self.scaling_.reading_raw(layers[0])
        if self.target_scaling_ is not None:
            layers[-1] = self.target_scaling_.writing_raw(layers[-1])
        if hasattr(self, "coefs_"):  # scaling and back would change frozen weights' last digits
            for index in self._frozen(len(layers)):
                layers[index] = self._layers()[index]
        self._adopt_layers(layers)
        self.__dict__.pop("descent_", None)

    def _chunk_targets(self, X: Array, y: Any, sample: Sample, follow: bool) -> Targets:
        """The targets of a further chunk; if `follow`, their scaling takes it into account."""
        raise NotImplementedError

    def _train_on_chunk(self, X: Any, y: Any, sample_weight: Any) -> None:
        settings, rng = self._settings(), generator(self.random_state)
        if settings.early_stopping:
            raise InputError("partial_fit does not support early_stopping=True")
        fitted = hasattr(self, "coefs_")
        X = self._new_rows(X) if fitted else fit_features(self, X, dtype=working_type(X))
        sample = weighted_sample(sample_weight, len(X))
        if fitted and hasattr(self, "scaling_"):
            # The scaled weights stay as they are while the scaling follows the data. A first
            # chunk that hardly varies would otherwise fix the units for good.
            layers = self._with_frozen(self._scaled_layers())
            targets = self._chunk_targets(X, y, sample, follow=not layers[-1].frozen_matrix)
            if not layers[0].frozen_matrix:
                self.scaling_ = self.scaling_.updated(X, sample.rows)
            examples = self._examples(X, targets, sample, settings, rng)
        else:
            targets = self._chunk_targets(X, y, sample, follow=True)
            self.scaling_ = NetworkScaling.learn(X, sample.rows, self.scale, self.whiten)
            examples = self._examples(X, targets, sample, settings, rng)
            layers = self._scaled_layers() if fitted else self._random_layers(examples, rng)
            layers = self._with_frozen(layers)
        objective = self._objective(layers, examples, targets, settings)
        check_trainable(objective, settings)
        course = Course(objective, settings, [1])
        with blas_threads(objective, settings):
            state = getattr(self, "descent_", None) or begin(objective, settings, rng)
            if settings.learning_rate_init != "auto" and settings.learning_rate != "success":
                state = state._replace(rate=float(settings.learning_rate_init))
            state = descend(course, state)
        (outcome,) = course.finish()
        self._keep(with_weights(layers, outcome.weights))
        self._keep_curves(outcome._replace(costs=getattr(self, "loss_curve_", []) + outcome.costs))
        self.descent_ = state
