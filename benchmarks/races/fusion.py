"""Voting and stacking, each library with its own logistic regression and tree as members."""

from functools import partial

from sklearn import ensemble, linear_model, tree

import sevenfold
from benchmarks.race import OURS, classes, fit_race, predict_race


def _members(linear, trees):
    return [
        ("line", linear.LogisticRegression()),
        ("tree", trees.DecisionTreeClassifier(max_depth=6, random_state=0)),
    ]


def _contenders(rule):
    ours = sevenfold.FusionClassifier(_members(sevenfold, sevenfold), rule)
    theirs = _members(linear_model, tree)
    if rule == "mean":
        return {OURS: ours, "scikit-learn": ensemble.VotingClassifier(theirs, voting="soft")}
    return {OURS: ours, "scikit-learn": ensemble.StackingClassifier(theirs)}


_SMALL, _LARGE = partial(classes, 1_000, 20), partial(classes, 20_000, 20)

RACES = [
    race
    for rule in ("mean", "stacking")
    for contenders in [partial(_contenders, rule)]
    for race in (
        fit_race(f"{rule}, fit 1,000 x 20", 2, _SMALL, contenders),
        fit_race(f"{rule}, fit 20,000 x 20", 2, _LARGE, contenders),
        predict_race(f"{rule}, predict 1 row", 2, _SMALL, contenders, 1),
        predict_race(f"{rule}, predict 100,000 rows", 2, _SMALL, contenders, 100_000),
    )
]
