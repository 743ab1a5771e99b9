"""A tree's rules as text and as a picture."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevenfold.core.axes import given_or_new
from sevenfold.core.types import Array
from sevenfold.trees.categories import Categories
from sevenfold.trees.nodes import TreeNodes


@dataclass(frozen=True)
class Wording:
    """A tree in the user's names. `classes` is None for regression."""

    nodes: TreeNodes
    names: Sequence[str]
    labels: Categories
    classes: Array | None
    has_gaps: Array
    digits: int

    def conditions(self, node: int) -> tuple[str, str]:
        """What holds for the rows that go left, and for those that go right."""
        nodes, feature = self.nodes, self.nodes.feature[node]
        gap_left = nodes.missing_go_to_left[node]
        if node in nodes.categories:
            codes = nodes.categories[node]
            shown = self.labels[feature][codes] if feature in self.labels else codes
            listed = "{" + ", ".join(map(_label, shown.tolist())) + "}"
            inside, outside = (
                f"{self.names[feature]} {word} {listed}" for word in ("in", "not in")
            )
            return (outside, inside) if gap_left else (inside, outside)
        if node in nodes.weights:
            used = np.flatnonzero(nodes.weights[node]).tolist()
            terms = (f"{nodes.weights[node][i]:.{self.digits}g}*{self.names[i]}" for i in used)
            subject, gaps = " + ".join(terms).replace("+ -", "- "), self.has_gaps[used].any()
        else:
            subject, gaps = self.names[feature], self.has_gaps[feature]
        if nodes.threshold[node] == np.inf:
            return f"{subject} is present", f"{subject} is missing"
        bound = self._number(nodes.threshold[node])
        sides = [f"{subject} <= {bound}", f"{subject} > {bound}"]
        if gaps:
            sides[not gap_left] += " or missing"
        return sides[0], sides[1]

    def answer(self, node: int) -> str:
        """What the node predicts, and from how many training rows."""
        outputs, count = self.nodes.outputs[node], self.nodes.n_node_samples[node]
        rows = "1 row" if count == 1 else f"{count} rows"
        if self.classes is None:
            return f"{', '.join(map(self._number, outputs))} ({rows})"
        return f"{self.classes[outputs.argmax()]} ({outputs.max():.0%} of {rows})"

    def _number(self, value: float) -> str:
        """Rounded, but not before its first decimal: a threshold on years must keep the year."""
        whole_digits = len(f"{abs(value):.0f}")
        return f"{value:.{max(self.digits, whole_digits + 1 if whole_digits < 16 else 0)}g}"


def _label(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _walk(nodes: TreeNodes, max_depth: int) -> Iterator[tuple[int, int, int, bool]]:
    """Each shown node, left first, with its parent, its depth and whether it ends a branch."""
    waiting = [(0, -1, 0)]
    while waiting:
        node, parent, depth = waiting.pop()
        left = int(nodes.children_left[node])
        ends = left < 0 or depth >= max_depth
        yield node, parent, depth, ends
        if not ends:
            waiting += [(left + 1, node, depth + 1), (left, node, depth + 1)]


def as_text(words: Wording, max_depth: int) -> str:
    """One line a condition, indented by depth; "..." marks a branch that goes on."""
    nodes, lines = words.nodes, []
    for node, parent, depth, ends in _walk(nodes, max_depth):
        parts = []
        if parent >= 0:
            condition = words.conditions(parent)[int(node == nodes.children_right[parent])]
            parts.append(f"{'    ' * (depth - 1)}if {condition}:")
        if ends:
            parts.append(words.answer(node) + " ..." * bool(nodes.children_left[node] >= 0))
        if parts:
            lines.append(" ".join(parts))
    return "\n".join(lines)


def draw(words: Wording, max_depth: int, ax: Any) -> Any:
    """Draw the tree from left to right, so that it grows in height and its text never overlaps."""
    from matplotlib import colormaps

    nodes = words.nodes
    shown = list(_walk(nodes, max_depth))
    tips = [node for node, _, _, ends in shown if ends]
    height = {node: float(place) for place, node in enumerate(tips)}
    for node, _, _, ends in reversed(shown):
        if not ends:
            height[node] = (
                height[nodes.children_left[node]] + height[nodes.children_right[node]]
            ) / 2
    n_columns = 1 + max(depth for _, _, depth, _ in shown)
    ax = given_or_new(ax, (2.2 * n_columns, min(0.6 * len(tips) + 0.4, 100)))
    style = {"va": "center", "ha": "center", "fontsize": 8, "parse_math": False}
    for node, parent, depth, ends in shown:
        if parent >= 0:
            xs, ys = [depth - 1, depth - 1, depth], [height[parent], height[node], height[node]]
            ax.plot(xs, ys, color="0.6", linewidth=1)
            branch = "yes" if node == nodes.children_left[parent] else "no"
            gap = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            ax.text(depth - 0.7, height[node], branch, color="0.35", bbox=gap, **style)
        text = words.conditions(node)[0] + "?" if not ends else words.answer(node)
        text += " ..." * bool(ends and nodes.children_left[node] >= 0)
        box = {"boxstyle": "round", "edgecolor": "0.5", "facecolor": "white"}
        if ends:
            box["facecolor"] = _colour(words, node, colormaps)
        lines = textwrap.fill(text, 28, max_lines=3, placeholder=" ...")
        ax.text(depth, height[node], lines, bbox=box, **style)
    ax.set(xlim=(-0.5, n_columns - 0.5), ylim=(len(tips) - 0.5, -0.5))
    ax.set_axis_off()
    return ax


def _colour(words: Wording, node: int, colormaps: Any) -> Any:
    outputs = words.nodes.outputs
    if words.classes is not None:
        return colormaps["Set3"](outputs[node].argmax() % 12)
    share = (outputs[node, 0] - outputs[:, 0].min()) / (np.ptp(outputs[:, 0]) or 1)
    return colormaps["Blues"](0.05 + 0.45 * share)
