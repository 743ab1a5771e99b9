"""Support vector machines."""

from sevenfold.svm.classifier import SVC
from sevenfold.svm.linear import LinearSVC
from sevenfold.svm.regressor import SVR

__all__ = ["SVC", "SVR", "LinearSVC"]
