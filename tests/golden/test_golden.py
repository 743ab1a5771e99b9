"""Model files of every format version keep opening and keep their answers."""

import json

import numpy as np
import pytest

import sevenfold
from tests.catalogue import NAMES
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
