"""The discriminants, and leave-one-out in closed form."""

from functools import partial

from sklearn import discriminant_analysis as peer
from sklearn import neighbors
from sklearn.model_selection import LeaveOneOut, cross_val_score

from benchmarks.race import OURS, Race, classes, fit_race, predict_race
from sevenfold.assess import estimate_error
from sevenfold.bayes import (
    LinearDiscriminantAnalysis,
    NearestCentroid,
    QuadraticDiscriminantAnalysis,
)

SMALL, LARGE, WIDE = (1_000, 20, 2), (200_000, 50, 3), (200, 2_000, 2)


def fisher(shrinkage=None):
    theirs = peer.LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage)
    return {OURS: LinearDiscriminantAnalysis(shrinkage=shrinkage), "scikit-learn": theirs}


def wide_fisher():
    theirs = peer.LinearDiscriminantAnalysis(solver="svd")  # far quicker than lsqr at this shape
    return {OURS: LinearDiscriminantAnalysis(), "scikit-learn": theirs}


def quadratic():
    theirs = peer.QuadraticDiscriminantAnalysis(solver="eigen")
    return {OURS: QuadraticDiscriminantAnalysis(), "scikit-learn": theirs}


def centroid():
    return {OURS: NearestCentroid(), "scikit-learn": neighbors.NearestCentroid()}


def leave_one_out(n_rows):
    X, y = classes(n_rows, 20)[:2]
    ours, theirs = fisher().values()
    jobs = {
        OURS: lambda: estimate_error(ours, X, y, method="loo").value,
        "scikit-learn": lambda: 1 - cross_val_score(theirs, X, y, cv=LeaveOneOut()).mean(),
    }
    return jobs, float


def _fit(name, target, shape, estimators):
    size = f"{shape[0]:,} x {shape[1]:,}"
    return fit_race(f"{name} fit, {size}", target, partial(classes, *shape), estimators)


CONTESTS = {"Fisher": fisher, "Quadratic": quadratic, "NearestCentroid": centroid}

RACES = [
    _fit("Fisher", 2, SMALL, fisher),
    _fit("Fisher", 4, LARGE, fisher),
    _fit("Fisher", 2, (5_000, 500, 2), fisher),
    _fit("Fisher", 2, WIDE, wide_fisher),
    *(_fit("Quadratic", 2, shape, quadratic) for shape in (SMALL, LARGE, (5_000, 500, 2))),
    *(_fit("NearestCentroid", 2, shape, centroid) for shape in (SMALL, LARGE, WIDE)),
    *(
        predict_race(f"{name} predict, {n:,} rows", 2, partial(classes, 1_000, 20, 3), contest, n)
        for name, contest in CONTESTS.items()
        for n in (1, 100_000)
    ),
    *(
        Race(f"Fisher leave-one-out, {n:,} x 20", 100, partial(leave_one_out, n))
        for n in (100, 1_000)
    ),
]
