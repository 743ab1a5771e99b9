"""A table without a target: which columns to use, and the features in which to measure it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sevenfold.auto.checks import screening
from sevenfold.auto.checks.preparation import IGNORED, left_out_notes, positions_of
from sevenfold.auto.checks.screening import ColumnUse
from sevenfold.auto.checks.survey import Survey
from sevenfold.auto.structure.tails import Tails
from sevenfold.core.errors import InputError
from sevenfold.core.rows import sampled
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.tables import DenseEncoder, Schema, as_frame
from sevenfold.tables.names import listed

FEWEST_ROWS = 3

_BLOCK_CELLS = 2**18
_LEARNING_CELLS = 3_000_000
_FEWEST_LEARNT_FROM = 5_000
_FENCE_SHARE = 0.005


@dataclass(frozen=True)
class Screened:
    """A typed table, and the `schema` and `matrix` of the columns worth using.

    `columns` covers all of them. `label` is the column that names the rows, if one does.
    """

    frame: pd.DataFrame
    schema: Schema
    matrix: Array
    columns: list[ColumnUse]
    label: str | None
    notes: list[str]


def screen(
    X: Any,
    *,
    ignore: Any = (),
    keep: Any = (),
    amend: Callable[[Survey, dict[int, str]], dict[int, str]] | None = None,
) -> Screened:
    """Leave out constants, identifiers and `ignore`, but not `keep`.

    `amend` may change the reasons for leaving columns out, which it gets by position.

    >>> table = screen({"name": list("abcd"), "size": [1.5, 2, 4, 8], "unit": ["m"] * 4})
    >>> table.schema.names, table.label
    (['size'], 'name')
    """
    frame = as_frame(X)
    if len(frame) < FEWEST_ROWS:
        raise InputError(f"too few rows: n_samples={len(frame)}, and {FEWEST_ROWS} are needed")
    schema = Schema.learn(frame)
    names, types = schema.names, [column.type for column in schema.columns]
    survey = Survey.of_frame(frame, types, np.arange(len(frame)))
    kept, ignored = positions_of(frame, keep), dict.fromkeys(positions_of(frame, ignore), IGNORED)
    if both := sorted(kept & ignored.keys()):
        raise InputError(f"{listed([names[at] for at in both])} cannot be both kept and ignored")
    identifiers = screening.identifiers(survey, np.zeros(len(frame)))
    found = screening.constants(survey) | identifiers
    found = amend(survey, found) if amend else found
    del survey  # as large as the matrix that follows
    reasons = {at: reason for at, reason in found.items() if at not in kept} | ignored
    if len(reasons) == len(names):
        why = "; ".join(f"{names[at]!r} is {reasons[at]}" for at in sorted(reasons)[:3])
        raise InputError(f"no column is left to compare the rows by: {why}")
    used = schema.select([name for at, name in enumerate(names) if at not in reasons])
    naming = [*sorted(identifiers), *(at for at, type_ in enumerate(types) if type_ == "text")]
    label = min(naming, key=lambda at: types[at] == "number", default=None)
    return Screened(
        frame,
        used,
        used.matrix(frame),
        [
            ColumnUse(name, types[at], at not in reasons, reasons.get(at, ""))
            for at, name in enumerate(names)
        ],
        None if label is None else names[label],
        [*frame.attrs["notes"], *left_out_notes(reasons, names)],
    )


@dataclass(frozen=True)
class TableFeatures:
    """Features in which every column has about the same say in the distance between rows.

    A number has variance 1, with its mean for a gap. Two rows of different categories are as far
    apart as two average rows in a number. The features of a date or text share a variance of 1.

    Examples
    --------
    >>> table = screen({"size": [1.0, 3.0, 1.0, 3.0], "kind": ["a", "a", "b", "b"]})
    >>> features = TableFeatures.learn(table.schema, table.matrix)
    >>> features.names, features.transform({"kind": ["b"], "size": [4]}).tolist()
    (['size', 'kind = a', 'kind = b'], [[2.0, 0.0, 1.0]])
    """

    schema: Schema
    tails: Tails
    fences: Array
    encoder: DenseEncoder
    weights: Array

    @classmethod
    def learn(cls, schema: Schema, matrix: Array, *, tame: bool = False) -> Self:
        """`tame` shortens long tails and pulls in stray values, so that neither sets the scale."""
        numbers = np.flatnonzero(of_type(schema, "number") & tame)
        if tame:
            most = max(_LEARNING_CELLS // matrix.shape[1], _FEWEST_LEARNT_FROM)
            matrix = matrix[sampled(len(matrix), most, np.random.default_rng(0))]
        tails = Tails.learn(matrix, numbers, strict=True)
        fences = np.repeat([[-np.inf], [np.inf]], matrix.shape[1], axis=1)
        tails.shorten(matrix)
        for at in numbers:
            fences[:, at] = _fences(matrix[:, at])
            matrix[:, at] = matrix[:, at].clip(*fences[:, at])
        encoder = DenseEncoder.learn(matrix, schema.categorical)
        # That a number is missing does not make rows alike, unless it is all the column says.
        telling = ~np.isin(encoder.flagged, encoder.numbers)
        encoder = replace(encoder, flagged=encoder.flagged[telling], levels=encoder.levels[telling])
        if not len(encoder.source):
            raise InputError(f"the rows do not differ enough in {listed(schema.names)} to compare")
        columns = schema.feature_column[encoder.source]
        shared = np.where(schema.categorical[encoder.source], 1, np.bincount(columns)[columns])
        return cls(schema, tails, fences, encoder, shared**-0.5)

    @property
    def columns(self) -> Array:
        """For each feature, the index in `schema.names` of the column that it comes from."""
        return self.schema.feature_column[self.encoder.source]

    @property
    def names(self) -> list[str]:
        """Each feature in the user's words."""
        schema, encoder = self.schema, self.encoder
        names = [schema.feature_names[at] for at in encoder.numbers]
        for at, code in zip(encoder.flagged, encoder.levels, strict=True):
            levels = schema.columns[schema.feature_column[at]].levels
            state = "is empty" if np.isnan(code) else f"= {levels[int(code)]}"
            names.append(f"{schema.feature_names[at]} {state}")
        return names

    def transform(self, X: Any) -> Array:
        """The features of any table that has the columns."""
        return self.of_matrix(self.schema.matrix(X))

    def of_matrix(self, matrix: Array) -> Array:
        """The features of rows that `schema.matrix` has read."""
        features = np.empty((len(matrix), len(self.weights)))
        for rows in row_blocks(len(matrix), 1 + _BLOCK_CELLS // max(matrix.shape[1], 64)):
            block = matrix[rows].copy()
            self.tails.shorten(block)
            features[rows] = self.encoder.transform(block.clip(*self.fences)) * self.weights
        return features

    def check_state(self) -> None:
        require(isinstance(self.schema, Schema), "the list of columns")
        width = len(self.schema.feature_names)
        self.tails.check_width(width)
        require_array(self.fences, "the features' bounds", np.float64, 2, width)
        require_indices(self.encoder.source, "the list of features", width)
        require_array(self.weights, "the features' weights", np.float64, len(self.encoder.source))


def of_type(schema: Schema, type_: str) -> Array:
    """For each feature of the schema, whether its column has this type."""
    return np.array([column.type == type_ for column in schema.columns])[schema.feature_column]


def _fences(values: Array) -> tuple[float, float]:
    """The range of all but the outermost values, widened by its own width on both sides."""
    values = np.sort(values[~np.isnan(values)])
    outermost = 1 + int(_FENCE_SHARE * len(values))
    if len(values) < 20 or (low := values[outermost]) == (high := values[-1 - outermost]):
        return -np.inf, np.inf
    return low - (high - low), high + (high - low)
