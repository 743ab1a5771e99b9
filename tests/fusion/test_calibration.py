import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import softmax

from sevenfold.fusion.calibration import Calibration
from sevenfold.fusion.weights import convex_weights


@pytest.mark.parametrize("offsets", [(0, 0, 0), (0, -1, -5)])
def test_distorted_scores_give_back_the_true_probabilities(offsets):
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_t(3, size=(3, 5_000)) + np.array(offsets)[:, None]
    true = softmax(logits, axis=0)
    truth = (rng.random(5_000) > true.cumsum(axis=0)).sum(axis=0)
    scores = np.stack([logits * 40 + [[3], [90], [-7]], logits / 300])
    probabilities = Calibration.learn(scores, truth).probabilities(scores)
    assert np.abs(probabilities - true).mean(axis=(1, 2)).max() < 0.015


def test_a_constant_or_backward_model_gives_the_class_shares():
    truth = (np.arange(400) < 100).astype(int)
    scores = np.stack([np.ones((2, 400)), np.eye(2)[1 - truth].T])
    probabilities = Calibration.learn(scores, truth).probabilities(scores)
    np.testing.assert_allclose(probabilities[:, 1], 0.25, atol=0.02)


@given(st.integers(0, 1000))
def test_weights_reach_the_minimum_on_the_simplex(seed):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(4, 4)) @ rng.normal(size=(4, 50)) + rng.normal(size=50)

    def loss(weights):
        return np.mean((weights @ residuals) ** 2)

    simplex = {"bounds": [(0, 1)] * 4, "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1}}
    weights = convex_weights(residuals)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    assert loss(weights) <= minimize(loss, np.full(4, 0.25), **simplex).fun + 1e-5
