import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from sevenfold.cluster import KMeans
from sevenfold.core.errors import InputError
from tests.support import blobs


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n_rows", "n_features", "n_clusters", "max_iter"),
    [(500, 2, 7, 300), (300, 1, 3, 300), (200, 300, 4, 300), (900, 5, 40, 3), (20_000, 30, 6, 15)],
)
def test_equal_starts_take_scikit_learns_steps(n_rows, n_features, n_clusters, max_iter, weighted):
    X = blobs(n_rows, n_features)[0]
    weights = np.random.default_rng(0).random(n_rows) if weighted else None
    settings = {"init": X[:n_clusters], "max_iter": max_iter}
    ours = KMeans(n_clusters, **settings).fit(X, sample_weight=weights)
    theirs = cluster.KMeans(n_clusters, **settings).fit(X, sample_weight=weights)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-10)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.score(X) == pytest.approx(theirs.score(X))
    assert_allclose(ours.transform(X), cdist(X, ours.cluster_centers_), atol=1e-6)


def test_an_empty_cluster_gets_the_farthest_row():
    X = blobs(200)[0]
    start = np.vstack([X[:3], np.full(4, 100.0)])
    theirs = cluster.KMeans(4, init=start).fit(X)
    assert KMeans(4, init=start).fit(X).inertia_ == pytest.approx(theirs.inertia_)


@given(
    st.integers(0, 1000),
    st.sampled_from([1e-30, 1.0, 1e30]),
    st.sampled_from([0.0, 1e8]),
    st.sampled_from([0.0, 1e6]),
)
def test_labels_are_the_exactly_nearest_centres(seed, scale, offset, outlier):
    X = np.random.default_rng(seed).normal(size=(300, 3))
    X[0] += outlier
    X = (X + offset) * scale
    model = KMeans(6, random_state=seed).fit(X)
    nearest = cdist(X, model.cluster_centers_).argmin(axis=1)
    assert_array_equal(model.labels_, nearest)
    assert_array_equal(model.predict(X), nearest)


def test_single_precision_rows_give_the_same_clusters():
    X = blobs(500)[0].astype(np.float32)
    single, double = (KMeans(5, init=X[:5]).fit(rows) for rows in (X, X.astype(np.float64)))
    assert_allclose(single.cluster_centers_, double.cluster_centers_)


def test_threads_change_nothing():
    X = blobs(20_000, 30)[0]
    one, many = (KMeans(5, max_iter=9, random_state=0, n_jobs=n).fit(X) for n in (1, None))
    assert_array_equal(one.cluster_centers_, many.cluster_centers_)


def test_seeding_finds_a_tiny_far_cluster_in_a_long_table():
    X = blobs(30_000, 2, distance=8)[0]
    X[777:780] += 2000
    for seed in range(3):
        assert 3 in KMeans(4, random_state=seed).fit(X).cluster_weights_


def test_multistart_beats_the_median_start():
    X = blobs(400, 2, 15, distance=10)[0]
    single = [KMeans(15, init="random", n_init=1, random_state=s).fit(X).inertia_ for s in range(9)]
    assert KMeans(15, init="random", random_state=0).fit(X).inertia_ < np.median(single)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("n_distinct", [1, 3])
def test_fewer_distinct_rows_than_clusters(init, n_distinct):
    X = np.repeat(blobs()[0][:n_distinct], 10, axis=0)
    with pytest.warns(ConvergenceWarning, match=f"only {n_distinct} distinct"):
        model = KMeans(5, init=init, random_state=0).fit(X)
    assert model.inertia_ < 1e-20
    assert np.isfinite(model.cluster_centers_).all()


def test_rows_without_weight_do_not_count():
    X = np.vstack([blobs(distance=9)[0], np.full((5, 4), 500.0)])
    model = KMeans(3, random_state=0).fit(X, sample_weight=np.arange(125) < 120)
    assert np.abs(model.cluster_centers_).max() < 30


def test_chunks_reach_the_centres_of_all_rows():
    X = blobs(900, distance=20)[0]
    streamed = KMeans(3, random_state=0)
    for chunk in np.array_split(X, 9):
        streamed.partial_fit(chunk)
    whole = KMeans(3, init=streamed.cluster_centers_).fit(X)
    assert_allclose(streamed.cluster_centers_, whole.cluster_centers_)
    assert_array_equal(streamed.labels_, whole.labels_[-100:])


@pytest.mark.parametrize(("n_features", "n_clusters"), [(2, 2), (3, 4), (10, 7), (200, 3)])
def test_the_elbow_finds_the_number_of_clusters(n_features, n_clusters):
    X, y = blobs(280, n_features, n_clusters, distance=20)
    model = KMeans("auto", random_state=0).fit(X)
    assert model.elbow_.suggested == n_clusters
    assert adjusted_rand_score(y, model.labels_) > 0.98
    assert model.elbow_.inertia[n_clusters - 1] == pytest.approx(model.inertia_)


@pytest.mark.parametrize("shape", [(300, 2), (60, 3), (200, 20)])
@pytest.mark.parametrize("kind", ["normal", "uniform"])
def test_the_elbow_finds_no_clusters_in_noise(kind, shape):
    X = getattr(np.random.default_rng(0), kind)(size=shape)
    assert KMeans(random_state=0).elbow(X).suggested == 1


def test_the_elbow_does_not_cut_up_long_clusters():
    X = np.random.default_rng(0).normal(size=(400, 2)) * [2, 0.6]
    X += np.tile([[0, 0], [14, 0], [0, 12], [14, 12]], (100, 1))
    assert KMeans(random_state=0).elbow(X).suggested == 4


def test_the_elbow_of_repeated_rows():
    X = np.repeat(blobs()[0][:3], 10, axis=0)
    assert KMeans(random_state=0).elbow(X).suggested == 3
    assert KMeans(random_state=0).elbow(X[:10]).suggested == 1


def test_bad_input_is_named():
    X = blobs()[0]
    with pytest.raises(InputError, match="n_samples=5"):
        KMeans(6).fit(X[:5])
    with pytest.raises(InputError, match=r"shape \(3, 4\)"):
        KMeans(3, init=X[:2]).fit(X)
    with pytest.raises(InputError, match="too large"):
        KMeans(3).fit(X * 1e200)
    for n_clusters in (1, 3):
        for value in (np.nan, np.inf):
            with pytest.raises(InputError, match="NaN or infinity"):
                KMeans(n_clusters).fit(X).predict(np.array([[0, value, 0, 0]]))


def test_altered_centres_are_refused():
    model = KMeans(3).fit(blobs()[0])
    model.check_state()
    model.cluster_centers_ = model.cluster_centers_[:, :2]
    with pytest.raises(InputError, match="cluster_centers_"):
        model.check_state()
