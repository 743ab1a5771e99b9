import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge
from sklearn.metrics import root_mean_squared_error

from benchmarks.ratings import movie_tweetings, ours, split
from sevenfold import ContentRecommender
from sevenfold.core.errors import InputError
from sevenfold.recommend import ndcg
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
    assert model.predict([("new", "new")])[0] == pytest.approx(data.ratings[old].mean(), abs=0.02)


def test_biases_make_up_for_a_feature_that_is_missing(simulate):
    data = simulate()
    quality = np.random.default_rng(1).normal(size=150)
    ratings = data.ratings + quality[data.pairs[:, 1]]
    model = ContentRecommender().fit(data.pairs, ratings, data.features)
    assert data._replace(truth=data.truth + quality).error(model) < 0.25
    linear = model.intercept_[3] + model.item_features_ @ model.coef_[3]
    predicted = model.predict([(model.users_[3], item) for item in model.items_])
    np.testing.assert_allclose(predicted, linear + model.item_biases_)


def test_the_default_beats_the_tuned_peers_on_real_ratings(shared):
    table, features = movie_tweetings(shared / "data/ratings")
    train, test, wanted = split(table)
    _, predictions, lists = ours(train, test, wanted.index, features)
    assert root_mean_squared_error(test.rating, predictions) <= 1.535
    assert ndcg(lists, wanted).mean() >= 0.127


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=1, max_size=20))
def test_any_small_table_gives_finite_ratings_and_complete_lists(rows):
    rows = np.array(rows)
    model = ContentRecommender().fit(rows[:, :2], rows[:, 2], FILMS)
    assert np.isfinite(model.predict(np.argwhere(np.ones((6, 6))))).all()
    for user in range(6):
        assert set(model.recommend(user)) == set(range(5)) - set(rows[rows[:, 0] == user, 1])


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
