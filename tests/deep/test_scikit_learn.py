"""The generic checks. They bring only tables, so a row stands for a sequence or an image."""

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.utils.estimator_checks import estimator_checks_generator, parametrize_with_checks

from sevenfold import deep

# These ask for a fixed number of columns, or for scikit-learn's own words about a table.
ONLY_FOR_TABLES = {
    "check_dtype_object",
    "check_estimators_empty_data_messages",
    "check_fit2d_predict1d",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
}


class RowsAsSequences:
    takes_tables = True


class RowsAsImages:
    takes_tables = True

    def fit(self, X, y):
        return super().fit(as_images(X), y)

    def _outputs(self, X):
        return super()._outputs(as_images(X))


def as_images(X):
    return X if issparse(X) else np.asarray(X)[:, None]


class ConvNetClassifier(RowsAsImages, deep.ConvNetClassifier): ...


class RecurrentClassifier(RowsAsSequences, deep.RecurrentClassifier): ...


class RecurrentRegressor(RowsAsSequences, deep.RecurrentRegressor): ...


@parametrize_with_checks([deep.GAN(2, width=1, epochs=1)])
def test_a_gan_on_tables_passes_every_check(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("model", "unsuited"),
    [
        (ConvNetClassifier((8,), epochs=4, learning_rate=0.05), set()),
        # The training checks want a shorter row refused, and a table's columns learnt as steps.
        (RecurrentClassifier(8, epochs=4, learning_rate=0.05), {"check_classifiers_train"}),
        (RecurrentRegressor(8, epochs=4, learning_rate=0.05), {"check_regressors_train"}),
    ],
)
def test_the_others_pass_every_check_that_applies(model, unsuited):
    for estimator, check in estimator_checks_generator(model):
        if check.func.__name__ not in ONLY_FOR_TABLES | unsuited:
            check(estimator)
