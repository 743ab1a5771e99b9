"""The perceptron's stages against the classifiers that they are said to be."""

import numpy as np
import pytest
from scipy.stats import special_ortho_group
from sklearn.svm import SVC

from sevenfold import SingleLayerPerceptron
from tests.support import angle


def gaussian_pair(p, per_class, distance, condition, seed):
    """Two classes whose common covariance is randomly rotated; the second class is +1."""
    rng = np.random.default_rng(seed)
    root = special_ortho_group.rvs(p, random_state=rng) * np.geomspace(1, 1 / condition, p) ** 0.5
    gap = rng.normal(size=p)
    gap *= distance / np.linalg.norm(np.linalg.solve(root, gap))
    y = np.repeat([-1, 1], per_class)
    return rng.normal(size=(2 * per_class, p)) @ root.T + y[:, None] * gap / 2, y


def moments(X, y):
    """The gap between the class means, the pooled covariance and the total one."""
    gap = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)
    total = np.cov(X.T, bias=True)
    return gap, total - np.outer(gap, gap) * np.mean(y > 0) * np.mean(y < 0), total


def fisher(X, y):
    gap, pooled, _ = moments(X, y)
    return np.linalg.solve(pooled, gap)


def trained(X, y, **settings):
    return SingleLayerPerceptron(scale=False, stop="last", cv=None, **settings).fit(X, y)


@pytest.mark.parametrize(("targets", "half_gap"), [(None, 0.01), ((0.1, 0.9), 0.4), ((0, 1), 0.5)])
def test_the_first_step_is_the_euclidean_rule(targets, half_gap):
    X, y = gaussian_pair(10, 50, 3, 100, seed=0)
    stage = trained(X + 3, y, learning_rate=0.7, targets=targets, max_iter=5).stages_["euclidean"]
    expected = 0.7 * half_gap * moments(X, y)[0] / 4
    assert np.linalg.norm(stage.coef - expected) < 1e-12 * np.linalg.norm(expected)
    assert stage.intercept == pytest.approx(-expected @ (X + 3).mean(axis=0), abs=1e-12)


def test_balanced_weights_put_the_first_boundary_midway_between_unequal_classes():
    X, y = gaussian_pair(4, 40, 3, 10, seed=0)
    X, y = X[25:], y[25:]
    stage = trained(X, y, class_weight="balanced").stages_["euclidean"]
    midpoint = (X[y > 0].mean(axis=0) + X[y < 0].mean(axis=0)) / 2
    assert angle(stage.coef, moments(X, y)[0]) < 1e-9
    assert midpoint @ stage.coef + stage.intercept == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("seed", range(10))
def test_early_steps_follow_the_ridge_path_to_fishers_rule(seed):
    X, y = gaussian_pair(10, 50, 3, 100, seed)
    gap, pooled, total = moments(X, y)
    values, vectors = np.linalg.eigh(total)
    rate = 4 / max(1, values[-1])
    model = trained(X, y, learning_rate=rate, targets=(0.49, 0.51))
    steps, coefs = model.trajectory_.steps[1:-1], model.trajectory_.coefs[1:-1, 0]
    for step, coef in zip(steps, coefs, strict=True):
        exact = vectors @ ((1 - (1 - rate / 8 * values) ** step) / values * (gap @ vectors))
        ridge = 16 / (rate * (step - 1)) * np.eye(10)
        assert angle(coef, exact) < 0.1
        assert angle(coef, np.linalg.solve(pooled + ridge, gap)) < (3 if step == 2 else 20)
        assert angle(coef, np.linalg.solve(pooled + ridge / 2, gap)) < 8
    assert angle(coefs[-1], fisher(X, y)) < 0.5
    middle = model.stages_["regularized"].coef
    assert min(angle(middle, gap), angle(middle, fisher(X, y))) > angle(gap, fisher(X, y)) / 3


