import numpy as np
from sklearn.linear_model import Ridge as PeerRidge

from sevenfold import Ridge
from sevenfold.core.paths import predict_path
from tests.support import curve


def test_a_foreign_estimator_gets_the_same_path_by_refitting():
    X, y = curve()
    grid = [
        {"alpha": 30.0, "fit_intercept": False},
        {"alpha": 0.1},
        {"alpha": 3.0, "fit_intercept": False},
        {},
    ]
    ours, theirs = (predict_path(model, X, y, X[:5], grid) for model in (Ridge(), PeerRidge()))
    np.testing.assert_allclose(ours, theirs, atol=1e-8)
