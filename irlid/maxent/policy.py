"""`soft_policy`: the policy of a MaxEnt expert."""

import math
import sys
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from irlid._kernels import sparse_rows
from irlid.arguments import read_flag
from irlid.arrays import Array, Floats
from irlid.errors import InputError
from irlid.labels import quote
from irlid.linalg.numbering import Numbering
from irlid.machine import memory
from irlid.maxent.planner import Planner
from irlid.maxent.stationary import Stationary
from irlid.model.domain import Domain
from irlid.model.dynamics import Dynamics, Probabilities
from irlid.model.numbers import read_discount, read_numbers
from irlid.model.per_pair import per_pair
from irlid.problem.expert import Expert


def soft_policy(
    domain: Domain,
    reward: Any,
    horizon: Any,
    discount: float = 1.0,
    temperature: float = 1.0,
    log: bool = False,
) -> Floats:
    """The policy that maximises the discounted sum of reward plus `temperature` times entropy.

    `reward` has a finite number for each of `domain.pairs`, and `horizon` is an `Expert`'s. The
    result has the shape (horizon, pairs), or (pairs,) if the horizon is `math.inf`; it covers
    unreachable states too. Probabilities below 1e-307 become 0, which `log=True` avoids by
    returning their logarithms.

    An infinite horizon with discount 1 is an `InputError` where the value is infinite: some state
    has no way to a terminal one, or wandering for ever costs nothing once entropy is counted.

    >>> domain = Domain.from_successors([[0, 1], [-1, -1]], initial=0)  # stay, or stop
    >>> soft_policy(domain, [0, 0], horizon=2).round(3)
    array([[0.667, 0.333],
           [0.5  , 0.5  ]])
    """
    horizon, log = Expert(domain, horizon).horizon, read_flag(log, "log")
    problem = _read_reward(domain, reward), read_discount(discount).value
    temperature = read_temperature(temperature)
    if horizon == math.inf:
        return _stationary_policy(domain, *problem, temperature, log)
    planner = Planner(domain.dynamics, *problem, temperature)
    policy = _allocate(int(horizon), domain.n_pairs)
    planner.step(len(policy), policy, log)
    return policy


def _stationary_policy(
    domain: Domain, reward: Floats, discount: float, temperature: float, log: bool
) -> Floats:
    """It may take hundreds of backups, so scattered states are renumbered first."""
    dynamics, local = domain.dynamics, Numbering(*domain.dynamics.graph)
    states: Array = np.arange(dynamics.n_states)
    pairs: Array | slice = slice(None)
    if local.order is not None:
        states, given = local.order, dynamics.probabilities
        pair_start, pairs = sparse_rows.take(dynamics.pair_start, states)
        if given is not None:
            edge_start = np.append(0, np.diff(given.edge_start)[pairs].cumsum())
            given = Probabilities(edge_start, local.entries(given.values), given.precision, None)
        initial = np.sort(local.number[dynamics.initial])
        dynamics = Dynamics(pair_start, local.column, initial, given)
    stationary = Stationary(dynamics, lambda state: quote(domain.state_label(int(states[state]))))
    found = stationary.solve(reward[pairs], discount, temperature)
    policy = np.empty(len(reward))
    policy[pairs] = found.log_policy if log else found.policy
    return policy


def read_temperature(temperature: Any) -> float:
    if isinstance(temperature, Real) and not isinstance(temperature, bool | np.timedelta64):
        with suppress(OverflowError):
            if 0 < (number := float(temperature)) < 2**1023:
                return number
    raise InputError(
        f"the temperature must be a positive number that fits a float, not {quote(temperature)}"
    )


def _read_reward(domain: Domain, reward: Any) -> Floats:
    array: Array = per_pair(reward, domain.pairs, "the reward").values
    if array.dtype.kind in "biuf" and np.isfinite(array).all():
        return array.astype(np.float64, copy=False)

    def name(pair: int) -> str:
        return "the reward of state {}, action {}".format(*map(quote, domain.pair_label(pair)))

    return read_numbers(array, "the reward", name).floats


def _allocate(horizon: int, n_pairs: int) -> Floats:
    # The system may grant more memory than it has, and kill the process that fills it.
    if 8 * horizon * n_pairs > (memory() or sys.maxsize):
        raise InputError(
            f"a policy for {horizon:,} decisions and {n_pairs:,} pairs needs "
            f"{8 * horizon * n_pairs // 10**9:,} GB, more than this machine has; "
            "at horizon math.inf it has one row"
        )
    return np.empty((horizon, n_pairs))
