"""Random questions in the oracle's terms, and the switches that force each route of the engine."""

import math
import random
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from tests import oracle
from tests.models import random_model, to_domain


class Case(NamedTuple):
    model: list
    initial: list
    horizon: float
    discount: Fraction
    reward: object
    known: list
    inexact: bool

    @property
    def domain(self):
        return to_domain(self.model, self.initial, float if self.inexact else Fraction)

    @property
    def n_pairs(self):
        return len(oracle.pairs_of(self.model))

    @property
    def options(self):
        known = np.full(self.n_pairs, np.nan)
        known[self.known] = 1.5
        return {"reward": self.reward, "known": known}

    def space(self, horizon=None):
        horizon = horizon or self.horizon
        return oracle.ambiguous_space(self.model, self.initial, horizon, *self[3:6])

    def ambiguity(self, horizon=None):
        return oracle.ambiguity_of(self.space(horizon), self.n_pairs)


def random_case(seed, inexact=False, horizons=(1, 2, 3, 4, 5, 6, 8, 11, 24, math.inf)):
    rng = random.Random(seed)
    model, initial = random_model(rng, stochastic=inexact or rng.random() < 0.5)
    if inexact:
        model = [[_generic(rng, action) for action in actions] for actions in model]
    horizon = rng.choice(horizons)
    discounts = [Fraction(9, 10), Fraction(1, 2)] + [Fraction(1)] * (horizon != math.inf)
    pairs = oracle.pairs_of(model)
    reward = rng.choice(["state-action", "state-action", "state", "features", "of the state"])
    if reward not in ("state-action", "state"):
        width = rng.randint(1, 4)
        rows = [[rng.choice([0, 1, 1, 2]) for _ in range(width)] for _ in pairs + model]
        reward = rows[: len(pairs)] if reward == "features" else [rows[x] for x, _ in pairs]
    share = rng.choice([0, 0, 0, 0.2])
    known = [pair for pair in range(len(pairs)) if rng.random() < share]
    return Case(model, initial, horizon, rng.choice(discounts), reward, known, inexact)


def _generic(rng, action):
    weights = {y: rng.randint(10**8, 10**9) for y in action}
    return {y: Fraction(weight, sum(weights.values())) for y, weight in weights.items()}


# These thresholds send small models through the presolves and sweeps that large ones take.
AS_IF_LARGE = {
    "terms_per_edge": 0.5,
    "fewest_terms": 1,
    "whole_terms": 0,
    "swept_changes": 3,
    "presolve_from_columns": 1,
    "iterate_from_columns": 3,
    "dense_elimination_cells": 0,
    "cut_from_pairs": 0,
}


def without(*routes):
    return {"skipped_routes": frozenset(routes)}


def distance_to(space, vectors):
    """How far the columns lie outside the span of the oracle's vectors."""
    width = len(vectors)
    normals = [
        [entry / max(map(abs, row)) for entry in row] for row in oracle.null_space(space, width)
    ]
    return abs(np.reshape(normals, (-1, width)) @ vectors).max(initial=0)
