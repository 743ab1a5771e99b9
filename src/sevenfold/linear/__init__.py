"""Models with one linear score an output: regression, logistic regression and perceptrons."""

from sevenfold.linear.condensed import Condensed
from sevenfold.linear.logistic import LogisticRegression
from sevenfold.linear.perceptron import Perceptron
from sevenfold.linear.regression import LinearRegression, Ridge
from sevenfold.linear.robust import RobustRegression
from sevenfold.linear.robust_losses import robust_mean
from sevenfold.linear.single_layer import SingleLayerPerceptron
from sevenfold.linear.trajectory import STAGES, PerceptronStage, PerceptronTrajectory

RECORDS = (Condensed, PerceptronTrajectory)

__all__ = [
    "STAGES",
    "LinearRegression",
    "LogisticRegression",
    "Perceptron",
    "PerceptronStage",
    "PerceptronTrajectory",
    "Ridge",
    "RobustRegression",
    "SingleLayerPerceptron",
    "robust_mean",
]
