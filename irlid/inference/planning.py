"""An expert's policy at one reward after another, with the advantage map under it."""

import sys
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from irlid._kernels.advantage_sweeps import Sweeper
from irlid.arrays import Floats, Mask, Positions
from irlid.errors import InputError
from irlid.labels import Namer
from irlid.machine import memory
from irlid.maxent.planner import Planner
from irlid.maxent.stationary import Stationary
from irlid.model.dynamics import Dynamics, Probabilities
from irlid.problem.derivative import Derivative
from irlid.problem.setting import Setting

# Dropping the pairs that cannot be chosen pays once they are this share of all.
WORTH_TRIMMING = 0.25


class Behaviour(NamedTuple):
    """`derivative.policy` is the policy. `log_chosen` is its logarithm at the entries asked for."""

    derivative: Derivative
    log_chosen: Floats


class Planning:
    """Plans for one expert, at temperature 1. `name` describes a state.

    `setting` may have fewer pairs than the given one, as only those matter that can be chosen.
    `kept` then lists the remaining ones among the given setting's pairs.
    """

    def __init__(self, setting: Setting, name: Namer = str) -> None:
        self.setting, self.kept = _trimmed(setting)
        self._stationary = None if setting.is_finite else Stationary(self.setting.dynamics, name)
        self._sweeper = Sweeper(self.setting.dynamics)
        self._values: Floats | None = None  # the last ones, from which the next search starts
        self._followed: Floats | None = None  # the policy that the chain of `_stationary` follows
        n_pairs = self.setting.dynamics.n_pairs
        if setting.is_finite and 16 * setting.horizon * n_pairs > (memory() or sys.maxsize):
            raise InputError(
                f"a policy for {setting.horizon:,} decisions and {n_pairs:,} pairs, with its "
                f"derivative, needs {16 * setting.horizon * n_pairs // 10**9:,} GB, more than this "
                "machine has; at horizon math.inf it has one row"
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """A wide fit keeps its planning. The factors do not pickle, and are made anew."""
        return Planning, (self.setting,), {"kept": self.kept}

    def behave(self, reward: Floats, chosen: Positions | None = None) -> Behaviour:
        """At a reward over the question's pairs. `chosen` indexes the flattened policy.

        Raises `InfiniteValueError` where an undiscounted expert would never end the episode.
        """
        setting, own = self.setting, np.ascontiguousarray(self.setting.own(reward))
        chosen = np.empty(0, np.int64) if chosen is None else chosen
        discount = setting.discount.value
        under = partial(Derivative, setting.dynamics, discount, sweeper=self._sweeper)
        if (stationary := self._stationary) is None:
            policy = np.empty((int(setting.horizon), len(own)))
            Planner(setting.dynamics, own, discount, 1.0).step(len(policy), policy)
            if (probabilities := policy.take(chosen)).all():
                return Behaviour(under(policy), np.log(probabilities))
            # A recorded choice has underflowed, which only its logarithm survives.
            Planner(setting.dynamics, own, discount, 1.0).step(len(policy), policy, log=True)
            log_chosen = policy.take(chosen)
            return Behaviour(under(np.exp(policy, out=policy)), log_chosen)

        self._followed = None
        found = stationary.solve(own, discount, 1.0, self._values)
        self._values, self._followed = found.value, found.policy
        solve = partial(self._solve, found.policy)
        return Behaviour(under(found.policy[None], solve), found.log_policy[chosen])

    def under(self, policy: Floats, accuracy: float) -> Derivative:
        """At an infinite horizon, the advantage map under any policy, to a `Chain`'s accuracy."""
        own, setting = policy[None].copy(), self.setting
        solve = partial(self._solve, own[0], accuracy=accuracy)
        return Derivative(setting.dynamics, setting.discount.value, own, solve, self._sweeper)

    def expect(self, values: Floats) -> None:
        """At an infinite horizon, start the next search for the soft values from these."""
        self._values = values if self.setting.dynamics.terminal.any() else values - values[0]

    def _solve(self, policy: Floats, rhs: Floats, transposed: bool, accuracy: float = 0) -> Floats:
        if (discount := self.setting.discount.value) == 0:
            return rhs
        assert self._stationary is not None
        chain = self._stationary.chain
        if self._followed is not policy:
            chain.follow(policy, discount)
            self._followed = policy
        return chain.solve(rhs, transposed, accuracy, overwrite=True)


def _trimmed(setting: Setting) -> tuple[Setting, Positions | None]:
    """The setting with the states in which no decision can be made turned into terminal ones.

    Without a discount or a deadline they always go, since their values may be infinite.
    """
    dynamics = setting.dynamics
    is_reached = (dynamics.distance >= 0) & (dynamics.distance < setting.horizon)
    if is_reached.all():
        return setting, None
    is_kept = is_reached[dynamics.pair_state]
    share = 0 if setting.discount.value == 1 and not setting.is_finite else WORTH_TRIMMING
    if not 0 < np.count_nonzero(is_kept) < (1 - share) * len(is_kept):
        return setting, None
    kept = np.flatnonzero(is_kept)
    positions = kept if setting.positions is None else setting.positions[kept]
    return Setting(
        _with_pairs(dynamics, is_kept), setting.horizon, setting.discount, positions
    ), kept


def _with_pairs(dynamics: Dynamics, is_kept: Mask) -> Dynamics:
    pair_start = np.append(0, is_kept.cumsum())[dynamics.pair_start]
    if (given := dynamics.probabilities) is None:
        return Dynamics(pair_start, dynamics.target[is_kept], dynamics.initial)
    lengths = np.diff(given.edge_start)
    edges = np.repeat(is_kept, lengths)
    edge_start = np.append(0, lengths[is_kept].cumsum())
    probabilities = Probabilities(edge_start, given.values[edges], given.precision, None)
    return Dynamics(pair_start, dynamics.target[edges], dynamics.initial, probabilities)
