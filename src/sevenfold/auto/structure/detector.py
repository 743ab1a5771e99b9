"""The model that `sevenfold anomalies` saves: it scores the rows of any table and says why."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator

from sevenfold.anomaly import GaussianAnomalyDetector
from sevenfold.auto.structure.tails import Tails
from sevenfold.auto.structure.unlabelled import of_type
from sevenfold.core.rows import sampled
from sevenfold.core.state import require, require_array, require_indices
from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.tables import Schema, find_column
from sevenfold.tables.categories import LevelIndex
from sevenfold.tables.cells import Cells, quoted
from sevenfold.tables.frames import untyped_frame

_UNSEEN = -1.0
_LEARNING_ROWS = 50_000
_FEW_VALUES = 4
_ROWS_PER_VALUE = 10
# Bending columns spoils exact relations between them, so those are not taken too literally.
_BENT_SHRINKAGE = 0.02
# In a column where no value is rare, a new one counts as this much of a row.
_NEW_VALUE_ROWS = 0.05
_USUAL = (0.025, 0.975)
_MOST_NAMED = 4
_LEAST_PART = 0.3
_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Rarity:
    """For each of a feature's sorted `values`, the share of rows whose value is as rare or rarer.

    The last of `chances` is for any other value.
    """

    feature: int
    values: Array
    chances: Array

    @classmethod
    def learn(cls, feature: int, values: Array, counts: Array, others: int) -> Self:
        counts = np.append(counts, others)
        ordered = np.sort(counts)
        as_rare = ordered.cumsum()[ordered.searchsorted(counts.clip(min=1), "right") - 1]
        # A row is judged without itself, so a training row is as odd as a new one like it.
        return cls(feature, values, ((as_rare - 1).clip(min=0) + _NEW_VALUE_ROWS) / counts.sum())

    def of(self, matrix: Array) -> Array:
        cells = matrix[:, self.feature]
        at = self.values.searchsorted(cells).clip(max=len(self.values) - 1)
        return np.where(
            np.isnan(cells), 1, self.chances[np.where(self.values[at] == cells, at, -1)]
        )

    def check_state(self) -> None:
        require_array(self.chances, "a column's shares", np.float64, len(self.values) + 1)


class TableDetector(BaseEstimator):
    """Judges numbers together by a robust Gaussian, and categories by how rare they are.

    The score is on the scale of a standard Gaussian: 1 normal row in 1,000 exceeds 3.09.

    Parameters
    ----------
    false_alarm_rate : float
    covariance_type : {"auto", "full", "diag"}
    n_jobs : int or None

    Attributes
    ----------
    schema_ : Schema
    threshold_ : float
    rarities_ : list of Rarity
    numbers_ : ndarray
        The features that `gaussian_` judges, after `tails_` has shortened their tails.
    spikes_ : ndarray
        For each of those, a value so common that it is never odd, such as a 0; else NaN.
    usual_ : ndarray of shape (2, n_numbers)
        The range of the middle 95% of each, in the rows that are not flagged.
    """

    def __init__(
        self,
        false_alarm_rate: float = 0.002,
        covariance_type: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.covariance_type = covariance_type
        self.n_jobs = n_jobs

    def fit(self, schema: Schema, matrix: Array, rng: np.random.Generator) -> Self:
        """Learn from `schema.matrix` of rows that are mostly normal."""
        self.schema_, self.threshold_ = schema, float(-ndtri(self.false_alarm_rate))
        self.rarities_: list[Rarity] = []
        spikes = {}
        for at in np.flatnonzero(~np.isnan(matrix).all(axis=0)).tolist():
            cells = matrix[:, at][~np.isnan(matrix[:, at])]
            values, counts = np.unique(cells, return_counts=True)
            few = len(values) <= min(_FEW_VALUES, max(len(cells) // _ROWS_PER_VALUE, 2))
            if few or schema.categorical[at]:
                self.rarities_.append(Rarity.learn(at, values, counts, 0))
                continue
            spike = _spike(values, counts)
            if len(rest := cells[cells != spike]) < len(cells):
                common = values == spike
                self.rarities_.append(Rarity.learn(at, values[common], counts[common], len(rest)))
            spikes[at] = spike
        self.numbers_ = np.array(list(spikes), np.int64)
        self.spikes_ = np.array(list(spikes.values()), np.float64)
        X = self._without_spikes(matrix)
        plain = np.flatnonzero(of_type(schema, "number")[self.numbers_])
        rows = sampled(len(X), _LEARNING_ROWS, rng)
        self.tails_ = Tails.learn(X[rows], plain)
        self.tails_.shorten(X)
        self.gaussian_ = None
        if spikes:
            self.gaussian_ = GaussianAnomalyDetector(
                self.covariance_type,
                false_alarm_rate=self.false_alarm_rate,
                shrinkage=_BENT_SHRINKAGE * bool(len(self.tails_.features)),
                n_jobs=self.n_jobs,
            )
            self.gaussian_.fit(X).set_params(n_jobs=None)
        self.usual_ = self._usual_ranges(matrix[rows])
        return self

    def predict(self, X: Any) -> Array:
        """-1 for each anomaly in a table, and 1 for each normal row."""
        return np.where(self.scores(self.read(X)[0]) > self.threshold_, -1, 1)

    def answer_columns(self, rows: Any) -> dict[str, Array]:
        matrix, cells = self.read(rows)
        return self.answers_to(matrix, cells, self.scores(matrix))[0]

    def read(self, X: Any) -> tuple[Array, dict[int, Array]]:
        """A table's matrix, in which a new category is not a gap, and the categories' cells."""
        matrix, (frame, names), spelled = self.schema_.matrix(X), untyped_frame(X), {}
        for at in np.flatnonzero(self.schema_.categorical).tolist():
            column = self.schema_.columns[self.schema_.feature_column[at]]
            series = frame.iloc[:, names.index(find_column(names, column.name))]
            cells, spelled[at] = Cells(series), series.to_numpy(object)
            unseen = column.level_index.find(cells) == LevelIndex.UNSEEN
            if not column.rare_levels:  # among so many levels, a new one is nothing special
                matrix[cells.spread(unseen, False), at] = _UNSEEN
        return matrix, spelled

    def scores(self, matrix: Array) -> Array:
        """How odd each row is: the greater of its numbers' score and its rarest value's."""
        blocks = row_blocks(len(matrix), 1 + _BLOCK_CELLS // matrix.shape[1])
        return np.concatenate([np.maximum(*self._both_scores(matrix[rows])) for rows in blocks])

    def answers_to(
        self, matrix: Array, cells: dict[int, Array], scores: Array
    ) -> tuple[dict[str, Array], list[list[str]]]:
        """The columns to add to the rows, and for each flagged row the names of its odd columns."""
        flagged = np.flatnonzero(scores > self.threshold_)
        findings = self._findings(matrix[flagged], {at: own[flagged] for at, own in cells.items()})
        columns, reasons = np.full((2, len(matrix)), "", object)
        columns[flagged] = ["; ".join(found) for found in findings]
        reasons[flagged] = ["; ".join(found.values()) for found in findings]
        answers = {
            "prediction": scores > self.threshold_,
            "score": scores.round(3),
            "odd_columns": columns,
            "reason": reasons,
        }
        return answers, [list(found) for found in findings]

    def describe(self) -> dict[str, str]:
        return {"Finds": "anomalies", "Flags": f"rows that score above {self.threshold_:.2f}"}

    def check_state(self) -> None:
        width, count = len(self.schema_.feature_names), len(self.numbers_)
        require_indices(self.numbers_, "numbers_", width)
        require(self.spikes_.shape == (count,) and self.usual_.shape == (2, count), "usual_")
        require(all(0 <= rarity.feature < width for rarity in self.rarities_), "rarities_")
        self.tails_.check_width(count)

    def _without_spikes(self, matrix: Array) -> Array:
        X = matrix.take(self.numbers_, axis=1)
        X[self.spikes_ == X] = np.nan
        return X

    def _usual_ranges(self, matrix: Array) -> Array:
        """Flagged rows have no say, or a far group would make its own values look usual."""
        scores = self.scores(matrix)
        normal = scores <= max(self.threshold_, np.median(scores))
        ordered = np.sort(self._without_spikes(matrix[normal]), axis=0)  # gaps come last
        places = np.outer(_USUAL, (~np.isnan(ordered)).sum(axis=0) - 1).round().astype(np.int64)
        return np.take_along_axis(ordered, places, axis=0)

    def _gaussian_inputs(self, matrix: Array) -> Array:
        X = self._without_spikes(matrix)
        self.tails_.shorten(X)
        return X

    def _rarity_scores(self, matrix: Array) -> Array:
        """An array (rarities, rows), allowing for the number of columns that could be rare."""
        chances = np.array([rarity.of(matrix) for rarity in self.rarities_]).reshape(
            -1, len(matrix)
        )
        return -ndtri((chances * len(chances)).clip(max=1))

    def _both_scores(self, matrix: Array) -> tuple[Array, Array]:
        rarest = self._rarity_scores(matrix).max(axis=0, initial=-np.inf)
        if self.gaussian_ is None:
            return np.zeros(len(matrix)), rarest
        squares = self.gaussian_.bulk_.squares(self._gaussian_inputs(matrix), self.n_jobs)
        return self.gaussian_.yardstick_.deviations(squares), rarest

    def _findings(self, matrix: Array, cells: dict[int, Array]) -> list[dict[str, str]]:
        """For each row, the columns that make it odd, oddest first, each with a phrase."""
        if not len(matrix):
            return []
        schema, (together, rarest) = self.schema_, self._both_scores(matrix)
        bar = np.minimum(np.nextafter(np.maximum(together, rarest), -np.inf), self.threshold_)
        findings: list[dict[str, str]] = [{} for _ in matrix]

        def note(row: int, at: int, remark: str) -> None:
            column = schema.columns[schema.feature_column[at]]
            value = quoted(cells[at][row]) if at in cells else f"{matrix[row, at]:.6g}"
            phrase = f"{column.name} is {value}, {remark}"
            if column.type in ("date", "text"):
                phrase = f"{schema.feature_names[at]} is unusual"
            findings[row].setdefault(column.name, phrase)

        for which, row in np.argwhere(self._rarity_scores(matrix) > bar).tolist():
            at = self.rarities_[which].feature
            note(
                row,
                at,
                "never seen before"
                if matrix[row, at] == _UNSEEN and at in cells
                else "which is rare",
            )
        rows = np.flatnonzero(together > bar)
        if self.gaussian_ is None or not len(rows):
            return findings
        parts = self.gaussian_.contributions(self._gaussian_inputs(matrix[rows]))
        order = np.argsort(-parts, axis=1)[:, :_MOST_NAMED]
        for row, own, largest in zip(rows.tolist(), parts, order, strict=True):
            for place in largest[own[largest] > _LEAST_PART * own.max()].tolist():
                at, (low, high) = self.numbers_[place], self.usual_[:, place]
                inside = low <= matrix[row, at] <= high
                usual = "which is rare" if np.isnan(low) else f"usually {low:.6g} to {high:.6g}"
                note(row, at, "which does not fit the other columns" if inside else usual)
        return findings


def _spike(values: Array, counts: Array) -> float:
    """A value that is far commoner than a smooth distribution would make it; else NaN."""
    second, first = np.sort(counts)[-2:]
    rows = counts.sum()
    stands_out = first >= max(0.1 * rows, 3 * second, _ROWS_PER_VALUE) or first >= 0.5 * rows
    return float(values[counts.argmax()]) if stands_out else np.nan
