import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("SCIPY_ARRAY_API", "1")
# PyTorch reads this. Beside other test workers its threads would mostly wait for each other.
os.environ.setdefault("MKL_NUM_THREADS", "1")
# A run in the background inherits an ignored Ctrl-C, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call():
    """An estimator without a `random_state` gives the same result in any order of the tests."""
    np.random.seed(0)  # noqa: NPY002


pytest_fixture_setup = pytest_runtest_call


@pytest.fixture(scope="session")
def shared():
    """The folder of inputs that are not ours to publish."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared")
    return folder
