"""How much validation a table gets."""

import math

import numpy as np

from sevenfold.assess.ledger import Schedule
from sevenfold.auto.members import Family
from sevenfold.auto.size import Size
from sevenfold.core.errors import InputError
from sevenfold.core.folds import Plan

_LEDGER_CELLS = 40_000_000
_MOST_NESTED_UNITS = 500


def plan_schedule(
    plan: Plan, size: Size, families: list[Family], rng: np.random.Generator
) -> Schedule:
    n_units = plan.n_units
    if n_units < 2:
        raise InputError("all rows belong to one group or moment, so none can be held out to test")
    n_candidates = sum(len(family.grid) for family in families)
    room = _LEDGER_CELLS // (n_candidates * size.outputs)
    # The fewer the independent units, the more the choice can flatter itself.
    nested = plan.scheme != "time" and 2 < n_units <= _MOST_NESTED_UNITS and size.rows <= 5_000
    n_folds = _fold_count(size, n_units)
    nested = nested and size.rows * (n_folds + 1) <= room
    tested_rows = min(room, max(6_000 * size.effort, size.rows // 10), 50_000)
    n_folds = max(n_folds, math.ceil(size.rows / tested_rows)) + (plan.scheme == "time")
    fold_of_rows = plan.fold_of_rows(n_folds, rng)
    n_folds = int(fold_of_rows.max()) + 1
    n_tested = n_folds if nested else int(np.clip(n_folds * tested_rows // size.rows, 1, n_folds))
    # The last folds, which under a time plan are the most like the future.
    return Schedule(plan, fold_of_rows, tuple(range(n_folds - n_tested, n_folds)), nested)


def _fold_count(size: Size, n_units: int) -> int:
    """On a short table each row withheld makes the model worse, so the folds are smaller."""
    if size.effort < 1:
        return 4
    if n_units <= _MOST_NESTED_UNITS:  # here the cost grows as the square of the folds
        return 8 if n_units <= 60 else 6 if n_units <= 300 else 5
    return 7 if size.rows <= 1_200 * size.effort else 5
