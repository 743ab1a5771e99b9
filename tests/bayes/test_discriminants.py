import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import discriminant_analysis as peer
from sklearn import neighbors
from sklearn.base import clone
from sklearn.datasets import load_digits

from sevenfold.bayes import LinearDiscriminantAnalysis as Fisher
from sevenfold.bayes import NearestCentroid
from sevenfold.bayes import QuadraticDiscriminantAnalysis as Quadratic
from sevenfold.core.errors import InputError
from tests.support import angle, assert_path_contract, blobs

MODELS = [
    NearestCentroid(),
    NearestCentroid(priors="empirical"),
    NearestCentroid(shrink_threshold=0.5),
    Fisher(),
    Fisher(shrinkage=0.3, priors="uniform"),
    Fisher(shrinkage="auto"),
    Quadratic(),
    Quadratic(pooling=0.5),
    Quadratic(pooling=0.3, shrinkage=0.2),
    Quadratic(reg_param=0.1),
    Quadratic(shrinkage="auto"),
]


def correlated(n_rows=90, n_features=4, n_classes=3, seed=0):
    X, y = blobs(n_rows + 10, n_features, n_classes, distance=1.5, seed=seed)
    keep = np.argsort(y, kind="stable")[10:]  # makes the classes unequal
    mixing = np.random.default_rng(seed).normal(size=(n_features, n_features))
    return X[np.sort(keep)] @ mixing, y[np.sort(keep)]


def redundant():
    X, y = correlated(50)
    rare = np.arange(50) == 7
    return np.column_stack([X, np.full(50, 0.1), X[:, 0] - X[:, 1], rare]), y


def one_row_class():
    X, y = correlated(50)
    return X, np.where(np.arange(50) == 3, 7, y)


def separating_column():
    X, y = correlated(50)
    return np.column_stack([X, y == 0]), y


TABLES = {
    "tall": correlated(60),
    "two classes": correlated(40, 6, 2),
    "wide": correlated(30, 50),
    "square": correlated(30, 27),
    "redundant": redundant(),
    "one-row class": one_row_class(),
    "separating column": separating_column(),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Fisher(), peer.LinearDiscriminantAnalysis()),
        (Fisher(shrinkage=0.4), peer.LinearDiscriminantAnalysis("lsqr", shrinkage=0.4)),
        (Quadratic(), peer.QuadraticDiscriminantAnalysis()),
        (Quadratic(reg_param=0.2), peer.QuadraticDiscriminantAnalysis(reg_param=0.2)),
        (
            Quadratic(shrinkage=0.3),
            peer.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.3),
        ),
    ],
)
def test_matches_scikit_learn(ours, theirs, n_classes):
    X, y = correlated(n_classes=n_classes)
    ours, theirs = clone(ours).fit(X, y), clone(theirs).set_params(store_covariance=True).fit(X, y)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(np.exp(ours.predict_log_proba(X)), theirs.predict_proba(X), atol=1e-9)
    assert_allclose(ours.covariance_, theirs.covariance_, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_coefficients_and_components_match_scikit_learn(n_classes):
    X, y = correlated(n_classes=n_classes)
    priors = np.arange(1, n_classes + 1) / np.arange(1, n_classes + 1).sum()
    ours = Fisher(priors=priors).fit(X, y)
    theirs = peer.LinearDiscriminantAnalysis(priors=priors).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.intercept_, theirs.intercept_)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)
    assert_allclose(np.abs(ours.transform(X)), np.abs(theirs.transform(X)))


@pytest.mark.parametrize("settings", [{}, {"shrink_threshold": 0.7}, {"metric": "manhattan"}])
def test_centroids_match_scikit_learn(settings):
    X, y = correlated()
    ours = NearestCentroid(**settings).fit(X, y)
    theirs = neighbors.NearestCentroid(**settings).fit(X, y)
    assert_allclose(ours.centroids_, theirs.centroids_)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_shrinkage_and_pooling_end_at_the_simpler_rules():
    X, y = correlated()
    euclidean = NearestCentroid(priors="empirical").fit(X, y).predict_proba(X)
    assert_allclose(Fisher(shrinkage=1).fit(X, y).predict_proba(X), euclidean)
    assert_allclose(Quadratic(pooling=1, shrinkage=1).fit(X, y).predict_proba(X), euclidean)
    fisher = Fisher().fit(X, y).predict_proba(X)
    assert_allclose(Quadratic(pooling=1).fit(X, y).predict_proba(X), fisher)


