import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def labelled():
    """Makes a table whose `amount` is linear in the columns, and whose `y` is its sign."""

    def table(n_rows, seed=0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(n_rows, 4)).round(3), columns=list("abcd"))
        amount = (2 * frame.a - frame.b + rng.normal(size=n_rows)).round(3)
        return frame.assign(amount=amount, y=np.where(amount > 0, "high", "low"))

    return table
