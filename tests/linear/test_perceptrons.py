import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import linear_model as peer
from sklearn.model_selection import KFold

from sevenfold import Perceptron, SingleLayerPerceptron
from sevenfold.core.errors import InputError
from sevenfold.linear import STAGES
from sevenfold.optim import RULES
from tests.support import assert_path_contract, blobs


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rosenblatts_rule_equals_scikit_learns(n_classes):
    X, y = blobs(n_classes=n_classes, distance=1)
    settings = {"shuffle": False, "tol": None, "max_iter": 4, "eta0": 0.5}
    ours, theirs = Perceptron(**settings).fit(X, y), peer.Perceptron(**settings).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_)
    assert_allclose(ours.intercept_, theirs.intercept_)
    in_parts = Perceptron(**settings)
    for rows in np.split(np.tile(np.arange(len(y)), 4), 12):
        in_parts.partial_fit(X[rows], y[rows], classes=range(n_classes))
    assert_allclose(in_parts.coef_, ours.coef_)


def test_a_narrow_gap_is_found_unless_errors_are_tolerated():
    X = np.random.default_rng(0).normal(size=(300, 5))
    y = X.sum(axis=1) > 1
    patient, tolerant = Perceptron().fit(X, y), Perceptron(max_errors=12).fit(X, y)
    assert patient.score(X, y) == 1
    assert tolerant.score(X, y) >= 0.96
    assert tolerant.n_iter_ < patient.n_iter_


def test_on_overlapping_classes_no_pass_beats_the_weights_kept():
    X, y = blobs(n_classes=2, distance=1)
    model = Perceptron().fit(X, y)
    passes = range(1, model.n_iter_ + 1)
    assert model.score(X, y) >= max(
        Perceptron(max_iter=count, tol=None).fit(X, y).score(X, y) for count in passes
    )
    assert model.n_iter_ < model.max_iter


def test_the_neurons_steps_equal_the_formula():
    X, y = blobs(n_classes=2)
    inputs, targets = np.column_stack([X, np.ones(len(X))]), np.where(y, 0.8, 0.1)

    def cost(w):
        return np.mean((targets - expit(inputs @ w)) ** 2) + 0.01 * w[:-1] @ w[:-1]

    w, rate = np.zeros(5), 9.0
    for _ in range(15):
        outputs = expit(inputs @ w)
        slope = -2 * ((targets - outputs) * outputs * (1 - outputs)) @ inputs / len(X)
        trial = w - rate * (slope + 0.02 * np.append(w[:-1], 0))
        w, rate = (trial, rate * 1.2) if cost(trial) <= cost(w) else (w, rate * 0.7)
    controls = {"learning_rate": 9, "step_growth": 1.2, "weight_decay": 0.01, "targets": (0.1, 0.8)}
    model = SingleLayerPerceptron(center=False, scale=False, max_iter=15, stop="last", **controls)
    assert_allclose([*model.fit(X, y).coef_[0], *model.intercept_], w, atol=1e-9)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_it_predicts_with_the_point_that_validates_best(n_classes):
    X, y = blobs(60, 25, n_classes)
    rows = np.arange(60)
    folds = [(rows[rows % 3 != fold], rows[rows % 3 == fold]) for fold in range(3)]
    model = SingleLayerPerceptron(cv=folds, max_iter=300).fit(X, y)
    grid = [{"stop": step} for step in model.trajectory_.steps]
    errors = [
        np.mean(np.array(model.predict_path(X[train], y[train], X[test], grid)) != y[test], axis=1)
        for train, test in folds
    ]
    assert_allclose(model.trajectory_.validation_errors, np.mean(errors, axis=0))
    assert model.trajectory_.validation_errors[model.point_] == pytest.approx(
        np.mean(errors, 0).min()
    )


