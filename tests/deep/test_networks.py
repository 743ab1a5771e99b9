"""The networks that are trained from scratch, and their training loop."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from benchmarks.deep import delayed_recall
from sevenfold.core.errors import InputError
from sevenfold.deep import GAN, ConvNetClassifier, RecurrentClassifier, RecurrentRegressor
from sevenfold.deep.arrays import Standardiser
from sevenfold.deep.base import hold_out
from tests.deep.material import stripes


def test_the_convolutional_network_reads_digits():
    images, y = load_digits().images, load_digits().target
    model = ConvNetClassifier(epochs=6, random_state=0).fit(images[::3], y[::3])
    assert model.score(images[1::3], y[1::3]) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (5, 70), (3, 9, 7), (9, 7, 3), (6, 5, 5)])
def test_images_of_any_shape_and_scale(shape, rng):
    y = np.arange(24) % 2
    images = 1e12 + rng.normal(size=(24, *shape)) + 8 * y.reshape(-1, *[1] * len(shape))
    images.flags.writeable = False
    model = ConvNetClassifier((4, 4), epochs=30, learning_rate=0.05, random_state=0)
    assert model.fit(images, y).score(images, y) == 1
    assert model.predict(images[:1]) == [0]


def test_colours_may_come_first_or_last(rng):
    images, y = rng.random((12, 3, 6, 7)), np.arange(12) % 2
    model = ConvNetClassifier((4,), epochs=1, random_state=0).fit(images, y)
    last = model.predict_proba(np.moveaxis(images, 1, 3))
    np.testing.assert_array_equal(last, model.predict_proba(images))


def test_early_stopping_winds_down_and_keeps_the_best_epoch(rng):
    X, y = rng.normal(size=(100, 4)), rng.normal(size=100)
    model = RecurrentRegressor(epochs=50, patience=3, validation_fraction=0.4, random_state=0)
    curve = model.fit(X, y).validation_curve_
    assert model.best_epoch_ == min(curve, key=curve.get) < model.n_iter_ < 50
    held = hold_out(np.zeros(100, int), 0.4, np.random.default_rng(0)).held_out
    error = np.mean((model.predict(X[held]) - y[held]) ** 2) / y.var()
    assert error == pytest.approx(curve[model.best_epoch_], rel=1e-4)


def test_delayed_recall_which_no_linear_model_can_do(rng):
    (X, y), (X_test, y_test) = (delayed_recall(600, 12, rng) for _ in range(2))
    linear = LogisticRegression().fit(X.reshape(600, -1), y)
    assert linear.score(X_test.reshape(600, -1), y_test) < 0.57
    model = RecurrentClassifier(32, epochs=50, random_state=0).fit(X, y)
    assert model.score(X_test, y_test) > 0.97


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_sequences_of_different_lengths_and_several_targets(cell, rng):
    X = [rng.normal(size=(rng.integers(1, 7), 2)) for _ in range(260)]
    y = np.array([[1000 + steps[0, 0], 1e-3 * steps[-1, 1]] for steps in X])
    model = RecurrentRegressor(16, cell=cell, epochs=20, learning_rate=0.03, random_state=0)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.85
    alone = np.vstack([model.predict([steps]) for steps in X[:6]])
    np.testing.assert_allclose(alone, model.predict(X[:6]), rtol=1e-6, atol=1e-8)


def test_a_gan_finds_both_modes_of_a_table_and_keeps_its_kinds_of_value(rng):
    side = rng.integers(2, size=600)
    table = np.column_stack([1e6 + 10 * side + rng.normal(size=600), side, np.full(600, 0.5)])
    samples = GAN(8, width=8, epochs=60, random_state=0).fit(table).sample(1000)
    assert set(samples[:, 1]) == {0, 1}
    assert set(samples[:, 2]) == {0.5}
    assert samples[:, 1].mean() == pytest.approx(0.5, abs=0.12)
    assert np.corrcoef(samples[:, 0], samples[:, 1])[0, 1] > 0.9


def test_sampled_columns_keep_their_spikes_and_long_tails(rng):
    debts = np.where(rng.random(2000) < 0.7, 0, rng.lognormal(7, 1, 2000))
    table = np.column_stack([debts, rng.lognormal(0, 2, 2000), rng.random(2000) < 0.03])
    samples = GAN(8, width=4, epochs=2, random_state=0).fit(table).sample(5000)
    assert ks_2samp(table, samples).statistic.max() < 0.03


@pytest.mark.parametrize("shape", [(7, 10), (3, 9, 6), (9, 6, 3)])
def test_sampled_images_look_like_the_given_ones(shape, rng):
    images = rng.integers(40, 90, (8, *shape), np.uint8)
    model = GAN(4, width=4, epochs=2, random_state=0).fit(images)
    samples = model.sample(5)
    assert (samples.shape, samples.dtype) == ((5, *shape), np.uint8)
    assert 40 <= samples.min() <= samples.max() < 90
    np.testing.assert_array_equal(model.sample(5, random_state=0), samples)


@pytest.mark.parametrize(
    ("model", "change", "cause"),
    [
        (ConvNetClassifier(), lambda X, y: (X.reshape(8, -1), y), "height, width"),
        (ConvNetClassifier(), lambda X, y: (X * np.nan, y), "NaN"),
        (ConvNetClassifier(), lambda X, y: (X[:0], y[:0]), "empty"),
        (ConvNetClassifier(), lambda X, y: ([X[0], X[1, :3]], y[:2]), "regular shape"),
        (ConvNetClassifier(), lambda X, y: (X, y[1:]), "inconsistent"),
        (ConvNetClassifier(), lambda X, y: (X[::2], y[::2]), "one class, 'across'"),
        (ConvNetClassifier(()), lambda *data: data, "channels"),
        (ConvNetClassifier(epochs=0), lambda *data: data, "epochs"),
        (ConvNetClassifier(device="abacus"), lambda *data: data, "no device 'abacus'"),
        (RecurrentClassifier(cell="plain"), lambda *data: data, "cell"),
        (RecurrentClassifier(), lambda X, y: ([X[0], X[1, :, :3]], y[:2]), "same features"),
        (GAN(), lambda X, y: (X[:1], None), "one sample"),
    ],
)
def test_bad_input_is_named_and_leaves_no_model(model, change, cause, rng):
    with pytest.raises(InputError, match=cause):
        model.fit(*change(*stripes(8, rng)))
    with pytest.raises(NotFittedError):
        model.sample() if isinstance(model, GAN) else model.predict(np.ones((1, 16, 16)))


def test_new_images_must_have_the_trained_size(rng):
    model = ConvNetClassifier((2,), epochs=1).fit(*stripes(8, rng))
    with pytest.raises(InputError, match=r"\(1, 16, 16\), not \(1, 8, 8\)"):
        model.predict(np.ones((1, 8, 8)))


def test_training_works_where_the_caller_has_switched_gradients_off(rng):
    with torch.no_grad():
        model = ConvNetClassifier((4,), epochs=20, random_state=0).fit(*stripes(16, rng))
    assert model.loss_curve_[-1] < model.loss_curve_[0]


@given(st.lists(st.integers(0, 4), min_size=1, max_size=200), st.floats(0, 0.9))
def test_holding_out_leaves_every_class_in_training(strata, fraction):
    strata = np.array(strata)
    training, held = hold_out(strata, fraction, np.random.default_rng(0))
    assert sorted([*training, *held]) == list(range(len(strata)))
    assert set(strata[training]) == set(strata)


@given(st.integers(-200, 200), st.floats(-1e6, 1e6))
def test_standardising_ignores_unit_and_offset(exponent, offset):
    plain = np.random.default_rng(0).normal(size=(20, 3, 4))
    values = (plain + offset) * 10.0**exponent
    centred = plain - plain.mean((0, 2), keepdims=True)
    expected = centred / centred.std((0, 2), keepdims=True)
    np.testing.assert_allclose(Standardiser.learn(values).apply(values), expected, atol=1e-5)
