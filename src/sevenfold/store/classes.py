"""The fixed table of classes that a model file may name."""

import sys
from functools import cache
from importlib import import_module

from sklearn.base import BaseEstimator

import sevenfold

PACKAGES = sorted(
    f"sevenfold.{name}" for name in {*sevenfold.PACKAGE_OF.values(), "core", "deep", "optim"}
)


def records_of(package: str) -> tuple[type, ...]:
    """The classes, other than public estimators, that a package keeps in fitted state."""
    return getattr(import_module(package), "RECORDS", ())


@cache
def class_named(name: str) -> type | None:
    """The public estimator or listed record of this name, whichever module holds it today."""
    if name in sevenfold.PACKAGE_OF:
        public = getattr(sevenfold, name)
        if isinstance(public, type) and issubclass(public, BaseEstimator):
            return public
    # An estimator's import has already brought in the packages of its records.
    for package in sorted(PACKAGES, key=lambda package: package not in sys.modules):
        for record in records_of(package):
            if record.__name__ == name:
                return record
    return None
