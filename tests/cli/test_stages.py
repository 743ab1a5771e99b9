import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline

from sevenfold import SingleLayerPerceptron
from sevenfold.assess.intervals import wilson
from sevenfold.auto.checks.preparation import prepare
from sevenfold.auto.stages import study_stages
from sevenfold.core.paths import best_class
from sevenfold.report.stage_plots import plot_boundary, stage_plane
from tests.support import blobs

FOLDER = Path("table-stages-sevenfold")


@pytest.fixture
def stages(command):
    def on_table(table, *options):
        table.to_csv("table.csv", index=False)
        return command("stages", "table.csv", "--target", "y", *options)

    return on_table


def test_it_names_the_stages_and_the_point_that_validates_best(stages, patients):
    result = stages(patients(), "--json").json()
    names = [line["stage"] for line in result["stages"]]
    assert names == ["euclidean", "regularized", "fisher", "robust", "minimum_error"]
    lowest = min(point["validation_error"] for point in result["trajectory"])
    assert result["stop"]["validation_error"] == lowest == result["estimate"]["apparent"]
    assert result["estimate"]["low"] < 0.11 < result["estimate"]["high"] < result["baseline"]
    assert json.loads((FOLDER / "stages.json").read_text()) == result
    assert (FOLDER / "stages.html").read_text().count("<svg") == 1 + len(names)


def test_results_are_replaced_only_with_force_and_names_stay_text(stages, patients):
    table = patients().drop(columns="ward").rename(columns={"noise": "<i>noise</i>"})
    assert "stop here" in stages(table).succeeded().out
    assert "--force" in stages(table).refusal()
    stages(table, "--force").succeeded()
    page = (FOLDER / "stages.html").read_text()
    assert "&lt;i&gt;noise" in page
    assert "<i>" not in page


def test_a_numeric_target_is_refused(stages, patients):
    table = patients().assign(y=lambda rows: rows.fever * 2)
    assert "needs a target with classes" in stages(table).refusal()
    assert not FOLDER.exists()


def test_one_column_and_a_class_of_one_row(stages):
    table = pd.DataFrame(
        {"x": [3.1, 9.2, 1.5, 7.7, 2.2, 8.4, 0.3, 6.6, 30], "y": list("ababababc")}
    )
    assert stages(table, "--json").json()["rows_used"] == 9


def test_validation_follows_the_time_order(stages, patients):
    table = patients().assign(day=pd.date_range("2024-01-01", periods=120))
    result = stages(table, "--time", "day", "--json").json()
    assert (result["validation"]["scheme"], result["validation"]["column"]) == ("time", "day")


def test_on_noise_the_estimate_is_not_flattered_by_the_choice():
    rng, estimates = np.random.default_rng(0), []
    for seed in range(12):
        table = prepare(rng.normal(size=(40, 8)), rng.permutation(40) % 2, task="classification")
        estimates.append(study_stages(table, random_state=seed).estimate)
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(0.5, abs=0.06)
    assert np.mean([estimate.value - estimate.apparent for estimate in estimates]) > 0.02
    on_fresh_rows = wilson(estimates[-1].value, len(table.y))
    assert estimates[-1].high - estimates[-1].low > 1.4 * np.ptp(on_fresh_rows)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_row_is_drawn_in_the_region_of_its_predicted_class(n_classes):
    X, y = blobs(n_features=6, n_classes=n_classes)
    reached = list(SingleLayerPerceptron(stop="last", cv=None).fit(X, y).stages_.values())
    for index, stage in enumerate(reached):
        axes, view = Figure().add_subplot(), stage_plane(X, reached, index)
        plot_boundary(axes, stage, X, view, y, range(n_classes))
        inside = [Outline(region.get_xy()).contains_points(view) for region in axes.patches]
        predicted = best_class(X @ stage.coef.T + stage.intercept)
        np.testing.assert_array_equal(np.argmax(inside, axis=0), predicted)
