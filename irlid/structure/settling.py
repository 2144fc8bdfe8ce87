"""The time at which a state *settles*: from then on it is in every layer of a source."""

from collections.abc import Callable

import numpy as np

from irlid._kernels.reach import distances
from irlid._kernels.settling import follow_until_nested, last_arrivals, last_weighted_arrivals
from irlid.arrays import Array, States
from irlid.budget import check
from irlid.model.dynamics import Graph
from irlid.structure.bitwords import require_room

# Below this gap, searching chains state by state is cheaper than contracting them.
GAP_FOR_CONTRACTION = 64
# A step of Dijkstra's method costs about this many steps of a breadth-first search.
HEAP_COST = 8


def settling_times(graph: Graph, source: int, until: int, spend: Callable[[int], None]) -> Array:
    """When each state settles, for the states that ever do.

    If the layers have not nested by time `until`, the times are lower bounds, at most `until + 1`.
    `spend` is told of the work in edges, where possible beforehand, and may raise to prevent it.
    """
    time, gap, layer, since, work = follow_until_nested(*graph, source, until)
    spend(work + len(since))
    if not gap:
        return since
    latest = _along_chains(graph, layer, gap, spend) if gap >= GAP_FOR_CONTRACTION else None
    if latest is None:
        spend(gap * len(graph.target))
        _require_table(gap, len(since))
        latest = last_arrivals(*graph, layer, gap)
    # A first arrival at time t means that the state was absent at t - gap.
    return np.where(latest >= gap, latest + (time - gap + 1), since)


def _along_chains(
    graph: Graph, layer: States, gap: int, spend: Callable[[int], None]
) -> Array | None:
    """`last_arrivals` on the junctions alone, or None if there are too many of them.

    A state with one predecessor repeats that predecessor's arrivals a step later.
    """
    n = len(graph.start) - 1
    tail, head = np.repeat(np.arange(n), np.diff(graph.start)), graph.target
    reached = distances(*graph, layer) >= 0
    tail, head = tail[reached[tail]], head[reached[tail]]
    anchor = np.arange(n)
    anchor[head] = tail
    junction = ~reached
    junction[layer] = junction[head[anchor[head] != tail]] = True
    tail, head = tail[junction[head]], head[junction[head]]
    if HEAP_COST * len(head) > len(graph.target):
        return None
    spend(HEAP_COST * gap * len(head))
    anchor[junction] = np.flatnonzero(junction)
    depth = (~junction).astype(np.int64)
    while not junction[anchor].all():
        check()
        depth, anchor = depth + depth[anchor], anchor[anchor]
    kept = junction & reached
    number, n_kept = (np.cumsum(kept) - 1).astype(np.int32), int(kept.sum())
    _require_table(gap, n_kept)
    origin = number[anchor[tail]]
    order = np.argsort(origin)
    start = np.searchsorted(origin[order], np.arange(n_kept + 1)).astype(np.int64, copy=False)
    latest = last_weighted_arrivals(
        start, number[head[order]], depth[tail[order]] + 1, number[layer], gap
    )
    return np.where(reached, latest[number[anchor]] + depth, -1)


def _require_table(gap: int, n_states: int) -> None:
    advice = "; the search needs one because the cycles are so long, but is_coverable does not"
    require_room(min(gap, n_states), max(gap, n_states), advice)
