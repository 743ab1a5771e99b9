"""The main job from a prepared table to a fitted ensemble and honest answers for its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sevenfold.assess.ledger import Ledger, Schedule
from sevenfold.auto.checks.preparation import Prepared
from sevenfold.auto.ensemble import Ensemble, LastValue
from sevenfold.auto.goal import Answers, Goal
from sevenfold.auto.members import Family, Member
from sevenfold.auto.recipe import Recipe, family_winners, learn_recipe
from sevenfold.auto.sample import Sample
from sevenfold.auto.search import Progress, Search
from sevenfold.auto.stopping import Stop
from sevenfold.core.errors import InputError
from sevenfold.core.threads import map_threads
from sevenfold.core.types import Array
from sevenfold.core.workers import map_locally


@dataclass(frozen=True)
class Study:
    """A finished study.

    `winners` are the best candidates of the families. `honest` answers the rows `judged`
    (positions in the ledger's rows), each by a choice and by models that were made without it.
    Both are on the scale of `sample.y`, which for a forecast may be the change of the target.
    """

    prepared: Prepared
    sample: Sample
    search: Search
    ledger: Ledger
    winners: Array
    ensemble: Ensemble
    judged: Array
    honest: Answers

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
    judged, honest = _rehearse(ledger, y[schedule.rows], goal, rng)
    ensemble = Ensemble(members, recipe, goal, last_value)
    return Study(prepared, sample, search, ledger, winners, ensemble, judged, honest)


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
) -> tuple[Array, Answers]:
    """Make the whole choice again without each part of the rows, and answer that part."""
    trials = list(ledger.trials(rng))
    if not trials:
        raise InputError("too few rows are left to test on; the validation needs more of them")

    def answer(index: int) -> Answers:
        outputs, chosen_on, judged_on = trials[index]
        winners = family_winners(outputs, chosen_on, truth, ledger.family_of, goal)
        recipe = learn_recipe(outputs, chosen_on, truth, winners, goal)
        return recipe.answer(ledger.outputs[recipe.members][..., judged_on], goal, truth[judged_on])

    answers = Answers.joined(map_threads(answer, range(len(trials)), None))
    judged = np.concatenate([trial.judged_on for trial in trials])
    order = np.argsort(judged)
    return judged[order], answers.take(order)
