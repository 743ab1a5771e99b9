"""Models with one linear score an output: regression, logistic regression and perceptrons."""

from sevenfold.linear.logistic import LogisticRegression
from sevenfold.linear.regression import LinearRegression, Ridge

__all__ = ["LinearRegression", "LogisticRegression", "Ridge"]