def test_on_a_small_sample_stopping_early_beats_fishers_rule():
    X, y = blobs(2050, 40, 2, distance=2)
    scores = [
        SingleLayerPerceptron(stop=stop, random_state=0).fit(X[:50], y[:50]).score(X[50:], y[50:])
        for stop in ("best", "fisher")
    ]
    assert scores[0] > scores[1] + 0.08


@pytest.mark.parametrize("n_classes", [2, 4])
def test_path_contract(n_classes):
    grid = [{"stop": stop} for stop in (*STAGES, "best", "last", 1, 40)] + [{"whiten": True}]
    model = SingleLayerPerceptron(max_iter=120, random_state=0)
    assert_path_contract(model, grid, blobs(n_classes=n_classes))
    assert_path_contract(model, [{"stop": 1}, {"stop": 31}], blobs(n_classes=n_classes))


def test_stages_are_in_the_original_units():
    X, y = blobs()
    odd = np.column_stack([X * [1e6, 1e-6, 1, 1] + [0, 0, 1e6, 0], np.full(len(X), 0.1)])
    plain, scaled = (SingleLayerPerceptron(random_state=0).fit(rows, y) for rows in (X, odd))
    for name in ("euclidean", "regularized", "fisher"):
        first, second = plain.stages_[name], scaled.stages_[name]
        expected = X @ first.coef.T + first.intercept
        assert_allclose(odd @ second.coef.T + second.intercept, expected, atol=1e-8)


@pytest.mark.parametrize("batch_size", [None, 8])
@pytest.mark.parametrize("solver", RULES)
def test_every_rule_trains_the_neuron(solver, batch_size):
    X, y = blobs(n_classes=2, distance=1.5)
    settings = {"stop": "robust", "cv": None, "max_iter": 600, "random_state": 0}
    model = SingleLayerPerceptron(solver=solver, batch_size=batch_size, **settings).fit(X, y)
    plain = SingleLayerPerceptron(**settings).fit(X, y)
    assert np.mean(model.predict(X) == plain.predict(X)) > 0.96


def test_weight_decay_shortens_the_weights_and_its_negative_lengthens_them():
    X, y = blobs(n_classes=2, distance=1)
    models = [
        SingleLayerPerceptron(weight_decay=decay, stop=1000 + 3001, cv=None).fit(X, y)
        for decay in (0.01, 0, -0.001)
    ]
    assert (np.diff([np.linalg.norm(model.coef_) for model in models]) > 0).all()
    assert np.isfinite(models[-1].coef_).all()
    assert [model.stage_ for model in models] == ["robust", "robust", "minimum_error"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.ones((6, 2)), [0, 1] * 3),
        (np.eye(2), [0, 1]),
        (np.arange(5.0)[:, None], [0, 0, 0, 1, 2]),
    ],
)
def test_degenerate_tables_give_finite_weights(X, y):
    trajectory = SingleLayerPerceptron(random_state=0).fit(X, y).trajectory_
    assert np.isfinite(trajectory.coefs).all()
    assert np.isfinite(trajectory.intercepts).all()


@pytest.mark.parametrize("kind", [SingleLayerPerceptron, Perceptron])
def test_threads_do_not_change_the_result(kind):
    X, y = blobs(2000, 40)
    fits = [kind(max_iter=20, random_state=0, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2)]
    assert_array_equal(fits[0].coef_, fits[1].coef_)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"cv": None}, "needs cv"),
        ({"targets": (0.9, 0.1)}, "rising pair"),
        ({"targets": (0, 1), "stop": "fisher"}, "do not reach the stage 'fisher'"),
        ({"stop": "svm"}, "stop must be one of"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        SingleLayerPerceptron(max_iter=10, **settings).fit(*blobs())


def test_a_splitter_judges_like_the_list_of_its_splits():
    X, y = blobs(60, 3, 2)
    by_splitter, by_list = (
        SingleLayerPerceptron(cv=cv, max_iter=30).fit(X, y).trajectory_.validation_errors
        for cv in (KFold(3), list(KFold(3).split(X)))
    )
    assert by_splitter.tolist() == by_list.tolist()
