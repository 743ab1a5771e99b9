import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, KFold

import sevenfold
from benchmarks.ratings import movie_tweetings, ours, split
from sevenfold import CollaborativeRecommender, ContentRecommender
from sevenfold.core.errors import InputError
from sevenfold.recommend import held_out_scores, ndcg
from sevenfold.recommend.choices import fit_choices


def clubs():
    """Users who pick only among the 20 items of their own club, one of four."""
    rng = np.random.default_rng(0)
    return np.array(
        [(user, 20 * (user % 4) + item) for user in range(240) for item in rng.permutation(20)[:8]]
    )


def either(by_content, pairs, ratings, features):
    if by_content:
        return ContentRecommender().fit(pairs, ratings, features)
    return CollaborativeRecommender().fit(pairs, ratings)


def test_the_default_beats_the_tuned_peers_on_real_ratings(shared):
    train, test, wanted = split(movie_tweetings(shared / "data/ratings")[0])
    _, predictions, lists = ours(train, test, wanted.index)
    assert root_mean_squared_error(test.rating, predictions) <= 1.535
    assert ndcg(lists, wanted).mean() >= 0.127


@pytest.mark.parametrize(
    ("rank", "density", "noise", "bound"),
    [(3, 0.3, 0.3, 0.17), (12, 0.5, 0.3, 0.25), (4, 0.12, 0.1, 0.2)],
)
def test_it_finds_the_rank_and_the_missing_ratings(simulate, rank, density, noise, bound):
    data = simulate(rank=rank, density=density, noise=noise)
    model = CollaborativeRecommender().fit(data.pairs, data.ratings)
    assert model.item_factors_.shape == (150, rank)
    assert data.error(model) < bound


def test_it_finds_no_factors_in_noise(simulate):
    pairs = simulate().pairs
    noise = np.random.default_rng(1).normal(size=len(pairs))
    model = CollaborativeRecommender().fit(pairs, noise)
    assert model.item_factors_.shape[1] == 0
    assert model.predict(pairs).std() < 0.1


def test_rare_clicks_do_not_pass_for_factors(simulate):
    data = simulate(800, 400, rank=5, density=0.03, noise=1)
    model, clicks = CollaborativeRecommender(), data.ratings > 5.2
    scores = held_out_scores(model, data.pairs, clicks)["rmse"]
    assert scores["value"] < 1.01 * scores["baseline"]


@pytest.mark.parametrize(("scale", "shift"), [(20, 0), (1e-6, 0), (1, 1e9), (1e9, -5)])
def test_the_rating_scale_changes_nothing(simulate, scale, shift):
    pairs, ratings, *_ = simulate()
    plain = CollaborativeRecommender().fit(pairs, ratings)
    other = CollaborativeRecommender().fit(pairs, ratings * scale + shift)
    np.testing.assert_allclose(
        (other.predict(pairs) - shift) / scale, plain.predict(pairs), atol=0.01
    )
    assert other.recommend(0, 3) == plain.recommend(0, 3)


def test_the_attributes_add_up_to_the_prediction(simulate):
    pairs, ratings, *_ = simulate()
    model = CollaborativeRecommender().fit(pairs, ratings)
    total = model.user_factors_ @ model.item_factors_.T + model.item_biases_
    total += model.mean_ + model.user_biases_[:, None]
    predicted = model.predict([(model.users_[5], item) for item in model.items_])
    np.testing.assert_allclose(predicted, total[5].clip(ratings.min(), ratings.max()), atol=1e-5)


@pytest.mark.parametrize("by_content", [False, True])
def test_lists_follow_the_ratings_where_picks_are_random(simulate, by_content):
    data = simulate()
    model = either(by_content, data.pairs, data.ratings, data.features)
    above = data.truth - data.truth.mean(axis=1, keepdims=True)
    gained = np.mean([above[user, model.recommend(user)] for user in range(200)])
    above[tuple(data.pairs.T)] = -np.inf
    assert gained > 0.85 * np.sort(above)[:, -10:].mean()


