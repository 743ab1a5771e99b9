import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_auc_score

from sevenfold.assess import metrics
from sevenfold.assess.intervals import clearly_lower, interval


def scored(rng, n_rows):
    wanted = rng.random(n_rows) < 0.3
    wanted[:2] = True, False
    return wanted, (wanted + rng.normal(size=n_rows)).round(1)


@given(st.integers(0, 1000))
def test_auc_and_f1_match_scikit_learn(seed):
    wanted, scores = scored(np.random.default_rng(seed), 40)
    assert metrics.auc_loss(wanted, scores).value == pytest.approx(
        1 - roc_auc_score(wanted, scores)
    )
    f1 = metrics.f1_loss(wanted, scores > 0.5, np.ones(40))
    assert f1.value == pytest.approx(1 - f1_score(wanted, scores > 0.5))


@pytest.mark.parametrize(
    "loss",
    [
        metrics.auc_loss,
        lambda wanted, scores: metrics.f1_loss(wanted, scores > 0.5, np.ones(len(scores))),
        lambda wanted, scores: metrics.error_rate(wanted, scores > 0.5),
        lambda wanted, scores: metrics.root_mean_square(scores - wanted),
    ],
    ids=["auc", "f1", "error", "rmse"],
)
def test_intervals_hold_the_true_loss_95_times_in_100(loss):
    rng = np.random.default_rng(0)
    true = loss(*scored(rng, 200_000)).value
    low, high = np.array([interval(loss(*scored(rng, 150))) for _ in range(600)]).T
    assert 0.92 < np.mean((low <= true) & (true <= high)) < 0.985


def test_ten_errors_in_a_hundred_give_wilsons_interval():
    score = metrics.error_rate(np.arange(100) < 10, np.zeros(100, bool))
    assert interval(score) == pytest.approx((0.0552, 0.1744), abs=1e-4)


def test_copies_of_rows_do_not_narrow_the_interval():
    wrong = np.arange(50) < 20
    once = interval(metrics.error_rate(wrong, np.zeros(50, bool)))
    copied = metrics.error_rate(np.repeat(wrong, 4), np.zeros(200, bool))
    assert interval(copied, np.repeat(np.arange(50), 4)) == pytest.approx(once, abs=0.006)


def test_a_small_but_steady_difference_is_clear_and_a_noisy_one_is_not():
    losses, other = np.random.default_rng(0).exponential(size=(2, 60))
    assert clearly_lower(metrics.mean_loss(losses), metrics.mean_loss(losses + 0.01))
    noisy = other - other.mean() + losses.mean() + 0.01
    assert not clearly_lower(metrics.mean_loss(losses), metrics.mean_loss(noisy))
