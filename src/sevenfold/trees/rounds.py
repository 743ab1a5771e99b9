"""The rounds of boosting: each grows trees on the residuals that the rounds before it left."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sevenfold.core.chance import random_seed, random_share
from sevenfold.core.intrinsics import Pointer, move, pointers, record, shifted
from sevenfold.core.jit import borrowing_kernel, helper, inlined
from sevenfold.core.threads import thread_count
from sevenfold.core.types import Array
from sevenfold.trees.binning import Bins
from sevenfold.trees.growth import grow_tree
from sevenfold.trees.objectives import Objective, leaf_step, update_residuals, write_derivatives
from sevenfold.trees.pool import Pool, make_pool
from sevenfold.trees.storage import Trees, empty_trees, trimmed
from sevenfold.trees.teamwork import Team
from sevenfold.trees.traversal import WALKERS, add_leaf, descend
from sevenfold.trees.workspace import Rules, Workspace, make_workspace

# Python gets control back this often, so that Ctrl-C works.
_CELLS_PER_BATCH = 2**28
_NODES_PER_BATCH = 2**19
_LEAST_TEAM_CELLS = 100_000


class _Schedule(NamedTuple):
    sample: Array  # the round's rows, then the others
    walkers: Array
    gains: Array
    n_sampled: int
    plain: bool  # whether the other rows meet no gap and no category
    learning_rate: float
    seed: int


class Booster:
    """A run of boosting that can be continued. A tree fits `rules.n_outputs` of the outputs."""

    def __init__(
        self,
        bins: Bins,
        rules: Rules,
        objective: Objective,
        learning_rate: float,
        subsample: float,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.bins, self.rules, self.objective = bins, rules, objective
        threads = min(thread_count(n_jobs), -(-bins.n_features // 4))
        if rules.random or bins.codes.size < _LEAST_TEAM_CELLS:
            threads = 1
        self.work, self.pool = make_workspace(bins, rules), make_pool(bins, rules, threads)
        self.team = Team(bins, rules, self.work, self.pool) if threads > 1 else None
        self.gains = np.zeros(bins.n_features)
        self.schedule = _Schedule(
            sample=np.arange(bins.n_rows, dtype=np.int32),
            walkers=np.empty(3 * WALKERS, np.int32),
            gains=self.gains,
            n_sampled=max(1, int(subsample * bins.n_rows)),
            plain=subsample < 1 and not (bins.n_categories.any() or np.isnan(bins.X.min())),
            learning_rate=learning_rate,
            seed=seed,
        )
        self.trees_per_round = objective.n_outputs // rules.n_outputs
        self.parts: list[Trees] = []
        self.losses: list[float] = []

    def advance(self, most_rounds: int) -> None:
        """Run at least one round and at most `most_rounds`; their trees are the last part."""
        bins, rules = self.bins, self.rules
        leaves = rules.most_leaves(self.schedule.n_sampled)
        affordable = min(
            _CELLS_PER_BATCH // (bins.codes.size * self.objective.n_outputs),
            _NODES_PER_BATCH // (2 * leaves * self.objective.n_outputs),
        )
        losses = np.empty(max(1, min(most_rounds, affordable)))
        n_trees = len(losses) * self.trees_per_round
        trees = empty_trees(n_trees, 2 * leaves, leaves * rules.n_outputs, bins.n_categories)
        self.work.n_words[0] = 0
        state = bins, rules, self.work, self.pool, trees, self.objective, self.schedule
        run = partial(_run_rounds, *state, len(self.losses), losses)
        if self.team is None:
            run()
        else:
            self.team.run(run)
        self.parts.append(trimmed(trees, n_trees, self.work.n_words[0]))
        self.losses += losses.tolist()


@borrowing_kernel
def _run_rounds(
    all_bins: Bins,
    rules: Rules,
    workspace: Workspace,
    whole_pool: Pool,
    batch: Trees,
    objective: Objective,
    whole_schedule: _Schedule,
    done: int,
    losses: Array,
) -> None:
    bins, work, trees = pointers(all_bins), pointers(workspace), pointers(batch)
    pool, task, schedule = pointers(whole_pool), pointers(objective), pointers(whole_schedule)
    size, tree = schedule.n_sampled, 0
    if done == 0:
        update_residuals(task)
    for step in range(len(losses)):
        seed = random_seed(schedule.seed, done + step)
        if size < bins.n_rows:
            _draw_sample(schedule.sample, size, bins.n_rows, random_seed(seed, -4))
        for output in range(0, task.n_outputs, rules.n_outputs):
            write_derivatives(task, work, output)
            move(work.rows, 0, schedule.sample, 0, size)
            tree_seed = random_seed(seed, output)
            grow_tree(bins, rules, work, pool, trees, tree, size, tree_seed, schedule.gains)
            _write_leaves(task, rules, work, trees, tree, output, schedule.learning_rate)
            _score_other_rows(task, schedule, trees, tree, bins)
            tree += 1
        losses[step] = update_residuals(task)


@helper
def _draw_sample(sample: Pointer, size: int, n_rows: int, seed: int) -> None:
    """Draw `size` rows without replacement, in ascending order, and put the rest after them."""
    taken = 0
    for row in range(n_rows):
        take = int(random_share(seed, row) * (n_rows - row)) < size - taken
        sample[take * taken + (1 - take) * (size + row - taken)] = row
        taken += take


@helper
def _write_leaves(
    task: Objective,
    rules: Rules,
    work: Workspace,
    trees: Trees,
    tree: int,
    first_output: int,
    learning_rate: float,
) -> None:
    """Give each leaf its values, and add them to the scores of the rows that it was grown on."""
    root = trees.roots[tree]
    entry = trees.value_start[root] + 0
    for at in range(root, trees.roots[tree + 1]):
        if trees.jump[at] == 0:
            node = record(work.nodes, at - root)
            rows, size = shifted(work.rows, node.start), node.stop - node.start
            for output in range(first_output, first_output + rules.n_outputs):
                value = learning_rate * leaf_step(task, rules, work, rows, size, output)
                trees.value_output[entry], trees.value[entry] = output, value
                entry += 1
                for index in range(size):
                    task.scores[rows[index] * task.n_outputs + output] += value
        trees.value_start[at + 1] = entry


@inlined
def _score_other_rows(
    task: Objective, schedule: _Schedule, trees: Trees, tree: int, bins: Bins
) -> None:
    nodes, rows = schedule.walkers, shifted(schedule.walkers, WALKERS)
    for start in range(schedule.n_sampled, task.n_rows, WALKERS):
        count = min(WALKERS, task.n_rows - start)
        for walker in range(count):
            nodes[walker], rows[walker] = trees.roots[tree], schedule.sample[start + walker]
        descend(trees, bins.X, bins.n_features, nodes, count, schedule.plain)
        for walker in range(count):
            add_leaf(trees, nodes[walker], shifted(task.scores, rows[walker] * task.n_outputs))
