"""The ledger: every candidate's out-of-fold answers, and the splits that fill it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from sevenfold.core.folds import Plan, Split
from sevenfold.core.types import Array

_PARTS = 3  # rehearsals of the choice, where no outer loop dictates them


@dataclass(frozen=True)
class Schedule:
    """Which folds are withheld from each training run.

    Each of the `tested` folds is withheld once. If `nested`, so is each pair of them: one run
    without folds i and j serves as an inner fold of both, which halves the cost of an outer loop.
    """

    plan: Plan
    fold_of_rows: Array
    tested: tuple[int, ...]
    nested: bool

    @cached_property
    def rows(self) -> Array:
        """The rows that the ledger has answers for."""
        return np.flatnonzero(np.isin(self.fold_of_rows, self.tested))

    @cached_property
    def folds(self) -> Array:
        """The fold of each of `rows`."""
        return self.fold_of_rows[self.rows]

    @cached_property
    def runs(self) -> list[tuple[int, ...]]:
        pairs = combinations(self.tested, 2) if self.nested else ()
        return [*((fold,) for fold in self.tested), *pairs]

    def split(self, run: tuple[int, ...]) -> Split:
        return self.plan.split(self.fold_of_rows, *run)


class Trial(NamedTuple):
    """A rehearsal of the choice: make it from `outputs`, then judge it on other rows.

    `chosen_on` and `judged_on` are positions in the ledger's rows.
    """

    outputs: Array
    chosen_on: Array
    judged_on: Array


def compact(outputs: Array) -> Array:
    """(candidates, outputs, rows) as the ledger keeps them: class scores need few digits."""
    return outputs.astype(np.float32 if outputs.shape[1] > 1 else np.float64, order="C")


class Ledger:
    """`outputs[candidate, output, row]` comes from a model that was trained without that row.

    `families` holds, for each family, its outputs on the test rows of each run of the schedule.
    """

    def __init__(self, schedule: Schedule, families: Sequence[Sequence[Array]]) -> None:
        self.schedule = schedule
        sizes = [len(runs[0]) for runs in families]
        self.family_of = np.repeat(np.arange(len(families)), sizes)
        self.variant_of = np.concatenate([np.arange(size) for size in sizes])
        # Sheet 0 is the ledger proper; sheet 1 + k is the ledger of the table without fold k.
        n_sheets = 1 + len(schedule.tested) * schedule.nested
        first, folds = families[0][0], schedule.folds
        self._sheets = np.zeros((n_sheets, sum(sizes), first.shape[1], len(folds)), first.dtype)
        for run, *answers in zip(schedule.runs, *families, strict=True):
            outputs = np.concatenate(answers)
            if len(run) == 1:
                self._sheets[0][..., folds == run[0]] = outputs
                continue
            answered = folds[np.isin(folds, run)]
            for inner, outer in (run, run[::-1]):
                self._sheets[1 + outer][..., folds == inner] = outputs[..., answered == inner]

    @property
    def outputs(self) -> Array:
        return self._sheets[0]

    def trials(self, rng: np.random.Generator) -> Iterator[Trial]:
        """Rehearsals that together judge each row at most once.

        In a nested ledger, and forward in time, the judged rows touch nothing that the choice
        sees. Otherwise they helped to train the models behind it, which matters only on the
        short tables that get a nested ledger.
        """
        schedule = self.schedule
        plan, parts = schedule.plan.subset(schedule.rows), schedule.folds
        if len(schedule.tested) == 1:
            plan = plan if plan.n_units > 1 else Plan.independent(len(parts))
            parts = plan.fold_of_rows(_PARTS, rng)
        elif not schedule.nested and plan.scheme != "time":
            parts = parts % _PARTS
        for part in np.unique(parts[parts >= 0]):
            chosen_on, judged_on = plan.split(parts, part)
            if len(chosen_on):
                sheet = self._sheets[1 + part if schedule.nested else 0]
                yield Trial(sheet, chosen_on, judged_on)
