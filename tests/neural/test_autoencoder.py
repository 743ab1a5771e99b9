import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.decomposition import PCA

from sevenfold import Autoencoder


def ellipsoid():
    rng = np.random.default_rng(0)
    rotation = np.linalg.qr(rng.normal(size=(6, 6)))[0]
    return rng.normal(size=(300, 6)) * [50, 30, 10, 8, 5, 2] @ rotation + 1000


@pytest.mark.parametrize(("solver", "degrees"), [("adam", 3), ("lbfgs", 0.2)])
def test_a_linear_autoencoder_spans_the_principal_subspace(solver, degrees):
    X = ellipsoid()
    model = Autoencoder(2, activation="identity", solver=solver, scale=False, random_state=0).fit(X)
    angles = subspace_angles(model.coefs_[1].T, PCA(2).fit(X).components_.T)
    assert np.degrees(angles.max()) < degrees


def test_features_are_the_sums_before_the_activation():
    X = ellipsoid()
    model = Autoencoder(3, max_iter=5, random_state=0).fit(X)
    sums = X @ model.coefs_[0] + model.intercepts_[0]
    np.testing.assert_allclose(model.transform(X), sums)
    copies = np.tanh(sums) @ model.coefs_[1] + model.intercepts_[1]
    np.testing.assert_allclose(model.inverse_transform(sums), copies)
    assert model.score(X) == pytest.approx(-np.mean(((copies - X) / X.std(axis=0)) ** 2))


def test_three_hidden_layers_follow_a_curve_that_one_cannot():
    angle = np.linspace(0, 3.5, 300)
    arc = np.column_stack([np.cos(angle), np.sin(angle)])
    deep, shallow = (Autoencoder(1, size, random_state=0).fit(arc) for size in (12, None))
    assert -deep.score(arc) < 0.02 < 0.2 < -shallow.score(arc)
    assert abs(np.corrcoef(deep.transform(arc)[:, 0], angle)[0, 1]) > 0.95
