"""Where episodes start and how long they last, and the information that they then carry."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from irlid.arguments import whole_number
from irlid.array_gate import as_array, is_pandas
from irlid.arrays import Floats, distinct
from irlid.caching import cached_property
from irlid.errors import InputError, Option
from irlid.inference.curvature import Weighted
from irlid.inference.planning import Planning
from irlid.labels import Namer, quote
from irlid.model.domain import Domain
from irlid.model.label_codes import encode_column
from irlid.model.selection import locate, select
from irlid.problem.derivative import Derivative
from irlid.problem.setting import Setting

LONGEST = 10**7


def read_starts(domain: Domain, starts: Any) -> Floats:
    """The probability of starting in each state.

    `starts` is a weight for each state, as floats or in a dict or Series; or else states, as for
    `initial`. By default it is the source's distribution, else uniform on the initial states.
    """
    weights = np.zeros(domain.n_states)
    if starts is None:
        if domain.start_distribution is not None:
            return domain.start_distribution
        weights[domain.dynamics.initial] = 1
    elif isinstance(starts, Mapping) or (is_pandas(starts) and starts.dtype.kind == "f"):
        labels, codes = encode_column(list(starts.keys()), "starts")
        states = locate(domain.states, labels, codes, "a state", lambda _: "starts")
        np.add.at(weights, states, _weights([weight for _, weight in starts.items()], len(states)))
    elif _holds_weights(starts, domain.n_states):
        weights = _weights(starts, domain.n_states)
    else:
        weights[select(domain.states, starts, "starts")] = 1
    if not weights[~domain.dynamics.terminal].any():
        raise InputError("starts gives no weight to any state that has an action")
    weights = weights / weights.max()
    return np.asarray(weights / weights.sum())


def _holds_weights(starts: Any, n_states: int) -> bool:
    """Floats are weights. So are whole numbers, one for each state, if some repeat."""
    if not (isinstance(starts, list) or hasattr(starts, "__array__")) or np.isscalar(starts):
        return False
    if isinstance(starts, list) and not all(isinstance(x, int | float | np.number) for x in starts):
        return False
    array = as_array(starts, "starts")
    if array.ndim != 1:
        return False
    is_counts = array.dtype.kind in "iu" and len(array) == n_states > len(distinct(array))
    return array.dtype.kind == "f" or is_counts


def _weights(values: Any, count: int) -> Floats:
    array = as_array(values, "starts")
    if array.shape != (count,):
        raise InputError(f"starts needs {count:,} weights, but has the shape {array.shape}")
    try:
        weights = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the weights of starts must be numbers, not {quote(values)}") from None
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("the weights of starts must be finite, and not negative")
    return weights


def read_length(length: Any, setting: Setting) -> int | None:
    """The most decisions recorded in an episode; None for whole episodes without a deadline."""
    if length is None:
        if setting.is_finite:
            return int(setting.horizon)
        if (setting.seen & (setting.steps_to_end < 0)).any():
            raise InputError(
                "an episode may never end, so say how many decisions are recorded: pass ",
                Option("length"),
            )
        return None
    number = whole_number(length)
    if number is None or not 1 <= number <= LONGEST:
        raise InputError(
            f"length must be a whole number from 1 to {LONGEST:,}, not {quote(length)}"
        )
    return int(min(number, setting.horizon))


class ExpectedInformation:
    """Σ_t J_tᵀ diag(d_t π_t) J_t, where d_t is the chance of each state at time t.

    `starts` has weight on initial states only. It need not sum to 1.
    """

    def __init__(
        self, setting: Setting, reward: Floats, starts: Floats, length: int | None, name: Namer
    ) -> None:
        self._planning, self._given = Planning(setting, name), (reward, starts, length)
        # The plan is large, so it waits until any audit has run, unless it may refuse the reward.
        if length is None or (setting.discount.value == 1 and not setting.is_finite):
            _ = self.weighted

    @cached_property
    def weighted(self) -> Weighted:
        reward, starts, length = self._given
        derivative = self._planning.behave(reward).derivative
        if length is None:
            visits = _visits_until_the_end(derivative, starts)[None]
        else:
            visits = derivative.visits(starts, length)
        return Weighted(self._planning.setting, derivative, visits)

    def matrix(self, columns: Floats) -> Floats:
        return self.weighted.matrix(columns)

    def times(self, changes: Floats) -> Floats:
        return self.weighted.times(changes)


def _visits_until_the_end(derivative: Derivative, starts: Floats) -> Floats:
    from irlid.linalg.chain import Chain, DivergentError

    dynamics = derivative.dynamics
    is_taken = (dynamics.distance >= 0)[dynamics.pair_state]
    chain = Chain(dynamics, is_taken)
    chain.follow(derivative.policy[0] * is_taken, 1.0)
    try:
        return np.clip(chain.solve(starts, transposed=True), 0, math.inf)
    except DivergentError:
        raise InputError(
            "at this reward the expert all but never ends an episode; pass ", Option("length")
        ) from None
