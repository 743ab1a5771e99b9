"""What holds for every network: seeds, model files, and life without the extra."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from sklearn.base import clone

import sevenfold
from sevenfold.core.errors import InputError
from tests.deep.material import NAMES, answers, fitted
from tests.golden.write import CURRENT

WITHOUT_THE_EXTRA = """
import sys
class Absent:
    def find_spec(self, name, path, target=None):
        if name in ("torch", "transformers"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
from sevenfold import *
images = [[[0.0]], [[1.0]]]
for use in deep.GAN().fit, load(sys.argv[1]).predict:
    try:
        use(images)
    except ValueError as error:
        print(error)
"""


@pytest.mark.parametrize("name", NAMES)
def test_a_seed_gives_one_model_that_survives_saving(name, tiny_model, tmp_path):
    before = torch.get_rng_state().numpy(), torch.get_num_threads()
    model, X = fitted(name, tiny_model)
    expected = answers(model, X)
    sevenfold.save(model, tmp_path / "model")
    again = fitted(name, tiny_model)[0]
    for twin in again, sevenfold.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_equal(answers(twin, X), expected)
    assert repr(clone(model)) == repr(model)
    np.testing.assert_equal((torch.get_rng_state().numpy(), torch.get_num_threads()), before)


def test_every_network_has_a_golden_file():
    missing = set(NAMES) - {path.stem for path in CURRENT.glob("*.sevenfold")}
    assert not missing, "run: python -m tests.deep.material"


def test_a_kept_gan_gives_its_recorded_samples():
    recorded = json.loads((CURRENT / "GAN.json").read_text())["samples"]
    samples = sevenfold.load(CURRENT / "GAN.sevenfold").sample(len(recorded))
    np.testing.assert_allclose(samples, recorded, atol=1e-4)


def test_weights_that_do_not_fit_are_refused():
    model, X = fitted("ConvNetClassifier", None)
    model.channels_ = (4, 10**7)
    with pytest.raises(InputError, match="do not fit"):
        model.predict(X)


def test_without_the_extra_one_line_says_what_to_install():
    command = [sys.executable, "-c", WITHOUT_THE_EXTRA, CURRENT / "TransferClassifier.sevenfold"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.endswith("pip install 'sevenfold[deep]'") for line in lines] == [True, True]
