"""Run the families on the splits of the schedule, as far as merit, time and failures allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count, product

import numpy as np

from sevenfold.assess.intervals import independent_units
from sevenfold.assess.ledger import Ledger, Schedule, compact
from sevenfold.auto.goal import Goal
from sevenfold.auto.members import Family, Member
from sevenfold.auto.racing import contenders
from sevenfold.auto.sample import Sample
from sevenfold.auto.stopping import Stop
from sevenfold.core.types import Array
from sevenfold.core.wording import one_line
from sevenfold.core.workers import Crew, spreading

Progress = Callable[[int, int, str], None]
Task = tuple[Family, int]

_FEWEST_ROWS_TO_RACE_ON = 300


def _answer(sample: Sample, schedule: Schedule, task: Task) -> Array | str:
    """The outputs of a family's variants in one run, or the cause of its failure."""
    family, run = task
    train, test = schedule.split(schedule.runs[run])
    try:
        outputs = Member.path(family, sample.take(train), sample.matrix[test])
    except Exception as error:  # one family's trouble must not cost the others' work
        return _cause(error)
    return compact(outputs) if np.isfinite(outputs).all() else "its predictions are not finite"


def _cause(error: Exception) -> str:
    return one_line(error) or type(error).__name__


class Search:
    """Families run in the order given. One of them always finishes, if any can.

    `failures` gives the cause for each family that broke; `beaten` names those that lost the race.
    """

    def __init__(
        self, families: list[Family], sample: Sample, schedule: Schedule, stop: Stop
    ) -> None:
        self.families, self.sample, self.schedule, self.stop = families, sample, schedule, stop
        self.failures: dict[str, str] = {}
        self.beaten: list[str] = []
        self.variants_tried = sum(len(family.grid) for family in families)
        self._outputs: dict[str, dict[int, Array]] = {family.name: {} for family in families}

    def run(self, goal: Goal, progress: Progress, may_race: bool) -> None:
        runs = list(range(len(self.schedule.runs)))
        first_fold = self.schedule.split(self.schedule.runs[-1]).test
        racing = may_race and not self.schedule.nested and len(runs) > 1
        total = len(self.families) * len(runs)
        answer = partial(_answer, self.sample, self.schedule)
        with spreading(answer, threads_inside=self.threads_inside) as crew:
            if racing and len(first_fold) >= _FEWEST_ROWS_TO_RACE_ON:
                self._run(crew, [runs.pop()], progress, 0, total)
                self._narrow(len(runs), first_fold, goal)
            self._run(crew, runs, progress, total - len(self.families) * len(runs), total)

    @property
    def threads_inside(self) -> bool:
        """A table long enough for a single split needs the threads inside each learner."""
        return len(self.schedule.runs) == 1

    @property
    def complete(self) -> list[Family]:
        n_runs = len(self.schedule.runs)
        return [family for family in self._standing if len(self._outputs[family.name]) == n_runs]

    @property
    def unfinished(self) -> list[str]:
        complete = {family.name for family in self.complete}
        return [family.name for family in self._standing if family.name not in complete]

    def ledger(self) -> Ledger:
        """The answers of the `complete` families."""
        runs = range(len(self.schedule.runs))
        outputs = [[self._outputs[family.name][run] for run in runs] for family in self.complete]
        return Ledger(self.schedule, outputs)

    def fail(self, family: Family, error: Exception) -> None:
        self.failures.setdefault(family.name, _cause(error))

    @property
    def _standing(self) -> list[Family]:
        return [family for family in self.families if family.name not in self.failures]

    def _run(self, crew: Crew, runs: list[int], progress: Progress, done: int, total: int) -> None:
        steps = count(done + 1)

        def start(task: Task) -> bool:
            if not (is_wanted := self._is_wanted(task[0])):
                progress(next(steps), total, task[0].name)
            return is_wanted

        def finish(task: Task, answer: Array | str) -> None:
            family, run = task
            if isinstance(answer, str):
                self.failures.setdefault(family.name, answer)
            else:
                self._outputs[family.name][run] = answer
            progress(next(steps), total, family.name)

        crew.each(product(self.families, runs), start, finish)

    def _is_wanted(self, family: Family) -> bool:
        if family.name in self.failures:
            return False
        first = next((other for other in self._standing if other.estimator is not None), None)
        n_runs = len(self.schedule.runs)
        # Fitting the chosen members to all rows costs about one and a half runs.
        out_of_time = self.stop.due(share_for_search=n_runs / (n_runs + 1.5))
        return family.estimator is None or family is first or not out_of_time

    def _narrow(self, run: int, rows: Array, goal: Goal) -> None:
        raced = [family for family in self._standing if run in self._outputs[family.name]]
        if len(raced) < 2:
            return
        outputs = [self._outputs[family.name][run] for family in raced]
        units = independent_units(self.schedule.plan.subset(rows))
        kept = contenders(raced, outputs, self.sample.y[rows], units, goal)
        narrowed = {family.name: family for family in self.families}
        first = next(family for family in raced if family.estimator is not None)
        for family, output, variants in zip(raced, outputs, kept, strict=True):
            if len(variants):
                narrowed[family.name] = replace(family, grid=[family.grid[at] for at in variants])
                self._outputs[family.name][run] = output[variants]
            elif family.estimator is not None and family is not first:  # the fallback if cut short
                self.beaten.append(narrowed.pop(family.name).name)
        self.families = list(narrowed.values())