def test_more_features_than_rows_give_the_minimum_norm_fit():
    X, y = correlated(20, 50, 2)
    model = Fisher().fit(X, y)
    least_norm = np.linalg.lstsq(X - X.mean(axis=0), y - y.mean())[0]
    assert angle(model.coef_[0], least_norm) < 1e-3
    midpoint = model.means_.mean(axis=0)
    assert model.intercept_[0] == pytest.approx(-model.coef_[0] @ midpoint)


def test_wide_shrinkage_equals_the_formula_on_full_matrices():
    X, y = TABLES["wide"]
    new = correlated(20, 50, seed=1)[0]
    theirs = peer.LinearDiscriminantAnalysis("lsqr", shrinkage=0.2).fit(X, y)
    ours = Fisher(shrinkage=0.2).fit(X, y)
    assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-9)
    theirs = peer.QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.2).fit(X, y)
    ours = Quadratic(shrinkage=0.2).fit(X, y)
    assert_allclose(ours.predict_log_proba(new / 3), theirs.predict_log_proba(new / 3), atol=1e-7)


@pytest.mark.parametrize("model", [Fisher(), Fisher(shrinkage="auto"), Quadratic()], ids=repr)
def test_units_and_offsets_change_nothing(model):
    X, y = correlated()
    moved = X * [1e-9, 1, 1e9, 1] + [0, 1e8, 0, 0]
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(moved, y).predict_proba(moved), expected, atol=1e-5)


@pytest.mark.parametrize("model", [Fisher(), Quadratic()], ids=repr)
def test_constant_and_redundant_columns_change_nothing(model):
    X, y = correlated()
    padded = np.column_stack([X, np.full(len(X), 0.1), X[:, 0] - X[:, 1]])
    expected = clone(model).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(padded, y).predict_proba(padded), expected, atol=1e-8)


@pytest.mark.parametrize("model", [Fisher(), Fisher(shrinkage="auto"), Quadratic()], ids=repr)
def test_a_column_that_varies_only_between_classes_is_used(model):
    X, y = blobs(n_classes=2, distance=0)
    X = np.column_stack([X * 1000, y])
    assert clone(model).fit(X[:80], y[:80]).score(X[80:], y[80:]) == 1


def test_singular_class_covariances_still_classify_well():
    X, y = load_digits(return_X_y=True)
    assert Quadratic().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.95
    X, y = blobs(400, 200, distance=5)
    assert Quadratic().fit(X[:40], y[:40]).score(X[40:], y[40:]) > 0.9


def test_auto_shrinkage_beats_fisher_on_few_rows():
    X, y = blobs(1000, 40, 2)
    plain, auto = (Fisher(shrinkage=s).fit(X[:50], y[:50]) for s in (None, "auto"))
    assert auto.score(X[50:], y[50:]) > plain.score(X[50:], y[50:]) + 0.05
    assert Fisher(shrinkage="auto").fit(*correlated(3000)).shrinkage_ < 0.02


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("model", [*MODELS, NearestCentroid("manhattan")], ids=repr)
def test_left_out_equals_the_loop(model, table):
    X, y = TABLES[table]
    others = ~np.eye(len(y), dtype=bool)
    loop = [clone(model).fit(X[rest], y[rest]).predict(X[~rest])[0] for rest in others]
    assert_array_equal(model.predict_left_out(X, y), loop)
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("table", ["tall", "wide"])
@pytest.mark.parametrize("model", [MODELS[0], MODELS[3], MODELS[4], MODELS[8]], ids=repr)
def test_left_out_needs_no_refit(model, table, monkeypatch):
    monkeypatch.delattr(type(model), "_solve")
    X, y = TABLES[table]
    assert len(model.predict_left_out(X, y)) == len(y)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_chunks_give_the_model_of_all_rows(model, table):
    X, y = TABLES[table]
    streamed = clone(model)
    for rows in np.array_split(np.argsort(y), 7):  # so that the first chunk has one class
        streamed.partial_fit(X[rows], y[rows], classes=np.unique(y))
        assert np.isfinite(streamed.predict_proba(X)).all()
    new = (X + X[::-1] * 0.3) / 1.3
    assert_allclose(
        streamed.predict_proba(new), clone(model).fit(X, y).predict_proba(new), atol=1e-5
    )


