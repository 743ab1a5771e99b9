import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

from sevenfold import ContentRecommender
from sevenfold.core.errors import InputError
from sevenfold.recommend.algebra import regress_rows

FILMS = [(0.9, 0), (1, 0.01), (0.99, 0), (0.1, 1), (0, 0.9)]
RATINGS = {"Ana": [5, 5, None, 0, 0], "Ivan": [5, None, 4, 0, 0], "Eva": [0, None, 0, 5, 5]}


@pytest.fixture(scope="module")
def textbook():
    ratings = pd.DataFrame(RATINGS).T.stack().dropna()
    return ContentRecommender(alpha=0).fit(ratings.index.to_frame(), ratings, FILMS)


def test_the_textbook_coefficients_and_predictions(textbook):
    expected = [
        [2.947559, 2.175005, -3.214788],
        [4.456947, 0.032616, -4.680365],
        [2.108611, -2.228745, 3.158295],
    ]
    np.testing.assert_allclose(np.c_[textbook.intercept_, textbook.coef_], expected, atol=1e-5)
    predicted = textbook.predict([("Ana", 2), ("Ivan", 1), ("Eva", 1)])
    np.testing.assert_allclose(predicted, [5.100814, 4.442759, -0.088552], atol=1e-5)
    assert textbook.recommend("Ana") == [2]


def test_the_textbook_features_of_a_new_film(textbook):
    ratings = {"Ivan": 5, "Eva": 0}
    np.testing.assert_allclose(textbook.infer_features(ratings), [0.789474, -0.110526], atol=1e-5)
    np.testing.assert_allclose(textbook.infer_features(ratings, (0, 1)), [0.94946, 0], atol=1e-5)
    with pytest.raises(InputError, match="'Zoe' has no ratings"):
        textbook.infer_features({"Ana": 1, "Zoe": 2})


def test_short_and_long_rows_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    design, values = rng.normal(size=(12, 5)), np.tril(rng.normal(size=(12, 12)))
    weights = regress_rows(csr_array(values), design, np.full(5, 2.0))
    for row, found in enumerate(weights):
        peer = Ridge(2.0, fit_intercept=False).fit(design[: row + 1], values[row, : row + 1])
        np.testing.assert_allclose(found, peer.coef_)


def test_learnt_penalties_match_the_best_fixed_one_and_ignore_idle_features(simulate):
    data = simulate(n_users=400, density=0.06, noise=0.7)
    idle = np.random.default_rng(1).normal(size=(150, 8))
    features = np.c_[data.features * [1e4, 1, 1e-4] + 1e5, idle, np.ones(150)]
    errors = [
        data.error(ContentRecommender(alpha).fit(data.pairs, data.ratings, features))
        for alpha in ("auto", 0, 1, 3, 10)
    ]
    assert errors[0] < 0.8 * min(errors[1:])


def test_it_recommends_items_that_nobody_has_rated(simulate):
    data = simulate()
    old = data.pairs[:, 1] < 100
    model = ContentRecommender().fit(
        data.pairs[old], data.ratings[old], pd.DataFrame(data.features)
    )
    assert data.error(model) < 0.15
    assert any(item >= 100 for item in model.recommend(0))
    assert model.predict([("new", "new")])[0] == pytest.approx(data.ratings[old].mean())


@pytest.mark.parametrize(
    ("features", "cause"),
    [
        ({"a": [1]}, "no row for the rated item 'b'"),
        ({"a": [1], "b": [np.nan]}, "gap or infinity for 'b'"),
        ({"a": ["drama"], "b": ["comedy"]}, "row of numbers"),
        (pd.DataFrame([1, 2, 3], list("abb")), "more than one row for the item 'b'"),
        ({}, "empty"),
    ],
)
def test_bad_features_are_named(features, cause):
    with pytest.raises(InputError, match=cause):
        ContentRecommender().fit([(1, "a"), (1, "b")], [1, 2], features)
