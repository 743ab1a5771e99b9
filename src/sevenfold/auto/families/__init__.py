"""The families of models that the main job can try, and which it tries by default."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor

from sevenfold.auto.families import kernels, linear, networks, trees
from sevenfold.auto.members import Family
from sevenfold.auto.size import Size
from sevenfold.auto.views import Sight
from sevenfold.core.errors import InputError

Maker = Callable[[Size], list[Family]]

# A maker gives nothing where its method does not fit the task.
MAKERS: dict[str, Maker] = {
    "linear": linear.penalised,
    "lasso": linear.lasso,
    "robust": linear.robust,
    "perceptron": linear.perceptron,
    "centroid": linear.centroid,
    "lda": linear.fisher,
    "qda": linear.quadratic,
    "tree": trees.single,
    "forest": trees.forest,
    "boosting": trees.boosting,
    "kernel_ridge": kernels.kernel_ridge,
    "svm": kernels.support_vectors,
    "neighbors": kernels.neighbours,
    "density": kernels.parzen,
    "mlp": networks.multilayer,
    "rbf": networks.radial_basis,
    "lvq": networks.prototypes,
}
_OTHER_NAMES = {
    "linear": "ridge logistic logisticregression linearregression",
    "robust": "robustregression",
    "perceptron": "singlelayerperceptron",
    "centroid": "nearestcentroid",
    "lda": "fisher discriminant lineardiscriminantanalysis",
    "qda": "quadratic quadraticdiscriminantanalysis",
    "tree": "decisiontree",
    "forest": "randomforest extratrees",
    "boosting": "gradientboosting",
    "kernel_ridge": "kernelridge kernel",
    "svm": "svc svr",
    "neighbors": "neighbours knn kneighbors",
    "density": "parzen",
}
_NAIVE = Family("naive rule", None, [{}], "", Sight(dense=False))


def choose_families(wanted: Any, size: Size, seed: int) -> list[Family]:
    """The families named or given in `wanted`, or else those worth their time at this size."""
    if wanted is None:
        families = [family for name in _default_names(size) for family in MAKERS[name](size)]
    else:
        # scikit-learn's forests can be iterated too.
        several = isinstance(wanted, Iterable) and not isinstance(wanted, str | BaseEstimator)
        asked = [family for one in (wanted if several else [wanted]) for family in _make(one, size)]
        families = list({family.name: family for family in asked}.values())
        if not families:
            raise InputError("families is empty; name at least one, or pass None")
    seeded = [_seeded(_screened(family, size), seed) for family in families]
    # Calibration already shrinks a useless classifier to the naive rule.
    return seeded if size.classes else [_NAIVE, *seeded]


def _default_names(size: Size) -> list[str]:
    """Quick and dependable families first, since a search that is cut short keeps those."""
    names = ["linear", "boosting", "forest", "kernel_ridge"]
    if size.effort >= 1:
        names += ["qda" if size.features <= 100 else "lda", "svm"]
        names += ["neighbors"] * (size.rows < 200_000)  # beyond, they only slow prediction
        names += ["lasso"] * (size.features > min(40, size.rows / 10))
        names += ["robust"] * (size.features < min(40, size.rows / 5))
    if size.thorough:
        names += ["lda", "perceptron", "mlp", "rbf", "lvq"]
    return list(dict.fromkeys(names))


def _make(wanted: Any, size: Size) -> list[Family]:
    task = "classification" if size.classes else "regression"
    if hasattr(wanted, "fit"):
        name = " ".join(repr(wanted).split())
        does_the_other_task = is_regressor if size.classes else is_classifier
        if isinstance(wanted, BaseEstimator) and does_the_other_task(wanted):
            raise InputError(f"the family {name} does not do {task}")
        return [Family(name, wanted, [{}], "", Sight(unskew=False), most_features=size.features)]
    key = "".join(filter(str.isalpha, str(wanted).lower()))
    key = key.removesuffix("classifier").removesuffix("regressor")
    for name, maker in MAKERS.items():
        if key == name or key in _OTHER_NAMES.get(name, "").split():
            if families := maker(size):
                return families
            raise InputError(f"the family {name!r} does not do {task}")
    raise InputError(f"there is no family {wanted!r}; choose from {', '.join(MAKERS)}")


def _screened(family: Family, size: Size) -> Family:
    if family.most_features is not None:
        return family
    return replace(family, most_features=size.seen_features)


def _seeded(family: Family, seed: int) -> Family:
    if not hasattr(family.estimator, "random_state"):
        return family
    return replace(family, estimator=clone(family.estimator).set_params(random_state=seed))
