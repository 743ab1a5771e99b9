"""Cutting a grown tree back, to a depth or by cost and complexity."""

import heapq

import numpy as np

from sevenfold.core.types import Array
from sevenfold.trees.nodes import TreeNodes
from sevenfold.trees.storage import Trees


def surviving_nodes(nodes: TreeNodes, max_depth: int, alpha: float) -> Array:
    """For each node, itself if it survives the cuts, else the ancestor that becomes a leaf.

    What survives is the smallest subtree within `max_depth` that minimises its leaves' cost plus
    `alpha` for each leaf. An `alpha` of 0 cuts nothing.
    """
    left, levels = nodes.children_left, nodes.levels
    split = np.zeros(nodes.node_count, bool)
    cost = nodes.cost + alpha
    for level in reversed(levels[:max_depth]):
        parents = level[left[level] >= 0]
        below = cost[left[parents]] + cost[left[parents] + 1]
        split[parents] = (below < cost[parents] * (1 - 1e-12)) | (alpha == 0)
        cost[parents] = np.minimum(cost[parents], below)
    survivor = np.arange(nodes.node_count)
    for level in levels:
        parents = level[left[level] >= 0]
        cut = parents[~split[survivor[parents]]]
        survivor[left[cut]] = survivor[left[cut] + 1] = survivor[cut]
    return survivor


def cut_back(tree: Trees, nodes: TreeNodes, survivor: Array) -> Trees:
    """The stored tree with only its surviving nodes."""
    kept = survivor == np.arange(len(survivor))
    position = np.cumsum(kept) - 1
    left = nodes.children_left[kept]
    split = (left >= 0) & kept[left]
    values = np.where(split[:, None], 0, nodes.outputs[kept])
    owners, outputs = np.nonzero(values)
    return tree._replace(
        roots=np.array([0, len(left)], np.int32),
        jump=np.where(split, position[left] - position[kept], 0).astype(np.int32),
        feature=tree.feature[kept] * split,
        threshold=np.where(split, tree.threshold[kept], np.inf),
        gap_right=tree.gap_right[kept] * split,
        value_start=np.searchsorted(owners, np.arange(len(left) + 1)).astype(np.int32),
        value_output=outputs.astype(np.int32),
        value=values[owners, outputs],
    )


def weakest_links(nodes: TreeNodes) -> tuple[Array, Array]:
    """The values of alpha at which a further branch is cut, from 0, and the leaves' cost then."""
    left, cost = nodes.children_left.tolist(), nodes.cost.tolist()
    # For each branch, a heap of its cuts: (minus alpha, cost added, leaves removed).
    cuts: dict[int, list[tuple[float, float, int]]] = {}
    for node in reversed(range(nodes.node_count)):
        if left[node] < 0:
            cuts[node] = []
            continue
        children = left[node], left[node] + 1
        smaller, heap = sorted((cuts.pop(child) for child in children), key=len)
        for cut in smaller:
            heapq.heappush(heap, cut)
        added, removed = max(0.0, cost[node] - sum(cost[child] for child in children)), 1
        while heap and -heap[0][0] >= added / removed:  # this cut comes first and takes them along
            _, more_cost, more_leaves = heapq.heappop(heap)
            added, removed = added + more_cost, removed + more_leaves
        heapq.heappush(heap, (-added / removed, added, removed))
        cuts[node] = heap
    steps = np.array([(0.0, 0.0, 0), *sorted(cuts[0], reverse=True)])
    return np.abs(steps[:, 0]), nodes.cost[nodes.children_left < 0].sum() + np.cumsum(steps[:, 1])
