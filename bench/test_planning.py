"""`soft_policy` against a tuned SciPy loop, and `recover` on large domains."""

import math
from functools import cache

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.linalg import lsqr

import irlid
from bench import families
from bench.plain_planning import narrowed, plan
from tests.maxent.domains import grid, random_domain, random_reward

HORIZON, DISCOUNT = 100, 0.95
FAMILIES = {
    "random": random_domain,
    "random, 3 successors": lambda n: random_domain(n, successors=3),
    "grid": lambda n: grid(round(n**0.5)),
    "slippery grid": lambda n: grid(round(n**0.5), slippery=True),
}
# With the transitions of each state.
TEXTBOOK = {"bus": 6, "queue_float": 8, "windy": 8, "inventory": 32}


@cache
def problem(family, n):
    if family in TEXTBOOK:
        domain = families.FAMILIES[family](n * TEXTBOOK[family]).domain()
    else:
        domain = FAMILIES[family](n)
    return domain, random_reward(domain)


def scipy_planner(domain, reward):
    """The peer, with its set-up done."""
    order = np.arange(domain.n_pairs).reshape(domain.n_states, -1).T
    future, reward = (
        narrowed(DISCOUNT * domain.dynamics.matrix()[order.ravel()]),
        reward[order].copy(),
    )
    return lambda: plan(future, reward, HORIZON).transpose(0, 2, 1)


@pytest.mark.parametrize("tool", ["irlid", "scipy"])
@pytest.mark.parametrize("n", [1000, 100_000])
@pytest.mark.parametrize("family", [*FAMILIES, *TEXTBOOK])
def test_soft_policy(benchmark, family, n, tool):
    benchmark.group = f"soft_policy, {family}, {n:,} states, {HORIZON} decisions"
    domain, reward = problem(family, n)
    plans = {
        "irlid": lambda: irlid.soft_policy(domain, reward, HORIZON, DISCOUNT),
        "scipy": scipy_planner(domain, reward),
    }
    policy = benchmark.pedantic(plans.pop(tool), rounds=100 if n == 1000 else 4, warmup_rounds=1)
    expected = plans.popitem()[1]()
    assert all(
        abs(a.ravel() - b.ravel()).max() < 1e-12 for a, b in zip(policy, expected, strict=True)
    )


@pytest.mark.parametrize("n", [1000, 100_000])
@pytest.mark.parametrize("family", [*FAMILIES, *TEXTBOOK])
def test_bare_pass(benchmark, family, n):
    """The limit on one core: each step reads the model in order and writes a row, and no more."""
    benchmark.group = f"soft_policy, {family}, {n:,} states, {HORIZON} decisions"
    domain, reward = problem(family, n)
    dynamics = domain.dynamics
    arrays = [dynamics.target, *([dynamics.probabilities.values] if dynamics.probabilities else [])]
    model = np.concatenate([array.view(np.uint32) for array in arrays])

    def sweep():
        policy = np.empty((HORIZON, len(reward)))
        for row in policy:
            model.max()
            row[:] = reward
        return policy

    policy = benchmark.pedantic(sweep, rounds=100 if n == 1000 else 4, warmup_rounds=1)
    assert (policy == reward).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_infinite_horizon(benchmark, family):
    benchmark.group = "soft_policy, 100,000 states, discount 0.9999"
    domain, reward = problem(family, 100_000)
    logs = benchmark.pedantic(irlid.soft_policy, (domain, reward, math.inf, 0.9999, 1, True))
    # The policy is optimal exactly when the reward is its logarithm plus some v - γPv.
    dynamics = domain.dynamics
    owner = csr_array((np.ones(len(reward)), dynamics.pair_state, np.arange(len(reward) + 1)))
    rest = reward - logs
    left = lsqr(owner - 0.9999 * dynamics.matrix(), rest - rest.mean(), atol=1e-14, btol=1e-14)[3]
    assert left < 1e-6


@pytest.mark.parametrize("settings", [[(math.inf, 0.9), (math.inf, 0.8)], [(700, 1)]], ids=str)
@pytest.mark.parametrize("family", FAMILIES)
def test_recover(benchmark, family, settings):
    benchmark.group = f"recover, 90,000 states, (horizon, discount) = {settings}"
    domain, reward = problem(family, 90_000)
    experts = [irlid.Expert(domain, *setting) for setting in settings]
    policies = [irlid.soft_policy(domain, reward, *setting) for setting in settings]
    found = benchmark.pedantic(irlid.recover, (experts, policies))
    assert np.ptp(found.reward - reward) < 1e-8
    assert found.residual < 1e-8
