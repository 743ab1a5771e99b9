"""Support vector machines beside scikit-learn and scikit-learn-intelex."""

from functools import partial

from benchmarks.race import OURS, classes, fit_race, numbers, predict_race


def machines(name, peers=("scikit-learn", "intelex"), **settings):
    import sklearn.svm
    import sklearnex.svm

    import sevenfold

    modules = {OURS: sevenfold, "scikit-learn": sklearn.svm, "intelex": sklearnex.svm}
    return {who: getattr(modules[who], name)(**settings) for who in (OURS, *peers)}


def descents():
    from sklearn.linear_model import SGDClassifier

    import sevenfold

    return {
        OURS: sevenfold.LinearSVC(loss="hinge", solver="sgd", C=0.1, tol=1e-3, random_state=0),
        "scikit-learn": SGDClassifier(alpha=1e-4, random_state=0),
    }


SMALL, LARGE = partial(classes, 1_000, 20), partial(classes, 12_000, 20)
WIDE, LONG = partial(classes, 3_000, 500), partial(classes, 100_000, 20)
SVC, SVR = partial(machines, "SVC"), partial(machines, "SVR")
LINEAR = partial(machines, "LinearSVC", ["scikit-learn"], random_state=0)

RACES = [
    fit_race("SVC, 1,000 x 20", 2, SMALL, SVC),
    fit_race("SVC, 12,000 x 20", 2, LARGE, SVC),
    fit_race("SVC, 3,000 x 500", 2, WIDE, SVC),
    fit_race("SVC, 10 classes, 5,000 x 20", 2, partial(classes, 5_000, 20, 10), SVC),
    fit_race("SVC, linear kernel, 1,000 x 20", 2, SMALL, partial(SVC, kernel="linear")),
    fit_race("SVR, 1,000 x 10", 2, partial(numbers, 1_000, 10), SVR),
    fit_race("SVR, 8,000 x 10", 2, partial(numbers, 8_000, 10), SVR),
    predict_race("SVC predict 1 row", 2, SMALL, SVC, 1),
    predict_race("SVC predict 100,000 rows", 2, SMALL, SVC, 100_000),
    fit_race("LinearSVC, 1,000 x 20", 2, SMALL, LINEAR),
    fit_race("LinearSVC, 100,000 x 20", 2, LONG, LINEAR),
    fit_race("LinearSVC, 500 x 5,000", 2, partial(classes, 500, 5_000), LINEAR),
    fit_race("LinearSVC, hinge, 1,000 x 20", 2, SMALL, partial(LINEAR, loss="hinge", C=0.1)),
    fit_race("LinearSVC, hinge, 12,000 x 20", 2, LARGE, partial(LINEAR, loss="hinge", C=0.1)),
    fit_race("LinearSVC by descent, 100,000 x 20", 2, LONG, descents),
]
