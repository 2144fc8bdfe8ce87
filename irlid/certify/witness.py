"""Checks that a given change of reward is invisible, one equation at a time.

As in the theorem of Oettli and Prager, each equation may fail by as much as the rounding of its own
numbers could explain. One noise level for all of them would hide a toll on a single link.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irlid.arrays import Array, Floats, Mask, States
from irlid.certify.definition import Definition
from irlid.model.dynamics import Dynamics
from irlid.model.features import Features

LENIENCE = 1.5  # times the rounding; a row's largest entry is often adjusted for the others'


class Allowance(NamedTuple):
    """What an equation may fail by, besides the rounding of the probabilities and the discount."""

    features: float  # the effect of the features' rounding on any one pair
    slack: float  # for the arithmetic, as a share of `size` and of the largest value
    size: float  # the magnitude of the terms that the change is a sum of


def is_invisible(
    definitions: Sequence[Definition],
    change: Floats,
    values: Sequence[Floats | None],
    is_known: Mask | None,
    allowance: Allowance,
) -> bool:
    """Whether the change is zero on the known pairs and, with these values, meets equation (1)."""
    of_features, slack, size = allowance
    if is_known is not None and abs(change[is_known]).max() > LENIENCE * of_features + slack * size:
        return False
    for definition, given in zip(definitions, values, strict=True):
        for has_equation, now, residual, error in definition.steps(
            change, given, of_features, may_stop=True
        ):
            holds = abs(residual) <= LENIENCE * error + slack * (size + abs(now).max())
            if not holds[has_equation].all():
                return False
    return True


def weights_in_class(change: Floats, group: Array, features: Features | None) -> Floats | None:
    """The change's weights on the scaled features, or else its value on each group of pairs that
    share a reward. None if it is not of that form."""
    if features is None:
        weights = np.zeros(group[-1] + 1)
        weights[group] = change
        return weights if _is_near(weights[group], change, abs(weights).max()) else None
    matrix = features.matrix() / features.scale
    fitted = np.asarray(np.linalg.lstsq(matrix, change, rcond=1e-14)[0], np.float64)
    return fitted if _is_near(matrix @ fitted, change, abs(fitted).sum()) else None


def _is_near(nearest: Array, change: Floats, size: float) -> bool:
    return bool(abs(nearest - change).max() <= 1e-9 * np.ptp(change) + 1e-13 * size)


def is_lumpable(dynamics: Dynamics, block: States, error: Floats) -> bool:
    """Whether all reachable pairs of a block enter each block with the same odds, to within the
    `error` of each probability. Block -1 holds the terminal states, so nothing may leave it."""
    assert dynamics.probabilities is not None
    n, state = dynamics.n_states + 1, dynamics.pair_state
    pair = np.repeat(np.arange(dynamics.n_pairs), np.diff(dynamics.edge_start))
    is_reached, entered = dynamics.distance[state] >= 0, block[dynamics.target].astype(np.int64)
    edges = is_reached[pair] & (entered >= 0)
    keys, entry = np.unique(pair[edges] * n + entered[edges], return_inverse=True)
    odds = np.bincount(entry, dynamics.probabilities.values[edges])
    reach = LENIENCE * np.bincount(entry, error[edges])
    source = block[state[keys // n]].astype(np.int64) + 1
    cells, cell, counts = np.unique(source * n + keys % n, return_inverse=True, return_counts=True)
    low, high = np.zeros(len(cells)), np.full(len(cells), np.inf)
    np.maximum.at(low, cell, odds - reach)
    np.minimum.at(high, cell, odds + reach)
    pairs_in = np.bincount(block[state[is_reached]] + 1, minlength=n)
    high[(counts < pairs_in[cells // n]) | (cells < n)] = 0
    return bool((low <= high).all() and (block[dynamics.terminal] < 0).all())
