"""How the multilayer perceptron and the autoencoder keep their layers: as scikit-learn does."""

from typing import Any

from sevenfold.core.errors import InputError
from sevenfold.core.validation import check_choice
from sevenfold.neural.activations import CODES
from sevenfold.neural.network import Layer

ACTIVATIONS = tuple(name for name in CODES if name != "exponential")


class DenseLayers:
    """Weights in `coefs_` and `intercepts_`, read with whatever `activation` is at the time."""

    activation: Any
    out_activation_ = "identity"

    @property
    def n_layers_(self) -> int:
        """The number of layers, the inputs included."""
        return len(self.coefs_) + 1

    @property
    def n_outputs_(self) -> int:
        return len(self.intercepts_[-1])

    def _activations(self, n_hidden: int) -> list[str]:
        names = self.activation
        names = list(names) if isinstance(names, list | tuple) else [names] * n_hidden
        if len(names) != n_hidden:
            raise InputError(f"activation has {len(names)} names for {n_hidden} hidden layers")
        for name in names:
            check_choice("activation", name, ACTIVATIONS)
        return [*names, self.out_activation_]

    def _layers(self) -> list[Layer]:
        activations = self._activations(len(self.coefs_) - 1)
        parts = zip(self.coefs_, self.intercepts_, activations, [*self.slopes_, 1.0], strict=True)
        return [Layer(*part) for part in parts]

    def _adopt_layers(self, layers: list[Layer]) -> None:
        self.coefs_ = [layer.matrix.copy() for layer in layers]
        self.intercepts_ = [layer.biases.copy() for layer in layers]
        self.slopes_ = [layer.slope for layer in layers[:-1]]
