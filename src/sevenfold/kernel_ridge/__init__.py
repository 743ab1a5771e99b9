"""Kernel ridge regression and classification, exact or of low rank."""

from sevenfold.core.distances import Kernel
from sevenfold.kernel_ridge.estimators import KernelRidge, KernelRidgeClassifier

RECORDS = (Kernel,)

__all__ = ["KernelRidge", "KernelRidgeClassifier"]
