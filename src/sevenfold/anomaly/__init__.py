"""Rows that are unlike the others, and the columns that make them so."""

from sevenfold.anomaly.bulk import Bulk
from sevenfold.anomaly.gaussian import GaussianAnomalyDetector
from sevenfold.anomaly.residuals import ResidualMonitor

__all__ = ["GaussianAnomalyDetector", "ResidualMonitor"]

RECORDS = (Bulk,)
