"""The main job from a prepared table to a fitted ensemble and honest answers for its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sevenfold.assess.ledger import Ledger, Schedule, Trial
from sevenfold.auto.checks.preparation import Prepared
from sevenfold.auto.ensemble import Ensemble, LastValue
from sevenfold.auto.goal import Answers, Goal, NumberGoal
from sevenfold.auto.members import Family, Member
from sevenfold.auto.recipe import Recipe, family_winners, learn_recipe
from sevenfold.auto.sample import Sample
from sevenfold.auto.search import Progress, Search
from sevenfold.auto.stopping import Stop
from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.core.workers import map_locally

_MOST_CHANGE = 0.1  # one more fold seldom changes a loss by more, but one wild row can


@dataclass(frozen=True)
class Study:
    """A finished study.

    `winners` are the best candidates of the families. `honest` answers the rows `judged`
    (positions in the ledger's rows), each by a choice and by models that were made without it.
    Both are on the scale of `sample.y`, which for a forecast may be the change of the target.
    Their loss times `to_all_rows` is what to expect of the saved model, which sees more rows.
    """

    prepared: Prepared
    sample: Sample
    search: Search
    ledger: Ledger
    winners: Array
    ensemble: Ensemble
    judged: Array
    honest: Answers
    to_all_rows: float

    @cached_property
    def truth(self) -> Array:
        """The target of the ledger's rows."""
        return self.sample.y[self.ledger.schedule.rows]

    @cached_property
    def judged_rows(self) -> Array:
        """The judged rows as positions in the prepared table."""
        return self.ledger.schedule.rows[self.judged]

    @cached_property
    def honest_in_full(self) -> Answers:
        """`honest` on the scale of the user's target."""
        if self.ensemble.last_value is None:
            return self.honest
        start = self.ensemble.last_value.of(self.sample.matrix)[self.judged_rows]
        return Answers(self.honest.values + start)

    def chosen(self) -> list[tuple[Family, int]]:
        """The family and variant of each member."""
        return _variants(self.search, self.ledger, self.ensemble.recipe)


def conduct(
    prepared: Prepared,
    goal: Goal,
    families: list[Family],
    schedule: Schedule,
    stop: Stop,
    progress: Progress,
    rng: np.random.Generator,
    may_race: bool,
) -> Study:
    """Unless `may_race`, every family runs to the end, however badly it starts."""
    matrix, y, last_value = prepared.matrix, prepared.y, None
    if prepared.classes is None:
        last_value = LastValue.if_useful(matrix, prepared.last_feature, y)
        y = y if last_value is None else y - last_value.of(matrix)
    n_outputs = 1 if prepared.classes is None else len(prepared.classes)
    sample = Sample(matrix, prepared.layout.categorical, y, n_outputs)
    search = Search(families, sample, schedule, stop)
    search.run(goal, progress, may_race)
    ledger, winners, recipe, members = _choose_and_fit(search, goal)
    truth = y[schedule.rows]
    choices = _rehearse(ledger, truth, goal, rng)
    judged, honest = _judge(ledger, choices, truth, goal)
    gain = _gain_from_a_fold(ledger, choices, truth, goal)
    ensemble = Ensemble(members, recipe, goal, last_value)
    return Study(prepared, sample, search, ledger, winners, ensemble, judged, honest, gain)


def _variants(search: Search, ledger: Ledger, recipe: Recipe) -> list[tuple[Family, int]]:
    families = search.complete
    return [(families[ledger.family_of[at]], int(ledger.variant_of[at])) for at in recipe.members]


def _choose_and_fit(search: Search, goal: Goal) -> tuple[Ledger, Array, Recipe, list[Member]]:
    """Choose from the ledger and fit to all rows; choose again if a member then fails."""
    sample, schedule = search.sample, search.schedule

    def fit(choice: tuple[Family, int]) -> Member | None:
        try:
            return Member.fit(*choice, sample)
        except Exception as error:
            search.fail(choice[0], error)
            return None

    truth, rows = sample.y[schedule.rows], np.arange(len(schedule.rows))
    while any(family.estimator is not None for family in search.complete):
        ledger = search.ledger()
        winners = family_winners(ledger.outputs, rows, truth, ledger.family_of, goal)
        recipe = learn_recipe(ledger.outputs, rows, truth, winners, goal)
        chosen = _variants(search, ledger, recipe)
        fitted = map_locally(fit, chosen, threads_inside=search.threads_inside)
        members = [member for member in fitted if member is not None]
        if len(members) == len(fitted):
            return ledger, winners, recipe, members
    causes = "; ".join(f"{name}: {cause}" for name, cause in search.failures.items())
    raise InputError(f"no family could be fitted to this table ({causes})")


def _rehearse(
    ledger: Ledger, truth: Array, goal: Goal, rng: np.random.Generator
) -> list[tuple[Trial, Recipe]]:
    """Make the whole choice again without each part of the rows."""
    trials = list(ledger.trials(rng))
    if not trials:
        raise InputError("too few rows are left to test on; the validation needs more of them")

    def choose(trial: Trial) -> tuple[Trial, Recipe]:
        outputs, chosen_on, _ = trial
        winners = family_winners(outputs, chosen_on, truth, ledger.family_of, goal)
        return trial, learn_recipe(outputs, chosen_on, truth, winners, goal)

    return map_threads(choose, trials, None)


def _answers(recipe: Recipe, outputs: Array, rows: Array, truth: Array, goal: Goal) -> Answers:
    return recipe.answer(outputs[recipe.members][..., rows], goal, truth[rows])


def _judge(
    ledger: Ledger, choices: list[tuple[Trial, Recipe]], truth: Array, goal: Goal
) -> tuple[Array, Answers]:
    """Answer each part of the rows by the choice that was made without it."""
    judged = np.concatenate([trial.judged_on for trial, _ in choices])
    parts = [
        _answers(recipe, ledger.outputs, trial.judged_on, truth, goal) for trial, recipe in choices
    ]
    order = np.argsort(judged)
    return judged[order], Answers.joined(parts).take(order)


def _gain_from_a_fold(
    ledger: Ledger, choices: list[tuple[Trial, Recipe]], truth: Array, goal: Goal
) -> float:
    """The loss with one fold withheld over that with two, which only a nested ledger shows.

    Each choice was made on the side of two, which errs towards too small a gain. An error rate
    needs no such step: its folds are only a point too pessimistic.
    """
    if not (ledger.schedule.nested and isinstance(goal, NumberGoal)):
        return 1.0
    without_one, without_two = [], []
    for (outputs, chosen_on, _), recipe in choices:
        without_one.append(_answers(recipe, ledger.outputs, chosen_on, truth, goal))
        without_two.append(_answers(recipe, outputs, chosen_on, truth, goal))
    tested = truth[np.concatenate([trial.chosen_on for trial, _ in choices])]
    after = goal.score(tested, Answers.joined(without_one)).value
    before = goal.score(tested, Answers.joined(without_two)).value
    return float(np.clip(after / before, 1 - _MOST_CHANGE, 1 + _MOST_CHANGE)) if before else 1.0
