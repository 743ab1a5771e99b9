"""Cooperation of models: rules that combine the answers of several into one."""

from sevenfold.fusion.calibration import Calibration
from sevenfold.fusion.clusterwise import ClusterwiseRegressor
from sevenfold.fusion.combiners import KnowledgeSpace
from sevenfold.fusion.estimators import FusionClassifier, FusionRegressor
from sevenfold.fusion.gating import Gate

RECORDS = (Calibration, Gate, KnowledgeSpace)

__all__ = ["ClusterwiseRegressor", "FusionClassifier", "FusionRegressor"]