@pytest.mark.parametrize("rated", [True, False])
@pytest.mark.parametrize("by_content", [False, True])
def test_lists_follow_the_picks_where_ratings_say_nothing(rated, by_content):
    pairs = clubs()
    ratings = np.random.default_rng(1).integers(1, 6, len(pairs)) if rated else None
    model = either(by_content, pairs, ratings, np.arange(80) % 2)
    assert all(item // 20 == user % 4 for user in range(240) for item in model.recommend(user))


def test_groups_of_identical_users_are_told_apart():
    pairs = [(user, 5 * (user % 3) + item) for user in range(30) for item in range(5)]
    model = CollaborativeRecommender().fit(pairs)
    for first in 0, 5, 10:
        model.fold_in([(100 + first, first)])
        assert sorted(model.recommend(100 + first, 4)) == list(range(first + 1, first + 5))


def test_the_chances_are_ridge_regressions_of_each_item_on_the_others():
    picks = (np.random.default_rng(0).random((80, 6)) < 0.5).astype(float)
    picks[:, 1], picks[:, 0] = np.maximum(picks[:, 1], picks[:, 2]), 1
    found = fit_choices(csr_array(picks), 6, np.random.default_rng(0))
    gram = picks.T / np.sqrt(picks.sum(axis=1)) @ picks
    values = np.linalg.eigvalsh(gram)
    penalty = (values[-1] - values[0]) * (1 / found.shares[0] - 1) - values[0]
    ridge = np.linalg.solve(gram[1:, 1:] + penalty * np.eye(5), gram[1:, 0])
    weights = found.directions[1:] @ (found.directions[0] * found.shares * found.gains[0])
    np.testing.assert_allclose(weights, ridge, atol=0.003)


def test_newcomers_get_the_general_opinion(simulate):
    data = simulate()
    model = CollaborativeRecommender().fit(data.pairs, data.ratings)
    by_item = model.predict([("new", item) for item in range(150)])
    by_user = model.predict([(user, "new") for user in range(200)])
    assert np.corrcoef(by_item, data.truth.mean(axis=0))[0, 1] > 0.95
    assert np.corrcoef(by_user, data.truth.mean(axis=1))[0, 1] > 0.95
    assert model.predict([("new", "new")])[0] == pytest.approx(data.ratings.mean(), abs=0.1)
    assert data.truth[:, model.recommend("new")].mean() > data.truth.mean() + 0.3


def test_folded_in_users_are_served_as_well_as_trained_ones(simulate):
    data = simulate()
    late = data.pairs[:, 0] >= 180
    model = CollaborativeRecommender().fit(data.pairs[~late], data.ratings[~late])
    before = model.predict([(0, 1), (999, 1)])
    with pytest.raises(InputError, match="needs them too"):
        model.fold_in(data.pairs[late])
    model.fold_in(data.pairs[late], data.ratings[late])
    trained = CollaborativeRecommender().fit(data.pairs, data.ratings)
    assert data.error(model, slice(180, None)) < 1.15 * data.error(trained, slice(180, None))
    np.testing.assert_array_equal(model.predict([(0, 1), (999, 1)]), before)


def test_folding_in_adds_to_a_history_and_replaces_a_rating():
    model = CollaborativeRecommender().fit(clubs())
    model.fold_in([("Di", 40), ("Di", 41), ("Di", "unseen")], [1, 1, 1])
    model.fold_in([("Di", 41), ("Di", 42)], [0, 1])
    assert model.ratings_.values[-3:].tolist() == [1, 0, 1]
    assert set(model.recommend("Di", 17)) == set(range(43, 60))
    assert model.fold_in([("Ed", "unseen")]).recommend("Ed") == model.recommend("nobody")


@pytest.mark.parametrize(
    "rename",
    [
        str,
        float,
        lambda code: 2**62 + code,
        lambda code: 10**30 + code,
        lambda code: (code, "x"),
        lambda code: code if code % 2 else str(code + 1),
        lambda code: pd.Timestamp(2000 + code, 1, 1),
    ],
)
def test_ids_of_any_type_give_the_same_model(simulate, rename, tmp_path):
    pairs, ratings, *_ = simulate(30, 20)
    renamed = pd.DataFrame([[rename(code) for code in pair] for pair in pairs.tolist()])
    sevenfold.save(CollaborativeRecommender().fit(renamed, ratings), tmp_path / "model")
    model, plain = (
        sevenfold.load(tmp_path / "model"),
        CollaborativeRecommender().fit(pairs, ratings),
    )
    np.testing.assert_array_equal(model.predict(renamed), plain.predict(pairs))
    assert model.recommend(rename(3)) == [rename(item) for item in plain.recommend(3)]


def test_frames_are_read_by_name_and_numbers_may_come_as_text(simulate):
    pairs, ratings, *_ = simulate(30, 20)
    frame = pd.DataFrame(pairs, columns=["who", "what"])
    model = CollaborativeRecommender().fit(frame.astype("category"), ratings)
    for same in (
        frame[["what", "who"]],
        pl.from_dict(frame.to_dict("list")),
        pairs.astype(str),
        1.0 * pairs,
    ):
        np.testing.assert_array_equal(model.predict(same), model.predict(pairs))


def test_a_repeated_pair_counts_once_with_its_mean(simulate):
    pairs, ratings, *_ = simulate(30, 20)
    twice = CollaborativeRecommender().fit(
        np.vstack([pairs, pairs]), np.r_[ratings - 1, ratings + 1]
    )
    once = CollaborativeRecommender().fit(pairs, ratings)
    np.testing.assert_allclose(twice.predict(pairs), once.predict(pairs), atol=1e-3)


def test_the_thread_count_changes_nothing(simulate):
    pairs, ratings, *_ = simulate(400, 300)
    one, two = (CollaborativeRecommender(n_jobs=n).fit(pairs, ratings) for n in (1, 2))
    np.testing.assert_array_equal(one.predict(pairs), two.predict(pairs))
    np.testing.assert_array_equal(one.choices_.directions, two.choices_.directions)


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(*[st.integers(0, 5)] * 3), min_size=1, max_size=30))
def test_any_small_table_gives_ratings_in_range_and_complete_lists(rows):
    rows = np.array(rows)
    model = CollaborativeRecommender().fit(rows[:, :2], rows[:, 2])
    predicted = model.predict(np.argwhere(np.ones((7, 7))))
    assert ((rows[:, 2].min() <= predicted) & (predicted <= rows[:, 2].max())).all()
    for user in range(7):
        unrated = set(rows[:, 1]) - set(rows[rows[:, 0] == user, 1])
        assert sorted(model.recommend(user, 99)) == sorted(unrated)


