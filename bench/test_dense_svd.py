"""Against the published dense checkers, at 25 states and at the most they finish in about a minute.

Both sides start from the same dense arrays unless the case says "built".
"""

import math

import numpy as np
import pytest

import irlid
from bench import dense_svd, domains
from irlid import Domain, Expert


def slippery(side, chances=(0.8, 0.1, 0.1)):
    return np.stack([matrix.toarray() for matrix in domains.slippery_matrices(side, chances)])


def build(P, initial):
    return Domain.from_transitions(P, initial=initial, action_axis=0)


@pytest.mark.parametrize("who", ["irlid", "SVD"])
@pytest.mark.parametrize("side", [5, 13])
def test_finite_horizon(benchmark, side, who):
    horizon = 2 * side + 2
    benchmark.group = f"finite horizon: slippery grid, {side * side} states, {horizon} decisions"
    P = slippery(side)
    calls = {
        "irlid": lambda: irlid.audit(build(P, 0), horizon, 0.9).ambiguity,
        "SVD": lambda: dense_svd.finite_horizon_ambiguity(P, 0, horizon, 0.9),
    }
    assert benchmark.pedantic(calls[who], rounds=1 if who == "SVD" and side > 5 else 20) == 0


@pytest.mark.parametrize("who", ["irlid", "irlid, built", "SVD"])
@pytest.mark.parametrize(
    ("family", "states", "actions", "count"),
    [("grid", 25, 4, 2), ("grid", 3600, 4, 2), ("dense", 25, 4, 2), ("dense", 400, 20, 3)],
)
def test_experts(benchmark, family, states, actions, count, who):
    benchmark.group = f"{count} experts: {family}, {states} states, {actions} actions"
    if family == "grid":
        Ps, discounts = [slippery(math.isqrt(states))] * 2, [0.9, 0.5]
    else:
        Ps = np.random.default_rng(0).dirichlet(np.ones(states), (count, actions, states))
        discounts = [0.9] * count

    def built():
        first = build(Ps[0], irlid.ALL)
        return [first, *(first if P is Ps[0] else build(P, irlid.ALL) for P in Ps[1:])]

    def audit(settings):
        experts = [Expert(d, math.inf, g) for d, g in zip(settings, discounts, strict=True)]
        return irlid.audit_experts(experts).ambiguity

    ready = built()
    calls = {
        "irlid": lambda: audit(built()),
        "irlid, built": lambda: audit(ready),
        "SVD": lambda: dense_svd.experts_ambiguity(Ps, discounts),
    }
    rounds = 200 if states == 25 else 1 if who == "SVD" else 3
    assert benchmark.pedantic(calls[who], rounds=rounds) == 0
