import numpy as np
import pytest
from scipy.stats import skew
from sklearn.preprocessing import StandardScaler

from sevenfold.tables import DenseEncoder

NAN = np.nan


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_numbers_are_standardised_whatever_their_unit(unit):
    X = np.random.default_rng(0).normal(5, 2, size=(30, 3))
    dense = DenseEncoder.learn(X * unit, np.zeros(3, bool)).transform(X * unit)
    np.testing.assert_allclose(dense, StandardScaler().fit_transform(X))


def test_gaps_and_common_levels_get_indicators_and_constants_go():
    train = np.array([[1, 0, 7], [3, 0, 7], [NAN, 1, 7], [NAN, 1, 7], [2, 2, 7]])
    encoder = DenseEncoder.learn(train, np.array([False, True, False]))
    assert encoder.source.tolist() == [0, 0, 1, 1]
    new = np.array([[NAN, 1, 0], [2, NAN, 0]])
    assert encoder.transform(new).tolist() == [[0, 1, 0, 1], [0, 0, 0, 0]]


def test_only_long_tails_are_bent_and_their_order_stays():
    X = np.sort(np.random.default_rng(0).normal(size=(500, 2)), axis=0)
    X[:, 1] = np.exp(X[:, 1])
    dense = DenseEncoder.learn(X, np.zeros(2, bool), unskew=True).transform(X)
    assert np.corrcoef(X[:, 0], dense[:, 0])[0, 1] == pytest.approx(1)
    assert abs(skew(dense[:, 1])) < 1 < 2 < skew(X[:, 1])
    assert (np.diff(dense[:, 1]) > 0).all()
