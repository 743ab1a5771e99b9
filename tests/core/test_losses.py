import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose
from scipy import special

from sevenfold.core import losses

tables = arrays(float, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-1e4, 1e4))


@given(tables)
def test_each_function_agrees_with_scipy(scores):
    assert_allclose(losses.sigmoid(scores), special.expit(scores), atol=1e-300)
    assert_allclose(losses.softplus(scores), -special.log_expit(-scores), atol=1e-300)
    assert_allclose(losses.softmax(scores), special.softmax(scores, axis=1), atol=1e-300)
    assert_allclose(losses.log_sum_exp(scores), special.logsumexp(scores, axis=1), atol=1e-12)


def test_infinite_scores_give_probabilities():
    scores = np.array([[0.0, -np.inf], [np.inf, 0.0], [-np.inf, -np.inf]])
    assert_allclose(losses.softmax(scores), [[1, 0], [1, 0], [0.5, 0.5]])


def test_an_unlikely_class_keeps_its_small_probability():
    assert_allclose(losses.class_probabilities(np.array([50.0])), [[np.exp(-50), 1]])
    assert_allclose(losses.logistic(-50.0), np.exp(-50))
