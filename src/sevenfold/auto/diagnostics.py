"""The material of the report that the ledger alone provides."""

from collections.abc import Callable

import numpy as np

from sevenfold.assess.selection import SelectionCurves, curves_from_losses
from sevenfold.auto.findings import ComplexityCurve, Diagnostics, OutOfFold
from sevenfold.auto.goal import Answers
from sevenfold.auto.probing import Probe
from sevenfold.auto.recipe import answers_of_each, enough_rows
from sevenfold.auto.study import Study
from sevenfold.core.types import Array


def diagnose(study: Study, labels: Callable[[Answers], Array]) -> Diagnostics:
    """`labels` turns answers into what `predict` gives."""
    ledger = study.ledger
    rows = enough_rows(np.arange(len(study.truth)), ledger.outputs)
    answers = answers_of_each(ledger.outputs[..., rows], study.truth[rows], study.ensemble.goal)
    probe, stop = Probe(study), study.search.stop
    with stop.on_ctrl_c():
        importance = probe.importance()
        in_a_hurry = stop.interrupted or bool(study.search.unfinished)
        learning = None if in_a_hurry else probe.learning_curve()
    return Diagnostics(
        out_of_fold=_out_of_fold(study, labels),
        curves=_complexity_curves(study, answers, rows),
        importance=importance,
        importance_loss="rmse" if study.prepared.classes is None else "log_loss",
        learning=learning,
        selection=_selection_curves(study, answers, rows),
    )


def _out_of_fold(study: Study, labels: Callable[[Answers], Array]) -> OutOfFold:
    prepared, answers = study.prepared, study.honest_in_full
    truth = prepared.y[study.judged_rows]
    if answers.probabilities is None:
        miss = np.abs(answers.values - truth)
    else:
        miss = 1 - answers.probabilities[np.arange(len(truth)), truth]
    return OutOfFold(
        rows=prepared.rows[study.judged_rows],
        fold=study.ledger.schedule.folds[study.judged],
        truth=truth if prepared.classes is None else prepared.classes[truth],
        prediction=labels(answers),
        probabilities=answers.probabilities,
        miss=miss,
    )


def _complexity_curves(study: Study, answers: list[Answers], rows: Array) -> list[ComplexityCurve]:
    """Each family's path through its best variant."""
    ledger, goal, truth = study.ledger, study.ensemble.goal, study.truth
    winners = study.winners
    curves = []
    for family, winner in zip(study.search.complete, winners, strict=True):
        if not family.complexity:
            continue
        best = ledger.variant_of[winner]
        path_of = family.path_of_variants()
        along = np.flatnonzero(path_of == path_of[best]).tolist()
        curves.append(
            ComplexityCurve(
                family.name,
                family.complexity,
                [family.grid[variant][family.complexity] for variant in along],
                [goal.score(truth[rows], answers[winner - best + at]).value for at in along],
                along.index(best),
            )
        )
    return curves


def _selection_curves(study: Study, answers: list[Answers], rows: Array) -> SelectionCurves | None:
    """By the plain error or RMSE: other metrics are no mean over rows."""
    units = study.prepared.plan.units[study.ledger.schedule.rows[rows]]
    if len(answers) < 2 or len(np.unique(units)) < 4:
        return None
    predicted, truth = np.column_stack([each.values for each in answers]), study.truth[rows, None]
    numeric = study.prepared.classes is None
    losses = (predicted - truth) ** 2 if numeric else 1.0 * (predicted != truth)
    metric = "rmse" if numeric else "error"
    return curves_from_losses(losses, units, root=numeric, metric=metric, random_state=0)
