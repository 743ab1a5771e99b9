"""The path of a layer of neurons through training, and the classifiers that lie along it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sevenfold.core.threads import row_blocks
from sevenfold.core.types import Array
from sevenfold.linear.least_squares import LeastSquares
from sevenfold.linear.neuron import Schedule
from sevenfold.linear.products import BLOCK_ENTRIES

STAGES = (
    "euclidean",
    "regularized",
    "fisher",
    "pseudo_inverse",
    "robust",
    "minimum_error",
    "maximum_margin",
)


@dataclass(frozen=True)
class PerceptronStage:
    """One classifier on the way, in the original units: its score is `X @ coef.T + intercept`.

    With two classes `coef` is flat and the score favours the second class when it is positive.
    """

    coef: Array
    intercept: Array | float
    step: int
    training_error: float
    validation_error: float | None


@dataclass(frozen=True)
class PerceptronTrajectory:
    """The recorded points of training. `landmarks` gives the point of each stage reached."""

    steps: Array
    coefs: Array
    intercepts: Array
    training_errors: Array
    validation_errors: Array | None
    landmarks: dict[str, int]

    def stage(self, point: int) -> PerceptronStage:
        """The classifier at one recorded point."""
        coef, intercept = self.coefs[point], self.intercepts[point]
        if len(coef) == 1:
            coef, intercept = coef[0], float(intercept[0])
        validated = None if self.validation_errors is None else float(self.validation_errors[point])
        trained = float(self.training_errors[point])
        return PerceptronStage(coef, intercept, int(self.steps[point]), trained, validated)

    def stage_name(self, point: int) -> str:
        """The stage that a point belongs to: any point short of Fisher's rule is regularised."""
        for name, landmark in self.landmarks.items():
            if point <= landmark:
                on_the_way = name in ("fisher", "pseudo_inverse") and point < landmark
                return "regularized" if on_the_way else name
        return next(reversed(self.landmarks))


class Inputs(NamedTuple):
    """What the neurons see: (X - origin) @ projection, transposed, above a row of ones.

    `inverse_moments` inverts the mean products of these inputs, and `steepest` is their
    largest eigenvalue.
    """

    values: Array
    origin: Array
    projection: Array
    inverse_moments: Array
    steepest: float
    is_wide: bool

    @classmethod
    def prepare(
        cls, X: Array, shares: Array, *, center: bool, scale: bool, whiten: bool, to_unit: bool
    ) -> "Inputs":
        """`to_unit` divides all columns by one number, so that their units make no difference."""
        table = LeastSquares(X, np.empty((len(X), 0)), shares, center)
        varies = table.column_squares > 0
        spreads = np.sqrt(np.where(varies, table.column_squares, 1.0)) if scale else 1.0
        projection = np.ones(X.shape[1]) / spreads
        scaled = (X - table.x_mean) * projection
        deviations, axes = _singular_axes(scaled * np.sqrt(shares)[:, None])
        # Descent does not notice a rotation. On the axes, a wide table has few columns.
        if whiten:
            axes = axes / deviations[:, None]
        elif to_unit:
            axes = axes / (deviations.max(initial=0.0) or 1.0)
        values = np.ones((len(axes) + 1, len(X)))
        np.matmul(axes, scaled.T, out=values[:-1])
        moments = (values * shares) @ values.T
        lengths = np.sqrt(moments.diagonal())
        inverse = np.linalg.pinv(moments / lengths / lengths[:, None], 1e-12, hermitian=True)
        inverse /= lengths * lengths[:, None]
        steepest = float(np.linalg.eigvalsh(moments)[-1])
        is_wide = bool(varies.sum() > np.count_nonzero(shares) - 2)
        return cls(values, table.x_mean, axes * projection, inverse, steepest, is_wide)

    def in_original_units(self, weights: Array) -> tuple[Array, Array]:
        coefs = weights[..., :-1] @ self.projection
        return coefs, weights[..., -1] - coefs @ self.origin


def _singular_axes(rows: Array) -> tuple[Array, Array]:
    """Not from the rows' products: those lose a narrow column beside a far wider one."""
    if len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, mode="r"))
    _, values, axes = np.linalg.svd(rows, full_matrices=False)
    kept = values > 1e-10 * values[0]
    return values[kept], axes[kept]


def point_errors(coefs: Array, intercepts: Array, X: Array, codes: Array, shares: Array) -> Array:
    """For each point, the share of these rows that it gets wrong, and a smoothed version of it."""
    n_points, n_outputs, n_features = coefs.shape
    margins = np.empty((n_points, len(X)))
    for rows in row_blocks(len(X), max(16, 4 * BLOCK_ENTRIES // (n_points * n_outputs))):
        scores = (coefs.reshape(-1, n_features) @ X[rows].T).reshape(n_points, n_outputs, -1)
        scores += intercepts[:, :, None]
        if n_outputs == 1:
            margins[:, rows] = scores[:, 0] * (2 * codes[rows] - 1)
            continue
        truth = slice(None), codes[rows], np.arange(scores.shape[2])
        own = scores[truth]
        scores[truth] = -np.inf
        margins[:, rows] = own - scores.max(axis=1)
    errors = np.empty((2, n_points))
    for point, margin in enumerate(margins):
        typical = np.abs(margin).mean() or 1.0
        errors[:, point] = shares @ (margin <= 0), shares @ (1 - np.tanh(2 * margin / typical)) / 2
    return errors


def find_landmarks(
    schedule: Schedule, weights: Array, errors: Array, is_wide: bool, decay: float
) -> dict[str, int]:
    """The point of each stage that training has reached, in order."""
    landmarks, last = {"euclidean": 0}, len(errors) - 1
    if settled := len(schedule.linear):
        if settled > 1:
            landmarks["regularized"] = _halfway(weights[: settled + 1, :, :-1])
        landmarks["pseudo_inverse" if is_wide else "fisher"] = settled
    if schedule.saturating:
        saturated = last - len(schedule.hardening)
        landmarks["minimum_error" if decay < 0 else "robust"] = saturated
    if schedule.hardening and errors[last] == 0:
        landmarks["maximum_margin"] = last
    elif schedule.hardening:
        landmarks["minimum_error"] = last - int(errors[:saturated:-1].argmin())
    return landmarks


def _halfway(coefs: Array) -> int:
    """The inner point whose direction is most nearly as far from the first as from the last."""
    directions = coefs.reshape(len(coefs), -1)
    lengths = np.linalg.norm(directions, axis=1, keepdims=True)
    directions = directions / np.where(lengths > 0, lengths, 1.0)
    return 1 + int(np.abs(directions[1:-1] @ (directions[0] - directions[-1])).argmin())
