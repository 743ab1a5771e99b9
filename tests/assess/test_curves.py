import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from sevenfold import KMeans, estimate_error, learning_curve, selection_curves, theory
from sevenfold import LinearDiscriminantAnalysis as Fisher
from sevenfold.assess.learning import extrapolate
from sevenfold.assess.selection import curves_from_losses
from sevenfold.core.errors import InputError
from sevenfold.report import curves as plots
from tests.support import blobs

SIZES = np.geomspace(50, 400, 6)


@given(st.floats(0, 0.3), st.floats(0.02, 0.2), st.floats(0.3, 1.3))
def test_a_power_law_is_continued(floor, excess, rate):
    fitted = extrapolate(SIZES, floor + excess * (SIZES / 400) ** -rate)
    assert fitted.loss_at(800) == pytest.approx(floor + excess * 2**-rate, abs=0.004)
    assert fitted.rows_for(fitted.loss_at(1234)) == pytest.approx(1234)
    assert fitted.rows_for(fitted.floor) == math.inf


@given(st.lists(st.floats(0, 1), min_size=6, max_size=6))
def test_the_fitted_curve_never_rises_or_turns_negative(losses):
    now, later = extrapolate(SIZES, losses).loss_at([400, 4000])
    assert now >= later >= 0


def test_fishers_curve_follows_theory():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    tables = (rng.normal(size=(300, 50)) + np.outer(y, 3 * np.eye(50)[0]) for _ in range(12))
    curves = [learning_curve(Fisher(), X, y, n_repeats=1, random_state=0) for X in tables]
    measured = np.mean([curve.losses for curve in curves], axis=0)
    expected = theory.expected_error("fisher", curves[0].rows[-3:] / 2, 50, 3)
    assert_allclose(measured[-3:], expected, atol=0.02)
    at_twice = np.mean([curve.loss_at_twice for curve in curves])
    assert at_twice == pytest.approx(theory.expected_error("fisher", 300, 50, 3), abs=0.02)


def test_the_curve_of_least_squares_follows_theory():
    X, noise = np.split(np.random.default_rng(0).normal(size=(400, 11)), [10], axis=1)
    y = X.sum(axis=1) + noise[:, 0] / noise.std()
    curve = learning_curve(LinearRegression(), X, y, train_sizes=[40, 100, 300], random_state=0)
    assert_allclose(curve.losses**2, theory.least_squares_error([40, 100, 300], 10), rtol=0.1)
    assert (curve.low < curve.losses).all()


@pytest.mark.parametrize("groups", [None, np.arange(120) // 2])
def test_the_smallest_size_still_holds_a_rare_class(groups):
    y = np.arange(120) % 24 == 0
    curve = learning_curve(Fisher(), blobs()[0], y, train_sizes=[0.05, 1], groups=groups)
    assert np.isfinite(curve.losses).all()


def test_both_curves_keep_groups_together():
    subjects = np.repeat(np.arange(50), 3)
    X, y, model = blobs(50)[0][subjects], subjects % 2, KNeighborsClassifier(1)
    settings = {"groups": subjects, "random_state": 0}
    assert learning_curve(model, X, y, n_repeats=1, **settings).losses.min() > 0.3
    assert selection_curves(model, X, y, {"p": [1, 2]}, **settings).apparent.min() > 0.3


@pytest.mark.parametrize(
    ("worsening", "apparent", "actual"),
    [
        (0.0, [0.120, 0.059, 0.031, 0.015], [0.120, 0.092, 0.084, 0.081]),
        (0.02, None, [0.120, 0.104, 0.112, 0.124]),
    ],
)
def test_the_best_of_many_variants(worsening, apparent, actual):
    rng, curves = np.random.default_rng(0), []
    for first in np.linspace(0.07, 0.17, 400):
        errors = np.r_[first, rng.uniform(0.07, 0.17, 999)]
        errors += worsening * np.log10(np.arange(1, 1001))
        losses = rng.random((200, 1000)) < errors
        curves.append(curves_from_losses(losses, shuffle=False, random_state=rng))
    points = np.isin(curves[0].n_variants, [1, 10, 100, 1000])
    assert_allclose(np.mean([c.actual for c in curves], axis=0)[points], actual, atol=0.003)
    if apparent:
        assert_allclose(np.mean([c.apparent for c in curves], axis=0)[points], apparent, atol=0.003)


def test_guessers_only_seem_to_improve():
    X, y = blobs(100, n_classes=2)
    guessers = [DummyClassifier(strategy="uniform", random_state=seed) for seed in range(60)]
    curves = selection_curves(guessers, X, y, random_state=0)
    assert (np.diff(curves.apparent) <= 0).all()
    assert curves.flattery > 0.08
    assert curves.actual[-1] == pytest.approx(0.5, abs=0.06)


def test_a_real_winner_is_not_flattered():
    squares = np.random.default_rng(0).normal(size=(2000, 4)) ** 2 * [9, 4, 16, 25]
    curves = curves_from_losses(squares, root=True, random_state=0)
    assert curves.flattery == pytest.approx(0, abs=1e-9)
    assert curves.actual[-1] == pytest.approx(2, abs=0.1)


def test_bad_input_is_named():
    X, y = blobs()
    with pytest.raises(InputError, match="too few"):
        learning_curve(Fisher(), X[:12], y[:12])
    with pytest.raises(InputError, match="from 2 to 96 rows"):
        learning_curve(Fisher(), X, y, train_sizes=[20, 500])
    with pytest.raises(InputError, match="two variants"):
        selection_curves(Fisher(), X, y)


def test_every_plot_has_labelled_axes_and_shows_its_figures():
    X, y = blobs()
    estimate = estimate_error(Fisher(), X, y, "loo")
    learning = learning_curve(Fisher(), X, y, n_repeats=1)
    selection = selection_curves(Fisher(), X, y, {"shrinkage": [0, 0.5, 1]})
    elbow = KMeans().elbow(X, 4)
    for plot, arguments, shown in (
        (plots.plot_estimate, [estimate], estimate.class_errors[2].value),
        (plots.plot_expected_error, [10, 2.0], theory.bayes_error(2.0)),
        (plots.plot_learning_curve, [learning], learning.loss_at_twice),
        (plots.plot_selection_curves, [selection], selection.actual[-1]),
        (plots.plot_elbow, [elbow], elbow.inertia[-1]),
    ):
        axes = plot(*arguments, Figure().add_subplot())
        assert axes.get_xlabel()
        assert any(shown in line.get_xydata() for line in axes.lines)