@pytest.mark.parametrize("condition", [100, 1e8])
def test_fishers_stage_is_reached_however_correlated_the_columns(condition):
    X, y = gaussian_pair(10, 50, 3, condition, seed=0)
    stages = trained(X[20:], y[20:]).stages_
    assert angle(stages["fisher"].coef, fisher(X[20:], y[20:])) < 0.1
    assert "pseudo_inverse" not in stages


@pytest.mark.parametrize("seed", range(5))
def test_more_columns_than_rows_give_the_pseudo_inverse(seed):
    X, y = gaussian_pair(50, 10, 3, 100, seed)
    gap, _, total = moments(X, y)
    stages = trained(X, y).stages_
    assert angle(stages["pseudo_inverse"].coef, np.linalg.pinv(total, 1e-10) @ gap) < 0.01
    assert "fisher" not in stages


def test_the_robust_stage_ignores_far_off_rows():
    robust, spoilt = [], []
    for seed in range(40):
        X, y = gaussian_pair(2, 50, 3, 10, seed)
        clean = fisher(X[:-5], y[:-5])
        along = np.array([-clean[1], clean[0]]) / np.linalg.norm(clean)
        gap, pooled, _ = moments(X, y)
        X[-5:] += 5 * gap + 10 * np.sqrt(along @ pooled @ along) * along
        stages = trained(X, y).stages_
        robust.append(angle(stages["robust"].coef, clean))
        spoilt.append(angle(stages["fisher"].coef, clean))
    assert np.median(robust) < 6
    assert np.median(spoilt) > 20


def fewest_errors(X, y):
    """By trying every line through two rows, which may then fall on either side."""
    first, second = np.triu_indices(len(X), 1)
    normals = (X[second] - X[first]) @ [[0, 1], [-1, 0]]
    margins = (normals @ X.T - (normals * X[first]).sum(axis=1, keepdims=True)) * y
    return min((margins < -1e-12).sum(axis=1).min(), (margins > 1e-12).sum(axis=1).min())


def test_overlapping_classes_end_with_the_fewest_possible_errors():
    excess = []
    for seed in range(40):
        X, y = gaussian_pair(2, 50, 2.5, 10, seed)
        stage = trained(X, y).stages_["minimum_error"]
        errors = np.sum((X @ stage.coef + stage.intercept) * y <= 0)
        assert stage.training_error == pytest.approx(errors / 100)
        excess.append(errors - fewest_errors(X, y))
    assert min(excess) == 0
    assert np.mean(np.equal(excess, 0)) >= 0.75


def test_separable_classes_end_with_the_widest_margin():
    angles = []
    for seed in range(30):
        X, y = gaussian_pair(10, 25, 6, 100, seed)
        stage = trained(X, y).stages_["maximum_margin"]
        widest = SVC(kernel="linear", C=1e8, tol=1e-6).fit(X, y).coef_[0]
        margin = np.min((X @ stage.coef + stage.intercept) * y) / np.linalg.norm(stage.coef)
        assert margin * np.linalg.norm(widest) > 0.95
        angles.append(angle(stage.coef, widest))
    assert np.median(angles) < 2


def test_whitening_makes_the_first_step_fishers_rule():
    X, y = gaussian_pair(10, 50, 3, 100, seed=0)
    assert angle(trained(X, y, whiten=True).stages_["euclidean"].coef, fisher(X, y)) < 1e-8


def test_descent_settles_below_sixteen_over_the_largest_eigenvalue_and_not_above():
    X, y = gaussian_pair(10, 50, 3, 100, seed=0)
    X *= 3
    largest = np.linalg.eigvalsh(moments(X, y)[2])[-1]
    before_settling = trained(X, y, learning_rate=15.5 / largest, targets=(0.49, 0.51)).trajectory_
    assert angle(before_settling.coefs[-2, 0], fisher(X, y)) < 0.5
    with pytest.raises(ValueError, match=r"diverged.*learning rate"):
        trained(X, y, learning_rate=16.5 / largest)
