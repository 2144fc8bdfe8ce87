"""The whole question at a million edges, and at a tenth of that to show how the cost grows.

Each expected value is counted here from the model's structure, without the engine.
"""

import math
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import irlid
from bench import domains
from irlid import Domain, Expert

sizes = pytest.mark.parametrize("share", [0.1, 1], ids=["tenth", "full"])


def side_of(full, share):
    return round(full * math.sqrt(share))


def classes(n, first, second):
    links = sparse.coo_array((np.ones(len(first)), (first, second)), (n, n))
    return csgraph.connected_components(links, directed=False)[0]


def ambiguity_on_a_grid(domain, horizon):
    """Unseen pairs, and states that cannot be occupied at the end. On these grids that is all."""
    graph = domain.graph()
    distance = csgraph.dijkstra(
        graph, indices=domain.state_index(domain.initial[0]), unweighted=True
    )
    seen = distance < horizon
    missing = 0 if graph.diagonal().any() else (seen & (distance % 2 != horizon % 2)).sum()
    return int(np.diff(domain.dynamics.pair_start)[~seen].sum() + missing)


def run(benchmark, call, rounds=3):
    return benchmark.pedantic(call, rounds=rounds)


@sizes
@pytest.mark.parametrize("where", ["below", "at", "above", "period 2"])
def test_obstacle_grid(benchmark, where, share):
    benchmark.group = f"500x500 grid with obstacles: {where}"
    side = side_of(500, share)
    domain = domains.obstacle_grid(side, stay=where != "period 2")
    least = irlid.min_horizon(domain)
    horizon = {"below": side, "at": least}.get(where, 4 * side)
    expected = ambiguity_on_a_grid(domain, horizon)
    assert run(benchmark, lambda: irlid.audit(domain, horizon).ambiguity) == expected


@sizes
@pytest.mark.parametrize("horizon", [300, 1000])
def test_slippery_grid(benchmark, horizon, share):
    benchmark.group = f"slippery 300x300 grid: horizon {horizon}"
    domain, horizon = domains.slippery_grid(side_of(300, share)), side_of(horizon, share)
    expected = ambiguity_on_a_grid(domain, horizon)
    assert run(benchmark, lambda: irlid.audit(domain, horizon, 0.9).ambiguity) == expected


@sizes
@pytest.mark.parametrize("question", ["state-only", "two discounts"])
def test_slippery_grid_for_ever(benchmark, question, share):
    benchmark.group = f"slippery 300x300 grid: {question}"
    domain = domains.slippery_grid(side_of(300, share))
    discounts, reward = (
        ([0.9], "state") if question == "state-only" else ([0.9, 0.5], "state-action")
    )
    experts = [Expert(domain, math.inf, discount) for discount in discounts]
    assert irlid.is_decomposable(domain)
    assert run(benchmark, lambda: irlid.audit_experts(experts, reward=reward).ambiguity) == 0


@sizes
def test_different_walls(benchmark, share):
    benchmark.group = "two experts with different walls, 500x500"
    first, second = (domains.thin_walls(side_of(500, share), seed) for seed in (0, 1))
    experts = [
        Expert(Domain.from_successors(t, initial=irlid.ALL), math.inf, 0.9) for t in (first, second)
    ]
    # The shared move "up" makes the potentials equal; each other wall joins the two cells.
    expected = classes(len(first), first.ravel(), second.ravel()) - 1
    assert run(benchmark, lambda: irlid.audit_experts(experts).ambiguity) == expected


@sizes
def test_road_network(benchmark, share):
    benchmark.group = "a million links, ten float features, a destination"
    roads, features = domains.road_network(side_of(560, share))
    report = run(benchmark, lambda: irlid.audit(roads, math.inf, reward=features), rounds=2)
    assert report.ambiguity == 1
    assert report.identified_features.tolist() == [True] * 9 + [False]


@sizes
def test_random_stochastic(benchmark, share):
    benchmark.group = "100,000 random stochastic states, state-only"
    domain = domains.random_stochastic(round(100_000 * share))
    assert run(benchmark, lambda: irlid.audit(domain, math.inf, 0.9, reward="state"), rounds=1)


@pytest.mark.parametrize("work", ["some", "min_horizon"])
@pytest.mark.parametrize("start", [(0, 0), (250, 250), (2, 234)], ids=str)
def test_least_horizon(benchmark, start, work):
    benchmark.group = f"least horizon against the verdict, 500x500 from {start}"
    table, (row, column) = domains.open_grid(500), start

    def setup():
        return (Domain.from_successors(table, initial=500 * row + column),), {}

    if work == "some":
        assert benchmark.pedantic(lambda d: irlid.audit(d, "some"), setup=setup, rounds=10)
    else:
        farthest = max(row, 499 - row) + max(column, 499 - column)
        assert benchmark.pedantic(irlid.min_horizon, setup=setup, rounds=10) == farthest + 1


@pytest.mark.parametrize("horizon", [500, 2000])
@pytest.mark.parametrize("loops", [True, False])
def test_path_rank(benchmark, loops, horizon):
    benchmark.group = "path rank, 500x500"
    table = domains.open_grid(500)
    table[(table == np.arange(len(table))[:, None]) & (not loops)] = -1
    domain = Domain.from_successors(table, initial=0)
    expected = domain.n_pairs - ambiguity_on_a_grid(domain, horizon)
    assert run(benchmark, lambda: irlid.path_rank(domain, horizon)) == expected


@pytest.mark.parametrize(
    "question",
    [
        "audit(obstacle_grid(500), 2000)",
        "audit_experts([Expert(d, inf, g) for d in [slippery_grid(300)] for g in (0.9, 0.5)])",
        "audit_experts([Expert(obstacle_grid(500, seed=s), inf, 0.9) for s in (0, 1)])",
        "audit((road := road_network(560))[0], inf, reward=road[1])",
    ],
    ids=["obstacles", "two discounts", "different obstacles", "roads"],
)
def test_peak_memory(benchmark, question):
    benchmark.group = "a whole process, under 2 GB"
    program = (
        "from math import inf; from irlid import *; from bench.domains import *; "
        f"{question}.ambiguity; "
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    kilobytes = run(benchmark, lambda: subprocess.check_output([sys.executable, "-c", program]), 1)
    benchmark.extra_info["peak MB"] = int(kilobytes) // 1000
    assert int(kilobytes) < 2_000_000
