"""Each update rule against its formula, written out step by step."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sevenfold.core.errors import InputError
from sevenfold.optim import RULES, make_rule, new_state, update

RATE, BETA_1, BETA_2, EPSILON = 0.05, 0.8, 0.95, 1e-6
START = np.linspace(-2, 3, 37)


def slope(w):
    return np.linspace(0.5, 3, 37) * w + np.sin(3 * w)


def by_formula(name, n_steps):
    w = START.copy()
    m = v = u = np.zeros_like(w)
    for t in range(1, n_steps + 1):
        g = slope(w)
        if name == "sgd":
            w = w - RATE * g
        elif name == "momentum":
            m = BETA_1 * m + RATE * g
            w = w - m
        elif name == "nesterov":
            m = BETA_1 * m + RATE * slope(w - BETA_1 * m)
            w = w - m
        elif name == "adagrad":
            v = v + g**2
            w = w - RATE * g / (np.sqrt(v) + EPSILON)
        elif name == "rmsprop":
            v = BETA_2 * v + (1 - BETA_2) * g**2
            w = w - RATE * g / (np.sqrt(v) + EPSILON)
        elif name == "adadelta":
            v = BETA_2 * v + (1 - BETA_2) * g**2
            move = np.sqrt(u + EPSILON) / np.sqrt(v + EPSILON) * g
            u = BETA_2 * u + (1 - BETA_2) * move**2
            w = w - RATE * move
        else:
            m = BETA_1 * m + (1 - BETA_1) * g
            v = BETA_2 * v + (1 - BETA_2) * g**2
            m_hat, root = m / (1 - BETA_1**t), np.sqrt(v / (1 - BETA_2**t))
            if name == "adamax":
                root = u = np.maximum(BETA_2 * u, np.abs(g))
            elif name == "nadam":
                m_hat = BETA_1 * m_hat + (1 - BETA_1) * g / (1 - BETA_1**t)
            elif name == "amsgrad":
                u = np.maximum(u, v)
                root = np.sqrt(u / (1 - BETA_2**t))
            w = w - RATE * m_hat / (root + EPSILON)
    # Nesterov's rule reports the point at which it will take the next gradient.
    return w - BETA_1 * m if name == "nesterov" else w


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-4)])
@pytest.mark.parametrize("name", RULES)
def test_steps_equal_the_formula(name, dtype, tolerance):
    rule = make_rule(name, momentum=BETA_1, square_decay=BETA_2, epsilon=EPSILON)
    weights = START.astype(dtype)
    state = new_state(weights)
    for step in range(1, 31):
        update(rule, weights, slope(weights).astype(dtype), state, step, RATE)
        assert_allclose(weights, by_formula(name, step), atol=tolerance)


@pytest.mark.parametrize("name", RULES)
def test_an_idle_weight_leaves_no_subnormal_numbers(name):
    rule = make_rule(name, momentum=0.5, square_decay=0.5)
    weights = np.zeros(3, np.float32)
    state = new_state(weights)
    for step in range(1, 170):
        update(rule, weights, np.full(3, step == 1, np.float32), state, step, 0.1)
        assert ((state == 0) | (np.abs(state) >= np.finfo(np.float32).tiny)).all()


@pytest.mark.parametrize("settings", [{"name": "adamw"}, {"name": "adam", "momentum": 1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError, match="must be"):
        make_rule(**settings)
