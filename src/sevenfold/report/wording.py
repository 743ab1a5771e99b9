"""The findings of the main job in plain words, for the terminal and the report alike."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sevenfold.assess.estimate import Estimate
from sevenfold.bayes.decisions import DONT_KNOW
from sevenfold.core.types import Array
from sevenfold.core.wording import counted
from sevenfold.report.text import listing, number, percent
from sevenfold.tables import Column

if TYPE_CHECKING:
    from sevenfold.assess.learning import LearningCurve
    from sevenfold.auto.findings import Summary

# Shares of the loss that more rows might remove.
_SMALL_GAIN = 0.02
_WORTHWHILE_GAIN = 0.07
_AMBITIOUS_GAIN = 0.2
# An extrapolation is not trusted beyond this many times the rows at hand.
_FARTHEST_REACH = 20
_MOST_MEMBERS = 4


class Measure(NamedTuple):
    """How a metric is shown. People know a score such as AUC, while its loss is one minus it."""

    name: str
    promise: str
    is_share: bool = False
    is_score: bool = False

    @property
    def loss_name(self) -> str:
        return f"1 - {self.name}" if self.is_score else self.name

    def show(self, loss: float) -> str:
        if self.is_score:
            return f"{1 - loss:.3f}"
        return percent(loss) if self.is_share else number(loss)

    def interval(self, estimate: Estimate) -> str:
        ends = (estimate.high, estimate.low) if self.is_score else (estimate.low, estimate.high)
        return " to ".join(self.show(end) for end in ends)

    def with_interval(self, estimate: Estimate) -> str:
        return f"{self.show(estimate.value)} (95% interval: {self.interval(estimate)})"


MEASURES = {
    "error": Measure("error rate", "about {} of the answers to be wrong", is_share=True),
    "balanced_error": Measure(
        "balanced error", "about {} of the average class to be missed", is_share=True
    ),
    "log_loss": Measure("log loss", "a log loss of about {}, where 0 is perfect"),
    "auc": Measure("AUC", "an AUC of about {}, where 1 is perfect and 0.5 is luck", is_score=True),
    "f1": Measure("F1", "an F1 score of about {}, where 1 is perfect", is_score=True),
    "cost": Measure("cost per row", "mistakes to cost about {} per row"),
    "rmse": Measure("typical miss (RMSE)", "predictions to be off by about {}"),
    "mae": Measure("average miss (MAE)", "predictions to be off by {} on average"),
}


def answer_codes(answers: Array, classes: Array) -> Array:
    """Each answer's place among the classes; -1 for a withheld one."""
    # By equality, since beside a withheld answer True and False have become 1 and 0.
    places = {label: place for place, label in enumerate(classes.tolist())}
    return np.array([places.get(answer, -1) for answer in answers.tolist()], np.int64)


def spelled_answers(prediction: Array, classes: Array | None) -> Array:
    """Predictions with words for a withheld answer, which among numeric classes is a number."""
    if classes is None:
        return prediction
    return np.array([*classes.tolist(), DONT_KNOW], object)[answer_codes(prediction, classes)]


def verdict(summary: "Summary") -> str:
    """The result in a sentence or two."""
    measure = MEASURES[summary.metric]
    promise = measure.promise.format(measure.show(summary.estimate.value))
    expectation = f"On new rows, expect {promise}."
    if summary.rejected:
        expectation += f" About {percent(summary.rejected)} of the rows get no answer."
    if summary.beats_baseline:
        return expectation
    return f"Nothing beats the naive rule ({summary.baseline_rule}). {expectation}"


def recipe(summary: "Summary") -> str:
    """What the saved model is made of."""
    members = sorted(
        (line for line in summary.leaderboard if line.weight), key=lambda line: -line.weight
    )
    if len(members) == 1:
        return ", ".join(filter(None, [members[0].family, members[0].settings]))
    shares = [f"{line.weight:.0%} {line.family}" for line in members]
    if len(shares) > _MOST_MEMBERS:
        shares[_MOST_MEMBERS - 1 :] = [f"{len(shares) - _MOST_MEMBERS + 1} more"]
    return " + ".join(shares)


def values_seen(column: Column) -> str:
    """A column's range or categories in training."""
    if column.low is None or column.high is None:
        return listing([*column.levels, *column.rare_levels], most=4)
    ends = column.low, column.high
    if column.type == "date":
        return " to ".join(str(np.datetime64(int(end), "s").astype("M8[D]")) for end in ends)
    return " to ".join(f"{end:.7g}" for end in ends) + f" {column.unit}".rstrip()


def more_rows(curve: "LearningCurve", summary: "Summary") -> str:
    """Would more rows help, and how many?"""
    rows, measure = curve.rows_at_hand, MEASURES[curve.metric]
    now, twice = curve.loss_now, curve.loss_at_twice
    if not summary.beats_baseline:
        return (
            "There is no telling: these rows show no clear pattern yet. A column that says more "
            "about the target is the surer help."
        )
    if now - twice <= _SMALL_GAIN * now or measure.show(now) == measure.show(twice):
        return (
            f"Hardly. The curve has levelled off, so {2 * rows:,} rows would do about as well as "
            f"these {rows:,}. A new, telling column would help more."
        )
    extent = "Probably" if now - twice > _WORTHWHILE_GAIN * now else "A little"
    answer = (
        f"{extent}. With {2 * rows:,} rows instead of {rows:,}, the curve takes the {measure.name} "
        f"from {measure.show(now)} to about {measure.show(twice)}."
    )
    goal = (1 - _AMBITIOUS_GAIN) * now
    needed = curve.extrapolation.rows_for(goal)
    if needed > _FARTHEST_REACH * rows:
        return f"{answer} More rows alone are unlikely to reach {measure.show(goal)}."
    rounded = round(needed, 1 - math.floor(math.log10(max(needed, 10))))
    return f"{answer} Reaching {measure.show(goal)} would take roughly {rounded:,.0f} rows."


def flattery(summary: "Summary") -> str:
    """How much did trying so many variants flatter the winner?"""
    measure, estimate = MEASURES[summary.metric], summary.estimate
    own, honest = measure.show(estimate.apparent), measure.show(estimate.value)
    winner = f"The best of {counted(summary.variants_tried, 'variant')} scored {own}"
    if estimate.apparent >= estimate.value or own == honest:
        return f"Not noticeably. {winner}, and the figure to expect is {honest}."
    gap = estimate.value - estimate.apparent
    by = f"{100 * gap:.1f} points" if measure.is_share else number(gap, 2)
    return f"By {by}. {winner}, partly by luck; the figure to expect is {honest}."
