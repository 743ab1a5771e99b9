"""Networks: multilayer, radial, prototype and auto-associative, on one compiled training loop."""

from sevenfold.neural.autoencoder import Autoencoder
from sevenfold.neural.conversion import linear_to_network, tree_to_network
from sevenfold.neural.descent import NetworkDescent
from sevenfold.neural.lvq import LVQClassifier
from sevenfold.neural.mlp_classifier import MLPClassifier
from sevenfold.neural.mlp_regressor import MLPRegressor
from sevenfold.neural.rbf import RBFClassifier, RBFRegressor
from sevenfold.neural.scaling import NetworkScaling

RECORDS = (NetworkDescent, NetworkScaling)
__all__ = [
    "Autoencoder",
    "LVQClassifier",
    "MLPClassifier",
    "MLPRegressor",
    "RBFClassifier",
    "RBFRegressor",
    "linear_to_network",
    "tree_to_network",
]
