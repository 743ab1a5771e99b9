"""What the main job found, as plain records for the commands and the report."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sevenfold.assess.estimate import Estimate
from sevenfold.core.folds import Scheme
from sevenfold.core.types import Array, Task

if TYPE_CHECKING:
    from sevenfold.auto.checks.screening import ColumnUse

LAST_VALUE = "as the last value"


@dataclass(frozen=True)
class Standing:
    """A line of the leaderboard: the best variant of one family.

    `loss` is its cross-validated score, not corrected for the choice. `tied` says that the data
    cannot tell it from the first line. `weight` is its share in the saved model.
    """

    family: str
    settings: str
    loss: float
    tied: bool
    weight: float


@dataclass(frozen=True)
class Summary:
    """All that a model file says about its own making.

    Every figure is a loss: under the metrics "auc" and "f1" it is one minus the score.
    `baseline` is the loss of `baseline_rule`, the naive rule in words. `validation` says in a
    sentence how `estimate` was measured. `rejected` is the share of rows left unanswered.
    `warnings` belong above the result, `notes` below it.
    """

    task: Task
    target: str
    rows_used: int
    metric: str
    estimate: Estimate
    baseline: float
    baseline_rule: str
    beats_baseline: bool
    rejected: float
    scheme: Scheme
    plan_column: str | None
    validation: str
    variants_tried: int
    columns: list["ColumnUse"]
    leaderboard: list[Standing]
    warnings: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Evaluation:
    """A model's loss on labelled rows that it has not seen; `apparent` is what it promised."""

    estimate: Estimate
    baseline: float
    rows_used: int
    rejected: float
    notes: list[str]
    baseline_rule: str = "the same answer for every row"


@dataclass(frozen=True)
class OutOfFold:
    """Predictions for training rows, each by a model made without that row.

    `rows` are positions in the table, in rising order; a time plan and a hold-out cover only
    some. `truth` and `prediction` hold labels or numbers. `miss` ranks the rows: the probability
    withheld from the true class, or the absolute residual.
    """

    rows: Array
    fold: Array
    truth: Array
    prediction: Array
    probabilities: Array | None
    miss: Array


@dataclass(frozen=True)
class ComplexityCurve:
    """One family's cross-validated loss along its path, simplest model first."""

    family: str
    parameter: str
    values: list[float]
    losses: list[float]
    chosen: int


@dataclass(frozen=True)
class Diagnostics:
    """The material of the report.

    `importance` maps the user's column names, most important first, to the rise in the held-out
    loss named `importance_loss` when the column is shuffled. `learning` and `selection` are as
    `learning_curve` and `selection_curves` return them, or None where the rows are too few;
    a search that was cut short has no learning curve either.
    """

    out_of_fold: OutOfFold
    curves: list[ComplexityCurve]
    importance: dict[str, float]
    importance_loss: str
    learning: Any
    selection: Any
