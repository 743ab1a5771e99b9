"""Kernel ridge regression beside scikit-learn."""

from functools import partial

from benchmarks.race import OURS, fit_race, numbers, predict_race


def exact():
    from sklearn.kernel_ridge import KernelRidge

    import sevenfold

    return {OURS: sevenfold.KernelRidge(kernel="rbf"), "scikit-learn": KernelRidge(kernel="rbf")}


def low_rank():
    from sklearn.kernel_approximation import Nystroem
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    import sevenfold

    return {
        OURS: sevenfold.KernelRidge(kernel="rbf", fit_intercept=True, n_components=500),
        "scikit-learn": make_pipeline(Nystroem(n_components=500, random_state=0), Ridge()),
    }


SMALL = partial(numbers, 1_000, 20)

RACES = [
    fit_race("kernel ridge, 1,000 x 20", 2, SMALL, exact),
    fit_race("kernel ridge, 5,000 x 20", 2, partial(numbers, 5_000, 20), exact),
    # Both sides spend this fit in the same matrix product, so level is the target.
    fit_race("kernel ridge, 1,000 x 2,000", 1, partial(numbers, 1_000, 2_000), exact),
    fit_race("kernel ridge, rank 500, 100,000 x 20", 2, partial(numbers, 100_000, 20), low_rank),
    predict_race("kernel ridge predict 1 row", 2, SMALL, exact, 1),
    predict_race("kernel ridge predict 100,000 rows", 2, SMALL, exact, 100_000),
]
