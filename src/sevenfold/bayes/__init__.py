"""Statistical classifiers: Bayes' rule on estimated class densities, and decisions from it."""

from sevenfold.bayes.centroid import NearestCentroid
from sevenfold.bayes.density import DensityClassifier
from sevenfold.bayes.fisher import LinearDiscriminantAnalysis
from sevenfold.bayes.quadratic import QuadraticDiscriminantAnalysis, TrainingSpan
from sevenfold.bayes.rule import DecisionRule
from sevenfold.core.moments import ClassMoments

__all__ = [
    "DecisionRule",
    "DensityClassifier",
    "LinearDiscriminantAnalysis",
    "NearestCentroid",
    "QuadraticDiscriminantAnalysis",
]

RECORDS = (ClassMoments, TrainingSpan)
