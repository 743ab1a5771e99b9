"""What holds for every public estimator."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import sevenfold
from tests.catalogue import NAMES, answers, fitted, small


def expected_failures(estimator):
    """Only checks that scikit-learn's own class of the same name fails too."""
    if type(estimator).__name__.startswith(("KMeans", "RandomForest", "SVC", "SVR")):
        return {
            "check_sample_weight_equivalence_on_dense_data": "random starts or solver tolerance"
        }
    return {}


@parametrize_with_checks([small(name) for name in NAMES], expected_failed_checks=expected_failures)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_a_loaded_model_answers_identically(name, tmp_path):
    model, X = fitted(name)
    sevenfold.save(model, tmp_path / "first")
    loaded = sevenfold.load(tmp_path / "first")
    assert type(loaded) is type(model)
    for method, expected in answers(model, X).items():
        np.testing.assert_array_equal(getattr(loaded, method)(X), expected, strict=True)
    sevenfold.save(loaded, tmp_path / "second")
    np.testing.assert_equal(answers(sevenfold.load(tmp_path / "second"), X), answers(model, X))


@pytest.mark.parametrize("name", NAMES)
def test_an_unfitted_estimator_keeps_its_parameters(name, tmp_path):
    sevenfold.save(small(name), tmp_path / "model")
    assert repr(sevenfold.load(tmp_path / "model")) == repr(small(name))
