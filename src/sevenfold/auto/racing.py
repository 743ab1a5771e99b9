"""After one fold of a longer table, drop the variants that have lost."""

import numpy as np

from sevenfold.assess.intervals import margin
from sevenfold.auto.goal import Goal
from sevenfold.auto.members import Family
from sevenfold.auto.recipe import best_of_each, learn_recipe, smooth_losses
from sevenfold.core.types import Array


def contenders(
    families: list[Family], outputs: list[Array], truth: Array, units: Array, goal: Goal
) -> list[Array]:
    """For each family, the variants still worth running; none if the whole family is beaten.

    A family is beaten if it adds nothing to the fusion and lies a standard error behind.
    Variants along one path stay or go together, since one run gives them all.
    """
    family_of = np.repeat(np.arange(len(families)), [len(each) for each in outputs])
    together = np.concatenate(outputs)
    losses = smooth_losses(together, truth, goal)
    means = losses.mean(axis=1)
    winners = best_of_each(family_of, means)
    helpful = learn_recipe(together, np.arange(len(truth)), truth, winners, goal).members

    def is_behind(candidate: int, rival: int, margins: float = 1.0) -> bool:
        gaps = losses[candidate] - losses[rival]
        return gaps.mean() > margins * margin((gaps - gaps.mean()) / len(gaps), units)

    kept = []
    for index, (family, winner) in enumerate(zip(families, winners, strict=True)):
        alive = winner in helpful or not is_behind(winner, means.argmin(), margins=0.5)
        own, path_of = np.flatnonzero(family_of == index), family.path_of_variants()
        leaders = own[best_of_each(path_of, means[own])]
        paths = [at for at, leader in enumerate(leaders) if not is_behind(leader, winner)]
        kept.append(np.flatnonzero(np.isin(path_of, paths) & alive))
    return kept
