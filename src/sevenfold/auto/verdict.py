"""The summary of a study: the honest estimate, the naive rule and the leaderboard."""

from typing import NamedTuple

import numpy as np

from sevenfold.assess.estimate import Estimate
from sevenfold.assess.intervals import (
    CROSS_VALIDATION_STRETCH,
    clearly_lower,
    independent_units,
    interval,
)
from sevenfold.assess.ledger import Schedule
from sevenfold.assess.metrics import Score
from sevenfold.auto.findings import LAST_VALUE, Standing, Summary
from sevenfold.auto.goal import Answers, ClassGoal, Goal
from sevenfold.auto.members import Family
from sevenfold.auto.recipe import answers_of_each
from sevenfold.auto.study import Study
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.tables.names import listed

_SELDOM_FOUND = 0.2
# The saved model sees more rows than those tested, so it is more often better than worse.
_LEAN = 0.2


class _Rule(NamedTuple):
    words: str
    score: Score


def summarise(study: Study) -> Summary:
    prepared, goal, schedule = study.prepared, study.ensemble.goal, study.ledger.schedule
    score = goal.score(prepared.y[study.judged_rows], study.honest_in_full)
    units = independent_units(prepared.plan.subset(study.judged_rows))
    low = interval(score, units, CROSS_VALIDATION_STRETCH + _LEAN)[0]
    high = interval(score, units, CROSS_VALIDATION_STRETCH - _LEAN / 2)[1]
    # The gain is itself an estimate, so it may only widen the interval.
    gain = study.to_all_rows
    value, low, high = gain * score.value, min(low, gain * low), max(high, gain * high)
    leaderboard = _leaderboard(study)
    recipe = study.ensemble.recipe
    fused = goal.score(study.truth, recipe.answer(study.ledger.outputs[recipe.members], goal))
    rules = _naive_rules(study)
    unbeaten = [rule for rule in rules if not clearly_lower(score, rule.score, units)]
    baseline = min(unbeaten, key=lambda rule: rule.score.value) if unbeaten else rules[0]
    # A score far worse than guessing comes from the folds, each of which leans against the rest.
    low = min(low, rules[-1].score.value)
    return Summary(
        task="regression" if prepared.classes is None else "classification",
        target=prepared.target,
        rows_used=len(prepared.y),
        metric=goal.metric,
        estimate=Estimate(value, low, high, min(fused.value, leaderboard[0].loss)),
        baseline=baseline.score.value,
        baseline_rule=baseline.words,
        beats_baseline=not unbeaten,
        rejected=float(goal.rejected(study.honest).mean()),
        scheme=prepared.plan.scheme,
        plan_column=prepared.plan_column,
        validation=_validation(schedule, len(study.judged)),
        variants_tried=study.search.variants_tried,
        columns=prepared.columns,
        leaderboard=leaderboard,
        warnings=[*prepared.warnings, *_early_stop(study), *_class_warnings(study)],
        notes=[*prepared.notes, *_goal_notes(study), *_failures(study), *_beaten(study)],
    )


def describe_variant(family: Family, variant: int) -> str:
    return ", ".join(
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in family.grid[variant].items()
    )


def _leaderboard(study: Study) -> list[Standing]:
    ledger, goal, truth = study.ledger, study.ensemble.goal, study.truth
    winners = study.winners
    scores = [
        goal.score(truth, each) for each in answers_of_each(ledger.outputs[winners], truth, goal)
    ]
    best = min(scores, key=lambda score: score.value)
    units = independent_units(ledger.schedule.plan.subset(ledger.schedule.rows))
    recipe = study.ensemble.recipe
    standings = [
        Standing(
            family.name,
            describe_variant(family, ledger.variant_of[winner]),
            score.value,
            tied=not clearly_lower(best, score, units),
            weight=float(recipe.weights[recipe.members == winner].sum()),
        )
        for family, winner, score in zip(study.search.complete, winners, scores, strict=True)
    ]
    return sorted(standings, key=lambda standing: (standing.loss, -standing.weight))


