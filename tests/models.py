"""Small random models in the oracle's form, and the way from that form to a `Domain`."""

import json
import os
from fractions import Fraction
from pathlib import Path

import pytest

import irlid


def random_model(rng, max_states=6, stochastic=False, terminals=True):
    """A model with at least one pair, and its initial states. `rng` is a `random.Random`."""
    n = rng.randint(1, max_states)
    max_actions = rng.randint(1, 3)
    terminal_share = rng.choice([0, 0, 0.25]) if terminals else 0
    period = rng.choice([1, 1, 1, 2, 3])
    on_ring = rng.random() < 0.5

    def action(x, first):
        options = [y for y in range(n) if (y - x - 1) % period == 0] or range(n)
        count = rng.randint(1, min(3, len(options))) if stochastic else 1
        successors = rng.sample(options, count)
        if first and on_ring:
            successors = sorted({(x + 1) % n, *successors[1:]})
        weights = [rng.randint(1, 3) for _ in successors]
        return {y: Fraction(w, sum(weights)) for y, w in zip(successors, weights, strict=True)}

    def actions(x):
        if x > 0 and rng.random() < terminal_share:
            return []
        return [action(x, a == 0) for a in range(rng.randint(1, max_actions))]

    model = [actions(x) for x in range(n)]
    initial = sorted({0, *rng.sample(range(n), rng.choice([0, 0, rng.randint(0, n)]))})
    return model, initial


def successor_model(successors):
    """The deterministic model with these lists of successors."""
    return [[{y: Fraction(1)} for y in row] for row in successors]


def edge_model(edges):
    """The model of rows [state, action, next state, probability], numbered from 0."""
    model = [[] for _ in range(1 + max(max(x, y) for x, _, y, _ in edges))]
    for x, a, y, chance in edges:
        model[x] += [{} for _ in range(a + 1 - len(model[x]))]
        model[x][a][y] = model[x][a].get(y, 0) + Fraction(chance)
    return model


def to_domain(model, initial, number=Fraction):
    """The model's `Domain`, with the same pairs in the same order.

    A terminal state that no edge enters is not part of it.
    """
    edges = [
        (x, a, y, number(chance))
        for x, actions in enumerate(model)
        for a, action in enumerate(actions)
        for y, chance in action.items()
    ]
    state, action, next_state, chance = map(list, zip(*edges, strict=True))
    starts = [x for x in initial if x in {*state, *next_state}]
    return irlid.Domain.from_edges(state, action, next_state, chance, initial=starts)


def reference(name):
    """The path of a reference file; skips the test where there are none."""
    folder = os.environ.get("IRLID_REFERENCE_DIR")
    if not folder:
        pytest.skip("IRLID_REFERENCE_DIR is not set")
    return Path(folder, name)


def reference_cases():
    return [json.loads(line) for line in reference("cases/small.jsonl").read_text().splitlines()]
