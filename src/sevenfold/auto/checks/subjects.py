"""The column that names a subject with several rows, told from an ordinary category.

New rows share their categories with the training rows, but not their subjects. A subject shows
itself by having few rows, and by rows that resemble each other in the other columns.
"""

from dataclasses import dataclass

import numpy as np

from sevenfold.auto.checks.naming import Hint, name_hint, name_words
from sevenfold.auto.checks.survey import Survey, centred, count_runs, rank_scores, spread_out
from sevenfold.auto.checks.timeline import LONG_SERIES, timeline_of
from sevenfold.core.types import Array

_MOST_CANDIDATES = 48
_MOST_WITNESSES = 24
_MOST_OCCASIONS = 4
_FEWEST_SUBJECTS = 5
_FEW_VALUES = 10
_OCCASIONS = {"age", "occasion", "round", "session", "trial", "visit", "wave"}
_CERTAIN = 4.0  # standard errors


@dataclass(frozen=True)
class _Evidence:
    """`target` and `fingerprint` (the mean over other columns) are intraclass correlations.

    `followed`: each level has one row at each of a few times. `described`: some measurement has
    one value for each level, as a mother's height has in the rows of her children.
    """

    column: int
    hint: Hint
    n_levels: int
    rows_each: float
    is_label: bool
    could_be_code: bool
    contiguous: bool
    equal_sizes: bool
    followed: bool
    described: bool
    target: float
    fingerprint: float
    n_witnesses: int
    standard_error: float

    def target_alike(self, least: float, errors: float = _CERTAIN) -> bool:
        return self.target >= max(least, errors * self.standard_error)

    def rows_alike(self, least: float, errors: float = _CERTAIN) -> bool:
        # Columns are related, so many of them are worth only a few independent ones.
        error = self.standard_error / np.sqrt(np.clip(self.n_witnesses, 1, 4))
        return bool(self.fingerprint >= max(least, errors * error))

    def many_small(self, levels: int, rows: int) -> bool:
        return self.n_levels >= levels and self.rows_each <= rows

    @property
    def names_subjects(self) -> bool:
        if self.hint == "subject":
            return self.target_alike(0.05, 2.5) or self.rows_alike(0.05, 2.5)
        return (
            self._has_fingerprints()
            or self._has_few_rows_of_one_target()
            or self._is_laid_out_by_subject()
        )

    def _has_fingerprints(self) -> bool:
        """Whether the other columns give a row's level away."""
        several = self.n_witnesses >= 2
        if self.hint == "category":
            small = several and self.many_small(20, 30) and self.rows_alike(0.6)
            return small or (self.rows_alike(0.7) and self.target_alike(0.95))
        if not self.could_be_code:
            return several and self.rows_alike(0.6 if self.n_levels >= 20 else 0.7)
        if several and self.rows_alike(0.5 if self.n_levels >= 15 else 0.7):
            return True
        return self.rows_alike(0.2) and self.target_alike(0.2 if self.many_small(15, 30) else 0.95)

    def _has_few_rows_of_one_target(self) -> bool:
        """Without fingerprints, only the layout tells subjects from a category with an effect."""
        if self.hint == "category" or not self.could_be_code:
            return False
        listed_as_such = self.hint == "identifier" or (self.contiguous and self.is_label)
        if listed_as_such and self.many_small(15, 15):
            return self.target_alike(0.3)
        if self.many_small(25, 8):
            by_design = self.contiguous or self.equal_sizes or self.rows_each <= 5
            return self.target_alike(0.3 if by_design else 0.7)
        return self.many_small(15, 30) and self.target_alike(0.995)

    def _is_laid_out_by_subject(self) -> bool:
        """Tables of repeated or nested measurements need little more evidence."""
        if self.hint == "category":
            laid_out = self.followed or (self.described and self.contiguous)
            return laid_out and self.many_small(20, 30) and self.rows_alike(0.4)
        if self.followed and (self.could_be_code or self.n_levels >= 20):
            return self.target_alike(0.15) or self.rows_alike(0.2)
        nested = self.described and self.many_small(20, 50 if self.contiguous else 15)
        return nested and self.could_be_code and self.target_alike(0.05, 2.5)

    @property
    def is_doubtful(self) -> bool:
        named = self.is_label or self.hint == "identifier"
        in_blocks = self.contiguous and self.could_be_code and self.hint != "category"
        likely = (named and self.many_small(15, 30)) or (in_blocks and self.many_small(8, 30))
        return likely and self.target_alike(0.3)

    @property
    def preference(self) -> float:
        bonus = {"subject": 0.5, "identifier": 0.2}.get(self.hint, 0.0) + 0.05 * self.is_label
        return self.fingerprint + self.target / 2 + bonus + 0.05 * self.could_be_code


