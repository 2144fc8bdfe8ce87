"""A start for one stationary expert's fit: Aguirregabiria and Mira's nested pseudo-likelihood.

A step of soft policy iteration from π has the logits log π + J(r - log π), for the advantage map J
under π. They are linear in θ, so the θ that best explains the data by them is a plain logit's. That
θ gives the next π, and a fixed point is a stationary point of the true likelihood. Each round takes
one linear solve, where an evaluation of the likelihood takes five or so.
"""

import math

import numpy as np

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
    changes = setting.own(np.column_stack([parameters.columns, parameters.offset]))
    offset, change = changes[:, -1].copy(), math.inf
    values = None
    for round_ in range(MOST_ROUNDS):
        np.subtract(offset, logit.log_policy, out=changes[:, -1])
        try:
            terms, values = choices.planning.under(logit.policy, ACCURACY).stationary(
                changes, values
            )
        except (DivergentError, SlowConvergenceError):
            return None
        last, change = change, logit.refit(terms, CLEAR * objective.least_information)
        del terms
        if change == math.inf:
            return None
        # Rounds go on while they are quick, until the next would change next to nothing.
        is_settled = last < NEAR and change * change * largest < SMALLEST_CHANGE / 2 * last
        if is_settled or not change or (round_ >= PATIENCE and last / 2 < change < NEAR):
            choices.planning.expect(values[:, :-1] @ logit.theta + values[:, -1])
            return logit.theta
    return None
