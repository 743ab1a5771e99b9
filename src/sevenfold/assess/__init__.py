"""How good a model is, really: error estimates, learning curves and the price of choosing."""

from sevenfold.assess.error import ErrorEstimate, estimate_error
from sevenfold.assess.estimate import Estimate
from sevenfold.assess.learning import LearningCurve, learning_curve
from sevenfold.assess.selection import SelectionCurves, selection_curves

__all__ = [
    "ErrorEstimate",
    "Estimate",
    "LearningCurve",
    "SelectionCurves",
    "estimate_error",
    "learning_curve",
    "selection_curves",
]

RECORDS = (Estimate,)
