"""A target that was worked out from other columns, as a total is from its parts."""

import numpy as np

from sevenfold.auto.checks.survey import Survey
from sevenfold.core.types import Array

_MOST_ROWS = 1_000
_MOST_TERMS = 60
_SPARE_ROWS = 10
_ROUNDING = 0.005  # of the target's range


def find_formula(survey: Survey, columns: Array, y: Array, classify: bool) -> list[int]:
    """Two or more columns of which `y` is a weighted sum, a product or a ratio; else none.

    Class codes are a weighted sum of the columns that tick one class each.
    """
    columns = columns[((survey.types == "number") | (survey.distinct == 2))[columns]]
    columns = columns[survey.present[columns] >= 0.98 * survey.n_rows]
    rows = survey.sample()[:_MOST_ROWS]
    values, y = survey.values[np.ix_(columns, rows)], y[rows].astype(np.float64)
    terms = columns[_terms(values, y)]
    if len(terms) == 0 and not classify and np.mean(y > 0) > 0.5:
        values, y = values[:, y > 0], y[y > 0]
        positive = ~(values <= 0).any(axis=1)
        terms = columns[positive][_terms(np.log(values[positive]), np.log(y))]
    return sorted(terms.tolist()) if len(terms) > 1 else []


def _terms(values: Array, y: Array) -> Array:
    """The rows of `values` that take part in a linear rule which gives `y` but for rounding."""
    none = np.empty(0, np.int64)
    n_terms = min(_MOST_TERMS, (len(y) - _SPARE_ROWS) // 3)
    if min(n_terms, len(values)) < 2:
        return none
    relation = np.abs(_standardised(np.nan_to_num(values)) @ _standardised(y))
    tried = np.argsort(-relation)[:n_terms]
    complete = ~np.isnan(values[tried]).any(axis=0)
    if complete.sum() < 2 * len(tried) + _SPARE_ROWS:
        return none
    design, y = _standardised(values[tried][:, complete]), _standardised(y[complete])
    weights = np.linalg.lstsq(design.T, y)[0]
    # Quantiles, because one huge row would make any rule through it look exact.
    low, high = np.quantile(y, [0.05, 0.95])
    exact = np.quantile(np.abs(y - weights @ design), 0.95) < _ROUNDING * (high - low)
    return tried[np.abs(weights) > 0.02] if exact else none


def _standardised(values: Array) -> Array:
    """Along the last axis; a constant becomes zeros."""
    values = values / np.abs(values).max(axis=-1, keepdims=True).clip(min=1e-300)
    values -= values.mean(axis=-1, keepdims=True)
    return values / values.std(axis=-1, keepdims=True).clip(min=1e-12)
