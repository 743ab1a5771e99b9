import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, pairwise_distances

from sevenfold import AgglomerativeClustering
from sevenfold.cluster.agglomerative import LINKAGES
from sevenfold.core.errors import InputError
from tests.support import blobs


@pytest.mark.parametrize("method", LINKAGES)
def test_the_tree_is_scipys_whatever_the_offset(method):
    X = blobs(300, n_features=150)[0]
    model = AgglomerativeClustering(linkage=method).fit(X + 1e6)
    np.testing.assert_allclose(model.linkage_matrix_, linkage(X, method), rtol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_clusters": 5},
        {"n_clusters": None, "distance_threshold": 6.0},
        {"n_clusters": 4, "linkage": "average", "metric": "manhattan"},
        {"n_clusters": 4, "linkage": "complete", "metric": "cosine"},
        {"n_clusters": 7, "linkage": "single", "metric": "precomputed"},
    ],
    ids=str,
)
def test_the_clusters_are_scikit_learns(settings):
    X = blobs()[0]
    X = pairwise_distances(X) if settings.get("metric") == "precomputed" else X
    ours = AgglomerativeClustering(**settings).fit(X)
    theirs = cluster.AgglomerativeClustering(**settings).fit(X)
    assert adjusted_rand_score(ours.labels_, theirs.labels_) == 1
    assert ours.n_clusters_ == theirs.n_clusters_


@given(st.sampled_from(LINKAGES), st.integers(1, 29), st.integers(0, 99))
def test_a_cut_has_exactly_its_count_and_the_next_splits_one_cluster(method, count, seed):
    X = np.random.default_rng(seed).integers(0, 4, (30, 2))  # ties, copies and inversions
    model = AgglomerativeClustering(count, linkage=method).fit(X)
    assert set(model.labels_) == set(range(count))
    assert len(set(zip(model.labels_, model.cut(count + 1), strict=True))) == count + 1


def test_a_long_table_is_summarised():
    X, y = blobs(3_000, distance=12)
    model = AgglomerativeClustering(3, max_rows=50).fit(X)
    assert model.n_leaves_ == len(model.leaf_centers_) == 50
    assert adjusted_rand_score(y, model.labels_) == 1
    assert AgglomerativeClustering(1, max_rows=5).fit(np.ones((20, 2))).n_leaves_ == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_clusters": 9}, "more than the tree's 4 leaves"),
        ({"distance_threshold": 1.0}, "exactly one"),
        ({"metric": "cosine"}, "needs metric='euclidean'"),
        ({"metric": "cosine", "linkage": "average"}, "a row of zeros"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        AgglomerativeClustering(**settings).fit(np.eye(4, 3))