@pytest.mark.parametrize("table", ["tall", "two classes", "wide", "redundant"])
def test_paths(table):
    data = TABLES[table]
    amounts = [0.5, None, 0.01, "auto", 1.0]
    assert_path_contract(Fisher(), [{"shrinkage": amount} for amount in amounts], data)
    grid = [{"pooling": pooling, "shrinkage": s} for s in amounts for pooling in (0, 0.5, 1)]
    assert_path_contract(Quadratic(), [*grid, {"reg_param": 0.1}], data)
    grid = [{"shrink_threshold": 1.0}, {}, {"metric": "manhattan"}]
    assert_path_contract(NearestCentroid(), grid, data)


@given(st.integers(2, 12), st.integers(1, 8), st.integers(1, 3), st.integers(0, 1000))
def test_any_small_table_gives_probabilities(n_rows, n_features, n_values, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(n_values, size=(n_rows, n_features)) * 0.1
    y = np.r_[0, 1, rng.integers(3, size=n_rows - 2)]
    for model in MODELS:
        probabilities = clone(model).fit(X, y).predict_proba(rng.normal(size=(5, n_features)))
        assert_allclose(probabilities.sum(axis=1), 1)
        assert set(model.predict_left_out(X, y)) <= set(y)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (Fisher(shrinkage=2), "shrinkage"),
        (Fisher(shrinkage="much"), "shrinkage"),
        (Fisher(priors=[0.5, 0.5]), "priors must be 3"),
        (Fisher(priors=[1, 1, -1]), "non-negative"),
        (Fisher(n_components=3), "n_components"),
        (Quadratic(pooling=-1), "pooling"),
        (NearestCentroid("manhattan", shrink_threshold=1), "shrink_threshold"),
    ],
)
def test_bad_parameters_are_named(model, cause):
    with pytest.raises(InputError, match=cause):
        model.fit(*blobs())


def test_bad_data_is_named():
    X, y = blobs()
    with pytest.raises(InputError, match="one class"):
        Fisher().fit(X, y * 0)
    with pytest.raises(InputError, match="too large"):
        Fisher().fit(X * 1e200, y)
    with pytest.raises(InputError, match="new class 3"):
        Fisher().fit(X, y).partial_fit(X, y + 1)


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.longdouble])
@pytest.mark.parametrize("model", [Fisher(), Quadratic(), NearestCentroid("manhattan")])
def test_the_type_and_order_of_the_numbers_do_not_matter(model, dtype):
    X, y = np.random.default_rng(0).integers(256, size=(60, 4)), np.arange(60) % 3
    given = np.asfortranarray(X, dtype)
    expected = clone(model).fit(X * 1.0, y).predict_proba(X * 1.0)
    assert_allclose(clone(model).fit(given, y).predict_proba(given), expected)


def test_each_class_covariance_is_the_shrunk_sample_covariance():
    X, y = blobs(90, 5, 3)
    samples = np.array([np.cov(X[y == code].T, bias=True) for code in range(3)])
    assert_allclose(Quadratic().fit(X, y).covariance_, samples)
    assert_allclose(Quadratic(reg_param=0.2).fit(X, y).covariance_, 0.8 * samples + 0.2 * np.eye(5))


def test_a_vanishing_shrinkage_still_gives_probabilities():
    X, y = np.repeat([[0.0, 1.0], [1.0, 1.0]], 3, axis=0), [0, 0, 0, 1, 1, 1]
    assert_allclose(Quadratic(shrinkage=1e-300).fit(X, y).predict_proba(X), np.eye(2)[y], atol=1e-9)
