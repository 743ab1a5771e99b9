"""Decision trees, forests and gradient boosting on one binning, storage and traversal."""

from sevenfold.trees.boosted import GradientBoostingClassifier, GradientBoostingRegressor
from sevenfold.trees.decision_tree import DecisionTreeClassifier, DecisionTreeRegressor
from sevenfold.trees.forest import RandomForestClassifier, RandomForestRegressor
from sevenfold.trees.nodes import LeafSummary, TreeNodes
from sevenfold.trees.storage import Trees

RECORDS = (LeafSummary, Trees)

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "TreeNodes",
]
