"""Networks: multilayer, radial, prototype and auto-associative, on one compiled training loop."""

from sevenfold.neural.descent import NetworkDescent
from sevenfold.neural.mlp_classifier import MLPClassifier
from sevenfold.neural.mlp_regressor import MLPRegressor
from sevenfold.neural.scaling import NetworkScaling

RECORDS = (NetworkDescent, NetworkScaling)
__all__ = ["MLPClassifier", "MLPRegressor"]
