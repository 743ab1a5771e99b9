"""The training data in the form that the compiled passes read."""

from typing import Any, NamedTuple

import numpy as np

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.core.validation import kernel_ready, row_weights
from sevenfold.neural.propagation import Source
from sevenfold.neural.scaling import NetworkScaling

# Whole weights up to this mean are taken as counts. Beyond it epochs would grow too long.
_MOST_REPEATS = 4


class Examples(NamedTuple):
    """Inputs and targets, which of their rows train and validate, and what each row weighs."""

    inputs: Source
    targets: Source
    scaling: NetworkScaling
    weights: Array
    rows: Array
    held_out: Array

    def scaled(self, rows: Array) -> Array:
        """The inputs of these rows as the network reads them, in float64."""
        return self.scaling.transform(self.inputs.table[rows])


class Sample(NamedTuple):
    """The rows that count, some more than once; None for each row once. Weights average 1."""

    rows: Array | None
    weights: Array


def weighted_sample(sample_weight: Any, n_rows: int) -> Sample:
    """Small whole weights repeat their rows, which descends more smoothly than longer steps."""
    if sample_weight is None:
        return Sample(None, np.ones(n_rows))
    weights = row_weights(sample_weight, n_rows)
    if (weights == np.rint(weights)).all() and weights.mean() <= _MOST_REPEATS:
        return Sample(np.repeat(np.arange(n_rows), weights.astype(np.int64)), np.ones(n_rows))
    rows = np.flatnonzero(weights)
    return Sample(rows, weights / weights[rows].mean())


def thinned(rows: Array, most: int) -> Array:
    """At most so many of the rows, evenly spaced."""
    return rows[:: (len(rows) - 1) // most + 1]


def scaled_source(table: Array, scaling: NetworkScaling) -> Source:
    return Source(table, np.arange(len(table)), kernel_ready(scaling.mean), scaling.factor)


def class_source(table: Array, codes: Array) -> Source:
    """Targets that are row `code` of `table`, so that no row needs a vector of its own."""
    width = table.shape[1]
    return Source(
        kernel_ready(table), kernel_ready(codes, np.int64), np.zeros(width), np.ones(width)
    )


def arrange(
    inputs: Source,
    targets: Source,
    sample: Sample,
    *,
    keep_order: bool,
    held_out_share: float,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """The rows that train and those that validate."""
    rows = np.arange(len(inputs.lookup)) if sample.rows is None else sample.rows
    if not keep_order:
        # Sorted by content, the same rows give the same network however the table was ordered.
        rows = rows[np.argsort((_fingerprints(inputs) + _fingerprints(targets) / np.pi)[rows])]
    if not held_out_share:
        return rows, rows[:0]
    # Every so-many-th row in the order of the target: each class or range gets its share.
    distinct = rng.permutation(np.unique(rows))
    distinct = distinct[np.argsort(_fingerprints(targets)[distinct], kind="stable")]
    count = max(1, round(held_out_share * len(distinct)))
    if count >= len(distinct):
        raise InputError(f"early_stopping cannot hold rows out of only {len(distinct)} sample(s)")
    picks = (np.arange(count) + rng.random()) * len(distinct) / count
    held = np.isin(rows, distinct[picks.astype(np.int64)])
    return rows[~held], rows[held]


def _fingerprints(source: Source) -> Array:
    mix = np.log(np.arange(2, 2 + len(source.mean)) + np.exp(1)) * source.factor
    return np.einsum("ij,j->i", source.table, mix)[source.lookup]
