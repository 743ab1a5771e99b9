import numpy as np
import pytest
from sklearn.utils import compute_class_weight

from sevenfold.core.errors import InputError
from sevenfold.core.weights import class_weights

CLASSES, CODES = np.array(["a", "b", "c"]), np.array([0, 0, 0, 1, 2, 2])


@pytest.mark.parametrize("class_weight", [None, "balanced", {"b": 4}])
def test_factors_match_scikit_learn(class_weight):
    weights = np.arange(1.0, 7.0)
    expected = compute_class_weight(
        class_weight, classes=CLASSES, y=CLASSES[CODES], sample_weight=weights
    )
    np.testing.assert_allclose(class_weights(class_weight, CLASSES, CODES, weights), expected)


@pytest.mark.parametrize("class_weight", ["even", {"B": 2}, {"a": -1}, dict.fromkeys("abc", 0)])
def test_bad_class_weight_is_refused(class_weight):
    with pytest.raises(InputError, match="class_weight"):
        class_weights(class_weight, CLASSES, CODES)
