"""Threads that share the features of one node, for boosting, whose trees come one at a time.

A node takes microseconds, too little to pass through Python. So the growing thread posts a job
on a board in memory, a piece for each band of features, and whoever is free claims a piece. It
waits only for pieces that were claimed, so it finishes alone if no assistant ever runs. A
feature's sums do not depend on who adds them up.
"""

import math
import time
from collections.abc import Callable
from functools import partial

from sevenfold.core.intrinsics import pointers, record
from sevenfold.core.jit import borrowing_kernel, helper, inlined
from sevenfold.core.threads import map_threads
from sevenfold.trees.binning import Bins
from sevenfold.trees.feature_search import search_feature
from sevenfold.trees.lowlevel import atomic_add, atomic_read, atomic_swap_if
from sevenfold.trees.pool import Pool
from sevenfold.trees.slots import fill_slots
from sevenfold.trees.workspace import Rules, Workspace, make_workspace

FILL, SEARCH = range(2)
# Places on the board. The counters of pieces only grow.
_POSTED, _CLAIMED, _JOB, _NODE, _DETAIL, _CLOSED = range(6)
_FINISHED = 16  # on another cache line
_PATIENCE = 50_000
_SHARED = "stats", "rows", "nodes", "cells", "total", "sparse_histograms", "feature_scores"


class Team:
    """Assistants to the thread that grows trees in `work`, each with scratch memory of its own."""

    def __init__(self, bins: Bins, rules: Rules, work: Workspace, pool: Pool) -> None:
        self.board = pool.board
        shared = {name: getattr(work, name) for name in _SHARED}
        self.assistants = [
            (
                bins,
                rules,
                make_workspace(bins, rules)._replace(**shared),
                pool._replace(block=pool.block.copy(), cells=pool.cells.copy()),
            )
            for _ in range(pool.n_bands - 1)
        ]

    def run(self, grow: Callable[[], None]) -> None:
        """Call `grow` while the assistants watch the board."""
        board = self.board
        board[_CLOSED] = 0

        def lead() -> None:
            try:
                grow()
            finally:
                board[_CLOSED] = 1

        def assist(memory: tuple[Bins, Rules, Workspace, Pool]) -> None:
            while not board[_CLOSED]:
                _watch(*memory)
                time.sleep(0)  # on a busy machine, the growing thread may need this core

        jobs: list[Callable[[], None]] = [
            lead,
            *(partial(assist, memory) for memory in self.assistants),
        ]
        map_threads(lambda job: job(), jobs, len(jobs))


@inlined
def share(
    bins: Bins,
    rules: Rules,
    work: Workspace,
    pool: Pool,
    job: int,
    node: int,
    detail: int,
) -> None:
    """Get a job done for all features. `detail` is FILL's other slot, or SEARCH's cell width."""
    board = pool.board
    board[_JOB], board[_NODE], board[_DETAIL] = job, node, detail
    posted = atomic_add(board, _POSTED, pool.n_bands) + pool.n_bands
    while atomic_read(board, _FINISHED) < posted:
        _take_piece(bins, rules, work, pool)


@borrowing_kernel
def _watch(bins: Bins, rules: Rules, work: Workspace, pool: Pool) -> None:
    """Take pieces until the board closes or stays empty for a while."""
    board, idle = pointers(pool).board, 0
    while idle < _PATIENCE and not atomic_read(board, _CLOSED):
        idle += 1
        if atomic_read(board, _CLAIMED) < atomic_read(board, _POSTED):
            _take_piece(pointers(bins), rules, pointers(work), pointers(pool))
            idle = 0


@helper
def _take_piece(bins: Bins, rules: Rules, work: Workspace, pool: Pool) -> None:
    board = pool.board
    claimed = atomic_read(board, _CLAIMED)
    if claimed >= atomic_read(board, _POSTED):
        return
    if atomic_swap_if(board, _CLAIMED, claimed, claimed + 1) != claimed:
        return
    band, node, detail = claimed % pool.n_bands, record(work.nodes, board[_NODE]), board[_DETAIL]
    if board[_JOB] == FILL:
        fill_slots(bins, rules, work, pool, node, detail, band)
    else:
        n_groups = (bins.n_features + 3) // 4  # without sparse features, those that it summed
        first, last = band * n_groups // pool.n_bands, (band + 1) * n_groups // pool.n_bands
        for feature in range(4 * first, min(4 * last, bins.n_features)):
            work.feature_scores[feature] = search_feature(
                bins, rules, work, pool, node, feature, detail, math.inf, work.marks
            )
    atomic_add(board, _FINISHED, 1)
