import logging

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def scheduler():
    """The address of a scheduler with two worker processes, all on the loopback interface."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        # Even without a dashboard, the scheduler serves status pages; by default to everyone.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def connect(scheduler):
    """Makes an active client, to be used in a `with`."""

    def client():
        made = Client(scheduler)
        made.wait_for_workers(2, timeout=60)
        return made

    return client


@pytest.fixture(scope="session")
def labelled():
    """Makes a table whose `amount` is linear in the columns, and whose `y` is its sign."""

    def table(n_rows, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=list("abcd"))
        amount = (2 * frame.a - frame.b + rng.normal(size=n_rows)).round(3)
        return frame.assign(amount=amount, y=np.where(amount > 0, "high", "low"))

    return table
