"""Fewer columns: projections, and the search for a subset that is enough."""

from sevenfold.features.foley_sammon import FoleySammon
from sevenfold.features.pca import PCA
from sevenfold.features.selector import FeatureSelector
from sevenfold.features.sizes import SizeCurve

__all__ = ["PCA", "FeatureSelector", "FoleySammon", "SizeCurve"]

RECORDS = (SizeCurve,)
