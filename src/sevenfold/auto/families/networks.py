"""Families of networks, whose path is the course of their training."""

from dataclasses import replace
from typing import Any

from sevenfold import neural
from sevenfold.auto.members import Family
from sevenfold.auto.size import Size
from sevenfold.auto.views import Sight
from sevenfold.core.paths import grid_of

_MOST_ROWS = 200_000
# The ledger decides when to stop, so the networks must not.
_UNTIRING: dict[str, Any] = {"tol": 0.0, "n_iter_no_change": 10_000}


def _trained(size: Size, name: str, estimator: Any, epochs: float) -> list[Family]:
    """`epochs` suits 500 rows; a longer table has more steps in each, and gets fewer."""
    most = epochs * min(2.0, (500 / min(size.rows, _MOST_ROWS)) ** 0.4) * size.effort**0.25
    stops = sorted({max(1, round(most / 2**halvings)) for halvings in range(6)})
    return [Family(name, estimator, grid_of(max_iter=stops), "max_iter", Sight(), _MOST_ROWS)]


def multilayer(size: Size) -> list[Family]:
    kind = neural.MLPClassifier if size.classes else neural.MLPRegressor
    short = size.rows < 2_000
    estimator = kind(
        (64,) if short else (128, 64),
        alpha=0.03 if short else 0.003,
        batch_size=32 if short else 128,
        learning_rate_init=0.005 if short else 0.003,
        **_UNTIRING,
    )
    (plain,) = _trained(size, "mlp", estimator, 100)
    weighted = replace(plain, name="mlp, by relevance", sight=Sight(focus="gradients"))
    return [plain, weighted] if size.thorough and size.classes else [plain]


def radial_basis(size: Size) -> list[Family]:
    kind = neural.RBFClassifier if size.classes else neural.RBFRegressor
    return _trained(size, "rbf", kind(**_UNTIRING), 80)


def prototypes(size: Size) -> list[Family]:
    return _trained(size, "lvq", neural.LVQClassifier(**_UNTIRING), 40) if size.classes else []
