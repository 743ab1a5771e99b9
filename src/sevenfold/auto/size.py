"""The few numbers about a table from which the search is planned. Work is counted, not timed."""

from dataclasses import dataclass
from typing import Self

from sevenfold.auto.checks.preparation import Prepared
from sevenfold.core.types import Array

EFFORTS = {"quick": 0.25, "normal": 1.0, "thorough": 4.0}

_LONG_TAIL = 1.0


@dataclass(frozen=True)
class Size:
    """`classes` is 0 for a numeric target; `effort` is a multiple of the normal work."""

    rows: int
    features: int
    has_categories: bool
    classes: int
    skewed_target: bool
    effort: float

    @classmethod
    def of(cls, prepared: Prepared, effort: str) -> Self:
        classes = 0 if prepared.classes is None else len(prepared.classes)
        skewed = not classes and prepared.history is None and _skewness(prepared.y) > _LONG_TAIL
        rows, features = prepared.matrix.shape
        has_categories = bool(prepared.layout.categorical.any())
        return cls(rows, features, has_categories, classes, skewed, EFFORTS[effort])

    @property
    def thorough(self) -> bool:
        return self.effort > 1

    @property
    def outputs(self) -> int:
        return max(1, self.classes)

    @property
    def seen_features(self) -> int:
        """How many features most families see; the rest are screened out inside each fold."""
        return min(self.features, round(max(200, self.rows / 2) * self.effort**0.5))


def _skewness(y: Array) -> float:
    return float((((y - y.mean()) / y.std()) ** 3).mean())
