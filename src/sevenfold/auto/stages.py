"""The perceptron's way through its stages on one table, validated as the main job would."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import CROSS_VALIDATION_STRETCH, independent_units, interval
from sevenfold.assess.ledger import Ledger, Schedule
from sevenfold.assess.metrics import mean_loss
from sevenfold.auto.checks.preparation import Prepared
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array, Seed
from sevenfold.core.validation import generator
from sevenfold.linear import PerceptronTrajectory, SingleLayerPerceptron
from sevenfold.tables.encoding import DenseEncoder

_FOLDS = 5
_MOST_ROWS_TO_NEST = 500
_ENOUGH_TESTED_ROWS = 4000


@dataclass(frozen=True)
class StageStudy:
    """The trajectory on all rows, with validation errors, in the units of `inputs`.

    `best` is the point to stop at. `estimate` is the error to expect there, allowing for its
    having been chosen, and `baseline` that of the naive rule on the same rows.
    """

    table: Prepared
    encoder: DenseEncoder
    inputs: Array
    trajectory: PerceptronTrajectory
    best: int
    estimate: Estimate
    baseline: float


def study_stages(
    table: Prepared,
    *,
    random_state: Seed = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> StageStudy:
    """Train on all rows and without each fold, learning the encoding inside each."""
    rng, categorical, y = generator(random_state), table.layout.categorical, table.y
    encoder = DenseEncoder.learn(table.matrix, categorical)
    inputs = encoder.transform(table.matrix)
    model = SingleLayerPerceptron(stop="last", cv=None, scale=False, n_jobs=n_jobs).fit(inputs, y)
    grid = [{"stop": step} for step in model.trajectory_.steps.tolist()]
    in_folds = SingleLayerPerceptron(cv=None, scale=False, max_iter=model.max_iter_, n_jobs=n_jobs)
    schedule, finished = _schedule(table, rng), []

    def mistakes(run: tuple[int, ...]) -> Array:
        """Of each point and then of the commonest class, as (candidates, 1, rows)."""
        train, test = schedule.split(run)
        answers = np.full((len(grid) + 1, len(test)), np.bincount(y[train], minlength=1).argmax())
        if len(np.unique(y[train])) > 1:
            encode = DenseEncoder.learn(table.matrix[train], categorical).transform
            seen, unseen = encode(table.matrix[train]), encode(table.matrix[test])
            answers[:-1] = in_folds.predict_path(seen, y[train], unseen, grid)
        finished.append(run)
        progress(len(finished), len(schedule.runs))
        return (answers != y[test])[:, None]

    ledger = Ledger(schedule, [map_threads(mistakes, schedule.runs, n_jobs)])
    errors = ledger.outputs[:, 0].mean(axis=1)
    best, baseline = int(errors[:-1].argmin()), float(errors[-1])
    if table.last_value is not None:
        baseline = min(baseline, float((table.last_value != y)[schedule.rows].mean()))
    trajectory = replace(model.trajectory_, validation_errors=errors[:-1])
    estimate = _estimate(ledger, best, rng)
    return StageStudy(table, encoder, inputs, trajectory, best, estimate, baseline)


def _schedule(table: Prepared, rng: np.random.Generator) -> Schedule:
    folds = table.plan.fold_of_rows(_FOLDS, rng)
    n_folds = folds.max() + 1
    n_tested = min(n_folds, max(1, round(n_folds * _ENOUGH_TESTED_ROWS / len(folds))))
    nested = len(folds) <= _MOST_ROWS_TO_NEST and n_folds > 2 and table.plan.scheme != "time"
    return Schedule(table.plan, folds, tuple(range(n_folds - n_tested, n_folds)), nested)


def _estimate(ledger: Ledger, best: int, rng: np.random.Generator) -> Estimate:
    """Choose the point again without each part of the rows, and judge it on that part."""
    wrong, schedule = ledger.outputs[:-1, 0], ledger.schedule
    judged = wrong[0].astype(np.float64)  # where nothing earlier can guide a choice, stop at once
    for outputs, chosen_on, judged_on in ledger.trials(rng):
        judged[judged_on] = wrong[outputs[:-1, 0, chosen_on].mean(axis=1).argmin(), judged_on]
    score = mean_loss(judged, ceiling=1.0)
    units = independent_units(schedule.plan.subset(schedule.rows))
    low, high = interval(score, units, CROSS_VALIDATION_STRETCH)
    return Estimate(score.value, low, high, float(wrong[best].mean()))