def _naive_rules(study: Study) -> list[_Rule]:
    """The rules that need no model, the one to quote first."""
    prepared, goal, rows = study.prepared, study.ensemble.goal, study.judged_rows
    truth = prepared.y[rows]
    unfussy = goal.answering_all()
    constant = goal.naive(prepared.y)
    answers = constant.take(np.zeros(len(rows), np.int64))
    rules = [_Rule(_constant_rule(goal, constant, prepared.classes), unfussy.score(truth, answers))]
    if prepared.last_value is not None and goal.metric not in ("log_loss", "auc"):
        last = prepared.last_value[rows].astype(truth.dtype)
        rules.insert(0, _Rule(LAST_VALUE, unfussy.score(truth, Answers(last))))
    return rules


def _constant_rule(goal: Goal, constant: Answers, classes: Array | None) -> str:
    if classes is None:
        return "always the median" if goal.metric == "mae" else "always the mean"
    if goal.metric in ("log_loss", "auc"):
        return "always the classes' shares"
    return f"always {str(classes[constant.values[0]])!r}"


def _validation(schedule: Schedule, n_judged: int) -> str:
    rows, n_folds = counted(n_judged, "row"), len(schedule.tested)
    if schedule.plan.scheme == "time":
        return f"Tested on the last {rows}, each by models trained and chosen on earlier rows only."
    groups = ", with each group kept whole" if schedule.plan.scheme == "groups" else ""
    if schedule.nested:
        return (
            f"Tested on {rows} in {n_folds} folds{groups}. The whole search was repeated "
            "without each fold."
        )
    where = f" in {n_folds} folds" if n_folds > 1 else " held out from training"
    return f"Tested on {rows}{where}{groups}. The choice was made again without each part tested."


def _early_stop(study: Study) -> list[str]:
    unfinished = study.search.unfinished
    if not unfinished:
        return []
    return [
        f"Stopped early by {study.search.stop.cause}: {listed(unfinished)} did not finish. "
        "The model and its estimate rest on the families that did."
    ]


def _failures(study: Study) -> list[str]:
    return [
        f"The family {name!r} failed and was dropped: {cause[:200]}"
        for name, cause in sorted(study.search.failures.items())
    ]


def _beaten(study: Study) -> list[str]:
    names = study.search.beaten
    return [f"Beaten on the first fold and not run further: {listed(names)}."] * bool(names)


def _class_warnings(study: Study) -> list[str]:
    goal, classes = study.ensemble.goal, study.prepared.classes
    if classes is None:
        return []
    answered = ~goal.rejected(study.honest)
    if not answered.any():
        return ["No row is answered as confidently as reject asks: lower it."]
    truth, said = study.truth[study.judged][answered], study.honest.values[answered]
    rows = np.bincount(truth, minlength=len(classes))
    found = np.bincount(truth[truth == said], minlength=len(classes))
    missed = (rows > 1) & (found < _SELDOM_FOUND * rows)
    if not missed.any():
        return []
    names = listed([str(label) for label in classes[missed]])
    subject = f"Class {names} is" if missed.sum() == 1 else f"The classes {names} are"
    advice = " If that matters, set --metric balanced_error or --cost." * (goal.metric == "error")
    return [
        f"{subject} seldom or never found ({found[missed].sum():,} of "
        f"{counted(rows[missed].sum(), 'row')}).{advice}"
    ]


def _goal_notes(study: Study) -> list[str]:
    goal, classes = study.ensemble.goal, study.prepared.classes
    if not isinstance(goal, ClassGoal) or classes is None or goal.metric != "f1":
        return []
    if len(classes) > 2:
        return ["F1 is the mean over the classes."]
    return [f"F1 is about finding the class {str(classes[goal.positive])!r}."]
