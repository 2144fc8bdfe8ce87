"""Each route that only saves time, with and without it, on a model that it was made for.

A run without the route is stopped after five seconds. If it ends, both answers must agree.
"""

import math

import numpy as np
import pytest
from scipy import sparse

import irlid
from bench import domains
from bench.families import FAMILIES
from irlid.tuning import tuned


def family(name, size, horizon, **options):
    return lambda: (FAMILIES[name](size).domain(), horizon, options)


def anchored():
    model = FAMILIES["garnet"](1e5)
    return model.domain(), math.inf, {"known": model.anchor()}


def dense():
    rows = np.random.default_rng(0).dirichlet(np.ones(400), (400, 20))
    return irlid.Domain.from_transitions(rows, initial=0), math.inf, {"reward": "state"}


def ring():
    table = np.column_stack([np.arange(1, 3001) % 3000, np.append(0, np.full(2999, -1))])
    return irlid.Domain.from_successors(table, initial=0), 4000, {}


def period_two():
    return domains.obstacle_grid(160, stay=False), 660, {"reward": "state"}


def shock():
    table, rows = domains.open_grid(47), np.random.default_rng(0).dirichlet([3] * 3, 3)
    n, rows = len(table), (rows + np.eye(3)) / 2
    moves = [sparse.csr_array((np.ones(n), (np.arange(n), to)), (n, n)) for to in table.T]
    matrices = [sparse.kron(move, rows, "csr") for move in moves]
    return irlid.Domain.from_transitions(matrices, initial=0), 190, {}


def luck():
    domain = FAMILIES["queue_float"](3e4).domain()
    return domain, domain.n_states, {}


QUESTIONS = {
    "potentials": family("grid3d_slip", 1e5, math.inf),
    "anchor": anchored,
    "ties": ring,
    "intervals": lambda: (domains.obstacle_grid(500, stay=False), 2000, {}),
    "last_decision": lambda: (domains.obstacle_grid(300), 1200, {"reward": "state"}),
    "equal_rows": family("job_search", 2e5, 10),
    "cholesky": dense,
    "fold": period_two,
    "frontier": luck,
    "lumping": shock,
    "forcing": family("windy", 3e5, 1000),
}


@pytest.mark.parametrize("is_used", [True, False], ids=["with", "without"])
def test_cut_to_the_seen_part(benchmark, is_used):
    benchmark.group = "features at a short horizon, on the part that is seen"
    domain = FAMILIES["garnet"](1e6).domain()
    features = np.random.default_rng(0).random((domain.n_pairs, 4))
    features[:, 3] = 1
    with tuned(**{} if is_used else {"cut_from_pairs": math.inf}):
        assert benchmark(irlid.audit, domain, 3, 0.9, reward=features)


@pytest.mark.parametrize("is_used", [True, False], ids=["with", "without"])
def test_just_reached(benchmark, is_used):
    benchmark.group = "the route just_reached, in min_horizon"
    domain = FAMILIES["bandit"](1e5).domain()
    with tuned(skipped_routes=frozenset() if is_used else frozenset(["just_reached"])):
        least = benchmark.pedantic(irlid.min_horizon, (domain, 0.9), rounds=3 if is_used else 1)
    assert least == domain.dynamics.distance.max() + 2


@pytest.mark.parametrize("is_used", [True, False], ids=["with", "without"])
@pytest.mark.parametrize("route", QUESTIONS)
def test_shortcut(benchmark, route, is_used):
    benchmark.group = f"the route {route}"
    domain, horizon, options = QUESTIONS[route]()

    def ask():
        try:
            return irlid.audit(domain, horizon, 0.9, time_limit=5, **options)
        except irlid.UndecidedError:
            return None

    expected = ask()
    assert route in expected.routes
    with tuned(skipped_routes=frozenset() if is_used else frozenset([route])):
        report = benchmark.pedantic(ask, rounds=3 if is_used else 1)
    benchmark.extra_info["answer"] = repr(report)
    if report is not None:
        assert bool(report) == bool(expected)
        counts = {found.to_dict()["ambiguity"] for found in (report, expected)}
        assert len(counts - {None}) <= 1
