"""Classification and regression by the nearest training rows."""

from sevenfold.core.search import NeighborIndex
from sevenfold.neighbors.estimators import KNeighborsClassifier, KNeighborsRegressor

RECORDS = (NeighborIndex,)

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor"]
