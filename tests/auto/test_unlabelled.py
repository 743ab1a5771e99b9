import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import skew
from sklearn.datasets import load_wine, make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from sevenfold.auto.structure.anomalies import find_anomalies
from sevenfold.auto.structure.clustering import find_clusters
from sevenfold.auto.structure.unlabelled import TableFeatures, screen
from sevenfold.cluster.contrast import contrast
from sevenfold.tables import as_frame


def features_of(table, **options):
    screened = screen(table)
    return TableFeatures.learn(screened.schema, screened.matrix, **options).transform(table)


def test_taming_shortens_a_tail_but_leaves_separate_groups_alone():
    rng = np.random.default_rng(0)
    groups = [rng.normal(size=600) + 10 * (np.arange(600) < size) for size in (60, 200)]
    typo = np.r_[1e9, rng.normal(size=599)]
    X = np.column_stack([rng.lognormal(size=600), *groups, typo])
    tamed = features_of(X, tame=True)
    assert abs(skew(tamed[:, 0])) < 0.7 < skew(X[:, 0])
    np.testing.assert_allclose(tamed[:, 1:3], features_of(X)[:, 1:3])
    assert tamed[1:, 3].std() > 0.9


def test_a_date_has_the_say_of_one_column_and_a_gap_has_none():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(100) * 17, "D")
    table = pd.DataFrame({"day": days, "x": np.r_[[np.nan] * 10, np.linspace(0, 1, 90)]})
    features = features_of(table)
    assert features.var(axis=0).sum() == pytest.approx(2)


def unstructured(kind, n_rows=600):
    rng = np.random.default_rng(0)
    match kind:
        case "even":
            return rng.random((n_rows, 2))
        case "skewed":
            return rng.lognormal(size=(n_rows, 4)) ** 1.5
        case "gaps":
            X = rng.normal(size=(n_rows, 1)) + 0.2 * rng.normal(size=(n_rows, 4))
            return np.where(rng.random(X.shape) < 0.1, np.nan, X)
        case "wide":
            return rng.normal(size=(40, 150))
        case "copies":
            return np.repeat(rng.normal(size=(n_rows // 10, 2)), 10, axis=0)
    return pd.DataFrame(
        {
            "visits": rng.poisson(0.7, n_rows),
            "stars": rng.integers(1, 6, n_rows),
            "member": rng.random(n_rows) < 0.1,
            "region": rng.choice(list("nesw"), n_rows, p=[0.6, 0.3, 0.07, 0.03]),
            "spent": rng.exponential(50, n_rows) * (rng.random(n_rows) < 0.4),
        }
    )


KINDS = ["even", "skewed", "gaps", "wide", "copies", "discrete"]


@pytest.mark.parametrize("kind", KINDS)
def test_one_cloud_has_no_clusters_and_few_anomalies(kind):
    table = as_frame(unstructured(kind))
    assert find_clusters(table).elbow.suggested == 1
    assert find_anomalies(table).answers["prediction"].mean() < 0.02


def structured(kind):
    match kind:
        case "few rows":
            return make_blobs(24, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
        case "many":
            return make_blobs(900, 8, centers=12, random_state=0)
        case "unequal":
            return make_blobs([760, 40], 3, centers=[[0, 0, 0], [9, 0, 0]], random_state=0)
        case "one column of twenty":
            return make_blobs(600, 20, centers=8 * np.eye(2, 20, 19), random_state=0)
    return load_wine(return_X_y=True)


@pytest.mark.parametrize("kind", ["few rows", "many", "unequal", "one column of twenty", "wine"])
def test_real_clusters_are_counted_and_found(kind):
    X, y = structured(kind)
    found = find_clusters(X)
    assert found.elbow.suggested == y.max() + 1
    assert adjusted_rand_score(y, found.answers["prediction"]) > 0.85


@pytest.mark.parametrize("n_rows", [250, 1_500])
def test_rings_are_real_but_need_the_spectral_method(n_rows):
    X, y = make_circles(n_rows, noise=0.04, factor=0.4, random_state=0)
    assert not find_clusters(X).follows_groups
    found = find_clusters(X, method="spectral")
    assert found.follows_groups
    assert adjusted_rand_score(y, found.answers["prediction"]) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_gap_between_long_clusters_is_seen_in_few_rows(seed):
    rng, side = np.random.default_rng(seed), np.arange(100) % 2
    X = rng.normal(size=(100, 2)) * [1, 2] + np.outer(side, [6, 0])
    found = find_clusters(X @ [[1, 1], [-1, 1]])
    assert found.elbow.suggested == 2
    assert adjusted_rand_score(side, found.separation.groups) > 0.9


def test_the_contrast_of_even_rows_is_a_standard_normal_value():
    samples = np.random.default_rng(0).random((400, 200, 1))
    found = [contrast(X, (X[:, 0] > 0.3).astype(int)) for X in samples]
    assert (np.mean(found), np.std(found)) == pytest.approx((0, 1), abs=0.2)


def test_a_far_group_does_not_make_its_own_values_usual():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:20, 1] += 30
    reasons = find_anomalies(as_frame(X)).answers["reason"][:20]
    assert all(re.match(r"x1 is [\d.]+, usually -[12]\.\d+ to [12]\.", each) for each in reasons)


def test_words_name_the_rows_better_than_their_numbers():
    dishes = [f"dish {min(row, 80)} of the day" for row in range(100)]
    table = {"no": range(1, 101), "dish": dishes, "x": np.random.default_rng(0).random(100)}
    assert screen(table).label == "dish"
