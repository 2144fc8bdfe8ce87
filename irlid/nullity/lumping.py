"""The route for a part of the state that no action moves, such as an exogenous shock."""

import math
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from irlid._kernels.lumping import lump
from irlid.arrays import Array, Floats, States
from irlid.model.dynamics import Dynamics
from irlid.model.numbers import DOUBLE
from irlid.model.tolerance import Tolerance
from irlid.nullity.bounds import Bounds, Evidence
from irlid.nullity.structure import hidden_columns, less_known
from irlid.problem.question import Question
from irlid.tuning import Tuning


def lumping(question: Question, bounds: Bounds, tuning: Tuning) -> Bounds:
    """A lower bound: every function of the block of `exogenous_blocks` is invisible (claim 11)."""
    # Exact elimination is as quick, unless it has to sweep a large model through its horizon.
    is_swept = question.n_pairs >= tuning.fold_from_pairs and any(
        s.is_finite for s in question.settings
    )
    if question.is_exact and not is_swept:
        return bounds
    unknown = question.about(question.rewards.with_known(None))
    if (dynamics := unknown.common_dynamics) is None:
        return bounds
    if (block := exogenous_blocks(dynamics, question.precision)) is None:
        return bounds
    seen = np.unique(block[dynamics.pair_state[~question.unseen]])
    count = hidden_columns(unknown) + int(np.count_nonzero(seen >= 0))
    evidence = Evidence("lumping", "numerical", 1 / max(question.rounding, DOUBLE))
    if not question.tolerance.touches(dynamics.probabilities):
        if not _holds_exactly(dynamics, block):
            return bounds
        evidence = Evidence("lumping")
    return bounds.at_least(less_known(count, question), evidence)


def _holds_exactly(dynamics: Dynamics, block: States) -> bool:
    """Over a common denominator below 2^53 the odds are whole, and floats add them exactly."""
    from irlid.certify.witness import is_lumpable

    given = dynamics.probabilities
    if given is None or (exact := given.exact) is None:
        return False
    common = 1
    for denominator in np.unique(exact.denominators).tolist():
        if (common := math.lcm(common, denominator)) >> 53:
            return False
    odds = (exact.numerators * (common // exact.denominators)).astype(np.float64)
    whole = replace(dynamics, probabilities=given._replace(values=odds))
    return is_lumpable(whole, block, np.zeros(len(odds)))


def exogenous_blocks(dynamics: Dynamics, precision: float | None = None) -> States | None:
    """A partition of the reachable states that all actions, in all states of a block, enter with
    the same odds, to within their visible rounding. None if only a single block was found.

    Each state gets the number of one in its block. Unreachable states, and the block that holds
    the terminal ones, get -1. The search is a heuristic, but the checker has passed its result.
    """
    found = _BLOCKS.setdefault(dynamics, {})
    if precision not in found:
        found[precision] = _search(dynamics, precision)
    return found[precision]


# The routes, the causes and the vectors all ask for the blocks of one model.
_BLOCKS: WeakKeyDictionary[Dynamics, dict[float | None, States | None]] = WeakKeyDictionary()


def _search(dynamics: Dynamics, precision: float | None) -> States | None:
    if (given := dynamics.probabilities) is None:
        return None
    tolerance = Tolerance(precision).of_probabilities(given)
    tolerance = 4 * DOUBLE * given.values + (0 if tolerance is None else tolerance)
    n, best = dynamics.n_states, None
    for start in _first_guesses(dynamics, tolerance):
        parent = np.append(np.where(dynamics.terminal, n, start), n).astype(np.int32)
        if lump(dynamics, tolerance, parent):
            block = np.where((parent[:n] == n) | (dynamics.distance < 0), -1, parent[:n])
            if best is None or len(np.unique(block)) > len(np.unique(best)):
                best = block
    if best is None:
        return None
    from irlid.certify.witness import is_lumpable

    return best if is_lumpable(dynamics, best, tolerance) else None


def _first_guesses(dynamics: Dynamics, tolerance: Floats) -> Iterator[Array]:
    """Forests to start merging from: single states, and the digits of a product's numbering.

    Matching equal probabilities finds a shock beside sure moves, but not one beside random moves.
    """
    assert dynamics.probabilities is not None
    states = np.arange(dynamics.n_states)
    yield states
    is_live = (dynamics.distance >= 0) & ~dynamics.terminal
    choices = np.flatnonzero(is_live & (np.diff(dynamics.pair_start) > 1))
    if not len(choices):
        return
    pair = dynamics.pair_start[choices[len(choices) // 2]]
    first, middle, last = dynamics.edge_start[pair : pair + 3]
    surplus = dynamics.probabilities.values[first:last] * np.repeat(
        [1, -1], [middle - first, last - middle]
    )
    n = int(np.flatnonzero(~dynamics.terminal)[-1]) + 1
    small = [k for k in range(2, math.isqrt(n) + 1) if not n % k]
    for k in {*small, *(n // k for k in small)}:
        for digit in np.remainder, np.floor_divide:
            label = digit(dynamics.target[first:last], k)
            gaps = np.bincount(label - label.min(), surplus)
            if label.min() < label.max() and abs(gaps).max() <= 2 * tolerance[first:last].sum():
                root = np.zeros(len(states), np.int64)
                root[digit(states[is_live], k)] = states[is_live]
                yield np.where(is_live, root[digit(states, k)], states)
