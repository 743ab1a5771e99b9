import numpy as np
import pytest
from scipy.optimize import least_squares

from sevenfold.core.errors import InputError
from sevenfold.optim import levenberg_marquardt


def test_it_follows_rosenbrocks_valley_and_never_climbs():
    found = levenberg_marquardt(
        lambda w: [10 * (w[1] - w[0] ** 2), 1 - w[0]],
        [-1.2, 1],
        lambda w: [[-20 * w[0], 10], [-1, 0]],
    )
    np.testing.assert_allclose(found.weights, 1, atol=1e-10)
    assert found.converged
    assert (np.diff(found.costs) < 0).all()


def test_weights_of_very_different_sizes_agree_with_minpack():
    x = np.linspace(0, 2000, 50)
    y = 3e6 * np.exp(-1.5e-3 * x) + np.random.default_rng(0).normal(0, 1e4, 50)

    def residuals(w):
        return w[0] * np.exp(w[1] * x) - y

    peer = least_squares(residuals, [1e6, -1e-3], method="lm", x_scale="jac", xtol=1e-14)
    np.testing.assert_allclose(levenberg_marquardt(residuals, [1e6, -1e-3]).weights, peer.x, 1e-5)


def test_redundant_and_unused_weights_do_no_harm():
    found = levenberg_marquardt(lambda w: [w[0] + w[1] - 2], [0, 0, 7])
    np.testing.assert_allclose(found.weights, [1, 1, 7], atol=1e-6)


def test_running_out_of_steps_is_reported():
    assert not levenberg_marquardt(lambda w: np.exp(w) - 1, [5.0], max_iter=2).converged


def test_a_jacobian_of_the_wrong_shape_is_refused():
    with pytest.raises(InputError, match=r"shape \(3, 2\)"):
        levenberg_marquardt(lambda w: [w[0], w[1], 1], [1, 1], lambda w: np.ones((2, 3)))
