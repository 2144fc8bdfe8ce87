"""The period and the linear-time verdict, against QuantEcon and SciPy."""

from functools import lru_cache

import numpy as np
import pytest
from quantecon import DiGraph
from scipy.sparse import csgraph

import irlid
from bench import graphs
from irlid.structure.verdict import examine

PERIODS = {"random_graph": 1, "torus": 2, "cycle_with_chord": 1, "walled_grid": 1}


def scipy_levels(matrix):
    """Distances from state 0: a long chain has too many levels to loop over."""
    n = matrix.shape[0]
    if matrix.nnz < 1.5 * n:
        return csgraph.dijkstra(matrix, indices=0, unweighted=True).astype(np.int32)
    order, parent = csgraph.breadth_first_order(matrix, 0)
    children_up_to = np.bincount(parent[1:], minlength=n)[order].cumsum()
    ends = [1]
    while ends[-1] < n:
        ends.append(1 + children_up_to[ends[-1] - 1])
    level = np.empty(n, np.int32)
    level[order] = np.repeat(np.arange(len(ends), dtype=np.int32), np.diff([0, *ends]))
    return level


def scipy_period(matrix):
    """Strong components, a search for levels, and a vectorised gcd."""
    count, _ = csgraph.connected_components(matrix, connection="strong")
    assert count == 1
    level = scipy_levels(matrix)
    slack = np.repeat(level + 1, np.diff(matrix.indptr)) - level[matrix.indices]
    return int(np.gcd.reduce(slack[slack != 0]))


def quantecon_period(matrix):
    return DiGraph(matrix).period


def irlid_verdict(table):
    return examine(irlid.Domain.from_successors(table, initial=0).dynamics).identifiable


@lru_cache(maxsize=1)
def inputs(family, edges, order):
    table = getattr(graphs, family)(edges)
    if order == "shuffled":
        table = graphs.shuffled(table)
    return table, graphs.adjacency(table)


@pytest.mark.parametrize("work", [irlid.period, irlid_verdict, scipy_period, quantecon_period])
@pytest.mark.parametrize("order", ["natural", "shuffled"])
@pytest.mark.parametrize("family", PERIODS)
@pytest.mark.parametrize("edges", [10**6, 10**7])
def test_period(benchmark, edges, family, order, work):
    benchmark.group = f"period and verdict: {family}, {order}, {edges:.0e} edges"
    table, matrix = inputs(family, edges, order)
    if work is irlid_verdict:
        assert benchmark.pedantic(work, (table,), rounds=3) == (PERIODS[family] == 1)
    else:
        rounds = 1 if work is quantecon_period and edges > 10**6 else 3
        assert benchmark.pedantic(work, (matrix,), rounds=rounds) == PERIODS[family]
