"""Networks on a device other than the processor.

PyTorch's `meta` device stands in for a GPU: it computes nothing, but it too refuses to mix its
tensors with the processor's or to hand them to NumPy.
"""

import numpy as np
import pytest
import torch

import sevenfold
from tests.deep.material import NAMES, answers, fitted


@pytest.fixture
def other_device(monkeypatch):
    """Makes `meta` the accelerator. What is read back from it is made up."""
    rng, item = np.random.default_rng(0), torch.Tensor.item

    def cpu(tensor):
        made_up = torch.tensor(rng.random(tensor.shape), dtype=tensor.dtype)
        return made_up.requires_grad_(tensor.requires_grad) if tensor.is_meta else tensor

    monkeypatch.setattr(torch.Tensor, "cpu", cpu)
    monkeypatch.setattr(torch.Tensor, "item", lambda one: 1.0 if one.is_meta else item(one))
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda **_: torch.device("meta"))


@pytest.mark.parametrize("name", NAMES)
def test_every_tensor_goes_to_the_accelerator_and_comes_back(name, tiny_model, other_device):
    seen = set()

    def note(module, inputs):
        seen.update(tensor.device.type for tensor in (*inputs, *module.parameters()))

    with torch.nn.modules.module.register_module_forward_pre_hook(note):
        given = answers(*fitted(name, tiny_model))
    assert seen == {"meta"}
    assert all(len(answer) == 2 for answer in given.values())


@pytest.mark.parametrize("name", ["ConvNetClassifier", "AutoImageClassifier"])
def test_a_file_from_a_gpu_answers_on_any_machine(name, tiny_model, tmp_path):
    model, X = fitted(name, tiny_model)
    expected = answers(model, X)
    sevenfold.save(model.set_params(device=torch.device("cuda:7")), tmp_path / "model")
    np.testing.assert_equal(answers(sevenfold.load(tmp_path / "model"), X), expected)
