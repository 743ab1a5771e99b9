import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from sevenfold.cluster import GaussianMixture
from sevenfold.core.errors import InputError
from tests.support import blobs

TYPES = ["full", "diag", "tied", "spherical"]


def unit_precisions(kind, n_components, n_features):
    return {
        "full": np.tile(np.eye(n_features), (n_components, 1, 1)),
        "diag": np.ones((n_components, n_features)),
        "tied": np.eye(n_features),
        "spherical": np.ones(n_components),
    }[kind]


@pytest.mark.parametrize("shape", [(300, 1), (9000, 4), (900, 50)])
@pytest.mark.parametrize("kind", TYPES)
def test_equal_starts_take_scikit_learns_steps(kind, shape):
    X = blobs(*shape, distance=4)[0]
    settings = {
        "covariance_type": kind,
        "weights_init": [0.2, 0.3, 0.5],
        "means_init": X[:3],
        "precisions_init": unit_precisions(kind, 3, shape[1]),
    }
    ours = GaussianMixture(3, **settings).fit(X)
    theirs = mixture.GaussianMixture(3, init_params="random", **settings).fit(X)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.lower_bound_ == pytest.approx(theirs.lower_bound_, rel=1e-9)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-7)
    for name in ("predict", "predict_proba", "score_samples", "bic", "aic"):
        assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-7)


@pytest.mark.parametrize("start", ["kmeans", "k-means++", "random_from_data", "random"])
def test_every_start_finds_separate_clusters(start):
    X, y = blobs(300, 2, 2, distance=15)
    settings = {"n_init": 5, "tol": 1e-7, "max_iter": 2000, "random_state": 0}
    model = GaussianMixture(2, init_params=start, **settings)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.95
    assert np.diff(model.lower_bounds_).min() > -1e-9


def test_bic_picks_the_number_of_components():
    X = blobs(600, distance=8)[0]
    scores = [GaussianMixture(k, random_state=0).fit(X).bic(X) for k in range(1, 6)]
    assert np.argmin(scores) + 1 == 3


@pytest.mark.parametrize("kind", TYPES)
def test_samples_have_the_fitted_moments(kind):
    X = blobs(300, 2, 2, distance=20)[0] @ [[2, 1], [0, 1]]
    model = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    rows, labels = model.sample(40_000)
    again = GaussianMixture(2, covariance_type=kind, means_init=model.means_).fit(rows)
    assert_allclose(again.covariances_, model.covariances_, atol=0.15)
    assert np.mean(again.predict(rows) == labels) > 0.95


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("scale", [1.0, 1e9])
def test_singular_data_gives_a_finite_density(kind, scale):
    X = blobs(60, 2)[0]
    redundant = np.column_stack([X, X.sum(axis=1), np.full(60, 0.1)])
    for rows in (redundant, np.repeat(X[:2], 9, axis=0), blobs(8, 30)[0]):
        model = GaussianMixture(3, covariance_type=kind, random_state=0, tol=0.1).fit(rows * scale)
        assert np.isfinite(model.score_samples(rows * scale)).all()


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_offsets_and_threads_change_nothing(kind):
    X = blobs(12_000, distance=6)[0]
    one, many, moved = (
        GaussianMixture(3, covariance_type=kind, random_state=0, n_jobs=n_jobs).fit(rows)
        for n_jobs, rows in ((1, X), (None, X), (1, X + 1e8))
    )
    assert_array_equal(one.means_, many.means_)
    assert_allclose(one.covariances_, moved.covariances_, atol=1e-6)


def test_a_warm_start_continues():
    X = blobs()[0]
    with pytest.warns(ConvergenceWarning):
        whole = GaussianMixture(3, max_iter=4, tol=0, random_state=0).fit(X)
    halves = GaussianMixture(3, max_iter=2, tol=0, random_state=0, warm_start=True)
    with pytest.warns(ConvergenceWarning):
        halves.fit(X).fit(X)
    assert_allclose(halves.means_, whole.means_)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"n_components": 500}, "n_samples=120"),
        ({"reg_covar": 0}, "raise reg_covar"),
        ({"weights_init": [0.5]}, "sum to 1"),
        ({"means_init": [[0, 0]]}, "means_init"),
        ({"precisions_init": -np.eye(4)[None]}, "positive definite"),
    ],
)
def test_bad_input_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        GaussianMixture(**settings).fit(blobs()[0] * [1, 1, 1, 0])
