import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from sevenfold.core.errors import InputError
from sevenfold.core.search import NeighborIndex


def by_sorting(distances, k):
    found = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, found, axis=1), found


@pytest.mark.parametrize("tree", [False, True])
@pytest.mark.parametrize("p", [1, 2, 3, np.inf])
@given(st.integers(2, 1500), st.integers(1, 9), st.integers(1, 20), st.integers(1, 40))
def test_ties_go_to_the_earlier_row(tree, p, n_rows, n_features, n_queries, leaf_rows):
    rng = np.random.default_rng(n_rows)
    X, queries = (rng.integers(4, size=(n, n_features)) + 1e9 for n in (n_rows, n_queries))
    k = min(n_rows, 7)
    distances, found = NeighborIndex.build(X, p, tree=tree, leaf_rows=leaf_rows).query(queries, k)
    expected = by_sorting(cdist(queries, X, "minkowski", p=p), k)
    np.testing.assert_allclose(distances, expected[0])
    np.testing.assert_array_equal(found, expected[1])


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_single_precision_screen_loses_no_neighbour(scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 12)) * 1e-4 + rng.integers(3, size=(1500, 1)) * 1e3
    X[7] = 1e25
    X, queries = X[:1200] * scale, X[1200:] * scale
    found = NeighborIndex.build(X).query(queries, 4)[1]
    np.testing.assert_array_equal(found, by_sorting(cdist(queries, X), 4)[1])


@pytest.mark.parametrize("tree", [False, True])
def test_no_row_is_its_own_neighbour_even_among_copies(tree):
    X = np.random.default_rng(0).integers(3, size=(200, 2)).astype(float)
    others = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    found = NeighborIndex.build(X, tree=tree).query_own(5)[1]
    np.testing.assert_array_equal(found, by_sorting(others, 5)[1])


def test_every_method_rounds_near_ties_alike():
    X = np.random.default_rng(0).integers(3, size=(600, 40)) / 10
    together = NeighborIndex.build(X).query(X[:40], 9)
    singly = [NeighborIndex.build(X).query(row[None], 9) for row in X[:40]]
    np.testing.assert_array_equal(np.hstack(singly), together)
    np.testing.assert_array_equal(NeighborIndex.build(X, tree=True).query(X[:40], 9), together)


def test_impossible_searches_are_named():
    index = NeighborIndex.build(np.array([[0.0], [1e200]]))
    with pytest.raises(InputError, match="3 neighbours"):
        index.query(np.zeros((1, 1)), 3)
    with pytest.raises(InputError, match="overflow"):
        index.query(np.zeros((1, 1)), 2)


def test_an_incomplete_tree_is_refused():
    index = NeighborIndex.build(np.arange(200.0)[:, None], tree=True)
    index.check_state()
    with pytest.raises(InputError, match="boxes"):
        index._replace(boxes=index.boxes[:-1]).check_state()


@pytest.mark.parametrize("column", [np.arange(500.0), np.arange(500.0) // -200, np.zeros(500)])
def test_every_node_halves_ordered_and_repeated_values(column):
    index = NeighborIndex.build(column[:, None], tree=True, leaf_rows=4)
    assert (index.boxes[1::2, 1] <= index.boxes[2::2, 0]).all()
    np.testing.assert_array_equal(index.rows[:, 0], column[index.order])


@pytest.mark.parametrize("k", [1, 40, 64, 65, 600])
def test_the_screen_keeps_any_number_of_neighbours(k):
    X, queries = np.split(np.random.default_rng(0).normal(size=(720, 6)), [700])
    found = NeighborIndex.build(X, tree=False).query(queries, k)[1]
    np.testing.assert_array_equal(found, by_sorting(cdist(queries, X), k)[1])


@pytest.mark.parametrize("filled", [2, 12])
def test_a_long_table_is_searched_rightly_whether_or_not_its_tree_pays(filled):
    rng = np.random.default_rng(0)
    X, queries = np.split(rng.normal(size=(7600, filled)) @ rng.normal(size=(filled, 12)), [6400])
    index = NeighborIndex.build(X)
    assert len(index.boxes)
    np.testing.assert_allclose(index.query(queries, 10), KDTree(X).query(queries, 10))
