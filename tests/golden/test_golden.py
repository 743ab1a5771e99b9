"""Model files of every format version keep opening and keep their answers."""

import json

import numpy as np
import pandas as pd
import pytest

import sevenfold
from tests.catalogue import NAMES
from tests.golden import tables
from tests.golden.write import CURRENT

FILES = sorted(CURRENT.parent.glob("v*/*.sevenfold"))


def test_every_estimator_has_a_file_in_the_current_format():
    missing = set(NAMES) - {path.stem for path in CURRENT.glob("*.sevenfold")}
    assert not missing, "run: python -m tests.golden.write"


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_kept_file_gives_its_recorded_answers(path):
    model = sevenfold.load(path)
    recorded = json.loads(path.with_suffix(".json").read_text())
    for method, expected in recorded["answers"].items():
        answer = getattr(model, method)(np.array(recorded["X"]))
        if answer.dtype.kind == "f":  # the last digits depend on the processor
            np.testing.assert_allclose(answer, expected, rtol=1e-4, atol=1e-5)
        else:
            assert answer.tolist() == expected


@pytest.mark.parametrize(
    "path",
    sorted(CURRENT.parent.glob("v*/commands/*.sevenfold")),
    ids=lambda path: f"{path.parents[1].name}-{path.stem}",
)
def test_a_kept_file_of_a_command_predicts_as_it_did(path, tmp_path):
    tables.write_answers(path, path.with_name("rows.csv"), tmp_path / "answers.csv")
    now, then = pd.read_csv(tmp_path / "answers.csv"), pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(now, then, rtol=1e-3, atol=1e-3)
