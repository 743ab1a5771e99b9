import numpy as np
import pytest


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small ResNet with random weights, which sees 16 x 16 pixels."""
    from tests.deep.material import save_tiny_model

    return save_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)
