"""Does the estimate hold? Simulated tables, where a model's true loss can be measured."""

from typing import NamedTuple

import joblib
import numpy as np

from benchmarks.printing import print_table
from sevenfold import AutoClassifier, AutoRegressor
from sevenfold.assess.intervals import wilson

_TEST_ROWS = 3_000


class World(NamedTuple):
    """`signal` scales the effect of the first columns against unit noise."""

    name: str
    rows: int
    columns: int
    signal: float
    curved: bool = False
    numeric: bool = False
    exactly_balanced: bool = False

    def draw(self, rng, n_rows):
        X = rng.normal(size=(n_rows, self.columns))
        if self.exactly_balanced:
            y = rng.permutation(n_rows) % 2
            X[:, :4] += self.signal * (y[:, None] - 0.5)
            return X, y
        effect = (
            X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) if self.curved else X[:, :4].sum(axis=1) / 2
        )
        y = self.signal * effect + rng.normal(size=n_rows)
        return X, y if self.numeric else (y > 0).astype(int)


WORLDS = [
    World("noise", 40, 10, 0),
    World("noise, classes of equal size", 40, 10, 0, exactly_balanced=True),
    World("noise, wide", 60, 300, 0),
    World("noise", 150, 10, 0),
    World("weak, linear", 60, 10, 0.7),
    World("weak, linear", 500, 10, 0.7),
    World("strong, linear", 40, 10, 2, exactly_balanced=True),
    World("strong, linear, wide", 80, 200, 1.5, exactly_balanced=True),
    World("strong, curved", 200, 6, 3, curved=True),
    World("regression, noise", 40, 10, 0, numeric=True),
    World("regression, linear, wide", 80, 120, 2, numeric=True),
    World("regression, curved", 150, 6, 2, curved=True, numeric=True),
]


def trial(world, seed):
    """The true loss of one fitted model, then its estimate, interval and uncorrected score."""
    rng = np.random.default_rng([seed, world.rows, world.columns])
    kind = AutoRegressor if world.numeric else AutoClassifier
    model = kind(random_state=seed, n_jobs=1).fit(*world.draw(rng, world.rows))
    X, y = world.draw(rng, _TEST_ROWS)
    misses = (model.predict(X) - y) ** 2
    estimate = model.estimate_
    true = np.sqrt(misses.mean()) if world.numeric else misses.mean()
    return true, estimate.value, estimate.low, estimate.high, estimate.apparent


def _figures(world, repeats, parallel):
    trials = parallel(joblib.delayed(trial)(world, seed) for seed in range(repeats))
    true, value, low, high, apparent = np.array(trials).T
    unit, sign = (100 / true.mean(), "%") if world.numeric else (100, "")
    bias, covered = (value - true) * unit, np.mean((low <= true) & (true <= high))
    binomial = None if world.numeric else np.mean([np.ptp(wilson(p, world.rows)) for p in true])
    return {
        "world": world.name,
        "rows x columns": f"{world.rows} x {world.columns}",
        "true loss": f"{true.mean():.3f}",
        "estimate - true, points": f"{bias.mean():+.1f} ± {bias.std() / repeats**0.5:.1f}{sign}",
        "uncorrected - true": f"{((apparent - true) * unit).mean():+.1f}{sign}",
        "covered": f"{covered:.0%} ± {100 * (covered * (1 - covered) / repeats) ** 0.5:.0f}",
        "width / binomial": "" if binomial is None else f"{(high - low).mean() / binomial:.2f}",
    }


def main(repeats=100):
    with joblib.Parallel(n_jobs=-1) as parallel:
        print_table(_figures(world, int(repeats), parallel) for world in WORLDS)
