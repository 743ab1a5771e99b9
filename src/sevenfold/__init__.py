"""From a table to an accurate model with an error figure that holds on new data.

Public names load on first use, so that importing the package and `--help` stay quick.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_NAMES_BY_PACKAGE = {
    "anomaly": "GaussianAnomalyDetector ResidualMonitor",
    "assess": "Estimate estimate_error learning_curve selection_curves",
    "auto": "AutoClassifier AutoRegressor",
    "bayes": """DecisionRule DensityClassifier LinearDiscriminantAnalysis NearestCentroid
        QuadraticDiscriminantAnalysis""",
    "cluster": "AgglomerativeClustering GaussianMixture KMeans SpectralClustering",
    "features": "PCA FeatureSelector FoleySammon",
    "control": "ARS QLearning",
    "fusion": "ClusterwiseRegressor FusionClassifier FusionRegressor",
    "kernel_ridge": "KernelRidge KernelRidgeClassifier",
    "linear": """LinearRegression LogisticRegression Perceptron Ridge RobustRegression
        SingleLayerPerceptron robust_mean""",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "neural": """Autoencoder LVQClassifier MLPClassifier MLPRegressor RBFClassifier RBFRegressor
        linear_to_network tree_to_network""",
    "optim": "genetic_search levenberg_marquardt random_search",
    "recommend": "CollaborativeRecommender ContentRecommender",
    "store": "load save",
    "svm": "SVC SVR LinearSVC",
    "tables": "read_table",
    "trees": """DecisionTreeClassifier DecisionTreeRegressor GradientBoostingClassifier
        GradientBoostingRegressor RandomForestClassifier RandomForestRegressor""",
}
PACKAGE_OF = {
    name: package for package, names in _NAMES_BY_PACKAGE.items() for name in names.split()
}
_SUBMODULES = ("deep", "theory")
__all__ = sorted([*PACKAGE_OF, *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"sevenfold.{name}")
    if name not in PACKAGE_OF:
        raise AttributeError(f"module 'sevenfold' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"sevenfold.{PACKAGE_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
