import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn import decomposition

from sevenfold.core.errors import InputError
from sevenfold.features import PCA

ATTRIBUTES = [
    "components_", "explained_variance_", "explained_variance_ratio_", "singular_values_",
    "mean_", "noise_variance_", "n_components_", "n_samples_",
]  # fmt: skip


def table(n_rows, n_features, rank=5, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(n_rows, rank)) * np.arange(1, rank + 1)
    return signal @ rng.normal(size=(rank, n_features)) + rng.normal(size=(n_rows, n_features)) + 7


def test_the_alcohol_example(shared):
    X = pd.read_csv(shared / "data/examples/alcohol.csv")
    model = PCA(scale=True).fit(X)
    variances = [2.301380, 1.605738, 0.584236, 0.422213, 0.086433]
    assert_allclose(model.explained_variance_, variances, atol=1e-5)
    assert model.explained_variance_ratio_[:2].sum() == pytest.approx(0.781424, abs=1e-5)
    axes = [
        [-0.345896, 0.445039, -0.073961, 0.584980, -0.578467],
        [-0.568092, -0.378363, 0.724405, 0.086423, 0.043377],
    ]
    assert_allclose(model.components_[:2], axes, atol=1e-5)
    assert_allclose(model.transform(X)[0, :2], [1.395346, -1.619153], atol=1e-5)
    assert PCA(2).fit(X).explained_variance_ratio_.sum() == pytest.approx(0.969061, abs=1e-5)


@pytest.mark.parametrize("shape", [(200, 12), (12, 12), (20, 300), (400, 320)])
@pytest.mark.parametrize("options", [{"n_components": 4, "whiten": True}, {"n_components": 0.9}])
def test_it_agrees_with_scikit_learn(shape, options):
    X, new = table(*shape), table(6, shape[1], seed=1)
    ours, theirs = PCA(**options).fit(X), decomposition.PCA(svd_solver="full", **options).fit(X)
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    places = theirs.transform(new)
    assert_allclose(ours.transform(new), places, atol=1e-7)
    assert_allclose(ours.inverse_transform(places), theirs.inverse_transform(places), atol=1e-7)


@pytest.mark.parametrize("count", [3, None])
def test_the_probability_model_agrees_with_scikit_learn(count):
    X = table(100, 8)
    ours, theirs = PCA(count).fit(X), decomposition.PCA(count).fit(X)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))
    assert_allclose(ours.get_covariance(), theirs.get_covariance())
    assert_allclose(ours.get_precision(), theirs.get_precision())


@pytest.mark.parametrize("seed", range(6))
def test_the_likeliest_rank_agrees_with_scikit_learn(seed):
    X = table(40, 12, rank=1 + seed, seed=seed) + 2 * table(40, 12, rank=0, seed=9 + seed)
    assert PCA("mle").fit(X).n_components_ == decomposition.PCA("mle").fit(X).n_components_


@pytest.mark.parametrize("solver", ["full", "randomized"])
def test_the_solvers_agree(solver):
    X = table(150, 60)
    other = PCA(5, scale=True, svd_solver=solver, random_state=0).fit(X)
    assert_allclose(other.transform(X), PCA(5, scale=True).fit_transform(X), atol=1e-6)


@given(st.integers(2, 40), st.integers(1, 25), st.integers(1, 15), st.booleans())
def test_chunks_give_the_in_memory_answer(n_rows, n_features, chunk, scale):
    X = table(n_rows, n_features) + 1e5
    count = min(n_rows - 1, n_features, 4)
    whole, streamed = PCA(count, scale=scale).fit(X), PCA(count, scale=scale)
    for start in range(0, n_rows, chunk):
        streamed.partial_fit(X[start : start + chunk])
    for name in ATTRIBUTES:
        assert_allclose(getattr(streamed, name), getattr(whole, name), atol=1e-7, err_msg=name)


@pytest.mark.parametrize(
    "X",
    [
        np.ones((5, 3)),
        np.ones((3, 5)),
        np.ones((1, 4)),
        table(6, 30),
        np.repeat(table(3, 30), 4, axis=0),
        np.column_stack([table(30, 2), table(30, 2), np.full(30, 0.1)]),
    ],
)
def test_degenerate_tables_are_reconstructed_from_orthonormal_axes(X):
    model = PCA(scale=True, whiten=True).fit(X)
    assert_allclose(model.components_ @ model.components_.T, np.eye(min(X.shape)), atol=1e-8)
    assert_allclose(model.inverse_transform(model.transform(X)), X, atol=1e-8)
    assert np.isfinite([*model.explained_variance_ratio_, *model.score_samples(X)]).all()


def test_loadings_are_correlations_and_the_error_is_the_variance_left_out():
    X = table(80, 6)
    model = PCA(2, scale=True).fit(X)
    assert_allclose(model.loadings_, np.corrcoef(X.T, model.transform(X).T)[:6, 6:])
    left_out = 1 - model.explained_variance_ratio_.sum()
    assert model.reconstruction_error(X).mean() == pytest.approx(left_out * 79 / 80)


def test_a_wide_fit_does_not_keep_its_rows():
    model = PCA(2).fit(table(5, 20))
    with pytest.raises(InputError, match="partial_fit for every chunk"):
        model.partial_fit(table(5, 20))


def test_the_biplot_names_columns_and_rows():
    X = pd.DataFrame(table(4, 3), columns=["$a$", "b", "c"])
    axes = PCA().fit(X).biplot(X, labels=list("wxyz"), ax=Figure().add_subplot())
    assert {text.get_text() for text in axes.texts} >= {"$a$", "b", "c", *"wxyz"}


@pytest.mark.parametrize("count", [0, 7, 1.5, "all"])
def test_impossible_counts_are_refused(count):
    with pytest.raises(InputError, match="n_components"):
        PCA(count).fit(table(20, 6))
