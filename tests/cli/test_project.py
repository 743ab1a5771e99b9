from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

from tests.support import blobs

PLACES = ["component_1", "component_2"]


@pytest.fixture
def project(command):
    def run(table, *options):
        table.to_csv("table.csv", index=False)
        return command("project", "table.csv", "-o", "out", "--json", *options)

    return run


def written():
    return pd.read_csv("out/projection.csv")


def test_components_are_those_of_the_standardised_columns(project, command):
    X = blobs(30, 4)[0] * [1, 10, 100, 1000]
    table = pd.DataFrame(X, columns=list("abcd"))
    table.insert(0, "name", [f"<place {at}>" for at in range(30)])
    result = project(table).json()
    standard = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    peer = PCA().fit(standard)
    assert_allclose(result["explained_variance_ratio"], peer.explained_variance_ratio_)
    assert_allclose(written()[PLACES], peer.transform(standard)[:, :2], atol=1e-9)
    assert result["loadings"]["a"][0] == pytest.approx(written().component_1.corr(table.a))
    assert result["label"] == "name"
    assert "&lt;place " in Path("out/report.html").read_text()
    again = command("predict", "out", "table.csv").table()
    assert_allclose(again[PLACES].astype(float), written()[PLACES], atol=1e-9)


def test_the_alcohol_example(project, shared):
    result = project(pd.read_csv(shared / "data/examples/alcohol.csv")).json()
    assert result["explained_variance"] == pytest.approx(0.781424, abs=1e-5)
    assert_allclose(written()[PLACES].iloc[0], [1.395346, -1.619153], atol=1e-5)


def test_noise_does_not_look_separated(project):
    rng = np.random.default_rng(0)
    y = rng.permutation(120) % 2
    table = pd.DataFrame(rng.normal(size=(120, 600)).round(2)).add_prefix("c").assign(y=y)
    result = project(table, "-t", "y").json()
    assert result["estimate"]["apparent"] < 0.05
    assert not result["beats_baseline"]
    assert (written()[PLACES].corrwith(table.y).abs() < 0.3).all()


def test_real_classes_are_separated_and_unlabelled_rows_are_placed(project, command):
    X, y = blobs(150, 5, distance=6)
    table = pd.DataFrame(X).add_prefix("c").assign(y=np.array(["a", "b", "c"])[y])
    table.loc[:4, "y"] = None
    result = project(table, "-t", "y").json()
    assert result["estimate"]["high"] < 0.15 < result["baseline"]
    predicted = command("predict", "out", "table.csv").table()[PLACES].astype(float)
    assert_allclose(written()[PLACES][:5], predicted[:5], atol=1e-9)
    assert (written()[PLACES].corrwith(predicted) > 0.97).all()


def test_a_series_of_numbers_is_cut_into_thirds_and_all_placed(project):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(90, 3)), columns=list("abc"))
    table = table.assign(day=pd.date_range("2020", periods=90), y=table.a + 0.1 * table.b)
    result = project(table, "-t", "y", "--time", "day").json()
    assert (len(result["classes"]), result["validation"]["scheme"]) == (3, "time")
    assert written().component_1[:30].corr(table.y[:30]) > 0.9


def test_the_autoencoder_follows_a_curved_sheet(project):
    across, up = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    sheet = {"a": across, "b": up, "c": across**2, "d": up**2, "e": across * up}
    result = project(pd.DataFrame(sheet), "--method", "autoencoder").json()
    assert result["explained_variance"] > sum(result["explained_variance_ratio"][:2]) + 0.3


def test_a_target_only_colours_principal_components(command, patients):
    patients().to_csv("table.csv", index=False)
    options = "-t", "y", "--method", "pca", "--label", "ward", "-o", "out"
    assert "100.0% of the variance" in command("project", "table.csv", *options).succeeded().out
    assert command("show", "out", "--json").json()["needs"] == ["fever", "noise"]


def test_bad_requests_are_refused(project, patients):
    assert "needs a --target" in project(patients(), "--method", "foley-sammon").refusal()
    assert "2 components need" in project(patients()[["fever"]]).refusal()


def test_a_column_that_collapses_the_classes_is_named(project):
    X, y = blobs(90, 3, n_classes=3)
    table = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    assert not project(table, "--target", "y").json()["warnings"]
    table["region"] = np.where(y == 0, "north", "south")
    (warning,) = project(table, "--target", "y", "--force").json()["warnings"]
    assert "never differ in 'region'" in warning
