"""A start for one stationary expert's fit: Aguirregabiria and Mira's nested pseudo-likelihood.

A step of soft policy iteration from π has the logits log π + J(r - log π), for the advantage map J
under π. They are linear in θ, so the θ that best explains the data by them is a plain logit's. That
θ gives the next π, and a fixed point is a stationary point of the true likelihood. Each round takes
one linear solve, where an evaluation of the likelihood takes five or so.
"""

import math

import numpy as np

from irlid._kernels.advantage_sweeps import WIDTHS
from irlid._kernels.logit import Logit
from irlid.arrays import Floats
from irlid.inference.experts import ExpertLikelihood
from irlid.inference.likelihood import NARROW
from irlid.inference.newton import CLEAR, SMALLEST_CHANGE
from irlid.inference.objective import Objective
from irlid.linalg.chain import DivergentError
from irlid.linalg.factorisation import SlowConvergenceError

PATIENCE, MOST_ROUNDS = 6, 30
ACCURACY = 0.001  # of a solve, which corrects the last round's values
NEAR = 0.1  # a change of θ below which Newton's method soon ends the climb


def pseudo_maximum(objective: Objective) -> Floats | None:
    """A θ near the maximum; None if the method does not apply, or does not clearly converge."""
    likelihood, parameters = objective.likelihood, objective.parameters
    if not (isinstance(likelihood, ExpertLikelihood) and 0 < parameters.dimension < NARROW):
        return None
    choices, *others = likelihood.terms
    if others or (setting := choices.setting).is_finite:
        return None
    dynamics, largest = setting.dynamics, parameters.largest.max()
    counts = np.bincount(choices.chosen, choices.counts, dynamics.n_pairs)
    logit = Logit(dynamics.pair_start, np.asarray(counts, np.float64), parameters.dimension)
    size, offset = parameters.dimension, setting.own(parameters.offset)
    blocks = [setting.own(parameters.columns), np.empty((len(offset), 1))]
    if size == 1 or size not in WIDTHS:  # else one more column would take a wider kernel
        blocks = [np.hstack(blocks)]
    values: list[Floats | None] = [None] * len(blocks)
    change = math.inf
    for round_ in range(MOST_ROUNDS):
        np.subtract(offset, logit.log_policy, out=blocks[-1][:, -1])
        stationary = choices.planning.under(logit.policy, ACCURACY).stationary
        try:
            terms, found = zip(*map(stationary, blocks, values), strict=True)
        except (DivergentError, SlowConvergenceError):
            return None
        last, values = change, list(found)
        change = logit.refit(terms[0], terms[-1][:, -1], CLEAR * objective.least_information)
        del terms
        if change == math.inf:
            return None
        # Rounds go on while they are quick, until the next would change next to nothing.
        is_settled = last < NEAR and change * change * largest < SMALLEST_CHANGE / 2 * last
        if is_settled or not change or (round_ >= PATIENCE and last / 2 < change < NEAR):
            choices.planning.expect(found[0][:, :size] @ logit.theta + found[-1][:, -1])
            return logit.theta
    return None
