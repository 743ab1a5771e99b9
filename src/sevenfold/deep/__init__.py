"""Networks for images and sequences, on PyTorch (the extra `deep`).

The estimators keep their weights as NumPy arrays, and import PyTorch only to train or to answer.
"""

from sevenfold.deep.arrays import Standardiser
from sevenfold.deep.backbone import Backbone
from sevenfold.deep.convolutional import ConvNetClassifier
from sevenfold.deep.gan import GAN
from sevenfold.deep.recurrent import RecurrentClassifier, RecurrentRegressor
from sevenfold.deep.transfer import TransferClassifier

RECORDS = (
    GAN,
    Backbone,
    ConvNetClassifier,
    RecurrentClassifier,
    RecurrentRegressor,
    Standardiser,
    TransferClassifier,
)

__all__ = [
    "GAN",
    "ConvNetClassifier",
    "RecurrentClassifier",
    "RecurrentRegressor",
    "TransferClassifier",
]