@pytest.mark.parametrize(
    ("pairs", "ratings", "cause"),
    [
        ([(1, 2, 3)], [1], "two columns"),
        ([(1, 2), (None, 3)], [1, 2], "user is missing in row 1"),
        ([(1, 2), (2, 3)], [1, np.nan], "rating in row 1"),
        ([(1, 2), (2, 3)], [1], "2 pairs but 1"),
        ([(1, 2)], ["good"], "must be numbers"),
        (np.empty((0, 2)), [], "no ratings"),
    ],
)
def test_bad_input_is_named(pairs, ratings, cause):
    with pytest.raises(InputError, match=cause):
        CollaborativeRecommender().fit(pairs, ratings)


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        CollaborativeRecommender().recommend(1)


def test_it_works_in_a_grid_search(simulate):
    pairs, ratings, *_ = simulate()
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(CollaborativeRecommender(), {"n_factors": [0, 5]}, cv=folds)
    assert search.fit(pairs, ratings).best_params_ == {"n_factors": 5}


def test_ndcg_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    scores, relevant = rng.random((20, 30)), rng.random((20, 30)) < 0.3
    found = ndcg(np.argsort(-scores), [set(np.flatnonzero(row)) for row in relevant])
    assert found.mean() == pytest.approx(ndcg_score(relevant, scores, k=10))


def test_held_out_scores_are_not_flattered_by_repeated_rows(simulate):
    pairs = simulate().pairs
    noise = np.random.default_rng(1).normal(size=len(pairs))
    scores = held_out_scores(CollaborativeRecommender(), np.tile(pairs, (3, 1)), np.tile(noise, 3))
    assert scores["ratings"] == round(len(pairs) / 5)
    assert scores["rmse"]["low"] < scores["rmse"]["baseline"] < scores["rmse"]["high"]
    assert scores["ndcg"]["value"] == pytest.approx(scores["ndcg"]["baseline"], abs=0.03)