def find_subjects(survey: Survey, usable: Array, y: Array) -> tuple[int | None, list[int]]:
    """The column that names the subjects, if any; or else the columns that come close.

    Any column may name the subjects, but only `usable` ones bear witness.
    """
    rows, candidates = survey.sample(), _candidates(survey)
    if y.dtype.kind != "f":
        candidates = [
            at for at in candidates if not _holds_classes(survey.values[at, rows], y[rows])
        ]
    if not candidates:
        return None, []
    witnesses = spread_out(usable, _MOST_WITNESSES)
    scores = np.column_stack(
        [rank_scores(y[rows]), *(rank_scores(survey.values[other, rows]) for other in witnesses)]
    )
    times = _few_times(survey)
    weighed = (_weigh(survey, column, rows, scores, witnesses, times) for column in candidates)
    evidence = [found for found in weighed if found]
    if convincing := [found for found in evidence if found.names_subjects]:
        return max(convincing, key=lambda found: found.preference).column, []
    return None, [found.column for found in evidence if found.is_doubtful]


def _candidates(survey: Survey) -> list[int]:
    repeated = survey.present - survey.distinct >= max(_FEWEST_SUBJECTS, 0.02 * survey.n_rows)
    possible = (survey.labels | survey.counts) & repeated & (survey.distinct >= _FEWEST_SUBJECTS)
    columns = np.flatnonzero(possible & (survey.present >= survey.n_rows / 2)).tolist()
    hints = {column: name_hint(survey.names[column]) for column in columns}
    columns = [
        column
        for column, hint in hints.items()
        if hint == "subject" or (hint not in ("time", "birth") and survey.distinct[column] >= 8)
    ]
    labels = survey.labels
    columns.sort(key=lambda at: (hints[at] not in ("subject", "identifier"), not labels[at]))
    return columns[:_MOST_CANDIDATES]


def _holds_classes(values: Array, y: Array) -> bool:
    """Whether to hold out a level would mostly be to hold out a class, as with a person's face."""
    example = np.empty(y.max() + 1)
    example[y] = values
    spread = np.bincount(y, values != example[y]) > 0
    return bool(spread[y].mean() < 0.5)


def _few_times(survey: Survey) -> list[int]:
    """The columns that could number the occasions on which each subject was measured."""
    few = (survey.distinct >= 2) & (survey.distinct <= 2 * LONG_SERIES)
    return [
        column
        for column in np.flatnonzero(few & (survey.present == survey.n_rows)).tolist()
        if survey.types[column] == "date"
        or name_hint(survey.names[column]) == "time"
        or _OCCASIONS.intersection(name_words(survey.names[column]))
    ][:_MOST_OCCASIONS]


def _occasions(survey: Survey, column: int, times: list[int]) -> Array | None:
    """Each row's occasion, if each level of the column has one row at each of a few times."""
    if survey.n_rows >= LONG_SERIES * survey.distinct[column]:
        return None
    lines = (timeline_of(survey, time, (column,)) for time in times if time != column)
    return next((line.moment for line in lines if line.is_grid), None)


