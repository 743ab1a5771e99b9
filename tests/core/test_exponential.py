import numpy as np
import pytest
from numpy.testing import assert_allclose

from sevenfold.core.exponential import exp_of_minus, expm1_of_minus
from sevenfold.core.jit import reduction


@reduction
def both(values):
    results = np.empty((2, len(values)), values.dtype)
    for i in range(len(values)):
        results[0, i], results[1, i] = exp_of_minus(values[i]), expm1_of_minus(values[i])
    return results


@pytest.mark.parametrize(
    ("dtype", "digits", "floor"), [(np.float32, 5e-6, 1e-12), (np.float64, 2e-13, 1e-150)]
)
def test_the_exponential_agrees_with_numpy_over_the_whole_range(dtype, digits, floor):
    values = np.r_[0, np.geomspace(1e-20, 1e30, 5000), np.inf].astype(dtype)
    plain, less_one = both(values)
    assert_allclose(plain, np.exp(-values.astype(float)), digits, floor)
    assert_allclose(less_one, np.expm1(-values.astype(float)), digits)
    assert (plain[0], plain[-1]) == (1, 0)
