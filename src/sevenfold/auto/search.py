"""Run every family on every split of the schedule, as far as time and failures allow."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sevenfold.assess.ledger import Schedule, compact
from sevenfold.auto.members import Family, Member
from sevenfold.auto.sample import Sample
from sevenfold.auto.stopping import Stop
from sevenfold.core.threads import Item, Result, map_threads
from sevenfold.core.types import Array

Progress = Callable[[int, int, str], None]


@dataclass
class Search:
    """`outputs` holds, for each family that finished, its answers on each run of the schedule."""

    families: list[Family]
    outputs: dict[str, list[Array]] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def complete(self) -> list[Family]:
        return [family for family in self.families if family.name in self.outputs]

    @property
    def unfinished(self) -> list[str]:
        settled = self.outputs.keys() | self.failures.keys()
        return [family.name for family in self.families if family.name not in settled]

    def fail(self, family: Family, error: Exception) -> None:
        self.outputs.pop(family.name, None)
        self.failures.setdefault(family.name, " ".join(str(error).split()) or type(error).__name__)


def spread(work: Callable[[Item], Result], items: list[Item], schedule: Schedule) -> list[Result]:
    """Map on threads; but a table long enough for a single split needs them inside each learner."""
    if len(schedule.runs) == 1:
        return [work(item) for item in items]
    return map_threads(work, items, None)


def run_search(
    families: list[Family], sample: Sample, schedule: Schedule, stop: Stop, progress: Progress
) -> Search:
    """Families run in the order given. One of them always finishes, if any can."""
    search = Search(families)
    n_runs = len(schedule.runs)
    answers: dict[str, dict[int, Array]] = {family.name: {} for family in families}
    tasks = list(itertools.product(families, range(n_runs)))
    done = itertools.count(1)
    # Fitting the chosen members to all rows costs about one and a half runs.
    share_for_search = n_runs / (n_runs + 1.5)

    def needed(family: Family) -> bool:
        learners = (other for other in families if other.estimator is not None)
        first = next((other for other in learners if other.name not in search.failures), None)
        return family.estimator is None or family is first or not stop.due(share_for_search)

    def work(task: tuple[Family, int]) -> None:
        family, run = task
        if family.name not in search.failures and needed(family):
            train, test = schedule.split(schedule.runs[run])
            try:
                outputs = Member.path(family, sample.take(train), sample.matrix[test])
                if not np.isfinite(outputs).all():
                    raise FloatingPointError("its predictions are not finite")
                answers[family.name][run] = compact(outputs)
            except Exception as error:  # one family's trouble must not cost the others' work
                search.fail(family, error)
        progress(next(done), len(tasks), family.name)

    spread(work, tasks, schedule)
    for name, runs in answers.items():
        if len(runs) == n_runs:
            search.outputs[name] = [runs[run] for run in range(n_runs)]
    return search
