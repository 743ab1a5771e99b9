"""Rules that make one answer of several.

`answers` is (members, rows, outputs). The outputs are class probabilities, a one-hot vote, or a
single number. Each rule returns (rows, outputs).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sevenfold.core.state import require_array
from sevenfold.core.types import Array
from sevenfold.fusion.weights import convex_weights

# One member's zero would otherwise veto a class whatever the others say.
_LEAST_PROBABILITY = 1e-6
# Weights are pulled towards equal, and a cell towards its fallback, as if by so many rows.
_CAUTION = 2.0
_ROWS_PER_CELL = 10
_MOST_BINS = 16


def weighted_mean(answers: Array, weights: Array) -> Array:
    """With one weight a member, or (members, rows) weights. Of one-hot answers it is the vote."""
    if weights.ndim == 2:
        return np.einsum("mr,mro->ro", weights, answers)
    return (weights @ answers.reshape(len(answers), -1)).reshape(answers.shape[1:])


def median(answers: Array) -> Array:
    ordered = np.sort(answers, axis=0)
    return (ordered[(len(answers) - 1) // 2] + ordered[len(answers) // 2]) / 2


def product(probabilities: Array, priors: Array) -> Array:
    """Bayes' rule for members that err independently. Each has counted the priors once already."""
    logs = np.log(probabilities.clip(min=_LEAST_PROBABILITY)).sum(axis=0)
    logs -= (len(probabilities) - 1) * np.log(priors.clip(min=_LEAST_PROBABILITY))
    return normalised(np.exp(logs - logs.max(axis=1, keepdims=True)) * (priors > 0))


def normalised(scores: Array) -> Array:
    """Non-negative class scores as probabilities; a row of zeros gives every class its share."""
    scores = scores.clip(min=np.finfo(np.float64).tiny)
    return scores / (scores @ np.ones(scores.shape[1]))[:, None]


def squared_errors(answers: Array, truth: Array) -> Array:
    """(members, rows); for probabilities against the one-hot truth, the Brier score."""
    return ((answers - truth) ** 2).sum(axis=2)


def learn_weights(answers: Array, truth: Array, row_weights: Array) -> Array:
    """The weights of the mean with the least squared error."""
    return convex_weights((answers - truth).transpose(0, 2, 1), row_weights, _CAUTION)


@dataclass(frozen=True)
class KnowledgeSpace:
    """Behaviour knowledge space: what the truth was for each joint answer of the members.

    A cell stores how the truth differed from the weighted vote or mean, shrunk by its number of
    rows. So a full cell overrules the members, a thin one nudges them, an empty one leaves them be.

    Attributes
    ----------
    edges : ndarray
        Where numeric answers are cut into bins; empty for votes.
    cells, corrections : ndarray
        The joint answers seen, (cells, members), and what to add in each, (cells, outputs).
    """

    edges: Array
    cells: Array
    corrections: Array

    @classmethod
    def learn(cls, answers: Array, truth: Array, weights: Array, row_weights: Array) -> Self:
        n_members, n_rows, n_outputs = answers.shape
        n_bins = int(np.clip((n_rows / _ROWS_PER_CELL) ** (1 / n_members), 2, _MOST_BINS))
        shares = np.arange(1, n_bins) / n_bins
        edges = np.quantile(answers, shares) if n_outputs == 1 else np.empty(0)
        joint = _joint_answers(answers, edges)
        _, first, cell_of_row = np.unique(_keys(joint), return_index=True, return_inverse=True)
        misses = (truth - weighted_mean(answers, weights)) * row_weights[:, None]
        sums = np.column_stack([np.bincount(cell_of_row, column) for column in misses.T])
        sizes = np.bincount(cell_of_row, row_weights)
        # A numeric answer says more than its bin does, so it takes more rows to overrule it.
        caution = _ROWS_PER_CELL if n_outputs == 1 else _CAUTION
        return cls(edges, joint[first], sums / (sizes + caution)[:, None])

    def combine(self, answers: Array, weights: Array) -> Array:
        known, asked = _keys(self.cells), _keys(_joint_answers(answers, self.edges))
        cell = np.searchsorted(known, asked).clip(max=len(known) - 1)
        seen = known[cell] == asked
        return weighted_mean(answers, weights) + self.corrections[cell] * seen[:, None]

    def check_state(self) -> None:
        require_array(self.edges, "the bins of the knowledge space", np.float64, None)
        require_array(self.cells, "the cells of the knowledge space", np.int32, None, None)
        require_array(self.corrections, "the knowledge space", np.float64, len(self.cells), None)


def _joint_answers(answers: Array, edges: Array) -> Array:
    """(rows, members): each member's class or bin."""
    numeric = answers.shape[2] == 1
    codes = np.searchsorted(edges, answers[:, :, 0]) if numeric else answers.argmax(axis=2)
    return codes.T.astype(np.int32)


def _keys(joint: Array) -> Array:
    """Each row as one sortable value, however many members there are."""
    return np.ascontiguousarray(joint).view(f"V{4 * joint.shape[1]}").ravel()
