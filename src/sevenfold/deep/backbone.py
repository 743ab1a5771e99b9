"""A pretrained image model as plain data, so that a model file needs no download."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.core.types import Array
from sevenfold.core.validation import check_number
from sevenfold.deep.base import need
from sevenfold.deep.pictures import Pictures

DEFAULT_MODEL = "facebook/dinov2-small"

_IMAGES_AT_ONCE = 8


@dataclass(frozen=True, repr=False)
class Backbone:
    """`kind` and `settings` are the model's type and configuration in transformers.

    It sees squares of `side` pixels, standardised by the `mean` and `deviation` of each colour.
    """

    name: str
    kind: str
    settings: dict[str, Any]
    weights: dict[str, Array]
    side: int
    mean: Array
    deviation: Array

    @staticmethod
    def fetch(model: str | os.PathLike[str], side: int | None) -> "Backbone":
        """Load a model from a folder, or by its name on the Hugging Face Hub."""
        if side is not None:
            check_number("image_size", side, at_least=8, at_most=4096, whole=True)
        need("torch", "transformers")
        from sevenfold.deep.pretrained import fetch

        return fetch(str(model), side)

    def pixels(self, pictures: Pictures, rows: Array) -> Array:
        """These pictures as the model takes them."""
        squares = pictures.squares(rows, self.side)[:, : len(self.mean)]
        return (squares - self.mean[:, None, None]) / self.deviation[:, None, None]

    def features(
        self,
        pictures: Pictures,
        device: str | None,
        n_jobs: int | None,
        progress: Callable[[int], None] | None = None,
    ) -> Array:
        """A row of features for each picture; `progress` hears how many are done."""
        need("torch", "transformers")
        from sevenfold.deep.pretrained import Encoder
        from sevenfold.deep.runtime import running

        def inputs(rows: Array) -> tuple[Array]:
            if progress:
                progress(int(rows[0]))
            return (self.pixels(pictures, rows),)

        with running(device, n_jobs) as machine:
            encoder = machine.place(Encoder(self))
            return machine.outputs(encoder, inputs, np.arange(len(pictures)), _IMAGES_AT_ONCE)
