"""The route for states that are first reached at the last decision, by luck alone.

A queue that starts empty is full after as many steps as it has places only if a customer arrived in
each, which no action affects. Elimination would need every layer to see that, in quadratic time.
"""

import numpy as np

from irlid._kernels.reach import distances
from irlid.arrays import Array, Mask
from irlid.model.dynamics import Dynamics, Probabilities
from irlid.model.numbers import DOUBLE
from irlid.model.tolerance import Tolerance
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.structure import hidden_columns
from irlid.problem.question import Question
from irlid.tuning import Tuning


def frontier(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """A lower bound: a bonus in a state that is seen only at the last decision is invisible, if no
    action changes the chance of any step of any shortest way there (claim 17)."""
    dynamics = question.common_dynamics
    if dynamics is None or (given := dynamics.probabilities) is None:
        return bounds
    longest = max(question.settings, key=lambda setting: setting.horizon)
    if longest.horizon == 1 or not (is_last := longest.reached_last).any():
        return bounds
    if any(setting.is_saturated for setting in question.settings):
        return bounds
    tolerance = Tolerance(question.precision).of_probabilities(given)
    if not (count := int(np.count_nonzero(is_last & ~_steered(dynamics, given, tolerance)))):
        return bounds
    evidence = Evidence("frontier")
    if tolerance is not None:
        evidence = Evidence("frontier", "numerical", 1 / max(question.rounding, DOUBLE))
    return bounds.at_least(count + hidden_columns(question) + (not question.ends_early), evidence)


def _steered(dynamics: Dynamics, given: Probabilities, tolerance: Array | None) -> Mask:
    """The states to which some shortest way has a step whose chance depends on the action."""
    n, distance = dynamics.n_states, dynamics.distance
    source = np.repeat(np.arange(n), np.diff(dynamics.graph.start))
    edge = np.flatnonzero(distance[dynamics.target] == distance[source] + 1)
    edge = edge[distance[source[edge]] >= 0]
    step = source[edge] * n + dynamics.target[edge]
    order = step.argsort(kind="stable")
    edge, first = edge[order], np.flatnonzero(np.diff(step[order], prepend=-1))
    source, target = source[edge[first]], dynamics.target[edge[first]]

    def differ(low: Array, high: Array) -> Mask:
        most, least = np.maximum.reduceat(low[edge], first), np.minimum.reduceat(high[edge], first)
        return np.asarray(most > least, bool)

    is_steered = np.diff(first, append=len(edge)) < np.diff(dynamics.pair_start)[source]
    if tolerance is not None:
        slack = tolerance + 4 * DOUBLE * given.values
        is_steered |= differ(given.values - slack, given.values + slack)
    elif (exact := given.exact) is not None:
        is_steered |= differ(*[exact.numerators] * 2) | differ(*[exact.denominators] * 2)
    else:  # floats that are taken as exact stand for their shares of each row's exact sum
        return np.ones(n, bool)
    start, steered = np.searchsorted(source, np.arange(n + 1)), np.unique(target[is_steered])
    return distances(start, target, steered) >= 0 if len(steered) else np.zeros(n, bool)
