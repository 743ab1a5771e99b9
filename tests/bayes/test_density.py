import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.datasets import make_moons
from sklearn.neighbors import KernelDensity

from sevenfold.bayes import DensityClassifier, QuadraticDiscriminantAnalysis
from sevenfold.core.errors import InputError
from tests.support import assert_path_contract, blobs


def clumps(n_rows=600, seed=0):
    """One class in three clumps around a second class in one."""
    rng = np.random.default_rng(seed)
    clump = rng.integers(4, size=n_rows)
    centres = np.array([[0, 0], [8, 0], [-5, 7], [-5, -7]])
    return centres[clump] + rng.normal(size=(n_rows, 2)), np.where(clump, "outer", "inner")


def test_parzen_is_bayes_rule_on_kernel_densities():
    X, y = blobs(100)
    new, priors = blobs(30, seed=1)[0], [0.2, 0.3, 0.5]
    densities = [KernelDensity(bandwidth=0.7).fit(X[y == c]).score_samples(new) for c in range(3)]
    model = DensityClassifier(bandwidth=0.7, scale=False, priors=priors).fit(X, y)
    expected = softmax(np.transpose(densities) + np.log(priors), axis=1)
    assert_allclose(model.predict_proba(new), expected)


def test_a_narrow_window_is_the_nearest_neighbour_even_far_away():
    X, y = blobs()
    new = blobs(30, seed=1)[0] * 100
    nearest = ((new[:, None] - X) ** 2).sum(axis=2).argmin(axis=1)
    model = DensityClassifier(bandwidth=1e-3, scale=False).fit(X, y)
    assert_array_equal(model.predict(new), y[nearest])


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("method", ["parzen", "mixture"])
def test_defaults_learn_a_curved_boundary_in_large_units(method, scale):
    X, y = make_moons(900, noise=0.15, random_state=0)
    X = X * ([1e6, 1e-6] if scale else 1e4) + [1e9, 0]
    model = DensityClassifier(method, scale=scale, random_state=0).fit(X[:400], y[:400])
    assert model.score(X[400:], y[400:]) > 0.97


def test_one_component_a_class_is_the_quadratic_rule():
    X, y = blobs()
    model = DensityClassifier("mixture", n_components=1, reg_covar=0).fit(X, y)
    expected = QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("n_components", ["auto", [1, 3], {"outer": 3, "inner": 1}])
def test_each_class_has_its_own_number_of_components(n_components):
    model = DensityClassifier("mixture", n_components=n_components, random_state=0).fit(*clumps())
    assert model.n_components_.tolist() == [1, 3]
    assert model.score(*clumps(seed=1)) > 0.99


@pytest.mark.parametrize("settings", [{}, {"method": "mixture", "n_components": 2}])
def test_a_one_row_class_and_a_constant_column(settings):
    X, y = blobs(distance=6)
    X[0], X[:, 1], y[0] = 30, 0.1, 9
    assert DensityClassifier(**settings, random_state=0).fit(X, y).score(X, y) > 0.9


def test_path():
    grid = [{"bandwidth": width} for width in (2.0, 0.05, "auto", 0.5)]
    assert_path_contract(DensityClassifier(random_state=0), [*grid, {"method": "mixture"}])


@pytest.mark.parametrize(
    "settings",
    [{"bandwidth": 0}, {"method": "histogram"}, {"n_components": [1, 2], "method": "mixture"}],
)
def test_bad_parameters_are_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        DensityClassifier(**settings).fit(*blobs())


def test_altered_rows_are_refused():
    model = DensityClassifier().fit(*blobs())
    model.check_state()
    model.rows_ = model.rows_[:, :3]
    with pytest.raises(InputError, match="rows_"):
        model.check_state()