def _weigh(
    survey: Survey, column: int, rows: Array, scores: Array, witnesses: Array, times: list[int]
) -> _Evidence | None:
    values = survey.values[column, rows]
    order = np.argsort(values)[: np.count_nonzero(values == values)]
    sizes = np.unique(values[order], return_counts=True)[1]
    repeated = sizes > 1
    if repeated.sum() < _FEWEST_SUBJECTS or sizes.max() > 0.4 * len(rows):
        return None
    occasions = _occasions(survey, column, times)
    if occasions is not None:  # growth that all share would hide how much the subjects differ
        scores = np.apply_along_axis(centred, 0, scores, occasions[rows])
    scores, sizes = scores[order[np.repeat(repeated, sizes)]], sizes[repeated]
    hint, is_label = name_hint(survey.names[column]), survey.types[column] != "number"
    n_levels = int(survey.distinct[column])
    few_numbers = hint == "subject" and not is_label and n_levels < 30
    if few_numbers and not _numbered_like_ids(values[order], n_levels, "identifier"):
        hint = "none"  # "child" may count children
    named = is_label or hint == "subject"
    common, abrupt = _intraclass_correlations(scores, sizes)
    # The levels may be a quantity, such as an age, whose smooth effect is no sign of a subject.
    alike = common if named else abrupt
    measured = (survey.types[witnesses] == "number") & (survey.distinct[witnesses] > _FEW_VALUES)
    describing = measured & (witnesses != column) & (common[1:] > 0.98) & (alike[1:] > 0.5)
    # A visit number runs through the same values in every subject, and is no witness.
    others = alike[1:][(witnesses != column) & (alike[1:] > -0.8 / (sizes.mean() - 1))]
    return _Evidence(
        column=column,
        hint=hint,
        n_levels=n_levels,
        rows_each=survey.present[column] / n_levels,
        is_label=is_label,
        could_be_code=named or _numbered_like_ids(values[order], n_levels, hint),
        contiguous=count_runs(survey.values[column]) <= 1.2 * n_levels,
        equal_sizes=sizes.min() == sizes.max(),
        followed=occasions is not None,
        described=bool(describing.any()),
        target=alike[0],
        fingerprint=others.mean() if len(others) else 0.0,
        n_witnesses=len(others),
        standard_error=np.sqrt(2 * np.sum(sizes / (sizes - 1))) / sizes.sum(),
    )


def _numbered_like_ids(ordered: Array, n_levels: int, hint: Hint) -> bool:
    """Consecutive, long or oddly repeated numbers that do not pile up around a typical value."""
    span = ordered[-1] - ordered[0]
    even = 12 * np.var((ordered - ordered[0]) / span) > 0.7
    if hint == "identifier":
        return bool(even or ordered[0] >= 1000)
    # A measurement that repeats each of its values would also take those in between.
    step = np.diff(np.unique(ordered)).min()
    skips = n_levels < 0.7 * span / step and len(ordered) >= 3 * n_levels
    return bool(even and (n_levels >= 0.85 * span or ordered[0] >= 1000 or skips))


def _intraclass_correlations(scores: Array, sizes: Array) -> Array:
    """For each column of `scores`, the share of its variance that rows of one level have in common.

    The rows are sorted by level. The second result counts only what jumps from one level to the
    next.
    """
    scores = scores - scores.mean(axis=0)
    starts, size = np.cumsum(sizes) - sizes, sizes[:, None]
    sums, squares = np.add.reduceat(scores, starts), np.add.reduceat(scores**2, starts)
    variance = squares.sum(axis=0) / len(scores)
    common = ((sums**2 - squares) / (size - 1)).sum(axis=0) / len(scores)
    weights = 1 / (1 / sizes[1:] + 1 / sizes[:-1])
    jumps = weights @ np.diff(sums / size, axis=0) ** 2 - len(weights) * (variance - common)
    abrupt = np.minimum(common, jumps / (2 * weights.sum()))
    return np.where(variance > 1e-9, [common, abrupt], 0.0) / np.maximum(variance, 1e-9)
