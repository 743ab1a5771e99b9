"""Categories with many levels, such as postcodes, shown by each level's effect on the target.

An indicator for each level would be slow, and a tree would fit the noise of the rare ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from sevenfold.auto.sample import Sample
from sevenfold.core.rows import sampled
from sevenfold.core.state import require, require_array
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.linear import Ridge
from sevenfold.tables.encoding import DenseEncoder

_MANY = 100  # with fewer levels, indicators do a little better
_KEPT_LEVELS = 32
_MOST_TARGETS = 6
_PARTS = 8
_SWEEPS = 3
_BLOCK_CELLS = 2_000_000


@dataclass(frozen=True)
class LevelEffects:
    """Adds the effects of the `features` to a matrix, and merges all but their commonest levels.

    Each of the `tables` has a row for gaps, one for each level, and a last one for any later
    level. A row holds the new code, and the effect on each target.
    """

    features: Array
    tables: list[Array]

    @classmethod
    def learn(cls, sample: Sample) -> tuple[Self | None, Sample]:
        """The effects, if any category has many levels, and the training rows with them.

        A training row gets effects that were learnt without it, as a new row will.
        """
        features = np.flatnonzero(sample.categorical)
        features = features[np.fmax.reduce(sample.matrix[:, features], initial=0) >= _MANY]
        if len(features) == 0:
            return None, sample
        rng = np.random.default_rng(0)
        others = np.setdiff1d(np.flatnonzero(sample.categorical), features)
        places = [_places(sample.matrix[:, at]) for at in (*features, *others)]
        residuals, part_of = _left_by_numbers(sample, rng), rng.permutation(len(sample.y)) % _PARTS
        tables, added = [], []
        for own, rest in islice(_left_by_others(places, residuals), len(features)):
            counts, sums = _totals(own, rest)
            caution = _caution(counts, sums, rest)
            tables.append(np.column_stack([_new_codes(counts), sums / (counts + caution)]))
            cells = own * _PARTS + part_of
            counts_in_part, sums_in_part = _totals(cells, rest)
            added.append(
                (sums[own] - sums_in_part[cells]) / (counts[own] - counts_in_part[cells] + caution)
            )
        effects = cls(features, tables)
        matrix = effects.transform(sample.matrix)
        matrix[:, len(sample.categorical) :] = np.hstack(added)
        categorical = np.pad(sample.categorical, (0, matrix.shape[1] - len(sample.categorical)))
        return effects, replace(sample, matrix=matrix, categorical=categorical)

    def transform(self, matrix: Array) -> Array:
        found = [
            table.take(_places(matrix[:, at]), axis=0, mode="clip")
            for at, table in zip(self.features, self.tables, strict=True)
        ]
        wider = np.hstack([matrix, *(rows[:, 1:] for rows in found)])
        wider[:, self.features] = np.column_stack([rows[:, 0] for rows in found])
        return wider

    def check_state(self) -> None:
        require_array(self.features, "the list of categories", np.int64, len(self.tables))
        for table in self.tables:
            require_array(table, "the effects of a category", np.float64, None, None)
            require(table.size > 0, "the effects of a category")


def _places(codes: Array) -> Array:
    return np.nan_to_num(codes + 1).astype(np.int64)


def _totals(places: Array, values: Array) -> tuple[Array, Array]:
    """The number of rows at each place, and the sums of their values."""
    length = places.max() + 2
    sums = [np.bincount(places, column, length) for column in values.T]
    return np.bincount(places, minlength=length)[:, None], np.column_stack(sums)


def _new_codes(counts: Array) -> Array:
    """The commonest levels keep a code each, and the other levels share one."""
    commonest = 1 + np.argsort(-counts[1:, 0], kind="stable")[:_KEPT_LEVELS]
    codes = np.full(len(counts), float(len(commonest)))
    codes[commonest] = np.arange(len(commonest))
    if counts[0, 0]:  # else a gap stands for a new level
        codes[0] = np.nan
    return codes


def _caution(counts: Array, sums: Array, values: Array) -> Array:
    """The variance within levels over that between them; a level of so many rows counts half."""
    n_rows, n_levels = len(values), np.count_nonzero(counts)
    explained = (sums**2 / counts.clip(min=1)).sum(axis=0)
    within = ((values**2).sum(axis=0) - explained) / max(1, n_rows - n_levels)
    between = (explained - n_levels * within) / n_rows
    return (within / between.clip(min=1e-12)).clip(0.01, n_rows)


def _left_by_numbers(sample: Sample, rng: np.random.Generator) -> Array:
    """The targets less a linear fit to the numbers, so that the effects carry less noise."""
    targets = sample.centred_targets(np.arange(len(sample.y)))
    targets /= np.abs(targets).max() or 1.0
    targets = targets[:, np.argsort(-targets.var(axis=0), kind="stable")[:_MOST_TARGETS]]
    numbers = np.flatnonzero(~sample.categorical)
    if len(numbers) == 0:
        return targets
    block = 1 + _BLOCK_CELLS // len(numbers)
    some = sampled(len(targets), block, rng)
    inputs = sample.matrix[some][:, numbers]
    encode = DenseEncoder.learn(inputs, np.zeros(len(numbers), bool), unskew=True).transform
    plane = Ridge(alpha=10.0 * len(numbers)).fit(encode(inputs), targets[some])
    for rows in row_blocks(len(targets), block):
        fitted = plane.predict(encode(sample.matrix[rows, numbers]))
        targets[rows] -= fitted.reshape(len(fitted), -1)
    return targets


def _left_by_others(places: list[Array], residuals: Array) -> Iterator[tuple[Array, Array]]:
    """The places of each category, with the residuals less the effects of all the others."""
    effects = [np.zeros((own.max() + 1, residuals.shape[1])) for own in places]
    for _ in range(_SWEEPS if len(places) > 1 else 0):
        for at, own in reversed(list(enumerate(places))):
            residuals += effects[at][own]
            counts, sums = _totals(own, residuals)
            effects[at] = sums / (counts + _caution(counts, sums, residuals))
            residuals -= effects[at][own]
    return ((own, residuals + effect[own]) for own, effect in zip(places, effects, strict=True))
