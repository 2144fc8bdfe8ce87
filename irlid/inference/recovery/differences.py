"""A table of rewards on a deterministic domain, from exact policies, with no linear system.

Let action a lead from x to y. In each case below some known number of the pair is u(x) - z(y),
for vectors u and z that give the values. A spanning forest of those equations solves them.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from irlid._kernels.potentials import potentials
from irlid.arrays import Floats
from irlid.budget import check
from irlid.inference.recovery.observation import Observation, largest_log
from irlid.problem.question import Question
from irlid.problem.setting import Setting

# The values are z over a discount, or over a difference of two. A smaller one magnifies rounding.
LEAST_DIVISOR = 1e-3

# A reward, each expert's values where it has no deadline, and the largest error to accept.
Candidate: TypeAlias = tuple[Floats, list[Floats], float]


def by_differences(
    question: Question, observations: Sequence[Observation], temperature: float, accuracy: float
) -> Candidate | None:
    """None unless the equations that it uses hold to `accuracy` times their largest logarithm."""
    (setting, *others), rewards = question.settings, question.rewards
    if not _applies(question):
        return None
    discount = setting.discount.value
    divisor = discount - (others[0].discount.value if others else 0)
    if abs(divisor) < LEAST_DIVISOR:
        return None
    last = int(setting.horizon) - 1 if setting.is_finite else 0
    check("following the differences of the values")
    pair, logs = observations[0].seen_logs(last)
    other = np.zeros(1)
    if others or setting.is_finite:
        other = observations[-1].seen_logs(last - setting.is_finite)[1]
    allowed = accuracy * (1 + max(largest_log(each, temperature) for each in (logs, other)))
    dynamics, n = setting.dynamics, setting.dynamics.n_states
    state, after = dynamics.pair_state[pair], dynamics.target[pair]
    after[dynamics.terminal[after]] = n
    difference = logs - other
    u, z = potentials(state, after, difference, n)
    if not abs(u[state] - z[after] - difference).max(initial=0) <= allowed:
        return None
    if others:  # u = W2 - W1 and z = γ2 W2 - γ1 W1
        first = (others[0].discount.value * u - z) / divisor
        values = [first, first + u]
    else:  # z = γ W at the last decision, or -γ W without a deadline
        values = [z / (discount if setting.is_finite else -discount)]
    values[0][n] = 0
    logs += values[0][state]
    if not setting.is_finite:
        logs -= discount * values[0][after]
    reward = np.zeros(dynamics.n_pairs)
    reward[pair] = temperature * logs
    if rewards.kind == "state":
        reward = reward[dynamics.pair_start[dynamics.pair_state]]
    return reward, [temperature * own[:n][setting.seen] for own in values], allowed


def _applies(question: Question) -> bool:
    """One expert's last two decisions, one with a reward of the states, or two discounts."""
    (setting, *others), rewards = question.settings, question.rewards
    if rewards.known is not None or not all(map(_is_plain, question.settings)):
        return False
    if others:
        is_pair = len(others) == 1 and not (setting.is_finite or others[0].is_finite)
        return is_pair and rewards.kind == "state-action" and _move_alike(setting, others[0])
    if not setting.is_finite:
        return rewards.kind == "state"
    times = range(int(setting.horizon))[-2:]
    is_table = rewards.kind in ("state", "state-action") and len(times) == 2
    return is_table and all(setting.layers[time][setting.seen].all() for time in times)


def _is_plain(setting: Setting) -> bool:
    return setting.positions is None and setting.dynamics.is_deterministic


def _move_alike(first: Setting, second: Setting) -> bool:
    ours, theirs = first.dynamics, second.dynamics
    arrays = (ours.pair_start, theirs.pair_start), (ours.target, theirs.target)
    return all(np.array_equal(a, b) for a, b in arrays) and np.array_equal(first.seen, second.seen)
